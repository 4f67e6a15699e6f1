//! Transforms of arrays that are split among ranks.
//!
//! The axes that are whole are transformed where they are. An all-to-all then moves the split to one of those, and the
//! last axis follows. So a transform over several axes takes one transpose, and leaves its result split along another axis.

use std::f64::consts::PI;

use num_complex::Complex;
use smallvec::smallvec;

use super::batch::Kind;
use super::transform::{resized, unscaled};
use crate::dtype::{DType, Scalar};
use crate::error::Result;
use crate::graph::{self, NodeRef};
use crate::ir::Op;
use crate::layout::{Dims, Layout, Parts};
use crate::primitive::ArrayType;
use crate::ranks::Group;
use crate::routines::shape::join::join_along;
use crate::split::{self, axis_to_cut, placement_of};

/// As [`unscaled`], for a node that reads a split array.
pub(super) fn unscaled_in_parts(
    node: NodeRef,
    kind: Kind,
    complex: DType,
    axes: &[usize],
    signal: &[usize],
) -> Result<NodeRef> {
    let halved = axes.last().copied().filter(|_| kind.is_real());
    let mut given = Dims::from_slice(signal);
    if let Some(halved) = halved.filter(|_| kind == Kind::ToReal) {
        given[halved] = signal[halved] / 2 + 1;
    }
    let mut node = resized(node, &given)?;
    if !node.reads_split() {
        return unscaled(node, kind, complex, axes, signal);
    }
    let (group, placement) = placement_of(&node)?;
    let Some(mut split_axis) = placement.parts.map(|parts| parts.axis) else {
        return along_whole_axes(node, kind, complex, axes, signal);
    };
    let mut steps = Vec::new();
    let mut remaining = Dims::from_slice(axes);
    let mut shape = given;
    while !remaining.is_empty() {
        let now = next_axes(&remaining, split_axis, kind, halved, &shape, group.size());
        remaining.retain(|axis| !now.contains(axis));
        let mut new_parts = None;
        if now.contains(&split_axis) {
            // Another transformed axis is preferred, since the rest may be few components that are then taken apart.
            let among = |wanted: &dyn Fn(usize) -> bool| {
                axis_to_cut(&shape, group.size(), |axis| !now.contains(&axis) && wanted(axis))
            };
            if let Some(axis) = among(&|axis| axes.contains(&axis)).or_else(|| among(&|_| true)) {
                (split_axis, new_parts) =
                    (axis, Some(Parts::even(axis, shape[axis], group.size())));
            }
        }
        let kind = if now.last() == halved.as_ref() { kind } else { kind.between_complex() };
        shape = result_shape(&shape, kind, &now, signal);
        steps.push((new_parts, now, kind));
    }
    if group.size() == 1 && shape.len() > 1 {
        // One rank has it all, and so takes every axis at once.
        let all = along_whole_axes(split::moved(&group, node, None)?, kind, complex, axes, signal)?;
        return split::moved(&group, all, Some(Parts::even(split_axis, shape[split_axis], 1)));
    }
    for (new_parts, axes, kind) in steps {
        if new_parts.is_some() {
            node = split::moved(&group, node, new_parts)?;
        }
        let is_vector =
            (0..signal.len()).all(|axis| axes.contains(&axis) || node.shape()[axis] == 1);
        node = match axes[..] {
            [axis] if is_vector && signal[axis] > 1 => {
                let shape = result_shape(node.shape(), kind, &axes, signal);
                graph::reshape(
                    &of_vector(&group, graph::ravel(&node), kind, complex, signal[axis])?,
                    &shape,
                )?
            }
            _ => along_whole_axes(node, kind, complex, &axes, signal)?,
        };
    }
    Ok(node)
}

/// The axes to transform next, in their given order. A real transform starts with its halved axis, and its inverse ends
/// with that.
fn next_axes(
    remaining: &[usize],
    split_axis: usize,
    kind: Kind,
    halved: Option<usize>,
    shape: &[usize],
    ranks: usize,
) -> Dims {
    let those = |is_taken: &dyn Fn(usize) -> bool| -> Dims {
        remaining.iter().copied().filter(|&axis| is_taken(axis)).collect()
    };
    let has_halved = halved.is_some_and(|halved| remaining.contains(&halved));
    let must_wait = |axis| kind == Kind::ToReal && Some(axis) == halved;
    let in_place = those(&|axis| axis != split_axis && !must_wait(axis));
    let next_split = |may_be_cut: &dyn Fn(usize) -> bool| axis_to_cut(shape, ranks, may_be_cut);
    if !remaining.contains(&split_axis) {
        remaining.into()
    } else if kind == Kind::FromReal && has_halved && halved == Some(split_axis) {
        let next = next_split(&|axis| axis != split_axis && remaining.contains(&axis));
        those(&|axis| Some(axis) != next)
    } else if !in_place.is_empty() {
        in_place
    } else if next_split(&|axis| !remaining.contains(&axis)).is_some() {
        remaining.into()
    } else {
        smallvec![split_axis]
    }
}

fn result_shape(input: &[usize], kind: Kind, axes: &[usize], signal: &[usize]) -> Dims {
    let mut shape = Dims::from_slice(input);
    if let Some(&halved) = axes.last().filter(|_| kind.is_real()) {
        shape[halved] =
            if kind == Kind::FromReal { signal[halved] / 2 + 1 } else { signal[halved] };
    }
    shape
}

/// Has each rank transform whole axes of its part. The node is first split along another if need be.
fn along_whole_axes(
    node: NodeRef,
    kind: Kind,
    complex: DType,
    axes: &[usize],
    signal: &[usize],
) -> Result<NodeRef> {
    let dtype = if kind == Kind::ToReal { complex.real() } else { complex };
    let result = ArrayType::new(dtype, &result_shape(node.shape(), kind, axes, signal));
    let is_transformed = |axis: usize| axes.contains(&axis) && signal[axis] > 1;
    let loops =
        vec![(0..signal.len()).map(|axis| Some(axis).filter(|_| !is_transformed(axis))).collect()];
    let (axes, lengths) = (Dims::from_slice(axes), Dims::from_slice(signal));
    split::blockwise("a Fourier transform", &result, smallvec![node], loops, move |part| {
        let mut signal = Dims::from_slice(part[0].shape());
        axes.iter().for_each(|&axis| signal[axis] = lengths[axis]);
        unscaled(part[0].clone(), kind, complex, &axes, &signal)
    })
}

/// The transform of `len` points that lie along the only axis.
fn of_vector(
    group: &Group,
    vector: NodeRef,
    kind: Kind,
    complex: DType,
    len: usize,
) -> Result<NodeRef> {
    let evenly = |node: NodeRef| {
        let parts = Parts::even(0, node.layout.len(), group.size());
        split::moved(group, node, Some(parts))
    };
    if group.size() == 1 {
        return evenly(along_whole_axes(
            split::moved(group, vector, None)?,
            kind,
            complex,
            &[0],
            &[len],
        )?);
    }
    let mut points = graph::cast(vector, complex);
    if kind == Kind::ToReal {
        // The real part of the result ignores whatever breaks the symmetry at the ends, as NumPy does.
        let mirrored =
            graph::view(&points, |half| Ok(half.narrowed(0, 1, (len - 1) / 2).flipped(0)))?;
        points = join_along(vec![points, graph::unary(Op::Conj, mirrored)], 0)?;
    }
    let is_inverse = kind.between_complex() == Kind::Inverse;
    let terms = match rows_for(len, group.size()) {
        Some(rows) => as_matrix(group, points, rows, is_inverse)?,
        None => as_convolution(group, points, is_inverse)?,
    };
    evenly(match kind {
        Kind::FromReal => resized(terms, &[len / 2 + 1])?,
        Kind::ToReal => graph::unary(Op::Real, terms),
        _ => terms,
    })
}

/// The factor of a length that is nearest its square root, if that gives every rank a row.
fn rows_for(len: usize, ranks: usize) -> Option<usize> {
    (ranks.max(2)..=len.isqrt()).rev().find(|rows| len.is_multiple_of(*rows))
}

/// `exp(∓2πi k / period)` for each integer `k`, whose remainder is taken first so that the angle stays exact.
fn turns(steps: NodeRef, period: usize, is_inverse: bool, complex: DType) -> Result<NodeRef> {
    let steps = graph::binary(Op::Remainder, steps, graph::count(period))?;
    let angle = if is_inverse { 2.0 * PI } else { -2.0 * PI } / period as f64;
    let exponent = graph::binary_in(
        DType::Complex128,
        Op::Multiply,
        steps,
        graph::scalar(Scalar::new(Complex::new(0.0, angle))),
    )?;
    Ok(graph::cast(graph::unary(Op::Exp, exponent), complex))
}

/// Bailey's four steps: transform the columns of the vector as a matrix, turn each element, transform the rows, and
/// read the result by columns.
fn as_matrix(group: &Group, vector: NodeRef, rows: usize, is_inverse: bool) -> Result<NodeRef> {
    let (len, complex) = (vector.layout.len(), vector.dtype);
    let (shape, kind) =
        ([rows, len / rows], if is_inverse { Kind::Inverse } else { Kind::Forward });
    let by_columns = split::moved(
        group,
        graph::reshape(&vector, &shape)?,
        Some(Parts::even(1, shape[1], group.size())),
    )?;
    let columns = along_whole_axes(by_columns, kind, complex, &[0], &shape)?;
    let steps =
        graph::binary(Op::Multiply, graph::coordinate(&shape, 0), graph::coordinate(&shape, 1))?;
    let turned = graph::binary(Op::Multiply, columns, turns(steps, len, is_inverse, complex)?)?;
    let terms = along_whole_axes(turned, kind, complex, &[1], &shape)?;
    let transposed = graph::view(&terms, |layout| Ok(Layout::transposed(layout)))?;
    Ok(graph::ravel(&split::moved(
        group,
        transposed,
        Some(Parts::even(0, shape[1], group.size())),
    )?))
}

/// Bluestein's form, for a length with no such factor: a convolution with a chirp, by transforms of a power of two.
fn as_convolution(group: &Group, vector: NodeRef, is_inverse: bool) -> Result<NodeRef> {
    let (len, complex) = (vector.layout.len(), vector.dtype);
    let padded_len = (2 * len).max(group.size().pow(2) * 4).next_power_of_two();
    let rows = 1 << (padded_len.ilog2() / 2);
    // `k² mod 2 len`, in two steps that each stay within 64 bits for up to 2⁴⁰ points.
    let chirp = |index: &NodeRef, is_inverse| {
        let times = |factor| {
            graph::binary(
                Op::Remainder,
                graph::binary(Op::Multiply, index, factor)?,
                graph::count(2 * len),
            )
        };
        let (high, low) = (
            graph::binary(Op::RightShift, index, 20)?,
            graph::binary(Op::BitwiseAnd, index, (1 << 20) - 1)?,
        );
        let square =
            graph::binary(Op::Add, graph::binary(Op::LeftShift, times(high)?, 20)?, times(low)?)?;
        turns(square, 2 * len, is_inverse, complex)
    };
    let weights = chirp(&graph::iota(&[len])?, is_inverse)?;
    let index = graph::iota(&[padded_len])?;
    let distance = graph::binary(
        Op::Minimum,
        &index,
        graph::binary(Op::Subtract, graph::count(padded_len), &index)?,
    )?;
    let kernel = graph::select(
        graph::binary(Op::Lt, &distance, graph::count(len))?,
        chirp(&distance, !is_inverse)?,
        0,
        complex,
    )?;
    let weighted = resized(graph::binary(Op::Multiply, vector, &weights)?, &[padded_len])?;
    let spectrum = graph::binary(
        Op::Multiply,
        as_matrix(group, weighted, rows, false)?,
        as_matrix(group, kernel, rows, false)?,
    )?;
    let convolved = resized(as_matrix(group, spectrum, rows, true)?, &[len])?;
    graph::binary(
        Op::Multiply,
        graph::binary(Op::Multiply, convolved, weights)?,
        (padded_len as f64).recip(),
    )
}
