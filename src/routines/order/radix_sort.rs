//! The primitive that sorts rows of real numbers. Rows that fit in a block take one kernel of
//! `kernels/cupric/routines/order/sort.cuh`, and `passes.rs` plans longer ones.

use smallvec::smallvec;

use super::keys::{bits_of, order_of};
use super::passes::{MIN_KEYS_TO_SKIP, SCAN_THREADS, sort_long_rows};
use super::serial::{self, is_serial};
use crate::codegen::WARP_SIZE;
use crate::device::Grid;
use crate::dtype::{DType, Kind};
use crate::error::Result;
use crate::graph::{self, NodeRef};
use crate::primitive::{ArrayType, PlanBuilder, PlannedArray, Primitive, or_null};

const HEADER: &str = "cupric/routines/order/sort.cuh";

pub(super) const RADIX: usize = 256;
/// The threads in a block, which sorts one tile of keys.
pub(super) const THREADS: usize = 512;
/// The keys that each thread holds, or half as many where a key or a position has 8 bytes. A tile
/// and its counts must fit in 48 KiB of shared memory.
const ITEMS: usize = 16;
/// A tile of several rows takes one more pass, to part them. So if it would hold only this many, each
/// gets a tile of half the size to itself.
const ROWS_TO_HALVE_A_TILE: usize = 2;
/// From this many keys, it pays to compile a tile that just holds one row, if no more than the second
/// number would share one.
const MIN_KEYS_TO_FIT_A_TILE: usize = 1 << 20;
const MAX_ROWS_TO_FIT_A_TILE: usize = 8;
/// One thread sorts a row of up to this length, by comparing every pair of keys. A tile holds fewer
/// than `RADIX` rows that are longer.
const MAX_SHORT_LEN: usize = THREADS * ITEMS / RADIX;
/// The short rows that a block takes.
const SHORT_ROWS: usize = 128;

/// Whether a sort gives the sorted keys, or the indices that sort them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Output {
    Values,
    Indices,
}

impl Output {
    pub fn dtype(self, keys: DType) -> DType {
        if self == Self::Values { keys } else { DType::Int64 }
    }
}

/// Sorts along the last axis.
pub(super) fn sort_rows(keys: &NodeRef, output: Output) -> Result<NodeRef> {
    let len = *keys.shape().last().expect("rows have an axis");
    #[cfg(feature = "distributed")]
    if keys.reads_split() {
        let sort = move |part: graph::Inputs| sort_rows(&part[0], output);
        return crate::split::rowwise(
            "a sort",
            (output.dtype(keys.dtype), len),
            smallvec![keys.clone()],
            sort,
        );
    }
    graph::apply_one(Sort::new(keys.dtype, len, output), smallvec![keys.clone()])
}

/// The indices that sort a vector whose bits are uniformly random. It is right for any keys, but
/// slow for others. Those after the first `wanted` may be 0 instead.
pub(crate) fn indices_of_random_keys(keys: NodeRef, wanted: usize) -> Result<NodeRef> {
    let sort = Sort::new(keys.dtype, keys.layout.len(), Output::Indices);
    graph::apply_one(Sort { has_random_keys: true, wanted, ..sort }, smallvec![graph::ravel(&keys)])
}

/// The indices that sort a vector. Those after the first `wanted` may be 0 instead.
pub(super) fn first_sorting_indices(keys: NodeRef, wanted: usize) -> Result<NodeRef> {
    let sort = Sort::new(keys.dtype, keys.layout.len(), Output::Indices);
    graph::apply_one(Sort { wanted, ..sort }, smallvec![graph::ravel(&keys)])
}

/// A stable radix sort of rows of `len` keys.
#[derive(Debug, PartialEq)]
pub(super) struct Sort {
    pub dtype: DType,
    pub len: usize,
    pub output: Output,
    pub has_random_keys: bool,
    /// How many of the result's first elements are read. It is below `len` only for a vector's indices.
    pub wanted: usize,
    /// The type of a position in a row.
    pub index: DType,
    pub max_scan_threads: usize,
    pub min_keys_to_skip: usize,
}

// SAFETY: the last launch that is not skipped writes each row of the result as a permutation of the
// row's keys or positions. `first_indices` zeroes the result before it writes a part.
unsafe impl Primitive for Sort {
    fn name(&self) -> &'static str {
        match self.output {
            Output::Values => "sort",
            Output::Indices => "argsort",
        }
    }

    fn results(&self, inputs: &[ArrayType]) -> Result<Vec<ArrayType>> {
        let dtype = if self.output == Output::Values { self.dtype } else { DType::Int64 };
        Ok(vec![ArrayType::new(dtype, inputs[0].shape())])
    }

    fn plan(
        &self,
        builder: &mut PlanBuilder,
        inputs: &[PlannedArray],
        results: &[PlannedArray],
    ) -> Result<()> {
        if is_serial(builder) && serial::prefers_sifting(self.wanted, self.len) {
            return serial::first_indices(builder, &inputs[0], self.wanted, &results[0]);
        }
        if is_serial(builder) {
            return serial::sort(builder, &inputs[0], self.len, self.output, &results[0]);
        }
        let bits = bits_of(self.dtype);
        let keys = inputs[0].bitcast(bits);
        let values = (self.output == Output::Values).then(|| results[0].bitcast(bits));
        let indices = (self.output == Output::Indices).then(|| results[0].clone());
        if self.len > self.tile_len() {
            return sort_long_rows(self, builder, keys, [values, indices]);
        }
        self.whole_rows(builder, &keys, [values, indices]);
        Ok(())
    }
}

/// The result, as the sorted keys or as their indices. The other is `None`.
pub(super) type Sorted = [Option<PlannedArray>; 2];

impl Sort {
    fn new(dtype: DType, len: usize, output: Output) -> Self {
        Self {
            dtype,
            len,
            output,
            has_random_keys: false,
            wanted: len,
            index: if u32::try_from(len).is_ok() { DType::UInt32 } else { DType::UInt64 },
            max_scan_threads: SCAN_THREADS,
            min_keys_to_skip: MIN_KEYS_TO_SKIP,
        }
    }

    /// The keys in a tile.
    pub fn tile_len(&self) -> usize {
        THREADS * ITEMS * 4 / self.dtype.size().max(self.index.size())
    }

    /// Whether to look for bytes that are the same in all keys. Narrow floats seldom have any.
    pub fn may_skip(&self) -> bool {
        let least_size = if self.dtype.kind() == Kind::Floating { 8 } else { 2 };
        self.dtype.size() >= least_size && !self.has_random_keys
    }

    /// The sides of a tile that holds whole rows.
    fn threads_and_items(&self, rows: usize) -> [usize; 2] {
        let (len, items) = (self.len, self.tile_len() / THREADS);
        let rows_in_tile = self.tile_len() / len;
        if rows_in_tile <= MAX_ROWS_TO_FIT_A_TILE && rows * len >= MIN_KEYS_TO_FIT_A_TILE {
            let threads = len.div_ceil(items).next_multiple_of(WARP_SIZE).max(RADIX);
            [threads, len.div_ceil(threads)]
        } else if rows > 1 && rows_in_tile == ROWS_TO_HALVE_A_TILE {
            [THREADS / 2, items]
        } else {
            [THREADS, items]
        }
    }

    /// Sorts rows that fit in a tile. It takes one launch, in which each block sorts some whole
    /// rows.
    fn whole_rows(&self, builder: &mut PlanBuilder, keys: &PlannedArray, sorted: Sorted) {
        let len = self.len;
        let total = keys.len();
        let rows = total / len;
        let order = order_of(self.dtype);
        let (kernel, grid) = if len <= MAX_SHORT_LEN {
            let items = len.next_power_of_two().max(4);
            let grid = Grid::new(rows.div_ceil(SHORT_ROWS), SHORT_ROWS);
            (format!("sort_short_rows<{order}, {SHORT_ROWS}, {items}>"), grid)
        } else {
            let ([threads, items], skips) = (self.threads_and_items(rows), self.may_skip());
            let grid = Grid::new(rows.div_ceil(threads * items / len), threads);
            (format!("sort_in_tiles<{order}, {threads}, {items}, {skips}>"), grid)
        };
        let values = or_null(&sorted[0], keys.dtype);
        let indices = or_null(&sorted[1], DType::Int64);
        let len = len as u32;
        // SAFETY: the keys and the result both have `total` elements, in rows of `len`.
        unsafe {
            builder.launch_from_header(
                HEADER,
                &kernel,
                grid,
                &[keys, &values, &indices, &total, &len],
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::array::{Array, Expr};
    use crate::routines::order::passes::SCAN_ITEMS;

    /// Real rows that need these are too long for `scripts/sanitize`.
    #[test]
    fn wide_positions_and_a_second_round_of_the_scan_keep_the_order() -> Result<()> {
        let mut random = fastrand::Rng::with_seed(5);
        let wide = |dtype, len, output| Sort {
            index: DType::UInt64,
            max_scan_threads: 32,
            ..Sort::new(dtype, len, output)
        };

        let mut bytes: Vec<_> = (0..(1 << 20) + 4099).map(|_| random.u8(..)).collect();
        let sort = wide(DType::UInt8, bytes.len(), Output::Values);
        assert!(sort.len > sort.tile_len() * SCAN_ITEMS * sort.max_scan_threads);
        let sorted =
            graph::apply_one(sort, smallvec![Array::from_slice(&bytes, [bytes.len()])?.node]);
        bytes.sort_unstable();
        assert!(Expr::<u8>::new(sorted).to_vec()? == bytes);

        let keys: Vec<_> = (0..8195).map(|_| random.i16(-999..999)).collect();
        let sort = wide(DType::Int16, keys.len(), Output::Indices);
        let found = graph::apply_one(sort, smallvec![Array::from_slice(&keys, [keys.len()])?.node]);
        let mut order: Vec<_> = (0..keys.len() as i64).collect();
        order.sort_by_key(|&position| keys[position as usize]);
        assert_eq!(Expr::<i64>::new(found).to_vec()?, order);
        Ok(())
    }

    /// The masks leave an odd or an even number of passes, with or without the first and the last.
    #[test]
    fn skipping_any_bytes_keeps_the_order() -> Result<()> {
        let mut random = fastrand::Rng::with_seed(6);
        let len = 4100;
        for (mask, offset) in [(0, 7), (0xff00, 0), (0x3ff, -500), (0xff_00ff_0003, 0), (-1, 0)] {
            let keys: Vec<_> = (0..2 * len).map(|_| (random.i64(..) & mask) + offset).collect();
            let rows = Array::from_slice(&keys, [2, len])?;
            let sorted = |output| {
                let sort = Sort { min_keys_to_skip: 0, ..Sort::new(DType::Int64, len, output) };
                Expr::<i64>::new(graph::apply_one(sort, smallvec![rows.node.clone()])).to_vec()
            };
            let mut order: Vec<_> = (0..keys.len()).collect();
            order.sort_by_key(|&position| (position / len, keys[position]));
            assert!(sorted(Output::Values)?.into_iter().eq(order.iter().map(|&at| keys[at])));
            assert!(
                sorted(Output::Indices)?.into_iter().eq(order.iter().map(|at| (at % len) as i64))
            );
        }
        Ok(())
    }

    /// The keys are far from random, so that many tie in their leading bytes, and some in all.
    #[test]
    fn keys_that_are_said_to_be_random_get_a_stable_order() -> Result<()> {
        let mut random = fastrand::Rng::with_seed(7);
        let keys: Vec<_> = (0..5000).map(|_| random.u64(..) & 0x8f30_0001_0000_0003).collect();
        let found = indices_of_random_keys(Array::from_slice(&keys, [keys.len()])?.node, 5000);
        let mut order: Vec<_> = (0..keys.len() as i64).collect();
        order.sort_by_key(|&position| keys[position as usize]);
        assert_eq!(Expr::<i64>::new(found).to_vec()?, order);
        Ok(())
    }

    #[test]
    fn every_kernel_compiles_for_a_gpu_without_local_memory() {
        let cases = [
            (MAX_SHORT_LEN, Output::Values, 75),
            (1000, Output::Values, 90),
            (1 << 20, Output::Indices, 90),
            (1 << 33, Output::Values, 75),
        ];
        for dtype in [DType::Int8, DType::Float16, DType::Float32, DType::UInt64] {
            for (len, output, architecture) in cases {
                let sorted = sort_rows(&graph::zeros(dtype, &[len]).unwrap(), output).unwrap();
                crate::routines::assert_no_local_memory(sorted, architecture);
            }
        }
    }
}
