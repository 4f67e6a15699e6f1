//! Shapes of stacks of matrices, and short forms for expressions on them.

use crate::dtype::{DType, Kind, Value};
use crate::error::{Result, bail};
use crate::graph::{self, NodeRef, Term};
use crate::ir::{Op, Reducer};
use crate::layout::{AxisSet, Dims, Tuple};
use crate::routines::products::{Precision, conjugated, matrix_product};
use crate::routines::shape::diagonals::{compare_diagonal, keep_diagonals};

/// Splits a shape into that of the stack, and each matrix's rows and columns.
pub(super) fn split(shape: &[usize]) -> Result<(&[usize], usize, usize)> {
    match *shape {
        [ref leading @ .., rows, columns] => Ok((leading, rows, columns)),
        _ => bail!(Shape, "shape {} is not a matrix or a stack of matrices", Tuple(shape)),
    }
}

/// Splits a shape into that of the stack and each matrix's side, or fails if they are not square.
pub(super) fn split_square(shape: &[usize]) -> Result<(&[usize], usize)> {
    let (leading, rows, columns) = split(shape)?;
    if rows != columns {
        bail!(Shape, "the last two axes of shape {} are not square", Tuple(shape));
    }
    Ok((leading, rows))
}

/// Concatenates a stack's shape and the shape of each of its items.
pub(super) fn joined(leading: &[usize], last: &[usize]) -> Dims {
    leading.iter().chain(last).copied().collect()
}

/// Broadcasts a stack so that it has a matrix for each of those of `b`.
pub(super) fn for_each_of(b: &NodeRef, stack: &NodeRef) -> Result<NodeRef> {
    let (_, rows, columns) = split(stack.shape())?;
    graph::broadcast_to(stack, &joined(split(b.shape())?.0, &[rows, columns]))
}

pub(super) fn last_axes(node: &NodeRef, count: usize) -> AxisSet {
    (node.shape().len() - count..node.shape().len()).collect()
}

/// Views vectors as matrices of one row.
pub(super) fn as_rows(vectors: &NodeRef) -> Result<NodeRef> {
    graph::view(vectors, |layout| layout.clone().expanded(layout.shape.len() - 1))
}

pub(super) fn transposed(a: &NodeRef) -> Result<NodeRef> {
    let rank = a.shape().len();
    graph::view(a, |layout| Ok(layout.clone().swapped(rank - 2, rank - 1)))
}

/// The conjugate transpose of each matrix.
pub(super) fn adjoint(a: &NodeRef) -> Result<NodeRef> {
    transposed(a).map(conjugated)
}

pub(super) fn diagonal(a: &NodeRef) -> Result<NodeRef> {
    let rank = a.shape().len();
    graph::view(a, |layout| Ok(layout.diagonal(0, rank - 2, rank - 1)))
}

/// The top left corner of each matrix.
pub(super) fn corner(a: &NodeRef, rows: usize, columns: usize) -> Result<NodeRef> {
    let rank = a.shape().len();
    graph::view(a, |layout| Ok(layout.narrowed(rank - 2, 0, rows).narrowed(rank - 1, 0, columns)))
}

/// Matrices with ones on the diagonal and zeros elsewhere. They need not be square.
pub(super) fn identities(dtype: DType, shape: &[usize]) -> Result<NodeRef> {
    Ok(graph::cast(compare_diagonal(shape, Op::Equal, 0)?, dtype))
}

pub(super) fn upper_triangle(a: NodeRef) -> Result<NodeRef> {
    keep_diagonals(a.clone(), a.shape(), Op::Ge, 0)
}

/// The Hermitian matrices that the lower triangles stand for. cuSOLVER's Jacobi method can go wrong
/// if the other triangle holds anything else.
pub(super) fn hermitian(a: &NodeRef) -> Result<NodeRef> {
    let is_on = |op| compare_diagonal(a.shape(), op, 0);
    let full = choose(is_on(Op::Le)?, a.clone(), adjoint(a)?)?;
    if a.dtype.kind() != Kind::Complex {
        return Ok(full);
    }
    let real = graph::unary(Op::Real, a.clone());
    choose(is_on(Op::Equal)?, real, full)
}

/// NumPy's `where(mask, chosen, otherwise)`, in the type of `otherwise`.
pub(super) fn choose(mask: NodeRef, chosen: NodeRef, otherwise: NodeRef) -> Result<NodeRef> {
    let dtype = otherwise.dtype;
    graph::select(mask, chosen, otherwise, dtype)
}

/// Replaces the elements of `x` by `value` where the mask is true.
pub(super) fn replaced(x: NodeRef, mask: NodeRef, value: f64) -> Result<NodeRef> {
    choose(mask, number(value, x.dtype)?, x)
}

/// A scalar node of the given type.
pub(super) fn number(value: f64, dtype: DType) -> Result<NodeRef> {
    let value =
        if dtype.is_integer() { Value::Integer(value as i128) } else { Value::Float(value) };
    Term::Weak(value).into_node(dtype)
}

pub(super) fn magnitude(x: NodeRef) -> NodeRef {
    graph::unary(Op::Abs, x)
}

pub(super) fn is_not_finite(x: NodeRef) -> Result<NodeRef> {
    graph::binary(Op::Equal, graph::unary(Op::Isfinite, &x), graph::zeros(DType::Bool, &[])?)
}

pub(super) fn both(a: NodeRef, b: NodeRef) -> Result<NodeRef> {
    graph::binary(Op::BitwiseAnd, a, b)
}

pub(super) fn either(a: NodeRef, b: NodeRef) -> Result<NodeRef> {
    graph::binary(Op::BitwiseOr, a, b)
}

pub(super) fn not(mask: NodeRef) -> NodeRef {
    graph::unary(Op::LogicalNot, mask)
}

/// Whether each matrix has a true element, as matrices of 1 by 1.
pub(super) fn any(mask: NodeRef) -> Result<NodeRef> {
    if mask.shape().ends_with(&[1, 1]) {
        return Ok(mask);
    }
    let axes = last_axes(&mask, 2);
    graph::reduce(Reducer::Max, mask, axes)
}

/// Whether the elements are `f32` or `Complex<f32>`.
pub(super) fn is_single(x: &NodeRef) -> bool {
    x.dtype.real() == DType::Float32
}

pub(super) fn in_double_precision(x: NodeRef) -> NodeRef {
    let is_complex = x.dtype.kind() == Kind::Complex;
    graph::cast(x, if is_complex { DType::Complex128 } else { DType::Float64 })
}

pub(super) fn product(a: NodeRef, b: NodeRef) -> Result<NodeRef> {
    matrix_product(&a, &b, Precision::Full)
}
