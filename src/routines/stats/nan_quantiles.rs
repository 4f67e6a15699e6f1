//! Medians and quantiles that skip NaN. A sort puts NaN last, so each row's positions follow from its
//! own count of numbers.

use super::neighbours::Rows;
use super::quantiles::{between, share_of};
use crate::array::{Array, Expr, IntoExpr, operations, page};
use crate::dtype::{DType, Element, NonBool, Number, RealNumber, Value};
use crate::error::Result;
use crate::graph::{self, NodeRef};
use crate::ir::Op;
use crate::layout::Axes;

operations! {
    //! Medians and quantiles that skip NaN

    /// The [`median`](fn@crate::median) along some axes of the elements that are not NaN. It is NaN if
    /// all are.
    #[doc = page!(reduces, Quotient, lazy)]
    /// ```
    /// use cupric as cp;
    ///
    /// let a = cp::asarray(&[4.0, f64::NAN, 1.0, 2.0])?;
    /// assert_eq!(a.nanmedian(..).item()?, 2.0);
    /// assert_eq!(a.nanpercentile(75.0, ..).item()?, 3.0);
    /// assert_eq!(a.nanquantiles(&[0.0, 1.0], ..).to_vec()?, [1.0, 4.0]);
    /// # Ok::<(), cp::Error>(())
    /// ```
    #[doc = page!(errors, bad_axes)]
    fn nanmedian(x, axes: impl Axes) -> Expr<T::Quotient> where [T: Number] {
        Expr::build("nanmedian", || {
            Rows::new(x.node?, axes)?.each(move |rows| median_of(rows, T::Quotient::DTYPE))
        })
    }

    /// The [`quantile`](fn@crate::quantile) `q`, from 0 to 1, along some axes of the elements that are
    /// not NaN. It is NaN if all are.
    #[doc = page!(reduces, Quotient, lazy, see(nanmedian), errors, bad_axes)]
    /// It holds a `Value` error if `q` is not from 0 to 1.
    fn nanquantile(x, q: f64, axes: impl Axes) -> Expr<T::Quotient> where [T: RealNumber + NonBool] {
        Expr::build("nanquantile", || {
            Rows::new(x.node?, axes)?.each(move |rows| quantiles_of(rows, &[q], 1.0, &[], T::Quotient::DTYPE))
        })
    }

    /// Several quantiles, each as from [`nanquantile`](fn@nanquantile), with one sort for all. The
    /// result is `f64`, and has a new first axis, as that of [`quantiles`](fn@crate::quantiles) does.
    #[doc = page!(lazy, see(nanmedian), errors, bad_axes)]
    /// It holds a `Value` error if one of `qs` is not from 0 to 1.
    fn nanquantiles(x, qs: &[f64], axes: impl Axes) -> Expr<f64> where [T: RealNumber + NonBool] {
        Expr::build("nanquantiles", || {
            let qs = qs.to_vec();
            Rows::new(x.node?, axes)?.each(move |rows| quantiles_of(rows, &qs, 1.0, &[qs.len()], DType::Float64))
        })
    }

    /// The percentile `q`, from 0 to 100, which is the [`nanquantile`](fn@nanquantile) `q / 100`.
    #[doc = page!(reduces, Quotient, lazy, see(nanmedian), errors, bad_axes)]
    /// It holds a `Value` error if `q` is not from 0 to 100.
    fn nanpercentile(x, q: f64, axes: impl Axes) -> Expr<T::Quotient> where [T: RealNumber + NonBool] {
        Expr::build("nanpercentile", || {
            Rows::new(x.node?, axes)?.each(move |rows| quantiles_of(rows, &[q], 100.0, &[], T::Quotient::DTYPE))
        })
    }

    /// Several percentiles, each as from [`nanpercentile`](fn@nanpercentile), with one sort for all. The
    /// result is as that of [`nanquantiles`](fn@nanquantiles).
    #[doc = page!(lazy, see(nanmedian), errors, bad_axes)]
    /// It holds a `Value` error if one of `qs` is not from 0 to 100.
    fn nanpercentiles(x, qs: &[f64], axes: impl Axes) -> Expr<f64> where [T: RealNumber + NonBool] {
        Expr::build("nanpercentiles", || {
            let qs = qs.to_vec();
            Rows::new(x.node?, axes)?.each(move |rows| quantiles_of(rows, &qs, 100.0, &[qs.len()], DType::Float64))
        })
    }
}

fn nans(dtype: DType, shape: &[usize]) -> Result<NodeRef> {
    graph::constant(Value::Float(f64::NAN).to_scalar(dtype)?, shape)
}

/// The position of each sorted row's last number. In a row that has none it is 0, where there is a NaN.
fn last_positions(rows: &Rows) -> Result<Expr<i64>> {
    Ok((Expr::<i64>::new(Ok(rows.numbers()?)) - 1).maximum(0))
}

fn median_of(rows: &Rows, dtype: DType) -> Result<NodeRef> {
    if rows.len == 0 {
        return nans(dtype, &rows.shape);
    }
    let last = last_positions(rows)?;
    let middles = [(&last >> 1i64).node?, ((&last + 1i64) >> 1i64).node?];
    let is_single = graph::binary(Op::Equal, &middles[0], &middles[1])?;
    let [lower, upper] = rows.at_own_positions(middles)?;
    let sum = graph::binary_in(dtype.at_least_single(), Op::Add, &lower, upper)?;
    graph::select(is_single, lower, graph::binary(Op::Divide, sum, graph::integer(2))?, dtype)
}

/// The quantiles `q / max_q`, which fill the result's `leading` axes.
fn quantiles_of(
    rows: &Rows,
    qs: &[f64],
    max_q: f64,
    leading: &[usize],
    dtype: DType,
) -> Result<NodeRef> {
    let shares = qs.iter().map(|&q| share_of(q, max_q)).collect::<Result<_>>()?;
    if rows.len == 0 {
        return nans(dtype, &[leading, &rows.shape].concat());
    }
    let last = last_positions(rows)?;
    let exact = Expr::<f64>::new(rows.along_leading(shares, leading)) * &last;
    let below = exact.clone().cast::<i64>().minimum(&last);
    let fraction = exact - &below;
    let weight = crate::where_(crate::lt(&fraction, 0.5), &fraction, &fraction - 1.0);
    let above = (&below + 1i64).minimum(last);
    let [lower, upper] = rows.at_own_positions([below.node?, above.node?])?;
    between(&lower, &upper, weight.node?, dtype)
}
