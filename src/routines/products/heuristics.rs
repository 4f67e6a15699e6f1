//! Every choice about a product that changes only its speed and rounding. They follow from counts
//! of memory traffic and from the size of BLAS's tiles.

use std::sync::LazyLock;

use crate::layout::Layout;
use crate::primitive::PlannedArray;

/// With this few terms in each sum, writing the result is most of the work, and fusion may save
/// even that.
const MAX_FEW_TERMS: usize = 4;
/// Matrices up to this size would leave nearly all of a tile empty.
const MAX_TINY_SIDE: usize = 8;
/// A result with this few elements also leaves a tile nearly empty, and as a reduction it reads
/// each input element only a few times.
const MAX_TINY_RESULT: usize = 16;
/// See [`is_below_a_call`].
const MAX_MULTIPLICATIONS_BELOW_A_CALL: usize = 1 << 19;
/// Matrices with a side shorter than this are worth copying, if that merges their stack into one
/// matrix.
const MIN_STACKED_SIDE: usize = 16;
/// One more call takes as long as copying this many bytes.
const BYTES_PER_CALL: usize = 8 << 20;
/// Even the smallest copy costs as much as this many calls, for its launch and its allocation.
const CALLS_PER_COPY: usize = 4;
/// cuBLAS needs rows that start at multiples of this for its fastest kernels on tensor cores.
pub(super) const TENSOR_CORE_ALIGNMENT: usize = 16;
/// Padding a product's matrices to that takes several launches, which pay from this many multiplications, if there
/// are the next number for each byte that is copied.
const MIN_PADDED_MULTIPLICATIONS: usize = 1 << 31;
const MIN_MULTIPLICATIONS_PER_PADDED_BYTE: usize = 64;
/// Larger copies might leave no room for a product that fits without them.
const MAX_PADDED_BYTES: usize = 1 << 30;

/// Whether to leave a product of matrices to a reduction, which fuses with its neighbours.
pub(super) fn prefers_reduction(rows: usize, columns: usize, terms: usize) -> bool {
    // A product with a vector reads its matrix once, so BLAS has nothing to reuse.
    rows.min(columns) == 1
        || terms <= MAX_FEW_TERMS
        || rows.max(columns).max(terms) <= MAX_TINY_SIDE
        || rows.saturating_mul(columns) <= MAX_TINY_RESULT
}

/// Whether a GPU finishes this many multiplications, as a reduction, sooner than the host makes a call to cuBLAS.
pub(super) fn is_below_a_call(multiplications: usize) -> bool {
    // The tests of the calls to cuBLAS use small matrices.
    static KEEPS_CALLS: LazyLock<bool> =
        LazyLock::new(|| std::env::var_os("CUPRIC_TEST_SMALL_GEMM").is_some());
    multiplications <= MAX_MULTIPLICATIONS_BELOW_A_CALL && !*KEEPS_CALLS
}

/// Whether matrices with a side of this length are multiplied in place as a batch, rather than
/// copied into one matrix.
pub(super) fn prefers_stack(side: usize) -> bool {
    side >= MIN_STACKED_SIDE
}

/// Whether several calls on unevenly spaced matrices are faster than a copy and a single call.
pub(super) fn prefers_calls(calls: usize, copied_bytes: usize) -> bool {
    calls <= CALLS_PER_COPY + copied_bytes / BYTES_PER_CALL
}

/// Whether to copy this many bytes, so that a product can use the fastest kernels on tensor cores.
pub(super) fn prefers_padding(multiplications: usize, copied_bytes: usize) -> bool {
    multiplications >= MIN_PADDED_MULTIPLICATIONS
        && (1..=MAX_PADDED_BYTES).contains(&copied_bytes)
        && multiplications / copied_bytes >= MIN_MULTIPLICATIONS_PER_PADDED_BYTE
}

/// Whether a destination is aligned for tensor cores as well as a new array of its shape would be.
pub(super) fn suits_tensor_cores(destination: &PlannedArray) -> bool {
    let has_aligned_rows = |layout: &Layout| {
        layout.non_unit_axes().all(|(_, stride)| {
            let bytes = stride.unsigned_abs() * destination.dtype.size();
            stride == 1 || bytes.is_multiple_of(TENSOR_CORE_ALIGNMENT)
        })
    };
    destination.alignment() >= TENSOR_CORE_ALIGNMENT
        && (has_aligned_rows(&destination.layout)
            || !has_aligned_rows(&Layout::contiguous(destination.shape())))
}
