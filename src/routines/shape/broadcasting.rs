//! Broadcasting several arrays or shapes together.

use super::array_list::{MixedList, Pieces};
use crate::array::page;
use crate::error::{CallSite, Result};
use crate::graph::{self, NodeRef};
use crate::layout::{self, Shape};

/// The shape to which arrays of these shapes broadcast together. It does not wait for the device.
///
/// ```
/// use cupric as cp;
///
/// let (column, row) = (cp::zeros::<f32>([3, 1]), cp::arange(0, 4, 1));
/// assert_eq!(cp::broadcast_shapes([column.shape()?, row.shape()?])?, [3, 4]);
/// let (column, row) = cp::broadcast_arrays((column, row));
/// assert_eq!([column.shape()?, row.shape()?], [[3, 4]; 2]);
/// # Ok::<(), cp::Error>(())
/// ```
///
/// # Errors
/// It returns a `Shape` error if they do not broadcast, or if the result would be too large.
#[track_caller]
pub fn broadcast_shapes<S: Shape>(shapes: impl IntoIterator<Item = S>) -> Result<Vec<usize>> {
    let shapes = Vec::from_iter(shapes);
    CallSite::here("broadcast_shapes").run(|| {
        let shape = layout::broadcast_shapes(shapes.iter().map(|shape| shape.extents()))?;
        layout::check_shape(&shape).map(|_| shape.to_vec())
    })
}

/// Each array, broadcast to the shape to which they all broadcast together. Each keeps its element type.
#[doc = page!(view, see(broadcast_shapes), errors, bad_operands)]
#[track_caller]
pub fn broadcast_arrays<L: MixedList>(arrays: L) -> L::Exprs {
    map_together("broadcast_arrays", arrays, |all, k| {
        graph::broadcast_to(
            &all[k],
            &layout::broadcast_shapes(all.iter().map(|each| each.shape()))?,
        )
    })
}

/// An expression for each item of a list, which `each` makes from all their nodes and the item's number.
#[track_caller]
pub(crate) fn map_together<L: MixedList>(
    name: &str,
    list: L,
    each: impl Fn(&[NodeRef], usize) -> Result<NodeRef>,
) -> L::Exprs {
    let (call, pieces) = (CallSite::here(name), list.into_mixed_pieces());
    let (len, nodes) = (pieces.0.len(), pieces.nodes());
    let item = |k| call.run(|| each(nodes.as_ref().map_err(Clone::clone)?, k));
    L::from_pieces(Pieces((0..len).map(item).collect()))
}
