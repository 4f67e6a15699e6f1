//! Finds the elements that a sort would put at a few positions of each row, with the kernels of
//! `kernels/cupric/routines/order/select.cuh`.

use smallvec::smallvec;

use super::keys::{bits_of, order_of};
use super::serial::{self, is_serial};
use crate::codegen::{MAX_BLOCK_SIZE, WARP_SIZE};
use crate::device::Grid;
use crate::dtype::DType;
use crate::error::Result;
use crate::graph::{self, NodeRef};
use crate::primitive::{ArrayType, KernelArgument, PlanBuilder, PlannedArray, Primitive, or_null};

const HEADER: &str = "cupric/routines/order/select.cuh";

/// The keys that a thread usually holds while it bisects.
const ITEMS: usize = 16;
/// Longer rows do not fit in a block's registers, and take a radix select.
const MAX_BISECTED_LEN: usize = MAX_BLOCK_SIZE * ITEMS;
/// A multiple of this many threads gives each of a multiprocessor's schedulers as many warps. To get one,
/// a thread may hold up to the next number of keys, if there are enough in all to repay another kernel.
const BALANCED_THREADS: usize = 4 * WARP_SIZE;
const MAX_FITTED_ITEMS: usize = 19;
const MIN_KEYS_TO_FIT: usize = 1 << 20;
/// The rows of a block, where a warp takes each.
const WARPS: usize = 4;

/// The bits of a digit of the radix select, as in the header.
const DIGIT_BITS: usize = 11;
/// The words of a `Search` in the header.
const SEARCH_WORDS: usize = 4 + (1 << DIGIT_BITS);
const COUNT_THREADS: usize = 512;
/// The loads that a thread has in flight while it counts.
const COUNT_ITEMS: usize = 8;
/// Each block adds all its counts to the row's, so it takes at least the first number of keys. The
/// second keeps those counts within 32 bits.
const SHARES: [usize; 2] = [1 << 13, 1 << 30];
const MAX_COUNT_BLOCKS: usize = 1024;
const DIGIT_THREADS: usize = 256;

/// For a matrix of real numbers, an array of shape `(positions, 2, rows)`. It has the element at
/// each position of each sorted row, and the next one, or the same again at the end of the row. A
/// row that has a NaN gives only NaNs.
pub(crate) fn select(rows: NodeRef, positions: &[usize]) -> Result<NodeRef> {
    assert!(positions.iter().all(|&position| position < rows.shape()[1]), "they are in the row");
    graph::apply_one(Select { positions: positions.to_vec(), spreads_nan: true }, smallvec![rows])
}

/// For a matrix of real numbers, a vector of the element at one position of each sorted row, in which
/// NaN goes last.
pub(super) fn element_at_rank(rows: NodeRef, position: usize) -> Result<NodeRef> {
    assert!(position < rows.shape()[1], "it is in the row");
    let select = Select { positions: vec![position], spreads_nan: false };
    let both = graph::apply_one(select, smallvec![rows])?;
    Ok(graph::ravel(&graph::view(&both, |layout| Ok(layout.narrowed(1, 0, 1)))?))
}

#[derive(Debug, PartialEq)]
struct Select {
    positions: Vec<usize>,
    /// Whether a row that has a NaN gives only NaNs.
    spreads_nan: bool,
}

// SAFETY: each position is in the row, so the last launch writes both of its elements for each row.
unsafe impl Primitive for Select {
    fn name(&self) -> &'static str {
        "select"
    }

    fn results(&self, inputs: &[ArrayType]) -> Result<Vec<ArrayType>> {
        Ok(vec![ArrayType::new(
            inputs[0].dtype(),
            &[self.positions.len(), 2, inputs[0].shape()[0]],
        )])
    }

    fn plan(
        &self,
        builder: &mut PlanBuilder,
        inputs: &[PlannedArray],
        results: &[PlannedArray],
    ) -> Result<()> {
        let mut order = order_of(inputs[0].dtype);
        if !self.spreads_nan {
            order = format!("NanAsGreatest<{order}>");
        }
        if is_serial(builder) {
            return serial::select(builder, &order, &inputs[0], &self.positions, &results[0]);
        }
        let [keys, found] = [&inputs[0], &results[0]].map(|each| each.bitcast(bits_of(each.dtype)));
        if keys.shape()[1] > MAX_BISECTED_LEN {
            return self.digit_by_digit(builder, &order, &keys, found);
        }
        self.by_bisection(builder, &order, &keys, &found);
        Ok(())
    }
}

impl Select {
    /// One launch, in which a warp or a block holds each row.
    fn by_bisection(
        &self,
        builder: &mut PlanBuilder,
        order: &str,
        keys: &PlannedArray,
        found: &PlannedArray,
    ) {
        let (rows, len) = (keys.shape()[0], keys.shape()[1]);
        let items = items_for(rows, len);
        let threads = len.div_ceil(items).next_multiple_of(WARP_SIZE);
        let is_block = threads > WARP_SIZE;
        let rows_in_block = if is_block { 1 } else { WARPS };
        let blocks = (rows.div_ceil(rows_in_block), self.positions.len());
        let grid = Grid::new(blocks, (threads, rows_in_block));
        let types = position_types(&self.positions);
        let kernel = format!("select_by_bisection<{order}, {items}, {is_block}, {types}>");
        let len = len as u32;
        let arguments = with_positions(&[keys, found, &rows, &len], &self.positions);
        // SAFETY: the arrays have the shapes that the header states.
        unsafe { builder.launch_from_header(HEADER, &kernel, grid, &arguments) };
    }

    /// A radix select. Each pass counts one digit of the keys that match the digits found so far, and
    /// then picks the digit whose keys include the position.
    fn digit_by_digit(
        &self,
        builder: &mut PlanBuilder,
        order: &str,
        keys: &PlannedArray,
        found: PlannedArray,
    ) -> Result<()> {
        let (rows, len) = (keys.shape()[0], keys.shape()[1]);
        let in_row = self.positions.len();
        let searches = builder.temporary(DType::UInt64, &[rows, in_row, SEARCH_WORDS])?;
        builder.zero(&searches)?;

        let share = (keys.len() / MAX_COUNT_BLOCKS).clamp(SHARES[0], SHARES[1]);
        let share = share.next_multiple_of(COUNT_THREADS * COUNT_ITEMS);
        let parts = len.div_ceil(share);
        let count_grid = Grid::new(rows * parts * in_row, COUNT_THREADS);
        let digit_grid = Grid::new(rows * in_row, DIGIT_THREADS);
        let digit = format!("select_digit<{order}, {}>", position_types(&self.positions));
        let [in_row, parts, share] = [in_row, parts, share].map(|number| number as u32);

        let mut unknown_bits = 8 * keys.dtype.size();
        while unknown_bits > 0 {
            let span = u64::MAX >> (64 - unknown_bits);
            unknown_bits = unknown_bits.saturating_sub(DIGIT_BITS);
            let (shift, is_last) = (unknown_bits as i32, unknown_bits == 0);
            let count = format!("select_count<{order}, {COUNT_THREADS}, {COUNT_ITEMS}, {is_last}>");
            let found = is_last.then(|| found.clone());
            let found = or_null(&found, keys.dtype);
            // SAFETY: the arrays have the shapes that the header states, and `span >> shift` is a digit.
            unsafe {
                builder.launch_from_header(
                    HEADER,
                    &count,
                    count_grid,
                    &[keys, &searches, &len, &in_row, &parts, &share, &span, &shift],
                );
                let arguments = with_positions(&[&searches, &found, &len, &shift], &self.positions);
                builder.launch_from_header(HEADER, &digit, digit_grid, &arguments);
            }
        }
        Ok(())
    }
}

/// The keys that each thread holds while it bisects a row.
fn items_for(rows: usize, len: usize) -> usize {
    let balanced_threads = len / ITEMS / BALANCED_THREADS * BALANCED_THREADS;
    let fitted = len.div_ceil(balanced_threads.max(1));
    if balanced_threads > 0 && fitted <= MAX_FITTED_ITEMS && rows * len >= MIN_KEYS_TO_FIT {
        return fitted;
    }
    len.div_ceil(WARP_SIZE).next_power_of_two().clamp(2, ITEMS)
}

/// The template arguments of a kernel that takes the positions as its last parameters.
pub(super) fn position_types(positions: &[usize]) -> String {
    vec!["long long"; positions.len()].join(", ")
}

/// The arguments of such a kernel.
pub(super) fn with_positions<'a>(
    first: &[&'a dyn KernelArgument],
    positions: &'a [usize],
) -> Vec<&'a dyn KernelArgument> {
    first.iter().copied().chain(positions.iter().map(|each| each as &dyn KernelArgument)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kernel_compiles_for_a_gpu_without_local_memory() {
        for dtype in [DType::Int8, DType::Float16, DType::Float32, DType::Float64] {
            for (len, architecture) in [(500, 90), (MAX_BISECTED_LEN, 75), (1 << 33, 90)] {
                let found = select(graph::zeros(dtype, &[3, len]).unwrap(), &[0, len / 2]).unwrap();
                crate::routines::assert_no_local_memory(found, architecture);
            }
        }
    }
}
