//! Picks the fastest schedule for a kernel that reduces or scans. `schedule::rows` explains the
//! schedule. These choices change only speed and rounding, and were measured on an H200.

use super::elementwise::{BLOCK_SIZE, CACHE_LINE_BYTES, SECTOR_BYTES, elements_per_thread};
use super::general;
use crate::codegen::{MAX_BLOCK_SIZE, WARP_SIZE};
use crate::device::Profile;
use crate::ir::{Access, MAX_RESIDENT_ROW, MAX_STATE_BYTES, MAX_VECTOR_BYTES};
use crate::plan::schedule::operand::LoopOperand;
use crate::plan::schedule::rows::loops::RowLoops;
use crate::plan::schedule::rows::partition::{Grouping, Partition};
use crate::plan::schedule::rows::{RowChoices, RowProblem};

/// A row of this many vectors gets a group of twice the usual size, and so fewer partial results.
const MIN_VERY_LONG_ROW: usize = 1 << 22;
/// A few interleaved rows get blocks of twice the usual size if they have this many elements each.
const MIN_LONG_INTERLEAVED_ROW: usize = 1 << 16;
/// This many interleaved rows that have no vectors get blocks of two warps' rows, and the next number of
/// loads in flight for each thread.
const MIN_ROWS_FOR_TWO_WARPS: usize = 1024;
const MAX_SCALAR_INTERLEAVED_UNROLL: usize = 8;
/// Wider vectors across interleaved rows would leave a thread too few loads in flight.
pub(super) const MAX_INTERLEAVED_WIDTH: usize = 4;
/// The most shared memory in which a block collects its output.
const MAX_STAGED_BYTES: usize = 32 << 10;
/// In a shorter row, a tail would cost about as much as vectors save.
const MIN_LEN_FOR_A_TAIL: usize = 512;
/// A tail is slow for each element, so it takes a partial tile only in a row this many times as long.
const MIN_ROW_PER_TAIL: usize = 16;
/// A group is slow to merge accumulators of more bytes than this. Groups with such accumulators
/// shrink, as long as the whole grid still keeps the GPU busy.
const MAX_CHEAP_STATE_BYTES: usize = 8;
/// From this many elements, it pays to compile a kernel that fits the length of the rows.
const MIN_LARGE_ELEMENTS: usize = 1 << 20;
/// A general kernel splits no row of up to this many tiles.
const MAX_UNSPLIT_GENERAL_TILES: usize = 8;
/// A thread that adds more terms than this does so in higher precision.
const MAX_NARROW_TERMS: usize = 64;

/// Rows are split to fill the GPU this many times over, if they would otherwise fill under half of it.
const WAVES_TO_AIM_FOR: usize = 2;
/// Beside reading this many bytes, a second launch costs little, and smaller blocks finish more
/// evenly.
const MIN_BYTES_TO_BALANCE: usize = 64 << 20;
/// A block gets through this many tiles in the time that another launch would take to start.
const TILES_PER_LAUNCH: usize = 4;
/// Each block of a split row reads at least this many times the bytes of its partial result.
const INPUT_PER_PARTIAL: usize = 128;
/// The most partial results that each thread should have to merge.
const PARTIALS_PER_THREAD: usize = 8;

pub(in crate::plan) fn choose(problem: &RowProblem, profile: Profile) -> RowChoices {
    let RowLoops { interleaved, count, len, .. } = *problem.loops;
    let can_share_rows = !problem.is_serial;
    let is_large = can_share_rows && !interleaved && count * len >= MIN_LARGE_ELEMENTS;
    let chooser = Chooser { problem, profile, can_share_rows, is_large };
    if let Some(grouping) = general::grouping(problem) {
        return chooser.general_choices(grouping);
    }
    let (grouping, unchecked_vectors) = chooser.grouping();
    let max_splits = |blocks, tiles| chooser.max_splits(grouping, blocks, tiles);
    let has_whole_tiles = unchecked_vectors == 0 && chooser.prefers_whole_tiles(grouping);
    let partition = Partition::new(problem.loops, grouping, has_whole_tiles, max_splits);
    RowChoices {
        grouping,
        partition,
        any_length: false,
        any_alignment: false,
        unchecked_vectors,
        stages_output: chooser.should_stage_output(grouping),
        wide_sums: has_many_terms(grouping, partition),
    }
}

/// A thread's terms are the elements that it adds, or the partial results that it merges.
fn has_many_terms(grouping: Grouping, partition: Partition) -> bool {
    partition.terms_per_thread.max(partition.splits / grouping.group_size) > MAX_NARROW_TERMS
}

/// The unroll factor, from a third of `most` on, that leaves the least of a row's last tile empty.
fn unroll_that_fits(vectors: usize, most: usize) -> usize {
    let factors = (most.div_ceil(3)..=most).rev();
    factors.min_by_key(|&unroll| vectors.next_multiple_of(unroll)).unwrap_or(most)
}

struct Chooser<'a> {
    problem: &'a RowProblem<'a>,
    profile: Profile,
    /// Whether a group may have more than one thread.
    can_share_rows: bool,
    /// Whether the work is so large that the groups should fit the length of the rows closely.
    is_large: bool,
}

impl Chooser<'_> {
    /// The choices for a general kernel. With one grouping, they differ only in whether rows are split.
    fn general_choices(&self, grouping: Grouping) -> RowChoices {
        let RowLoops { interleaved, count, len, .. } = *self.problem.loops;
        let max_splits = |blocks, tiles: usize| match self.can_share_rows {
            _ if general::is_short_slice(count, len, self.problem.is_sliced) => 1,
            false => 1,
            true if tiles <= MAX_UNSPLIT_GENERAL_TILES || grouping.group_size == WARP_SIZE => 1,
            true => {
                // Wide sums would be one more kernel, so rows are split until they need none.
                let terms_per_tile = grouping.unroll * if interleaved { 1 } else { grouping.width };
                let to_stay_narrow = tiles.div_ceil(MAX_NARROW_TERMS / terms_per_tile);
                let affordable = self.affordable_splits(self.bytes_read_per_element().max(4)) + 1;
                let most = self.blocks_to_aim_for().min(grouping.group_size * MAX_NARROW_TERMS);
                let least = to_stay_narrow.min(affordable).min(most);
                self.max_splits(grouping, blocks, tiles).max(least)
            }
        };
        let partition = Partition::new(self.problem.loops, grouping, false, max_splits);
        RowChoices {
            grouping,
            partition,
            any_length: true,
            any_alignment: self.can_share_rows && grouping.width > 1 && !interleaved,
            unchecked_vectors: 0,
            stages_output: false,
            // A thread that takes a row of any length alone may have any number of terms. So may
            // one whose accumulators are too large to afford those splits.
            wide_sums: grouping.group_size == 1
                || self.problem.state_bytes > general::MAX_PLAIN_STATE_BYTES
                || has_many_terms(grouping, partition),
        }
    }

    /// The grouping, and how many of each thread's vectors need no bounds check.
    fn grouping(&self) -> (Grouping, usize) {
        let RowProblem { tape, loops, operands, state_bytes, .. } = *self.problem;
        let budget = elements_per_thread(operands, tape.cost());
        // Each element of an interleaved vector is in a row of its own, with its own accumulators.
        let width = self.width(match loops.interleaved {
            true => budget.min(MAX_STATE_BYTES / state_bytes).min(MAX_INTERLEAVED_WIDTH),
            false => budget,
        });
        let (groups, vectors) = loops.groups_and_vectors(width);
        // A scan of interleaved rows also keeps accumulators for each of a thread's vectors.
        let budget_per_vector =
            if loops.interleaved && tape.scans() { width.max(2) } else { width };
        let unroll = (budget / budget_per_vector).max(1);

        let (group_size, unroll, unchecked_vectors) = match self.can_share_rows {
            false => (1, unroll.min(vectors.next_power_of_two()), 0),
            true => match self.group_size_and_unroll(width, unroll) {
                (size, unroll) if self.is_large && vectors <= size * unroll => {
                    self.fit_to_row(width, size, (2 * budget - 1) / width)
                }
                (1, unroll) if self.has_windows() => (1, unroll_that_fits(vectors, unroll), 0),
                (size, unroll) => (size, unroll.min(vectors.next_power_of_two() / size), 0),
            },
        };

        // Interleaved rows need up to a warp of groups side by side, to coalesce their loads.
        let side_by_side =
            if loops.interleaved { groups.next_power_of_two().min(WARP_SIZE) } else { 1 };
        let least = if group_size > 1 { (group_size * side_by_side).max(WARP_SIZE) } else { 1 };
        // On a GPU spare groups cost nothing, and a smaller block would be another kernel.
        let needed = match self.can_share_rows && !loops.interleaved {
            true => BLOCK_SIZE,
            false => group_size * groups.next_power_of_two(),
        };
        let block_size = needed.min(BLOCK_SIZE).max(least);
        (Grouping { block_size, group_size, width, unroll }, unchecked_vectors)
    }

    /// The widest vector, up to `most` elements, that the lead operand can move in one access.
    fn width(&self, most: usize) -> usize {
        let problem = self.problem;
        let most = most.clamp(1, MAX_VECTOR_BYTES);
        let widths = (1..=most.ilog2()).rev().map(|power| 1 << power);
        let mut correct = widths.filter(|&width| {
            problem.allows_width(width)
                || problem.loops.len >= MIN_LEN_FOR_A_TAIL && problem.allows_tail(width)
        });
        let in_one_access =
            correct.clone().find(|&width| self.lead().access(width, false) != Access::Strided);
        // A group scans one value for each vector, so vectors pay even if they move piecemeal.
        let shares_a_scan =
            problem.tape.scans() && self.can_share_rows && !problem.loops.interleaved;
        in_one_access
            .or_else(|| correct.next().filter(|_| shares_a_scan && self.is_large))
            .unwrap_or(1)
    }

    /// The threads for one row, and the most vectors that each takes at a time: both powers of two.
    fn group_size_and_unroll(&self, width: usize, unroll: usize) -> (usize, usize) {
        let loops = self.problem.loops;
        let (groups, vectors) = loops.groups_and_vectors(width);
        let padded_row = vectors.next_power_of_two();
        let size = (padded_row / unroll).clamp(1, BLOCK_SIZE);
        if loops.interleaved {
            // A few long rows get larger blocks, which leave fewer partial results to merge.
            let is_narrow =
                (5..=WARP_SIZE).contains(&groups) && vectors >= MIN_LONG_INTERLEAVED_ROW;
            let block_size = if is_narrow { 2 * BLOCK_SIZE } else { BLOCK_SIZE };
            let most = block_size / groups.next_power_of_two().min(WARP_SIZE);
            let fills_the_gpu = groups >= self.threads_to_keep_busy() / 2;
            let is_plain = width == 1 && self.problem.tape.reducers().count() == 1;
            if !fills_the_gpu && is_plain && groups >= MIN_ROWS_FOR_TWO_WARPS {
                // Two warps side by side waste less of the sectors at their ends.
                return (size.min(most / 2), unroll.min(MAX_SCALAR_INTERLEAVED_UNROLL));
            }
            return (if fills_the_gpu { 1 } else { size.min(most) }, unroll);
        }

        // A row that would be read more than once gets a group large enough to keep it resident.
        let rereads = self.problem.rereads_rows();
        let fits = loops.len * self.bytes_read_per_element().div_ceil(4) <= MAX_RESIDENT_ROW;
        if rereads && fits && size * unroll < padded_row {
            let unroll = if padded_row / unroll > MAX_BLOCK_SIZE / 2 { 2 * unroll } else { unroll };
            return ((padded_row / unroll).min(MAX_BLOCK_SIZE), unroll);
        }

        let element_size = self.lead().size;
        let size = if vectors >= MIN_VERY_LONG_ROW && self.merges_cheaply() {
            2 * size
        } else if size > WARP_SIZE && !self.merges_cheaply() && !rereads {
            size.min((self.threads_to_keep_busy() / loops.count).next_power_of_two().max(WARP_SIZE))
        } else if loops.len * element_size >= 4 * SECTOR_BYTES {
            // Each of the group's loads should use a whole sector.
            size.max(SECTOR_BYTES / (width * element_size)).next_power_of_two().min(padded_row)
        } else {
            size
        };
        (size, unroll)
    }

    /// For a resident row: a group size and an unroll factor that leave less of the tile empty than
    /// powers of two would, and how many of each thread's vectors are sure to lie within the row.
    fn fit_to_row(&self, width: usize, size: usize, max_unroll: usize) -> (usize, usize, usize) {
        let RowProblem { passes, loops, per_row, .. } = *self.problem;
        let (_, vectors) = loops.groups_and_vectors(width);
        // Each unroll factor is a kernel to compile, so large factors come in coarser steps.
        let step = |size: usize| (vectors.div_ceil(size).next_power_of_two() / 16).max(1);
        let unroll = |size: usize| vectors.div_ceil(size).next_multiple_of(step(size));

        // A group that reads less than a cache line at once is slow, but a costly merge is slower.
        let threads_per_line = CACHE_LINE_BYTES.div_ceil(width * self.lead().size);
        let merging_dominates = !self.merges_cheaply() && per_row && passes == 1;
        let smallest = if merging_dominates { threads_per_line / 2 } else { threads_per_line };
        let half = size.div_ceil(2);
        let may_halve = half >= smallest && unroll(half) <= max_unroll;
        let halving_pays = size * unroll(size) > half * unroll(half) + vectors / 16;
        let size = if may_halve && (halving_pays || size > BLOCK_SIZE) { half } else { size };
        (size, unroll(size), unroll(size) - step(size))
    }

    /// Whether a row's last, partial tile should go to its tail. That spares all the other tiles their
    /// bounds checks, which cost as much as the reduction itself if a vector is one element.
    fn prefers_whole_tiles(&self, grouping: Grouping) -> bool {
        let Grouping { group_size, width, unroll, .. } = grouping;
        let RowProblem { loops, tape, .. } = *self.problem;
        self.is_large
            && width == 1
            && !tape.scans()
            && self.problem.allows_whole_tiles(grouping)
            && loops.len % (group_size * unroll) <= loops.len / MIN_ROW_PER_TAIL
    }

    /// The most blocks that should share each row, given the blocks and tiles of unsplit rows.
    fn max_splits(&self, grouping: Grouping, blocks: usize, tiles: usize) -> usize {
        let RowProblem { loops, per_row, is_serial, .. } = *self.problem;
        let row_bytes = loops.len * self.bytes_read_per_element();
        let is_long = loops.count.saturating_mul(row_bytes) >= MIN_BYTES_TO_BALANCE;
        // With interleaved rows, each block would leave many partial results behind.
        let splits_cheaply = self.merges_cheaply() && per_row && !loops.interleaved;
        let enough_blocks =
            self.blocks_to_aim_for() / if is_long && splits_cheaply { 2 } else { 4 };
        if is_serial || blocks >= enough_blocks || tiles <= TILES_PER_LAUNCH {
            return 1;
        }
        let affordable = self.affordable_splits(self.bytes_read_per_element());
        let mut most = (self.blocks_to_aim_for() / blocks).min(affordable);
        if loops.interleaved {
            // Such blocks are long, so a second wave that is partly empty would cost much. Vectors need
            // the registers of two threads, or of four if their accumulators are large.
            let registers = grouping.width.min(if self.merges_cheaply() { 2 } else { 4 });
            let threads = blocks * grouping.block_size * registers;
            most = most.min(self.profile.resident_threads() / threads);
        }
        // One group merges a row's partial results while the rest of the GPU waits, so there are few
        // of them if that still keeps the GPU busy. Half as many threads do so if they read vectors.
        let busy_threads = self.threads_to_keep_busy() / grouping.width.min(2);
        let to_keep_busy = busy_threads.div_ceil(blocks * grouping.block_size);
        most.min(to_keep_busy.max(grouping.group_size * PARTIALS_PER_THREAD)).max(1)
    }

    /// The most blocks that can share a row, and still leave little memory in partial results.
    fn affordable_splits(&self, element_bytes: usize) -> usize {
        self.problem.loops.len * element_bytes / (INPUT_PER_PARTIAL * self.problem.state_bytes)
    }

    /// Whether a group would write less than a cache line at a time, and its block can do better.
    fn should_stage_output(&self, grouping: Grouping) -> bool {
        let Grouping { block_size, group_size, width, unroll } = grouping;
        self.is_large
            && self.problem.stageable_size().is_some_and(|size| {
                let is_scattered = unroll > 1 && group_size * width * size < CACHE_LINE_BYTES;
                is_scattered && block_size * unroll * width * size <= MAX_STAGED_BYTES
            })
    }

    /// The threads that the GPU holds at once, rounded down to a power of two.
    fn threads_to_keep_busy(&self) -> usize {
        1 << self.profile.resident_threads().ilog2()
    }

    fn blocks_to_aim_for(&self) -> usize {
        (WAVES_TO_AIM_FOR * self.threads_to_keep_busy()).div_ceil(BLOCK_SIZE)
    }

    /// Whether rows overlap, as sliding windows do. The caches then serve most loads, so a spare one
    /// costs as much as a real one.
    fn has_windows(&self) -> bool {
        let loops = self.problem.loops;
        let strides = &self.lead().strides[loops.along.clone()];
        loops.interleaved && strides.iter().any(|stride| stride.abs() == 1)
    }

    fn merges_cheaply(&self) -> bool {
        self.problem.state_bytes <= MAX_CHEAP_STATE_BYTES
    }

    fn lead(&self) -> &LoopOperand<'_> {
        &self.problem.operands[self.problem.loops.lead]
    }

    /// The bytes that each element reads from memory rather than from the caches, and at least 1.
    fn bytes_read_per_element(&self) -> usize {
        let RowProblem { operands, loops, .. } = *self.problem;
        let inputs = operands.iter().filter(|operand| operand.moves_memory() && !operand.is_output);
        let uncached = inputs.filter(|input| !loops.repeats(input));
        uncached.map(|input| input.size).sum::<usize>().max(1)
    }
}
