//! Whole powers of matrices.

use crate::array::{Expr, IntoExpr};
use crate::dtype::{DType, Number};
use crate::error::{CallSite, Result, bail};
use crate::graph::NodeRef;
use crate::routines::linalg::lu::lazy_inverse;
use crate::routines::linalg::matrices::{identities, product, split_square};

/// Raises each matrix to a power by repeated squaring, from the exponent's highest bit down.
fn power(call: CallSite<'static>, mut a: NodeRef, exponent: i64) -> Result<NodeRef> {
    split_square(a.shape())?;
    if exponent == 0 {
        return identities(a.dtype, a.shape());
    }
    if exponent < 0 {
        if !matches!(a.dtype.real(), DType::Float32 | DType::Float64) {
            bail!(Type, "a matrix of {} has no power {exponent}; cast to f32 or f64", a.dtype);
        }
        a = lazy_inverse(call, a)?;
    }
    let exponent = exponent.unsigned_abs();
    (0..exponent.ilog2()).rev().try_fold(a.clone(), |so_far, bit| {
        let squared = product(so_far.clone(), so_far)?;
        if exponent >> bit & 1 == 1 { product(squared, a.clone()) } else { Ok(squared) }
    })
}

/// Each square matrix raised to an integer power, by repeated squaring. A power of 0 gives the
/// identity, and a negative power is a power of the inverse.
///
/// The result has the shape of `a`. It does not wait for the device. If the power is negative,
/// evaluating the result waits, as [`inv`](crate::linalg::inv) does.
///
/// ```
/// use cupric as cp;
///
/// let step = cp::asarray(&ndarray::array![[1, 1], [1, 0]])?;
/// assert_eq!(cp::linalg::matrix_power(&step, 10).to_vec()?, [89, 55, 55, 34]);
/// # Ok::<(), cp::Error>(())
/// ```
///
/// # Errors
/// The expression fails if the matrices are not square. For a negative power, it also fails if `T`
/// is not [`Solvable`](crate::linalg::Solvable), or if a matrix is singular.
#[track_caller]
pub fn matrix_power<T: Number>(a: impl IntoExpr<Element = T>, exponent: i64) -> Expr<T> {
    let call = CallSite::here("matrix_power");
    Expr::build(call.name(), || power(call, a.into_expr().node?, exponent))
}
