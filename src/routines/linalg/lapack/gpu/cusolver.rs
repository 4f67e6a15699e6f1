//! The functions of cuSOLVER that are used.

use std::ffi::{c_int, c_schar};

use cudarc::cusolver::sys;
pub use sys::{cublasFillMode_t as Fill, cusolverDnHandle_t as Handle, cusolverEigMode_t as Job};

use super::typed::for_each_type;
use crate::device::library::{CUSOLVER, nvidia_functions};
use crate::device::{Device, RawStream};
use crate::dtype::DType;
use crate::error::Result;
use crate::routines::nvidia::Owned;

pub const NO_TRANSPOSE: sys::cublasOperation_t = sys::cublasOperation_t::CUBLAS_OP_N;

nvidia_functions! {
    pub struct Objects in CUSOLVER, cudarc::cusolver::sys;
    fn cusolverDnCreate(handle: *mut Handle);
    fn cusolverDnDestroy(handle: Handle);
    fn cusolverDnSetStream(handle: Handle, stream: sys::cudaStream_t);
    fn cusolverDnCreateParams(settings: *mut sys::cusolverDnParams_t);
    fn cusolverDnDestroyParams(settings: sys::cusolverDnParams_t);
    fn cusolverDnCreateSyevjInfo(settings: *mut sys::syevjInfo_t);
    fn cusolverDnDestroySyevjInfo(settings: sys::syevjInfo_t);
    fn cusolverDnCreateGesvdjInfo(settings: *mut sys::gesvdjInfo_t);
    fn cusolverDnDestroyGesvdjInfo(settings: sys::gesvdjInfo_t);
}

/// Calls `work` with the current stream's cuSOLVER handle, which is created on first use.
pub fn with_handle<R>(work: impl FnOnce(Handle) -> Result<R>) -> Result<R> {
    // SAFETY: the functions are a pair, and the stream outlives its state.
    let make = |queue: RawStream| unsafe {
        CUSOLVER.load_for(Device::current()?)?;
        let objects = Objects::get()?;
        let handle = Owned::new(objects, Objects::cusolverDnCreate, Objects::cusolverDnDestroy)?;
        objects.cusolverDnSetStream(handle.raw, queue.cast()).map(|()| handle)
    };
    Device::current()?.with_stream_state(make, |handle| work(handle.raw))
}

/// Creates the default settings for `syevj`: up to 100 sweeps, to the type's precision, with sorted
/// values.
pub(super) fn syevj_settings() -> Result<Owned<Objects, sys::syevjInfo_t>> {
    let (create, destroy) =
        (Objects::cusolverDnCreateSyevjInfo, Objects::cusolverDnDestroySyevjInfo);
    // SAFETY: the functions are a pair.
    unsafe { Owned::new(Objects::get()?, create, destroy) }
}

/// Creates the default settings for `gesvdj`, which match those of [`syevj_settings`].
pub(super) fn gesvdj_settings() -> Result<Owned<Objects, sys::gesvdjInfo_t>> {
    let (create, destroy) =
        (Objects::cusolverDnCreateGesvdjInfo, Objects::cusolverDnDestroyGesvdjInfo);
    // SAFETY: the functions are a pair.
    unsafe { Owned::new(Objects::get()?, create, destroy) }
}

/// Creates the default settings for the routines that take their types as arguments.
pub(super) fn generic_settings() -> Result<Owned<Objects, sys::cusolverDnParams_t>> {
    let (create, destroy) = (Objects::cusolverDnCreateParams, Objects::cusolverDnDestroyParams);
    // SAFETY: the functions are a pair.
    unsafe { Owned::new(Objects::get()?, create, destroy) }
}

pub(super) fn data_type(dtype: DType) -> sys::cudaDataType {
    match dtype {
        DType::Float32 => sys::cudaDataType::CUDA_R_32F,
        DType::Float64 => sys::cudaDataType::CUDA_R_64F,
        DType::Complex64 => sys::cudaDataType::CUDA_C_32F,
        DType::Complex128 => sys::cudaDataType::CUDA_C_64F,
        _ => unreachable!("matrices of {dtype} are not factored"),
    }
}

for_each_type! {
    in CUSOLVER, cudarc::cusolver::sys;
    fn getrf_buffer_size(
        handle: Handle, m: c_int, n: c_int, a: *mut T, lda: c_int, len: *mut c_int
    ) = cusolverDnSgetrf_bufferSize cusolverDnDgetrf_bufferSize
        cusolverDnCgetrf_bufferSize cusolverDnZgetrf_bufferSize;
    fn getrf(
        handle: Handle, m: c_int, n: c_int, a: *mut T, lda: c_int, work: *mut T,
        pivots: *mut c_int, info: *mut c_int
    ) = cusolverDnSgetrf cusolverDnDgetrf
        cusolverDnCgetrf cusolverDnZgetrf;
    fn getrs(
        handle: Handle, operation: sys::cublasOperation_t, n: c_int, columns: c_int, a: *const T,
        lda: c_int, pivots: *const c_int, b: *mut T, ldb: c_int, info: *mut c_int
    ) = cusolverDnSgetrs cusolverDnDgetrs
        cusolverDnCgetrs cusolverDnZgetrs;
    fn potrf_buffer_size(
        handle: Handle, fill: Fill, n: c_int, a: *mut T, lda: c_int, len: *mut c_int
    ) = cusolverDnSpotrf_bufferSize cusolverDnDpotrf_bufferSize
        cusolverDnCpotrf_bufferSize cusolverDnZpotrf_bufferSize;
    fn potrf(
        handle: Handle, fill: Fill, n: c_int, a: *mut T, lda: c_int, work: *mut T, len: c_int,
        info: *mut c_int
    ) = cusolverDnSpotrf cusolverDnDpotrf
        cusolverDnCpotrf cusolverDnZpotrf;
    fn potrf_batched(
        handle: Handle, fill: Fill, n: c_int, a: *mut *mut T, lda: c_int, info: *mut c_int,
        count: c_int
    ) = cusolverDnSpotrfBatched cusolverDnDpotrfBatched
        cusolverDnCpotrfBatched cusolverDnZpotrfBatched;
    fn geqrf_buffer_size(
        handle: Handle, m: c_int, n: c_int, a: *mut T, lda: c_int, len: *mut c_int
    ) = cusolverDnSgeqrf_bufferSize cusolverDnDgeqrf_bufferSize
        cusolverDnCgeqrf_bufferSize cusolverDnZgeqrf_bufferSize;
    fn geqrf(
        handle: Handle, m: c_int, n: c_int, a: *mut T, lda: c_int, tau: *mut T, work: *mut T,
        len: c_int, info: *mut c_int
    ) = cusolverDnSgeqrf cusolverDnDgeqrf
        cusolverDnCgeqrf cusolverDnZgeqrf;
    fn orgqr_buffer_size(
        handle: Handle, m: c_int, n: c_int, k: c_int, a: *const T, lda: c_int, tau: *const T,
        len: *mut c_int
    ) = cusolverDnSorgqr_bufferSize cusolverDnDorgqr_bufferSize
        cusolverDnCungqr_bufferSize cusolverDnZungqr_bufferSize;
    fn orgqr(
        handle: Handle, m: c_int, n: c_int, k: c_int, a: *mut T, lda: c_int, tau: *const T,
        work: *mut T, len: c_int, info: *mut c_int
    ) = cusolverDnSorgqr cusolverDnDorgqr
        cusolverDnCungqr cusolverDnZungqr;
    fn syevd_buffer_size(
        handle: Handle, job: Job, fill: Fill, n: c_int, a: *const T, lda: c_int, w: *const Real,
        len: *mut c_int
    ) = cusolverDnSsyevd_bufferSize cusolverDnDsyevd_bufferSize
        cusolverDnCheevd_bufferSize cusolverDnZheevd_bufferSize;
    fn syevd(
        handle: Handle, job: Job, fill: Fill, n: c_int, a: *mut T, lda: c_int, w: *mut Real,
        work: *mut T, len: c_int, info: *mut c_int
    ) = cusolverDnSsyevd cusolverDnDsyevd
        cusolverDnCheevd cusolverDnZheevd;
    fn syevj_batched_buffer_size(
        handle: Handle, job: Job, fill: Fill, n: c_int, a: *const T, lda: c_int, w: *const Real,
        len: *mut c_int, settings: sys::syevjInfo_t, count: c_int
    ) = cusolverDnSsyevjBatched_bufferSize cusolverDnDsyevjBatched_bufferSize
        cusolverDnCheevjBatched_bufferSize cusolverDnZheevjBatched_bufferSize;
    fn syevj_batched(
        handle: Handle, job: Job, fill: Fill, n: c_int, a: *mut T, lda: c_int, w: *mut Real,
        work: *mut T, len: c_int, info: *mut c_int, settings: sys::syevjInfo_t, count: c_int
    ) = cusolverDnSsyevjBatched cusolverDnDsyevjBatched
        cusolverDnCheevjBatched cusolverDnZheevjBatched;
    fn gesvd_buffer_size(
        handle: Handle, m: c_int, n: c_int, len: *mut c_int
    ) = cusolverDnSgesvd_bufferSize cusolverDnDgesvd_bufferSize
        cusolverDnCgesvd_bufferSize cusolverDnZgesvd_bufferSize;
    fn gesvd(
        handle: Handle, job_u: c_schar, job_vh: c_schar, m: c_int, n: c_int, a: *mut T,
        lda: c_int, s: *mut Real, u: *mut T, ldu: c_int, vh: *mut T, ldvh: c_int, work: *mut T,
        len: c_int, real_work: *mut Real, info: *mut c_int
    ) = cusolverDnSgesvd cusolverDnDgesvd
        cusolverDnCgesvd cusolverDnZgesvd;
    fn gesvdj_batched_buffer_size(
        handle: Handle, job: Job, m: c_int, n: c_int, a: *const T, lda: c_int, s: *const Real,
        u: *const T, ldu: c_int, v: *const T, ldv: c_int, len: *mut c_int,
        settings: sys::gesvdjInfo_t, count: c_int
    ) = cusolverDnSgesvdjBatched_bufferSize cusolverDnDgesvdjBatched_bufferSize
        cusolverDnCgesvdjBatched_bufferSize cusolverDnZgesvdjBatched_bufferSize;
    fn gesvdj_batched(
        handle: Handle, job: Job, m: c_int, n: c_int, a: *mut T, lda: c_int, s: *mut Real,
        u: *mut T, ldu: c_int, v: *mut T, ldv: c_int, work: *mut T, len: c_int, info: *mut c_int,
        settings: sys::gesvdjInfo_t, count: c_int
    ) = cusolverDnSgesvdjBatched cusolverDnDgesvdjBatched
        cusolverDnCgesvdjBatched cusolverDnZgesvdjBatched;
}
