//! Coordinate grids, which pair each point along one axis with each point along the others.

use std::ops::{Range, RangeInclusive};

use crate::array::{Expr, page};
use crate::dtype::{DType, Number};
use crate::error::{CallSite, bail};
use crate::graph;
use crate::ir::Op;
use crate::layout::{Dims, Layout, Position, Shape, check_shape};
use crate::routines::order::searching::vector_len;
use crate::routines::shape::array_list::{ArrayList, MixedList};
use crate::routines::shape::axes::along_axis;
use crate::routines::shape::broadcasting::map_together;

/// The coordinate grid of each vector. `axis_of(k, rank)` is the axis along which vector `k` runs.
/// It must be its own inverse, since it is also used to find the vector of an axis.
#[track_caller]
fn grids<L: ArrayList>(name: &str, vectors: L, axis_of: fn(usize, usize) -> usize) -> L::Exprs {
    let call = CallSite::here(name);
    let pieces = vectors.into_pieces();
    let rank = pieces.0.len();
    let nodes_and_shape = pieces.nodes().and_then(|nodes| {
        let shape: Dims = (0..rank).map(|axis| nodes[axis_of(axis, rank)].layout.len()).collect();
        check_shape(&shape).map(|_| (nodes, shape))
    });
    let grid = |k: usize| {
        let (nodes, shape) = nodes_and_shape.as_ref().map_err(Clone::clone)?;
        Ok(graph::part(&nodes[k], &Layout::coordinate(shape, axis_of(k, rank))))
    };
    L::rebuild(rank, |k| Expr::new(call.run(|| grid(k))))
}

/// Coordinate grids: for each vector, its value at every point of the grid that the vectors span.
///
/// Every grid has one axis for each vector. As in NumPy, the first vector runs along axis 1 and the
/// second along axis 0, so vectors of lengths `(m, n, p)` give grids of shape `(n, m, p)`. An array
/// with several axes is flattened first.
#[doc = page!(view)]
/// ```
/// use cupric as cp;
///
/// let (x, y) = cp::meshgrid((cp::arange(0, 3, 1), cp::arange(0, 20, 10)));
/// assert_eq!((x + y).to_ndarray()?, ndarray::array![[0, 1, 2], [10, 11, 12]].into_dyn());
/// # Ok::<(), cp::Error>(())
/// ```
#[doc = page!(errors, too_large)]
#[track_caller]
pub fn meshgrid<L: ArrayList>(vectors: L) -> L::Exprs {
    grids("meshgrid", vectors, |k, rank| if k < 2 && rank > 1 { 1 - k } else { k })
}

/// Coordinate grids as from [`meshgrid`](fn@meshgrid), but with vector `k` along axis `k`: NumPy's
/// `indexing="ij"`. Vectors of lengths `(m, n)` give grids of shape `(m, n)`.
#[doc = page!(view, see(meshgrid), errors, too_large)]
#[track_caller]
pub fn meshgrid_ij<L: ArrayList>(vectors: L) -> L::Exprs {
    grids("meshgrid_ij", vectors, |k, _| k)
}

/// An open grid: vector `k`, as an array that runs along axis `k` and has length 1 along the others.
///
/// With vectors of indices, `x.at(cp::ix_((&i, &j)))` selects all their pairs, as NumPy's
/// `x[np.ix_(i, j)]` does.
#[doc = page!(view)]
/// ```
/// use cupric as cp;
///
/// let x = cp::arange(0, 9, 1).reshape([3, 3]);
/// let corners = cp::asarray(&[0, 2])?;
/// assert_eq!(x.at(cp::ix_((&corners, &corners))).to_string(), "[[0 2]\n [6 8]]");
/// # Ok::<(), cp::Error>(())
/// ```
///
/// # Errors
/// An expression holds a `Shape` error unless its array is a vector, and a `Type` error if that is a
/// mask, which [`flatnonzero`](fn@crate::flatnonzero) turns into indices.
#[track_caller]
pub fn ix_<L: MixedList>(vectors: L) -> L::Exprs {
    map_together("ix_", vectors, |all, k| {
        vector_len(&all[k], &format!("array {k}"))?;
        if all[k].dtype == DType::Bool {
            bail!(Type, "array {k} is a mask; `flatnonzero` gives its indices");
        }
        along_axis(&all[k], k, all.len())
    })
}

/// The points along one axis of [`mgrid`] or [`ogrid`].
///
/// | Range | Points | NumPy |
/// |---|---|---|
/// | `0..n`, of any integer type | `i64` | `0:n` |
/// | `(0..n, 2)`, `(0.0..1.0, 0.1)` | `i64` or `f64`, as from [`arange`](fn@crate::arange) | `0:n:2`, `0:1:0.1` |
/// | `(0.0..=1.0, 11)` | `f64`, as from [`linspace`](fn@crate::linspace) | `0:1:11j` |
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a range of a grid",
    note = "write `0..n`, `(0.0..1.0, step)` or `(0.0..=1.0, count)`"
)]
pub trait GridRange: sealed::Points {}

mod sealed {
    pub trait Points {
        type Element: super::Number;

        fn points(self) -> super::Expr<Self::Element>;
    }
}

/// Each row reads `[generics] range type: element type => |range| its points`.
macro_rules! ranges {
    ($([$($generics:tt)*] $type:ty: $element:ty => |$this:pat_param| $points:expr;)*) => {$(
        impl<$($generics)*> GridRange for $type {}
        impl<$($generics)*> sealed::Points for $type {
            type Element = $element;

            #[track_caller]
            fn points(self) -> Expr<$element> {
                let $this = self;
                $points
            }
        }
    )*};
}

ranges! {
    [P: Position] Range<P>: i64 => |range| (range.start.saturate()..range.end.saturate(), 1).points();
    [P: Position] (Range<P>, P): i64 => |(Range { start, end }, step)| {
        crate::arange(start.saturate() as i64, end.saturate() as i64, step.saturate() as i64)
    };
    [] (Range<f64>, f64): f64 => |(range, step)| crate::arange(range.start, range.end, step);
    [] (RangeInclusive<f64>, usize): f64 => |(range, len)| crate::linspace(*range.start(), *range.end(), len);
}

/// A coordinate grid for each [range](crate::traits::GridRange), with range `k` along axis `k`: NumPy's
/// `mgrid[...]`. All have one shape.
#[doc = page!(lazy)]
/// ```
/// use cupric as cp;
///
/// let [y, x] = cp::mgrid([0..2, 0..3]);
/// assert_eq!((y * 10 + x).to_string(), "[[ 0  1  2]\n [10 11 12]]");
/// let [y, x] = cp::ogrid([(0.0..=1.0, 2), (0.0..=1.0, 5)]);
/// assert_eq!([y.shape()?, x.shape()?], [[2, 1], [1, 5]]);
/// assert_eq!(cp::indices([2, 3]).shape()?, [2, 2, 3]);
/// # Ok::<(), cp::Error>(())
/// ```
#[doc = page!(errors, too_large)]
/// It holds a `Value` error if a step is 0.
#[track_caller]
pub fn mgrid<R: GridRange, const N: usize>(ranges: [R; N]) -> [Expr<R::Element>; N] {
    grids("mgrid", points_of(ranges), |k, _| k)
}

/// The grids of [`mgrid`], each with length 1 along the other axes, so that they broadcast together:
/// NumPy's `ogrid[...]`.
#[doc = page!(lazy, see(mgrid), errors, too_large)]
/// It holds a `Value` error if a step is 0.
#[track_caller]
pub fn ogrid<R: GridRange, const N: usize>(ranges: [R; N]) -> [Expr<R::Element>; N] {
    map_together("ogrid", points_of(ranges), |all, k| along_axis(&all[k], k, N))
}

/// A closure would hide the user's line from an error.
#[track_caller]
fn points_of<R: GridRange, const N: usize>(ranges: [R; N]) -> [Expr<R::Element>; N] {
    let mut points = Vec::new();
    for range in ranges {
        points.push(range.points());
    }
    std::array::from_fn(|k| points[k].clone())
}

/// The indices of an array of this shape. Slice `k` of the result has that shape, and holds each
/// element's index along axis `k`.
#[doc = page!(lazy, see(mgrid), errors, too_large)]
#[track_caller]
pub fn indices(shape: impl Shape) -> Expr<i64> {
    Expr::build("indices", || {
        let shape = [&[shape.extents().len()], shape.extents()].concat();
        check_shape(&shape)?;
        let number = graph::coordinate(&shape, 0);
        (1..shape.len()).try_fold(number.clone(), |others, axis| {
            let is_own = graph::binary(Op::Equal, &number, axis as i64 - 1)?;
            graph::select(is_own, graph::coordinate(&shape, axis), others, DType::Int64)
        })
    })
}

/// The numbers from 0 up, as `i64`, in row-major order. So `iota(n)` is NumPy's `arange(n)`, and takes
/// the `usize` that a length is.
#[doc = page!(lazy)]
/// ```
/// let n: usize = 3;
/// assert_eq!((cupric::iota(n) * 0.5).to_vec()?, [0.0, 0.5, 1.0]);
/// assert_eq!(cupric::iota([2, 2]).to_string(), "[[0 1]\n [2 3]]");
/// # Ok::<(), cupric::Error>(())
/// ```
#[doc = page!(errors, too_large)]
#[track_caller]
pub fn iota(shape: impl Shape) -> Expr<i64> {
    Expr::build("iota", || graph::iota(shape.extents()))
}
