//! Which matrices go to cupric's own kernels, and how many threads share each. The group `matrices`
//! of the benchmark `thresholds` times both sides of these limits.

use super::Kernel;
use crate::device::Profile;
use crate::dtype::DType;

// The longest side that each kernel takes. With 0, the libraries get every matrix.
const MAX_LU_SIDE: usize = 32;
const MAX_CHOLESKY_SIDE: usize = 32;
/// This limits the shorter side.
const MAX_QR_SIDE: usize = 32;
const MAX_EIGH_SIDE: usize = 32;
/// The kernel's own vectors have this length.
const MAX_EIG_SIDE: usize = 32;
/// A team counts its workspace's bytes in an `int`.
const MAX_LARGE_EIG_SIDE: usize = 4096;
const MAX_SVD_SIDE: usize = 32;
/// Jacobi's methods do several times the arithmetic of faer's. On the CPU device, they make up for
/// that only where a call's overhead counts.
const MAX_JACOBI_SIDE_ON_CPU: usize = 12;

/// From this side, cuSOLVER is faster for the SVD of one matrix that is nearly square.
const MIN_LIBRARY_SVD_SIDE: usize = 25;

/// A matrix that is too tall for shared memory is factored in slabs, if it has at most this many
/// columns. With 0, the libraries get it.
pub(super) const MAX_SLAB_COLUMNS: usize = 32;
/// Taller slabs would leave too few blocks to fill a GPU.
pub(super) const MAX_SLAB_ROWS: usize = 1024;

/// A thread holds a whole problem in registers if its matrices have at most this many bytes, which
/// leaves room for the rest within 255 registers. With 0, all are in shared memory.
const MAX_REGISTER_BYTES: usize = 576;
// Beyond these sizes, the unrolled code takes NVRTC well over a second.
const MAX_UNROLLED_SIDE: usize = 8;
const MAX_UNROLLED_QR_ELEMENTS: usize = 36;
const MAX_UNROLLED_JACOBI_SIDE: usize = 4;

/// Up to this side, LU is in double precision for every type. Stacks of such matrices are long, so
/// in single precision some pivot would nearly always be doubtful, and cost a second attempt.
const MAX_DOUBLE_LU_SIDE: usize = 16;

/// In QR, the threads that share a column take about this many rows each.
const QR_ROWS_PER_THREAD: usize = 16;
/// More threads for a pair of indices would mostly wait for each other.
const MAX_JACOBI_GROUP: usize = 8;
/// Up to this side, `eig` has a thread for each matrix. Beyond it, a team halves the time of a short stack.
const MAX_SERIAL_EIG_SIDE: usize = 4;
const MAX_TEAM: usize = 256;
/// Teams that are smaller than this share a block.
pub(super) const BLOCK_THREADS: usize = 128;

/// Whether the kernel is faster than the libraries for matrices with this shorter side.
pub(super) fn is_preferred(kernel: Kernel, profile: Profile, side: usize) -> bool {
    let limit = match kernel {
        Kernel::Determinant { .. } | Kernel::Solve { .. } | Kernel::Inverse => MAX_LU_SIDE,
        Kernel::Cholesky => MAX_CHOLESKY_SIDE,
        Kernel::Qr { .. } => MAX_QR_SIDE,
        Kernel::Eigh { .. } => MAX_EIGH_SIDE,
        Kernel::Eig { .. } => MAX_EIG_SIDE,
        Kernel::LargeEig => MAX_LARGE_EIG_SIDE,
        Kernel::Svd { .. } => MAX_SVD_SIDE,
    };
    let is_jacobi = matches!(kernel, Kernel::Eigh { .. } | Kernel::Svd { .. });
    side <= limit && (profile.has_cheap_barriers || !is_jacobi || side <= MAX_JACOBI_SIDE_ON_CPU)
}

/// Whether cuSOLVER is faster after all, for this many matrices of these sides.
pub(super) fn prefers_cusolver(kernel: Kernel, count: usize, [rows, columns]: [usize; 2]) -> bool {
    let Kernel::Svd { wants_vectors } = kernel else { return false };
    // Vectors come sooner only from its Jacobi method, which takes no taller matrix than the kernel does.
    let max_rows = if wants_vectors { MAX_SVD_SIDE } else { 2 * columns };
    count == 1 && columns >= MIN_LIBRARY_SVD_SIDE && rows <= max_rows
}

/// The type that the kernel computes in. On the CPU device it has double precision, as in NumPy.
/// So it has for `eig`, whose problems may be far worse conditioned than Hermitian ones.
pub(super) fn working_type(kernel: Kernel, profile: Profile, dtype: DType, side: usize) -> DType {
    let is_lu =
        matches!(kernel, Kernel::Determinant { .. } | Kernel::Solve { .. } | Kernel::Inverse);
    let is_widened = !profile.has_cheap_barriers
        || (is_lu && side <= MAX_DOUBLE_LU_SIDE)
        || matches!(kernel, Kernel::Eig { .. } | Kernel::LargeEig);
    match dtype {
        DType::Float32 if is_widened => DType::Float64,
        DType::Complex64 if is_widened => DType::Complex128,
        _ => dtype,
    }
}

/// Whether each thread takes a whole problem, in a kernel that is compiled for its sides. `width`
/// is the most columns that any of its matrices has, and `bytes` is their total.
pub(super) fn prefers_registers(kernel: Kernel, rows: usize, width: usize, bytes: usize) -> bool {
    bytes <= MAX_REGISTER_BYTES
        && match kernel {
            // QR also keeps its reflections' numbers, and scales as it stores.
            Kernel::Qr { .. } => {
                rows * width <= MAX_UNROLLED_QR_ELEMENTS && 2 * bytes <= MAX_REGISTER_BYTES
            }
            Kernel::Eigh { .. } | Kernel::Svd { .. } => rows <= MAX_UNROLLED_JACOBI_SIDE,
            Kernel::Eig { .. } | Kernel::LargeEig => false,
            // Each number of right-hand sides would have a kernel of its own.
            _ => rows <= MAX_UNROLLED_SIDE && width <= rows.max(4),
        }
}

/// The groups of a team in shared memory, and the threads of each group. There are few different
/// answers, since each is another kernel to compile.
pub(super) fn team(kernel: Kernel, rows: usize, width: usize) -> [usize; 2] {
    let covering = |len: usize, least: usize| len.next_power_of_two().clamp(least, 32);
    match kernel {
        Kernel::Qr { .. } => {
            let groups = covering(width, 4);
            [groups, covering(rows.div_ceil(QR_ROWS_PER_THREAD), 1).min(MAX_TEAM / groups)]
        }
        // A group for each pair of indices, and a thread for every two or four rows.
        Kernel::Eigh { .. } | Kernel::Svd { .. } => {
            let side = covering(rows, 8);
            [side / 2, (side / 2).min(MAX_JACOBI_GROUP)]
        }
        Kernel::Eig { .. } if rows <= MAX_SERIAL_EIG_SIDE => [1, 1],
        Kernel::Eig { .. } | Kernel::LargeEig => [1, covering(rows, 8)],
        _ => [covering(width, 8), 1],
    }
}
