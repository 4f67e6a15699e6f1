//! Plans that serve a range of lengths, so that a loop over growing slices is not planned in each turn.
//!
//! In `y[i] -= a[i, :i] @ x[:i]`, every node has one element, or one axis of length `i`. Such a graph has
//! a *free length*, if it is small enough for general kernels. Its key holds only the power of two
//! above that length, since no choice of the planner changes in between.
//!
//! The length then shows in a plan in three ways, which [`Resize`] knows: as an extent, as the size of a
//! temporary, and in the position of a first element. That position is 0, or else a whole number of
//! times the distance to the last element, because an array or a loop runs backwards.

use super::heuristics::general::{MAX_FREE_LENGTH, MIN_FREE_LENGTH, allows_free_length};
use super::schedule::NARROW_INDEX_LIMIT;
use super::{KernelStage, Plan, Slot, Stage, StoreReason};
use crate::device::Buffer;
use crate::graph::{Node, NodeKind};
use crate::layout::Layout;

/// Stands in the key for the length that may be free. No extent is so large.
const FREE: usize = usize::MAX;

/// Finds out, while a graph's key is being written, whether the graph has a free length.
#[derive(Default)]
pub(super) struct LengthFinder {
    /// The first extent so far that is long enough to be free, or 0.
    length: usize,
    /// Whether something so far makes the plan depend on that extent.
    is_fixed: bool,
    reduces: bool,
}

impl LengthFinder {
    pub fn fix(&mut self) {
        self.is_fixed = true;
    }

    /// The key's word for one of a node's extents.
    #[inline(always)]
    pub fn word_for(&mut self, extent: usize) -> usize {
        if extent >= MIN_FREE_LENGTH && (self.length == 0 || self.length == extent) {
            self.length = extent;
            return FREE;
        }
        self.is_fixed |= extent != 1;
        extent
    }

    #[inline(always)]
    pub fn note_array(&mut self, buffer: &Buffer, layout: &Layout, size: usize) {
        self.is_fixed |= layout.shape.len() > 1 || may_need_wide_index(buffer, size);
    }

    /// Notes a node that is not an array.
    #[inline(always)]
    pub fn note(&mut self, node: &Node) {
        let Layout { shape, strides, offset } = &node.layout;
        let is_plain = match node.kind {
            // Its shape follows from those of its inputs.
            NodeKind::Compute(_) => return,
            NodeKind::Constant(_) => true,
            NodeKind::Reduce(..) | NodeKind::Scan(..) => {
                self.reduces = true;
                true
            }
            NodeKind::View | NodeKind::Iota => {
                *offset == 0 && matches!(strides[..], [] | [0] | [1])
            }
            _ => false,
        };
        self.is_fixed |= !is_plain || shape.len() > 1;
    }

    /// The free length if there is one, and the word with which the key must end.
    #[inline]
    pub fn finish(&self, has_parts: bool) -> (Option<usize>, usize) {
        match !self.is_fixed && allows_free_length(self.length, self.reduces, has_parts) {
            true => (Some(self.length), FREE - self.length.next_power_of_two()),
            false => (None, self.length),
        }
    }
}

/// Whether a kernel's indices into a buffer may need 64 bits at one length, and not at another.
#[inline(always)]
pub(super) fn may_need_wide_index(buffer: &Buffer, element_size: usize) -> bool {
    buffer.len() > NARROW_INDEX_LIMIT.saturating_mul(element_size)
}

/// A change of a plan's free length to another that has the same key.
#[derive(Clone, Copy)]
pub(crate) struct Resize {
    from: usize,
    pub to: usize,
}

impl Resize {
    /// `None` if nothing would change.
    #[inline]
    pub fn between(planned: Option<usize>, wanted: Option<usize>) -> Option<Self> {
        planned.zip(wanted).filter(|(from, to)| from != to).map(|(from, to)| Self { from, to })
    }

    /// The changes to the shortest and the longest length that may have the same key as this one.
    pub fn to_limits(from: usize) -> [Self; 2] {
        let most = from.next_power_of_two();
        [most / 2 + 1, most.min(MAX_FREE_LENGTH)].map(|to| Self { from, to })
    }

    /// A position, in elements or in bytes.
    #[inline]
    pub fn position(self, position: isize) -> isize {
        position / (self.from as isize - 1) * (self.to as isize - 1)
    }

    /// The size of a temporary. One number has fewer bytes than a free length has elements.
    #[inline]
    pub fn bytes(self, bytes: usize) -> usize {
        if bytes < self.from { bytes } else { bytes / self.from * self.to }
    }

    pub fn layout(self, layout: &mut Layout) {
        layout.offset = self.position(layout.offset);
        layout.shape.iter_mut().filter(|extent| **extent > 1).for_each(|extent| *extent = self.to);
    }

    pub fn slot(self, slot: &mut Slot) {
        if let Slot::New(bytes) = slot {
            *bytes = self.bytes(*bytes);
        }
    }

    pub fn stage(self, stage: &mut KernelStage) {
        stage.operands.iter_mut().for_each(|operand| self.layout(&mut operand.layout));
    }
}

impl Plan {
    /// Makes this the plan for another graph with the same key, which has this free length.
    pub fn resize(&mut self, length: Option<usize>) {
        let Some(resize) = Resize::between(self.free_length, length) else { return };
        self.free_length = length;
        self.slots.iter_mut().for_each(|slot| resize.slot(slot));
        self.results.iter_mut().for_each(|(_, layout)| resize.layout(layout));
        self.kernels().for_each(|kernel| resize.stage(kernel));
    }

    /// Drops the reasons for storing values, some of which name the length. Only `explain` shows them.
    pub fn forget_reasons(&mut self) {
        self.kernels().for_each(|kernel| kernel.reason = StoreReason::default());
    }

    fn kernels(&mut self) -> impl Iterator<Item = &mut KernelStage> {
        self.stages.iter_mut().filter_map(|stage| match stage {
            Stage::Kernel(kernel) => Some(kernel),
            _ => None,
        })
    }
}
