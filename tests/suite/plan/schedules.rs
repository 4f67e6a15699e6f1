//! Every schedule gives the same values. Schedules are forced here, so the arrays can be small, and
//! nothing depends on the tuning constants.

use cupric::__private::{Access, ChosenSchedule, ForcedSchedule, RowCrossing, with_schedule};
use cupric::{self as cp, Number, prelude::*};

use crate::support::numpy::{self, Plain};
use crate::support::process::alone;
use crate::support::work_of;

const PLAIN: ForcedSchedule = ForcedSchedule::PLAIN;
const VECTORS: ForcedSchedule = ForcedSchedule { vector_width: 16, ..PLAIN };

const ELEMENTWISE: &[ForcedSchedule] = &[
    PLAIN,
    VECTORS,
    ForcedSchedule { unroll: 3, block_size: 32, wide_index: true, ..VECTORS },
    ForcedSchedule { warp_striped: true, ..VECTORS },
    ForcedSchedule { warp_striped: true, unroll: 2, ..VECTORS },
];

const TILED: &[ForcedSchedule] = &[
    PLAIN,
    ForcedSchedule { tile: Some([16, 32]), ..PLAIN },
    ForcedSchedule { tile: Some([3, 64]), wide_index: true, ..PLAIN },
    ForcedSchedule { tile: Some([32, 5]), ..PLAIN },
];

/// For rows of a few hundred elements.
const ROWS: &[ForcedSchedule] = &[
    PLAIN,
    ForcedSchedule { unroll: 2, wide_sums: true, ..VECTORS },
    // A group is part of a warp, and then several warps.
    ForcedSchedule { group_size: 8, unroll: 2, wide_index: true, ..VECTORS },
    ForcedSchedule { group_size: 64, block_size: 128, any_length: true, ..PLAIN },
    // A row is resident.
    ForcedSchedule {
        group_size: 32,
        unroll: 4,
        skips_bounds_checks: true,
        stages_output: true,
        ..VECTORS
    },
    ForcedSchedule { group_size: 4, unroll: 2, splits: 5, ..VECTORS },
];

/// Evaluates expressions of one array under several schedules, and compares each result with NumPy's.
struct Trial<T: Plain> {
    x: Array<T>,
    /// The Python that makes `x`.
    code: String,
    schedules: &'static [ForcedSchedule],
    /// The schedules that the kernels have been given so far.
    chosen: Vec<ChosenSchedule>,
}

impl<T: Plain> Trial<T> {
    /// The elements are whole numbers from 0 to 100, whose sums are exact in any order.
    fn new(shape: &[usize], schedules: &'static [ForcedSchedule]) -> Self {
        let dtype = T::DTYPE;
        let code =
            format!("np.random.default_rng(7).integers(101, size={shape:?}).astype('{dtype}')");
        Self { x: numpy::array(&code), code, schedules, chosen: Vec::new() }
    }

    /// `expected` is Python in terms of `x`.
    #[track_caller]
    fn check<U: Number>(&mut self, build: impl Fn(&Array<T>) -> Expr<U> + Sync, expected: &str) {
        self.check_array(|x| build(x).eval(), expected);
    }

    #[track_caller]
    fn check_array<U: Number>(
        &mut self,
        compute: impl Fn(&Array<T>) -> cp::Result<Array<U>> + Sync,
        expected: &str,
    ) {
        let x = &self.x;
        for &forced in self.schedules {
            let (ours, chosen) = with_schedule(forced, || compute(x)).unwrap();
            assert!(!chosen.is_empty(), "no kernel computed {expected}");
            // The harness shows this only if the test fails.
            println!("{expected}: {chosen:?}");
            numpy::assert_equal(ours, &format!("(lambda x: {expected})({})", self.code));
            self.chosen.extend(chosen);
        }
    }
}

/// Checks that for each condition, some schedule of a list meets it.
macro_rules! assert_reached {
    ($chosen:expr, |$schedule:ident| $($condition:expr),+ $(,)?) => {$(
        let is_reached = $chosen.iter().any(|$schedule: &ChosenSchedule| $condition);
        assert!(is_reached, "no kernel had {}", stringify!($condition));
    )+};
}

#[test]
fn vectors_give_the_same_values_wherever_rows_end() {
    let mut chosen = Vec::new();
    for shape in [[5, 520], [5, 523]] {
        let mut trial = Trial::<f32>::new(&shape, ELEMENTWISE);
        trial.check(
            |x| (x + x.slice(s![1]) - x.slice(s![2, 2])) / x.slice(s![.., ..1]).maximum(1),
            "(x + x[1] - x[2, 2]) / np.maximum(x[:, :1], 1)",
        );
        chosen.extend(trial.chosen);
    }
    let mut trial = Trial::<f64>::new(&[1031], ELEMENTWISE);
    trial.check(|x| x - x.slice(s![..;-1]), "x - x[::-1]");
    chosen.extend(trial.chosen);

    for crossing in [RowCrossing::Never, RowCrossing::Tail, RowCrossing::Seldom, RowCrossing::Often]
    {
        assert_reached!(chosen, |s| s.row_crossing == Some(crossing) && s.unroll > 1);
    }
    for access in [Access::Flat, Access::Uniform, Access::Row, Access::Splat, Access::Strided] {
        assert_reached!(chosen, |s| s.vector_width > 1 && s.access.contains(&access));
    }
    assert_reached!(chosen, |s| s.wide_index, s.warp_striped && s.unroll == 1);
}

#[test]
fn unaligned_bytes_give_the_same_values() {
    let mut trial = Trial::<u8>::new(&[3, 1202], ELEMENTWISE);
    trial.check(|x| x.slice(s![..;-1, 1..]) + x.slice(s![.., ..-1]), "x[::-1, 1:] + x[:, :-1]");
    assert_reached!(trial.chosen, |s| s.access.contains(&Access::Shifted));
}

#[test]
fn tiles_give_the_same_values() {
    let mut trial = Trial::<i32>::new(&[2, 71, 71], TILED);
    trial.check(|x| (x.permute([0, 2, 1]) * 3 - x).ascontiguousarray(), "x.mT * 3 - x");
    for forced in &TILED[1..] {
        assert_reached!(trial.chosen, |s| s.tile == forced.tile
            && s.access.contains(&Access::Staged));
    }
}

#[test]
fn images_are_transposed_a_pixel_at_a_time() {
    for shape in [&[37, 45, 3][..], &[2, 33, 70, 2]] {
        let mut trial = Trial::<u8>::new(shape, TILED);
        let turned = |x: &Array<u8>| x.swapaxes(-2, -3).flip(-3) + x.slice(s![1]).max(..);
        trial.check(turned, "np.flip(x.swapaxes(-2, -3), -3) + x[1].max()");
        assert_reached!(trial.chosen, |s| s.access.contains(&Access::Staged));
    }
    // This one is large enough for the heuristics to choose tiles.
    let Trial { x, code, .. } = Trial::<f32>::new(&[181, 190, 4], TILED);
    let expected = format!("(lambda x: x.transpose(1, 0, 2) * x[0, 0])({code})");
    numpy::assert_equal(x.permute([1, 0, 2]) * x.slice(s![0, 0]), &expected);
}

#[test]
fn single_elements_give_the_same_values_wherever_the_output_starts() {
    const UNROLLED: &[ForcedSchedule] = &[ForcedSchedule { unroll: 2, block_size: 32, ..PLAIN }];
    let mut trial = Trial::<i16>::new(&[159], UNROLLED);
    for start in [1usize, 31, 32, 158] {
        let write = |x: &Array<i16>| {
            let mut y = x.copy().eval()?;
            y.assign_add(s![start..], x.slice(s![..159 - start])).map(|()| y)
        };
        trial.check_array(write, &format!("x + np.pad(x[:-{start}], ({start}, 0))"));
    }
}

#[test]
fn a_stencil_that_overwrites_its_input_gives_the_same_values() {
    let step = |x: &Array<i32>| {
        let mut u = x.copy().eval()?;
        u.assign(s![1..-1, 1..-1], u.slice(s![2.., 1..-1]) + u.slice(s![1..-1, ..-2]))?;
        Ok(u)
    };
    let expected = "x + np.pad(x[2:, 1:-1] + x[1:-1, :-2] - x[1:-1, 1:-1], 1)";
    Trial::new(&[39, 42], &ELEMENTWISE[1..3]).check_array(step, expected);
}

#[test]
fn reductions_and_scans_along_rows_give_the_same_values() {
    let mut trial = Trial::<f32>::new(&[7, 332], ROWS);
    trial.check(|x| x.sum(1), "x.sum(1)");
    trial.check(|x| x.argmax(1), "x.argmax(1)");
    trial.check(|x| x.cumsum(1), "x.cumsum(1)");
    trial.check(
        |x| (x - x.min(Keep(1)) - 50).abs().max(Keep(1)) - x + x.slice(s![0]),
        "abs(x - x.min(1)[:, None] - 50).max(1)[:, None] - x + x[0]",
    );
    assert_reached!(
        trial.chosen,
        |s| s.resident && s.unchecked_vectors > 0 && s.stages_output,
        s.split && s.vector_width > 1,
        s.group_size > 32,
        s.group_size == 1 && !s.partial_tile,
        s.wide_sums,
        s.wide_index,
    );
}

#[test]
fn rows_with_tails_give_the_same_values() {
    const TAILS: ForcedSchedule = ForcedSchedule { allows_tail: true, ..VECTORS };
    const SCHEDULES: &[ForcedSchedule] = &[
        ForcedSchedule { unroll: 3, ..TAILS },
        ForcedSchedule { group_size: 2, unroll: 2, splits: 5, ..TAILS },
        ForcedSchedule { group_size: 64, unroll: 2, stages_output: true, ..TAILS },
        ForcedSchedule { group_size: 8, unroll: 5, splits: 2, has_whole_tiles: true, ..PLAIN },
    ];
    let mut trial = Trial::<f32>::new(&[7, 331], SCHEDULES);
    trial.check(|x| x.sum(1), "x.sum(1)");
    trial.check(|x| x.cumsum(1), "x.cumsum(1)");
    trial.check(|x| (x + cp::arange(0.0f32, 331.0, 1.0) * 100).argmax(1), "np.full(7, 330)");
    trial.check(|x| x - x.min(Keep(1)) + x.slice(s![0]), "x - x.min(1)[:, None] + x[0]");
    assert!(trial.chosen.iter().all(|schedule| schedule.has_tail));
    assert_reached!(trial.chosen, |s| s.split, s.resident, s.group_size == 1);

    let mut trial = Trial::<u8>::new(&[3, 1039], SCHEDULES);
    trial.check(|x| x.sum(1), "x.sum(1)");
    trial.check(|x| x.sum(..), "x.sum()");
    assert_reached!(trial.chosen, |s| s.has_tail && s.access.contains(&Access::Shifted));
}

#[test]
fn tiles_of_pairs_give_the_same_values() {
    const SCHEDULES: &[ForcedSchedule] = &[
        ForcedSchedule { pair_tile: Some([32, 32]), wide_sums: true, ..PLAIN },
        ForcedSchedule { pair_tile: Some([32, 64]), wide_index: true, ..PLAIN },
    ];
    let mut trial = Trial::<f32>::new(&[2, 37, 35], SCHEDULES);
    let differences = |x: &Array<f32>| x.slice(s![.., .., NewAxis]) - x.slice(s![.., NewAxis, 1..]);
    let code = "(x[:, :, None] - x[:, None, 1:])";
    trial.check(
        |x| differences(x).pow(2).sum(-1).sqrt(),
        &format!("np.sqrt(({code} ** 2).sum(-1))"),
    );
    trial.check(|x| differences(x).argmax(-1), &format!("{code}.argmax(-1)"));
    // Inputs may also vary along neither side, or be used only after the reduction.
    trial.check(
        |x| (differences(x).abs() * x.slice(s![0, 0])).max(-1) - x.slice(s![0, .., ..1]),
        &format!("(abs({code}) * x[0, 0]).max(-1) - x[0, :, :1]"),
    );
    let mut chosen = trial.chosen;
    let mut trial = Trial::<i8>::new(&[35, 67], SCHEDULES);
    trial.check(|x| x.t().matmul(x.slice(s![..;-1])), "x.T @ x[::-1]");
    chosen.extend(trial.chosen);
    assert!(chosen.iter().all(|schedule| schedule.pair_tile.is_some()));

    // An input that varies along both sides cannot be shared.
    let mut trial = Trial::<i32>::new(&[9, 9, 35], &SCHEDULES[..1]);
    trial.check(|x| (x * x.slice(s![0])).sum(-1), "(x * x[0]).sum(-1)");
    assert_eq!(trial.chosen[0].pair_tile, None);
}

#[test]
fn reductions_and_scans_of_interleaved_rows_give_the_same_values() {
    let mut trial = Trial::<f32>::new(&[101, 12], ROWS);
    trial.check(|x| x.argmin(0), "x.argmin(0)");
    trial.check(|x| x.cumsum(0), "x.cumsum(0)");
    trial.check(|x| x - x.max(Keep(0)), "x - x.max(0)");
    assert!(trial.chosen.iter().all(|schedule| schedule.interleaved));
    assert_reached!(trial.chosen, |s| s.split && s.vector_width > 1, s.resident, s.group_size > 32);
}

#[test]
fn a_schedule_that_would_be_wrong_is_lowered() {
    #[cp::vectorize]
    fn append_digit(number: i64, digit: i64) -> i64 {
        (number * 10 + digit) % 1009
    }
    // The order of this reduction matters, so threads cannot share a row. Nor do vectors fit in one.
    let mut trial = Trial::<i64>::new(&[3, 101], &ROWS[ROWS.len() - 1..]);
    trial.check(
        |x| append_digit::reduce(x, 1),
        "np.frompyfunc(lambda a, b: (a * 10 + b) % 1009, 2, 1).reduce(x, 1).astype('i8')",
    );
    let [chosen] = &trial.chosen[..] else { panic!("{:?}", trial.chosen) };
    assert_eq!((chosen.group_size, chosen.split, chosen.vector_width), (1, false, 1));
}

#[test]
fn forced_plans_never_mix_with_cached_ones() {
    alone(|| {
        let x = cp::ones::<f32>([2, 256]).eval()?;
        // Each sum is evaluated often enough for its plan to be cached. A split one has two launches.
        let launches = || Ok([(); 4].map(|()| work_of(|| x.sum(1).eval()).launches));
        let unforced = launches()?;
        for (splits, expected) in [(4, 2), (1, 1), (4, 2)] {
            let (counts, _) = with_schedule(ForcedSchedule { splits, ..PLAIN }, launches)?;
            assert_eq!(counts, [expected; 4]);
            assert_eq!(launches()?, unforced);
        }
        Ok(())
    });
}
