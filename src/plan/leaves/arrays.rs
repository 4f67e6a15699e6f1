//! Gives each array of a graph a slot, and the slot a base.
//!
//! Views that start at different elements get a slot each, even if they share a buffer. So the key
//! holds no array's offset, and a loop over moving slices is planned once. The exception is a graph
//! with a [shift](Contents::SHIFT), as in a stencil of a stencil. Planning that makes new views, and
//! loads once those that coincide. All the views of a buffer then share a slot, and the key holds the
//! distances between them. So it does for a large stencil, whose slices are staged together.

use std::sync::Arc;

use super::Leaves;
use crate::device::Buffer;
use crate::dtype::DType;
use crate::graph::{self, Contents, Node};
use crate::layout::Layout;
use crate::plan::heuristics::general::rough_buffer_bytes;
use crate::plan::heuristics::windows::MIN_SLICES;
use crate::plan::{ALIGNMENT, Base, PlanKey, Slot, lowest_position};

/// What tells one slot's arrays from another's: the buffer's address, the size of an element, and the
/// position of the first one unless all the buffer's views share the slot.
pub(super) type SlotKey = (usize, usize, isize);

impl Leaves {
    /// Whether all the views of a buffer have one slot.
    pub(super) fn shares_slots(&self) -> bool {
        self.contents.has(Contents::SHIFT)
    }

    /// Whether enough slots lie in one buffer to be a stencil that is worth staging.
    #[inline]
    pub(super) fn has_many_slices(&self) -> bool {
        let buffers = || self.bases.iter().flatten().map(|base| Arc::as_ptr(&base.buffer));
        self.bases.len() >= MIN_SLICES
            && !self.is_small
            && buffers()
                .any(|buffer| buffers().filter(|&other| other == buffer).count() >= MIN_SLICES)
    }

    #[inline]
    fn slot_key(&self, buffer: &Arc<Buffer>, layout: &Layout, size: usize) -> SlotKey {
        (Arc::as_ptr(buffer).addr(), size, if self.shares_slots() { 0 } else { layout.offset })
    }

    #[inline]
    pub(super) fn add_array(
        &mut self,
        dtype: DType,
        buffer: Arc<Buffer>,
        layout: &Layout,
        key: &mut PlanKey,
    ) {
        let size = dtype.size();
        let shares_slots = self.shares_slots();
        self.length_finder.note_array(&buffer, layout, size);
        let is_part = layout.len().saturating_mul(size) < buffer.len();
        self.has_parts |= is_part;
        let size_class = rough_buffer_bytes(&buffer).trailing_zeros() as usize;
        let slot =
            self.slots.get_or_insert(self.slot_key(&buffer, layout, size), || self.bases.len());
        let base = if slot < self.bases.len() {
            self.base(slot)
        } else {
            let mut position = lowest_position(layout);
            if shares_slots {
                // From an aligned base, the planner can tell the alignment of every view.
                position -= position.rem_euclid((ALIGNMENT / size.max(1)).max(1) as isize);
            }
            self.bases.push(Some(Base::at(buffer, position, size)));
            self.base(slot)
        };
        let alignment = self.claimed_alignment(base.address(), layout, size, is_part);
        let distance = layout.offset.wrapping_mul(size as isize).wrapping_sub(base.bytes);
        let word_for = |extent| self.length_finder.word_for(extent);
        graph::write_array_signature(dtype, layout, &mut key.words, word_for);
        // Otherwise the distance follows from the layout of the slot's first array.
        let distance = if shares_slots { distance as usize } else { 0 };
        key.add([slot << 16 | size_class << 8 | alignment, distance]);
        match self.alignments.get_mut(slot) {
            Some(claimed) => *claimed = (*claimed).max(alignment as u8),
            None => self.alignments.push(alignment as u8),
        }
    }

    /// The alignment that the plan is told of, for some elements whose base is at this address. Where it
    /// cannot matter, they claim no more than their own size gives, so that a loop over slices has one
    /// plan and not one for each alignment.
    #[inline]
    pub fn claimed_alignment(
        &self,
        address: usize,
        layout: &Layout,
        size: usize,
        is_part: bool,
    ) -> usize {
        let is_small_slice = is_part && self.is_small;
        let has_runs = || layout.non_unit_axes().any(|(_, stride)| stride.abs() == 1);
        let matters = self.contents.has(Contents::PRIMITIVE)
            || self.shares_slots()
            || !is_small_slice && has_runs();
        let limit = if matters { ALIGNMENT } else { ALIGNMENT | size };
        1 << (address | limit).trailing_zeros()
    }

    #[inline]
    pub fn base(&self, slot: usize) -> &Base {
        self.bases[slot].as_ref().expect("the plan has not run yet")
    }

    /// A plan's first slots, which are the arrays'.
    pub(in crate::plan) fn slots(&self) -> impl Iterator<Item = Slot> {
        self.alignments.iter().map(|&alignment| Slot::Existing { alignment: alignment.into() })
    }

    /// The slot of an array that is being planned, and its layout from that slot's base.
    pub(in crate::plan) fn locate(&self, array: &Node) -> (usize, Layout) {
        let buffer = array.buffer().expect("an array is stored");
        let size = array.dtype.size();
        let Some(slot) = self.slots.get(self.slot_key(buffer, &array.layout, size)) else {
            assert_eq!(array.layout.len(), 0, "only views that share a slot give new ones");
            let is_its_own = |slot: &usize| Arc::ptr_eq(&self.base(*slot).buffer, buffer);
            let slot = (0..self.bases.len()).find(is_its_own).expect("the passes add no buffer");
            return (slot, Layout::contiguous(array.shape()));
        };
        (slot, array.layout.shifted(-self.base(slot).position(size)))
    }
}
