//! The basic reductions, which combine the elements along some axes, and the helpers that all
//! reductions share.

use crate::array::{Array, Expr, IntoExpr, operations, page};
use crate::dtype::{DType, Element, NonBool, Number, RealNumber, Value};
use crate::error::Result;
use crate::graph::{self, NodeRef, cast, reduce};
use crate::ir::{Op, Reducer};
use crate::layout::{Axes, AxisSet};

/// The real float type for elements of type `T`, which a variance or a norm has.
pub(crate) type RealQuotient<T> = <<T as Number>::Quotient as Number>::Real;

/// Builds a public reduction around `combine`, which must keep the reduced axes with length 1. Its
/// result is cast to `R`, and those axes are dropped unless the user wrote `Keep`.
#[track_caller]
pub(crate) fn reduction<T: Element, R: Element>(
    name: &str,
    x: Expr<T>,
    axes: impl Axes,
    combine: impl FnOnce(NodeRef, AxisSet) -> Result<NodeRef>,
) -> Expr<R> {
    Expr::build(name, || {
        let node = x.node?;
        let (axes, keeps_axes) = axes.set_of(node.shape())?;
        let combined = cast(combine(node, axes)?, R::DTYPE);
        if keeps_axes {
            Ok(combined)
        } else {
            graph::reshape(&combined, &axes.remove(combined.shape()))
        }
    })
}

operations! {
    //! Reductions

    /// The sum of the elements along some axes, which is 0 for no elements.
    ///
    /// Like every reduction, it fuses with what feeds it and what follows it. Integers are added in
    /// 64 bits, and `f16` and `bf16` in at least 32.
    #[doc = page!(reduces, Total, lazy)]
    /// ```
    /// use cupric::{self as cp, prelude::*};
    ///
    /// let x = cp::arange(0.0f32, 6.0, 1.0).reshape([2, 3]).eval()?;
    /// assert_eq!(x.sum(..).item()?, 15.0);
    /// assert_eq!(x.sum(0).to_vec()?, [3.0, 5.0, 7.0]);
    ///
    /// let e = (&x - x.max(Keep(-1))).exp();
    /// let softmax = &e / e.clone().sum(Keep(-1));
    /// assert_eq!(softmax.explain()?.kernels().len(), 1);
    /// # Ok::<(), cp::Error>(())
    /// ```
    #[doc = page!(errors, bad_axes)]
    fn sum(x, axes: impl Axes) -> Expr<T::Total> where [T: Number] {
        reduction("sum", x, axes, |x, axes| reduce(Reducer::Sum, cast(x, T::Total::DTYPE), axes))
    }

    /// The product of the elements along some axes, which is 1 for no elements. Integers are
    /// multiplied in 64 bits, and wrap.
    #[doc = page!(reduces, Total, lazy)]
    /// ```
    /// use cupric as cp;
    ///
    /// let x = cp::asarray(&[[1i32, 2], [3, 4]])?;
    /// assert_eq!(x.prod(1).to_vec()?, [2i64, 12]);
    /// # Ok::<(), cp::Error>(())
    /// ```
    #[doc = page!(errors, bad_axes)]
    fn prod(x, axes: impl Axes) -> Expr<T::Total> where [T: Number] {
        reduction("prod", x, axes, |x, axes| {
            reduce(Reducer::Product, cast(x, T::Total::DTYPE), axes)
        })
    }

    /// The minimum along some axes: the least element, or NaN if any element is NaN.
    #[doc = page!(reduces, Same, lazy, see(max), errors, bad_axes, empty_axes)]
    #[doc(alias = "amin")]
    fn min(x, axes: impl Axes) -> Expr<T> where [T: Number] {
        reduction("min", x, axes, |x, axes| reduce(Reducer::Min, x, axes))
    }

    /// The maximum along some axes: the greatest element, or NaN if any element is NaN.
    #[doc = page!(reduces, Same, lazy)]
    /// ```
    /// use cupric as cp;
    ///
    /// let x = cp::asarray(&[[3, 9, 4], [8, 1, 8]])?;
    /// assert_eq!(x.max(1).to_vec()?, [9, 8]);
    /// assert_eq!(x.min(..).item()?, 1);
    /// assert_eq!(x.ptp(1).to_vec()?, [6, 7]);
    /// # Ok::<(), cp::Error>(())
    /// ```
    #[doc = page!(errors, bad_axes, empty_axes)]
    #[doc(alias = "amax")]
    fn max(x, axes: impl Axes) -> Expr<T> where [T: Number] {
        reduction("max", x, axes, |x, axes| reduce(Reducer::Max, x, axes))
    }

    /// The range, or peak-to-peak value, along some axes: the maximum minus the minimum. Integers
    /// wrap.
    #[doc = page!(reduces, Same, lazy, see(max), errors, bad_axes, empty_axes)]
    fn ptp(x, axes: impl Axes) -> Expr<T> where [T: NonBool] {
        reduction("ptp", x, axes, |x, axes| {
            let greatest = reduce(Reducer::Max, x.clone(), axes)?;
            graph::binary(Op::Subtract, greatest, reduce(Reducer::Min, x, axes)?)
        })
    }

    /// The index of the minimum along some axes: that of the first least element, or of the first
    /// NaN. Several axes are indexed as one, in row-major order.
    #[doc = page!(reduces, lazy, see(argmax), errors, bad_axes, empty_axes)]
    fn argmin(x, axes: impl Axes) -> Expr<i64> where [T: Number] {
        reduction("argmin", x, axes, |x, axes| reduce(Reducer::ArgMin, x, axes))
    }

    /// The index of the maximum along some axes: that of the first greatest element, or of the
    /// first NaN. Several axes are indexed as one, in row-major order.
    #[doc = page!(reduces, lazy)]
    /// ```
    /// use cupric as cp;
    ///
    /// let x = cp::asarray(&[[3, 9, 4], [8, 1, 8]])?;
    /// assert_eq!(x.argmax(1).to_vec()?, [1, 0]);
    /// assert_eq!(x.argmin(..).item()?, 4);
    /// # Ok::<(), cp::Error>(())
    /// ```
    #[doc = page!(errors, bad_axes, empty_axes)]
    fn argmax(x, axes: impl Axes) -> Expr<i64> where [T: Number] {
        reduction("argmax", x, axes, |x, axes| reduce(Reducer::ArgMax, x, axes))
    }

    /// Whether any element along some axes is true or nonzero. It is `false` for no elements.
    #[doc = page!(reduces, lazy)]
    /// ```
    /// use cupric as cp;
    ///
    /// let x = cp::asarray(&[[0, 5], [0, 0], [2, 7]])?;
    /// assert_eq!(x.any(1).to_vec()?, [true, false, true]);
    /// assert_eq!(x.all(1).to_vec()?, [false, false, true]);
    /// assert_eq!(x.count_nonzero(..).item()?, 3);
    /// # Ok::<(), cp::Error>(())
    /// ```
    #[doc = page!(errors, bad_axes)]
    fn any(x, axes: impl Axes) -> Expr<bool> where [T: Number] {
        reduction("any", x, axes, |x, axes| {
            extreme_or(Reducer::Max, cast(x, DType::Bool), axes, Value::Bool(false))
        })
    }

    /// Whether every element along some axes is true or nonzero. It is `true` for no elements.
    #[doc = page!(reduces, lazy, see(any), errors, bad_axes)]
    fn all(x, axes: impl Axes) -> Expr<bool> where [T: Number] {
        reduction("all", x, axes, |x, axes| {
            extreme_or(Reducer::Min, cast(x, DType::Bool), axes, Value::Bool(true))
        })
    }

    /// The number of elements along some axes that are true or nonzero.
    #[doc = page!(reduces, lazy, see(any), errors, bad_axes)]
    fn count_nonzero(x, axes: impl Axes) -> Expr<i64> where [T: Number] {
        reduction("count_nonzero", x, axes, nonzero_count)
    }

    /// The logarithm of the sum of exponentials along some axes, `log(sum(exp(x)))`: SciPy's
    /// `special.logsumexp`.
    ///
    /// It subtracts the maximum first, so the exponentials do not overflow. It is minus infinity
    /// for no elements.
    #[doc = page!(reduces, Quotient, lazy)]
    /// ```
    /// use cupric as cp;
    ///
    /// let x = cp::asarray(&[1000.0f64, 1000.0])?;
    /// assert_eq!(x.logsumexp(0).round_to(3).item()?, 1000.693);
    /// # Ok::<(), cp::Error>(())
    /// ```
    #[doc = page!(errors, bad_axes)]
    fn logsumexp(x, axes: impl Axes) -> Expr<T::Quotient> where [T: RealNumber] {
        reduction("logsumexp", x, axes, |x, axes| {
            let x = to_working_type::<T>(x);
            let if_empty = Value::Float(f64::NEG_INFINITY);
            let max = extreme_or(Reducer::Max, x.clone(), axes, if_empty)?;
            let terms = graph::unary(Op::Exp, graph::binary(Op::Subtract, x, &max)?);
            let log = graph::unary(Op::Log, reduce(Reducer::Sum, terms, axes)?);
            let total = graph::binary(Op::Add, log, &max)?;
            let is_finite = graph::unary(Op::Isfinite, &max);
            graph::select(is_finite, total, &max, max.dtype)
        })
    }
}

/// Converts to the float type that statistics of `T` are computed in, which has at least 32 bits.
pub(crate) fn to_working_type<T: Number>(x: NodeRef) -> NodeRef {
    cast(x, if T::DTYPE.is_half() { DType::Float32 } else { T::Quotient::DTYPE })
}

pub(crate) fn square_root(x: NodeRef) -> NodeRef {
    graph::unary(Op::Sqrt, x)
}

/// A minimum or a maximum that is `if_empty`, and not an error, where the axes have no elements.
pub(crate) fn extreme_or(
    reducer: Reducer,
    x: NodeRef,
    axes: AxisSet,
    if_empty: Value,
) -> Result<NodeRef> {
    match axes.len_in(x.shape()) {
        0 => graph::constant(if_empty.to_scalar(x.dtype)?, &axes.collapse(x.shape())),
        _ => reduce(reducer, x, axes),
    }
}

/// The number of true or nonzero elements along the axes, counted in 32 bits if that is enough.
pub(crate) fn nonzero_count(x: NodeRef, axes: AxisSet) -> Result<NodeRef> {
    let dtype = DType::index_up_to(axes.len_in(x.shape()));
    reduce(Reducer::Sum, cast(cast(x, DType::Bool), dtype), axes)
}
