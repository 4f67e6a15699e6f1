//! Sorts and selects on the CPU device, with the kernels of
//! `kernels/cupric/routines/order/serial.cuh`. One thread takes a whole row, with no barriers.

use super::keys::{bits_of, order_of};
use super::radix_sort::Output;
use super::select::{position_types, with_positions};
use crate::device::Grid;
use crate::dtype::DType;
use crate::error::Result;
use crate::primitive::{KernelArgument, PlanBuilder, PlannedArray};

const HEADER: &str = "cupric/routines/order/serial.cuh";

/// Each block has scratch rows of its own, so there are no more than could keep the cores busy.
const MAX_BLOCKS: usize = 32;
/// Fewer keys than this do not repay waking another core.
const MIN_KEYS_PER_BLOCK: usize = 1 << 13;
/// Sifting out the least keys is faster than sorting them all if there are this many for each.
const MIN_KEYS_PER_SIFTED: usize = 4;
/// The keys that are collected between two sorts, beyond as many again as are wanted.
const SIFTED_SLACK: usize = 256;

/// Whether to plan the serial form of a kernel. Unit tests are about a GPU's kernels, whatever the
/// device.
pub(crate) fn is_serial(builder: &PlanBuilder) -> bool {
    !builder.device().profile().has_cheap_barriers && !cfg!(test)
}

/// A grid of blocks of one thread, which share some rows.
fn grid_for(rows: usize, len: usize) -> Grid {
    let blocks = (rows * len / MIN_KEYS_PER_BLOCK).clamp(1, MAX_BLOCKS).min(rows);
    // A key takes about as long as this many elements of a generated kernel.
    let work_per_key = 16;
    Grid::new(blocks, 1).with_thread_work((rows * len / blocks).saturating_mul(work_per_key))
}

/// Sorts the rows of `len` keys.
pub(super) fn sort(
    builder: &mut PlanBuilder,
    keys: &PlannedArray,
    len: usize,
    output: Output,
    result: &PlannedArray,
) -> Result<()> {
    let (bits, order) = (bits_of(keys.dtype), order_of(keys.dtype));
    let rows = keys.len() / len;
    let grid = grid_for(rows, len);
    let blocks = grid.blocks()[0];
    let (kernel, result, scratch) = match output {
        Output::Values => {
            let scratch = builder.temporary(bits, &[blocks, len])?;
            (format!("sort_serially<{order}>"), result.bitcast(bits), scratch)
        }
        Output::Indices => {
            let is_narrow = bits.size() <= 4 && u32::try_from(len).is_ok();
            let word = if is_narrow { DType::UInt32 } else { DType::UInt64 };
            let scratch = builder.temporary(word, &[blocks, 2, len, 2])?;
            (format!("argsort_serially<{order}, {}>", word.c_name()), result.clone(), scratch)
        }
    };
    let arguments: [&dyn KernelArgument; 5] = [&keys.bitcast(bits), &result, &scratch, &rows, &len];
    // SAFETY: the keys and the result have `rows` rows of `len`, and the scratch is as the header says.
    unsafe { builder.launch_from_header(HEADER, &kernel, grid, &arguments) };
    Ok(())
}

pub(super) fn prefers_sifting(wanted: usize, len: usize) -> bool {
    (1..=len / MIN_KEYS_PER_SIFTED).contains(&wanted)
}

/// Writes the first `wanted` of the indices that sort a vector, which are at least one, and then zeros.
pub(super) fn first_indices(
    builder: &mut PlanBuilder,
    keys: &PlannedArray,
    wanted: usize,
    indices: &PlannedArray,
) -> Result<()> {
    let (len, room) = (keys.len(), 2 * wanted + SIFTED_SLACK);
    assert!((1..=len).contains(&wanted) && indices.len() == len, "there is an index for each key");
    let scratch = builder.temporary(DType::UInt64, &[2, room, 2])?;
    let kernel = format!("sift_serially<{}>", order_of(keys.dtype));
    let keys = keys.bitcast(bits_of(keys.dtype));
    let arguments: [&dyn KernelArgument; 6] = [&keys, indices, &scratch, &len, &wanted, &room];
    builder.zero(indices)?;
    // SAFETY: the lengths were checked above, and the scratch is as the header says.
    unsafe { builder.launch_from_header(HEADER, &kernel, Grid::new(1, 1), &arguments) };
    Ok(())
}

/// Finds the elements at some positions of each sorted row, as `select.rs` describes.
pub(super) fn select(
    builder: &mut PlanBuilder,
    order: &str,
    keys: &PlannedArray,
    positions: &[usize],
    found: &PlannedArray,
) -> Result<()> {
    let bits = bits_of(keys.dtype);
    let (rows, len) = (keys.shape()[0], keys.shape()[1]);
    let grid = grid_for(rows, len);
    let scratch = builder.temporary(bits, &[grid.blocks()[0], 2, len])?;
    let kernel = format!("select_serially<{order}, {}>", position_types(positions));
    let (keys, found) = (keys.bitcast(bits), found.bitcast(bits));
    let arguments = with_positions(&[&keys, &found, &scratch, &rows, &len], positions);
    // SAFETY: each array has the shape that the header states, and the kernel clamps the positions.
    unsafe { builder.launch_from_header(HEADER, &kernel, grid, &arguments) };
    Ok(())
}
