//! Moving arrays between the host and the device.

use std::mem::MaybeUninit;
use std::sync::Arc;

use super::evaluate_contiguous;
use crate::device::{Buffer, Device};
use crate::dtype::{Element, raw_bytes};
use crate::error::{Result, error};
use crate::graph::{Node, NodeRef};
use crate::layout::Layout;

/// The layout must lie within `elements`.
pub(crate) fn upload<T: Element>(elements: &[T], layout: Layout) -> Result<NodeRef> {
    let bytes = raw_bytes(elements);
    Ok(Node::stored(T::DTYPE, layout, Arc::new(Buffer::from_host(Device::current()?, bytes)?)))
}

/// Evaluates a node, and gives its elements in row-major order.
pub(crate) fn download<T: Element>(node: &NodeRef) -> Result<Vec<T>> {
    assert_eq!(node.dtype, T::DTYPE, "a node is downloaded as another type");
    let stored = evaluate_contiguous(node)?;
    let (len, size) = (stored.layout.len(), size_of::<T>());
    let mut elements = Vec::<T>::new();
    let no_room = |_| error!(OutOfMemory, "the host has no room for {} bytes", len * size);
    elements.try_reserve_exact(len).map_err(no_room)?;
    let buffer = stored.buffer().expect("an evaluated node is stored");
    // SAFETY: the vector has room for these bytes, and the download fills them. Any bytes are
    // an element, once its bools are repaired.
    unsafe {
        let bytes: *mut MaybeUninit<u8> = elements.as_mut_ptr().cast();
        let bytes = std::slice::from_raw_parts_mut(bytes, len * size);
        buffer.download(stored.layout.offset.max(0) as usize * size, bytes)?;
        T::STORED.repair_bools(bytes);
        elements.set_len(len);
    }
    Ok(elements)
}
