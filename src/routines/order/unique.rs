//! The distinct elements of an array, found by sorting it and keeping the first of each run of
//! equal elements. `tally.rs` finds those of integers in a narrow range without a sort.

use super::searching::{SEARCH_LEFT, search};
use super::sorting::{reordered, sorted, sorting_indices};
use super::tally::Tally;
use crate::array::{Array, Expr, IntoExpr, operations, page};
use crate::dtype::{Element, Number};
use crate::error::{CallSite, Result};
use crate::exec::evaluate_one;
use crate::graph::{self, NodeRef};
use crate::ir::Op;
use crate::routines::index::compact::CountedFlags;
use crate::{arange, where_};

operations! {
    //! Distinct elements

    /// The distinct elements of the whole array, as a vector in increasing order. All NaNs count as
    /// one element, which comes last.
    #[doc = page!(sized_by_data)]
    /// ```
    /// use cupric as cp;
    ///
    /// let a = cp::asarray(&[7, 2, 7, 7, 5])?;
    /// let (values, counts) = a.unique_counts()?;
    /// assert_eq!((values.to_vec()?, counts.to_vec()?), (vec![2, 5, 7], vec![1, 1, 3]));
    /// assert_eq!(a.unique_inverse()?.1.to_vec()?, [2, 0, 2, 2, 1]);
    /// assert_eq!(a.unique_index()?.1.to_vec()?, [1, 4, 0]);
    /// # Ok::<(), cp::Error>(())
    /// ```
    #[doc = page!(errors, evaluates, reports_faults)]
    #[doc(alias = "unique_values")]
    fn unique(x) -> Result<Array<T>> where [T: Number] {
        CallSite::here("unique").run(|| distinct(x.root()?)).map(Array::new)
    }

    /// The distinct elements, as from [`unique`](fn@unique), and a vector of the same length with
    /// the number of times that each occurs.
    #[doc = page!(sized_by_data, see(unique), errors, evaluates, reports_faults)]
    fn unique_counts(x) -> Result<(Array<T>, Array<i64>)> where [T: Number] {
        CallSite::here("unique_counts").run(|| {
            let x = evaluate_one(x.root()?)?;
            if let Some(tally) = Tally::for_values(&x)? {
                return Ok((evaluated(&tally.values()?)?, evaluated(&tally.counts()?)?));
            }
            let runs = Runs::of(&x)?;
            let starts = runs.is_first.positions()?;
            let values = Expr::new(elements_at(&runs.elements, starts.clone()));
            crate::eval((values, Expr::new(lengths_from(starts, x.layout.len()))))
        })
    }

    /// The distinct elements, as from [`unique`](fn@unique), and for each element of the array its
    /// index among them. The indices have the array's shape, so taking the distinct elements at
    /// them rebuilds the array.
    #[doc = page!(sized_by_data, see(unique), errors, evaluates, reports_faults)]
    fn unique_inverse(x) -> Result<(Array<T>, Array<i64>)> where [T: Number] {
        CallSite::here("unique_inverse").run(|| {
            let x = evaluate_one(x.root()?)?;
            if let Some(tally) = Tally::for_inverse(&x)? {
                return Ok((evaluated(&tally.values()?)?, evaluated(&tally.inverse()?)?));
            }
            let values = Runs::of(&x)?.values::<T>()?;
            let found = Expr::<i64>::new(search(SEARCH_LEFT, values.node.clone(), x));
            // A complex NaN may sort after the one NaN that `values` keeps, so the index is capped.
            let inverse = evaluated(found.minimum(values.len() as i64 - 1).root()?)?;
            Ok((values, inverse))
        })
    }

    /// The distinct elements, as from [`unique`](fn@unique), and a vector of the same length with
    /// the row-major position at which each first occurs: NumPy's `unique(x, return_index=True)`.
    #[doc = page!(sized_by_data, see(unique), errors, evaluates, reports_faults)]
    fn unique_index(x) -> Result<(Array<T>, Array<i64>)> where [T: Number] {
        CallSite::here("unique_index").run(|| {
            let x = evaluate_one(&graph::ravel(x.root()?))?;
            let order = evaluate_one(&sorting_indices(x.clone())?)?;
            let runs = Runs::of_sorted(&reordered(&x, order.clone())?)?;
            Ok((runs.values()?, Array::new(runs.is_first.select(order)?)))
        })
    }
}

/// The result of `unique`, which is stored.
pub(super) fn distinct(x: &NodeRef) -> Result<NodeRef> {
    let x = evaluate_one(x)?;
    match Tally::for_values(&x)? {
        Some(tally) => evaluate_one(&tally.values()?),
        None => Runs::of(&x).and_then(|runs| runs.is_first.select(runs.elements)),
    }
}

/// The runs of equal elements in a sorted vector.
struct Runs {
    /// The sorted vector, which is stored.
    elements: NodeRef,
    /// Whether each element is the first of its run.
    is_first: CountedFlags,
}

impl Runs {
    /// Sorts all the elements of a node, and finds their runs.
    fn of(node: &NodeRef) -> Result<Self> {
        Self::of_sorted(&sorted(graph::ravel(node))?)
    }

    /// Finds the runs of a sorted vector, and waits for their number. All its NaNs are one run.
    fn of_sorted(elements: &NodeRef) -> Result<Self> {
        let elements = evaluate_one(elements)?;
        Ok(Self { is_first: CountedFlags::new(starts_of_runs(&elements)?)?, elements })
    }

    /// The first element of each run.
    fn values<T: Element>(&self) -> Result<Array<T>> {
        self.is_first.select(self.elements.clone()).map(Array::new)
    }
}

/// Whether each element of a sorted vector is the first of its run. All its NaNs are one run.
pub(super) fn starts_of_runs(elements: &NodeRef) -> Result<NodeRef> {
    let index = arange(0, elements.layout.len() as i64, 1);
    let before = elements_at(elements, (&index - 1).maximum(0).node?)?;
    let follows_nan = Ok(graph::unary(Op::Isnan, &before));
    let differs = Expr::<bool>::new(graph::binary(Op::NotEqual, before, elements));
    (index.equal(0) | (differs & !Expr::<bool>::new(follows_nan))).node
}

/// The length of each run: from its start to the next one, or to the end of the vector.
pub(super) fn run_lengths(is_first: &CountedFlags) -> Result<NodeRef> {
    lengths_from(is_first.positions()?, is_first.flags.layout.len())
}

/// The same, from the runs' starts in a vector of `len` elements.
fn lengths_from(starts: NodeRef, len: usize) -> Result<NodeRef> {
    let starts = Array::<i64>::new(starts);
    let runs = starts.len() as i64;
    let next = arange(1, runs + 1, 1);
    let end = Expr::<i64>::new(elements_at(&starts.node, next.clone().minimum(runs - 1).node?));
    (where_(next.lt(runs), end, len as i64) - &starts).node
}

pub(super) fn elements_at(vector: &NodeRef, indices: NodeRef) -> Result<NodeRef> {
    graph::gather_along(vector, 0, indices.clone(), indices.shape())
}

fn evaluated<T: Element>(node: &NodeRef) -> Result<Array<T>> {
    evaluate_one(node).map(Array::new)
}
