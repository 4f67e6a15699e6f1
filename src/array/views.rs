//! Operations that only rearrange elements. They fuse, and evaluating one on an array copies
//! nothing wherever strides can express it.

use super::{Array, Expr, IntoExpr, operations};
use crate::dtype::Element;
use crate::graph;
use crate::layout::{Shape, SliceItem};

operations! {
    /// The part that [`s!`](crate::s) selects.
    fn slice(x, items: impl AsRef<[SliceItem]>) -> Expr<T> {
        Expr::build("slice", || graph::view(&x.node?, |layout| layout.sliced(items.as_ref())))
    }

    /// The transpose: the axes in reverse order.
    #[doc(alias = "transpose")]
    fn t(x) -> Expr<T> {
        Expr::build("t", || graph::view(&x.node?, |layout| Ok(layout.transposed())))
    }

    /// Reorders the axes, so that axis `k` of the result is axis `axes[k]`.
    #[doc(alias = "permute_dims")]
    fn permute(x, axes: impl Shape) -> Expr<T> {
        Expr::build("permute", || graph::view(&x.node?, |layout| layout.permuted(axes.extents())))
    }

    /// The same elements in the same row-major order, in another shape.
    fn reshape(x, shape: impl Shape) -> Expr<T> {
        Expr::build("reshape", || graph::reshape(&x.node?, shape.extents()))
    }

    /// Repeats the elements to fill a shape, by NumPy's broadcasting rule.
    fn broadcast_to(x, shape: impl Shape) -> Expr<T> {
        Expr::build("broadcast_to", || graph::broadcast_to(&x.node?, shape.extents()))
    }

    /// The same values, which when evaluated get memory of their own, in row-major order. Use it
    /// to keep a small slice without keeping the large array behind it.
    #[doc(alias = "ascontiguousarray")]
    fn copy(x) -> Expr<T> {
        Expr::new(x.node.map(graph::copy))
    }
}
