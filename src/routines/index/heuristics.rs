//! The choices in indexing that affect only speed and memory use, and never which elements are
//! read or written.

use crate::graph::NodeRef;

/// Up to this many writes are compared with each other, in one launch, to find the last for each element.
pub(super) const MAX_COMPARED_WRITES: usize = 256;
/// In a target that is larger than this for each write, elements share the buckets of the filter that
/// finds repeats. About one write in this many then goes to the hash table for nothing.
pub(super) const MAX_FILTER_BUCKETS_PER_WRITE: usize = 16;
/// On the CPU device, atomics are slow. So one thread keeps a bit for each element, if there are at most
/// this many for each write. The limit bounds memory: there, the bits are still four times as fast.
pub(super) const MAX_SERIAL_CELLS_PER_WRITE: usize = 256;
/// From this many indices on, a scatter that reads each once checks them twice rather than store them, if computing and
/// checking one costs at most the second number of instructions.
const MIN_INDICES_TO_CHECK_TWICE: usize = 1 << 22;
const MAX_RECOMPUTED_COST: u32 = 32;

/// Atomic additions to one address take turns, so `add_at` can spread them over copies of the
/// target and then sum those. That costs two more launches, which pays from this many additions in
/// all, and this many for each element.
const MIN_SPREAD_ADDITIONS: usize = 1 << 15;
const MIN_SPREAD_ADDITIONS_PER_ELEMENT: usize = 1024;
/// There is about one copy for this many additions to each element, up to [`MAX_COPIES`].
const ADDITIONS_PER_COPY: usize = 32;
/// Bounds the memory of the copies, and the work of summing them. Fewer serve if blocks keep sums of their own.
const MAX_COPIES: usize = 256;
const MAX_CACHED_COPIES: usize = 32;
/// Elements of under 4 bytes are slow to add to atomically. They get a wider copy if there are this
/// many additions in all, and at most this many elements for each.
const MIN_WIDENED_ADDITIONS: usize = 1 << 14;
const MAX_WIDENED_ELEMENTS_PER_ADDITION: usize = 4;
/// From this many additions on, each block first sums those to the same element in shared memory.
const MIN_CACHED_ADDITIONS: usize = 1 << 17;
/// Up to this many elements, a target has a slot there for each, as `BlockSums` in `scatter.cuh` says.
/// That beats copies, and pays from as few additions.
const MAX_WHOLLY_CACHED_LEN: usize = 256;
/// On the CPU device, values that cost more than this repay atomic additions by using every core.
const MAX_SERIALLY_ADDED_COST: u32 = 64;

/// Whether one thread of the CPU device should make all the writes or additions, with no atomics. It then also
/// computes all the values.
pub(super) fn scatters_serially(values: &NodeRef) -> bool {
    values.cost <= MAX_SERIALLY_ADDED_COST
}

pub(super) fn prefers_checking_twice(indices: &NodeRef) -> bool {
    indices.layout.len() >= MIN_INDICES_TO_CHECK_TWICE && indices.cost <= MAX_RECOMPUTED_COST
}

/// The number of copies of the target, a power of two, over which to spread atomic additions, or
/// `None` to add to the target itself.
pub(super) fn copies_for_additions(
    additions: usize,
    target_len: usize,
    is_narrow: bool,
    is_cached: bool,
) -> Option<usize> {
    let per_element = additions / target_len.max(1);
    let pays = per_element >= MIN_SPREAD_ADDITIONS_PER_ELEMENT && additions >= MIN_SPREAD_ADDITIONS;
    let widening_pays = is_narrow
        && additions >= MIN_WIDENED_ADDITIONS.max(target_len / MAX_WIDENED_ELEMENTS_PER_ADDITION);
    let most = if is_cached { MAX_CACHED_COPIES } else { MAX_COPIES };
    let copies = || (per_element / ADDITIONS_PER_COPY).min(most).next_power_of_two();
    pays.then(copies).or(widening_pays.then_some(1))
}

/// Whether blocks can hold all the sums of a target of this length, and should.
pub(super) fn caches_whole_target(additions: usize, target_len: usize) -> bool {
    target_len <= MAX_WHOLLY_CACHED_LEN && additions >= MIN_SPREAD_ADDITIONS
}

/// Whether blocks should hold the sums of the elements that they meet first. Additions to whole rows
/// spread by themselves.
pub(super) fn caches_hot_elements(additions: usize, adds_rows: bool) -> bool {
    additions >= MIN_CACHED_ADDITIONS && !adds_rows
}
