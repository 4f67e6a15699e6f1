//! Finds the last write to each element in a scatter, with the kernels of
//! `kernels/cupric/routines/last_writes.cuh`. The element that a write names is called its cell.
//!
//! Most cells are named once. So the writes first mark their cells in a filter of two bits for each,
//! which is small enough to stay in the cache. Only those that share their bits with another write go
//! on to a hash table, which keeps the greatest write number for each cell.

use smallvec::smallvec;

use super::heuristics::{
    MAX_COMPARED_WRITES, MAX_FILTER_BUCKETS_PER_WRITE, MAX_SERIAL_CELLS_PER_WRITE,
};
use crate::device::Grid;
use crate::dtype::DType;
use crate::error::Result;
use crate::graph::{self, NodeRef};
use crate::primitive::{ArrayType, PlanBuilder, PlannedArray, Primitive};
use crate::routines::order::serial::is_serial;

const HEADER: &str = "cupric/routines/last_writes.cuh";

const THREADS: usize = 256;
const BUCKETS_PER_WORD: usize = 16;
/// The table's slots that each thread looks at for winners.
const SLOTS_PER_THREAD: usize = 4;

/// For each cell number, in row-major order, whether no later one equals it.
///
/// # Safety
/// The numbers are from 0 to below `cell_count`, and no other library can change them.
pub(super) unsafe fn is_last_write(cells: NodeRef, cell_count: usize) -> Result<NodeRef> {
    graph::apply_one(LastWrites { cell_count }, smallvec![cells])
}

#[derive(Debug, PartialEq)]
struct LastWrites {
    cell_count: usize,
}

// SAFETY: `compare_all_writes`, `walk_writes_serially` and `enter_contested_writes` each write the
// whole result.
unsafe impl Primitive for LastWrites {
    fn name(&self) -> &'static str {
        "last_writes"
    }

    fn results(&self, inputs: &[ArrayType]) -> Result<Vec<ArrayType>> {
        Ok(vec![ArrayType::new(DType::Bool, inputs[0].shape())])
    }

    fn plan(
        &self,
        builder: &mut PlanBuilder,
        inputs: &[PlannedArray],
        results: &[PlannedArray],
    ) -> Result<()> {
        let (cells, is_last) = (&inputs[0], &results[0]);
        let (writes, cell) = (cells.len(), cells.dtype.c_name());
        let for_writes = Grid::new(writes.div_ceil(THREADS), THREADS);
        if writes <= MAX_COMPARED_WRITES {
            let kernel = format!("compare_all_writes<{cell}>");
            // SAFETY: both arrays have `writes` elements.
            unsafe {
                builder.launch_from_header(HEADER, &kernel, for_writes, &[cells, is_last, &writes])
            };
            return Ok(());
        }

        if is_serial(builder) && self.cell_count / MAX_SERIAL_CELLS_PER_WRITE <= writes {
            let seen = builder.temporary(DType::UInt32, &[self.cell_count.div_ceil(32)])?;
            builder.zero(&seen)?;
            let (kernel, alone) = (format!("walk_writes_serially<{cell}>"), Grid::new(1, 1));
            // SAFETY: the caller vouched that each cell has a bit, and the others have `writes` elements.
            unsafe {
                builder.launch_from_header(
                    HEADER,
                    &kernel,
                    alone,
                    &[cells, &seen, is_last, &writes],
                )
            };
            return Ok(());
        }

        // If cells share buckets, a cell that is named once may be contested too.
        let buckets = self.cell_count.min(writes.saturating_mul(MAX_FILTER_BUCKETS_PER_WRITE));
        let (hashed_buckets, most_contested) = match buckets < self.cell_count {
            true => (buckets, writes),
            false => (0, self.cell_count.min(writes / 2)),
        };
        let slots = most_contested + most_contested / 2 + 1;
        let slot = if u32::try_from(writes).is_ok() { DType::UInt32 } else { DType::UInt64 };

        // The table and the filter share a buffer, so that one launch clears both.
        let filter_len = buckets.div_ceil(BUCKETS_PER_WORD);
        let both = builder.temporary(slot, &[slots + filter_len])?;
        builder.zero(&both)?;
        let table = both.with_layout(both.layout.narrowed(0, 0, slots));
        let filter = both.with_layout(both.layout.narrowed(0, slots, filter_len));
        let (cell_and_slot, slot) = (format!("{cell}, {}", slot.c_name()), slot.c_name());
        // SAFETY: the caller vouched that each cell has a bucket. The table always has a free slot, so
        // probing ends, and it holds only the numbers of writes.
        unsafe {
            builder.launch_from_header(
                HEADER,
                &format!("mark_cells<{cell_and_slot}>"),
                for_writes,
                &[cells, &filter, &hashed_buckets, &writes],
            );
            builder.launch_from_header(
                HEADER,
                &format!("enter_contested_writes<{cell_and_slot}>"),
                for_writes,
                &[cells, &filter, &hashed_buckets, &table, &slots, is_last, &writes],
            );
            builder.launch_from_header(
                HEADER,
                &format!("mark_winners<{slot}, {SLOTS_PER_THREAD}>"),
                Grid::new(slots.div_ceil(THREADS * SLOTS_PER_THREAD), THREADS),
                &[&table, &slots, is_last],
            );
        }
        Ok(())
    }
}
