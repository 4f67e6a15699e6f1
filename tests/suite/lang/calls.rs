//! Device functions: arguments, names, specialisation and recursion.

use cupric::gpu::*;
use cupric::{self as cp, ErrorKind, prelude::*};

use crate::support::assert_fails;
use crate::support::kernels::output;

const ONE: (usize, usize) = (1, 1);

fn one_thread() -> Grid {
    Grid::new(ONE, ONE)
}

#[test]
fn arguments_pass_by_value() {
    #[cp::device]
    fn increment(mut x: i32, mut many: [i32; 50]) -> i32 {
        x += 1;
        many[7] += 1;
        x + many[7]
    }
    #[cp::kernel]
    fn caller(out: &mut [i32]) {
        let (x, many) = (10, [20; 50]);
        out[0] = increment(x, many) + increment(out[1], many);
        (out[2], out[3]) = (x, many[7]);
    }
    assert_eq!(output!(caller, one_thread(), 4), [54, 0, 10, 20]);
}

mod first {
    #[cupric::device]
    pub fn value() -> i32 {
        1
    }
}

mod second {
    #[cupric::vectorize]
    pub(super) fn value(x: i32) -> i32 {
        x + 2 * super::first::value()
    }
}

#[test]
fn functions_stay_distinct_whatever_their_names() {
    use second::value as renamed;

    #[cp::device]
    fn plus<const AMOUNT: i32>(x: i32) -> i32 {
        x + AMOUNT
    }
    /// This function has the name of a crate, and the one that it calls has the name of a glob
    /// import.
    #[cp::device]
    fn half(x: i32) -> i32 {
        shuffle(x) / 2
    }
    #[cp::device]
    fn shuffle(x: i32) -> i32 {
        -x
    }
    #[cp::kernel]
    fn caller(out: &mut [i32]) {
        const BASE: i32 = 100;
        out.copy_from_slice(&[
            first::value(),
            second::value(0),
            renamed(1),
            plus::<10>(BASE),
            plus::<20>(0),
            plus::<30>(0),
            half(8),
        ]);
    }
    assert_eq!(output!(caller, one_thread(), 7), [1, 2, 3, 110, 20, 30, -4]);
}

#[test]
fn an_index_is_evaluated_once() {
    #[cp::device]
    fn g(x: &mut [i32]) -> usize {
        x[0] += 1;
        1
    }
    #[cp::kernel]
    fn caller(x: &mut [i32]) {
        x[g(x)] += 1;
    }
    assert_eq!(output!(caller, one_thread(), 2), [1, 1]);
}

#[test]
fn recursion_at_run_time_is_refused_with_its_cycle() {
    #[cp::vectorize]
    fn factorial(n: u64) -> u64 {
        if n == 0 { 1 } else { n * factorial(n - 1) }
    }
    #[cp::device]
    fn is_even(n: u32) -> bool {
        n == 0 || is_odd(n - 1)
    }
    #[cp::device]
    fn is_odd(n: u32) -> bool {
        n != 0 && is_even(n - 1)
    }
    #[cp::kernel]
    fn caller(out: &mut [bool]) {
        out[0] = is_even(4);
    }
    assert_eq!(factorial(5), 120);
    assert_fails(factorial::map(5).eval(), ErrorKind::Compile, &["factorial -> factorial"]);
    assert_fails(
        caller::source(),
        ErrorKind::Compile,
        &["kernel `caller`", "is_even -> is_odd -> is_even"],
    );
}

#[cp::device]
fn sum_together<const STEP: usize>(values: &mut [f32; 256], tid: usize) {
    if STEP < 256 {
        if tid.is_multiple_of(2 * STEP) {
            values[tid] += values[tid + STEP];
        }
        sync_threads();
        sum_together::<{ STEP * 2 }>(values, tid);
    }
}

#[cp::device]
#[expect(
    clippy::manual_is_multiple_of,
    clippy::collapsible_if,
    reason = "as such kernels are written"
)]
fn sum_thinning<const STEP: usize>(values: &mut [f32; 256], tid: usize) {
    if STEP < 256 {
        if tid % (2 * STEP) == 0 {
            values[tid] += values[tid + STEP];
            sync_threads();
            sum_thinning::<{ STEP * 2 }>(values, tid);
        }
    }
}

#[test]
fn recursion_on_a_const_generic_unrolls() {
    #[cp::kernel]
    fn sum<const THINNING: bool>(values: &[f32], out: &mut [f32]) {
        let (copy, tid) = (shared::<[f32; 256]>(), thread_idx().x);
        copy[tid] = values[block_idx().x * 256 + tid];
        sync_threads();
        match THINNING {
            true => sum_thinning::<1>(copy, tid),
            false => sum_together::<1>(copy, tid),
        }
        if tid == 0 {
            out[block_idx().x] = copy[0];
        }
    }
    let (grid, values) = (Grid::new(2, 256), cp::arange(0.0f32, 512.0, 1.0));
    assert_eq!(output!(sum::<false>, grid, 2, &values), [32_640.0, 98_176.0]);
    assert_eq!(output!(sum::<true>, grid, 2, &values), [32_640.0, 98_176.0]);
}

#[cp::vectorize]
fn fibonacci<const N: u32>(unit: i64) -> i64 {
    if N < 2 {
        return unit * i64::from(N);
    }
    fibonacci::<{ N - 1 }>(unit) + fibonacci::<{ N - 2 }>(unit)
}

#[test]
fn compile_time_recursion_is_checked() -> cp::Result<()> {
    #[cp::vectorize]
    fn endless<const N: u64>(x: i64) -> i64 {
        if x > 0 { endless::<{ N + 1 }>(x - 1) } else { 0 }
    }
    #[cp::vectorize]
    fn sized<const N: usize>(x: u64) -> u64 {
        if N > 1 { sized::<{ N / 2 }>(x) } else { [x; N].len() as u64 }
    }
    assert_eq!(fibonacci::map::<10>(2).item()?, 110);
    assert_fails(endless::map::<0>(1).eval(), ErrorKind::Compile, &["`endless`", "64 deep"]);
    assert_fails(
        sized::map::<4>(1).eval(),
        ErrorKind::Compile,
        &["`N` of `sized`", "array's length"],
    );
    Ok(())
}

#[test]
#[should_panic(expected = "runs only on the device")]
fn the_host_refuses_a_computed_const_argument() {
    fibonacci::<10>(1);
}

#[test]
fn a_macros_variables_are_not_its_callers() {
    macro_rules! kernel_with {
        ($x:ident, $value:expr) => {
            #[cp::kernel]
            fn generated(out: &mut [i32]) {
                let $x = 1;
                let x = 10;
                out[0] = $value * x;
            }
        };
    }
    kernel_with!(x, x + 2);
    assert_eq!(output!(generated, one_thread(), 1), [30]);
}

#[test]
fn another_crates_functions_and_records_work() -> cp::Result<()> {
    #[cp::kernel]
    fn measure(out: &mut [neighbour::Reading]) {
        out[0] = neighbour::reading(neighbour::calibrated(neighbour::reading(1.0)));
    }
    let readings = output!(measure, one_thread(), 1);
    let mut values = neighbour::calibrated::map(&readings).eval()?;
    assert_eq!(values.item()?, 11.0);
    neighbour::clear::launch(one_thread(), &mut values)?;
    assert_eq!(values.item()?, 0.0);
    Ok(())
}

#[test]
fn a_reference_to_a_constant_outlives_its_function() -> cp::Result<()> {
    type Row = &'static [i32];
    #[cp::device]
    fn choose(row: &mut Row) {
        *row = &[1, 2];
    }
    #[cp::device]
    fn row() -> Row {
        &[1, 2]
    }
    #[cp::vectorize]
    fn through<const PARAMETER: bool>(k: u8) -> i32 {
        let mut chosen: Row = &[0];
        if PARAMETER {
            choose(&mut chosen)
        } else {
            chosen = row()
        }
        chosen[usize::from(k)]
    }
    assert_eq!((through::map::<true>(0).item()?, through::map::<false>(1).item()?), (1, 2));
    Ok(())
}
