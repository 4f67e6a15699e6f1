//! The functions of cuBLAS that are used: LU for many small matrices, and triangular solves.

use std::ffi::c_int;

use cudarc::cublas::sys;

use super::typed::for_each_type;
use crate::device::library::nvidia_functions;
use crate::error::Result;
use crate::routines::nvidia::cublas::Handle;
pub use crate::routines::nvidia::cublas::with_handle;

pub const NO_TRANSPOSE: sys::cublasOperation_t = sys::cublasOperation_t::CUBLAS_OP_N;

for_each_type! {
    in CUBLAS, cudarc::cublas::sys;
    fn getrf_batched(
        handle: Handle, n: c_int, a: *const *mut T, lda: c_int, pivots: *mut c_int,
        info: *mut c_int, count: c_int
    ) = cublasSgetrfBatched cublasDgetrfBatched
        cublasCgetrfBatched cublasZgetrfBatched;
    fn getrs_batched(
        handle: Handle, operation: sys::cublasOperation_t, n: c_int, columns: c_int,
        a: *const *const T, lda: c_int, pivots: *const c_int, b: *const *mut T, ldb: c_int,
        host_info: *mut c_int, count: c_int
    ) = cublasSgetrsBatched cublasDgetrsBatched
        cublasCgetrsBatched cublasZgetrsBatched;
    fn trsm(
        handle: Handle, side: sys::cublasSideMode_t, fill: sys::cublasFillMode_t,
        operation: sys::cublasOperation_t, diagonal: sys::cublasDiagType_t, m: c_int, n: c_int,
        host_alpha: *const T, a: *const T, lda: c_int, b: *mut T, ldb: c_int
    ) = cublasStrsm_v2 cublasDtrsm_v2
        cublasCtrsm_v2 cublasZtrsm_v2;
    fn trsm_batched(
        handle: Handle, side: sys::cublasSideMode_t, fill: sys::cublasFillMode_t,
        operation: sys::cublasOperation_t, diagonal: sys::cublasDiagType_t, m: c_int, n: c_int,
        host_alpha: *const T, a: *const *const T, lda: c_int, b: *const *mut T, ldb: c_int,
        count: c_int
    ) = cublasStrsmBatched cublasDtrsmBatched
        cublasCtrsmBatched cublasZtrsmBatched;
}
