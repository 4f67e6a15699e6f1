//! A fused kernel: a tape, and the way in which threads traverse its operands.
//!
//! Everything here is fixed at compile time. Sizes, strides and addresses are arguments instead, so
//! that one compiled kernel serves many arrays.

use smallvec::SmallVec;

use super::{Tape, WindowTiles};
use crate::layout::Dims;

/// The most bytes that one load or store instruction moves, and so the size of the widest vector.
pub(crate) const MAX_VECTOR_BYTES: usize = 16;

/// The most 32-bit words of one row that a block keeps in its registers.
pub(crate) const MAX_RESIDENT_ROW: usize = 1 << 15;

/// The most bytes of accumulators that the threads of a group exchange for one row. They must fit in
/// each thread's registers, and for all the threads of a block in shared memory.
pub(crate) const MAX_STATE_BYTES: usize = 128;

/// Shared memory is interleaved over this many banks.
const SHARED_MEMORY_BANKS: u16 = 32;

/// Everything that decides a generated kernel's source.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct FusedKernel {
    pub tape: Tape,
    /// The number of loops that are left after axes have been collapsed.
    pub rank: u8,
    /// Whether indices and offsets have 64 bits rather than 32.
    pub wide_index: bool,
    /// The number of threads in a block.
    pub block_size: u16,
    pub traversal: Traversal,
    /// The settings of [`Traversal::Windows`].
    pub window_tiles: Option<Box<WindowTiles>>,
    /// How each input, and then each output, is read or written.
    pub access: SmallVec<[Access; 16]>,
    pub offset_inputs: Vec<OffsetInput>,
    /// The rank of the array whose border the kernel also copies, if there is one.
    pub border_rank: Option<u8>,
    /// Whether accumulators of `f32` get their extra precision from pairs of `f32`, and not from `f64`.
    pub avoids_f64: bool,
}

impl FusedKernel {
    /// Whether each vector of an operand has several consecutive elements, and starts at a multiple of
    /// its width.
    pub fn has_aligned_vectors(&self, operand: usize) -> bool {
        let width = match self.traversal {
            Traversal::Vectors { width, .. } | Traversal::Rows(RowTraversal { width, .. }) => width,
            Traversal::Chunks(_) | Traversal::Tiles(_) | Traversal::Windows => 1,
        };
        width > 1 && matches!(self.access[operand], Access::Flat | Access::Row)
    }
}

/// An input that always lies `distance` elements past the input `base`, as `x[.., 1]` lies past
/// `x[.., 0]`. The kernel addresses it from `base`, so that the two share their index arithmetic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct OffsetInput {
    pub input: usize,
    pub base: usize,
    pub distance: usize,
}

/// How a kernel's elements are divided among its threads. Each variant has a template in `kernels/`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Traversal {
    /// Each thread takes `unroll` vectors of `width` consecutive elements. A thread's vectors are a
    /// block's worth of vectors apart, or only a warp's worth if `warp_striped`, which keeps them in
    /// one row when rows are long.
    Vectors { width: u8, unroll: u8, row_crossing: RowCrossing, warp_striped: bool },
    /// For the CPU device: each block is one thread, which loops over a chunk of the elements.
    Chunks(Chunk),
    /// Each block takes a tile of the last two loops.
    Tiles(Tile),
    /// Each block takes a tile of all the loops, and reads arrays with a halo around it.
    Windows,
    /// A thread group takes each row, to reduce or scan it.
    Rows(RowTraversal),
}

/// The compile-time settings of `kernels/cpu/chunks.h`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Chunk {
    /// The number of consecutive elements that a block takes, or `None` if one block takes them all.
    pub len: Option<u16>,
    /// If this is above 1, a block takes the same `len` columns of this many rows.
    pub rows: u16,
    /// Whether the template is `ramps.h`, which follows the [courses](super::Course) of indices.
    pub in_pieces: bool,
    /// Whether the kernel is pure but for gathers of plain numbers, and vectorises around those.
    pub gathers_in_vectors: bool,
}

/// Whether an elementwise kernel has vectors that run past the end of a row, where a row is one
/// sweep of the innermost loop. `kernels/cupric/loops/elementwise.cuh` has the same list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RowCrossing {
    /// Each row is a whole number of vectors.
    Never,
    /// There is only one row, and the few elements after its last vector are computed one by one.
    Tail,
    /// For warp-striped kernels. A vector that crosses is computed element by element, so every
    /// other vector can load just once what is constant along its row.
    Seldom,
    /// A vector that crosses is loaded element by element, and is computed like any other.
    Often,
}

impl RowCrossing {
    /// Whether a vector may hold elements of more than one row.
    pub(crate) fn crosses_rows(self) -> bool {
        matches!(self, Self::Seldom | Self::Often)
    }
}

/// The compile-time settings of `kernels/cupric/loops/rows.cuh`.
///
/// A row is the set of elements that one reduction or scan combines. The thread group that takes a
/// row goes through it in tiles, each of `group_size * unroll` vectors.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct RowTraversal {
    /// The number of loops that go from row to row. The other loops run along a row.
    pub row_rank: u8,
    /// The number of threads that share a row within a block.
    pub group_size: u16,
    /// In each tile, a thread takes `unroll` vectors of `width` consecutive elements.
    pub width: u8,
    pub unroll: u8,
    /// Whether neighbours in memory belong to different rows, as in the sums of a matrix's columns.
    /// The loops over rows are then innermost, and a vector holds one element of each of its rows.
    pub interleaved: bool,
    /// Whether a row is one tile, which is read once and stays in registers through every pass.
    pub resident: bool,
    /// Whether several blocks share each row.
    pub split: bool,
    /// Whether the outputs have one element for each row, rather than one for each of its elements.
    pub per_row: bool,
    /// Whether a row may end within a tile, so that vectors need bounds checks.
    pub partial_tile: bool,
    /// Whether a row may end with a few elements that do not fill a vector, or without
    /// `partial_tile` a tile.
    pub has_tail: bool,
    /// How many of each thread's first vectors are known to lie within a resident row, and so skip
    /// the bounds check. If not 0, a thread's vectors are `group_size` vectors apart.
    pub unchecked_vectors: u8,
    /// If not 0, the kernel has one contiguous output, whose elements have this many bytes. A block
    /// collects its rows in shared memory, and then writes them with coalesced stores.
    pub staged_size: u8,
    /// Whether sums of floats are accumulated in about twice the precision of their terms.
    pub wide_sums: bool,
    /// Whether the kernel has an `argmin` or `argmax`, and each thread meets its elements in order
    /// of their indices, so that a tie need not compare indices.
    pub ascending_indices: bool,
    /// A bit for each operand, which is set if the operand is constant along each row.
    pub row_invariant: u128,
    /// A bit for each operand, which is set if the operand is broadcast, and so likely to be cached.
    pub broadcast: u128,
    /// If there is one, the kernel's template is `pairs.cuh`, and each thread takes several whole rows.
    pub pair_tile: Option<PairTile>,
    /// If there are any, the kernel's template is `cpu/lanes.h`, and a thread keeps up to this many sets of
    /// accumulators. `split` is then false, since such a kernel learns that from its arguments.
    pub lanes: Option<u16>,
}

/// The compile-time settings of `kernels/cupric/loops/pairs.cuh`.
///
/// The last two loops from row to row are called left and right. A block takes a tile of them, and
/// each input that feeds the reduction varies along at most one of the two.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct PairTile {
    /// The tile's extents along the two loops.
    pub left: u16,
    pub right: u16,
    /// A bit for each operand, which is set if the operand varies along the right loop.
    pub right_inputs: u128,
}

impl PairTile {
    /// The columns that a block stages in shared memory at a time.
    pub const DEPTH: usize = 16;
    /// Each thread takes a square of rows with this side.
    pub const SQUARE: usize = 4;

    pub fn threads(self) -> usize {
        usize::from(self.left) * usize::from(self.right) / Self::SQUARE.pow(2)
    }

    /// The shared memory that one input takes. It has a spare vector in each column, to avoid bank
    /// conflicts.
    pub fn shared_bytes(self, is_right: bool, element_size: usize) -> usize {
        let side = usize::from(if is_right { self.right } else { self.left });
        Self::DEPTH * (side + Self::SQUARE) * element_size
    }
}

/// The shape of the part of the last two loops that one block takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Tile {
    pub rows: u16,
    pub columns: u16,
    /// The elements of each cell, such as a pixel's channels. If more than 1, it is the whole extent of
    /// the loop before the two, along which threads run first.
    pub depth: u16,
}

impl Tile {
    /// The cells from one column to the next in shared memory, padded to avoid bank conflicts.
    pub fn pitch(self) -> usize {
        usize::from(match self.columns < SHARED_MEMORY_BANKS {
            true => self.rows + SHARED_MEMORY_BANKS / self.columns,
            false => self.rows | 1,
        })
    }

    /// The extents of the loops over tiles, given the extents of the loops over elements.
    pub fn counts(self, extents: &Dims) -> Dims {
        let mut counts = extents.clone();
        for (count, side) in counts.iter_mut().rev().zip([self.columns, self.rows, self.depth]) {
            *count = count.div_ceil(side.into());
        }
        counts
    }

    /// The shared memory that one staged input takes, rounded up so that the next one is aligned.
    pub fn shared_bytes(self, element_size: usize) -> usize {
        let cell_bytes = usize::from(self.depth) * element_size;
        (self.pitch() * usize::from(self.columns) * cell_bytes).next_multiple_of(MAX_VECTOR_BYTES)
    }
}

/// How a vector of an operand is read or written. `kernels/cupric/loops/operand.cuh` has the same
/// list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    /// Contiguous in the order of the loops, and aligned: one wide access, and no strides.
    Flat,
    /// The same element for the whole kernel.
    Uniform,
    /// Contiguous and aligned within each row: one wide access.
    Row,
    /// Contiguous but unaligned elements of under 4 bytes: aligned words, shifted into place.
    Shifted,
    /// The same element for a whole row.
    Splat,
    /// Anything else: one access for each element.
    Strided,
    /// Read down the columns of a tile, and transposed through shared memory.
    Staged,
}

impl Access {
    /// Whether the operand's strides are among the kernel's arguments.
    pub(crate) fn has_strides(self) -> bool {
        !matches!(self, Self::Flat | Self::Uniform)
    }
}
