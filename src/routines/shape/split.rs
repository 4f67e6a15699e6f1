//! Cutting an array into views along an axis.

use std::iter::once;

use crate::array::{Array, Expr, IntoExpr, operations, page};
use crate::dtype::Element;
use crate::error::{CallSite, Result, bail, error};
use crate::graph::{self, NodeRef};
use crate::layout::{Axis, Position, SliceItem, Tuple};

/// The `count` views between each boundary and the next. Boundaries mean what a slice's bounds do.
fn between<T: Element>(
    node: &NodeRef,
    axis: usize,
    count: usize,
    boundaries: impl Iterator<Item = isize> + Clone,
) -> Result<Vec<Expr<T>>> {
    let mut parts = Vec::new();
    let mut items = vec![SliceItem::from(..); axis + 1];
    let no_room = |_| error!(OutOfMemory, "the host has no room for {count} parts");
    parts.try_reserve_exact(count).map_err(no_room)?;
    for (start, end) in boundaries.clone().zip(boundaries.skip(1)) {
        items[axis] = (start..end).into();
        parts.push(Expr::new(Ok(graph::view(node, |layout| layout.sliced(&items))?)));
    }
    Ok(parts)
}

/// Cuts an axis into `count` views whose lengths differ by at most 1, with the longer ones first.
fn evenly<T: Element>(node: &NodeRef, count: usize, axis: usize) -> Result<Vec<Expr<T>>> {
    if count == 0 {
        bail!(Value, "cannot split into 0 parts");
    }
    let short_len = node.shape()[axis] / count;
    let long_parts = node.shape()[axis] % count;
    between(node, axis, count, (0..=count).map(|k| (k * short_len + k.min(long_parts)) as isize))
}

operations! {
    //! Splitting

    /// Splits the array along an axis into `count` parts of equal length.
    #[doc = page!(splits)]
    /// ```
    /// let a = cupric::arange(0, 6, 1);
    /// assert_eq!(cupric::split(&a, 3, 0)?[1].to_vec()?, [2, 3]);
    /// assert_eq!(cupric::split_at(&a, [1, -2], 0)?[1].to_vec()?, [1, 2, 3]);
    /// assert_eq!(cupric::array_split(&a, 4, 0)?[1].to_vec()?, [2, 3]);
    /// assert_eq!(cupric::array_split(&a, 4, 0)?[2].to_vec()?, [4]);
    /// # Ok::<(), cupric::Error>(())
    /// ```
    ///
    /// # Errors
    /// It returns an `Index` error if the axis is out of range, a `Value` error if `count` is 0, a
    /// `Shape` error if `count` does not divide the axis's length, and any error that the
    /// expression holds.
    #[doc(alias("hsplit", "vsplit", "dsplit"))]
    fn split(x, count: usize, axis: impl Axis) -> Result<Vec<Expr<T>>> {
        CallSite::here("split").run(|| {
            let node = x.node?;
            let axis = axis.of(node.shape())?;
            if count != 0 && !node.shape()[axis].is_multiple_of(count) {
                let shape = Tuple(node.shape());
                bail!(
                    Shape,
                    "axis {axis} of shape {shape} does not divide into {count} equal parts; \
                     `array_split` allows unequal ones"
                );
            }
            evenly(&node, count, axis)
        })
    }

    /// Splits the array along an axis into `count` parts of nearly equal length. For an axis of
    /// length `n`, the first `n % count` parts are one longer than the others.
    #[doc = page!(splits, see(split))]
    /// # Errors
    /// It returns an `Index` error if the axis is out of range, a `Value` error if `count` is 0, an
    /// `OutOfMemory` error if the host has no room for that many parts, and any error that the
    /// expression holds.
    fn array_split(x, count: usize, axis: impl Axis) -> Result<Vec<Expr<T>>> {
        CallSite::here("array_split").run(|| evenly(x.root()?, count, axis.of(x.shape()?)?))
    }

    /// The slices along an axis, each without that axis. It is the inverse of
    /// [`stack`](fn@crate::stack). To go through those of the first axis, write `for row in &array`.
    #[doc = page!(splits)]
    /// ```
    /// let points = cupric::asarray(&[[1, 2], [3, 4], [5, 6]])?;
    /// assert_eq!(points.unstack(1)?[0].to_vec()?, [1, 3, 5]);
    /// # Ok::<(), cupric::Error>(())
    /// ```
    ///
    /// # Errors
    /// It returns an `Index` error if the axis is out of range, an `OutOfMemory` error if the host has
    /// no room for that many parts, and any error that the expression holds.
    fn unstack(x, axis: impl Axis) -> Result<Vec<Expr<T>>> {
        CallSite::here("unstack").run(|| {
            let axis = axis.of(x.shape()?)?;
            let len = x.shape()?[axis];
            let parts = between::<T>(x.root()?, axis, len, 0..=len as isize)?;
            Ok(parts.into_iter().map(|part| part.squeeze_axes(axis)).collect())
        })
    }

    /// Splits the array along an axis before each of the indices, which gives one more part than
    /// there are indices: NumPy's `split` with a list.
    ///
    /// As with the bounds of a slice, a negative index counts from the end, and one that is out of
    /// range stops at the nearer end.
    #[doc = page!(splits, see(split))]
    /// # Errors
    /// It returns an `Index` error if the axis is out of range, and any error that the expression
    /// holds.
    fn split_at<P>(x, indices: impl AsRef<[P]>, axis: impl Axis) -> Result<Vec<Expr<T>>>
    where [P: Position] {
        let indices = indices.as_ref();
        let cuts = indices.iter().map(|index| index.saturate());
        let boundaries = once(0).chain(cuts).chain(once(isize::MAX));
        CallSite::here("split_at")
            .run(|| between(x.root()?, axis.of(x.shape()?)?, indices.len() + 1, boundaries))
    }
}
