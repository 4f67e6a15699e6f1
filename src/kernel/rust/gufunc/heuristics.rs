//! How the kernel of a generalised ufunc reaches its cores. The group `gufuncs` of the benchmark
//! `thresholds` times both sides of these limits.

use crate::device::Profile;

/// The shared memory that every supported GPU gives a block.
const MAX_BLOCK_BYTES: usize = 64 << 10;
/// Blocks of this size let several share a multiprocessor, so that some copy while others compute.
const USUAL_BLOCK_BYTES: usize = 24 << 10;
/// Shared memory is quick, but holds few calls at once. Up to this much for each multiprocessor, they
/// take few enough turns.
const MAX_STAGED_BYTES: usize = 1 << 20;
/// The same for interleaved cores, which are coalesced as they are.
const MAX_STAGED_INTERLEAVED_BYTES: usize = 256 << 10;
/// A call of up to this many bytes leaves room for enough others, and staging saves it two copies.
const MAX_SHORT_CALL_BYTES: usize = 5 << 10;
/// Enough threads to keep a block's copies in flight, however few make calls.
const STAGING_THREADS: usize = 128;
const DIRECT_THREADS: usize = 64;
const WARP_THREADS: usize = 32;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Route {
    /// Each thread reads and writes its cores where they are.
    Direct,
    /// The same, once the cores have been copied so that they are interleaved.
    Transposed,
    /// Each block copies its cores to shared memory and back, in the order of their own memory.
    Staged,
}

pub(super) struct Choice {
    pub route: Route,
    pub calls_per_block: usize,
    pub threads: usize,
}

/// Each of the calls has `bytes` of cores that are its own. If `are_interleaved`, neighbouring calls have
/// neighbouring elements.
pub(super) fn choose(
    profile: Profile,
    calls: usize,
    bytes: usize,
    are_interleaved: bool,
) -> Choice {
    let multiprocessors = profile.multiprocessors as usize;
    let most = if are_interleaved { MAX_STAGED_INTERLEAVED_BYTES } else { MAX_STAGED_BYTES };
    let are_few = bytes <= MAX_BLOCK_BYTES && calls.saturating_mul(bytes) <= multiprocessors * most;
    let route = match () {
        _ if !profile.has_cheap_barriers || bytes == 0 => Route::Direct,
        _ if are_few => Route::Staged,
        _ if are_interleaved || calls < WARP_THREADS => Route::Direct,
        _ if bytes <= MAX_SHORT_CALL_BYTES => Route::Staged,
        _ => Route::Transposed,
    };
    if route != Route::Staged {
        return Choice { route, calls_per_block: DIRECT_THREADS, threads: DIRECT_THREADS };
    }
    let spread = calls.div_ceil(2 * multiprocessors);
    let calls_per_block = (USUAL_BLOCK_BYTES / bytes).min(spread).clamp(1, STAGING_THREADS);
    Choice { route, calls_per_block, threads: STAGING_THREADS }
}
