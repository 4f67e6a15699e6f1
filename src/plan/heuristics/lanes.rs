//! Picks the fastest schedule for a kernel that reduces or scans on the CPU device.
//! `schedule::rows::lanes` explains the schedule. No choice looks at the number of cores, so roundings
//! do not depend on it.

use crate::ir::MAX_STATE_BYTES;
use crate::layout::LoopNest;
use crate::plan::schedule::rows::RowProblem;
use crate::plan::schedule::rows::lanes::LaneChoices;
use crate::plan::schedule::rows::loops::RowLoops;

/// The most lanes. Their accumulators stay in the first cache, and their elements fill a page, which the
/// host reads ahead in.
const LANES: u16 = 1024;
/// The same for interleaved rows that are not neighbours in memory, whose lines must stay there too.
const SCATTERED_LANES: u16 = 64;
/// A row of up to this many elements would not repay merging lanes, and a shorter innermost loop than the
/// second number would fill no vector.
const MAX_LEN_WITHOUT_LANES: usize = 64;
const MIN_LOOP_FOR_LANES: usize = 16;
/// Work on up to this many elements takes microseconds, so it gets the kernel that compiles soonest.
/// It is a power of two, as a free length needs.
const MAX_SMALL_ELEMENTS: usize = 1 << 12;

/// Work is cut into at most this many blocks, of at least this many elements.
const MAX_BLOCKS: usize = 64;
const MIN_BLOCK_ELEMENTS: usize = 1 << 16;
/// With fewer blocks than this, rows are split.
const BLOCKS_TO_FILL_A_HOST: usize = 16;
/// Each block of a split row reads at least this many times the bytes of its partial result.
const INPUT_PER_PARTIAL: usize = 128;

/// Rows of up to this length get a lane each, if a long loop goes through them.
const MAX_LEN_TO_INTERLEAVE: usize = 128;
/// The same for accumulators of up to this many bytes, such as a plain sum's, which cost little in any form.
const MAX_CHEAP_LEN_TO_INTERLEAVE: usize = 64;
const MAX_CHEAP_STATE_BYTES: usize = 8;
const MIN_INTERLEAVED_LOOP: usize = 32;
/// Each turn of the loops within that one becomes a pass through memory, so there may be only this many.
const MAX_PASSES_TO_INTERLEAVE: usize = 16;

/// The loop from row to row along which to interleave rows of this length, which memory does not.
pub(in crate::plan) fn loop_to_interleave(
    rows: &LoopNest,
    len: usize,
    state_bytes: usize,
) -> Option<usize> {
    let long = rows.extents.iter().rposition(|&extent| extent >= MIN_INTERLEAVED_LOOP)?;
    let passes = rows.extents[long + 1..].iter().product::<usize>();
    let is_cheap = state_bytes <= MAX_CHEAP_STATE_BYTES;
    let most = if is_cheap { MAX_CHEAP_LEN_TO_INTERLEAVE } else { MAX_LEN_TO_INTERLEAVE };
    let is_many_and_short = len <= most && rows.len() * len > MAX_SMALL_ELEMENTS;
    (is_many_and_short && passes <= MAX_PASSES_TO_INTERLEAVE).then_some(long)
}

pub(in crate::plan) fn choose(problem: &RowProblem) -> LaneChoices {
    let RowLoops { interleaved, count, len, ref nest, .. } = *problem.loops;
    let is_small = nest.len() <= MAX_SMALL_ELEMENTS;
    let is_short =
        len <= MAX_LEN_WITHOUT_LANES || nest.extents[nest.rank() - 1] < MIN_LOOP_FOR_LANES;
    let is_scattered = nest.inner_stride(problem.loops.lead).abs() > 1;
    let lanes = match interleaved {
        true if problem.state_bytes > MAX_STATE_BYTES => 1,
        true if is_scattered && len <= MAX_LEN_TO_INTERLEAVE => SCATTERED_LANES,
        true => LANES,
        false if !(problem.is_serial || is_small || is_short) => LANES,
        _ => 1,
    };
    let wanted = (nest.len() / MIN_BLOCK_ELEMENTS).clamp(1, MAX_BLOCKS);
    let blocks = count.div_ceil(if interleaved { lanes.into() } else { 1 }).min(wanted);
    let row_bytes = len.saturating_mul(problem.operands[problem.loops.lead].size);
    let affordable = row_bytes / (INPUT_PER_PARTIAL * problem.state_bytes);
    let splits = match problem.is_serial || blocks >= BLOCKS_TO_FILL_A_HOST {
        true => 1,
        false => (wanted / blocks).min(affordable).max(1),
    };
    LaneChoices { lanes, any_strides: lanes == 1, blocks, splits }
}
