//! Nodes that read another node at computed indices.

pub(super) mod index_maps;
#[cfg(feature = "distributed")]
pub(super) mod index_spans;

use smallvec::{SmallVec, smallvec};

use super::{Inputs, Node, NodeKind, NodeRef, positions, zeros};
use crate::dtype::DType;
use crate::error::Result;
use crate::layout::{Layout, check_shape};

/// Where a gather reads along one axis of its source.
#[derive(Clone)]
pub(crate) enum Pick {
    /// The gather reads at the element's own index along this axis of the result.
    Axis(usize),
    /// The gather reads at these `i32` or `i64` indices, which broadcast to the result and are all
    /// in range.
    At(NodeRef),
}

/// Gathers an array of `shape` from `source`. `picks` says where to read along each axis of
/// `source`.
pub(crate) fn gather(source: &NodeRef, picks: &[Pick], shape: &[usize]) -> Result<NodeRef> {
    if check_shape(shape)? == 0 {
        return zeros(source.dtype, shape);
    }
    let mut inputs: Inputs = smallvec![source.clone()];
    let mut axes = SmallVec::new();
    for pick in picks {
        match pick {
            Pick::Axis(axis) => axes.push(Some(*axis as u8)),
            Pick::At(indices) => {
                axes.push(None);
                inputs.push(indices.clone());
            }
        }
    }
    let node =
        Node::create(source.dtype, Layout::contiguous(shape), NodeKind::Gather(axes), inputs);
    node.check_depth(0)?;
    node.devices.check().map(|_| node)
}

/// The picks that a gather was made from, or `None` if the node is not a gather.
pub(crate) fn picks_of(node: &Node) -> Option<Vec<Pick>> {
    let NodeKind::Gather(axes) = &node.kind else { return None };
    let mut indices = node.inputs[1..].iter().cloned();
    let pick = |axis: &Option<u8>| match axis {
        Some(axis) => Some(Pick::Axis(usize::from(*axis))),
        None => indices.next().map(Pick::At),
    };
    axes.iter().map(pick).collect()
}

/// A gather that picks `indices` along one axis, and keeps the others as they are.
pub(crate) fn gather_along(
    source: &NodeRef,
    axis: usize,
    indices: NodeRef,
    shape: &[usize],
) -> Result<NodeRef> {
    let mut picks: Vec<_> = (0..source.shape().len()).map(Pick::Axis).collect();
    picks[axis] = Pick::At(indices);
    gather(source, &picks, shape)
}

/// The positions in `layout` of the elements that [`gather`] would read, as `i64`.
pub(crate) fn picked_positions(
    layout: &Layout,
    picks: &[Pick],
    shape: &[usize],
) -> Result<NodeRef> {
    gather(&positions(layout.clone()), picks, shape)
}

/// The type for index arithmetic on values up to `reach`: `i32` if they fit. A GPU takes two to
/// four instructions for each 64-bit operation, which would limit a stencil's speed before memory
/// does.
pub(crate) fn index_type(reach: usize) -> DType {
    if i32::try_from(reach).is_ok() { DType::Int32 } else { DType::Int64 }
}
