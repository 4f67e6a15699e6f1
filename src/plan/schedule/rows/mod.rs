//! The schedule of a kernel that reduces or scans. A row is the set of elements that one reduction or
//! scan combines, and a thread group takes each row, one tile at a time.
//!
//! Take `&x - x.max(Keep(1))` in `f32`, where `x` has shape (100, 1000). There are 100 rows, each of
//! 250 vectors of 4 elements. Say that a group has 64 threads, each of which takes 4 vectors at a
//! time, and that a block has 256 threads. A block then holds 4 groups, so there are 25 blocks. A
//! tile has 256 vectors, so a row is one partial tile, and it is resident: each thread loads its
//! vectors once, the group finds the maximum through shuffles and shared memory, and each thread
//! subtracts that from what it holds. With 2 vectors at a time, a row would be two tiles, and would
//! be read once for the maximum and again for the subtraction.
//!
//! In `x.max(0)`, the 1000 rows are the matrix's columns, and are interleaved in memory. A vector
//! then holds one element of each of 4 rows, a group takes all 4 of them, and neighbouring threads
//! belong to different groups, so that loads are still coalesced.

pub(in crate::plan) mod lanes;
pub(in crate::plan) mod loops;
pub(in crate::plan) mod pairs;
pub(in crate::plan) mod partition;

use super::forced::{ForcedSchedule, power_of_two_within};
use super::operand::{LoopOperand, loop_operands, max_vector_width};
use super::{Launch, Split};
use crate::codegen::MAX_STATIC_SHARED_BYTES;
use crate::device::{Grid, Profile};
use crate::ir::{Access, MAX_STATE_BYTES, RowTraversal, Tape, Traversal};
use crate::layout::LoopNest;
use crate::plan::heuristics;
use crate::plan::{KernelStage, Slot};
use loops::RowLoops;
use partition::{Grouping, Partition};

/// The facts about a stage that decide which schedules are correct for it, and which are fast.
pub(in crate::plan) struct RowProblem<'a> {
    pub tape: &'a Tape,
    pub loops: &'a RowLoops,
    pub operands: &'a [LoopOperand<'a>],
    /// The number of the tape's [passes](Tape::passes).
    pub passes: usize,
    /// The size of one row's accumulators.
    pub state_bytes: usize,
    /// Whether the outputs have one element for each row.
    pub per_row: bool,
    /// Whether one thread must take a whole row, from its first element to its last.
    pub is_serial: bool,
    /// See [`KernelStage::is_sliced`].
    pub is_sliced: bool,
}

/// The choices of this schedule. [`RowTraversal`] explains those that it shares.
pub(in crate::plan) struct RowChoices {
    pub grouping: Grouping,
    pub partition: Partition,
    /// Whether the kernel assumes nothing about the length of a row, so that it serves every length.
    /// With vectors of one element, it assumes nothing about the operands' strides either.
    pub any_length: bool,
    /// Whether such a kernel, with vectors along its rows, also serves inputs of every alignment. It may
    /// be true only if [`RowProblem::allows_tail`].
    pub any_alignment: bool,
    /// It counts only in a partial tile, and must be 0 unless the row is resident.
    pub unchecked_vectors: usize,
    /// It counts only if the row is resident and [`RowProblem::stageable_size`] allows it.
    pub stages_output: bool,
    pub wide_sums: bool,
}

pub(super) fn schedule(
    tape: &Tape,
    stage: &KernelStage,
    slots: &[Slot],
    profile: Profile,
    forced: Option<ForcedSchedule>,
) -> (LoopNest, Launch) {
    let state_bytes = tape.state_bytes();
    let is_serial =
        tape.reducers().any(|reducer| reducer.is_ordered()) || state_bytes > MAX_STATE_BYTES;
    if !is_serial && let Some(schedule) = pairs::schedule(tape, stage, slots, profile, forced) {
        return schedule;
    }
    let has_lanes = forced.is_none() && !profile.has_cheap_barriers;
    let loops = RowLoops::new(tape, stage, is_serial || tape.scans(), has_lanes);
    let launch = {
        let operands = &loop_operands(tape, stage, slots, &loops.nest);
        let KernelStage { per_row, is_sliced, .. } = *stage;
        let problem = RowProblem {
            tape,
            passes: tape.passes().len(),
            loops: &loops,
            operands,
            state_bytes,
            per_row,
            is_serial,
            is_sliced,
        };
        match forced {
            Some(forced) => problem.launch(problem.forced_choices(&forced)),
            None if has_lanes => lanes::launch(&problem, heuristics::lanes::choose(&problem)),
            None => problem.launch(heuristics::rows::choose(&problem, profile)),
        }
    };
    (loops.nest, launch)
}

/// A bit for each operand, which is set if it passes the test.
fn operand_bits(operands: &[LoopOperand], test: impl Fn(&LoopOperand) -> bool) -> u128 {
    let first = operands.iter().take(u128::BITS as usize);
    first.rfold(0, |bits, operand| bits << 1 | u128::from(test(operand)))
}

impl RowProblem<'_> {
    /// Whether vectors of `width` elements, a power of two, are correct and leave no tail. A vector
    /// never runs past the end of the innermost loop.
    pub fn allows_width(&self, width: usize) -> bool {
        let nest = &self.loops.nest;
        width <= max_vector_width(self.operands)
            && nest.extents[nest.rank() - 1].is_multiple_of(width)
    }

    /// Whether such vectors are correct if the rest of each row is taken element by element.
    pub fn allows_tail(&self, width: usize) -> bool {
        let RowLoops { interleaved, ref along, len, .. } = *self.loops;
        width <= max_vector_width(self.operands).min(len) && !interleaved && along.len() == 1
    }

    /// Whether a row can have only whole tiles, and a tail for the rest.
    pub fn allows_whole_tiles(&self, Grouping { group_size, width, unroll, .. }: Grouping) -> bool {
        !self.loops.interleaved && self.loops.len >= group_size * width * unroll
    }

    /// The size of the output's elements, if a block could write its rows from shared memory. There
    /// must be just one output, whose rows follow each other in memory.
    pub fn stageable_size(&self) -> Option<usize> {
        let has_one_long_output = self.tape.results.len() == 1 && !self.per_row;
        let output = self.operands.last().filter(|_| has_one_long_output)?;
        let is_dense = !self.loops.interleaved && output.strides == [self.loops.len as isize, 1];
        (output.is_number && is_dense).then_some(output.size)
    }

    /// Whether a row is read more than once, unless it is resident.
    pub fn rereads_rows(&self) -> bool {
        self.passes > 1 || !self.per_row && !self.tape.scans()
    }

    /// See [`RowTraversal::ascending_indices`].
    fn has_ascending_indices(&self) -> bool {
        self.loops.are_row_major && self.tape.reducers().any(|reducer| reducer.takes_index())
    }

    /// The correct choices that are nearest to what a test asks for.
    fn forced_choices(&self, forced: &ForcedSchedule) -> RowChoices {
        let mut width =
            power_of_two_within(forced.vector_width, 1, max_vector_width(self.operands));
        while !(self.allows_width(width) || forced.allows_tail && self.allows_tail(width)) {
            width /= 2;
        }
        let block_size = forced.legal_block_size();
        let largest_group = if self.is_serial { 1 } else { block_size };
        let group_size = power_of_two_within(forced.group_size, 1, largest_group);
        let unroll = forced.legal_unroll();
        let grouping = Grouping { block_size, group_size, width, unroll };
        let max_splits = if self.is_serial { 1 } else { forced.splits.max(1) };
        let has_whole_tiles =
            forced.has_whole_tiles && !forced.any_length && self.allows_whole_tiles(grouping);
        let partition = Partition::new(self.loops, grouping, has_whole_tiles, |_, _| max_splits);

        let is_resident = !forced.any_length && partition.tiles == 1;
        let skips_checks = forced.skips_bounds_checks && is_resident && !self.loops.interleaved;
        let staged_bytes = block_size * unroll * width * self.stageable_size().unwrap_or(0);
        let fits = staged_bytes + block_size * self.state_bytes <= MAX_STATIC_SHARED_BYTES;
        RowChoices {
            grouping,
            partition,
            any_length: forced.any_length,
            any_alignment: forced.any_length && width > 1 && self.allows_tail(width),
            unchecked_vectors: if skips_checks { partition.vectors / group_size } else { 0 },
            stages_output: forced.stages_output && fits,
            wide_sums: forced.wide_sums,
        }
    }

    fn launch(&self, choices: RowChoices) -> Launch {
        let Self { tape, loops, operands, .. } = *self;
        let RowChoices { grouping, partition, any_length, any_alignment, .. } = choices;
        let Grouping { block_size, group_size, width, unroll } = grouping;
        let has_tail =
            any_alignment || !loops.interleaved && partition.vectors * width != loops.len;
        debug_assert!(self.allows_width(width) || self.allows_tail(width));
        debug_assert!(block_size.is_multiple_of(group_size));
        debug_assert!(!self.is_serial || group_size == 1 && partition.splits == 1);
        debug_assert!(choices.unchecked_vectors * group_size <= partition.vectors);

        let split = (partition.splits > 1).then(|| Split {
            len: partition.terms_per_thread * group_size,
            count: partition.splits,
            passes: self.passes,
            partial_bytes: partition.splits * loops.count * self.state_bytes,
        });
        let resident = !any_length && partition.tiles == 1;
        let partial_tile = any_length || !partition.vectors.is_multiple_of(group_size * unroll);
        // Unchecked vectors change the order of a tile's elements, on which a scan depends.
        let skips_checks = partial_tile && !tape.scans();
        let stages_output = resident && choices.stages_output && !has_tail;
        let is_general = any_length && width == 1;
        let access = |operand: &LoopOperand| match is_general {
            true => Access::Strided,
            false if any_alignment => operand.unaligned_access(width, false),
            false => operand.access(width, false),
        };
        let traversal = Traversal::Rows(RowTraversal {
            row_rank: (loops.nest.rank() - loops.along.len()) as u8,
            group_size: group_size as u16,
            width: width as u8,
            unroll: unroll as u8,
            interleaved: loops.interleaved,
            resident,
            split: split.is_some(),
            per_row: self.per_row,
            partial_tile,
            has_tail,
            unchecked_vectors: if skips_checks { choices.unchecked_vectors as u8 } else { 0 },
            staged_size: self.stageable_size().filter(|_| stages_output).unwrap_or(0) as u8,
            wide_sums: choices.wide_sums,
            ascending_indices: self.has_ascending_indices(),
            row_invariant: operand_bits(operands, |operand| loops.is_row_invariant(operand)),
            broadcast: operand_bits(operands, |operand| !is_general && loops.repeats(operand)),
            pair_tile: None,
            lanes: None,
        });
        let grid = Grid::new((partition.blocks, partition.splits), block_size);
        Launch {
            traversal,
            access: operands.iter().map(access).collect(),
            grid: grid.with_thread_work(partition.terms_per_thread),
            split,
        }
    }
}
