//! Sends the result of a plan for [`Goal::Write`](super::Goal::Write) into an existing array.

use std::cell::Cell;

use super::{KernelStage, Plan, Resize, Slot, Stage};
use crate::ir::Opcode;
use crate::layout::{Dims, Layout};

/// Elements that a stage reads from an array that exists already, which may be the write's target.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Read {
    pub slot: usize,
    /// The positions from the slot's base. It is `None` if they are computed as the kernel runs, or
    /// count elements of another size than the written ones.
    pub layout: Option<Layout>,
    /// Whether the strides are those of the write. If the first elements are the same too, each
    /// thread reads just the elements that it writes.
    is_in_step: bool,
    /// The last distance from the base to the written place, the free length then, and whether they
    /// raced. Slices mostly move together, so a loop searches for an overlap once.
    last_answer: Cell<Option<(isize, Option<usize>, bool)>>,
}

impl Read {
    /// Whether one thread might read an element that another writes, if the slot's base and the
    /// written `place` are in one buffer, and the base is at this position there. `place` must have
    /// the strides that were planned for, and the shape too, once that has been resized.
    #[inline]
    pub fn races_with(&self, base: isize, place: &Layout, resize: Option<Resize>) -> bool {
        let (distance, length) = (place.offset - base, resize.map(|resize| resize.to));
        match self.last_answer.get() {
            Some((last, last_length, races)) if (last, last_length) == (distance, length) => races,
            _ => {
                let races = self.layout.clone().is_none_or(|mut layout| {
                    resize.inspect(|resize| resize.layout(&mut layout));
                    layout.offset += base;
                    !(self.is_in_step && layout.offset == place.offset) && layout.may_overlap(place)
                });
                self.last_answer.set(Some((distance, length, races)));
                races
            }
        }
    }

    fn new(slot: usize, layout: Option<&Layout>, is_in_step: bool) -> Self {
        Self { slot, layout: layout.cloned(), is_in_step, last_answer: Cell::new(None) }
    }
}

impl Plan {
    pub fn last_kernel(&mut self) -> &mut KernelStage {
        match self.stages.last_mut() {
            Some(Stage::Kernel(kernel)) => kernel,
            _ => unreachable!("a write ends with a kernel"),
        }
    }

    /// What the last kernel reads while it writes elements of `size` bytes with the strides of `place`.
    pub fn reads_of_last_kernel(&self, place: &Layout, size: usize) -> Vec<Read> {
        let Some(Stage::Kernel(kernel)) = self.stages.last() else {
            unreachable!("a write ends with a kernel")
        };
        let mut place = place.clone();
        place.extend_to(&kernel.operands[0].layout.shape);
        let reads = kernel.tape.inputs().zip(&kernel.operands).filter_map(|(input, operand)| {
            let slot = operand.slot.filter(|&slot| self.exists(slot))?;
            let is_known = !matches!(input.opcode, Opcode::Address | Opcode::Halo)
                && input.dtype.size() == size;
            let is_in_step = operand.layout.non_unit_axes().eq(place.non_unit_axes());
            Some(Read::new(slot, is_known.then_some(&operand.layout), is_in_step))
        });
        reads.collect()
    }

    /// What the primitive before the last kernel reads, if there is one. It might write the target
    /// itself, in any order.
    pub fn reads_of_last_primitive(&self, size: usize) -> Vec<Read> {
        let [.., Stage::Primitive(primitive), _] = &self.stages[..] else { return Vec::new() };
        let inputs = primitive.inputs.iter();
        let inputs = inputs.filter(|(_, slot, layout)| self.exists(*slot) && layout.len() != 0);
        let reads = inputs.map(|(dtype, slot, layout)| {
            Read::new(*slot, (dtype.size() == size).then_some(layout), false)
        });
        reads.collect()
    }

    /// Whether a kernel has a check that can fail, as a user's function may.
    pub fn may_fault(&self) -> bool {
        self.stages.iter().any(|stage| match stage {
            Stage::Kernel(kernel) => kernel.tape.reports(),
            Stage::Primitive(primitive) => primitive.application.primitive.reports(),
            Stage::Upload(_) => false,
        })
    }

    pub(super) fn exists(&self, slot: usize) -> bool {
        matches!(self.slots[slot], Slot::Existing { .. })
    }

    /// Has the last kernel write at `place`, from a base with this alignment. If `may_skip_copy`, a
    /// primitive whose result that kernel only copies may write there instead.
    pub fn redirected(mut self, alignment: usize, mut place: Layout, may_skip_copy: bool) -> Self {
        let slot = self.results[0].0;
        self.slots[slot] = Slot::Existing { alignment };
        self.may_skip_last_copy = may_skip_copy;
        let operands = &mut self.last_kernel().operands;
        if let Some(output) = operands.iter_mut().rfind(|operand| operand.slot == Some(slot)) {
            place.extend_to(&output.layout.shape);
            output.layout = place;
        }
        self
    }

    /// Has the last kernel also copy a border from an array's old buffer, which takes the next slot.
    /// That slot's base is the array's first element.
    pub fn with_border(mut self, border: Border) -> Self {
        let copy = BorderCopy { border, from: self.slots.len() };
        // A border is copied an element at a time.
        self.slots.push(Slot::Existing { alignment: 1 });
        self.last_kernel().border = Some(copy.into());
        self
    }
}

/// The elements of a row-major array that lie outside a box, which a write to that box must keep.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Border {
    /// The array's shape.
    pub shape: Dims,
    /// The index of the box's first element.
    pub start: Dims,
    /// The box's shape.
    pub len: Dims,
}

impl Border {
    /// The border around a slice of an array, or `None` if the slice has gaps.
    pub fn around(shape: &[usize], slice: &Layout) -> Option<Self> {
        let whole = Layout::contiguous(shape);
        let index_of = |position: isize| -> Dims {
            let axes = whole.strides.iter().zip(shape);
            axes.map(|(stride, extent)| (position / stride) as usize % extent).collect()
        };
        let (low, high) = slice.bounds();
        let start = index_of(low);
        let ends = start.iter().zip(index_of(high));
        let len: Dims = ends.map(|(&first, last)| (last + 1).saturating_sub(first)).collect();
        let is_box = len.iter().product::<usize>() == slice.len();
        is_box.then_some(Self { shape: whole.shape, start, len })
    }

    pub fn elements(&self) -> usize {
        self.shape.iter().product::<usize>() - self.len.iter().product::<usize>()
    }

    /// The border as boxes: those on either side of the box along the first axis, then what is left
    /// along the second, and so on.
    pub fn slabs(&self) -> Vec<Layout> {
        let mut rest = Layout::contiguous(&self.shape);
        let mut slabs = Vec::new();
        for (axis, &extent) in self.shape.iter().enumerate() {
            let start = self.start[axis];
            let end = start + self.len[axis];
            slabs.extend([rest.narrowed(axis, 0, start), rest.narrowed(axis, end, extent - end)]);
            rest = rest.narrowed(axis, start, end - start);
        }
        slabs.retain(|slab| slab.len() != 0);
        slabs
    }
}

/// A border that a kernel copies besides doing its own work.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct BorderCopy {
    pub border: Border,
    /// The slot of the array in its old buffer.
    pub from: usize,
}
