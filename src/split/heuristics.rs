//! The choices that change only what is sent, stored or computed twice.

use crate::graph::split::Cost;

/// A part with this many elements is not copied to get its halo. Its edges are computed apart instead, which takes
/// more launches. The limit bounds memory: on a GPU the copy would stay the faster up to about 100 MB.
const MIN_ELEMENTS_FOR_EDGES: usize = 1 << 20;
/// A halo is at most this share of a part. Anything thicker is fetched together with the part.
const HALO_SHARE: usize = 8;
/// Each rank can merge a share of the partial results and send that on, or merge them all, which takes one exchange and
/// not two. The second exchange must spare a rank this many bytes, which take a network about as long as it does.
const MIN_BYTES_SPARED_BY_SHARING: usize = 1 << 20;
/// Goals that are ready together share an exchange until it fetches this many bytes, which bounds its memory.
pub(super) const MAX_SHARED_EXCHANGE: usize = 1 << 20;

/// The elements of a node that all the ranks want, with those that several want counted for each.
pub(super) struct Wanted {
    pub elements: usize,
    /// Those in another rank's part.
    pub remote: usize,
    /// The elements of the inputs that computing them would read.
    pub read: usize,
}

/// Whether a node of `len` elements is better stored by its owners and sent, than computed by whoever wants it.
pub(super) fn should_store(
    cost: Cost,
    len: usize,
    Wanted { elements, remote, read }: Wanted,
) -> bool {
    let is_far = remote > elements / 4;
    match cost {
        // A strided or reshaped view may lie in a far larger box of its input.
        Cost::Free => is_far && read / 2 >= elements,
        Cost::Elementwise => is_far && elements >= len / 2 && read >= elements,
        Cost::High => remote != 0,
        Cost::Stored => true,
    }
}

/// Whether two regions of a node are better computed as the one box around them.
pub(super) fn should_merge(first: usize, second: usize, hull: usize) -> bool {
    hull / 3 <= first.saturating_add(second) / 2
}

pub(super) fn is_halo(thickness: usize, part_thickness: usize) -> bool {
    thickness <= part_thickness / HALO_SHARE
}

pub(super) fn should_compute_edges_apart(part_elements: usize) -> bool {
    static MINIMUM: std::sync::LazyLock<usize> = std::sync::LazyLock::new(|| {
        let forced =
            std::env::var("CUPRIC_TEST_EDGES").ok().and_then(|elements| elements.parse().ok());
        forced.unwrap_or(MIN_ELEMENTS_FOR_EDGES)
    });
    part_elements >= *MINIMUM
}

/// `bytes` are those of one rank's partial results.
pub(super) fn should_share_merge(bytes: usize, ranks: usize) -> bool {
    bytes.saturating_mul(ranks.saturating_sub(2)) >= MIN_BYTES_SPARED_BY_SHARING
}
