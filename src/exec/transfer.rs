//! Moving arrays between the host and the device.

use std::mem::MaybeUninit;
use std::sync::Arc;

use super::{evaluate_contiguous, evaluate_one};
use crate::device::{Buffer, Device, prefer_huge_pages};
use crate::dtype::{DType, Element};
use crate::error::{Result, error};
use crate::graph::{Node, NodeRef};
use crate::layout::Layout;

/// Copies elements to the current device now. The layout must lie within them.
pub(crate) fn upload<T: Element>(elements: &[T], layout: Layout) -> Result<NodeRef> {
    Ok(Node::stored(T::DTYPE, layout, Buffer::from_host(Device::current()?, elements)?))
}

/// A new row-major array on the current device, with unspecified contents.
pub(crate) fn allocate(dtype: DType, shape: &[usize]) -> Result<NodeRef> {
    let layout = Layout::contiguous(shape);
    let buffer = Buffer::new(Device::current()?, layout.len().saturating_mul(dtype.size()))?;
    Ok(Node::stored(dtype, layout, Arc::new(buffer)))
}

/// Evaluates a node, and gives its elements on a device.
pub(crate) fn move_to(node: &NodeRef, device: Device) -> Result<NodeRef> {
    if node.devices.check()?.is_none_or(|own| own == device) {
        return device.scope(|| evaluate_one(node));
    }
    let stored = evaluate_contiguous(node)?;
    let (buffer, start) = place_of(&stored);
    let moved = buffer.copy_to(device, start, stored.layout.len() * stored.dtype.size())?;
    Ok(Node::stored(stored.dtype, Layout::contiguous(stored.shape()), moved))
}

/// A contiguous anchored array's buffer, and the offset of its first byte there.
pub(crate) fn place_of(stored: &Node) -> (&Arc<Buffer>, usize) {
    assert!(stored.is_anchored(), "a tracked view may have been evicted");
    let buffer = stored.buffer().expect("an evaluated node is stored");
    (buffer, stored.layout.offset.max(0) as usize * stored.dtype.size())
}

/// Evaluates a node, and gives its elements in row-major order.
pub(crate) fn download<T: Element>(node: &NodeRef) -> Result<Vec<T>> {
    assert_eq!(node.dtype, T::DTYPE, "a node is downloaded as another type");
    let stored = evaluate_contiguous(node)?;
    let len = stored.layout.len();
    let size = size_of::<T>();
    let mut elements = Vec::<T>::new();
    let no_room = |_| error!(OutOfMemory, "the host has no room for {} bytes", len * size);
    elements.try_reserve_exact(len).map_err(no_room)?;
    let (buffer, start) = place_of(&stored);
    // SAFETY: the vector has room for these bytes, and the download fills them. Any bytes are
    // an element, once its bools are repaired.
    unsafe {
        let bytes: *mut MaybeUninit<u8> = elements.as_mut_ptr().cast();
        let bytes = std::slice::from_raw_parts_mut(bytes, len * size);
        prefer_huge_pages(bytes);
        buffer.download(start, bytes)?;
        T::STORED.repair(bytes);
        elements.set_len(len);
    }
    Ok(elements)
}
