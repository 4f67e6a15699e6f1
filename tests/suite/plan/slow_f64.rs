//! Plans for cards whose `f64` is slow, such as a T4 or a GeForce.

use cupric::__private::{ForcedSchedule, with_schedule};
use cupric::{self as cp, Number, Result, prelude::*};

use crate::support::{mock, numpy, process};

/// One thread takes a whole row, and then a few blocks share it.
const SCHEDULES: [ForcedSchedule; 2] = {
    let alone = ForcedSchedule { avoids_f64: true, wide_sums: true, ..ForcedSchedule::PLAIN };
    [alone, ForcedSchedule { group_size: 8, splits: 3, vector_width: 4, ..alone }]
};

#[track_caller]
fn check<T: Number>(ours: Expr<T>, expected: &str, ulps: u32) {
    for forced in SCHEDULES {
        let (ours, _) = with_schedule(forced, || ours.clone().copy().eval()).unwrap();
        numpy::assert_passes(ours, &format!("differences(ours, {expected}, {ulps})"));
    }
}

#[test]
fn pairs_of_floats_are_as_accurate_as_doubles() {
    for code in [
        "np.full(60_000, 0.1)",
        "np.random.default_rng(1).random(60_000) + 1e4",
        "np.arange(60_000.0)",
        "np.r_[1e6, np.random.default_rng(1).random(59_999)]",
    ] {
        let code = format!("({code}).astype('f4')");
        let x = numpy::array::<f32>(&code);
        let exact = |call: &str| format!("(lambda x: {call})({code}.astype('f8')).astype('f4')");
        check(x.sum(..), &exact("x.sum()"), 1);
        check(x.cumsum(0), &exact("x.cumsum()"), 1);
        check(x.var(..), &exact("(x - x[0]).var()"), 8);
        check((&x / -1e4).logsumexp(..), &exact("np.logaddexp.reduce(x / -1e4)"), 8);
        check(x.cast::<Complex<f32>>().sum(..).real(), &exact("x.sum()"), 1);
    }
}

#[test]
fn pairs_of_floats_keep_the_special_values() {
    let rows =
        "[[-0.0, -0.0], [np.inf, 1], [np.inf, -np.inf], [1, np.nan], [1e19, -1e19], [3e38, -3e38]]";
    let code = format!("np.array({rows}, 'f4')");
    let x = numpy::array::<f32>(&code);
    check(x.sum(1), &format!("{code}.sum(1)"), 0);
    check(x.cumsum(1), &format!("{code}.cumsum(1)"), 0);
    check(x.var(1), &format!("{code}.var(1)"), 2);
}

fn f64_instructions(ptx: &str) -> usize {
    let operations = ptx.lines().filter_map(|line| line.split_whitespace().next());
    operations.filter(|operation| !operation.starts_with('.') && operation.contains(".f64")).count()
}

#[test]
fn kernels_for_such_cards_have_no_f64_instruction() -> Result<()> {
    let x = cp::zeros::<f32>([2048, 4096]).eval()?;
    let long = || x.ravel();
    let kinds = [
        long().sum(..),
        x.mean(0),
        long().var(..),
        x.std(1),
        long().cumsum(0),
        x.cumsum(0),
        long().logsumexp(..),
    ];
    for expression in kinds {
        let plan = expression.explain()?;
        let count = |architecture| -> Result<usize> {
            let of_kernel =
                |kernel: &cp::PlannedKernel| Ok(f64_instructions(&kernel.ptx_for(architecture)?));
            plan.kernels().iter().map(of_kernel).sum()
        };
        println!("f64 instructions: {} for sm_90, in {plan}", count(90)?);
        assert_eq!([count(75)?, count(89)?], [0, 0], "{plan}");
    }
    Ok(())
}

#[test]
fn the_profile_comes_from_the_driver() {
    let is_rerun = process::is_rerun_of(|| {
        let plan = cp::zeros::<f32>([1 << 22]).eval()?.cumsum(0).explain()?;
        eprintln!(
            "pairs: {}, {}",
            plan.kernels()[0].source().contains("PairSum"),
            plan.to_string().split_whitespace().rev().nth(4).unwrap()
        );
        Ok(())
    });
    if is_rerun {
        return;
    }
    let report = |multiprocessors, ratio| {
        let (_root, mut command) = mock::machine_with_kernels();
        command.env_remove("CUPRIC_TEST_PROFILE");
        let said = process::run(
            command.env("MOCK_MULTIPROCESSORS", multiprocessors).env("MOCK_F64_RATIO", ratio),
        );
        let (has_pairs, bytes) =
            said.trim().strip_prefix("pairs: ").unwrap().split_once(", ").unwrap();
        (has_pairs == "true", bytes.parse::<usize>().unwrap())
    };
    let (large, small) = (report("132", "2"), report("10", "64"));
    assert_eq!((large.0, small.0), (false, true));
    assert!(small.1 < large.1, "a smaller card splits a row among fewer blocks");
}
