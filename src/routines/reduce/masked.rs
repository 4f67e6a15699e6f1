//! Reductions of the elements that a mask selects.

use super::moments::distances_from_mean;
use super::reductions::{
    RealQuotient, extreme_or, nonzero_count, reduction, square_root, to_working_type,
};
use crate::array::{Array, Expr, IntoExpr, methods, page};
use crate::dtype::{DType, Element, Mask, Number, Scalar, Value};
use crate::error::Result;
use crate::graph::{self, NodeRef, Term, cast, reduce};
use crate::ir::{Op, Reducer};
use crate::layout::{Axes, AxisSet};
use crate::routines::math::complex_parts::sum_parts;

/// An array whose reductions take only the elements where a mask is true: NumPy's argument `where`.
/// [`Array::masked`] makes one.
///
/// Each reduction takes its axes, and gives its type, as that of an array does. It only builds an
/// expression, which fuses, and does not wait for the device.
///
/// ```
/// use cupric as cp;
///
/// let x = cp::asarray(&[[1.0, -9.0, 3.0], [-9.0, -9.0, -9.0]])?;
/// let valid = x.masked(x.gt(0.0));
/// assert_eq!(valid.sum(1).to_vec()?, [4.0, 0.0]);
/// assert_eq!(valid.max(1, 0.0).to_vec()?, [3.0, 0.0]);
/// assert_eq!((valid.mean(..).item()?, valid.var(.., 1).item()?), (2.0, 2.0));
/// # Ok::<(), cp::Error>(())
/// ```
///
/// # Errors
/// Each expression holds a `Shape` error if the mask does not broadcast to the array's shape, and an
/// `Index` error if an axis is out of range or is named twice.
#[derive(Clone, Debug)]
#[must_use = "it does nothing until it is reduced"]
pub struct Masked<T: Element> {
    values: Expr<T>,
    /// It has the shape of the values.
    mask: Expr<bool>,
}

methods! {
    //! Reductions under a mask

    /// Pairs the array with a mask, which broadcasts to its shape, for reductions that take only the
    /// elements where that is true: `x.masked(&m).sum(0)` is NumPy's `x.sum(0, where=m)`.
    ///
    /// See [`Masked`] for an example.
    fn masked(x, mask: impl IntoExpr<Element: Mask>) -> Masked<T> where [T: Number] {
        let mask = Expr::build("masked", || graph::broadcast_to(&mask.into_expr().node?, x.shape()?));
        Masked { values: x, mask }
    }
}

impl<T: Number> Masked<T> {
    /// The sum, which is 0 for no elements.
    #[doc = page!(lazy)]
    /// See [`Masked`] for an example.
    #[track_caller]
    pub fn sum(&self, axes: impl Axes) -> Expr<T::Total> {
        reduction("sum", self.values.clone(), axes, |x, axes| {
            reduce(Reducer::Sum, self.or(cast(x, T::Total::DTYPE), 0)?, axes)
        })
    }

    /// The product, which is 1 for no elements.
    #[doc = page!(lazy)]
    /// See [`Masked`] for an example.
    #[track_caller]
    pub fn prod(&self, axes: impl Axes) -> Expr<T::Total> {
        reduction("prod", self.values.clone(), axes, |x, axes| {
            reduce(Reducer::Product, self.or(cast(x, T::Total::DTYPE), 1)?, axes)
        })
    }

    /// The least of the elements and `initial`, or NaN if one of them is.
    #[doc = page!(lazy)]
    /// See [`Masked`] for an example.
    #[track_caller]
    pub fn min(&self, axes: impl Axes, initial: T) -> Expr<T> {
        reduction("min", self.values.clone(), axes, |x, axes| {
            self.extreme(Op::Minimum, x, axes, Scalar::new(initial).value())
        })
    }

    /// The greatest of the elements and `initial`, or NaN if one of them is.
    #[doc = page!(lazy)]
    /// See [`Masked`] for an example.
    #[track_caller]
    pub fn max(&self, axes: impl Axes, initial: T) -> Expr<T> {
        reduction("max", self.values.clone(), axes, |x, axes| {
            self.extreme(Op::Maximum, x, axes, Scalar::new(initial).value())
        })
    }

    /// Whether any element is true or nonzero, which is `false` for no elements.
    #[doc = page!(lazy)]
    /// See [`Masked`] for an example.
    #[track_caller]
    pub fn any(&self, axes: impl Axes) -> Expr<bool> {
        reduction("any", self.values.clone(), axes, |x, axes| {
            self.extreme(Op::Maximum, cast(x, DType::Bool), axes, Value::Bool(false))
        })
    }

    /// Whether every element is true or nonzero, which is `true` for no elements.
    #[doc = page!(lazy)]
    /// See [`Masked`] for an example.
    #[track_caller]
    pub fn all(&self, axes: impl Axes) -> Expr<bool> {
        reduction("all", self.values.clone(), axes, |x, axes| {
            self.extreme(Op::Minimum, cast(x, DType::Bool), axes, Value::Bool(true))
        })
    }

    /// The arithmetic mean, which is NaN for no elements.
    #[doc = page!(lazy)]
    /// See [`Masked`] for an example.
    #[track_caller]
    pub fn mean(&self, axes: impl Axes) -> Expr<T::Quotient> {
        reduction("mean", self.values.clone(), axes, |x, axes| {
            self.sum_over_count(to_working_type::<T>(x), axes, 0)
        })
    }

    /// The variance of the `n` elements, with `n - ddof` as its divisor, or 0 if that is negative.
    #[doc = page!(lazy)]
    /// See [`Masked`] for an example.
    #[track_caller]
    pub fn var(&self, axes: impl Axes, ddof: usize) -> Expr<RealQuotient<T>> {
        reduction("var", self.values.clone(), axes, |x, axes| self.variance(x, axes, ddof))
    }

    /// The standard deviation: the square root of [`var`](Self::var).
    #[doc = page!(lazy)]
    /// See [`Masked`] for an example.
    #[track_caller]
    pub fn std(&self, axes: impl Axes, ddof: usize) -> Expr<RealQuotient<T>> {
        reduction("std", self.values.clone(), axes, |x, axes| {
            self.variance(x, axes, ddof).map(square_root)
        })
    }

    /// The values of `x` where the mask is true, and `otherwise` elsewhere.
    fn or(&self, x: NodeRef, otherwise: impl Into<Term>) -> Result<NodeRef> {
        graph::select(self.mask.root()?.clone(), &x, otherwise, x.dtype)
    }

    fn extreme(&self, op: Op, x: NodeRef, axes: AxisSet, initial: Value) -> Result<NodeRef> {
        let reducer = if op == Op::Maximum { Reducer::Max } else { Reducer::Min };
        let found = extreme_or(reducer, self.or(x, Term::Weak(initial))?, axes, initial)?;
        graph::binary(op, found, Term::Weak(initial))
    }

    /// The sum of the selected elements, divided by `ddof` less than their number.
    fn sum_over_count(&self, x: NodeRef, axes: AxisSet, ddof: usize) -> Result<NodeRef> {
        let count = nonzero_count(self.mask.root()?.clone(), axes)?;
        let fewer =
            graph::binary_in(DType::Int64, Op::Subtract, count, ddof.min(x.layout.len()) as i64)?;
        let sum = reduce(Reducer::Sum, self.or(x, 0)?, axes)?;
        graph::binary(Op::Divide, sum, graph::binary(Op::Maximum, fewer, 0)?)
    }

    fn variance(&self, x: NodeRef, axes: AxisSet, ddof: usize) -> Result<NodeRef> {
        let x = to_working_type::<T>(x);
        let distances = distances_from_mean(x.clone(), self.sum_over_count(x, axes, 0)?)?;
        let squares = sum_parts(distances, |part| Ok(graph::unary(Op::Square, part)))?;
        self.sum_over_count(squares, axes, ddof)
    }
}
