//! When a stage gets a general kernel, which serves every length, offset and alignment.
//!
//! A kernel that is tuned to its operands saves microseconds at each launch, and takes a tenth of a
//! second to compile. A loop over growing slices meets every alignment and every class of length, so
//! it would compile dozens. So work on slices is tuned only if it is large, and work on whole arrays
//! unless it is small. The rules look at nothing but the stage, so the rounding of a result never
//! depends on what ran before it.

use super::elementwise::{BLOCK_SIZE, elements_per_thread};
use super::rows::MAX_INTERLEAVED_WIDTH;
use crate::codegen::WARP_SIZE;
use crate::device::Buffer;
use crate::graph::{Node, NodeKind};
use crate::ir::{Access, MAX_STATE_BYTES};
use crate::layout::{Layout, LoopNest};
use crate::plan::schedule::operand::{LoopOperand, max_vector_width};
use crate::plan::schedule::rows::RowProblem;
use crate::plan::schedule::rows::loops::RowLoops;
use crate::plan::schedule::rows::partition::Grouping;

/// A GPU runs fewer elements than this all at once, in about the time of a launch.
const MAX_SMALL_ELEMENTS: usize = 1 << 17;
/// From this many elements, work on slices gets a tuned kernel, unless a general one is as fast. A
/// square slice is then over 11,000 elements wide.
const MIN_LARGE_ELEMENTS: usize = 1 << 27;
/// From this many, a reduction that would be several times slower without vectors gets them.
const MIN_LARGE_SLOW_ELEMENTS: usize = 1 << 20;
/// A warp that moves single elements of fewer bytes than this does not fill a cache line.
const MIN_WIDE_BYTES: usize = 4;
/// An accumulator of more bytes than this, as for a variance, is slow to add to and to merge.
pub(super) const MAX_PLAIN_STATE_BYTES: usize = 16;

/// A general kernel gives each row several threads. That wastes little time on up to this many
/// rows, however short, and few threads on rows of this length, however many.
const MAX_SHORT_ROWS: usize = 1 << 14;
const MIN_LEN_TO_FILL_A_WARP: usize = 128;
/// In a large reduction, a row is taken to grow if its array has room for this many elements. Short rows
/// are then so far apart that memory, and not a spare thread, bounds the time.
const MIN_ROOM_TO_GROW: usize = 32;
/// The threads for each of many rows that would not fill a warp. Together they read a whole sector.
const SHORT_ROW_GROUP_SIZE: usize = 8;
/// Many interleaved rows get one thread each if they have up to this length, or are this many.
const MAX_LEN_FOR_ONE_THREAD: usize = 32;
const ROWS_TO_FILL_A_GPU_BY_THREADS: usize = 1 << 17;
/// Up to this many interleaved rows, if they are very long, share a block as if there were no more.
const MAX_VERY_FEW_INTERLEAVED: usize = 4;
/// It takes interleaved rows a warp at a time. With fewer rows, that wastes little up to this length.
const MAX_LEN_OF_FEW_INTERLEAVED: usize = 1 << 16;
/// Whole rows that would be read twice are left to a tuned kernel, which keeps them in registers,
/// unless they are this few and this short.
const MAX_REREAD_ROWS: usize = 4;
const MAX_REREAD_LEN: usize = 8192;

/// Up to this many rows get a block each, since a GPU runs that many blocks at once.
const MAX_ROWS_WITH_A_BLOCK_EACH: usize = 128;
/// With this many rows, a warp for each keeps a GPU busy.
const ROWS_TO_FILL_A_GPU_BY_WARPS: usize = 2048;
/// The most elements of a row that each thread of a warp takes, with fewer rows and with that many.
const MAX_TERMS_IN_AN_IDLE_WARP: usize = 8;
const MAX_TERMS_IN_A_BUSY_WARP: usize = 64;
/// The elements that a thread loads at a time. Interleaved rows have smaller groups, and so get more.
const UNROLL: usize = 4;
const INTERLEAVED_UNROLL: usize = 8;
/// How many operations below a reduction its slices are looked for.
const MAX_SEARCH_DEPTH: usize = 6;

/// The lengths that a plan may leave free. A shorter reduction may be folded, and a longer kernel tuned.
pub(in crate::plan) const MIN_FREE_LENGTH: usize = 33;
pub(in crate::plan) const MAX_FREE_LENGTH: usize = MAX_SMALL_ELEMENTS - 1;

/// Whether a one-dimensional graph of this length has the same kernels, with one launch each, at every
/// length from one power of two to the next.
#[inline]
pub(in crate::plan) fn allows_free_length(length: usize, reduces: bool, is_sliced: bool) -> bool {
    (MIN_FREE_LENGTH..=MAX_FREE_LENGTH).contains(&length)
        && (!reduces || is_short_slice(1, length, is_sliced))
}

/// Whether a reduction or a scan has one row, which a general kernel gives to a single block.
#[inline]
pub(super) fn is_short_slice(count: usize, len: usize, is_sliced: bool) -> bool {
    is_sliced && count == 1 && len <= MAX_REREAD_LEN
}

/// Whether an elementwise kernel is so small that one should serve every layout of its operands.
pub(in crate::plan) fn is_small(nest: &LoopNest) -> bool {
    nest.len() < MAX_SMALL_ELEMENTS
}

/// Whether an expression is small, as far as its root can tell.
#[inline]
pub(in crate::plan) fn has_little_work(root: &Node) -> bool {
    root.layout.len().saturating_mul(root.terms.max(1)).max(root.largest_source)
        < MAX_SMALL_ELEMENTS
}

/// Whether an elementwise kernel that is not small should fit its operands as closely as it can. One
/// that writes a block of a matrix should not, since such a block is seldom aligned for vectors.
pub(super) fn wants_tuned_vectors(
    operands: &[LoopOperand],
    nest: &LoopNest,
    is_sliced: bool,
) -> bool {
    if !is_sliced {
        return true;
    }
    let writes_a_slice = operands.iter().any(|each| each.is_output && has_gaps(each, nest));
    nest.len() >= MIN_LARGE_ELEMENTS && (!writes_a_slice || has_narrow_elements(operands))
}

pub(super) fn has_narrow_elements(operands: &[LoopOperand]) -> bool {
    operands.iter().filter(|each| each.moves_memory()).all(|each| each.size < MIN_WIDE_BYTES)
}

/// Whether an operand skips elements between its first and its last, as a block of a matrix does.
fn has_gaps(operand: &LoopOperand, nest: &LoopNest) -> bool {
    skips_elements(nest.extents.iter().copied().zip(operand.strides.iter().copied()))
}

/// `axes` are extents with their strides.
fn skips_elements(axes: impl Iterator<Item = (usize, isize)>) -> bool {
    let (mut visited, mut spanned) = (1, 1);
    for (extent, stride) in axes.filter(|&(_, stride)| stride != 0) {
        visited *= extent;
        spanned += (extent - 1) * stride.unsigned_abs();
    }
    spanned > visited
}

/// The grouping of the general kernel for a reduction or a scan, unless a tuned kernel would pay.
pub(super) fn grouping(problem: &RowProblem) -> Option<Grouping> {
    if wants_tuned_rows(problem) {
        return None;
    }
    let RowLoops { interleaved, count, len, .. } = *problem.loops;
    let most = elements_per_thread(problem.operands, problem.tape.cost());
    let has_many_rows = count > MAX_SHORT_ROWS;
    let fits_a_warp = count > MAX_ROWS_WITH_A_BLOCK_EACH
        && len.div_ceil(WARP_SIZE)
            <= match count >= ROWS_TO_FILL_A_GPU_BY_WARPS {
                true => MAX_TERMS_IN_A_BUSY_WARP,
                false => MAX_TERMS_IN_AN_IDLE_WARP,
            };
    let (block_size, group_size, unroll) = match interleaved {
        _ if problem.is_serial => (WARP_SIZE, 1, UNROLL),
        true if has_many_rows && len <= MAX_LEN_FOR_ONE_THREAD => (BLOCK_SIZE, 1, UNROLL),
        true if count >= ROWS_TO_FILL_A_GPU_BY_THREADS => (BLOCK_SIZE, 1, UNROLL),
        true if count <= MAX_VERY_FEW_INTERLEAVED && len > MAX_LEN_OF_FEW_INTERLEAVED => {
            (BLOCK_SIZE, BLOCK_SIZE / MAX_VERY_FEW_INTERLEAVED, UNROLL)
        }
        // A scan keeps accumulators for each element that a thread has loaded.
        true if problem.tape.scans() => (BLOCK_SIZE, BLOCK_SIZE / WARP_SIZE, UNROLL),
        true => (BLOCK_SIZE, BLOCK_SIZE / WARP_SIZE, INTERLEAVED_UNROLL),
        false if has_many_rows && len < MIN_LEN_TO_FILL_A_WARP => {
            (BLOCK_SIZE, SHORT_ROW_GROUP_SIZE, UNROLL)
        }
        false if fits_a_warp => (BLOCK_SIZE, WARP_SIZE, UNROLL),
        false => (BLOCK_SIZE, BLOCK_SIZE, UNROLL),
    };
    // Rows so few and so short are nearly small work, which knows no alignment and has no vectors.
    let is_slight = group_size == 1 && count < ROWS_TO_FILL_A_GPU_BY_THREADS;
    let width = if is_slight { 1 } else { vector_width(problem, most) };
    Some(Grouping { block_size, group_size, width, unroll: unroll.min(most / width) })
}

/// The width of a general kernel's vectors. Only where single elements are slow is it more than 1, and
/// only if a loop over slices would seldom change it.
fn vector_width(problem: &RowProblem, most: usize) -> usize {
    let RowProblem { loops, operands, state_bytes, .. } = *problem;
    let lead = &operands[loops.lead];
    let width = max_vector_width(operands).clamp(1, most);
    if !problem.is_sliced || problem.is_serial || !is_slow_without_vectors(problem) {
        1
    } else if loops.interleaved {
        // Each element of an interleaved vector has accumulators of its own.
        let width = width
            .min(MAX_INTERLEAVED_WIDTH)
            .min(1 << (MAX_STATE_BYTES / state_bytes).max(1).ilog2());
        let fits = problem.allows_width(width) && lead.access(width, false) == Access::Row;
        if fits && runs_along_first_axis(problem) && loops.count >= WARP_SIZE * width {
            width
        } else {
            1
        }
    } else if loops.count == 1 && loops.len >= MIN_LARGE_SLOW_ELEMENTS && problem.allows_tail(width)
    {
        width
    } else {
        1
    }
}

/// Whether the elements are narrow, or vectors along a row would share the cost of a second pass, a scan
/// or a merge.
fn is_slow_without_vectors(problem: &RowProblem) -> bool {
    let RowProblem { tape, loops, operands, state_bytes, .. } = *problem;
    let is_costly = problem.rereads_rows() || tape.scans() || state_bytes > MAX_PLAIN_STATE_BYTES;
    is_costly && !loops.interleaved || operands[loops.lead].size < MIN_WIDE_BYTES
}

/// Whether the rows are the columns of a matrix that has no gaps, as in `x[:i].sum(0)`.
fn runs_along_first_axis(problem: &RowProblem) -> bool {
    let RowLoops { interleaved, count, lead, ref along, .. } = *problem.loops;
    interleaved && along.len() == 1 && problem.operands[lead].strides[0].unsigned_abs() == count
}

/// Whether an operand is a slice whose innermost loop could be much longer, as in `x[:, :i]`.
fn has_room_to_grow(operand: &LoopOperand, nest: &LoopNest) -> bool {
    let axes = nest.extents.iter().copied().zip(operand.strides.iter().copied());
    has_gaps(operand, nest)
        && room(axes, nest.rank() - 1, 0).is_some_and(|room| room >= MIN_ROOM_TO_GROW)
}

/// How long an axis could be before it ran into the next one out, or the outermost past `elements`.
/// `axes` are extents with their strides.
fn room(
    axes: impl Iterator<Item = (usize, isize)> + Clone,
    axis: usize,
    elements: usize,
) -> Option<usize> {
    let stride = axes.clone().nth(axis)?.1.unsigned_abs();
    let others = axes.enumerate().filter(|&(other, (extent, _))| other != axis && extent > 1);
    let next =
        others.map(|(_, (_, each))| each.unsigned_abs()).filter(|&each| each >= stride).min();
    next.unwrap_or(elements).checked_div(stride)
}

fn wants_tuned_rows(problem: &RowProblem) -> bool {
    let RowProblem { loops, operands, is_sliced, .. } = *problem;
    let RowLoops { interleaved, count, len, .. } = *loops;
    if !is_sliced && count * len >= MAX_SMALL_ELEMENTS {
        return true;
    }
    // A loop over slices does not change the length of rows that have no gaps between them.
    let large = || operands.iter().filter(|each| each.moves_memory() && !loops.repeats(each));
    let is_slice = large().any(|each| has_gaps(each, &loops.nest));
    let has_room = large().any(|each| has_room_to_grow(each, &loops.nest));
    let may_grow = has_room || is_sliced && (count == 1 || runs_along_first_axis(problem));
    let has_many_rows = count > MAX_SHORT_ROWS && !may_grow;
    let has_few_interleaved_rows = interleaved && len > MAX_LEN_OF_FEW_INTERLEAVED && !has_room;
    let should_be_resident = problem.rereads_rows()
        && !interleaved
        && !is_slice
        && (count > MAX_REREAD_ROWS || len > MAX_REREAD_LEN && !may_grow);
    let min_large_elements = match (is_slice, is_slow_without_vectors(problem)) {
        (true, false) => usize::MAX,
        (true, true) => MIN_LARGE_ELEMENTS,
        (false, true) if !may_grow => MIN_LARGE_SLOW_ELEMENTS,
        (false, _) => MIN_LARGE_ELEMENTS,
    };
    has_many_rows
        || has_few_interleaved_rows
        || should_be_resident
        || count * len >= min_large_elements
}

/// Whether a general kernel would reduce all the rows in about the time of a launch.
pub(super) fn has_few_rows(reduction: &Node) -> bool {
    reduction.layout.len() <= MAX_SHORT_ROWS
}

/// Whether the rows of a reduction may have another length in each turn of a loop: whether they run
/// along the first axis, or through a slice with gaps.
pub(super) fn may_have_growing_rows(reduction: &Node) -> bool {
    fn reads_a_slice(node: &Node, depth: usize) -> bool {
        match node.kind {
            NodeKind::Stored(_) | NodeKind::View => skips_elements(node.layout.non_unit_axes()),
            NodeKind::Compute(_) if depth < MAX_SEARCH_DEPTH => {
                node.inputs.iter().any(|input| reads_a_slice(input, depth + 1))
            }
            _ => false,
        }
    }
    let terms = &reduction.inputs[0];
    let first_axis = terms.shape().iter().position(|&extent| extent > 1);
    first_axis.is_some_and(|axis| reduction.shape()[axis] == 1) || reads_a_slice(terms, 0)
}

/// Whether a reduction reads a large slice whose rows could be much longer.
pub(super) fn has_room_for_longer_rows(reduction: &Node) -> bool {
    /// Axes are counted from the last, as they broadcast.
    fn has_room(node: &Node, from_last: usize, depth: usize) -> bool {
        match &node.kind {
            NodeKind::Stored(buffer) => {
                let Layout { shape, strides, .. } = &node.layout;
                let axes = shape.iter().copied().zip(strides.iter().copied());
                let elements = rough_buffer_bytes(buffer) / node.dtype.size().max(1);
                let axis = shape.len().checked_sub(from_last).filter(|&axis| shape[axis] > 1);
                node.layout.len() > MAX_SHORT_ROWS
                    && axis.and_then(|axis| room(axes, axis, elements)) >= Some(MIN_ROOM_TO_GROW)
            }
            NodeKind::Compute(_) if depth < MAX_SEARCH_DEPTH => {
                node.inputs.iter().any(|input| has_room(input, from_last, depth + 1))
            }
            _ => false,
        }
    }
    let NodeKind::Reduce(_, axes) = &reduction.kind else { return false };
    let terms = &reduction.inputs[0];
    axes.iter().any(|axis| has_room(terms, terms.shape().len() - axis, 0))
}

/// All that a plan's key holds of a buffer's size. It is 0 if many rows would have no room to grow there.
#[inline]
pub(in crate::plan) fn rough_buffer_bytes(buffer: &Buffer) -> usize {
    match buffer.len() {
        bytes if bytes > MAX_SHORT_ROWS * MIN_ROOM_TO_GROW => bytes.next_power_of_two(),
        _ => 0,
    }
}
