//! Solutions and determinants by LU, for finite numbers of any size.
//!
//! The libraries multiply by each pivot's reciprocal, and cuBLAS squares the parts of a complex
//! one. So they go wrong for pivots near the ends of the type's range, and report nothing. Every
//! matrix first goes to the library, or to a [`Kernel`] if it is small, and its pivots then show
//! whether the result can be trusted. The few that cannot are computed again: those in single
//! precision in double, as NumPy computes all of them, and those in double by [`unbounded`].

mod unbounded;

use super::lapack::{self, Routine, When, in_working_precision, is_on_gpu};
use super::matrices::{
    any, as_rows, both, diagonal, either, for_each_of, identities, in_double_precision,
    is_not_finite, is_single, joined, last_axes, magnitude, not, replaced, split, transposed,
};
use super::scaling::{largest_size, sizes};
use super::small::{Kernel, is_raised};
use super::subset::{Subset, positions_of};
use crate::dtype::{DType, Kind};
use crate::error::Result;
use crate::exec;
use crate::graph::{self, NodeRef};
use crate::ir::{Op, Reducer};
use crate::layout::AxisSet;

// The outcomes that a first attempt can give for a matrix. `matrices/lu.cuh` has the same numbers.
const SOLVED: u8 = 0;
const NOT_FINITE: u8 = 1;
const SINGULAR: u8 = 2;
const OUT_OF_RANGE: u8 = 3;

/// A pivot below this fraction of the largest element may be little but rounding errors.
const SINGLE_PRECISION_NOISE: f64 = 8.0 * f32::EPSILON as f64;

/// The LU factorisation that the library computed. A value that describes a whole matrix, such as
/// `info`, is a matrix of 1 by 1.
struct Lu {
    factors: NodeRef,
    pivots: NodeRef,
    info: NodeRef,
    /// The size of each matrix's largest element.
    largest: NodeRef,
    /// The library is trusted with sizes from `1 / limit` to `limit`.
    limit: f64,
}

impl Lu {
    fn of(when: When, a: &NodeRef) -> Result<Self> {
        let [largest] = when.evaluate([largest_size(a, last_axes(a, 2))?])?;
        let a = in_working_precision(a.clone())?;
        let largest = graph::cast(largest, a.dtype.real());
        let squares_pivots = a.dtype.kind() == Kind::Complex && is_on_gpu(&a)?;
        let exponent = if is_single(&a) { 100 } else { 1000 };
        let limit = 2f64.powi(if squares_pivots { exponent / 2 } else { exponent });

        // cuSOLVER can lose a NaN and give a finite answer, so it gets zeros, at which it stops.
        let is_withheld = match squares_pivots {
            true => is_not_finite(largest.clone())?,
            false => graph::unary(Op::Isnan, &largest),
        };
        let [factors, pivots, info] =
            Routine::Lu.apply(when, &[&replaced(a, is_withheld, 0.0)?])?;
        Ok(Self { factors, pivots, info, largest, limit })
    }

    fn is_finite(&self) -> NodeRef {
        graph::unary(Op::Isfinite, &self.largest)
    }

    /// Whether the factorisation met a zero pivot, after which the factors may hold anything.
    fn has_stopped(&self) -> Result<NodeRef> {
        graph::binary(Op::Gt, &self.info, 0)
    }

    fn is_singular(&self) -> Result<NodeRef> {
        both(self.has_stopped()?, self.is_finite())
    }

    /// U's diagonal, as one row for each matrix.
    fn diagonal(&self) -> Result<NodeRef> {
        as_rows(&diagonal(&self.factors)?)
    }

    /// The numbers of the elimination's steps, which LAPACK counts from 1.
    fn steps(&self) -> Result<NodeRef> {
        graph::binary(Op::Add, graph::iota(&[split(self.factors.shape())?.1])?, 1)
    }

    /// The least size that underflows elsewhere cannot spoil. It grows with the largest element,
    /// because what a multiplier loses to underflow is multiplied by the elements of a row.
    fn least_safe_size(&self) -> Result<NodeRef> {
        let at_least_one = graph::binary(Op::Maximum, self.largest.clone(), 1.0)?;
        graph::binary(Op::Multiply, at_least_one, self.limit.recip())
    }

    /// Whether a finite matrix has factors that cannot be trusted.
    fn is_out_of_range(&self) -> Result<NodeRef> {
        let pivots = sizes(self.diagonal()?)?;
        let greatest = graph::binary(Op::Maximum, pivots.clone(), self.largest.clone())?;
        let mut is_safe = both(
            graph::binary(Op::Ge, pivots.clone(), self.least_safe_size()?)?,
            graph::binary(Op::Le, greatest, self.limit)?,
        )?;
        if is_single(&pivots) {
            let noise = graph::binary(Op::Multiply, self.largest.clone(), SINGLE_PRECISION_NOISE)?;
            is_safe = both(is_safe, graph::binary(Op::Gt, pivots, noise)?)?;
        } else {
            // A zero is believed, as in NumPy, unless the elements are so large that it may come
            // from an underflow.
            let from_stop = |op| graph::binary(op, self.steps()?, &self.info);
            let is_zero = both(from_stop(Op::Equal)?, graph::binary(Op::Equal, pivots, 0.0)?)?;
            let is_moderate = graph::binary(Op::Le, self.largest.clone(), self.limit.sqrt())?;
            let is_believed = both(self.has_stopped()?, is_moderate)?;
            is_safe = either(is_safe, both(is_believed, either(is_zero, from_stop(Op::Gt)?)?)?)?;
        }
        both(any(not(is_safe))?, self.is_finite())
    }

    /// Whether a finite column of `b` overflowed on its way to `x`, or is so small that single
    /// precision may have lost its digits.
    fn substitution_is_out_of_range(&self, b: &NodeRef, x: &NodeRef) -> Result<NodeRef> {
        let row_axis = AxisSet::from_iter([b.shape().len() - 2]);
        let given = largest_size(b, row_axis)?;
        let mut is_lost =
            both(is_not_finite(largest_size(x, row_axis)?)?, graph::unary(Op::Isfinite, &given))?;
        if is_single(x) {
            let is_small = graph::binary(Op::Lt, given.clone(), self.least_safe_size()?)?;
            is_lost = either(is_lost, both(is_small, graph::binary(Op::Gt, given, 0.0)?)?)?;
        }
        both(any(is_lost)?, both(self.is_finite(), not(self.has_stopped()?))?)
    }

    /// The sign of each determinant and the logarithm of its magnitude, in double precision. A sum
    /// of logarithms cannot overflow, as a running product could.
    fn signs_and_logarithms(&self) -> Result<[NodeRef; 2]> {
        let terms = in_double_precision(self.diagonal()?);
        let is_swapped = graph::binary(Op::NotEqual, self.steps()?, transposed(&self.pivots)?)?;
        let flips = replaced(graph::cast(graph::integer(1), terms.dtype), is_swapped, -1.0)?;
        let signs = graph::binary(Op::Multiply, graph::unary(Op::Sign, terms.clone()), flips)?;
        let logarithms = graph::unary(Op::Log, magnitude(terms));
        let total = |reducer, terms: NodeRef, if_singular| {
            let total = graph::reduce(reducer, terms.clone(), last_axes(&terms, 2))?;
            let total = replaced(total, self.has_stopped()?, f64::NAN)?;
            replaced(total, self.is_singular()?, if_singular)
        };
        let sign = total(Reducer::Product, signs, 0.0)?;
        Ok([sign, total(Reducer::Sum, logarithms, f64::NEG_INFINITY)?])
    }
}

/// Solves each system. Returns the solutions, and the sorted positions in the stack of `b` whose
/// matrices are singular. Those solutions are NaN. The stack of `a` must broadcast to that of `b`,
/// and neither may be empty.
pub(super) fn solve(a: &NodeRef, b: &NodeRef) -> Result<(NodeRef, Vec<usize>)> {
    let (_, _, columns) = split(b.shape())?;
    let kernel = Kernel::Solve { columns };
    if !kernel.takes(a)? {
        let [x, outcomes] = first_attempt(When::Now, a, b)?;
        return retry_failed(a, b, x, &outcomes);
    }
    let [x, outcomes, flag] = kernel.apply(When::Now, &[&for_each_of(b, a)?, b])?;
    if is_raised(&flag)? { retry_failed(a, b, x, &outcomes) } else { Ok((x, Vec::new())) }
}

/// Factors that are kept, to solve with again and again.
#[derive(Clone)]
pub(super) struct Factored {
    pub factors: NodeRef,
    pub pivots: NodeRef,
    /// False if a matrix is singular or out of the library's range. Only [`solve`] can tell which.
    pub is_trusted: bool,
}

impl Factored {
    /// Factors a stack that is stored and not empty, and waits for the outcomes.
    pub fn of(a: &NodeRef) -> Result<Self> {
        let lu = Lu::of(When::Now, a)?;
        let is_doubtful =
            graph::cast(either(lu.is_out_of_range()?, lu.has_stopped()?)?, DType::Int32);
        let mut info = exec::download::<i32>(&replaced(
            is_doubtful,
            not(lu.is_finite()),
            lapack::NOT_FINITE.into(),
        )?)?;
        let is_trusted = info.iter().all(|&code| code == 0);
        info.iter_mut().for_each(|code| *code = (*code).min(0));
        lapack::check(&info, split(a.shape())?.0, "")?;
        if !is_trusted && is_single(&lu.factors) {
            return Self::of(&exec::evaluate_one(&in_double_precision(a.clone()))?);
        }
        Ok(Self { factors: lu.factors, pivots: lu.pivots, is_trusted })
    }

    /// Solves without waiting. The factors' stack must broadcast to that of `b`.
    pub fn solve(&self, b: &NodeRef) -> Result<NodeRef> {
        substitute(When::Now, &self.factors, &self.pivots, b)
    }
}

/// Solves for `b` by forward and back substitution. The factors' stack must broadcast to that of `b`. The
/// solution for a singular matrix is unspecified.
fn substitute(when: When, factors: &NodeRef, pivots: &NodeRef, b: &NodeRef) -> Result<NodeRef> {
    let b = graph::cast(b.clone(), factors.dtype);
    let inputs = [&b, &for_each_of(&b, factors)?, &for_each_of(&b, pivots)?];
    Routine::LuSolve.apply(when, &inputs).map(|[x]| x)
}

/// [`solve`], with the identity for `b`.
pub(super) fn invert(a: &NodeRef) -> Result<(NodeRef, Vec<usize>)> {
    let identity = || identities(a.dtype, a.shape());
    if !Kernel::Inverse.takes(a)? {
        return solve(a, &identity()?);
    }
    let [x, outcomes, flag] = Kernel::Inverse.apply(When::Now, &[a])?;
    if is_raised(&flag)? {
        retry_failed(a, &identity()?, x, &outcomes)
    } else {
        Ok((x, Vec::new()))
    }
}

/// Returns the library's solutions, and each matrix's outcome as a matrix of 1 by 1. It does not
/// wait for the device.
pub(super) fn first_attempt(when: When, a: &NodeRef, b: &NodeRef) -> Result<[NodeRef; 2]> {
    let lu = Lu::of(when, a)?;
    let x = substitute(when, &lu.factors, &lu.pivots, b)?;
    let is_out_of_range = either(lu.is_out_of_range()?, lu.substitution_is_out_of_range(b, &x)?)?;
    let outcomes = graph::zeros(DType::UInt8, &joined(split(b.shape())?.0, &[1, 1]))?;
    let outcomes = replaced(outcomes, lu.has_stopped()?, NOT_FINITE.into())?;
    let outcomes = replaced(outcomes, lu.is_singular()?, SINGULAR.into())?;
    Ok([x, replaced(outcomes, is_out_of_range, OUT_OF_RANGE.into())?])
}

/// Downloads the outcomes of a first attempt, and solves again where it cannot be trusted. The
/// result is that of [`solve`].
pub(super) fn retry_failed(
    a: &NodeRef,
    b: &NodeRef,
    x: NodeRef,
    outcomes: &NodeRef,
) -> Result<(NodeRef, Vec<usize>)> {
    let leading = split(b.shape())?.0;
    let stored = exec::evaluate_one(outcomes)?;
    let outcomes = exec::download::<u8>(&stored)?;
    if outcomes == vec![SOLVED; outcomes.len()] {
        return Ok((x, Vec::new()));
    }

    let mut x = replaced(x, graph::binary(Op::NotEqual, stored, i64::from(SOLVED))?, f64::NAN)?;
    let mut singular = positions_of(&outcomes, |outcome| outcome == SINGULAR);
    if let Some(subset) =
        Subset::new(leading, positions_of(&outcomes, |outcome| outcome == OUT_OF_RANGE))
    {
        let a = exec::evaluate_one(&in_double_precision(subset.take(a)?))?;
        let b = exec::evaluate_one(&in_double_precision(subset.take(b)?))?;
        let (again, failed) =
            if is_single(&x) { solve(&a, &b)? } else { unbounded::solve(&a, &b)? };
        x = subset.put(x, &again)?;
        singular.extend(failed.into_iter().map(|k| subset.positions[k]));
        singular.sort_unstable();
    }
    Ok((x, singular))
}

/// The sign of each determinant and the logarithm of its magnitude, as matrices of 1 by 1 in at least
/// the precision of `a`. The stack is not empty.
pub(super) fn signs_and_logarithms(a: &NodeRef) -> Result<[NodeRef; 2]> {
    let kernel = Kernel::Determinant { wants_logarithms: true };
    let [signs, logarithms, outcomes] = if kernel.takes(a)? {
        let [signs, logarithms, outcomes, flag] = kernel.apply(When::Now, &[a])?;
        if !is_raised(&flag)? {
            return Ok([signs, logarithms]);
        }
        [signs, logarithms, outcomes]
    } else {
        let lu = Lu::of(When::Now, a)?;
        let [signs, logarithms] = lu.signs_and_logarithms()?;
        let solved = graph::zeros(DType::UInt8, signs.shape())?;
        let outcomes = replaced(solved, lu.is_out_of_range()?, OUT_OF_RANGE.into())?;
        When::Now.evaluate([signs, logarithms, outcomes])?
    };
    Ok(match retry_determinants(a, &outcomes)? {
        Some((subset, again)) => {
            [subset.put(signs, &again[0])?, subset.put(logarithms, &again[1])?]
        }
        None => [signs, logarithms],
    })
}

/// The determinants, in the form that [`signs_and_logarithms`] gives.
pub(super) fn determinants(a: &NodeRef) -> Result<NodeRef> {
    let from_logarithms = |[signs, logarithms]: [NodeRef; 2]| {
        graph::binary(Op::Multiply, signs, graph::unary(Op::Exp, logarithms))
    };
    let kernel = Kernel::Determinant { wants_logarithms: false };
    if !kernel.takes(a)? {
        return from_logarithms(signs_and_logarithms(a)?);
    }
    let [values, _, outcomes, flag] = kernel.apply(When::Now, &[a])?;
    match if is_raised(&flag)? { retry_determinants(a, &outcomes)? } else { None } {
        Some((subset, again)) => subset.put(values, &from_logarithms(again)?),
        None => Ok(values),
    }
}

/// Downloads the outcomes. If some matrices were out of range, it returns them, with their signs
/// and logarithms by the next safer method.
fn retry_determinants(a: &NodeRef, outcomes: &NodeRef) -> Result<Option<(Subset, [NodeRef; 2])>> {
    let positions = positions_of(&exec::download::<u8>(outcomes)?, |each| each == OUT_OF_RANGE);
    let Some(subset) = Subset::new(split(a.shape())?.0, positions) else { return Ok(None) };
    let widened = exec::evaluate_one(&in_double_precision(subset.take(a)?))?;
    let again = match is_single(a) {
        true => signs_and_logarithms(&widened)?,
        false => unbounded::signs_and_logarithms(&widened)?,
    };
    Ok(Some((subset, again)))
}
