//! The schedule of a kernel that reduces or scans on the CPU device, for `kernels/cpu/lanes.h`.
//!
//! Take `x.sum(0)`, where `x` has shape (4096, 2048). Its 2048 rows are interleaved, so with 1024 lanes
//! there are two blocks, each of which adds its half of one line of `x` after another to 1024 sums. Two
//! blocks would leave cores idle, so the rows are also split, as [`partition`](super::partition) explains.

use super::{RowProblem, operand_bits};
use crate::device::Grid;
use crate::ir::{Access, RowTraversal, Traversal};
use crate::plan::schedule::operand::LoopOperand;
use crate::plan::schedule::{Launch, Split};

/// The choices of this schedule.
pub(in crate::plan) struct LaneChoices {
    /// A power of two. Along a row it is 1 or at least 64, and must be 1 if the problem is serial.
    pub lanes: u16,
    /// Whether the kernel assumes nothing about the operands' strides.
    pub any_strides: bool,
    /// The number of blocks among which the rows are divided.
    pub blocks: usize,
    /// The most blocks that share each row. It must be 1 if the problem is serial.
    pub splits: usize,
}

pub(super) fn launch(problem: &RowProblem, choices: LaneChoices) -> Launch {
    let RowProblem { loops, operands, passes, state_bytes, per_row, .. } = *problem;
    let LaneChoices { lanes, any_strides, blocks, splits } = choices;
    debug_assert!(!problem.is_serial || splits == 1 && (loops.interleaved || lanes == 1));
    let len = loops.len.div_ceil(splits);
    let count = loops.len.div_ceil(len);
    let partial_bytes = count * loops.count * state_bytes;
    let traversal = Traversal::Rows(RowTraversal {
        row_rank: (loops.nest.rank() - loops.along.len()) as u8,
        group_size: 1,
        width: 1,
        unroll: 1,
        interleaved: loops.interleaved,
        per_row,
        // One kernel serves every length, so a lane may have any number of terms.
        wide_sums: true,
        ascending_indices: problem.has_ascending_indices(),
        row_invariant: operand_bits(operands, |operand| loops.is_row_invariant(operand)),
        lanes: Some(lanes),
        ..RowTraversal::default()
    });
    let access = |operand: &LoopOperand| match any_strides {
        true => Access::Strided,
        false => operand.access(1, false),
    };
    let work = loops.count.div_ceil(blocks).saturating_mul(len);
    Launch {
        traversal,
        access: operands.iter().map(access).collect(),
        grid: Grid::new((blocks, count), 1).with_thread_work(work),
        split: (count > 1).then_some(Split { len, count, passes, partial_bytes }),
    }
}
