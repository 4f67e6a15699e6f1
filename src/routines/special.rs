//! Special functions, as in `scipy.special`.
//!
//! Each gives an expression, which fuses with others. The scalar forms, for ufuncs and kernels, are in
//! [`gpu::special`](crate::gpu::special). Where a function has no real value, the result is NaN.
//!
//! ```
//! use cupric::{self as cp, special};
//!
//! // The p-values of two chi-squared statistics with 4 degrees of freedom.
//! let statistics = cp::asarray(&[1.0f64, 9.488])?;
//! assert_eq!(special::gammaincc(2.0, &statistics / 2).round_to(3).to_vec()?, [0.91, 0.05]);
//!
//! let scores = cp::asarray(&[0.0f32, 1000.0, 1000.0])?;
//! assert_eq!(special::softmax(&scores, -1).to_vec()?, [0.0, 0.5, 0.5]);
//! assert_eq!(special::expit(&scores).to_vec()?, [0.5, 1.0, 1.0]);
//! # Ok::<(), cp::Error>(())
//! ```

use crate::array::{Erased, Expr, IntoExpr, Operands, page};
use crate::dtype::{DType, Element, Number, RealNumber};
use crate::error::Result;
use crate::graph::{self, NodeRef};
use crate::ir::{Helper, Op, Reducer};
use crate::layout::{AxisList, AxisSet};
use crate::routines::reduce::reductions::to_working_type;

pub use crate::{
    erf, erfc, erfcinv, erfcx, erfinv, gamma, i0, i1, j0, j1, jn, lgamma as gammaln, logsumexp,
    ndtr, ndtri, sinc, y0, y1, yn,
};

const ELEMENTARY: &str = "cupric/special/elementary.cuh";
const INCOMPLETE: &str = "cupric/special/incomplete.cuh";
/// The planner's cost for a series or a continued fraction.
const LOOP_COST: u32 = 800;

/// Applies a helper in the result's type, or for a 16-bit float in `f32`.
fn apply(
    helper: &'static Helper,
    operands: impl IntoIterator<Item = Erased>,
    dtype: DType,
) -> Result<NodeRef> {
    let working = dtype.at_least_single();
    // A literal is first rounded to the result's type, as in any ufunc.
    let convert = |operand: Erased| Ok(graph::cast(operand.0?.into_node(dtype)?, working));
    let operands = operands.into_iter().map(convert).collect::<Result<_>>()?;
    Ok(graph::cast(graph::helper(helper, working, operands)?, dtype))
}

fn of_one<T: Element, R: Element>(helper: &'static Helper, x: Expr<T>) -> Expr<R> {
    Expr::new(apply(helper, [x.erase()], R::DTYPE))
}

#[track_caller]
fn of_several<R: Element, const N: usize>(
    name: &str,
    helper: &'static Helper,
    operands: [Erased; N],
) -> Expr<R> {
    Expr::build(name, || apply(helper, operands, R::DTYPE))
}

/// The digamma function: the derivative of the logarithm of the gamma function.
#[doc = page!(Quotient, lazy)]
/// See [the module](self) for an example.
#[doc(alias = "psi")]
pub fn digamma<T: RealNumber>(x: impl IntoExpr<Element = T>) -> Expr<T::Quotient> {
    const HELPER: &Helper = &Helper::new("special::digamma", ELEMENTARY, 96);
    of_one(HELPER, x.into_expr())
}

/// The logistic function, `1 / (1 + exp(-x))`.
#[doc = page!(Quotient, lazy)]
/// See [the module](self) for an example.
#[doc(alias = "sigmoid")]
pub fn expit<T: RealNumber>(x: impl IntoExpr<Element = T>) -> Expr<T::Quotient> {
    const HELPER: &Helper = &Helper::new("special::expit", ELEMENTARY, 20);
    of_one(HELPER, x.into_expr())
}

/// The inverse of [`expit`], `log(x / (1 - x))`, which stays accurate near a half.
#[doc = page!(Quotient, lazy)]
/// See [the module](self) for an example.
pub fn logit<T: RealNumber>(x: impl IntoExpr<Element = T>) -> Expr<T::Quotient> {
    const HELPER: &Helper = &Helper::new("special::logit", ELEMENTARY, 40);
    of_one(HELPER, x.into_expr())
}

/// The modified Bessel function of the second kind, of order 0.
#[doc = page!(Quotient, lazy)]
/// See [the module](self) for an example.
pub fn k0<T: RealNumber>(x: impl IntoExpr<Element = T>) -> Expr<T::Quotient> {
    const HELPER: &Helper = &Helper::new("special::k0", ELEMENTARY, 80);
    of_one(HELPER, x.into_expr())
}

/// The modified Bessel function of the second kind, of order 1.
#[doc = page!(Quotient, lazy)]
/// See [the module](self) for an example.
pub fn k1<T: RealNumber>(x: impl IntoExpr<Element = T>) -> Expr<T::Quotient> {
    const HELPER: &Helper = &Helper::new("special::k1", ELEMENTARY, 80);
    of_one(HELPER, x.into_expr())
}

/// The regularised lower incomplete gamma function: the probability that a draw from the gamma
/// distribution of shape `a` is below `x`.
///
/// The operands broadcast, and are promoted to one type.
#[doc = page!(Quotient, lazy)]
/// See [the module](self) for an example.
#[doc = page!(errors, bad_operands)]
#[track_caller]
pub fn gammainc<A, B>(a: A, x: B) -> Expr<<A::Out as Number>::Quotient>
where
    A: Operands<B, Out: RealNumber>,
    B: IntoExpr,
{
    const HELPER: &Helper = &Helper::new("special::gammainc", INCOMPLETE, LOOP_COST);
    of_several("gammainc", HELPER, [a.erase(), x.erase()])
}

/// The regularised upper incomplete gamma function, `1 - gammainc(a, x)`, which stays accurate where it
/// is small.
///
/// The operands broadcast, and are promoted to one type.
#[doc = page!(Quotient, lazy)]
/// See [the module](self) for an example.
#[doc = page!(errors, bad_operands)]
#[track_caller]
pub fn gammaincc<A, B>(a: A, x: B) -> Expr<<A::Out as Number>::Quotient>
where
    A: Operands<B, Out: RealNumber>,
    B: IntoExpr,
{
    const HELPER: &Helper = &Helper::new("special::gammaincc", INCOMPLETE, LOOP_COST);
    of_several("gammaincc", HELPER, [a.erase(), x.erase()])
}

/// The beta function, `gamma(a) * gamma(b) / gamma(a + b)`, computed without intermediate overflow.
///
/// The operands broadcast, and are promoted to one type.
#[doc = page!(Quotient, lazy)]
/// See [the module](self) for an example.
#[doc = page!(errors, bad_operands)]
#[track_caller]
pub fn beta<A, B>(a: A, b: B) -> Expr<<A::Out as Number>::Quotient>
where
    A: Operands<B, Out: RealNumber>,
    B: IntoExpr,
{
    const HELPER: &Helper = &Helper::new("special::beta", INCOMPLETE, LOOP_COST);
    of_several("beta", HELPER, [a.erase(), b.erase()])
}

/// The natural logarithm of the absolute value of the [`beta`] function.
///
/// The operands broadcast, and are promoted to one type.
#[doc = page!(Quotient, lazy)]
/// See [the module](self) for an example.
#[doc = page!(errors, bad_operands)]
#[track_caller]
pub fn betaln<A, B>(a: A, b: B) -> Expr<<A::Out as Number>::Quotient>
where
    A: Operands<B, Out: RealNumber>,
    B: IntoExpr,
{
    const HELPER: &Helper = &Helper::new("special::betaln", INCOMPLETE, LOOP_COST);
    of_several("betaln", HELPER, [a.erase(), b.erase()])
}

/// The regularised incomplete beta function: the probability that a draw from the beta distribution with
/// parameters `a` and `b` is below `x`.
///
/// The operands are numbers or arrays of one type, and broadcast.
#[doc = page!(Quotient, lazy)]
/// ```
/// use cupric as cp;
///
/// let x = cp::asarray(&[0.0f32, 0.5, 1.0])?;
/// assert_eq!(cp::special::betainc(2.0, 1.0, &x).to_vec()?, [0.0, 0.25, 1.0]);
/// # Ok::<(), cp::Error>(())
/// ```
#[doc = page!(errors, bad_operands)]
#[track_caller]
pub fn betainc<T: RealNumber>(
    a: impl IntoExpr<Element = T>,
    b: impl IntoExpr<Element = T>,
    x: impl IntoExpr<Element = T>,
) -> Expr<T::Quotient> {
    const HELPER: &Helper = &Helper::new("special::betainc", INCOMPLETE, LOOP_COST);
    of_several("betainc", HELPER, [a.erase(), b.erase(), x.erase()])
}

/// `x * log(y)`, but 0 where `x` is 0 and `y` is not NaN, as an entropy needs.
///
/// The operands broadcast, and are promoted to one type.
#[doc = page!(Quotient, lazy)]
/// See [the module](self) for an example.
#[doc = page!(errors, bad_operands)]
#[track_caller]
pub fn xlogy<A, B>(x: A, y: B) -> Expr<<A::Out as Number>::Quotient>
where
    A: Operands<B, Out: Number>,
    B: IntoExpr,
{
    let (dtype, operands) = (<A::Out as Number>::Quotient::DTYPE, [x.erase(), y.erase()]);
    Expr::build("xlogy", || {
        let [x, y] = operands.map(|each| each.0?.into_node(dtype));
        let [x, y] = [x?, y?].map(|each| graph::cast(each, dtype.at_least_single()));
        let is_zero =
            graph::binary(Op::Gt, graph::binary(Op::Equal, &x, 0)?, graph::unary(Op::Isnan, &y))?;
        graph::select(is_zero, 0, graph::binary(Op::Multiply, x, graph::unary(Op::Log, y))?, dtype)
    })
}

/// The softmax along some axes: `exp(x) / sum(exp(x))`. It subtracts the maximum first, so the
/// exponentials do not overflow.
///
/// The result has the array's shape.
#[doc = page!(Quotient, lazy)]
/// See [the module](self) for an example.
#[doc = page!(errors, bad_axes)]
#[track_caller]
pub fn softmax<T: RealNumber>(
    x: impl IntoExpr<Element = T>,
    axes: impl AxisList,
) -> Expr<T::Quotient> {
    normalised("softmax", x.into_expr(), axes, shares)
}

/// The logarithm of the [`softmax`], which stays finite where that underflows.
#[doc = page!(Quotient, lazy)]
/// See [the module](self) for an example of `softmax`.
#[doc = page!(errors, bad_axes)]
#[track_caller]
pub fn log_softmax<T: RealNumber>(
    x: impl IntoExpr<Element = T>,
    axes: impl AxisList,
) -> Expr<T::Quotient> {
    normalised("log_softmax", x.into_expr(), axes, |x, axes| {
        let shifted = below_maximum(x.clone(), axes)?;
        let sum = graph::reduce(Reducer::Sum, graph::unary(Op::Exp, &shifted), axes)?;
        let found = graph::binary(Op::Subtract, &shifted, graph::unary(Op::Log, sum))?;
        // Beside an infinity, the sum is NaN, but a finite element's share is 0.
        let has_no_share = graph::binary(Op::Equal, &shifted, f64::NEG_INFINITY)?;
        graph::select(has_no_share, shifted, found, x.dtype)
    })
}

#[track_caller]
fn normalised<T: RealNumber>(
    name: &str,
    x: Expr<T>,
    axes: impl AxisList,
    normalise: fn(NodeRef, AxisSet) -> Result<NodeRef>,
) -> Expr<T::Quotient> {
    Expr::build(name, || {
        let x = to_working_type::<T>(x.node?);
        let axes = axes.distinct_among(x.shape().len(), x.shape())?.into_iter().collect();
        let found = if x.layout.len() == 0 { x } else { normalise(x, axes)? };
        Ok(graph::cast(found, T::Quotient::DTYPE))
    })
}

fn below_maximum(x: NodeRef, axes: AxisSet) -> Result<NodeRef> {
    graph::binary(Op::Subtract, &x, graph::reduce(Reducer::Max, x.clone(), axes)?)
}

/// The softmax of floats, along axes that have elements.
pub(super) fn shares(x: NodeRef, axes: AxisSet) -> Result<NodeRef> {
    let terms = graph::unary(Op::Exp, below_maximum(x, axes)?);
    graph::binary(Op::Divide, &terms, graph::reduce(Reducer::Sum, terms.clone(), axes)?)
}
