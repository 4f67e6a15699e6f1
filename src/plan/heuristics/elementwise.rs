//! Picks the fastest schedule for an elementwise kernel. `schedule::vectors` and `schedule::tiles`
//! explain the schedules. A row, in this file, is one sweep of the innermost loop.

use std::ops::Range;

use super::general::{has_narrow_elements, is_small, wants_tuned_vectors};
use crate::ir::{Access, Function, MAX_VECTOR_BYTES, Passing, RowCrossing, Tape, Tile};
use crate::layout::LoopNest;
use crate::plan::schedule::operand::{LoopOperand, elements_per_access, max_vector_width};
use crate::plan::schedule::tiles::Tiling;
use crate::plan::schedule::vectors::{
    Vectorization, allows_any_length, allows_width, row_crossing,
};

/// The usual number of threads in a block.
pub(super) const BLOCK_SIZE: usize = 256;
pub(super) const CACHE_LINE_BYTES: usize = 128;
/// The least that a GPU reads from its memory at once.
pub(super) const SECTOR_BYTES: usize = 32;

/// In rows of this many vectors, few warps meet the vector that crosses into the next row.
const MIN_VECTORS_TO_SELDOM_CROSS: usize = 1024;
/// Warp striping needs rows of this many vectors for each vector that a thread takes. At most one
/// warp in 16 then meets the end of a row.
const MIN_VECTORS_TO_STRIPE_BY_WARP: usize = 512;
/// A thread that moves fewer bytes than this leaves the memory bus idle.
const MIN_THREAD_BYTES: usize = 32;
/// Even a narrow element takes a whole register, so more elements than this slow a kernel down.
const MAX_THREAD_ELEMENTS: usize = 16;
/// The most instructions, and the most 32-bit registers for operands, that unrolling may take.
const MAX_UNROLLED_COST: usize = 1024;
const MAX_UNROLLED_WORDS: usize = 64;

/// The time that it takes to move a byte hides about this many instructions.
const COST_PER_MOVED_BYTE: usize = 6;
/// The costs of the kernels that load a second vector ahead. Cheaper kernels gain nothing by it, and
/// costlier ones would take too long to compile.
const COSTS_TO_LOAD_AHEAD: Range<usize> = 96..320;
/// Below this cost, a kernel that its arithmetic bounds takes several vectors, which share the work of
/// starting a thread. The next two numbers limit them, and their instructions.
const MAX_COST_TO_UNROLL: usize = 79;
const MAX_ARITHMETIC_UNROLL: usize = 4;
const MAX_ARITHMETIC_UNROLLED_COST: usize = 1536;
const MIN_ELEMENTS_TO_LOAD_AHEAD: usize = 1 << 22;
/// A cheaper function that indexes whole arrays is taken for a lookup in a table, and keeps its vectors.
const MIN_COST_OF_WALKING: u32 = 64;

/// An input whose consecutive elements are closer than this many bytes is read well enough directly.
const MIN_SCATTERED_GAP: usize = 8;
/// An innermost loop of up to this many elements, and the next number of bytes, reads too little of each
/// sector. So it is transposed as a whole.
const MAX_CELL_DEPTH: usize = 4;
const MAX_CELL_BYTES: usize = 16;
const TILE_ELEMENTS_PER_THREAD: usize = 8;
const TILE_CELLS_PER_THREAD: usize = 2;
/// A general kernel's tile is nearly square, or has one of these as its shorter side.
const GENERAL_SHORT_SIDES: [usize; 2] = [4, 16];

const ONE_ELEMENT_EACH: Vectorization = Vectorization {
    block_size: BLOCK_SIZE,
    width: 1,
    unroll: 1,
    warp_striped: false,
    is_general: false,
};

/// The most elements that one thread should take at a time, which is a power of two.
pub(super) fn elements_per_thread(operands: &[LoopOperand], cost: u32) -> usize {
    let moving = operands.iter().filter(|operand| operand.moves_memory());
    let words = moving.map(|operand| operand.size).sum::<usize>().div_ceil(4);
    let most = (MAX_UNROLLED_COST / cost.max(1) as usize).min(MAX_UNROLLED_WORDS / words.max(1));
    1 << most.clamp(1, MAX_THREAD_ELEMENTS).ilog2()
}

/// Whether a long function in C indexes whole arrays, as one that resamples does. Neighbouring elements then
/// mostly read neighbouring addresses, which a warp coalesces only if its threads take one element each.
fn walks_whole_arrays(tape: &Tape) -> bool {
    tape.functions().any(|function| match function {
        Function::C(own) => {
            function.cost() >= MIN_COST_OF_WALKING
                && own.inputs.iter().any(|input| matches!(input.passing, Passing::Raw { .. }))
        }
        Function::Rust(_) => false,
    })
}

pub(in crate::plan) fn choose_vectors(
    tape: &Tape,
    operands: &[LoopOperand],
    nest: &LoopNest,
    is_sliced: bool,
) -> Vectorization {
    if is_small(nest) {
        return ONE_ELEMENT_EACH;
    }
    if walks_whole_arrays(tape) {
        return Vectorization { unroll: 2, ..ONE_ELEMENT_EACH };
    }
    let cost = tape.cost();
    let budget = elements_per_thread(operands, cost);
    let is_tuned = wants_tuned_vectors(operands, nest, is_sliced);
    let mut width = max_vector_width(operands).min(budget);
    if !is_tuned && has_narrow_elements(operands) {
        return general_narrow_vectors(operands, nest, width, budget);
    }
    if !is_tuned && !has_whole_vectors(operands, nest, width) {
        width = 1;
    }
    while width > 1
        && !(is_fast_width(operands, nest, width) && allows_width(operands, nest, width))
    {
        width /= 2;
    }
    let crossing = best_row_crossing(nest, width);

    let mut unroll = elements_to_fill_the_bus(operands).min(budget) / width;
    if crossing == RowCrossing::Often {
        unroll = 1;
    }
    let mut block_size = BLOCK_SIZE;
    // Loading ahead is one more kernel to compile, and so is warp striping. Unless it is tuned, a
    // stage has room for only one of them.
    let may_load_ahead = is_tuned || nest.rank() == 1 && width > 1;
    let is_plain = unroll == 1 && !crossing.crosses_rows();
    if may_load_ahead && is_plain && should_load_ahead(operands, nest, cost) {
        block_size /= 2;
        unroll = 2;
    }
    let has_plain_vectors = (2..MAX_THREAD_ELEMENTS).contains(&width) && nest.rank() == 1;
    if is_tuned && has_plain_vectors && should_unroll_arithmetic(operands, nest, cost) {
        let affordable = MAX_ARITHMETIC_UNROLLED_COST / (cost as usize * width);
        block_size = BLOCK_SIZE / 2;
        unroll = 1 << affordable.clamp(unroll, MAX_ARITHMETIC_UNROLL.max(unroll)).ilog2();
    }

    // In a warp-striped kernel, a thread's vectors share their row's addresses and reciprocals.
    let most_striped = nest.extents[nest.rank() - 1] / (width * MIN_VECTORS_TO_STRIPE_BY_WARP);
    let warp_striped = if crossing == RowCrossing::Seldom {
        unroll = unroll.min(1 << most_striped.max(1).ilog2());
        true
    } else {
        (is_tuned || width == 1) && nest.rank() > 1 && (2..=most_striped).contains(&unroll)
    };
    Vectorization { block_size, width, unroll, warp_striped, is_general: false }
}

/// How many elements a thread must take to keep the memory bus busy, which is a power of two.
fn elements_to_fill_the_bus(operands: &[LoopOperand]) -> usize {
    let traffic = streamed(operands).map(|operand| operand.size).sum::<usize>();
    elements_per_access(operands).max(MIN_THREAD_BYTES.div_ceil(traffic.max(1))).next_power_of_two()
}

/// Narrow elements are several times slower one by one, so even their slices get vectors. Three kernels
/// serve them all: for aligned operands, for aligned outputs, and for neither.
fn general_narrow_vectors(
    operands: &[LoopOperand],
    nest: &LoopNest,
    width: usize,
    budget: usize,
) -> Vectorization {
    let elements = elements_to_fill_the_bus(operands).min(budget);
    let is_aligned = |operand: &LoopOperand| {
        let access = operand.access(width, false);
        access != Access::Shifted && (access != Access::Strided || operand.inner_stride() != 1)
    };
    let is_exact = best_row_crossing(nest, width) == RowCrossing::Never
        && allows_width(operands, nest, width)
        && operands.iter().filter(|operand| operand.moves_memory()).all(is_aligned);
    if width == 1
        || !is_fast_width(operands, nest, width)
        || !is_exact && !allows_any_length(operands, width)
    {
        return Vectorization { unroll: elements, ..ONE_ELEMENT_EACH };
    }
    let unroll = if is_exact || nest.rank() == 1 { elements / width } else { 1 };
    Vectorization { width, unroll, is_general: !is_exact, ..ONE_ELEMENT_EACH }
}

/// Whether the operands are whole arrays, which vectors of `width` elements fit exactly. Slices of
/// an array do so only by chance.
fn has_whole_vectors(operands: &[LoopOperand], nest: &LoopNest, width: usize) -> bool {
    let fits = |operand: &LoopOperand| match operand.access(width, false) {
        Access::Flat | Access::Uniform => true,
        Access::Row | Access::Splat => operand.is_broadcast(),
        _ => false,
    };
    width > 1
        && best_row_crossing(nest, width) == RowCrossing::Never
        && operands.iter().filter(|operand| operand.moves_memory()).all(fits)
}

/// The operands whose every element comes from memory or goes there, rather than the caches.
fn streamed<'a>(
    operands: &'a [LoopOperand<'a>],
) -> impl Iterator<Item = &'a LoopOperand<'a>> + Clone {
    operands.iter().filter(|operand| operand.moves_memory() && !operand.is_broadcast())
}

/// Vectors that cross rows get the slow path of a warp-striped kernel only if they are rare.
fn best_row_crossing(nest: &LoopNest, width: usize) -> RowCrossing {
    let has_long_rows = nest.extents[nest.rank() - 1] >= width * MIN_VECTORS_TO_SELDOM_CROSS;
    row_crossing(nest, width, has_long_rows)
}

/// Whether every operand does as well with vectors of `width` elements as with single elements.
fn is_fast_width(operands: &[LoopOperand], nest: &LoopNest, width: usize) -> bool {
    let crossing = best_row_crossing(nest, width);
    let mut moving = operands.iter().filter(|operand| operand.moves_memory());
    // Single elements gain nothing from rows so short, if only counters care where they end.
    let has_tiny_rows = nest.extents[nest.rank() - 1] <= MAX_CELL_DEPTH;
    if has_tiny_rows && moving.clone().all(|operand| operand.access(width, true) == Access::Flat) {
        return true;
    }
    moving.all(|operand| {
        match (operand.access(width, crossing.crosses_rows()), operand.size) {
            (Access::Flat | Access::Row, ..4) => true,
            (Access::Flat | Access::Row, _) => crossing != RowCrossing::Often,
            // From 4 bytes up, a warp's single elements already fill whole cache lines.
            (_, 4..) if operand.inner_stride() == 1 => !crossing.crosses_rows(),
            // At strides between these, vectors make each load of a warp touch more cache lines.
            (_, size) => {
                let gap = operand.inner_stride().unsigned_abs() * size;
                gap <= size || gap * width <= MAX_VECTOR_BYTES || gap >= CACHE_LINE_BYTES
            }
        }
    })
}

/// Whether a kernel's arithmetic takes about as long as its memory traffic. A block of half as many
/// threads, each of which loads a second vector ahead, then overlaps the two better.
fn should_load_ahead(operands: &[LoopOperand], nest: &LoopNest, cost: u32) -> bool {
    COSTS_TO_LOAD_AHEAD.contains(&(cost as usize))
        && streamed(operands).any(|operand| !operand.is_output)
        && is_bound_by_arithmetic(operands, nest, cost)
}

fn should_unroll_arithmetic(operands: &[LoopOperand], nest: &LoopNest, cost: u32) -> bool {
    (1..=MAX_COST_TO_UNROLL).contains(&(cost as usize))
        && streamed(operands).count() <= 2
        // Such an operand is a table or the source of a gather, whose loads bound the time instead.
        && !operands.iter().any(LoopOperand::is_uniform)
        && is_bound_by_arithmetic(operands, nest, cost)
}

fn is_bound_by_arithmetic(operands: &[LoopOperand], nest: &LoopNest, cost: u32) -> bool {
    let bytes = streamed(operands).map(|each| each.size).sum::<usize>();
    nest.len() >= MIN_ELEMENTS_TO_LOAD_AHEAD && cost as usize >= COST_PER_MOVED_BYTE * bytes
}

/// A tiling, if an input is transposed and the arrays are large enough for that to matter.
pub(in crate::plan) fn choose_tiling(
    operands: &[LoopOperand],
    nest: &LoopNest,
    cost: u32,
    is_sliced: bool,
) -> Option<Tiling> {
    // The caches absorb a small transposed read.
    if nest.rank() == 1 || is_small(nest) {
        return None;
    }
    let (down, depth) = transposed_loop(operands, nest)?;
    let innermost = nest.rank() - 1 - usize::from(depth > 1);

    // A tile is as near to square as the two loops allow.
    let most = elements_per_thread(operands, cost);
    let cells = if depth == 1 { TILE_ELEMENTS_PER_THREAD } else { TILE_CELLS_PER_THREAD };
    let area = BLOCK_SIZE * cells.min(most / depth.next_power_of_two()).max(1);
    let is_tuned = wants_tuned_vectors(operands, nest, is_sliced);
    let [height, length] = [down, innermost].map(|axis| match nest.extents[axis] {
        extent if is_tuned => extent.next_power_of_two(),
        extent => GENERAL_SHORT_SIDES.into_iter().find(|&side| extent <= side).unwrap_or(area),
    });
    let square_side = 1 << (area.ilog2() / 2);
    let rows = square_side.max(area / length).min(height);
    let mut columns = area / rows;
    if is_tuned && depth == 1 && most > cells && length > columns && has_ragged_rows(operands) {
        columns *= 2;
    }
    // If one side is a multiple of the block's size, the other need not be a power of two.
    let trimmed = |side: usize, other: usize, axis: usize| {
        (if is_tuned && other >= BLOCK_SIZE { side.min(nest.extents[axis]) } else { side }) as u16
    };
    let (rows, columns) = (trimmed(rows, columns, down), trimmed(columns, rows, innermost));
    let tile = Tile { rows, columns, depth: depth as u16 };
    Some(Tiling { block_size: BLOCK_SIZE, tile, down })
}

/// Whether a plain transpose has an output whose rows start within sectors. Both ends of a tile's row then
/// write part of one, so longer rows are faster.
fn has_ragged_rows(operands: &[LoopOperand]) -> bool {
    let is_ragged = |each: &LoopOperand| {
        let mut steps =
            each.strides.iter().rev().skip(1).map(|stride| stride.unsigned_abs() * each.size);
        each.is_output && each.size <= 4 && steps.any(|step| !step.is_multiple_of(SECTOR_BYTES))
    };
    streamed(operands).count() == 2 && streamed(operands).any(is_ragged)
}

/// The outer loop along which the first transposed input is most nearly contiguous, and the depth of the
/// cells that are transposed.
pub(in crate::plan) fn transposed_loop(
    operands: &[LoopOperand],
    nest: &LoopNest,
) -> Option<(usize, usize)> {
    let for_depth = |depth: usize| {
        let fits = |operand: &&LoopOperand| depth == 1 || operand.size * depth <= MAX_CELL_BYTES;
        let all = operands.iter().filter(fits).map(|operand| operand.by_cells(depth));
        let is_transposed = |each: &LoopOperand| densest_loop(each) != Some(each.strides.len() - 1);
        let transposed = all.filter(is_scattered).find(is_transposed)?;
        Some((densest_loop(&transposed)?, depth))
    };
    let innermost = nest.extents[nest.rank() - 1];
    let has_cells = nest.rank() > 2 && innermost <= MAX_CELL_DEPTH;
    for_depth(1).or_else(|| has_cells.then(|| for_depth(innermost))?)
}

/// Whether an operand should go through shared memory, in tiles whose columns run along `down`.
pub(in crate::plan) fn is_worth_staging(operand: &LoopOperand, down: usize) -> bool {
    is_scattered(operand) && densest_loop(operand) == Some(down)
}

/// Whether an operand is an input that a warp could not read along the innermost loop with coalesced
/// loads.
fn is_scattered(operand: &LoopOperand) -> bool {
    let gap = operand.inner_stride().unsigned_abs() * operand.size;
    operand.moves_memory()
        && !operand.is_output
        && !operand.is_broadcast()
        && gap >= MIN_SCATTERED_GAP.max(2 * operand.size)
}

/// The loop along which an operand has its smallest stride.
fn densest_loop(operand: &LoopOperand) -> Option<usize> {
    (0..operand.strides.len()).min_by_key(|&axis| operand.strides[axis].abs())
}
