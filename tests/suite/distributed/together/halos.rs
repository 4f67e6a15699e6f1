//! Views, writes, rolls, pads, joins and filters.

use cupric::{self as cp, Pad, Result, prelude::*};

use crate::support::ranks::{assert_same, every_split, on_ranks, sample, uneven};

#[test]
fn views_match_the_whole_arrays() {
    type View = fn(&Array<i32>) -> Expr<i32>;
    let views: [View; 14] = [
        |x| x.slice(s![2..-1, ..;2]),
        |x| x.slice(s![..;-1, 1]),
        |x| x.slice(s![5]),
        |x| x.slice(s![-1, 2, 1]),
        |x| x.slice(s![3..3]),
        |x| x.slice(s![1..;3, NewAxis]),
        |x| x.permute([2, 0, 1]),
        |x| x.ravel(),
        |x| x.reshape([4, 9, 3]),
        |x| x.reshape([36, 3]).t(),
        |x| x.ravel().slice(s![7..100;5]),
        |x| x.diagonal(),
        |x| x.sliding_window_view(3, 0),
        |x| x.slice(s![.., ..1]).broadcast_to([2, 9, 4, 3]),
    ];
    on_ranks(&[1, 2, 3, 5], |comm| {
        views.iter().for_each(|view| assert_same(comm, &sample(&[9, 4, 3], 1), view));
        Ok(())
    });
}

#[test]
fn stencils_match_the_whole_arrays() {
    on_ranks(&[1, 2, 5], |comm| {
        let laplacian = |u: Expr<i32>| cp::ix!(u[2.., 1..-1] + u[..-2, 1..-1] + u[1..-1, 2..] + u[1..-1, ..-2] - 4 * u[1..-1, 1..-1]);
        let x = sample::<i32>(&[43, 9], 1);
        assert_same(comm, &x, |x| laplacian(x.into()));
        assert_same(comm, &x, |x| laplacian(laplacian(x * 2)));
        assert_same(comm, &x, |x| x.diff_n(0, 3));
        assert_same(comm, &x, |x| x.gradient(1.0, 0));
        Ok(())
    });
}

#[test]
fn rolls_pads_and_joins_match_the_whole_arrays() {
    on_ranks(&[1, 2, 4], |comm| {
        let (x, other) = (sample::<i32>(&[37, 5], 1), sample::<i32>(&[3, 5], 2));
        for shift in [1, -2, 17] {
            assert_same(comm, &x, |x| x.roll(shift, 0));
            assert_same(comm, &x, |x| x.roll(shift, ..));
        }
        for mode in [Pad::Constant(7), Pad::Edge, Pad::Reflect, Pad::Symmetric, Pad::Wrap] {
            assert_same(comm, &x, |x| x.pad([(2, 1), (0, 0)], mode));
            assert_same(comm, &x, |x| x.pad([(80, 3), (7, 12)], mode));
        }
        assert_same(comm, &x, |x| x.repeat(3, 0));
        assert_same(comm, &x, |x| x.tile([2, 1]));
        assert_same(comm, &x, |x| x.tril());
        assert_same(comm, &x, |x| cp::concatenate([x, &other, x], 0));
        assert_same(comm, &x, |x| cp::stack([x.into(), x * 2], 1));
        Ok(())
    });
}

#[test]
fn writes_match_the_whole_arrays() {
    type Write = fn(&mut Array<i32>) -> Result<()>;
    let writes: [Write; 10] = [
        |u| cp::ix!(u[1..-1, 1..-1] = u[2.., 1..-1] + u[..-2, 1..-1] - u[1..-1, 2..]),
        |u| cp::ix!(u[0] = u[-2]),
        |u| cp::ix!(u[.., 3] += 5),
        |u| cp::ix!(u[7, 2] = 1),
        |u| u.assign(s![..;-1], &*u + 1),
        |u| u.assign(s![1..;3], sample::<i32>(&[40], 2)),
        |u| u.assign(s![], u.t()),
        |u| u.assign(s![..;-3, 0], u.max(..)),
        |u| u.assign_where(u.gt(10), 0),
        |u| u.fill_diagonal(9),
    ];
    on_ranks(&[1, 2, 3], |comm| {
        let before = sample::<i32>(&[40, 40], 1);
        for (number, write) in writes.iter().enumerate() {
            let mut expected = before.clone();
            write(&mut expected)?;
            for mut split in every_split(comm, &before) {
                let (clone, axis) = (split.clone(), split.split_axis());
                write(&mut split)?;
                assert_eq!(
                    (split.split_axis(), split.gather()?.to_vec()?),
                    (axis, expected.to_vec()?),
                    "write {number}"
                );
                assert_eq!(
                    clone.gather()?.to_vec()?,
                    before.to_vec()?,
                    "a write changes no other array"
                );
            }
        }
        Ok(())
    });
}

#[test]
fn an_ordinary_array_takes_values_that_are_the_same_on_every_rank() {
    on_ranks(&[2], |comm| {
        let (x, mut log) = (comm.split(cp::iota(10), 0)?, cp::zeros::<i64>([3]).eval()?);
        log.assign(s![0], x.sum(..))?;
        log.put([2], x.slice(s![7]))?;
        assert_eq!(log.to_vec()?, [45, 0, 7]);
        Ok(())
    });
}

#[test]
fn an_ordinary_array_becomes_split_when_it_takes_split_values() {
    on_ranks(&[1, 3], |comm| {
        let x = comm.split_with(cp::iota(4), 0, &uneven(4, comm.size()))?;
        let (mut total, mut table) =
            (cp::ones::<i64>([4]).eval()?, cp::zeros::<i64>([2, 5]).eval()?);
        let before = total.clone();
        assert_eq!(total.explain_assign(s![], &x)?.sent_bytes(), 0);
        assert_eq!(total.split_axis(), None);
        total += &x;
        cp::ix!(table[1, 1..] = x)?;
        assert_eq!((total.local_range(), table.split_axis()), (x.local_range(), Some(1)));
        assert_eq!((total.gather()?.to_vec()?, before.to_vec()?), (vec![1, 2, 3, 4], vec![1; 4]));
        cp::ix!(table[table == 0] = -1)?;
        assert_eq!(table.gather()?.to_vec()?, [-1, -1, -1, -1, -1, -1, -1, 1, 2, 3]);
        Ok(())
    });
}

#[test]
fn convolutions_of_any_size_need_only_a_halo() {
    use cp::ConvolveMode::{Full, Same, Valid};
    on_ranks(&[4], |comm| {
        for (len, taps, mode) in [(9, 4, Full), (9, 8, Same), (9, 3, Valid), (40_000, 300, Same)] {
            let (x, taps) = (sample::<i32>(&[len], 1), sample::<i32>(&[taps], 2));
            assert_same(comm, &x, |x| taps.convolve(x, mode));
        }
        Ok(())
    });
}

#[test]
fn bounds_do_not_drift_as_an_array_shrinks_and_grows() {
    on_ranks(&[4], |comm| {
        let mut u = comm.split(cp::zeros::<i32>([400]), 0)?;
        let first = u.local_range();
        for _ in 0..30 {
            u = u.diff(0).eval()?.pad((1, 0), Pad::Edge).eval()?;
        }
        assert_eq!(u.local_range(), first);
        Ok(())
    });
}

#[cfg(feature = "ndimage")]
#[test]
fn filters_match_the_whole_arrays() {
    use cupric::ndimage::{self, Mode, Options};
    on_ranks(&[1, 2, 5], |comm| {
        let (x, weights) = (sample::<f64>(&[41, 6], 1), sample::<f64>(&[4, 3], 2));
        for mode in [Mode::Reflect, Mode::Constant, Mode::Nearest, Mode::Mirror, Mode::Wrap] {
            assert_same(comm, &x, |x| {
                ndimage::correlate_with(x, &weights, Options::new().mode(mode))
            });
            // Along the short axis, this reaches round the array more than once.
            assert_same(comm, &x, |x| {
                ndimage::gaussian_filter_with(x, 2.0, Options::new().mode(mode))
            });
        }
        assert_same(comm, &x, |x| ndimage::median_filter(x, 3));
        assert_same(comm, &x, |x| ndimage::maximum_filter(x, [5, 2]));
        assert_same(comm, &x, |x| ndimage::sobel(x, 0));
        assert_same(comm, &x, |x| ndimage::binary_dilation(x.gt(40.0)));
        crate::support::ranks::assert_near(comm, &x, 1e-14, |x| {
            ndimage::uniform_filter(x, [30, 2])
        });
        Ok(())
    });
}
