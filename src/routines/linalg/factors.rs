//! The Cholesky and QR factorisations.

use super::lapack::{NOT_FINITE, check, lapack};
use super::matrices::{
    corner, diagonal, hermitian, identities, is_not_finite, joined, last_axes, lower_triangle,
    replaced, split, split_square, upper_triangle,
};
use super::scaling::scaled;
use super::stack::Stack;
use super::{Solvable, array, eagerly};
use crate::array::{Array, IntoExpr};
use crate::error::Result;
use crate::graph::{self, NodeRef, Span};
use crate::ir::{Op, Reducer};
use crate::layout::check_shape;
use crate::routines::nodes::{apply, apply_to};

fn cholesky_factor(a: NodeRef) -> Result<NodeRef> {
    split_square(a.shape())?;
    if a.layout.len() == 0 {
        return Ok(a);
    }
    let mut factors = Stack::copy_of(&hermitian(&a)?)?;
    let mut info = factors.new_info()?;
    // The libraries disagree on whether NaN is positive.
    let flaws = is_not_finite(factors.matrices()?)?;
    let is_flawed = Stack::copy_of(&graph::reduce(Reducer::Max, flaws, last_axes(&a, 2))?)?;
    lapack(a.dtype)?.cholesky(&mut factors, &mut info)?;
    // `potrfBatched` can leave NaN in a nearly singular matrix, and report nothing.
    let broken = is_not_finite(diagonal(&factors.matrices()?)?)?;
    let is_broken = graph::reduce(Reducer::Max, broken.clone(), last_axes(&broken, 1))?;
    let info = replaced(info.vectors()?, is_broken, 1.0)?;
    let info = replaced(info, is_flawed.vectors()?, NOT_FINITE.into())?;
    check(&info, factors.leading(), "is not positive definite")?;
    lower_triangle(factors.matrices()?)
}

fn q_and_r(a: NodeRef, is_complete: bool) -> Result<[NodeRef; 2]> {
    let (leading, rows, columns) = split(a.shape())?;
    let inner = if is_complete { rows } else { rows.min(columns) };
    if a.layout.len() == 0 {
        let q = identities(a.dtype, &joined(leading, &[rows, inner]))?;
        return Ok([q, graph::zeros(a.dtype, &joined(leading, &[inner, columns]))?]);
    }
    let (a, scale) = scaled(&a)?;
    let mut factors = Stack::copy_of(&with_room_for(inner, &a)?)?;
    let q = lapack(a.dtype)?.qr(&mut factors, columns)?.matrices()?;
    let r = corner(&factors.matrices()?, inner, columns)?;
    let r = apply(Op::Multiply, r, apply_to(Op::Reciprocal, scale.clone()))?;
    Ok([replaced(q, is_not_finite(scale)?, f64::NAN)?, upper_triangle(r)?])
}

/// Repeats the last column until there are at least `columns`.
fn with_room_for(columns: usize, a: &NodeRef) -> Result<NodeRef> {
    let (leading, rows, len) = split(a.shape())?;
    if len >= columns {
        return Ok(a.clone());
    }
    let (shape, axis) = (joined(leading, &[rows, columns]), leading.len() + 1);
    check_shape(&shape)?;
    let indices = Span { start: 0, len }.clamp(graph::coordinate(&shape, axis))?;
    graph::gather_along(a, axis, indices, &shape)
}

/// The lower triangular matrix whose product with its own conjugate transpose is `a`. Only the
/// lower triangle of `a` is read.
///
/// ```
/// use cupric as cp;
///
/// let a = cp::asarray(&ndarray::array![[4.0, 2.0], [2.0, 5.0]])?;
/// let l = cp::linalg::cholesky(&a)?;
/// assert_eq!(l.round_to(9).to_vec()?, [2.0, 0.0, 1.0, 2.0]);
/// # Ok::<(), cp::Error>(())
/// ```
///
/// # Errors
/// If the matrices are not square, or one is not positive definite or not finite.
#[track_caller]
pub fn cholesky<T: Solvable>(a: impl IntoExpr<Element = T>) -> Result<Array<T>> {
    eagerly("cholesky", [a.into_expr().node], |[a]| array(cholesky_factor(a)?))
}

/// `(q, r)`, whose product is `a`. For an `m` by `n` matrix, `q` has `min(m, n)` orthonormal
/// columns, and `r` is upper triangular, with a real diagonal of either sign.
///
/// ```
/// use cupric as cp;
///
/// let (q, r) = cp::linalg::qr(cp::ones::<f32>([5, 2]))?;
/// assert_eq!([q.shape(), r.shape()], [[5, 2], [2, 2]]);
/// # Ok::<(), cp::Error>(())
/// ```
///
/// # Errors
/// If `a` has fewer than two axes.
#[track_caller]
pub fn qr<T: Solvable>(a: impl IntoExpr<Element = T>) -> Result<(Array<T>, Array<T>)> {
    eagerly("qr", [a.into_expr().node], |[a]| {
        let [q, r] = q_and_r(a, false)?;
        Ok((array(q)?, array(r)?))
    })
}

/// [`qr`] with a square `q`, and an `r` of the shape of `a`.
///
/// # Errors
/// As for [`qr`].
#[track_caller]
pub fn qr_complete<T: Solvable>(a: impl IntoExpr<Element = T>) -> Result<(Array<T>, Array<T>)> {
    eagerly("qr_complete", [a.into_expr().node], |[a]| {
        let [q, r] = q_and_r(a, true)?;
        Ok((array(q)?, array(r)?))
    })
}
