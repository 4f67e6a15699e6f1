//! `bincount` and histograms.

use std::ops::RangeInclusive;

use super::count_bins::{Edges, count_bins};
use super::equal_bins::EqualBins;
use crate::array::{Array, Expr, IntoExpr, operations, page};
use crate::dtype::{Bits, Element, Float, RealNumber, Scalar, Value};
use crate::error::{CallSite, Result, bail};
use crate::exec;
use crate::graph::{self, NodeRef};
use crate::ir::Op;
use crate::layout::Tuple;
use crate::routines::order::searching::vector_len;

operations! {
    //! Counting and histograms

    /// Counts how often each number occurs in a vector of integers that are not negative.
    ///
    /// The result is a vector whose element `k` is the count of the number `k`, for each number
    /// from 0 to the largest.
    #[doc = page!(sized_by_data)]
    /// ```
    /// use cupric as cp;
    ///
    /// let a = cp::asarray(&[1, 3, 1])?;
    /// assert_eq!(a.bincount()?.to_vec()?, [0, 2, 0, 1]);
    /// let weights = cp::asarray(&[0.5, 2.0, 1.0])?;
    /// assert_eq!(a.bincount_weighted(&weights, 5)?.to_vec()?, [0.0, 1.5, 0.0, 2.0, 0.0]);
    /// # Ok::<(), cp::Error>(())
    /// ```
    ///
    /// # Errors
    /// It returns a `Shape` error unless the array has one axis, and a `Value` error if an element
    /// is negative.
    #[doc = page!(evaluates, reports_faults)]
    fn bincount(x) -> Result<Array<i64>> where [T: Bits] {
        CallSite::here("bincount").run(|| count_numbers(&x, None, 0).map(Array::new))
    }

    /// Counts how often each number occurs, as [`bincount`](fn@bincount) does, in a vector of at
    /// least `minlength` bins: NumPy's `bincount(x, minlength=minlength)`.
    #[doc = page!(sized_by_data, see(bincount))]
    /// # Errors
    /// It fails as [`bincount`](fn@bincount) does.
    fn bincount_minlength(x, minlength: usize) -> Result<Array<i64>> where [T: Bits] {
        CallSite::here("bincount_minlength").run(|| count_numbers(&x, None, minlength).map(Array::new))
    }

    /// The sum of the weights in each bin of [`bincount`](fn@bincount), as a vector of at least
    /// `minlength` bins: NumPy's `bincount(x, weights, minlength)`.
    ///
    /// There is one weight for each element. They are added in no fixed order, so the last bits may
    /// vary between runs.
    #[doc = page!(sized_by_data, see(bincount))]
    /// # Errors
    /// It returns a `Shape` error unless the weights have the array's shape, and otherwise fails as
    /// [`bincount`](fn@bincount) does.
    fn bincount_weighted(
        x,
        weights: impl IntoExpr<Element: RealNumber>,
        minlength: usize
    ) -> Result<Array<f64>>
    where [T: Bits] {
        CallSite::here("bincount_weighted").run(|| {
            count_numbers(&x, Some(weights.into_expr().node?), minlength).map(Array::new)
        })
    }

    /// The histogram of all the elements, in `bins` bins of equal width from the smallest element
    /// to the largest. A bin includes its left edge, and the last bin includes its right edge too.
    ///
    /// The results are a vector of `bins` counts and a vector of `bins + 1` edges. The edges keep a
    /// float element type, and are `f64` for integers and `bool`.
    ///
    /// It only builds the expressions, but evaluating either waits for the device, to find the
    /// range. [`histogram_range`](fn@histogram_range) does not need to find it.
    ///
    /// ```
    /// use cupric as cp;
    ///
    /// let a = cp::asarray(&[0.0, 1.0, 1.5, 4.0])?;
    /// let (counts, edges) = cp::eval(a.histogram(2))?;
    /// assert_eq!((counts.to_vec()?, edges.to_vec()?), (vec![3, 1], vec![0.0, 2.0, 4.0]));
    /// assert_eq!(a.histogram_range(2, 0.0..=2.0).0.to_vec()?, [1, 2]);
    /// assert_eq!(a.histogram_between(cp::asarray(&[1, 2, 9])?).to_vec()?, [2, 1]);
    /// # Ok::<(), cp::Error>(())
    /// ```
    ///
    /// # Errors
    /// Both expressions hold a `Value` error if `bins` is 0. Evaluating one returns a `Value` error
    /// if an element is NaN or infinite, or if the edges would not all be distinct in their type.
    fn histogram(x, bins: usize) -> (Expr<i64>, Expr<T::Quotient>) where [T: RealNumber] {
        let call = CallSite::here("histogram");
        let bins = call.run(|| EqualBins::spanning(call, &x, bins));
        counts_and_edges(call, x.node, bins)
    }

    /// The histogram of the elements within a range, in `bins` bins of equal width: NumPy's
    /// `histogram(x, bins, range)`. NaN and the elements outside the range are not counted.
    ///
    /// The results are the counts and the edges, as from [`histogram`](fn@histogram).
    #[doc = page!(lazy, see(histogram))]
    /// # Errors
    /// Both expressions hold a `Value` error if `bins` is 0, if the range is not finite or ends
    /// below its start, or if the edges would not all be distinct in their type.
    fn histogram_range(x, bins: usize, range: RangeInclusive<f64>)
        -> (Expr<i64>, Expr<T::Quotient>)
    where [T: RealNumber] {
        let call = CallSite::here("histogram_range");
        counts_and_edges(call, x.node, call.run(|| EqualBins::over(range, bins, T::Quotient::DTYPE)))
    }

    /// The histogram of the elements, in the bins between the given edges: NumPy's
    /// `histogram(x, edges)`. NaN and the elements outside the edges are not counted.
    ///
    /// The result is a vector of counts, one fewer than the edges. A bin includes its left edge,
    /// and the last bin includes its right edge too.
    #[doc = page!(lazy, see(histogram))]
    /// # Errors
    /// The expression holds a `Shape` error unless the edges are a vector that is not empty. If an
    /// edge is NaN or is below the one before it, the next download returns a `Value` error.
    fn histogram_between(x, edges: impl IntoExpr<Element: RealNumber>) -> Expr<i64>
    where [T: RealNumber] {
        let call = CallSite::here("histogram_between");
        Expr::new(call.run(|| {
            count_between(x.node?, checked_edges(call, edges.into_expr().node?)?, None)
        }))
    }

    /// The weighted histogram: the sum of the weights in each bin of
    /// [`histogram_between`](fn@histogram_between). It is NumPy's
    /// `histogram(x, edges, weights=weights)`. For a number of bins in place of their edges, use
    /// [`histogram_with`](fn@crate::histogram_with).
    ///
    /// The result is a vector of the weights' type, one shorter than the edges. The weights are
    /// added as `f64` in no fixed order, so the last bits may vary between runs.
    #[doc = page!(lazy)]
    /// ```
    /// use cupric as cp;
    ///
    /// let (x, edges) = (cp::asarray(&[0.0, 1.0, 4.0])?, cp::asarray(&[0.0, 2.0, 4.0])?);
    /// let weights = cp::asarray(&[0.5, 1.0, 8.0])?;
    /// assert_eq!(x.histogram_weighted(&edges, &weights).to_vec()?, [1.5, 8.0]);
    /// # Ok::<(), cp::Error>(())
    /// ```
    ///
    /// # Errors
    /// The expression holds a `Shape` error unless the weights have the array's shape. The edges
    /// are checked as those of [`histogram_between`](fn@histogram_between) are.
    fn histogram_weighted<W>(
        x,
        edges: impl IntoExpr<Element: RealNumber>,
        weights: impl IntoExpr<Element = W>
    ) -> Expr<W>
    where [T: RealNumber, W: Float] {
        let call = CallSite::here("histogram_weighted");
        Expr::new(call.run(|| {
            let edges = checked_edges(call, edges.into_expr().node?)?;
            let sums = count_between(x.node?, edges, Some(weights.into_expr().node?))?;
            Ok(graph::cast(sums, W::DTYPE))
        }))
    }
}

/// Downloads the smallest and the largest element, or returns `None` for an empty array.
fn extremes<T: RealNumber>(x: &Array<T>) -> Result<Option<[Value; 2]>> {
    if x.is_empty() {
        return Ok(None);
    }
    let [low, high] = crate::eval([x.min(..), x.max(..)])?;
    Ok(Some([value_of::<T>(&low.node)?, value_of::<T>(&high.node)?]))
}

/// Downloads a node of one element.
pub(super) fn value_of<T: RealNumber>(node: &NodeRef) -> Result<Value> {
    Ok(Scalar::new(exec::download::<T>(node)?[0]).value())
}

pub(super) fn check_weights(x: &NodeRef, weights: Option<&NodeRef>) -> Result<()> {
    if let Some(weights) = weights.filter(|weights| weights.shape() != x.shape()) {
        let (given, wanted) = (Tuple(weights.shape()), Tuple(x.shape()));
        bail!(Shape, "the weights have shape {given}, and the array has {wanted}");
    }
    Ok(())
}

/// NumPy's `bincount`. It waits for the largest element, which sets the number of bins.
fn count_numbers<T: Bits>(
    x: &Expr<T>,
    weights: Option<NodeRef>,
    minlength: usize,
) -> Result<NodeRef> {
    vector_len(x.root()?, "the array")?;
    check_weights(x.root()?, weights.as_ref())?;
    let device = exec::device_of(weights.iter().chain([x.root()?]))?;
    let x = device.scope(|| x.eval())?;
    let needed = match extremes(&x)? {
        None => 0,
        Some([Value::Integer(low @ ..0), _]) => bail!(Value, "{low} is negative, so it has no bin"),
        Some([_, high]) => (high.to_f64() as usize).saturating_add(1),
    };
    let edges = Edges::Integers { bins: needed.max(minlength) };
    device.scope(|| exec::evaluate_one(&count_bins(x.node, edges, weights)?))
}

/// The results of a histogram with equally wide bins.
fn counts_and_edges<E: Element>(
    call: CallSite,
    x: Result<NodeRef>,
    bins: Result<EqualBins>,
) -> (Expr<i64>, Expr<E>) {
    let counts = call.run(|| count_bins(x?, bins.clone()?.for_counting(), None));
    (Expr::new(counts), Expr::new(bins.map(|bins| bins.edges)))
}

/// Counts the elements, or sums their weights, in the bins between the edges.
fn count_between(x: NodeRef, edges: NodeRef, weights: Option<NodeRef>) -> Result<NodeRef> {
    check_weights(&x, weights.as_ref())?;
    let edges = graph::cast(edges.clone(), edges.dtype.promote(x.dtype));
    count_bins(x, Edges::Listed(edges), weights)
}

/// Returns the edges, in a node that faults if one is NaN or is below the one before it.
pub(super) fn checked_edges(call: CallSite, edges: NodeRef) -> Result<NodeRef> {
    if edges.shape().is_empty() {
        bail!(
            Shape,
            "the edges must have one axis, not shape (); for a number of bins with weights, write \
             `histogram_with(bins, HistogramOptions::new().weights(w))`"
        );
    }
    let len = vector_len(&edges, "the edges")?;
    if len == 0 {
        bail!(Shape, "there are no edges, and there must be one more than the bins");
    }
    let before = crate::arange(-1, len as i64 - 1, 1).maximum(0).node?;
    let before = graph::gather_along(&edges, 0, before, &[len])?;
    let rises = graph::binary(Op::Le, before, edges.clone())?;
    graph::require(call, rises, edges, "an edge is below the one before it, or is NaN")
}
