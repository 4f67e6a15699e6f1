//! How rows are divided among thread groups and blocks, and how a long row is split over several
//! blocks when there are too few rows to fill the device.
//!
//! Take `x.sum(..)` of 1,000,000 `f32`, which is one row of 250,000 vectors of 4. Say that a group is
//! a whole block of 256 threads, each with 4 vectors at a time. A tile then has 1024 vectors, and the
//! row has 245 tiles. If at most 100 blocks may share it, each takes 3 tiles, which makes 82 splits.
//!
//! Those blocks never wait for each other and use no atomics, so results repeat exactly. Instead the
//! kernel is launched twice. In the first launch, each of the 82 blocks leaves its accumulator in a
//! buffer of partial results. In the second, one block merges the 82 and writes the sum. A kernel
//! with several passes, such as a softmax, has one launch for each, and a last one that writes.

use super::loops::RowLoops;

/// How the threads of a block are grouped, and how much each takes at a time.
#[derive(Clone, Copy)]
pub(in crate::plan) struct Grouping {
    /// A multiple of `group_size`, and a whole number of warps unless that is 1.
    pub block_size: usize,
    /// The number of threads that share a row, which is a power of two.
    pub group_size: usize,
    /// In each tile, a thread takes `unroll` vectors of `width` elements.
    pub width: usize,
    pub unroll: usize,
}

/// The counts that follow from a [`Grouping`].
#[derive(Clone, Copy)]
pub(in crate::plan) struct Partition {
    /// The number of blocks that give each row one group. It is the grid's extent along `x`.
    pub blocks: usize,
    /// The number of blocks that share each row. It is the grid's extent along `y`.
    pub splits: usize,
    /// The number of vectors, and of tiles, in a whole row but for its tail.
    pub vectors: usize,
    pub tiles: usize,
    /// The most elements of one row that a thread adds to an accumulator.
    pub terms_per_thread: usize,
}

impl Partition {
    /// `max_splits` is given `blocks` and `tiles`, and returns the most blocks that may share a row.
    /// With `has_whole_tiles`, a row's elements after its last whole tile are left to its tail.
    pub fn new(
        loops: &RowLoops,
        Grouping { block_size, group_size, width, unroll }: Grouping,
        has_whole_tiles: bool,
        max_splits: impl FnOnce(usize, usize) -> usize,
    ) -> Self {
        let (groups, mut vectors) = loops.groups_and_vectors(width);
        if has_whole_tiles {
            vectors -= vectors % (group_size * unroll);
        }
        let blocks = groups.div_ceil(block_size / group_size);
        let tiles = vectors.div_ceil(group_size * unroll);
        let tiles_per_split = tiles.div_ceil(max_splits(blocks, tiles));
        let terms_per_vector = if loops.interleaved { 1 } else { width };
        Self {
            blocks,
            splits: tiles.div_ceil(tiles_per_split),
            vectors,
            tiles,
            terms_per_thread: tiles_per_split * unroll * terms_per_vector,
        }
    }
}
