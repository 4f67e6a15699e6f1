//! Histograms in any number of axes, with options. Several axes are counted as one, by each point's
//! row-major bin.

use super::bins::{AxisBins, Bins, HistogramOptions};
use super::count_bins::{Edges, count_bins};
use super::equal_bins::EqualBins;
use super::histograms::{check_weights, checked_edges};
use crate::array::{Array, Expr, IntoExpr, operations, page};
use crate::dtype::{DType, Element, Promote, RealNumber};
use crate::error::{CallSite, Result, bail, counted};
use crate::graph::{self, IndexRange, NodeRef};
use crate::ir::{Op, Reducer};
use crate::layout::{Dims, Tuple, check_shape};
use crate::routines::order::searching::{SEARCH_RIGHT, search, vector_len};
use crate::routines::shape::axes::along_axis;

/// The totals of a histogram of two axes, and the edges along each.
type Histogram2d = (Expr<f64>, Expr<f64>, Expr<f64>);

operations! {
    //! Histograms with options, or with several axes

    /// The histogram of all the elements, with a range, weights or as a density: NumPy's
    /// `histogram(x, bins, range, density, weights)`.
    ///
    /// `bins` is their number, or an array of their edges. The results are a vector of totals and a
    /// vector of the edges, both `f64`.
    ///
    /// It only builds the expressions. Evaluating them waits for the device if it must find the range.
    /// See [`HistogramOptions`] for an example.
    ///
    /// # Errors
    /// The errors are those of [`histogram`](fn@crate::histogram),
    /// [`histogram_range`](fn@crate::histogram_range) and
    /// [`histogram_weighted`](fn@crate::histogram_weighted).
    fn histogram_with(x, bins: impl Bins, options: HistogramOptions) -> (Expr<f64>, Expr<f64>)
    where [T: RealNumber] {
        let call = CallSite::here("histogram_with");
        let found = call.run(|| joint(call, &[x], bins.list().0, options, T::Quotient::DTYPE));
        (nth(&found, 0), nth(&found, 1))
    }

    /// The histogram of the points `(x[k], y[k])`, which are given as two vectors.
    ///
    /// The results are `f64`: a matrix of counts, with a row for each bin of `x`, and the edges along
    /// `x` and along `y`. Along each axis, bins are as those of [`histogram`](fn@crate::histogram).
    ///
    /// It only builds the expressions. Evaluating them waits for the device if it must find a range.
    ///
    /// ```
    /// use cupric::{self as cp, HistogramOptions};
    ///
    /// let (x, y) = (cp::asarray(&[0.0, 0.0, 1.0])?, cp::asarray(&[0.0, 3.0, 3.0])?);
    /// let (counts, _, y_edges) = cp::histogram2d(&x, &y, [2, 3]);
    /// assert_eq!(counts.to_string(), "[[1. 0. 1.]\n [0. 0. 1.]]");
    /// assert_eq!(y_edges.to_vec()?, [0.0, 1.0, 2.0, 3.0]);
    ///
    /// let options = HistogramOptions::new().ranges([0.0..=2.0, 2.0..=4.0]);
    /// assert_eq!(cp::histogram2d_with(&x, &y, 2, options).0.to_vec()?, [0.0, 1.0, 0.0, 1.0]);
    /// # Ok::<(), cp::Error>(())
    /// ```
    ///
    /// # Errors
    /// The expressions hold a `Shape` error unless `x` and `y` are vectors of one length, and the bins
    /// are for one axis or for two. The other errors are those of
    /// [`histogram_with`](fn@histogram_with).
    fn histogram2d<U>(x, y: impl IntoExpr<Element = U>, bins: impl Bins) -> Histogram2d
    where [T: RealNumber + Promote<U, Out: RealNumber>, U: RealNumber] {
        of_two("histogram2d", [x.cast::<T::Out>(), y.into_expr().cast()], bins, HistogramOptions::new())
    }

    /// A [`histogram2d`](fn@histogram2d) with ranges, weights or as a density. It waits where that does.
    #[doc = page!(see(histogram2d))]
    /// # Errors
    /// The errors are those of [`histogram2d`](fn@histogram2d).
    fn histogram2d_with<U>(x, y: impl IntoExpr<Element = U>, bins: impl Bins, options: HistogramOptions)
        -> Histogram2d
    where [T: RealNumber + Promote<U, Out: RealNumber>, U: RealNumber] {
        of_two("histogram2d_with", [x.cast::<T::Out>(), y.into_expr().cast()], bins, options)
    }

    /// The histogram of points in `d` dimensions, which are the rows of a matrix of `d` columns. A
    /// vector has points in one dimension.
    ///
    /// The results are `f64`: an array of counts with `d` axes, and the edges along each. It waits
    /// where [`histogram2d`](fn@histogram2d) does.
    ///
    /// ```
    /// use cupric as cp;
    ///
    /// let points = cp::asarray(&[[0.0, 0.0, 0.0], [1.0, 1.0, 1.0], [1.0, 1.0, 0.9]])?;
    /// let (counts, edges) = points.histogramdd(2);
    /// assert_eq!((counts.shape()?, edges.len()), (&[2, 2, 2][..], 3));
    /// assert_eq!(counts.max(..).item()?, 2.0);
    /// # Ok::<(), cp::Error>(())
    /// ```
    ///
    /// # Errors
    /// The expressions hold a `Shape` error unless the points are a vector or a matrix of 1 to 32
    /// columns, and the bins are for one axis or for each. The other errors are those of
    /// [`histogram_with`](fn@histogram_with).
    fn histogramdd(points, bins: impl Bins) -> (Expr<f64>, Vec<Expr<f64>>) where [T: RealNumber] {
        of_rows("histogramdd", points, bins, HistogramOptions::new())
    }

    /// A [`histogramdd`](fn@histogramdd) with ranges, weights or as a density. It waits where that does.
    #[doc = page!(see(histogramdd))]
    /// # Errors
    /// The errors are those of [`histogramdd`](fn@histogramdd).
    fn histogramdd_with(points, bins: impl Bins, options: HistogramOptions)
        -> (Expr<f64>, Vec<Expr<f64>>)
    where [T: RealNumber] {
        of_rows("histogramdd_with", points, bins, options)
    }
}

/// One of the results of [`joint`].
fn nth(found: &Result<Vec<NodeRef>>, number: usize) -> Expr<f64> {
    Expr::new(found.clone().map(|nodes| graph::cast(nodes[number].clone(), DType::Float64)))
}

#[track_caller]
fn of_two<T: RealNumber>(
    name: &'static str,
    [x, y]: [Expr<T>; 2],
    bins: impl Bins,
    options: HistogramOptions,
) -> Histogram2d {
    let call = CallSite::here(name);
    let found = call.run(|| {
        let (of_x, of_y) = (vector_len(x.root()?, "x")?, vector_len(y.root()?, "y")?);
        if of_x != of_y {
            bail!(Shape, "x has {of_x} values, and y has {of_y}");
        }
        joint(call, &[x, y], bins.list().0, options, DType::Float64)
    });
    (nth(&found, 0), nth(&found, 1), nth(&found, 2))
}

#[track_caller]
fn of_rows<T: RealNumber>(
    name: &'static str,
    points: Expr<T>,
    bins: impl Bins,
    options: HistogramOptions,
) -> (Expr<f64>, Vec<Expr<f64>>) {
    let call = CallSite::here(name);
    let columns = call.run(|| match *points.shape()? {
        [_] => Ok(vec![points.clone()]),
        [_, 1..=32] => points.clone().unstack(1),
        ref shape => {
            bail!(Shape, "shape {} is not that of points in 1 to 32 dimensions", Tuple(shape))
        }
    });
    let axes = columns.as_ref().map_or(1, Vec::len);
    let found = call.run(|| joint(call, &columns?, bins.list().0, options, DType::Float64));
    (nth(&found, 0), (1..=axes).map(|number| nth(&found, number)).collect())
}

/// One item for each axis, from a list that has one for all of them or one for each.
fn for_each_axis<I: Clone>(items: Vec<I>, axes: usize, what: &str) -> Result<Vec<I>> {
    match items.len() {
        1 => Ok(vec![items[0].clone(); axes]),
        given if given == axes => Ok(items),
        given => bail!(
            Shape,
            "there are {what} for {given} axes, and the points have {}",
            counted(axes, "coordinate")
        ),
    }
}

/// The totals, and then the edges along each axis. There is one or more coordinates, of one shape. Edges
/// within a given range have the type `dtype`.
fn joint<T: RealNumber>(
    call: CallSite<'static>,
    coordinates: &[Expr<T>],
    bins: Vec<AxisBins>,
    options: HistogramOptions,
    dtype: DType,
) -> Result<Vec<NodeRef>> {
    let axes = coordinates.len();
    let bins = for_each_axis(bins, axes, "bins")?;
    let has_ranges = !options.ranges.is_empty();
    let ranges = has_ranges.then(|| for_each_axis(options.ranges, axes, "ranges")).transpose()?;
    let weights = options.weights.map(|weights| weights.node).transpose()?;
    check_weights(coordinates[0].root()?, weights.as_ref())?;

    let (mut edges, mut rules) = (Vec::new(), Vec::new());
    for (axis, (x, bins)) in coordinates.iter().zip(bins).enumerate() {
        let equal = match (bins, &ranges) {
            (AxisBins::Edges(given), _) => {
                let given = checked_edges(call, given?)?;
                edges.push(graph::cast(given.clone(), given.dtype.promote(T::DTYPE)));
                rules.push(Edges::Listed(edges[axis].clone()));
                continue;
            }
            (AxisBins::Count(count), Some(ranges)) => {
                EqualBins::over(ranges[axis].clone(), count, dtype)?
            }
            (AxisBins::Count(count), None) => EqualBins::spanning(call, x, count)?,
        };
        edges.push(equal.edges.clone());
        rules.push(equal.for_counting());
    }
    let shape: Dims = edges.iter().map(|edges| edges.layout.len() - 1).collect();
    let totals = match coordinates {
        [only] => count_bins(only.root()?.clone(), rules.swap_remove(0), weights)?,
        _ => {
            let bins = check_shape(&shape)?;
            count_bins(flat_bins(coordinates, &edges, bins)?, Edges::Integers { bins }, weights)?
        }
    };
    let mut totals = graph::cast(graph::reshape(&totals, &shape)?, DType::Float64);
    if options.is_density {
        totals = density(totals, &edges)?;
    }
    Ok([totals].into_iter().chain(edges).collect())
}

/// Each point's row-major bin, or `bins` for one that is in none.
fn flat_bins<T: RealNumber>(
    coordinates: &[Expr<T>],
    edges: &[NodeRef],
    bins: usize,
) -> Result<NodeRef> {
    let (mut flat, mut is_inside) =
        (graph::integer(0), graph::cast(graph::integer(1), DType::Bool));
    for (x, edges) in coordinates.iter().zip(edges) {
        let (x, len) = (graph::cast(x.root()?.clone(), edges.dtype), edges.layout.len() - 1);
        let last = graph::view(edges, |all| Ok(all.narrowed(0, len, 1)))?;
        // The last bin includes its right edge.
        let reached = search(SEARCH_RIGHT, edges.clone(), x.clone())?;
        let range = IndexRange { start: 1, len: len.max(1) };
        let is_within = graph::binary(
            Op::BitwiseAnd,
            graph::binary(Op::Gt, &reached, 0)?,
            graph::binary(Op::Le, x, last)?,
        )?;
        is_inside = graph::binary(Op::BitwiseAnd, is_inside, is_within)?;
        flat = graph::binary(
            Op::Add,
            graph::binary(Op::Multiply, flat, len as i64)?,
            range.clamp(reached)?,
        )?;
    }
    graph::select(is_inside, flat, bins as i64, graph::index_type(bins))
}

fn density(totals: NodeRef, edges: &[NodeRef]) -> Result<NodeRef> {
    let sum = graph::reduce(Reducer::Sum, totals.clone(), (0..edges.len()).collect())?;
    let per_volume = edges.iter().enumerate().try_fold(totals, |totals, (axis, own)| {
        let own = graph::cast(
            own.clone(),
            if own.dtype.is_integer() { DType::Float64 } else { own.dtype.at_least_single() },
        );
        let from = |start| graph::view(&own, |all| Ok(all.narrowed(0, start, all.len() - 1)));
        let widths = graph::binary(Op::Subtract, from(1)?, from(0)?)?;
        graph::binary(Op::Divide, totals, along_axis(&widths, axis, edges.len())?)
    })?;
    graph::binary(Op::Divide, per_volume, sum)
}
