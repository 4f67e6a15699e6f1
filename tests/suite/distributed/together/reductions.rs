//! Reductions, scans and histograms.

use cupric::{self as cp, prelude::*};

use crate::support::ranks::{assert_near, assert_same, every_split, is_launched, on_ranks, sample};

#[cp::vectorize(reorderable)]
fn either(a: i32, b: i32) -> i32 {
    a | b
}

#[test]
fn reductions_merge_partial_results() {
    on_ranks(&[1, 2, 5], |comm| {
        let x = sample::<i32>(&[7, 4, 3], 1);
        for axes in [&[0][..], &[0, 2], &[0, 1, 2]] {
            assert_same(comm, &x, |x| x.sum(axes));
            assert_same(comm, &x, |x| (x % 3).argmax(axes));
        }
        assert_same(comm, &x, |x| x - x.min(Keep(0)));
        assert_same(comm, &x, |x| x.gt(55).any(1));
        assert_same(comm, &x, |x| either::reduce(x & 9, ..));
        for split in every_split(comm, &x) {
            let axis = split.split_axis().unwrap();
            assert_eq!(split.sum(axis).eval()?.split_axis(), None);
            assert_eq!(split.sum(Keep((axis + 1) % 3)).eval()?.split_axis(), Some(axis));
        }
        Ok(())
    });
}

#[test]
fn order_statistics_take_whole_rows_at_any_size() {
    on_ranks(&[3], |comm| {
        for len in [9, 1000] {
            let x = sample::<f32>(&[5, len], 1);
            assert_same(comm, &x, |x| x.top_k(3, 1).0);
            assert_same(comm, &x, |x| x.bottom_k(3, 1).1);
            assert_same(comm, &x, |x| x.partition(4, 1).slice(s![.., 4]));
            assert_same(comm, &x, |x| x.median(Keep(1)));
        }
        let x = sample::<f32>(&[5, 2, 4], 2);
        assert_same(comm, &x, |x| x.nanquantiles(&[0.1, 0.5], 1));
        assert_same(comm, &x, |x| x.median([0, 2]));
        Ok(())
    });
}

#[test]
fn a_large_result_is_merged_in_shares() {
    on_ranks(&[3], |comm| {
        let x = sample::<f64>(&[4, (1 << 17) + 1], 1);
        assert_same(comm, &x, |x| x.sum(0));
        assert_same(comm, &x, |x| x.argmin(0));
        assert_near(comm, &x, 1e-14, |x| x.var(0));
        Ok(())
    });
}

#[test]
fn edge_values_merge_as_on_one_device() {
    const INF: f32 = f32::INFINITY;
    const NAN: f32 = f32::NAN;
    on_ranks(&[2, 3], |comm| {
        let rows = [
            [1.0, NAN, 3.0, NAN, 0.0, 9.0],
            [1.0, 2.0, INF, 4.0, INF, 0.0],
            [3e38, 3e38, 0.0, -3e38, 1.0, -3e38],
            [-0.0; 6],
            [5e8; 6],
        ];
        let x = cp::asarray(&rows)?;
        assert_same(comm, &x, |x| x.argmax(1));
        assert_same(comm, &x, |x| x.max(1));
        assert_same(comm, &x, |x| x.nanmin(1));
        assert_same(comm, &x, |x| x.var(1));
        // Merging in `f32` would lose the 1. So would rounding a rank's own sum, as cards with slow `f64` do.
        let sum = |terms: [f32; 6]| comm.split(cp::asarray(&terms)?, 0)?.sum(..).item();
        if comm.size() == 3 {
            assert_eq!(sum([1e8, 0.0, 1.0, 0.0, 0.0, -1e8])?, 1.0);
        }
        if !x.cumsum(1).explain()?.kernels()[0].source().contains("PairSum") {
            assert_eq!(sum([1e8, 1.0, 0.0, 0.0, 0.0, -1e8])?, 1.0);
        }
        Ok(())
    });
}

#[test]
fn a_variance_stays_accurate_where_the_mean_is_large() {
    on_ranks(&[4], |comm| {
        let x = (sample::<f64>(&[101], 1) / 7.0 + cp::iota(101) + 1e12).eval()?;
        assert_near(comm, &x, 1e-13, |x| x.var(..));
        assert_near(comm, &sample::<Complex<f32>>(&[33], 2), 1e-6, |x| x.std_ddof(.., 1));
        assert_near(comm, &sample::<f32>(&[33], 2), 1e-6, |x| x.logsumexp(..));
        Ok(())
    });
}

#[test]
fn scans_carry_the_earlier_parts() {
    on_ranks(&[1, 2, 5], |comm| {
        let x = sample::<i32>(&[9, 4], 1);
        assert_same(comm, &x, |x| x.cumsum(0));
        assert_same(comm, &x, |x| x.cast::<f32>().cumsum(..));
        assert_same(comm, &x, |x| x.cumprod(1).diff(1));
        assert_same(comm, &x, |x| either::accumulate(x & 21, 0));
        Ok(())
    });
}

#[test]
fn histograms_add_each_ranks_counts() {
    on_ranks(&[1, 3], |comm| {
        let (x, edges) = (sample::<f64>(&[20, 3], 1), cp::asarray(&[-50.0, 0.0, 7.0, 70.0])?);
        assert_same(comm, &x, |x| x.histogram(6).0);
        assert_same(comm, &x, |x| x.histogram_range(5, -10.0..=10.0).0);
        assert_same(comm, &x, |x| x.histogram_weighted(&edges, x * 2.0));
        assert_same(comm, &x, |x| x.slice(s![.., 0]).histogram2d(x.slice(s![.., 1]), 3).0);
        assert_same(comm, &sample::<i32>(&[50], 2), |x| x.abs().bincount().unwrap().into());
        Ok(())
    });
}

#[test]
fn a_long_chain_of_reductions_needs_no_deep_stack() {
    on_ranks(&[2], |comm| {
        let x = comm.split(cp::iota(4), 0)?;
        // Processes that share a GPU take milliseconds for each exchange.
        let steps = if is_launched() { 30 } else { 3000 };
        let total = (0..steps).fold(cp::zeros::<i64>([]), |total, _| (&x + total).max(..));
        assert_eq!(total.item()?, 3 * steps);
        Ok(())
    });
}
