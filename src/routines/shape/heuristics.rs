//! The choices in joining arrays that affect only speed, and never a result.

use crate::device::Profile;
use crate::graph::NodeRef;

/// The most arrays that a concatenation fuses. A fused kernel reads every input for each element of
/// the result, so past this many it is faster to copy each input to its place. The page of
/// `concatenate` gives this number.
const MAX_FUSED_PIECES: usize = 8;
/// The same, for stored pieces with this many elements in all. Fusing saves those no pass of their own.
const MAX_FUSED_STORED_PIECES: usize = 3;
const MIN_LARGE_ELEMENTS: usize = 1 << 22;

/// A piece of this many bytes takes long enough to copy to hide its own launch. But that copy writes
/// whole cache lines only if the piece's rows have the second number of bytes.
const MIN_BYTES_FOR_OWN_LAUNCH: usize = 32 << 20;
const MIN_ROW_BYTES_FOR_OWN_LAUNCH: usize = 256;
/// The same on the CPU device, where a generated copy is the faster for all but tiny pieces.
const MIN_HOST_BYTES_FOR_OWN_LAUNCH: usize = 1 << 10;

/// A block of at most this many elements stays in a GPU's L1 cache while it is read many times.
const MAX_CACHED_ELEMENTS: usize = 4096;

/// Whether a block of this shape can be read again and again without traffic to memory.
pub(super) fn stays_in_cache(shape: &[usize]) -> bool {
    shape.iter().product::<usize>() <= MAX_CACHED_ELEMENTS
}

pub(super) fn should_fuse(pieces: &[NodeRef]) -> bool {
    let elements: usize = pieces.iter().map(|piece| piece.layout.len()).sum();
    let are_stored =
        pieces.iter().all(|piece| piece.buffer().is_some() && piece.layout.is_contiguous());
    let is_large = are_stored && elements >= MIN_LARGE_ELEMENTS;
    pieces.len() <= if is_large { MAX_FUSED_STORED_PIECES } else { MAX_FUSED_PIECES }
}

/// Whether to copy this many pieces together. Each has `rows` rows, and `bytes` is their total.
pub(super) fn prefers_one_launch(
    pieces: usize,
    rows: usize,
    bytes: usize,
    profile: Profile,
) -> bool {
    let each = bytes / pieces;
    match profile.has_cheap_barriers {
        true => each < MIN_BYTES_FOR_OWN_LAUNCH || each / rows < MIN_ROW_BYTES_FOR_OWN_LAUNCH,
        false => each < MIN_HOST_BYTES_FOR_OWN_LAUNCH,
    }
}
