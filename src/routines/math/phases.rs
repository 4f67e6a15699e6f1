//! Unwrapping phases.

use std::f64::consts::TAU;

use crate::array::{Expr, IntoExpr, page};
use crate::dtype::{DType, Element, NonBool, RealNumber};
use crate::error::{Result, bail};
use crate::graph::{self, IndexRange, NodeRef};
use crate::ir::{Op, Reducer};
use crate::layout::Axis;

/// NumPy's optional arguments `period` and `discont`, for [`unwrap_with`].
///
/// See [`unwrap`] for an example.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[must_use]
pub struct UnwrapOptions {
    period: Option<f64>,
    discont: Option<f64>,
}

impl UnwrapOptions {
    /// The default options: a period of 2π, and a jump of half of it.
    ///
    /// See [`unwrap`] for an example.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the span after which the values wrap.
    ///
    /// See [`unwrap`] for an example.
    pub fn period(self, period: f64) -> Self {
        Self { period: Some(period), ..self }
    }

    /// Sets the least step that counts as a jump. One below half the period has no effect.
    ///
    /// See [`unwrap`] for an example.
    pub fn discont(self, discont: f64) -> Self {
        Self { discont: Some(discont), ..self }
    }
}

/// Unwraps angles along an axis: adds multiples of 2π to them, so that neighbours differ by at most π.
///
/// It has no method, which would read as that of a `Result`. The result has the array's shape.
#[doc = page!(Quotient, lazy)]
/// ```
/// use cupric::{self as cp, UnwrapOptions};
///
/// let radians = cp::asarray(&[3.0, -3.0])?;
/// assert_eq!(cp::unwrap(&radians, -1).round_to(2).to_vec()?, [3.0, 3.28]);
/// let (degrees, options) = (cp::asarray(&[350, 10, 30])?, UnwrapOptions::new().period(360.0));
/// assert_eq!(cp::unwrap_with(&degrees, -1, options).to_vec()?, [350.0, 370.0, 390.0]);
/// # Ok::<(), cp::Error>(())
/// ```
#[doc = page!(errors, bad_axis)]
#[track_caller]
pub fn unwrap<T: RealNumber + NonBool>(
    x: impl IntoExpr<Element = T>,
    axis: impl Axis,
) -> Expr<T::Quotient> {
    Expr::build("unwrap", || {
        unwrapped(x.into_expr().node?, axis, UnwrapOptions::new(), T::Quotient::DTYPE)
    })
}

/// Unwraps as [`unwrap`] does, with another period or size of jump.
#[doc = page!(Quotient, lazy, see(unwrap), errors, bad_axis)]
/// It holds a `Value` error unless the period is positive and finite.
#[track_caller]
pub fn unwrap_with<T: RealNumber + NonBool>(
    x: impl IntoExpr<Element = T>,
    axis: impl Axis,
    options: UnwrapOptions,
) -> Expr<T::Quotient> {
    Expr::build("unwrap_with", || unwrapped(x.into_expr().node?, axis, options, T::Quotient::DTYPE))
}

fn unwrapped(x: NodeRef, axis: impl Axis, options: UnwrapOptions, dtype: DType) -> Result<NodeRef> {
    let period = options.period.unwrap_or(TAU);
    if !(period > 0.0 && period.is_finite()) {
        bail!(Value, "the period must be positive and finite, and is {period}");
    }
    let (half, axis) = (period / 2.0, axis.of(x.shape())?);
    let x = graph::cast(x, dtype.at_least_single());
    let (shape, working) = (x.shape(), x.dtype);
    let index = graph::coordinate(shape, axis);
    let before = IndexRange { start: 1, len: shape[axis].max(1) }.clamp(index.clone())?;
    let step = graph::binary(Op::Subtract, &x, graph::gather_along(&x, axis, before, shape)?)?;
    let step = graph::select(graph::binary(Op::Gt, index, 0)?, step, 0.0, working)?;

    let from_low = graph::binary(Op::Remainder, graph::binary(Op::Add, &step, half)?, period)?;
    let wrapped = graph::binary(Op::Subtract, from_low, half)?;
    // A step of exactly half a period keeps its sign.
    let is_tie = graph::binary(
        Op::BitwiseAnd,
        graph::binary(Op::Equal, &wrapped, -half)?,
        graph::binary(Op::Gt, &step, 0.0)?,
    )?;
    let correction =
        graph::binary(Op::Subtract, graph::select(is_tie, half, wrapped, working)?, &step)?;
    let is_smooth =
        graph::binary(Op::Lt, graph::unary(Op::Abs, step), options.discont.unwrap_or(half))?;
    let corrections =
        graph::scan(Reducer::Sum, graph::select(is_smooth, 0.0, correction, working)?, axis);
    Ok(graph::cast(graph::binary(Op::Add, &x, corrections)?, dtype))
}
