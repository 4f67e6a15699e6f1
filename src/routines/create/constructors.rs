//! Constant arrays and ranges. Each is an expression, so it takes no memory unless it is evaluated
//! by itself.

use crate::array::{Expr, IntoExpr, page};
use crate::dtype::{Element, Float, NonBool, Number, RealNumber, Scalar, Value};
use crate::graph;
use crate::layout::Shape;

/// A constant array. `shape` is an error if it comes from an expression that holds one.
#[track_caller]
fn filled<T: Number>(name: &str, shape: crate::Result<&[usize]>, value: Value) -> Expr<T> {
    Expr::build(name, || graph::constant(value.to_scalar(T::DTYPE)?, shape?))
}

/// What `make` gives for the shape of `model`, and divided among ranks as that is.
#[track_caller]
fn like<T: Element>(
    name: &str,
    model: Expr<T>,
    make: impl FnOnce(&[usize]) -> crate::Result<graph::NodeRef>,
) -> Expr<T> {
    Expr::build(name, || {
        let model = model.node?;
        #[cfg(feature = "distributed")]
        if model.reads_split() {
            return crate::split::like(make(model.shape())?, &model);
        }
        make(model.shape())
    })
}

/// An array of zeros, of this shape. For strings, a zero is the empty string.
#[doc = page!(lazy)]
/// ```
/// let grid = cupric::zeros::<f64>([2, 3]).eval()?;
/// assert_eq!(grid.to_vec()?, [0.0; 6]);
/// # Ok::<(), cupric::Error>(())
/// ```
#[doc = page!(errors, too_large)]
#[track_caller]
pub fn zeros<T: Element>(shape: impl Shape) -> Expr<T> {
    Expr::build("zeros", || graph::zeros(T::DTYPE, shape.extents()))
}

/// An array of this shape that is meant to be overwritten. Its elements are unspecified, and safe
/// to read.
#[doc = page!(lazy, see(zeros), errors, too_large)]
#[track_caller]
pub fn empty<T: Element>(shape: impl Shape) -> Expr<T> {
    Expr::build("empty", || graph::zeros(T::DTYPE, shape.extents()))
}

/// An array with the shape and element type of `x`, which is not evaluated. As for
/// [`empty`](fn@empty), its elements are unspecified, and safe to read.
#[doc = page!(lazy, see(full_like))]
#[track_caller]
pub fn empty_like<T: Element>(x: impl IntoExpr<Element = T>) -> Expr<T> {
    like("empty_like", x.into_expr(), |shape| graph::zeros(T::DTYPE, shape))
}

/// An array of ones, of this shape.
#[doc = page!(lazy, see(full), errors, too_large)]
#[track_caller]
pub fn ones<T: Number>(shape: impl Shape) -> Expr<T> {
    filled("ones", Ok(shape.extents()), Value::Integer(1))
}

/// An array of this shape in which every element is `value`.
#[doc = page!(lazy)]
/// ```
/// use cupric as cp;
///
/// assert_eq!(cp::full([2, 2], 7u8).to_vec()?, [7, 7, 7, 7]);
/// assert_eq!(cp::ones::<u8>(3).to_vec()?, [1, 1, 1]);
/// # Ok::<(), cp::Error>(())
/// ```
#[doc = page!(errors, too_large)]
#[track_caller]
pub fn full<T: Number>(shape: impl Shape, value: T) -> Expr<T> {
    Expr::build("full", || graph::constant(Scalar::new(value), shape.extents()))
}

/// An array of zeros with the shape and element type of `x`, which is not evaluated.
#[doc = page!(lazy, see(full_like))]
#[track_caller]
pub fn zeros_like<T: Element>(x: impl IntoExpr<Element = T>) -> Expr<T> {
    like("zeros_like", x.into_expr(), |shape| graph::zeros(T::DTYPE, shape))
}

/// An array of ones with the shape and element type of `x`, which is not evaluated.
#[doc = page!(lazy, see(full_like))]
#[track_caller]
pub fn ones_like<T: Number>(x: impl IntoExpr<Element = T>) -> Expr<T> {
    like("ones_like", x.into_expr(), |shape| {
        graph::constant(Value::Integer(1).to_scalar(T::DTYPE)?, shape)
    })
}

/// An array in which every element is `value`, with the shape and element type of `x`, which is not
/// evaluated.
#[doc = page!(lazy)]
/// ```
/// use cupric as cp;
///
/// let x = cp::asarray(&[4u8, 5, 6])?;
/// assert_eq!(cp::full_like(&x, 9).to_vec()?, [9, 9, 9]);
/// assert_eq!(cp::zeros_like(&x).to_vec()?, [0, 0, 0]);
/// # Ok::<(), cp::Error>(())
/// ```
#[track_caller]
pub fn full_like<T: Number>(x: impl IntoExpr<Element = T>, value: T) -> Expr<T> {
    like("full_like", x.into_expr(), |shape| graph::constant(Scalar::new(value), shape))
}

/// The range of values from `start` in steps of `step`, up to but not including `stop`.
///
/// The result has one axis, of length `ceil((stop - start) / step)` or 0, and has its arguments'
/// type. Rust makes bare integers `i32`, whose arithmetic wraps at 2³¹, so for NumPy's `int64`
/// write `0i64`. As in NumPy, rounding can let a fractional step reach `stop`;
/// [`linspace`](fn@linspace) has exact ends.
#[doc = page!(lazy)]
/// ```
/// assert_eq!(cupric::arange(10i64, 0, -3).to_vec()?, [10, 7, 4, 1]);
/// # Ok::<(), cupric::Error>(())
/// ```
///
/// # Errors
/// The expression holds a `Value` error if the step is 0 or the number of steps is not finite, and
/// a `Shape` error if there are too many.
#[track_caller]
pub fn arange<T: RealNumber + NonBool>(start: T, stop: T, step: T) -> Expr<T> {
    Expr::build("arange", || {
        graph::arange(Scalar::new(start), Scalar::new(stop), Scalar::new(step))
    })
}

/// A vector of `len` evenly spaced values, of which the first is `start` and the last is `stop`. If
/// `len` is 1, it holds only `start`.
#[doc = page!(lazy)]
/// ```
/// assert_eq!(cupric::linspace(0.0f32, 1.0, 5).to_vec()?, [0.0, 0.25, 0.5, 0.75, 1.0]);
/// # Ok::<(), cupric::Error>(())
/// ```
#[doc = page!(errors, too_large)]
#[track_caller]
pub fn linspace<T: Float>(start: T, stop: T, len: usize) -> Expr<T> {
    let [start, stop] = [start, stop].map(|end| Scalar::new(end).value().to_f64());
    Expr::build("linspace", || graph::linspace(start, stop, len, T::DTYPE))
}
