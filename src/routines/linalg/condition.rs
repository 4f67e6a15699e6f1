//! Condition numbers. They are found in double precision, since those of interest lie beyond what
//! single precision can resolve.

use super::lu::inverse_or_nan;
use super::matrices::{as_rows, in_double_precision, last_axes, replaced, split, split_square};
use super::norms::{MatrixOrder, matrix_norms};
use super::scaling::{largest_size, shifted, shifts_for};
use super::spectra::singular_values;
use super::{Solvable, array, eagerly};
use crate::array::{Array, IntoExpr};
use crate::dtype::DType;
use crate::error::{CallSite, Result, bail};
use crate::exec;
use crate::graph::{self, NodeRef, reduce};
use crate::ir::{Op, Reducer};
use crate::layout::Tuple;
use crate::routines::reduce::nan_reductions::replace_nan;

/// Each matrix's norm times that of its inverse, as matrices of 1 by 1. A singular matrix may give
/// NaN.
fn product_of_norms(call: CallSite<'static>, a: &NodeRef, order: MatrixOrder) -> Result<NodeRef> {
    use {
        MatrixOrder::*,
        Reducer::{Max, Min, Sum},
    };
    if !matches!(order, Two | NegativeTwo | Nuclear) {
        // The number does not depend on the scale, but the inverse and the squares could overflow.
        let shifts = exec::evaluate_one(&shifts_for(largest_size(a, last_axes(a, 2))?, 1)?)?;
        let a = shifted(a.clone(), &shifts)?;
        let of_inverse = matrix_norms(call, inverse_or_nan(&a)?, order)?;
        return graph::binary(Op::Multiply, matrix_norms(call, a, order)?, of_inverse);
    }
    let values = as_rows(&singular_values(a)?.scaled)?;
    let all = |reducer, terms| reduce(reducer, terms, last_axes(a, 2));
    let reciprocals = graph::unary(Op::Reciprocal, values.clone());
    match order {
        Two => graph::binary(Op::Divide, all(Max, values.clone())?, all(Min, values)?),
        NegativeTwo => graph::binary(Op::Divide, all(Min, values.clone())?, all(Max, values)?),
        _ => graph::binary(Op::Multiply, all(Sum, values)?, all(Sum, reciprocals)?),
    }
}

/// The condition number of each matrix. A NaN that comes from a singular matrix becomes infinity,
/// as in NumPy.
fn condition(call: CallSite<'static>, a: NodeRef, order: MatrixOrder) -> Result<NodeRef> {
    let (leading, rows, columns) = split(a.shape())?;
    if !matches!(order, MatrixOrder::Two | MatrixOrder::NegativeTwo) {
        split_square(a.shape())?;
    }
    if rows == 0 || columns == 0 {
        bail!(Shape, "the matrices of shape {} are empty", Tuple(a.shape()));
    }
    if a.layout.len() == 0 {
        return graph::zeros(DType::Float64, leading);
    }
    let a = in_double_precision(exec::evaluate_one(&a)?);
    let number = product_of_norms(call, &a, order)?;
    let number = replace_nan(number, f64::INFINITY)?;
    let holds_nan = reduce(Reducer::Max, graph::unary(Op::Isnan, &a), last_axes(&a, 2))?;
    graph::reshape(&replaced(number, holds_nan, f64::NAN)?, leading)
}

/// The condition number of each matrix in the 2-norm: its largest singular value divided by its
/// smallest.
///
/// The result is real, and has the shape of `a` without its last two axes. For a singular matrix it
/// is infinite or, because of rounding, merely huge. It waits for the device.
///
/// ```
/// use cupric::{self as cp, linalg};
///
/// let a = cp::asarray(&ndarray::array![[1.0f64, 1.0], [0.0, 0.5]])?;
/// assert_eq!(linalg::cond(&a)?.round_to(3).item()?, 4.266);
/// assert_eq!(linalg::cond_order(&a, linalg::MatrixOrder::One)?.item()?, 6.0);
/// # Ok::<(), cp::Error>(())
/// ```
///
/// # Errors
/// It fails if the matrices are empty, and wherever [`svd`](super::svd) does.
#[track_caller]
pub fn cond<T: Solvable>(a: impl IntoExpr<Element = T>) -> Result<Array<T::Real>> {
    let call = CallSite::here("cond");
    eagerly(call.name(), [a.into_expr().node], |[a]| array(condition(call, a, MatrixOrder::Two)?))
}

/// The condition number of each matrix in a given norm, which is NumPy's `cond(a, p)`: the
/// [`matrix_norm`](super::matrix_norm) of the matrix times that of its inverse.
///
/// With [`MatrixOrder::Two`] it is [`cond`]. It waits for the device. See [`cond`] for an example.
///
/// # Errors
/// It fails if the matrices are empty, or if they are not square and the order is neither `Two` nor
/// `NegativeTwo`. With those orders and `Nuclear`, it also fails wherever [`svd`](super::svd) does.
#[track_caller]
pub fn cond_order<T: Solvable>(
    a: impl IntoExpr<Element = T>,
    order: MatrixOrder,
) -> Result<Array<T::Real>> {
    let call = CallSite::here("cond_order");
    eagerly(call.name(), [a.into_expr().node], |[a]| array(condition(call, a, order)?))
}
