//! Reductions of the segments that a list of indices marks along an axis.
//!
//! One thread reduces each segment. So that a long one takes few steps, the array is first reduced in
//! blocks, and those again, as `kernels/cupric/routines/segments.cuh` describes.

use crate::array::{Array, Expr, IntoExpr, operations, page};
use crate::dtype::{DType, Element, Number};
use crate::error::{CallSite, Result};
use crate::exec;
use crate::graph::{self, IndexRange, NodeRef};
use crate::ir::{Helper, Op, Reducer};
use crate::layout::{Axis, AxisSet, Dims};
use crate::routines::index::selection::{IndexArray, index_node};
use crate::routines::order::searching::vector_len;

const HEADER: &str = "cupric/routines/segments.cuh";
const COST: u32 = 200;
const SUM: &Helper = &Helper::new("segment_sum", HEADER, COST);
const PRODUCT: &Helper = &Helper::new("segment_product", HEADER, COST);
const MAX: &Helper = &Helper::new("segment_max", HEADER, COST);
const MIN: &Helper = &Helper::new("segment_min", HEADER, COST);

/// The elements of a block, which one element of the next level stands for. The CPU device takes
/// neighbouring elements in vectors, so its blocks along the last axis are long.
const BLOCK: usize = 16;
const BLOCK_ON_CPU: usize = 4096;
/// A level of up to this many blocks gets none above it. That slows long segments, and spares short ones a launch.
const MAX_TOP_BLOCKS: usize = 4;

operations! {
    //! Segmented reductions

    /// The sum of each segment along an axis: NumPy's `add.reduceat`.
    ///
    /// Segment `k` runs from `starts[k]` up to `starts[k + 1]`, and the last one to the end of the
    /// axis. As in NumPy, if the next start is not greater, the result is the element at `starts[k]`.
    /// The result has the array's shape, with one element along the axis for each start. It is the same
    /// in every run.
    #[doc = page!(Total, lazy)]
    /// ```
    /// use cupric as cp;
    ///
    /// let x = cp::asarray(&[1.0, 2.0, 3.0, 4.0, 5.0])?;
    /// assert_eq!(x.add_reduceat([0, 2, 3], 0).to_vec()?, [3.0, 3.0, 9.0]);
    /// assert_eq!(x.maximum_reduceat([0, 2, 3], 0).to_vec()?, [2.0, 3.0, 5.0]);
    /// # Ok::<(), cp::Error>(())
    /// ```
    #[doc = page!(errors, bad_axis)]
    /// It holds a `Shape` error unless the starts are a vector. If one is negative or past the axis's
    /// last element, the next download returns an error.
    #[doc(alias("reduceat", "segment_sum"))]
    fn add_reduceat(x, starts: impl IndexArray, axis: impl Axis) -> Expr<T::Total> where [T: Number] {
        segmented("add_reduceat", Reducer::Sum, x, starts, axis)
    }

    /// The product of each segment along an axis: NumPy's `multiply.reduceat`. The segments are those of
    /// [`add_reduceat`](fn@add_reduceat).
    #[doc = page!(Total, lazy, see(add_reduceat))]
    /// # Errors
    /// It fails as [`add_reduceat`](fn@add_reduceat) does.
    fn multiply_reduceat(x, starts: impl IndexArray, axis: impl Axis) -> Expr<T::Total> where [T: Number] {
        segmented("multiply_reduceat", Reducer::Product, x, starts, axis)
    }

    /// The maximum of each segment along an axis: NumPy's `maximum.reduceat`. The segments are those of
    /// [`add_reduceat`](fn@add_reduceat).
    #[doc = page!(Same, lazy, see(add_reduceat))]
    /// # Errors
    /// It fails as [`add_reduceat`](fn@add_reduceat) does.
    fn maximum_reduceat(x, starts: impl IndexArray, axis: impl Axis) -> Expr<T> where [T: Number] {
        segmented("maximum_reduceat", Reducer::Max, x, starts, axis)
    }

    /// The minimum of each segment along an axis: NumPy's `minimum.reduceat`. The segments are those of
    /// [`add_reduceat`](fn@add_reduceat).
    #[doc = page!(Same, lazy, see(add_reduceat))]
    /// # Errors
    /// It fails as [`add_reduceat`](fn@add_reduceat) does.
    fn minimum_reduceat(x, starts: impl IndexArray, axis: impl Axis) -> Expr<T> where [T: Number] {
        segmented("minimum_reduceat", Reducer::Min, x, starts, axis)
    }
}

#[track_caller]
fn segmented<T: Number, R: Number>(
    name: &str,
    reducer: Reducer,
    x: Expr<T>,
    starts: impl IndexArray,
    axis: impl Axis,
) -> Expr<R> {
    let call = CallSite::here(name);
    Expr::new(call.run(|| {
        let x = x.node?;
        let axis = axis.of(x.shape())?;
        let starts = index_node(starts)?;
        vector_len(&starts, "the starts")?;
        let starts = graph::checked_non_negative_index(call, starts, axis, x.shape()[axis])?;
        let working = if R::DTYPE.is_half() { DType::Float32 } else { R::DTYPE };
        Ok(graph::cast(reduce_segments(reducer, &x, axis, starts, working)?, R::DTYPE))
    }))
}

/// Reduces in the type `working`. The starts are in range.
fn reduce_segments(
    reducer: Reducer,
    x: &NodeRef,
    axis: usize,
    starts: NodeRef,
    working: DType,
) -> Result<NodeRef> {
    let (len, segments) = (x.shape()[axis], starts.layout.len());
    let mut shape = Dims::from_slice(x.shape());
    shape[axis] = segments;
    if shape.contains(&0) {
        return graph::zeros(working, &shape);
    }
    let [outer, inner] = [&shape[..axis], &shape[axis + 1..]].map(|axes| axes.iter().product());

    let is_on_host = !exec::device_of([x, &starts])?.profile().has_cheap_barriers;
    let block = if is_on_host && inner == 1 { BLOCK_ON_CPU } else { BLOCK };
    let mut level = graph::reshape(x, &[outer, len, inner])?;
    let mut levels = vec![graph::address(level.clone())];
    while level.shape()[1] > MAX_TOP_BLOCKS * block {
        let blocks = level.shape()[1] / block;
        let whole = graph::view(&level, |all| Ok(all.narrowed(1, 0, blocks * block)))?;
        let terms = graph::cast(graph::reshape(&whole, &[outer, blocks, block, inner])?, working);
        let totals = graph::reduce(reducer.clone(), terms, AxisSet::from_iter([2]))?;
        level = graph::reshape(&totals, &[outer, blocks, inner])?;
        levels.push(graph::address(level.clone()));
    }

    let next = graph::binary(Op::Add, graph::iota(&[segments])?, 1)?;
    let all = IndexRange { start: 0, len: segments };
    let next_start = graph::gather_along(&starts, 0, all.clamp(next.clone())?, &[segments])?;
    let ends = graph::select(all.holds(next)?, next_start, len as i64, DType::Int64)?;
    let [starts, ends] = [starts, ends].map(|bounds| graph::reshape(&bounds, &[segments, 1]));
    let rows = [
        graph::iota(&[outer, 1, 1])?,
        graph::count(len),
        graph::iota(&[inner])?,
        graph::count(inner),
        graph::count(block.ilog2() as usize),
    ];
    let helper = match reducer {
        Reducer::Sum => SUM,
        Reducer::Product => PRODUCT,
        Reducer::Max => MAX,
        _ => MIN,
    };
    let arguments = [starts?, ends?].into_iter().chain(rows).chain(levels).collect();
    graph::reshape(&graph::helper(helper, working, arguments)?, &shape)
}
