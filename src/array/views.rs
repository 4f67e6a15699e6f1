//! Slicing, transposing, reshaping and broadcasting, which only rearrange elements. They fuse, and
//! evaluating one on an array copies nothing wherever strides can express the result.

use super::{Array, Expr, IntoExpr, operations, page};
use crate::dtype::Element;
use crate::error::Result;
use crate::layout::{Axis, Shape, SliceItem, infer_shape};
use crate::{exec, graph};

pub use crate::layout::INFER;

operations! {
    //! Views

    /// The part of the array that [`s!`](crate::s) selects: NumPy's basic indexing, as in
    /// `x[1:-1, 0]`.
    ///
    /// A range keeps its axis, an integer drops it, and `NewAxis` adds one of length 1. Axes after
    /// the last item are kept whole.
    #[doc = page!(view)]
    /// ```
    /// use cupric::{self as cp, prelude::*};
    ///
    /// let a = cp::asarray(&[[0, 1, 2], [3, 4, 5]])?;
    /// assert_eq!(a.slice(s![-1, 1..]).to_vec()?, [4, 5]);
    /// assert_eq!(a.slice(s![.., NewAxis, ..;2]).shape()?, [2, 1, 2]);
    /// # Ok::<(), cp::Error>(())
    /// ```
    ///
    /// # Errors
    /// The expression holds an `Index` error if there are more items than axes, an integer is out
    /// of range, a step is 0, or a negative step has a bound beside it.
    fn slice(x, items: impl AsRef<[SliceItem]>) -> Expr<T> {
        Expr::build("slice", || graph::view(&x.node?, |layout| layout.sliced(items.as_ref())))
    }

    /// The part that one item of [`s!`](crate::s) selects along an axis, which may be chosen as the
    /// program runs. The other axes are kept whole.
    #[doc = page!(view)]
    /// ```
    /// use cupric::{self as cp, prelude::*};
    ///
    /// let a = cp::asarray(&[[0, 1, 2], [3, 4, 5]])?;
    /// assert_eq!(a.slice_axis(s![1..], -1).to_vec()?, [1, 2, 4, 5]);
    /// assert_eq!(a.slice_axis(s![1], 0).to_vec()?, [3, 4, 5]);
    /// # Ok::<(), cp::Error>(())
    /// ```
    #[doc = page!(errors, bad_axis)]
    /// The item's errors are as for [`slice`](fn@slice).
    fn slice_axis(x, item: [SliceItem; 1], axis: impl Axis) -> Expr<T> {
        Expr::build("slice_axis", || {
            graph::view(&x.node?, |layout| layout.sliced(&along(item, axis, &layout.shape)?))
        })
    }

    /// The transpose, which has the axes in reverse order: NumPy's `x.T`.
    #[doc = page!(view, see(reshape))]
    fn t(x) -> Expr<T> {
        Expr::build("t", || graph::view(&x.node?, |layout| Ok(layout.transposed())))
    }

    /// The transpose, which has the axes in reverse order. It is the same as [`t`](fn@t). For
    /// another order of the axes, use [`permute`](fn@permute).
    #[doc = page!(view, see(permute))]
    // rustc quotes the next line to a caller who passes axes.
    fn transpose(x) -> Expr<T> { // For NumPy's `transpose(axes)`, call `permute(axes)`.
        x.t()
    }

    /// Reorders the axes, so that axis `k` of the result is axis `axes[k]` of the array: NumPy's
    /// `transpose(x, axes)`.
    #[doc = page!(view)]
    /// ```
    /// use cupric as cp;
    ///
    /// let a = cp::zeros::<f32>([2, 3, 4]);
    /// assert_eq!(cp::permute(&a, [2, 0, 1]).shape()?, [4, 2, 3]);
    /// assert_eq!(cp::transpose(&a).shape()?, [4, 3, 2]);
    /// # Ok::<(), cp::Error>(())
    /// ```
    ///
    /// # Errors
    /// The expression holds an `Index` error unless `axes` names each axis exactly once.
    #[doc(alias = "permute_dims")]
    fn permute(x, axes: impl Shape) -> Expr<T> {
        Expr::build("permute", || graph::view(&x.node?, |layout| layout.permuted(axes.extents())))
    }

    /// The same elements in the same row-major order, in another shape. One length may be
    /// [`INFER`], which is NumPy's `-1`.
    ///
    /// Evaluating it copies an array only if strides cannot express the new shape, as after a
    /// transpose.
    #[doc = page!(lazy)]
    /// ```
    /// use cupric::{self as cp, prelude::*};
    ///
    /// let a = cp::arange(0i64, 6, 1).reshape([cp::INFER, 3]).eval()?;
    /// assert_eq!(a.t().to_string(), "[[0 3]\n [1 4]\n [2 5]]");
    /// assert_eq!(a.slice(s![.., 1]).to_vec()?, [1, 4]);
    /// assert_eq!(a.t().ravel().to_vec()?, [0, 3, 1, 4, 2, 5]);
    /// # Ok::<(), cp::Error>(())
    /// ```
    ///
    /// # Errors
    /// The expression holds a `Shape` error if the new shape has another number of elements, or if
    /// its `INFER` cannot be worked out or appears twice.
    fn reshape(x, shape: impl Shape) -> Expr<T> {
        Expr::build("reshape", || {
            let node = x.node?;
            graph::reshape(&node, &infer_shape(shape.extents(), node.shape())?)
        })
    }

    /// Flattens the array: the result has one axis, with the elements in row-major order.
    #[doc = page!(lazy, see(reshape))]
    fn ravel(x) -> Expr<T> {
        Expr::new(x.node.map(|node| graph::ravel(&node)))
    }

    /// Flattens the array to one axis, in row-major order. It is the same as [`ravel`](fn@ravel):
    /// NumPy's two differ in whether a write to the result reaches the original, and here none
    /// does.
    #[doc = page!(lazy, see(reshape))]
    fn flatten(x) -> Expr<T> {
        x.ravel()
    }

    /// Broadcasts the array to a shape by NumPy's rule: its axes line up with the last ones of the
    /// shape, and it repeats along each axis that it lacks or that has length 1.
    #[doc = page!(view)]
    /// ```
    /// use cupric as cp;
    ///
    /// let row = cp::asarray(&[1, 2])?;
    /// assert_eq!(row.broadcast_to([3, 2]).to_vec()?, [1, 2, 1, 2, 1, 2]);
    /// # Ok::<(), cp::Error>(())
    /// ```
    ///
    /// # Errors
    /// The expression holds a `Shape` error if the array does not broadcast to the shape.
    fn broadcast_to(x, shape: impl Shape) -> Expr<T> {
        Expr::build("broadcast_to", || graph::broadcast_to(&x.node?, shape.extents()))
    }

    /// A copy: the same values, which get memory of their own, in row-major order, when they are
    /// evaluated. Use it to keep a small slice without keeping the large array behind it.
    #[doc = page!(lazy)]
    /// ```
    /// use cupric::{self as cp, prelude::*};
    ///
    /// let large = cp::arange(0, 1000, 1).eval()?;
    /// let last = large.slice(s![-2..]).copy().eval()?;
    /// drop(large); // frees all 1,000 elements
    /// assert_eq!(last.to_vec()?, [998, 999]);
    /// # Ok::<(), cp::Error>(())
    /// ```
    fn copy(x) -> Expr<T> {
        Expr::new(x.node.map(graph::copy))
    }

    /// The same values, which are contiguous and in row-major order when they are evaluated. Unlike
    /// [`copy`](fn@copy), it does not copy an array that is so already.
    ///
    /// The result has the array's shape, except that an array with no axes gains one.
    #[doc = page!(lazy, see(copy))]
    fn ascontiguousarray(x) -> Expr<T> {
        Expr::new(x.node.map(|node| {
            let node = if node.shape().is_empty() { graph::ravel(&node) } else { node };
            graph::row_major(node)
        }))
    }

    /// The same values, which are contiguous and in column-major order when they are evaluated, as
    /// Fortran's libraries want them. It does not copy an array that is so already.
    ///
    /// The result has the array's shape, except that an array with no axes gains one. Every other
    /// expression is evaluated in row-major order, so this one is evaluated at once.
    #[doc = page!(queues)]
    /// ```
    /// let a = cupric::ones::<f32>([2, 3]).asfortranarray().eval()?;
    /// assert_eq!(a.strides(), [1, 2]);
    /// # Ok::<(), cupric::Error>(())
    /// ```
    ///
    /// # Errors
    /// The expression holds any error of that evaluation.
    fn asfortranarray(x) -> Expr<T> {
        Expr::build("asfortranarray", || exec::evaluate_one(x.t().ascontiguousarray().root()?)).t()
    }
}

/// The items that apply one item to an axis of a shape.
pub(super) fn along(
    item: [SliceItem; 1],
    axis: impl Axis,
    shape: &[usize],
) -> Result<Vec<SliceItem>> {
    Ok(std::iter::repeat_n(SliceItem::from(..), axis.of(shape)?).chain(item).collect())
}
