//! The schedule of an elementwise kernel with a transposed input: each block takes a tile of two
//! loops, and transposes that input through shared memory, so that every access is coalesced.
//!
//! Take `a.t() + b` in `f32`, where both have shape (100, 100). The loops follow the result, so the
//! strides are (100, 1) for `b` and the result, and (1, 100) for `a.t()`. Say that tiles have 32 rows
//! and 64 columns. There are then 4 x 2 blocks, and those at the edges are partly empty. A block's
//! threads first run down the tile's columns, along which `a.t()` is contiguous, and put its elements
//! in shared memory: that input is `Staged`. After a barrier they run along the tile's rows, take
//! those elements back, add `b`, and store.
//!
//! In a transposed image of shape (100, 100, 3), the innermost loop is contiguous but short. The tile
//! then covers the two loops outside it, and each of its *cells* is a pixel of 3 elements.

use super::Launch;
use super::forced::ForcedSchedule;
use super::operand::LoopOperand;
use crate::codegen::{MAX_STATIC_SHARED_BYTES, WARP_SIZE};
use crate::device::Grid;
use crate::ir::{Access, Tile, Traversal};
use crate::layout::LoopNest;
use crate::plan::heuristics::elementwise::{is_worth_staging, transposed_loop};

/// The choices of this schedule.
#[derive(Clone, Copy)]
pub(in crate::plan) struct Tiling {
    /// It divides the number of elements in a tile.
    pub block_size: usize,
    pub tile: Tile,
    /// The loop that runs down a tile's columns. The innermost loop over cells runs along its rows.
    pub down: usize,
}

impl Tiling {
    /// The tiling that a test asks for, if an input is transposed and whole warps can share the tile.
    pub(super) fn forced(
        forced: &ForcedSchedule,
        operands: &[LoopOperand],
        nest: &LoopNest,
    ) -> Option<Self> {
        let [rows, columns] = forced.tile?;
        let area = usize::from(rows) * usize::from(columns);
        let block_size = forced.legal_block_size().min(1 << area.max(1).trailing_zeros());
        let (down, depth) = transposed_loop(operands, nest)?;
        let tile = Tile { rows, columns, depth: depth as u16 };
        (block_size >= WARP_SIZE).then_some(Self { block_size, tile, down })
    }

    /// `nest` is as it was before [`reorder`](Self::reorder).
    pub(super) fn launch(self, operands: &[LoopOperand], nest: &LoopNest) -> Launch {
        let Self { block_size, tile, down } = self;
        debug_assert!((usize::from(tile.rows) * usize::from(tile.columns)) % block_size == 0);
        // Inputs are staged in order, until one does not fit in shared memory.
        let (mut wanted_bytes, mut shared_bytes) = (0, 0);
        let access = operands.iter().map(|operand| {
            if is_worth_staging(&operand.by_cells(tile.depth.into()), down) {
                wanted_bytes += tile.shared_bytes(operand.size);
                if wanted_bytes <= MAX_STATIC_SHARED_BYTES {
                    shared_bytes = wanted_bytes;
                    return Access::Staged;
                }
            }
            match operand.access(1, false) {
                Access::Uniform => Access::Uniform,
                _ if tile.depth > 1 => Access::Strided,
                // A tile is not a range of consecutive elements, so even this one needs strides.
                Access::Flat => Access::Row,
                access => access,
            }
        });
        let access = access.collect();

        let mut extents = nest.extents.clone();
        self.swaps(nest.rank()).for_each(|(a, b)| extents.swap(a, b));
        let blocks: usize = tile.counts(&extents).iter().product();
        let grid = Grid::new(blocks, block_size).shared_bytes(shared_bytes);
        Launch { traversal: Traversal::Tiles(tile), access, grid, split: None }
    }

    /// Makes the two tiled loops the last two, where the template expects them.
    pub(super) fn reorder(self, nest: &mut LoopNest) {
        self.swaps(nest.rank()).for_each(|(a, b)| nest.swap_loops(a, b));
    }

    /// The pairs of loops that this exchanges. The loop within a cell goes just before the two.
    fn swaps(self, rank: usize) -> impl Iterator<Item = (usize, usize)> {
        let last = rank - 1;
        match self.tile.depth {
            1 => vec![(self.down, last - 1)],
            _ => vec![(self.down, last - 2), (last - 2, last), (last - 1, last)],
        }
        .into_iter()
    }
}
