//! Making split arrays, and work that needs no other rank.

use cupric::{self as cp, prelude::*, random::Generator};

use crate::support::ranks::{assert_same, every_split, on_ranks, sample};

#[cp::vectorize]
fn damped(x: f64, rate: f64) -> f64 {
    if x > 0.0 { x * (-rate).exp() } else { x }
}

#[cp::guvectorize("(n),()->(n)")]
fn running(x: &[f64], keep: f64, out: &mut [f64]) {
    let mut state = 0.0;
    for k in 0..x.len() {
        state = keep * state + x[k];
        out[k] = state;
    }
}

#[test]
fn parts_are_those_of_array_split() {
    on_ranks(&[1, 2, 3, 5], |comm| {
        for (shape, axis) in [([7, 3], 0), ([7, 3], 1), ([0, 4], 0), ([0, 4], 1), ([1, 1], 1)] {
            let whole = sample::<i32>(&shape, 1);
            let split = comm.split(&whole, axis)?;
            let expected = whole.array_split(comm.size(), axis)?.swap_remove(comm.rank());
            assert_eq!(
                (split.shape(), split.split_axis(), split.device()),
                (&shape[..], Some(axis), comm.device())
            );
            assert_eq!(
                (split.local()?.shape(), split.local()?.to_vec()?),
                (expected.shape()?, expected.to_vec()?)
            );
            assert_eq!(split.local_range().unwrap().len(), expected.shape()?[axis]);
            assert_eq!(comm.join(expected, axis)?.gather()?.to_ndarray()?, whole.to_ndarray()?);
            assert_eq!(comm.split(&split, 1 - axis)?.gather()?.to_ndarray()?, whole.to_ndarray()?);
            assert_eq!(
                (whole.split_axis(), whole.local()?.len(), whole.gather()?.len()),
                (None, whole.len(), whole.len())
            );
        }
        Ok(())
    });
}

#[test]
fn elementwise_work_gives_the_same_bits() {
    on_ranks(&[1, 2, 4], |comm| {
        let (x, row, column) =
            (sample::<f64>(&[7, 5], 1), sample::<f64>(&[5], 2), sample::<f64>(&[7, 1], 3));
        assert_same(comm, &x, |x| cp::where_(x.gt(&row), (x * &column).sin(), damped::map(x, 0.5)));
        assert_same(comm, &x, |x| {
            x + Generator::new(7).normal(0.0, 1.0, [7, 5]) + cp::linspace(0.0, 1.0, 5)
        });
        assert_same(comm, &x, |x| running::map(x, 0.5));
        assert_same(comm, &x, |x| row.take(x.abs().cast::<i64>() % 5, 0));
        assert_same(comm, &x, |x| x.sort(1) + x.argsort(0).cast::<f64>());
        let draws = |shape| Generator::fast(3).normal::<f32>(0.0, 1.0, shape);
        for axis in 0..2 {
            assert_eq!(
                comm.split(draws([9, 7]), axis)?.gather()?.to_vec()?,
                draws([9, 7]).to_vec()?
            );
        }
        Ok(())
    });
}

#[test]
fn operands_may_be_split_differently() {
    on_ranks(&[3], |comm| {
        let (x, y) = (sample::<i32>(&[6, 6], 1), sample::<i32>(&[6, 6], 2));
        for split in every_split(comm, &y) {
            assert_same(comm, &x, |x| x * 3 - if x.split_axis().is_some() { &split } else { &y });
        }
        assert_same(comm, &x, |x| x - (x * 2).t());
        assert_same(comm, &sample::<i32>(&[8], 3), |x| x.slice(s![.., NewAxis]) - x);
        Ok(())
    });
}

#[test]
fn constructors_follow_their_model() {
    on_ranks(&[1, 3], |comm| {
        for x in every_split(comm, &sample::<f32>(&[7, 4], 1)) {
            let made = cp::eval([
                cp::zeros_like(&x),
                cp::ones_like(&x),
                cp::full_like(&x, 2.0),
                cp::empty_like(&x + 1.0),
            ])?;
            assert!(
                made.iter().all(|own| (own.split_axis(), own.local_range())
                    == (x.split_axis(), x.local_range()))
            );
            assert_eq!(made[2].sum(..).item()?, 56.0);
        }
        Ok(())
    });
}

#[test]
fn strings_and_records_can_be_split() {
    #[derive(Clone, Copy, Debug, Default, PartialEq, cp::Record)]
    #[repr(C)]
    struct Particle {
        mass: f32,
        id: u8,
    }
    on_ranks(&[2], |comm| {
        let particles =
            cp::asarray(&Vec::from_iter((0..5).map(|id| Particle { mass: id.into(), id })))?;
        assert_same(comm, &particles, |x| x.roll(2, 0));
        assert_same(comm, &particles, |x| cp::field::<f32>(x, "mass").sum(..));
        Ok(())
    });
}

#[test]
fn a_primitive_that_states_its_reach_runs_on_each_part() {
    on_ranks(&[1, 3], |comm| {
        let whole = (sample::<i32>(&[7, 30], 1) % 4).eval()?;
        let (values, counts) = cp::eval(extension::mode(comm.split(&whole, 0)?, 1))?;
        let expected = cp::eval(extension::mode(&whole, 1))?;
        assert_eq!(values.split_axis(), Some(0));
        assert_eq!(
            (values.gather()?.to_vec()?, counts.gather()?.to_vec()?),
            (expected.0.to_vec()?, expected.1.to_vec()?)
        );
        Ok(())
    });
}
