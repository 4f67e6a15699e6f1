//! Views that add, drop, move or reverse axes. Evaluating one on an array copies nothing.

use crate::array::{Array, Expr, IntoExpr, operations, page};
use crate::dtype::Element;
use crate::error::{Result, bail};
use crate::graph::{self, NodeRef};
use crate::layout::{Axis, AxisList, AxisOrAll, Dims, Layout, Shape, Tuple};

impl<T: Element> Expr<T> {
    /// Builds the view whose layout `change` makes from this expression's.
    #[track_caller]
    pub(super) fn rearranged(
        self,
        name: &str,
        change: impl FnOnce(Layout) -> Result<Layout>,
    ) -> Self {
        Self::build(name, || graph::view(&self.node?, |layout| change(layout.clone())))
    }
}

/// The node with axes of length 1 added at the front, until it has at least `rank` axes.
pub(crate) fn with_rank(node: NodeRef, rank: usize) -> Result<NodeRef> {
    let missing = node.shape().len()..rank;
    graph::view(&node, |layout| {
        missing.into_iter().try_fold(layout.clone(), |grown, _| grown.expanded(0))
    })
}

/// A vector as an array of `rank` axes that runs along one of them.
pub(crate) fn along_axis(vector: &NodeRef, axis: usize, rank: usize) -> Result<NodeRef> {
    let mut shape = Dims::from_elem(1, rank);
    shape[axis] = vector.layout.len();
    graph::reshape(vector, &shape)
}

/// The node with at least three axes, as `atleast_3d` gives it.
pub(super) fn with_depth(node: NodeRef) -> Result<NodeRef> {
    match node.shape().len() {
        3.. => Ok(node),
        _ => graph::view(&with_rank(node, 2)?, |layout| layout.clone().expanded(2)),
    }
}

/// Resolves the two axes that span a plane, which must be different.
pub(super) fn plane(axes: [impl Axis; 2], shape: &[usize]) -> Result<[usize; 2]> {
    let [first, second] = [axes[0].of(shape)?, axes[1].of(shape)?];
    if first == second {
        bail!(Index, "axis {first} of shape {} is named twice", Tuple(shape));
    }
    Ok([first, second])
}

fn flipped(layout: Layout, axes: impl AxisList) -> Result<Layout> {
    let axes = axes.distinct_among(layout.shape.len(), &layout.shape)?;
    Ok(axes.into_iter().fold(layout, Layout::flipped))
}

/// Each quarter turn reverses the second axis, and then exchanges the two.
fn rotated(layout: Layout, turns: isize, axes: [impl Axis; 2]) -> Result<Layout> {
    let [from, to] = plane(axes, &layout.shape)?;
    Ok((0..turns.rem_euclid(4)).fold(layout, |layout, _| layout.flipped(to).swapped(from, to)))
}

fn windowed(layout: Layout, window: &[usize], axes: impl AxisList) -> Result<Layout> {
    let axes = axes.list_among(layout.shape.len(), &layout.shape)?;
    if axes.len() != window.len() {
        bail!(Shape, "window {} needs one length for each of axes {axes:?}", Tuple(window));
    }
    axes.iter().zip(window).try_fold(layout, |layout, (&axis, &len)| layout.windows(axis, len))
}

/// Resolves an `axis` argument to a node and the number of an axis of it. For `..`, those are the
/// flattened node and its only axis.
pub(crate) fn with_axis(x: NodeRef, axis: impl AxisOrAll) -> Result<(NodeRef, usize)> {
    Ok(match axis.one_of(x.shape())? {
        Some(axis) => (x, axis),
        None => (graph::ravel(&x), 0),
    })
}

operations! {
    //! Changing axes

    /// Transposes each matrix of a stack, which is to swap the last two axes: NumPy's `x.mT`.
    #[doc = page!(view)]
    /// ```
    /// let stack = cupric::zeros::<f32>([5, 2, 3]);
    /// assert_eq!(stack.matrix_transpose().shape()?, [5, 3, 2]);
    /// # Ok::<(), cupric::Error>(())
    /// ```
    ///
    /// # Errors
    /// The expression holds an `Index` error if the array has fewer than two axes.
    #[doc(alias = "mT")]
    fn matrix_transpose(x) -> Expr<T> {
        x.rearranged("matrix_transpose", |layout| {
            let [rows, columns] = plane([-2, -1], &layout.shape)?;
            Ok(layout.swapped(rows, columns))
        })
    }

    /// Inserts an axis of length 1, which becomes axis `axis` of the result.
    #[doc = page!(view)]
    /// ```
    /// use cupric as cp;
    ///
    /// let a = cp::zeros::<f32>([2, 3]).expand_dims(-1);
    /// assert_eq!(a.shape()?, [2, 3, 1]);
    /// assert_eq!(a.moveaxis(0, -1).squeeze().shape()?, [3, 2]);
    /// assert_eq!(cp::ones::<f32>([1, 2, 1]).squeeze_axes(0).shape()?, [2, 1]);
    /// # Ok::<(), cp::Error>(())
    /// ```
    ///
    /// # Errors
    /// The expression holds an `Index` error if the axis is out of range for the result.
    fn expand_dims(x, axis: impl Axis) -> Expr<T> {
        x.rearranged("expand_dims", |layout| {
            let axis = axis.among(layout.shape.len() + 1, &layout.shape)?;
            layout.expanded(axis)
        })
    }

    /// Removes every axis of length 1.
    #[doc = page!(view, see(expand_dims))]
    fn squeeze(x) -> Expr<T> {
        x.rearranged("squeeze", |layout| {
            let ones = (0..layout.shape.len()).filter(|&axis| layout.shape[axis] == 1);
            Ok(layout.without(ones.collect()))
        })
    }

    /// Removes the given axes, each of which must have length 1: NumPy's `squeeze(x, axis)`.
    #[doc = page!(view, see(expand_dims), errors, bad_axes)]
    /// It holds a `Shape` error if one of the axes has another length.
    fn squeeze_axes(x, axes: impl AxisList) -> Expr<T> {
        x.rearranged("squeeze_axes", |layout| {
            let axes = axes.distinct_among(layout.shape.len(), &layout.shape)?;
            if let Some(axis) = axes.iter().find(|&&axis| layout.shape[axis] != 1) {
                bail!(Shape, "axis {axis} of shape {} is not of length 1", Tuple(&layout.shape));
            }
            Ok(layout.without(axes.into_iter().collect()))
        })
    }

    /// The array with at least one axis: shape `()` becomes `(1,)`, and any other is kept.
    #[doc = page!(view, see(atleast_3d))]
    fn atleast_1d(x) -> Expr<T> {
        Expr::build("atleast_1d", || with_rank(x.node?, 1))
    }

    /// The array with at least two axes: a scalar or a vector becomes a matrix of one row, and any
    /// other shape is kept.
    #[doc = page!(view, see(atleast_3d))]
    fn atleast_2d(x) -> Expr<T> {
        Expr::build("atleast_2d", || with_rank(x.node?, 2))
    }

    /// The array with at least three axes: shape `(m, n)` becomes `(m, n, 1)`, `(n,)` becomes
    /// `(1, n, 1)`, and `()` becomes `(1, 1, 1)`.
    #[doc = page!(view)]
    /// ```
    /// use cupric as cp;
    ///
    /// let vector = cp::asarray(&[1, 2])?;
    /// assert_eq!(cp::atleast_1d(5).shape()?, [1]);
    /// assert_eq!(vector.atleast_2d().shape()?, [1, 2]);
    /// assert_eq!(vector.atleast_3d().shape()?, [1, 2, 1]);
    /// # Ok::<(), cp::Error>(())
    /// ```
    fn atleast_3d(x) -> Expr<T> {
        Expr::build("atleast_3d", || with_depth(x.node?))
    }

    /// Exchanges two axes.
    #[doc = page!(view, see(moveaxis))]
    /// # Errors
    /// The expression holds an `Index` error if an axis is out of range.
    fn swapaxes(x, first: impl Axis, second: impl Axis) -> Expr<T> {
        x.rearranged("swapaxes", |layout| {
            let (first, second) = (first.of(&layout.shape)?, second.of(&layout.shape)?);
            Ok(layout.swapped(first, second))
        })
    }

    /// Moves each axis in `source` to the position that `destination` gives for it. The other axes
    /// keep their order.
    #[doc = page!(view)]
    /// ```
    /// use cupric as cp;
    ///
    /// let a = cp::zeros::<f32>([2, 3, 4]);
    /// assert_eq!(cp::moveaxis(&a, 0, -1).shape()?, [3, 4, 2]);
    /// assert_eq!(cp::swapaxes(&a, 0, -1).shape()?, [4, 3, 2]);
    /// # Ok::<(), cp::Error>(())
    /// ```
    #[doc = page!(errors, bad_axes)]
    /// It also holds one if the two lists differ in length.
    fn moveaxis(x, source: impl AxisList, destination: impl AxisList) -> Expr<T> {
        x.rearranged("moveaxis", |layout| {
            let rank = layout.shape.len();
            let from = source.distinct_among(rank, &layout.shape)?;
            let to = destination.distinct_among(rank, &layout.shape)?;
            if from.len() != to.len() {
                bail!(Index, "axes {from:?} need one destination each, and have {to:?}");
            }
            let mut others = (0..rank).filter(|axis| !from.contains(axis));
            let order = (0..rank).filter_map(|axis| match to.iter().position(|&to| to == axis) {
                Some(moved) => Some(from[moved]),
                None => others.next(),
            });
            layout.permuted(&order.collect::<Dims>())
        })
    }

    /// Reverses the order of the elements along some axes, or for `..` along all. The shape is
    /// kept.
    #[doc = page!(view)]
    /// ```
    /// let a = cupric::asarray(&ndarray::array![[1, 2], [3, 4]])?;
    /// assert_eq!(a.flip(..).to_vec()?, [4, 3, 2, 1]);
    /// assert_eq!(a.rot90(1).to_vec()?, [2, 4, 1, 3]);
    /// assert_eq!(a.flipud().to_vec()?, [3, 4, 1, 2]);
    /// assert_eq!(a.fliplr().to_vec()?, [2, 1, 4, 3]);
    /// # Ok::<(), cupric::Error>(())
    /// ```
    #[doc = page!(errors, bad_axes)]
    fn flip(x, axes: impl AxisList) -> Expr<T> {
        x.rearranged("flip", |layout| flipped(layout, axes))
    }

    /// Flips the array upside down: reverses the order of the elements along axis 0.
    #[doc = page!(view, see(flip))]
    /// # Errors
    /// The expression holds an `Index` error if the array has no axes.
    fn flipud(x) -> Expr<T> {
        x.rearranged("flipud", |layout| flipped(layout, 0))
    }

    /// Flips the array from left to right: reverses the order of the elements along axis 1.
    #[doc = page!(view, see(flip))]
    /// # Errors
    /// The expression holds an `Index` error if the array has fewer than two axes.
    fn fliplr(x) -> Expr<T> {
        x.rearranged("fliplr", |layout| flipped(layout, 1))
    }

    /// Rotates the plane of the first two axes anticlockwise, by a number of quarter turns, which
    /// may be negative. An odd number exchanges the lengths of those axes.
    #[doc = page!(view, see(flip))]
    /// # Errors
    /// The expression holds an `Index` error if the array has fewer than two axes.
    fn rot90(x, turns: isize) -> Expr<T> {
        x.rearranged("rot90", |layout| rotated(layout, turns, [0, 1]))
    }

    /// Rotates the plane of two axes by a number of quarter turns, from the first axis towards the
    /// second: NumPy's `rot90(x, k, axes)`. An odd number exchanges the lengths of those axes.
    #[doc = page!(view, see(flip), errors, bad_axes)]
    fn rot90_axes(x, turns: isize, axes: [impl Axis; 2]) -> Expr<T> {
        x.rearranged("rot90_axes", |layout| rotated(layout, turns, axes))
    }

    /// Every position of a window that slides along some axes. `window` has a length for each of
    /// `axes`.
    ///
    /// In the result, each of those axes says where the window starts, so a length `n` becomes
    /// `n - w + 1` for a window of length `w`. The window's own axes are added at the end.
    #[doc = page!(view)]
    /// ```
    /// let windows = cupric::arange(0, 4, 1).sliding_window_view(3, ..);
    /// assert_eq!(windows.to_ndarray()?, ndarray::array![[0, 1, 2], [1, 2, 3]].into_dyn());
    /// # Ok::<(), cupric::Error>(())
    /// ```
    ///
    /// # Errors
    /// The expression holds an `Index` error if an axis is out of range, and a `Shape` error if the
    /// window does not have one length for each axis, or is longer than an axis.
    fn sliding_window_view(x, window: impl Shape, axes: impl AxisList) -> Expr<T> {
        x.rearranged("sliding_window_view", |layout| windowed(layout, window.extents(), axes))
    }
}
