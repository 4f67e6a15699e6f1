//! Binding a launch's arrays: evaluating and copying them as needed, so that the kernel can be
//! given a pointer to each.

use super::argument::ErasedArgument;
use crate::device::{Device, Taint};
use crate::error::Result;
use crate::exec;
use crate::graph::{self, Devices, NodeRef};
use crate::layout::Layout;

/// The device that a launch runs on: that of its arrays, or the current one if it has none.
pub(super) fn device_of(given: &[ErasedArgument]) -> Result<Device> {
    let arrays = given.iter().filter_map(|given| match given {
        ErasedArgument::Read(_, Ok(node)) | ErasedArgument::Texture(node, _) => Some(&**node),
        ErasedArgument::Write(node, _) => Some(&***node),
        _ => None,
    });
    Devices::of(arrays).device()
}

/// Evaluates the expressions that a launch reads. They then no longer hold the arrays that it
/// writes, which would have forced a copy of those.
///
/// If an input is a view of an array that is written, one of the two must be copied. The view is
/// copied here if it is smaller. Otherwise the array is copied when it is bound.
pub(super) fn evaluate_reads(given: &mut [ErasedArgument]) -> Result<()> {
    exec::evaluate_together(given.iter_mut().filter_map(|given| match given {
        ErasedArgument::Read(_, Ok(node)) => Some(node),
        _ => None,
    }))?;
    for k in 0..given.len() {
        let ErasedArgument::Read(dtype, node) = &given[k] else { continue };
        let node = node.as_ref().map_err(Clone::clone)?;
        let is_written = |other: &ErasedArgument| match other {
            ErasedArgument::Write(array, _) => {
                array.shares_buffer_with(node) && node.layout.len() < array.layout.len()
            }
            _ => false,
        };
        if given.iter().any(is_written) {
            given[k] =
                ErasedArgument::Read(*dtype, Ok(exec::evaluate_one(&graph::copy(node.clone()))?));
        }
    }
    Ok(())
}

/// An array argument whose memory the kernel can use directly.
pub(super) struct BoundArray<'a> {
    node: NodeRef,
    is_written: bool,
    /// If `node` is a temporary copy that the kernel writes, the array and the part of it to copy
    /// back to.
    copy_back: Option<(&'a mut NodeRef, Box<Layout>)>,
}

impl<'a> BoundArray<'a> {
    /// Binds an array argument, after [`evaluate_reads`]. The array is copied unless it is aligned
    /// to `alignment` bytes and is in row-major order. With `strided`, any order will do.
    pub fn new(given: ErasedArgument<'a>, alignment: usize, strided: bool) -> Result<Self> {
        let suits = |layout: &Layout| strided || layout.is_contiguous();
        let (node, target) = match given {
            ErasedArgument::Read(_, node) => (node?.anchored(), None),
            ErasedArgument::Texture(node, _) => (node.anchored(), None),
            ErasedArgument::Write(array, slice) => {
                let slice = slice.map(|slice| *slice).transpose()?;
                let written = slice.as_ref().unwrap_or(&array.layout).len();
                exec::make_writable(array, written, suits)?;
                let node =
                    slice.as_ref().map_or_else(|| array.clone(), |slice| graph::part(array, slice));
                (node.anchored(), Some((array, slice)))
            }
            _ => unreachable!("only an array is bound"),
        };
        let is_aligned = exec::address_of(&node) & (alignment as u64 - 1) == 0;
        let is_written = target.is_some();
        if node.buffer().is_some() && suits(&node.layout) && is_aligned {
            return Ok(Self { node, is_written, copy_back: None });
        }
        let whole = || Layout::contiguous(node.shape());
        let copy_back = target.map(|(array, slice)| (array, Box::new(slice.unwrap_or_else(whole))));
        Ok(Self { node: exec::evaluate_one(&graph::copy(node))?, is_written, copy_back })
    }

    pub fn address(&self) -> Result<u64> {
        exec::acquire_for_reading(&self.node)
    }

    pub fn layout(&self) -> &Layout {
        &self.node.layout
    }

    /// The combined taint of a launch's arrays.
    pub fn taint_of(all: &[Self]) -> Taint {
        exec::taint_of(all.iter().map(|bound| &bound.node))
    }

    /// Finishes a launch: adds its taint to the arrays that it wrote, and copies back any
    /// temporaries.
    pub fn release(all: impl Iterator<Item = Self>, taint: &Taint) -> Result<()> {
        // A failed copy must not keep the taint from the arrays after it.
        let release = |Self { node, is_written, copy_back }| {
            if is_written {
                exec::place_of(&node).0.taint.add(taint);
            }
            copy_back.map_or(Ok(()), |(array, slice)| exec::assign(array, &slice, node))
        };
        all.map(release).fold(Ok(()), Result::and)
    }
}
