//! Programs that loop on the host over rows, columns or single elements, so that each statement is a
//! small launch on slices that move.
//!
//! The choice of programs is the NPBench suite's, which takes most of them from PolyBench. They are
//! written here from their algorithms, a statement for each of NumPy's, with nothing tuned for cupric.

pub mod channel;
pub mod gufuncs;
pub mod matrices;
pub mod recurrences;
pub mod summaries;

use cupric::{self as cp, prelude::*};

/// Irregular values between 0 and 1, which NumPy reproduces exactly. Each `seed` gives others.
fn noise(shape: &[usize], seed: i64) -> Expr<f64> {
    const PRIME: i64 = (1 << 31) - 1;
    const MULTIPLIER: i64 = 1_234_567_891;
    let start = 10_000_000 * seed;
    let k = cp::arange(start, start + shape.iter().product::<usize>() as i64, 1);
    ((k.square() % PRIME * MULTIPLIER % PRIME).cast::<f64>() / PRIME as f64).reshape(shape)
}
