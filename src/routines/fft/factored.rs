//! A long transform whose length has a large prime factor, as short transforms of a matrix's columns and rows.
//!
//! cuFFT would take the whole length as a convolution of over twice that length, which passes through memory several
//! times. For a short transform, it does the convolution within one kernel.

use std::f64::consts::TAU;

use smallvec::smallvec;

use super::batch::Kind;
use super::pass::{is_awkward, pass};
use super::transform::TURN;
use crate::dtype::Value;
use crate::error::Result;
use crate::graph::{self, NodeRef, Term};
use crate::ir::Op;
use crate::routines::shape::join::join_along;

/// A shorter transform's convolution is cheap enough as it is.
const MIN_LENGTH: usize = 1 << 13;
/// With fewer elements in all, the further launches cost more than they save.
const MIN_ELEMENTS: usize = 1 << 16;
/// A side with more bytes would be a convolution through memory again.
const MAX_SIDE_BYTES: usize = 32 << 10;

/// The matrix's rows and columns, if factoring pays for this signal along this axis.
pub(super) fn sides(
    node: &NodeRef,
    kind: Kind,
    axis: usize,
    signal: &[usize],
) -> Option<[usize; 2]> {
    let (len, elements) = (signal[axis], signal.iter().product::<usize>());
    let is_large = len >= MIN_LENGTH && elements >= MIN_ELEMENTS;
    // cuFFT halves the work of a real transform if its length is even, or if it can be paired with another.
    let is_halved = kind.is_real() && (len.is_multiple_of(2) || elements > len);
    // Complex passes would leave rounding errors in the imaginary part of a half spectrum's first term.
    let must_be_whole = kind == Kind::FromReal;
    // RustFFT factors any length itself.
    let is_for_gpu =
        || node.devices.device().is_ok_and(|device| device.profile().has_cheap_barriers);
    if !is_large || is_halved || must_be_whole || !is_awkward(len) || !is_for_gpu() {
        return None;
    }
    let max_side = MAX_SIDE_BYTES / node.dtype.size();
    let rows =
        (len.div_ceil(max_side).max(2)..=len.isqrt()).rfind(|rows| len.is_multiple_of(*rows))?;
    Some([rows, len / rows])
}

/// What [`pass`] gives along one axis, whose length is the product of `sides`. The input is complex.
pub(super) fn factored_pass(
    node: NodeRef,
    kind: Kind,
    axis: usize,
    sides: [usize; 2],
) -> Result<NodeRef> {
    match kind {
        Kind::ToReal => {
            let points = four_steps(&whole_spectrum(&node, axis)?, Kind::Inverse, axis, sides)?;
            Ok(graph::unary(Op::Real, points))
        }
        _ => four_steps(&node, kind, axis, sides),
    }
}

/// Extends the half spectrum of a signal of odd length. As in NumPy, the first term's imaginary part is ignored.
fn whole_spectrum(half: &NodeRef, axis: usize) -> Result<NodeRef> {
    let first = graph::view(half, |layout| Ok(layout.narrowed(axis, 0, 1)))?;
    let rest = graph::view(half, |layout| Ok(layout.narrowed(axis, 1, layout.shape[axis] - 1)))?;
    let mirrored =
        graph::unary(Op::Conj, graph::view(&rest, |layout| Ok(layout.clone().flipped(axis)))?);
    join_along(vec![graph::cast(graph::unary(Op::Real, first), half.dtype), rest, mirrored], axis)
}

/// Bailey's four steps: transform the columns, turn each element, transform the rows, and read the result by columns.
fn four_steps(points: &NodeRef, kind: Kind, axis: usize, sides: [usize; 2]) -> Result<NodeRef> {
    let (signal, real) = (points.shape(), points.dtype.real());
    let shape = [&signal[..axis], &sides, &signal[axis + 1..]].concat();
    let columns = pass(graph::reshape(points, &shape)?, kind, &[axis], &shape)?;

    let [row, column] =
        [axis, axis + 1].map(|axis| graph::cast(graph::coordinate(&shape, axis), real));
    let step = if kind == Kind::Inverse { TAU } else { -TAU } / signal[axis] as f64;
    let angle = smallvec![
        graph::binary(Op::Multiply, row, column)?,
        Term::Weak(Value::Float(step)).into_node(real)?
    ];
    let turned = graph::binary(Op::Multiply, columns, graph::helper(TURN, points.dtype, angle)?)?;

    let rows = pass(turned, kind, &[axis + 1], &shape)?;
    graph::reshape(
        &graph::view(&rows, |layout| Ok(layout.clone().swapped(axis, axis + 1)))?,
        signal,
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Complex;
    use crate::array::Expr;
    use crate::dtype::DType;
    use crate::random::Generator;

    #[test]
    fn each_kind_agrees_with_one_pass() -> Result<()> {
        let noise = |shape: [usize; 3]| Generator::new(1).random::<f64>(shape);
        let complex =
            |shape| (noise(shape).cast::<Complex<f64>>() * Complex::new(0.6, 0.8)).exp().node;
        let signal = [2, 35, 3];
        for (kind, node) in [
            (Kind::Forward, complex(signal)?),
            (Kind::Inverse, complex(signal)?),
            (Kind::ToReal, complex([2, 18, 3])?),
        ] {
            let [whole, factored] =
                [pass(node.clone(), kind, &[1], &signal)?, factored_pass(node, kind, 1, [5, 7])?];
            assert_eq!((whole.dtype, whole.shape()), (factored.dtype, factored.shape()));
            let errors =
                graph::cast(graph::binary(Op::Subtract, whole, factored)?, DType::Complex128);
            let error = Expr::<Complex<f64>>::new(Ok(errors)).abs().max(..).item()?;
            assert!(error < 1e-13, "{kind:?}: {error}");
        }
        Ok(())
    }
}
