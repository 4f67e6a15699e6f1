//! Set operations on the distinct elements of two arrays.

use super::searching::is_among;
use super::sorting::sorted;
use super::unique::distinct;
use crate::array::{Array, Expr, IntoExpr, operations, page};
use crate::dtype::{Element, Number, Promote};
use crate::error::{CallSite, Result};
use crate::exec;
use crate::graph::{self, NodeRef};
use crate::ir::Op;
use crate::routines::index::compact::CountedFlags;
use crate::routines::shape::join::join_along;

operations! {
    //! Sets

    /// The distinct elements that are in both arrays, as a vector in increasing order.
    ///
    /// Like the other set operations, it takes arrays of any shapes, and compares them in the type
    /// to which they promote. NaN equals nothing.
    #[doc = page!(sized_by_data)]
    /// ```
    /// use cupric as cp;
    ///
    /// let (a, b) = (cp::asarray(&[5, 1, 3, 1])?, cp::asarray(&[3, 4, 5])?);
    /// assert_eq!(cp::intersect1d(&a, &b)?.to_vec()?, [3, 5]);
    /// assert_eq!(cp::union1d(&a, &b)?.to_vec()?, [1, 3, 4, 5]);
    /// assert_eq!(cp::setdiff1d(&a, &b)?.to_vec()?, [1]);
    /// assert_eq!(cp::setxor1d(&a, &b)?.to_vec()?, [1, 4]);
    /// # Ok::<(), cp::Error>(())
    /// ```
    #[doc = page!(errors, evaluates, reports_faults)]
    fn intersect1d<U>(a, b: impl IntoExpr<Element = U>) -> Result<Array<T::Out>>
    where [T: Promote<U, Out: Number>, U: Number] {
        combine("intersect1d", a.node, b.into_expr().node, |a, b| {
            let [a, b] = [a, b].map(|each| graph::cast(each, T::Out::DTYPE));
            let (short, long) = if a.layout.len() <= b.layout.len() { (a, b) } else { (b, a) };
            distinct_where(&short, long, true)
        })
    }

    /// The distinct elements that are in either array, as a vector in increasing order. All NaNs
    /// count as one element.
    #[doc = page!(sized_by_data, see(intersect1d), errors, evaluates, reports_faults)]
    fn union1d<U>(a, b: impl IntoExpr<Element = U>) -> Result<Array<T::Out>>
    where [T: Promote<U, Out: Number>, U: Number] {
        combine("union1d", a.node, b.into_expr().node, |a, b| {
            let pieces = [a, b].map(|each| graph::cast(graph::ravel(&each), T::Out::DTYPE));
            distinct(&join_along(pieces.into(), 0)?)
        })
    }

    /// The distinct elements of `a` that are not in `b`, as a vector in increasing order. It keeps the
    /// element type of `a`.
    #[doc = page!(sized_by_data, see(intersect1d), errors, evaluates, reports_faults)]
    fn setdiff1d(a, b: impl IntoExpr<Element: Number>) -> Result<Array<T>> where [T: Number] {
        combine("setdiff1d", a.node, b.into_expr().node, |a, b| distinct_where(&a, b, false))
    }

    /// The distinct elements that are in just one of the arrays, as a vector in increasing order.
    #[doc = page!(sized_by_data, see(intersect1d), errors, evaluates, reports_faults)]
    fn setxor1d<U>(a, b: impl IntoExpr<Element = U>) -> Result<Array<T::Out>>
    where [T: Promote<U, Out: Number>, U: Number] {
        combine("setxor1d", a.node, b.into_expr().node, |a, b| {
            let [a, b] = [a, b].map(|each| distinct(&graph::cast(each, T::Out::DTYPE)));
            // Storing the join frees its pieces before the sort takes its memory.
            let both = exec::evaluate_one(&join_along(vec![a?, b?], 0)?)?;
            let ordered = exec::evaluate_one(&sorted(both)?)?;
            unpaired(&ordered)
        })
    }
}

/// Runs a set operation, which gives a stored vector, on the device of its operands.
#[track_caller]
fn combine<T: Element>(
    name: &str,
    a: Result<NodeRef>,
    b: Result<NodeRef>,
    operation: impl FnOnce(NodeRef, NodeRef) -> Result<NodeRef>,
) -> Result<Array<T>> {
    CallSite::here(name).run(|| {
        let (a, b) = (a?, b?);
        exec::device_of([&a, &b])?.scope(|| operation(a, b)).map(Array::new)
    })
}

/// The distinct elements of `a` that are in `b`, or those that are not.
fn distinct_where(a: &NodeRef, b: NodeRef, is_in_b: bool) -> Result<NodeRef> {
    let values = distinct(a)?;
    let found = is_among(values.clone(), b)?;
    let flags = if is_in_b { found } else { graph::unary(Op::LogicalNot, found) };
    CountedFlags::new(flags)?.select(values)
}

/// The elements of a sorted vector that equal neither neighbour.
fn unpaired(sorted: &NodeRef) -> Result<NodeRef> {
    let Some(pairs) = sorted.layout.len().checked_sub(1) else { return Ok(sorted.clone()) };
    let from = |start| graph::view(sorted, |all| Ok(all.narrowed(0, start, pairs)));
    let differs = Expr::<bool>::new(graph::binary(Op::NotEqual, from(0)?, from(1)?));
    let flags = crate::hstack((true, &differs)) & crate::hstack((&differs, true));
    CountedFlags::new(flags.node?)?.select(sorted.clone())
}
