//! The loops of a stage that reduces or scans.

use std::cmp::Reverse;
use std::ops::Range;

use crate::ir::{Opcode, Tape};
use crate::layout::{AxisSet, Layout, LoopNest};
use crate::plan::KernelStage;
use crate::plan::heuristics::lanes::loop_to_interleave;
use crate::plan::schedule::operand::LoopOperand;

/// A stage's loops, divided into those that go from row to row and those that run along a row.
pub(in crate::plan) struct RowLoops {
    pub nest: LoopNest,
    /// The operand whose order in memory the loops follow.
    pub lead: usize,
    /// Whether the loops from row to row are the inner ones, as they are if the lead operand's
    /// neighbours in memory belong to different rows.
    pub interleaved: bool,
    /// The loops of `nest` that run along a row.
    pub along: Range<usize>,
    /// Whether the loops meet a row's elements in row-major order.
    pub are_row_major: bool,
    /// The number of rows.
    pub count: usize,
    /// The number of elements in a row.
    pub len: usize,
}

impl RowLoops {
    /// If `keeps_order`, a row is visited in row-major order, wherever its elements are in memory.
    /// If `has_lanes`, the loops are for [`lanes`](super::lanes), which may interleave any rows.
    pub fn new(tape: &Tape, stage: &KernelStage, keeps_order: bool, has_lanes: bool) -> Self {
        let lead = lead_operand(tape, stage);
        let axes = 0..stage.operands[0].layout.shape.len();
        let kept_axes = axes.filter(|&axis| !stage.rows.contains(axis)).collect();
        let mut rows = nest_without(stage, stage.rows, Some(lead));
        let columns = nest_without(stage, kept_axes, (!keeps_order).then_some(lead));

        let [row_step, column_step] =
            [&rows, &columns].map(|nest| nest.inner_stride(lead).unsigned_abs());
        // Sliding windows are contiguous both ways. Threads then run along whichever is longer.
        let is_denser = (row_step, Reverse(rows.len())) < (column_step, Reverse(columns.len()));
        let mut interleaved = row_step != 0 && (column_step == 0 || is_denser);
        if has_lanes
            && !interleaved
            && !keeps_order
            && let Some(long) = loop_to_interleave(&rows, columns.len(), tape.state_bytes())
        {
            rows.move_inwards(long);
            interleaved = true;
        }
        let origins = stage.operands.iter().map(|operand| operand.layout.offset);
        let nest = match interleaved {
            true => columns.around(&rows, origins),
            false => rows.around(&columns, origins),
        };
        let along = if interleaved { 0..columns.rank() } else { rows.rank()..nest.rank() };

        // The lead operand's order is row-major if its strides fall from axis to axis, and the last
        // of them is not negative.
        let layout = &stage.operands[lead].layout;
        let moving = stage.rows.iter().filter(|&axis| layout.shape[axis] > 1);
        let steps = moving.map(|axis| layout.strides[axis]).chain([0]);
        let are_row_major = keeps_order || steps.is_sorted_by(|outer, inner| outer >= inner);
        Self {
            nest,
            lead,
            interleaved,
            along,
            are_row_major,
            count: rows.len(),
            len: columns.len(),
        }
    }

    /// With vectors of `width` elements: the number of thread groups, and of vectors for each group.
    pub fn groups_and_vectors(&self, width: usize) -> (usize, usize) {
        match self.interleaved {
            true => (self.count / width, self.len),
            false => (self.count, self.len / width),
        }
    }

    /// Whether the loops visit each of an operand's elements more than once.
    pub fn repeats(&self, operand: &LoopOperand) -> bool {
        let mut loops = operand.strides.iter().zip(&self.nest.extents);
        loops.any(|(&stride, &extent)| stride == 0 && extent > 1)
    }

    /// Whether an operand is constant along each row.
    pub fn is_row_invariant(&self, operand: &LoopOperand) -> bool {
        operand.strides[self.along.clone()].iter().all(|&stride| stride == 0)
    }
}

/// The operand that covers the most memory, or the first of several such.
pub(super) fn lead_operand(tape: &Tape, stage: &KernelStage) -> usize {
    let loaded = tape
        .inputs()
        .map(|input| if input.opcode == Opcode::Load { input.dtype.size() } else { 0 });
    // In a loop over slices, a result for each row would outweigh short rows in some turns only.
    let ignores_outputs = stage.is_sliced && stage.per_row;
    let stored = tape.output_types().map(|dtype| if ignores_outputs { 0 } else { dtype.size() });
    let sizes = loaded.chain(stored);
    let covered = sizes.zip(&stage.operands).map(|(size, operand)| {
        let axes = operand.layout.non_unit_axes().filter(|&(_, stride)| stride != 0);
        axes.fold(size, |bytes, (extent, _)| bytes.saturating_mul(extent))
    });
    let largest = covered.enumerate().max_by_key(|&(number, bytes)| (bytes, Reverse(number)));
    largest.map_or(0, |(number, _)| number)
}

/// The loops over all axes but `axes`, in the order of the operand `lead`, or else row-major.
pub(super) fn nest_without(stage: &KernelStage, axes: AxisSet, lead: Option<usize>) -> LoopNest {
    let shape = axes.collapse(&stage.operands[0].layout.shape);
    let layouts = stage
        .operands
        .iter()
        .map(|operand| Layout { shape: shape.clone(), ..operand.layout.clone() });
    let layouts: Vec<_> = layouts.collect();
    LoopNest::new(lead.map_or(&Layout::contiguous(&shape), |lead| &layouts[lead]), layouts.iter())
}
