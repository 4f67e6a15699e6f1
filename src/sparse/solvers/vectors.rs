//! The vector arithmetic that the methods share.

use cupric::{self as cp, Array, DType, Element, Expr, FloatOrComplex, IntoExpr, Number, Result};

/// A real number on the device, in the precision of `T`.
pub(super) type Real<T> = Array<<T as Number>::Real>;

/// The spacing of the floats just above 1.
pub(super) fn epsilon<T: FloatOrComplex>() -> f64 {
    if T::Real::DTYPE == DType::Float32 { f32::EPSILON.into() } else { f64::EPSILON }
}

/// A number from the host. It is a launch argument, so another value needs no other kernel.
pub(super) fn real<T: FloatOrComplex>(value: f64) -> Expr<T::Real> {
    cp::scalar(value).into_expr().cast()
}

/// The inner product, as a sum that fuses with the work that computes its operands.
pub(super) fn dot<T: FloatOrComplex>(
    a: impl IntoExpr<Element = T>,
    b: impl IntoExpr<Element = T>,
) -> Expr<T> {
    (a.into_expr().conj() * b.into_expr()).sum(..)
}

pub(super) fn real_dot<T: FloatOrComplex>(
    a: impl IntoExpr<Element = T>,
    b: impl IntoExpr<Element = T>,
) -> Expr<T::Real> {
    (a.into_expr().conj() * b.into_expr()).real().sum(..)
}

pub(super) fn squared_norm<T: FloatOrComplex>(x: &Expr<T>) -> Expr<T::Real> {
    real_dot(x, x)
}

/// The norm, which neither overflows nor underflows on the way. It waits.
pub(super) fn safe_norm<T: FloatOrComplex>(x: &Array<T>) -> Result<f64> {
    if x.is_empty() {
        return Ok(0.0);
    }
    let largest = x.abs().max(..);
    let root = squared_norm(&(x / largest.clone())).sqrt();
    let parts = cp::stack([largest, root], 0).cast::<f64>().to_vec()?;
    Ok(if parts[0] == 0.0 || parts[0].is_infinite() { parts[0] } else { parts[0] * parts[1] })
}
