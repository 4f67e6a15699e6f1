//! Nodes that a routine of its own computes, such as a sort.

use std::sync::Arc;

use super::{Inputs, Node, NodeKind, NodeRef, zeros};
use crate::dtype::DType;
use crate::error::Result;
use crate::layout::{Layout, check_shape};

type Work = dyn Fn(&[NodeRef]) -> Result<NodeRef> + Send + Sync;

pub(crate) struct Routine {
    pub name: &'static str,
    pub work: Box<Work>,
}

/// A node that `work` computes when it is evaluated, unless it is empty. `work` gets the inputs as
/// stored nodes of any layout, and gives any node of the promised type and shape.
pub(crate) fn routine(
    name: &'static str,
    inputs: Inputs,
    (dtype, shape): (DType, &[usize]),
    work: impl Fn(&[NodeRef]) -> Result<NodeRef> + Send + Sync + 'static,
) -> Result<NodeRef> {
    if check_shape(shape)? == 0 {
        return zeros(dtype, shape);
    }
    let routine = Arc::new(Routine { name, work: Box::new(work) });
    Ok(Node::create(dtype, Layout::contiguous(shape), NodeKind::Routine(routine), inputs))
}
