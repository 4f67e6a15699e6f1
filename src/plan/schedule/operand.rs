//! What a schedule needs to know about each operand: its strides along the loops, its alignment, and
//! so the ways in which it can be read or written.

use smallvec::SmallVec;

use crate::ir::{Access, MAX_VECTOR_BYTES, OffsetInput, Opcode, Tape};
use crate::layout::LoopNest;
use crate::plan::{ALIGNMENT, KernelStage, Slot};

/// The size of the words from which an [`Access::Shifted`] vector is put together.
const WORD_BYTES: usize = 4;

/// An operand, as a loop nest visits it.
#[derive(Clone, Copy)]
pub(in crate::plan) struct LoopOperand<'a> {
    /// The size of an element in bytes.
    pub size: usize,
    /// The stride along each loop, in elements.
    pub strides: &'a [isize],
    pub is_output: bool,
    /// False for strings and records.
    pub is_number: bool,
    /// False for a counter, whose elements are their own positions.
    has_memory: bool,
    /// A number that is aligned no better than the address of the first element visited. A counter
    /// counts as an array at address 0.
    address: usize,
    /// Whether the operand's position in memory is the count of elements visited so far.
    is_flat: bool,
}

impl LoopOperand<'_> {
    /// The stride along the innermost loop.
    pub fn inner_stride(&self) -> isize {
        self.strides[self.strides.len() - 1]
    }

    /// The operand as the other loops visit it, if `depth` elements of the innermost make one cell.
    pub fn by_cells(&self, depth: usize) -> Self {
        Self { strides: &self.strides[..self.strides.len() - usize::from(depth > 1)], ..*self }
    }

    /// Whether the operand is one element throughout the kernel.
    pub fn is_uniform(&self) -> bool {
        self.strides.iter().all(|&stride| stride == 0)
    }

    /// Whether the operand repeats along some loop, which usually leaves it small enough to cache.
    pub fn is_broadcast(&self) -> bool {
        self.strides.contains(&0)
    }

    /// Whether the operand reads or writes new memory as the loops advance.
    pub fn moves_memory(&self) -> bool {
        self.has_memory && !self.is_uniform()
    }

    /// The best correct access to vectors of `width` elements. `width` must be at most
    /// [`max_vector_width`]. `crosses_rows` says whether a vector may hold parts of two rows.
    pub fn access(&self, width: usize, crosses_rows: bool) -> Access {
        let bytes = self.size * width;
        let is_aligned = width == 1 || self.address.is_multiple_of(bytes);
        let outer = &self.strides[..self.strides.len() - 1];
        let rows_are_aligned =
            is_aligned && outer.iter().all(|stride| stride % width as isize == 0);
        match self.inner_stride() {
            _ if self.is_uniform() => Access::Uniform,
            _ if self.is_flat && is_aligned => Access::Flat,
            0 => Access::Splat,
            1 if rows_are_aligned && !crosses_rows => Access::Row,
            1 if self.can_shift(width) => Access::Shifted,
            _ => Access::Strided,
        }
    }

    /// The same, except that an input's access holds wherever its elements start.
    pub fn unaligned_access(&self, width: usize, crosses_rows: bool) -> Access {
        match self.access(width, crosses_rows) {
            aligned @ (Access::Flat | Access::Row) if self.is_output => aligned,
            Access::Flat | Access::Row if self.can_shift(width) => Access::Shifted,
            Access::Flat | Access::Row => Access::Strided,
            other => other,
        }
    }

    fn can_shift(&self, width: usize) -> bool {
        self.has_memory
            && !self.is_output
            && self.size < WORD_BYTES
            && (self.size * width).is_multiple_of(WORD_BYTES)
    }
}

/// The stage's inputs and then its outputs.
pub(super) fn loop_operands<'a>(
    tape: &Tape,
    stage: &KernelStage,
    slots: &[Slot],
    nest: &'a LoopNest,
) -> SmallVec<[LoopOperand<'a>; 8]> {
    let inputs = tape.inputs().map(|input| (input.dtype, false));
    let roles = inputs.chain(tape.output_types().map(|dtype| (dtype, true)));
    let operands = roles.zip(&stage.operands).enumerate();
    let operands = operands.map(|(number, ((dtype, is_output), operand))| {
        let size = dtype.size();
        let base = operand.slot.map(|slot| slots[slot].alignment() % ALIGNMENT);
        let offset = nest.offsets[number].wrapping_mul(size as isize);
        LoopOperand {
            size,
            strides: nest.strides(number),
            is_output,
            is_number: dtype.is_number(),
            has_memory: base.is_some(),
            address: base.unwrap_or(0) | offset as usize,
            is_flat: stage.rows.is_empty() && nest.is_flat(number),
        }
    });
    operands.collect()
}

/// How many elements of the widest contiguous operand one instruction can move. It is 1 if no
/// operand is contiguous, and 0 for a record that is larger than any vector.
pub(in crate::plan) fn elements_per_access(operands: &[LoopOperand]) -> usize {
    let contiguous = operands.iter().filter(|each| each.moves_memory() && each.inner_stride() == 1);
    contiguous.map(|operand| operand.size).max().map_or(1, |widest| MAX_VECTOR_BYTES / widest)
}

/// The most elements that a vector may have, which is a power of two. Only numbers form vectors.
pub(in crate::plan) fn max_vector_width(operands: &[LoopOperand]) -> usize {
    if operands.iter().all(|operand| operand.is_number) { elements_per_access(operands) } else { 1 }
}

/// Finds the inputs that lie one element past an earlier input, as the terms of a fold often do.
/// Each input of such a sequence is addressed from the first one.
pub(super) fn offset_inputs(
    tape: &Tape,
    stage: &KernelStage,
    nest: &LoopNest,
    access: &[Access],
) -> Vec<OffsetInput> {
    let mut found: Vec<OffsetInput> = Vec::new();
    if !tape.folds() {
        return found;
    }
    let inputs: Vec<_> = tape.inputs().collect();
    let is_strided_load =
        |&input: &usize| inputs[input].opcode == Opcode::Load && access[input].has_strides();
    for input in (0..inputs.len()).filter(is_strided_load) {
        let is_just_before = |&other: &usize| {
            inputs[other] == inputs[input]
                && stage.operands[other].slot == stage.operands[input].slot
                && nest.strides(other) == nest.strides(input)
                && nest.offsets[other] + 1 == nest.offsets[input]
                && access[other].has_strides()
        };
        if let Some(before) = (0..input).rfind(is_just_before) {
            found.push(match found.iter().find(|earlier| earlier.input == before) {
                Some(earlier) => OffsetInput { input, distance: earlier.distance + 1, ..*earlier },
                None => OffsetInput { input, base: before, distance: 1 },
            });
        }
    }
    found
}
