//! Nodes that compute each element from a window of an array.

use std::sync::Arc;

use super::{Inputs, Node, NodeKind, NodeRef, address};
use crate::dtype::DType;
use crate::error::Result;
use crate::ir::{Halo, WindowBody, WindowFunction};
use crate::layout::Layout;

#[derive(Clone)]
pub(crate) struct WindowNode {
    pub function: Arc<WindowFunction>,
    pub halo: Arc<Halo>,
}

/// Applies a function to the windows of the first input, for a result that is not empty. The function
/// also gets the address of each other input.
pub(crate) fn window(
    window: WindowNode,
    dtype: DType,
    shape: &[usize],
    inputs: &[NodeRef],
) -> Result<NodeRef> {
    let others = inputs[1..].iter().cloned().map(address);
    let inputs: Inputs = [inputs[0].clone()].into_iter().chain(others).collect();
    let node = Node::create(dtype, Layout::contiguous(shape), NodeKind::Window(window), inputs);
    node.check_depth(0)?;
    node.devices.check().map(|_| node)
}

impl WindowNode {
    /// The words of a signature that tell one window node from another.
    #[cold]
    pub(super) fn words(&self) -> Vec<usize> {
        let WindowFunction { body, footprint, cost } = &*self.function;
        let mut words = vec![*cost as usize];
        match body {
            WindowBody::C { source, name } => {
                words.extend([source.as_ptr().addr(), source.len(), name.len()]);
                words.extend(packed(name.as_bytes()));
            }
            WindowBody::Rust(function) => words.extend([0, Arc::as_ptr(function).addr()]),
            WindowBody::Reduce(_) | WindowBody::Element => unreachable!("only a tape has these"),
        }
        let places = footprint.as_deref().unwrap_or_default();
        words.push(places.len());
        words.extend(packed(bytemuck::cast_slice(places)));
        for axis in &self.halo.axes {
            words.extend([axis.len, axis.start as usize, axis.boundary as usize]);
        }
        words.extend(packed(self.halo.fill.bytes()));
        words
    }
}

fn packed(bytes: &[u8]) -> impl Iterator<Item = usize> {
    let word = |chunk: &[u8]| chunk.iter().fold(0, |word, &byte| word << 8 | usize::from(byte));
    bytes.chunks(size_of::<usize>()).map(word)
}
