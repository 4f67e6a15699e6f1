//! Whether an array may be written where it is, given who else holds its buffer.

use std::sync::Arc;

use super::{buffer_of, note_copy};
use crate::device::{Elements, Overlaps, Writer};
use crate::error::Result;
use crate::exec::evaluate_one;
use crate::graph::{self, Node, NodeRef};
use crate::layout::Layout;
use crate::plan::write_heuristics::{most_searched_views, prefers_eviction};

/// The chance to write some of an array's elements in place.
pub(super) struct Claim<'a> {
    target: &'a Node,
    writer: Writer<'a>,
    /// The views that must be evicted first.
    overlaps: Overlaps,
}

impl<'a> Claim<'a> {
    /// The claim to `place` in an anchored array's buffer, to which the caller has `references` of its
    /// own besides the array. There is none if the write would be seen, or if copying `unwritten`
    /// elements of the array is better than copying the views that would see it.
    #[inline]
    pub fn new(
        target: &'a NodeRef,
        place: &'a Layout,
        references: usize,
        unwritten: usize,
        may_taint: impl FnOnce() -> bool,
    ) -> Option<Self> {
        let buffer = buffer_of(target);
        if target.reference_count() != 1 || !buffer.is_writable() || target.layout.may_repeat() {
            return None;
        }
        let element_size = target.dtype.size();
        let references = 1 + references;
        let may_taint = Arc::strong_count(buffer) != references && may_taint();
        let writer = Writer { buffer, place, element_size, references, may_taint };
        let claim =
            Self { target, writer, overlaps: writer.overlaps(most_searched_views(buffer.len()))? };
        let views = claim.overlaps.len();
        let evicted = || claim.evictions().fold(0, |sum, part| part.len().saturating_add(sum));
        (views == 0 || prefers_eviction(views, evicted(), unwritten, element_size)).then_some(claim)
    }

    /// The elements that are to be copied for each view.
    pub fn evictions(&self) -> impl Iterator<Item = Layout> {
        self.overlaps.iter().map(|view| view.layout.without_broadcasts())
    }

    /// Evicts the views, and puts the current stream after every use of the buffer so far. It says
    /// whether the write may go ahead, which another thread can prevent.
    #[inline]
    pub fn take(self) -> Result<bool> {
        let buffer = self.writer.buffer;
        Ok((self.overlaps.is_empty() || self.evict()?) && buffer.order_for_writing().is_ok())
    }

    #[cold]
    fn evict(self) -> Result<bool> {
        let size = self.writer.element_size;
        let mut copies = Vec::new();
        for view in self.overlaps {
            let part = view.layout.without_broadcasts();
            let part = Node::stored(self.target.dtype, part, self.writer.buffer.clone());
            let copy = evaluate_one(&graph::copy(part))?;
            note_copy(copy.layout.len() * size, self.writer.place.len() * size);
            let copy: Elements =
                (buffer_of(&copy).clone(), copy.layout.broadcast(&view.layout.shape)?);
            copies.push((view, copy));
        }
        Ok(self.writer.evict(copies))
    }
}

/// Whether nothing else holds any of an array's buffer, so that it can be written as it is. If so,
/// the current stream is ready to write it.
pub(crate) fn is_writable(array: &NodeRef) -> bool {
    let Some(buffer) = array.buffer() else { return false };
    let is_alone = array.reference_count() == 1 && Arc::strong_count(buffer) == 1;
    // Whoever let go of the buffer last has finished queueing their reads.
    std::sync::atomic::fence(std::sync::atomic::Ordering::Acquire);
    is_alone
        && array.is_anchored()
        && !array.layout.may_repeat()
        && buffer.try_acquire_for_writing()
}

/// Anchors an array, and replaces it by a row-major copy unless it [is writable](is_writable) and has
/// a layout that suits. Its whole buffer can then be handed to another library.
pub(crate) fn make_unshared(array: &mut NodeRef, suits: impl Fn(&Layout) -> bool) -> Result<()> {
    array.refuse_split()?;
    array.anchor();
    if is_writable(array) && suits(&array.layout) { Ok(()) } else { copy_whole(array, usize::MAX) }
}

/// Like [`make_unshared`], for a kernel that writes at most `written` of the array's elements. The
/// kernel may fault, so all the views of the buffer are evicted, if that costs less than a copy.
pub(crate) fn make_writable(
    array: &mut NodeRef,
    written: usize,
    suits: impl Fn(&Layout) -> bool,
) -> Result<()> {
    array.refuse_split()?;
    array.anchor();
    let len = array.layout.len();
    if len == 0 {
        return make_unshared(array, suits);
    }
    let claim = Claim::new(array, &array.layout, 0, len, || true).filter(|_| suits(&array.layout));
    if claim.map_or(Ok(false), Claim::take)? { Ok(()) } else { copy_whole(array, written) }
}

fn copy_whole(array: &mut NodeRef, written: usize) -> Result<()> {
    *array = evaluate_one(&graph::copy(array.clone()))?;
    let size = array.dtype.size();
    note_copy(array.layout.len() * size, written.min(array.layout.len()) * size);
    Ok(())
}
