//! A transform over any axes, as a chain of nodes: cropping and padding, passes, and scaling.

use smallvec::smallvec;

use super::batch::{Kind, MAX_RANK};
use super::options::{Norm, Options};
use super::pass::{MIN_AWKWARD_SLAB, is_awkward, pass};
use crate::dtype::{DType, Value};
use crate::error::{Result, bail};
use crate::graph::{self, NodeRef, Term};
use crate::ir::{Helper, Op};
use crate::layout::{Dims, Tuple, check_computed_shape};
use crate::routines::shape::pad::{Pad, padded};

const SCALED: &Helper = &Helper::new("scaled", "cupric/routines/fft.cuh", 2);
/// `turn(count, step)` is the complex number of magnitude 1 at the angle `count * step`.
pub(super) const TURN: &Helper = &Helper::new("turn", "cupric/routines/fft.cuh", 64);

/// Transforms `node` along distinct axes, in the precision of the type `complex`.
pub(super) fn transformed(
    node: NodeRef,
    kind: Kind,
    complex: DType,
    axes: &[usize],
    options: &Options,
) -> Result<NodeRef> {
    let signal = signal_shape(node.shape(), kind, axes, options.lengths.as_deref())?;
    let points = axes.iter().map(|&axis| signal[axis]).product();
    scaled(unscaled(node, kind, complex, axes, &signal)?, kind, options.norm, points)
}

/// The same before any scaling, given the shape of the signal.
pub(super) fn unscaled(
    node: NodeRef,
    kind: Kind,
    complex: DType,
    axes: &[usize],
    signal: &[usize],
) -> Result<NodeRef> {
    #[cfg(feature = "distributed")]
    if node.reads_split() {
        return super::split::unscaled_in_parts(node, kind, complex, axes, signal);
    }
    let mut spectrum = Dims::from_slice(signal);
    let mut remaining: Dims = axes.iter().copied().filter(|&axis| signal[axis] > 1).collect();
    remaining.sort_unstable();
    let mut real_axes = Dims::new();
    if let Some(&halved) = axes.last().filter(|&&axis| kind.is_real() && signal[axis] > 1) {
        spectrum[halved] = signal[halved] / 2 + 1;
        let is_large = signal.iter().product::<usize>() >= 2 * MIN_AWKWARD_SLAB;
        // cuFFT's own real transform of several such axes is slower than a pass for each.
        if is_large && remaining.iter().any(|&axis| is_awkward(signal[axis])) {
            remaining.retain(|axis| *axis != halved);
            real_axes.push(halved);
        } else {
            real_axes = take_neighbours(&mut remaining, halved, signal);
        }
    }

    // Along an axis of length 1 a transform changes nothing but the type.
    let mut node = resized(node, if kind == Kind::ToReal { &spectrum } else { signal })?;
    if kind == Kind::FromReal && !real_axes.is_empty() {
        node = pass(graph::cast(node, complex.real()), kind, &real_axes, signal)?;
    }
    node = graph::cast(node, complex);
    while let Some(&last) = remaining.last() {
        let neighbours = take_neighbours(&mut remaining, last, signal);
        node = pass(node, kind.between_complex(), &neighbours, &spectrum)?;
    }
    if kind == Kind::ToReal {
        node = match real_axes.is_empty() {
            true => graph::unary(Op::Real, node),
            false => pass(node, kind, &real_axes, signal)?,
        };
    }
    Ok(node)
}

/// The shape after cropping or padding to `lengths`. For a real transform, it is the shape of the
/// real side.
pub(super) fn signal_shape(
    shape: &[usize],
    kind: Kind,
    axes: &[usize],
    lengths: Option<&[usize]>,
) -> Result<Dims> {
    let mut signal = Dims::from_slice(shape);
    let given = Tuple(shape);
    match (lengths, axes.last()) {
        (_, None) if kind.is_real() => {
            bail!(Index, "a real transform needs an axis, and none of shape {given} is named")
        }
        (Some(lengths), _) if lengths.len() != axes.len() => {
            bail!(Shape, "axes {axes:?} need one length each, and have {}", Tuple(lengths))
        }
        (Some(lengths), _) => axes.iter().zip(lengths).for_each(|(&axis, &n)| signal[axis] = n),
        (None, Some(&halved)) if kind == Kind::ToReal => {
            signal[halved] = 2 * shape[halved].saturating_sub(1);
        }
        (None, _) => {}
    }
    if let Some(axis) = axes.iter().find(|&&axis| signal[axis] == 0) {
        bail!(
            Value,
            "a transform needs at least 1 point, and the one along axis {axis} of shape {given} \
             would have 0"
        );
    }
    check_computed_shape(&signal).map(|_| signal)
}

/// Returns the axes of one pass, and removes them from the sorted `remaining`. They are `last` and
/// the remaining axes just before it, up to `MAX_RANK` in all. Axes of length 1 are skipped.
fn take_neighbours(remaining: &mut Dims, last: usize, shape: &[usize]) -> Dims {
    let backwards = (0..=last).rev().filter(|&axis| shape[axis] > 1);
    let mut taken: Dims =
        backwards.take_while(|axis| remaining.contains(axis)).take(MAX_RANK).collect();
    taken.reverse();
    remaining.retain(|axis| !taken.contains(axis));
    taken
}

/// Crops each axis, or pads it with zeros, at its end.
pub(super) fn resized(node: NodeRef, shape: &[usize]) -> Result<NodeRef> {
    let cropped = graph::view(&node, |layout| {
        let mut layout = layout.clone();
        layout.shape.iter_mut().zip(shape).for_each(|(extent, &most)| *extent = most.min(*extent));
        Ok(layout)
    })?;
    if cropped.shape() == shape {
        return Ok(cropped);
    }
    let widths: Vec<_> =
        shape.iter().zip(cropped.shape()).map(|(to, from)| (0, to - from)).collect();
    padded(cropped, &widths, Pad::Constant(graph::zeros(node.dtype, &[])?))
}

/// Applies NumPy's `norm` to a transform of `points` points. The libraries never scale, so an
/// elementwise node does it, and fuses with what follows.
fn scaled(node: NodeRef, kind: Kind, norm: Norm, points: usize) -> Result<NodeRef> {
    let divisor = match (norm, kind.between_complex()) {
        (Norm::Ortho, _) => (points as f64).sqrt(),
        (Norm::Backward, Kind::Inverse) | (Norm::Forward, Kind::Forward) => points as f64,
        _ => return Ok(node),
    };
    let factor = Term::Weak(Value::Float(divisor.recip())).into_node(node.dtype.real())?;
    graph::helper(SCALED, node.dtype, smallvec![node, factor])
}
