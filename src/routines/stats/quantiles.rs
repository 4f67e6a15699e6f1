//! Medians and quantiles. `neighbours.rs` finds the elements that they lie between.

use super::neighbours::Rows;
use crate::array::{Array, Expr, IntoExpr, operations, page};
use crate::dtype::{DType, Element, NonBool, Number, RealNumber, Value};
use crate::error::{Result, bail};
use crate::graph::{self, NodeRef};
use crate::ir::Op;
use crate::layout::{Axes, Tuple};

operations! {
    //! Medians and quantiles

    /// The median along some axes: the middle element in sorted order, or the mean of the middle
    /// two. It is NaN if any element is NaN, or if there are none.
    #[doc = page!(reduces, Quotient, lazy)]
    /// ```
    /// use cupric::{self as cp, prelude::*};
    ///
    /// let a = cp::asarray(&ndarray::array![[7, 1, 3, 5], [2, 2, 8, 0]])?;
    /// assert_eq!(a.median(1).to_vec()?, [4.0, 2.0]);
    /// assert_eq!(a.percentile(25.0, Keep(1)).shape()?, [2, 1]);
    /// assert_eq!(a.quantiles(&[0.0, 0.5, 1.0], ..).to_vec()?, [0.0, 2.5, 8.0]);
    /// # Ok::<(), cp::Error>(())
    /// ```
    #[doc = page!(errors, bad_axes)]
    fn median(x, axes: impl Axes) -> Expr<T::Quotient> where [T: Number] {
        Expr::build("median", || {
            Rows::new(x.node?, axes)?.each(move |rows| median_of(rows, T::Quotient::DTYPE))
        })
    }

    /// The quantile `q`, from 0 to 1, along some axes: the value at index `q * (n - 1)` of the `n`
    /// elements in sorted order.
    ///
    /// Between two elements it interpolates linearly, which is NumPy's default method. It is NaN if
    /// any element is NaN.
    #[doc = page!(reduces, Quotient, lazy, see(median), errors, bad_axes, empty_axes)]
    /// It holds a `Value` error if `q` is not from 0 to 1.
    fn quantile(x, q: f64, axes: impl Axes) -> Expr<T::Quotient> where [T: RealNumber + NonBool] {
        Expr::build("quantile", || {
            Rows::new(x.node?, axes)?.each(move |rows| quantile_of(rows, q, 1.0, T::Quotient::DTYPE))
        })
    }

    /// Several quantiles along some axes, each as from [`quantile`](fn@quantile), with at most one
    /// sort for all: NumPy's `quantile` with a list.
    ///
    /// The result has a new first axis, with one position for each of `qs`, before the axes that
    /// `quantile` would give. As in NumPy, it is `f64` whatever the elements are.
    #[doc = page!(lazy, see(median), errors, bad_axes, empty_axes)]
    /// It holds a `Value` error if one of `qs` is not from 0 to 1.
    fn quantiles(x, qs: &[f64], axes: impl Axes) -> Expr<f64> where [T: RealNumber + NonBool] {
        Expr::build("quantiles", || {
            let qs = qs.to_vec();
            Rows::new(x.node?, axes)?.each(move |rows| quantiles_of(rows, &qs, 1.0))
        })
    }

    /// The percentile `q`, from 0 to 100, along some axes, which is the [`quantile`](fn@quantile)
    /// `q / 100`.
    #[doc = page!(reduces, Quotient, lazy, see(median), errors, bad_axes, empty_axes)]
    /// It holds a `Value` error if `q` is not from 0 to 100.
    fn percentile(x, q: f64, axes: impl Axes) -> Expr<T::Quotient> where [T: RealNumber + NonBool] {
        Expr::build("percentile", || {
            Rows::new(x.node?, axes)?.each(move |rows| quantile_of(rows, q, 100.0, T::Quotient::DTYPE))
        })
    }

    /// Several percentiles along some axes, each as from [`percentile`](fn@percentile), with at
    /// most one sort for all: NumPy's `percentile` with a list.
    ///
    /// The result has a new first axis, with one position for each of `qs`, before the axes that
    /// `percentile` would give. As in NumPy, it is `f64` whatever the elements are.
    #[doc = page!(lazy, see(median), errors, bad_axes, empty_axes)]
    /// It holds a `Value` error if one of `qs` is not from 0 to 100.
    fn percentiles(x, qs: &[f64], axes: impl Axes) -> Expr<f64> where [T: RealNumber + NonBool] {
        Expr::build("percentiles", || {
            let qs = qs.to_vec();
            Rows::new(x.node?, axes)?.each(move |rows| quantiles_of(rows, &qs, 100.0))
        })
    }
}

fn median_of(rows: &Rows, dtype: DType) -> Result<NodeRef> {
    if rows.len == 0 {
        return graph::constant(Value::Float(f64::NAN).to_scalar(dtype)?, &rows.shape);
    }
    let neighbours = rows.neighbours(&[(rows.len - 1) / 2], &[])?;
    let mut middle = neighbours.lower.clone();
    if rows.len.is_multiple_of(2) {
        let working = dtype.at_least_single();
        let sum = graph::binary_in(working, Op::Add, middle, &neighbours.upper)?;
        middle = graph::binary_in(working, Op::Divide, sum, graph::integer(2))?;
    }
    neighbours.or_nan(graph::cast(middle, dtype))
}

/// The quantile `q / max_q` of each row. `max_q` is 1, or 100 for a percentile.
fn quantile_of(rows: &Rows, q: f64, max_q: f64, dtype: DType) -> Result<NodeRef> {
    interpolate(rows, &[locate(rows, q, max_q)?], &[], dtype)
}

/// Several quantiles of each row, along a new first axis.
fn quantiles_of(rows: &Rows, qs: &[f64], max_q: f64) -> Result<NodeRef> {
    let places = qs.iter().map(|&q| locate(rows, q, max_q)).collect::<Result<Vec<_>>>()?;
    interpolate(rows, &places, &[qs.len()], DType::Float64)
}

/// Where a quantile lies: it is `nearer + (upper - lower) * weight`, for the neighbours at
/// `position`. The nearer one is `upper` if the weight is negative. Starting from it, as NumPy does,
/// means that results never decrease as `q` grows.
struct Place {
    position: usize,
    weight: f64,
}

/// `q / max_q`, or an error if that is not from 0 to 1.
pub(super) fn share_of(q: f64, max_q: f64) -> Result<f64> {
    if !(0.0..=max_q).contains(&q) {
        bail!(Value, "q must be from 0 to {max_q}, not {q}");
    }
    Ok(q / max_q)
}

/// The place of the quantile `q / max_q`.
fn locate(rows: &Rows, q: f64, max_q: f64) -> Result<Place> {
    let share = share_of(q, max_q)?;
    if rows.len == 0 {
        bail!(
            Shape,
            "the axes of shape {} that are reduced have no elements",
            Tuple(rows.input_shape())
        );
    }
    let last = rows.len - 1;
    let exact = last as f64 * share;
    let fraction = exact.fract();
    let weight = if fraction < 0.5 { fraction } else { fraction - 1.0 };
    Ok(Place { position: (exact as usize).min(last), weight })
}

/// The quantiles at some places, as `dtype`. The places fill the result's `leading` axes.
fn interpolate(rows: &Rows, places: &[Place], leading: &[usize], dtype: DType) -> Result<NodeRef> {
    let positions: Vec<_> = places.iter().map(|place| place.position).collect();
    let weight = rows.along_leading(places.iter().map(|place| place.weight).collect(), leading)?;
    let neighbours = rows.neighbours(&positions, leading)?;
    neighbours.or_nan(between(&neighbours.lower, &neighbours.upper, weight, dtype)?)
}

/// The value at the [`Place`] that has this weight.
pub(super) fn between(
    lower: &NodeRef,
    upper: &NodeRef,
    weight: NodeRef,
    dtype: DType,
) -> Result<NodeRef> {
    let nearer = graph::select(graph::binary(Op::Lt, &weight, 0.0)?, upper, lower, lower.dtype)?;
    // The gap between two integers may not fit their own type.
    let exact = if lower.dtype.is_integer() { DType::UInt64 } else { lower.dtype };
    let gap = graph::binary_in(exact, Op::Subtract, upper, lower)?;
    let step = graph::binary_in(dtype, Op::Multiply, gap, weight)?;
    graph::binary_in(dtype, Op::Add, nearer, step)
}
