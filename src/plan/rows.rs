//! Turns a stage that reduces or scans into a kernel and its launches. Its choices change only
//! speed and rounding.

use super::heuristics::{PACK_BYTES, THREADS, elements_per_thread};
use super::schedule::{Schedule, Split, Stream, needs_wide_index, streams};
use super::{Slot, Stage};
use crate::device::Grid;
use crate::ir::{Access, MAX_RESIDENT_ROW, MapKernel, Rows, Step, Tape, Walk};
use crate::layout::{AxisSet, Layout, LoopNest};

const WARP: usize = 32;
const MAX_TEAM: usize = 1024;
/// A row of this many packs gets a team of twice the usual size, and so fewer parts.
const VERY_LONG_ROW: usize = 1 << 22;
/// What memory moves at once.
const SECTOR_BYTES: usize = 32;
/// With this many rows, a thread for each fills a GPU.
const ROWS_TO_FILL_A_GPU: usize = 1 << 17;
/// Pooling more bytes of accumulators than this takes long, so teams shrink while there remain this
/// many threads.
const CHEAPLY_POOLED: usize = 8;
const THREADS_TO_KEEP_BUSY: usize = 1 << 18;
/// Rows are split to make this many blocks, if they give fewer than a quarter of them.
const BLOCKS_TO_AIM_FOR: usize = 2048;
/// A block gets through this many tiles before another launch would start.
const TILES_PER_LAUNCH: usize = 4;
/// A split reads at least this many times the bytes that it leaves behind.
const INPUT_PER_PARTIAL: usize = 128;
/// The most bytes of accumulators in a thread.
const MAX_THREAD_STATE: usize = 128;
/// A thread that adds more terms than this does so in higher precision.
const MAX_NARROW_TERMS: usize = 64;

/// `has_teams` is false where threads are slow to wait for each other.
pub(super) fn schedule(tape: Tape, stage: &Stage, slots: &[Slot], has_teams: bool) -> Schedule {
    let is_serial = tape.reducers().any(|reducer| reducer.is_ordered())
        || tape.state_bytes() > MAX_THREAD_STATE;
    let lead = lead_operand(&tape, stage);
    let outside =
        (0..stage.operands[0].layout.shape.len()).filter(|&axis| !stage.rows.contains(axis));
    let rows = nest_without(stage, stage.rows, Some(lead));
    let columns =
        nest_without(stage, outside.collect(), (!is_serial && !tape.scans()).then_some(lead));
    let (count, len, row_rank) = (rows.len(), columns.len(), rows.rank());
    let [row_step, column_step] =
        [&rows, &columns].map(|nest| nest.inner_stride(lead).unsigned_abs());
    let across = row_step != 0 && (column_step == 0 || row_step < column_step);
    let origins = stage.operands.iter().map(|operand| operand.layout.offset);
    let nest = if across { columns.around(&rows, origins) } else { rows.around(&columns, origins) };

    let all = streams(&tape, stage, slots, &nest);
    let passes = tape.passes().len() + usize::from(!stage.per_row && !tape.scans());
    let budget = elements_per_thread(&all, tape.cost());
    let widest = if across { budget.min(MAX_THREAD_STATE / tape.state_bytes()) } else { budget };
    let width = choose_width(&all, &all[lead], nest.extents[nest.rank() - 1], widest);
    let (row_packs, packs) = if across { (count / width, len) } else { (count, len / width) };
    let most_unroll =
        if across && tape.scans() { budget / width.max(4) } else { budget / width }.max(1);
    let moving = all.iter().filter(|stream| stream.moves_memory() && !stream.is_output);
    let repeats = |s: &Stream| s.strides.iter().zip(&nest.extents).any(|(&s, &n)| s == 0 && n > 1);
    let traffic = moving.filter(|s| !repeats(s)).map(|s| s.size).sum::<usize>().max(1);

    let whole = packs.next_power_of_two();
    let (mut team, mut unroll) = ((whole / most_unroll).clamp(1, THREADS), most_unroll);
    if is_serial || !has_teams || across && row_packs >= ROWS_TO_FILL_A_GPU {
        team = 1;
    } else if across {
        team = team.min(THREADS / row_packs.next_power_of_two().min(WARP));
    } else if passes > 1 && team * unroll < whole && len * traffic.div_ceil(4) <= MAX_RESIDENT_ROW {
        unroll *= if whole / unroll > MAX_TEAM / 2 { 2 } else { 1 };
        team = (whole / unroll).min(MAX_TEAM);
    } else if packs >= VERY_LONG_ROW && tape.state_bytes() <= CHEAPLY_POOLED {
        team *= 2;
    } else if team > WARP && tape.state_bytes() > CHEAPLY_POOLED && passes == 1 {
        team = team.min((THREADS_TO_KEEP_BUSY / count).next_power_of_two().max(WARP));
    } else if len * all[lead].size >= 4 * SECTOR_BYTES {
        team = team.max(SECTOR_BYTES / (width * all[lead].size)).next_power_of_two().min(whole);
    }
    let unroll = unroll.min(whole / team);
    let least = if team > 1 { WARP } else { 1 };
    let threads = (team * row_packs.next_power_of_two()).min(THREADS).max(team).max(least);
    let blocks = row_packs.div_ceil(threads / team);

    let tiles = packs.div_ceil(team * unroll);
    let may_split = !is_serial && blocks < BLOCKS_TO_AIM_FOR / 4 && tiles > TILES_PER_LAUNCH;
    let most_splits =
        if may_split { len * traffic / (INPUT_PER_PARTIAL * tape.state_bytes()) } else { 1 };
    let chunk = tiles.div_ceil((BLOCKS_TO_AIM_FOR / blocks).min(most_splits).max(1));
    let (splits, pack_columns) = (tiles.div_ceil(chunk), len / packs);
    let split = (splits > 1).then(|| Split {
        columns: chunk * team * unroll * pack_columns,
        count: splits,
        passes: tape.passes().len(),
        partial_bytes: splits * count * tape.state_bytes(),
    });

    let along = if across { 0..columns.rank() } else { row_rank..nest.rank() };
    let bits = |test: &dyn Fn(&Stream) -> bool| {
        all.iter()
            .take(u128::BITS as usize)
            .rfold(0, |bits, stream| bits << 1 | u128::from(test(stream)))
    };
    let walk = Walk::Rows(Rows {
        row_rank: row_rank as u8,
        team: team as u16,
        width: width as u8,
        unroll: unroll as u8,
        across,
        resident: tiles == 1,
        split: split.is_some(),
        per_row: stage.per_row,
        ragged: !packs.is_multiple_of(team * unroll),
        still: bits(&|stream| stream.strides[along.clone()].iter().all(|&stride| stride == 0)),
        cached: bits(&repeats),
        wide_sums: (chunk * unroll * pack_columns).max(splits / team) > MAX_NARROW_TERMS,
    });
    let access = all.iter().map(|stream| stream.access(width, false)).collect();
    drop(all);
    let (rank, wide_index) = (nest.rank() as u8, needs_wide_index(&nest));
    let kernel = MapKernel { tape, rank, wide_index, threads: threads as u16, walk, access };
    Schedule { kernel, nest, grid: Grid::new((blocks, splits), threads), split }
}

/// The operand that covers the most memory, whose order the loops follow.
fn lead_operand(tape: &Tape, stage: &Stage) -> usize {
    let loaded =
        tape.inputs().map(|input| if input.step == Step::Load { input.dtype.size() } else { 0 });
    let sizes = loaded.chain(tape.output_types().map(|dtype| dtype.size()));
    let covered = sizes.zip(&stage.operands).map(|(size, operand)| {
        let axes = operand.layout.moving_axes().filter(|&(_, stride)| stride != 0);
        axes.fold(size, |bytes, (extent, _)| bytes.saturating_mul(extent))
    });
    let most = covered.enumerate().max_by_key(|&(k, bytes)| (bytes, std::cmp::Reverse(k)));
    most.map_or(0, |(k, _)| k)
}

/// The loops over the other axes, in an operand's order or else in row-major order.
fn nest_without(stage: &Stage, axes: AxisSet, lead: Option<usize>) -> LoopNest {
    let shape = axes.collapse(&stage.operands[0].layout.shape);
    let layouts = stage
        .operands
        .iter()
        .map(|operand| Layout { shape: shape.clone(), ..operand.layout.clone() });
    let layouts: Vec<_> = layouts.collect();
    LoopNest::new(lead.map_or(&Layout::contiguous(&shape), |lead| &layouts[lead]), layouts.iter())
}

fn choose_width(streams: &[Stream], lead: &Stream, extent: usize, most: usize) -> usize {
    let adjacent =
        streams.iter().filter(|stream| stream.moves_memory() && stream.inner_stride() == 1);
    let Some(widest) = adjacent.map(|stream| stream.size).max() else { return 1 };
    let suits = |&width: &usize| {
        width <= most.min(PACK_BYTES / widest)
            && extent.is_multiple_of(width)
            && streams.iter().all(|stream| stream.is_number)
            && lead.access(width, false) != Access::Strided
    };
    [16, 8, 4, 2].into_iter().find(suits).unwrap_or(1)
}
