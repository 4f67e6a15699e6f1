//! The Cholesky and QR factorisations.

use super::lapack::{NOT_FINITE, Routine, Vectors, When, check, in_working_precision};
use super::matrices::{
    adjoint, any, as_rows, both, corner, diagonal, hermitian, identities, in_double_precision,
    is_not_finite, is_single, joined, replaced, split, split_square, transposed, upper_triangle,
};
use super::scaling::{Scaled, shifted, shifts_for, unshifted};
use super::small::{Kernel, is_raised, tall};
use super::{Solvable, array, eagerly};
use crate::array::{Array, IntoExpr};
use crate::error::Result;
use crate::exec;
use crate::graph::{self, NodeRef};
use crate::ir::{Op, Reducer};
use crate::layout::{AxisSet, Layout};

/// For each row, the power of two by which it and its column are multiplied to lift a small
/// diagonal element to about 1. The libraries' reciprocals and products would leave the range.
fn diagonal_shifts(a: &NodeRef) -> Result<NodeRef> {
    let elements = transposed(&as_rows(&diagonal(a)?)?)?;
    let elements = match a.dtype.real() {
        real if real == a.dtype => elements,
        _ => graph::unary(Op::Real, elements),
    };
    let shifts = graph::binary(Op::Maximum, shifts_for(elements, 0)?, 0)?;
    graph::binary(Op::RightShift, shifts, 1)
}

/// The lower triangular Cholesky factor of each matrix.
pub(super) fn cholesky_factor(a: NodeRef) -> Result<NodeRef> {
    split_square(a.shape())?;
    if a.layout.len() == 0 {
        return Ok(a);
    }
    let a = exec::evaluate_one(&a)?;
    if Kernel::Cholesky.takes(&a)? {
        let [factors, flag] = Kernel::Cholesky.apply(When::Now, &[&a])?;
        if !is_raised(&flag)? {
            return Ok(factors);
        }
        if is_single(&a) {
            return cholesky_factor(in_double_precision(a));
        }
        // The library's path scales a tiny matrix, and names one that has no factor.
    }
    let a = in_working_precision(a)?;
    let whole = hermitian(&a)?;
    let shifts = diagonal_shifts(&a)?;
    let shifts_of_both = graph::binary(Op::Add, shifts.clone(), transposed(&shifts)?)?;
    let balanced = shifted(whole.clone(), &shifts_of_both)?;
    // The adjoint has the same values, and is computed in column-major order, so it needs no copy.
    let [transposed_factors, info] = Routine::Cholesky.apply(When::Now, &[&adjoint(&balanced)?])?;
    let mut factors = transposed(&transposed_factors)?;
    drop(transposed_factors);
    let info = cholesky_outcomes(whole, &factors, info)?;
    match check(&info, split(a.shape())?.0, "is not positive definite") {
        // Rounding in single precision can spoil a matrix that NumPy factors in double.
        Err(_) if is_single(&a) => cholesky_factor(in_double_precision(a)),
        Err(error) => Err(error),
        Ok(()) => {
            let (all, actual) =
                (Layout::contiguous(a.shape()), unshifted(factors.clone(), &shifts)?);
            exec::assign(&mut factors, &all, actual).map(|()| factors)
        }
    }
}

/// The Cholesky factors of stored matrices whose elements are at most about 1, or `None` unless each
/// has one with a diagonal of at least `least`. It waits once.
pub(in crate::routines) fn cholesky_if_definite(
    a: &NodeRef,
    least: f64,
) -> Result<Option<NodeRef>> {
    if a.layout.len() == 0 {
        return Ok(None);
    }
    let [factors, failures] = match Kernel::Cholesky.takes(a)? {
        true => Kernel::Cholesky.apply(When::Now, &[a])?,
        false => {
            let [upper, info] = Routine::Cholesky.apply(When::Now, &[a])?;
            [transposed(&upper)?, info]
        }
    };
    let all =
        |flags: NodeRef| graph::reduce(Reducer::Min, graph::ravel(&flags), AxisSet::from_iter([0]));
    let is_definite = both(
        all(graph::binary(Op::Equal, failures, 0)?)?,
        all(graph::binary(Op::Ge, diagonal(&factors)?, least)?)?,
    )?;
    Ok(exec::download::<bool>(&is_definite)?[0].then_some(factors))
}

/// Downloads LAPACK's `info`, with the failures that the libraries do not report.
fn cholesky_outcomes(a: NodeRef, factors: &NodeRef, info: NodeRef) -> Result<Vec<i32>> {
    // `potrfBatched` can leave NaN in a nearly singular matrix, and report nothing.
    let is_broken = any(is_not_finite(as_rows(&diagonal(factors)?)?)?)?;
    let info = replaced(info, is_broken, 1.0)?;
    // The libraries disagree on whether NaN is positive.
    exec::download(&replaced(info, any(is_not_finite(a)?)?, NOT_FINITE.into())?)
}

/// The QR factorisation of each matrix. Both factors are NaN for a matrix that is not finite.
fn q_and_r(a: NodeRef, is_complete: bool) -> Result<[NodeRef; 2]> {
    let (leading, rows, columns) = split(a.shape())?;
    let inner = if is_complete { rows } else { rows.min(columns) };
    if a.layout.len() == 0 {
        let q = identities(a.dtype, &joined(leading, &[rows, inner]))?;
        return Ok([q, graph::zeros(a.dtype, &joined(leading, &[inner, columns]))?]);
    }
    let kernel = Kernel::Qr { inner, wants_q: true };
    if kernel.takes(&a)? {
        return kernel.apply(When::Now, &[&a]);
    }
    // Scaling a column of `a` scales that column of R, and leaves Q as it is.
    let scaled = Scaled::by_columns(&in_working_precision(exec::evaluate_one(&a)?)?)?;
    let [factors, q] = if !is_complete && tall::takes_qr(&scaled.matrices, Vectors::Reduced)? {
        let [q, r] = tall::qr(&scaled.matrices, Vectors::Reduced)?;
        When::Now.evaluate([r, q])?
    } else {
        Routine::Qr { inner }.apply(When::Now, &[&scaled.matrices])?
    };
    let r = unshifted(corner(&factors, inner, columns)?, &scaled.shifts)?;
    let nan_unless_finite = |factor| replaced(factor, scaled.is_not_finite.clone(), f64::NAN);
    Ok([nan_unless_finite(q)?, upper_triangle(nan_unless_finite(r)?)?])
}

/// The Cholesky factor of each matrix: the lower triangular `l` for which `l` times its conjugate
/// transpose is `a`.
///
/// Only the lower triangle of `a` is read. The result has the shape of `a`. It waits for the
/// device.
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
/// It fails if the matrices are not square, or if one is not positive definite or holds NaN or an
/// infinity.
#[track_caller]
pub fn cholesky<T: Solvable>(a: impl IntoExpr<Element = T>) -> Result<Array<T>> {
    eagerly("cholesky", [a.into_expr().node], |[a]| array(cholesky_factor(a)?))
}

/// The reduced QR factorisation of each matrix: `(q, r)`, whose product is `a`.
///
/// For `a` of shape `(.., m, n)` and `k = min(m, n)`, `q` has shape `(.., m, k)` and orthonormal
/// columns. `r` has shape `(.., k, n)`, and is upper triangular, with a real diagonal of either
/// sign. It queues the work, and does not wait for the device.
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
/// It fails if `a` has fewer than two axes.
#[track_caller]
pub fn qr<T: Solvable>(a: impl IntoExpr<Element = T>) -> Result<(Array<T>, Array<T>)> {
    eagerly("qr", [a.into_expr().node], |[a]| {
        let [q, r] = q_and_r(a, false)?;
        Ok((array(q)?, array(r)?))
    })
}

/// The complete QR factorisation of each matrix, which is NumPy's `qr(a, "complete")`.
///
/// For `a` of shape `(.., m, n)`, `q` has shape `(.., m, m)`, and `r` has the shape of `a`. It
/// queues the work, and does not wait for the device. See [`qr`] for an example.
///
/// # Errors
/// It fails if `a` has fewer than two axes.
#[track_caller]
pub fn qr_complete<T: Solvable>(a: impl IntoExpr<Element = T>) -> Result<(Array<T>, Array<T>)> {
    eagerly("qr_complete", [a.into_expr().node], |[a]| {
        let [q, r] = q_and_r(a, true)?;
        Ok((array(q)?, array(r)?))
    })
}
