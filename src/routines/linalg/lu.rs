//! What follows from an LU factorisation: solutions, inverses and determinants.

use smallvec::smallvec;

use super::elimination::{self, signs_and_logarithms};
use super::lapack::{AFTER_THE_DEVICE_IS_KNOWN, When, name_of};
use super::matrices::{identities, split, split_square};
use super::small::{IN_OWN_KERNELS, Kernel};
use super::systems::solution;
use super::{Solvable, array, eagerly};
use crate::array::{Array, IntoExpr};
use crate::dtype::{DType, Value};
use crate::error::{CallSite, Result, bail};
use crate::exec;
use crate::graph::{self, NodeRef};
use crate::primitive::ArrayType;
use crate::routines::host_step::HostStep;

/// [`elimination::solve`], where a singular matrix is an error.
pub(super) fn solve_or_fail(a: &NodeRef, b: &NodeRef) -> Result<NodeRef> {
    refuse_singular(a, elimination::solve(a, b)?)
}

/// Takes the result of [`elimination::solve`], and returns the solutions, or an error that names
/// the first singular matrix.
fn refuse_singular(a: &NodeRef, (x, singular): (NodeRef, Vec<usize>)) -> Result<NodeRef> {
    if let Some(&first) = singular.first() {
        bail!(Value, "{} is singular", name_of(first, split(a.shape())?.0, split(x.shape())?.0));
    }
    Ok(x)
}

/// Inverts each matrix, or fails if one is singular. The result has the type of `a`.
pub(super) fn inverse(a: &NodeRef) -> Result<NodeRef> {
    split_square(a.shape())?;
    if a.layout.len() == 0 {
        return Ok(a.clone());
    }
    let x = refuse_singular(a, elimination::invert(&exec::evaluate_one(a)?)?)?;
    Ok(graph::cast(x, a.dtype))
}

/// [`inverse`], as an expression whose evaluation waits for the device.
pub(super) fn lazy_inverse(call: CallSite<'static>, a: NodeRef) -> Result<NodeRef> {
    let step = |description, work| HostStep {
        name: "inv",
        description,
        result: ArrayType::new(a.dtype, a.shape()),
        work,
    };
    let is_undecided = a.layout.len() == 0 || a.devices.check()?.is_none();
    if is_undecided || Kernel::Inverse.takes(&a)? {
        let description = if is_undecided { AFTER_THE_DEVICE_IS_KNOWN } else { IN_OWN_KERNELS };
        let step = step(description, |inputs, _| inverse(&inputs[0]));
        return step.apply(call, smallvec![a.clone()]);
    }
    let identity = identities(a.dtype, a.shape())?;
    let [x, outcomes] = elimination::first_attempt(When::Lazily, &a, &identity)?;
    let step =
        step("downloads the outcomes, and inverts any doubtful matrix again", |inputs, _| {
            let [a, x, outcomes] = inputs else { unreachable!("the step has three inputs") };
            let retried = elimination::retry_failed(
                a,
                &identities(a.dtype, a.shape())?,
                x.clone(),
                outcomes,
            )?;
            Ok(graph::cast(refuse_singular(a, retried)?, a.dtype))
        });
    step.apply(call, smallvec![a.clone(), x, outcomes])
}

/// Inverts square matrices that are not empty. The inverse of a singular one is all NaN.
pub(super) fn inverse_or_nan(a: &NodeRef) -> Result<NodeRef> {
    Ok(elimination::invert(a)?.0)
}

/// NumPy's `det`.
fn determinant(a: &NodeRef) -> Result<NodeRef> {
    let (leading, _) = split_square(a.shape())?;
    if a.layout.len() == 0 {
        return graph::constant(Value::Float(1.0).to_scalar(DType::Float64)?, leading);
    }
    graph::reshape(&elimination::determinants(&exec::evaluate_one(a)?)?, leading)
}

/// NumPy's `slogdet`.
fn sign_and_logarithm(a: &NodeRef) -> Result<[NodeRef; 2]> {
    let (leading, _) = split_square(a.shape())?;
    if a.layout.len() == 0 {
        return Ok([determinant(a)?, graph::zeros(DType::Float64, leading)?]);
    }
    let [signs, logarithms] = signs_and_logarithms(&exec::evaluate_one(a)?)?;
    Ok([graph::reshape(&signs, leading)?, graph::reshape(&logarithms, leading)?])
}

/// Solves the linear system `matmul(a, x) == b` for `x`, by LU factorisation.
///
/// `a` has shape `(.., n, n)`. If `b` has just one axis it is a vector, and `x` has shape
/// `(.., n)`. Otherwise `b` has shape `(.., n, k)`, and so does `x`, with the leading axes of `a`
/// and `b` broadcast. It waits for the device.
///
/// ```
/// use cupric as cp;
///
/// let a = cp::asarray(&ndarray::array![[[2.0, 0.0], [0.0, 4.0]], [[0.0, 1.0], [1.0, 0.0]]])?;
/// let x = cp::linalg::solve(&a, cp::asarray(&[2.0, 8.0])?)?;
/// assert_eq!(x.to_vec()?, [1.0, 2.0, 8.0, 2.0]);
/// # Ok::<(), cp::Error>(())
/// ```
///
/// # Errors
/// It fails if the matrices of `a` are not square, if the shape of `b` does not fit them, or if one
/// of them is singular.
#[track_caller]
pub fn solve<T: Solvable>(
    a: impl IntoExpr<Element = T>,
    b: impl IntoExpr<Element = T>,
) -> Result<Array<T>> {
    eagerly("solve", [a.into_expr().node, b.into_expr().node], |[a, b]| {
        array(solution(&a, &b, &solve_or_fail)?)
    })
}

/// The inverse of each matrix.
///
/// The result has the shape of `a`. It waits for the device.
///
/// ```
/// use cupric::{self as cp, linalg};
///
/// let a = cp::asarray(&[[2.0f64, 1.0], [0.0, 4.0]])?;
/// assert_eq!(linalg::inv(&a)?.to_vec()?, [0.5, -0.125, 0.0, 0.25]);
/// assert_eq!(linalg::det(&a)?.round_to(9).item()?, 8.0);
/// # Ok::<(), cp::Error>(())
/// ```
///
/// # Errors
/// It fails if the matrices are not square, or if one is singular.
#[track_caller]
pub fn inv<T: Solvable>(a: impl IntoExpr<Element = T>) -> Result<Array<T>> {
    eagerly("inv", [a.into_expr().node], |[a]| array(inverse(&a)?))
}

/// The determinant of each matrix, which is 0 for a singular one.
///
/// The result has the shape of `a` without its last two axes. It waits for the device. See [`inv`]
/// for an example.
///
/// # Errors
/// It fails if the matrices are not square.
#[track_caller]
pub fn det<T: Solvable>(a: impl IntoExpr<Element = T>) -> Result<Array<T>> {
    eagerly("det", [a.into_expr().node], |[a]| array(determinant(&a)?))
}

/// The sign of each matrix's determinant, and the natural logarithm of its magnitude, which stays
/// finite where the determinant would overflow.
///
/// Both results have the shape of `a` without its last two axes. A complex sign has magnitude 1. A
/// singular matrix gives the sign 0, and a logarithm of minus infinity. It waits for the device.
///
/// ```
/// use cupric as cp;
///
/// let (sign, logarithm) = cp::linalg::slogdet(cp::eye::<f64>(3) * -1e200)?;
/// assert_eq!((sign.item()?, logarithm.item()?.round()), (-1.0, 1382.0));
/// # Ok::<(), cp::Error>(())
/// ```
///
/// # Errors
/// It fails if the matrices are not square.
#[track_caller]
pub fn slogdet<T: Solvable>(a: impl IntoExpr<Element = T>) -> Result<(Array<T>, Array<T::Real>)> {
    eagerly("slogdet", [a.into_expr().node], |[a]| {
        let [sign, logarithm] = sign_and_logarithm(&a)?;
        Ok((array(sign)?, array(logarithm)?))
    })
}
