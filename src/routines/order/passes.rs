//! Sorts rows that are longer than a tile, with the kernels of
//! `kernels/cupric/routines/order/sort_passes.cuh`.
//!
//! There is one pass for each byte of the keys, from the least significant. A pass counts the digits
//! in each tile, scans those counts, and scatters the keys to another array.

use std::ops::Range;

use super::keys::order_of;
use super::radix_sort::{Output, RADIX, Sort, Sorted, THREADS};
use crate::device::Grid;
use crate::dtype::DType;
use crate::error::Result;
use crate::primitive::{PlanBuilder, PlannedArray, or_null};

const HEADER: &str = "cupric/routines/order/sort_passes.cuh";

/// If a row has at most this many tiles, each block adds up their counts itself, and no scan is
/// launched.
const MAX_UNSCANNED_TILES: usize = 8;
/// The counts that a thread of the scan takes at a time, and the most threads in its block.
pub(super) const SCAN_ITEMS: usize = 8;
pub(super) const SCAN_THREADS: usize = 512;
/// With fewer keys, a pass that is skipped takes nearly as long as one that runs.
pub(super) const MIN_KEYS_TO_SKIP: usize = 1 << 16;
/// The threads of a block in a sort of that many keys of 8 bytes, without indices. With fewer
/// threads for the same tile, a block has fewer warps' counts to add up.
const THREADS_FOR_WIDE_KEYS: usize = 256;
/// Random keys get passes over only so many leading bytes that about this many keys tie in them.
const MAX_RANDOM_TIES: usize = 2;

/// The arrays that one pass reads and writes, as `sort_scatter` names them.
#[derive(Default)]
struct Arrays {
    moved: Option<PlannedArray>,
    spare: Option<PlannedArray>,
    origins: Option<PlannedArray>,
    moved_origins: Option<PlannedArray>,
    indices: Option<PlannedArray>,
}

/// What all the passes of a sort share.
struct Passes<'a> {
    sort: &'a Sort,
    threads: usize,
    counts: PlannedArray,
    totals: Option<PlannedArray>,
    /// The mask of the bytes that need a pass, if the device is to skip the others.
    varying: Option<PlannedArray>,
}

pub(super) fn sort_long_rows(
    sort: &Sort,
    builder: &mut PlanBuilder,
    keys: PlannedArray,
    sorted: Sorted,
) -> Result<()> {
    let rows = keys.len() / sort.len;
    let tiles = sort.len.div_ceil(sort.tile_len());
    let skips = sort.may_skip() && keys.len() >= sort.min_keys_to_skip;
    let has_wide_keys = skips && sort.dtype.size() == 8 && sort.output == Output::Values;
    let needs_scan = tiles > MAX_UNSCANNED_TILES;
    let passes = Passes {
        sort,
        threads: if has_wide_keys { THREADS_FOR_WIDE_KEYS } else { THREADS },
        counts: builder.temporary(sort.index, &[rows, RADIX, tiles])?,
        totals: needs_scan.then(|| builder.temporary(sort.index, &[rows, RADIX])).transpose()?,
        varying: skips.then(|| builder.temporary(DType::UInt32, &[1])).transpose()?,
    };
    if skips {
        passes.over_varying_bytes(builder, &keys, sorted)
    } else if sort.has_random_keys {
        passes.over_leading_bytes(builder, keys, sorted)
    } else {
        passes.over_every_byte(builder, keys, sorted)
    }
}

impl Passes<'_> {
    fn over_every_byte(
        &self,
        builder: &mut PlanBuilder,
        keys: PlannedArray,
        [moved, indices]: Sorted,
    ) -> Result<()> {
        let last = self.sort.dtype.size() - 1;
        let (keys, origins) = self.through_temporaries(builder, keys, 0..last)?;
        self.launch(builder, last, &keys, &Arrays { moved, origins, indices, ..Arrays::default() });
        Ok(())
    }

    /// Launches every pass with the same arrays. `Turn` in the header says which each one uses.
    fn over_varying_bytes(
        &self,
        builder: &mut PlanBuilder,
        keys: &PlannedArray,
        [values, indices]: Sorted,
    ) -> Result<()> {
        builder.zero(self.varying.as_ref().expect("the sort skips"))?;
        let mut temporary = |dtype| builder.temporary(dtype, keys.shape());
        let arrays = Arrays {
            moved: Some(values.map_or_else(|| temporary(keys.dtype), Ok)?),
            spare: Some(temporary(keys.dtype)?),
            origins: None,
            moved_origins: indices.is_some().then(|| temporary(self.sort.index)).transpose()?,
            indices,
        };
        (0..keys.dtype.size()).for_each(|pass| self.launch(builder, pass, keys, &arrays));
        Ok(())
    }

    /// Sorts one row of random keys by their leading bytes, and then orders the few that tie.
    fn over_leading_bytes(
        &self,
        builder: &mut PlanBuilder,
        keys: PlannedArray,
        [_, indices]: Sorted,
    ) -> Result<()> {
        let Sort { len, dtype, index, .. } = *self.sort;
        let leading_bits = len.div_ceil(MAX_RANDOM_TIES).next_power_of_two().ilog2() as usize;
        let first = dtype.size().saturating_sub(leading_bits.div_ceil(8));
        let (keys, origins) = self.through_temporaries(builder, keys, first..dtype.size())?;
        let [origins, indices] = [origins, indices].map(|each| each.expect("it is an argsort"));
        let kernel = format!("sort_ties<{}, {}>", order_of(dtype), index.c_name());
        let shift = 8 * first as i32;
        // SAFETY: each array has `len` elements, and a key moves only among those that tie with it.
        unsafe {
            builder.launch_from_header(
                HEADER,
                &kernel,
                Grid::over(len),
                &[&keys, &origins, &indices, &len, &shift],
            );
        }
        Ok(())
    }

    /// Makes some passes, each into new arrays. It gives the keys, and for an argsort the position
    /// that each had in the input, once a pass has moved it.
    fn through_temporaries(
        &self,
        builder: &mut PlanBuilder,
        mut keys: PlannedArray,
        passes: Range<usize>,
    ) -> Result<(PlannedArray, Option<PlannedArray>)> {
        let tracks = self.sort.output == Output::Indices;
        let mut origins = None;
        for pass in passes {
            let moved = builder.temporary(keys.dtype, keys.shape())?;
            let moved_origins =
                tracks.then(|| builder.temporary(self.sort.index, keys.shape())).transpose()?;
            let arrays =
                Arrays { moved: Some(moved.clone()), origins, moved_origins, ..Arrays::default() };
            self.launch(builder, pass, &keys, &arrays);
            (keys, origins) = (moved, arrays.moved_origins);
        }
        Ok((keys, origins))
    }

    /// Launches the kernels of one pass.
    fn launch(&self, builder: &mut PlanBuilder, pass: usize, keys: &PlannedArray, arrays: &Arrays) {
        let Self { sort, threads, ref counts, .. } = *self;
        let (len, bits, index) = (sort.len, keys.dtype, sort.index);
        let (rows, tiles) = (counts.shape()[0], counts.shape()[2]);
        let (skips, tracks) = (self.varying.is_some(), sort.output == Output::Indices);
        let (order, items) = (order_of(sort.dtype), sort.tile_len() / threads);
        let tile = format!("{order}, {}, {threads}, {items}, {skips}", index.c_name());
        let grid = Grid::new(rows * tiles, threads);
        let scan_threads =
            tiles.div_ceil(SCAN_ITEMS).next_multiple_of(32).min(sort.max_scan_threads);

        let (tiles, pass) = (tiles as u32, pass as i32);
        let totals = or_null(&self.totals, index);
        let varying = or_null(&self.varying, DType::UInt32);
        let (moved, spare) = (or_null(&arrays.moved, bits), or_null(&arrays.spare, bits));
        // The result can go straight to the target of an `assign` only if no count is given it.
        let moved_earlier = arrays.moved.clone().filter(|_| skips);
        // SAFETY: each array has the shape that the header states. The counts are of these very
        // keys, so the positions that they give lie in the row.
        unsafe {
            builder.launch_from_header(
                HEADER,
                &format!("sort_count<{tile}>"),
                grid,
                &[
                    keys,
                    &or_null(&moved_earlier, bits),
                    &spare,
                    counts,
                    &varying,
                    &len,
                    &tiles,
                    &pass,
                ],
            );
            if self.totals.is_some() {
                builder.launch_from_header(
                    HEADER,
                    &format!("sort_scan<{}, {SCAN_ITEMS}>", index.c_name()),
                    Grid::new(rows * RADIX, scan_threads),
                    &[counts, &totals, &varying, &tiles, &pass],
                );
            }
            builder.launch_from_header(
                HEADER,
                &format!("sort_scatter<{tile}, {tracks}>"),
                grid,
                &[
                    keys,
                    &moved,
                    &spare,
                    &or_null(&arrays.origins, index),
                    &or_null(&arrays.moved_origins, index),
                    &or_null(&arrays.indices, DType::Int64),
                    counts,
                    &totals,
                    &varying,
                    &len,
                    &tiles,
                    &pass,
                ],
            );
        }
    }
}
