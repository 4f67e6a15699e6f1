//! cuBLAS, cuSOLVER, cuFFT and cuSPARSE: their declarations, their status codes, and tables of their
//! functions.
//!
//! The types come from cudarc, but we look the functions up ourselves. cudarc's loader panics if
//! one is missing, and looks only for the major version that it was built for.

use super::Library;
use crate::error::{Error, error};

pub(crate) static CUBLAS: Library = Library::new("cuBLAS", "libcublas", &[13, 12], "CUPRIC_CUBLAS")
    .purpose("multiplies matrices on the GPU")
    .needs(&["libcublasLt"])
    .in_cuda_toolkit("cublas")
    .status_names(
        "NOT_INITIALIZED - ALLOC_FAILED - - - INVALID_VALUE ARCH_MISMATCH - - MAPPING_ERROR - \
         EXECUTION_FAILED INTERNAL_ERROR NOT_SUPPORTED",
    );

#[cfg(feature = "linalg")]
pub(crate) static CUSOLVER: Library =
    Library::new("cuSOLVER", "libcusolver", &[12, 11], "CUPRIC_CUSOLVER")
        .purpose("factorises matrices on the GPU")
        .needs(&["libnvJitLink", "libcublasLt", "libcublas", "libcusparse"])
        .in_cuda_toolkit("cusolver")
        .status_names(
            "NOT_INITIALIZED ALLOC_FAILED INVALID_VALUE ARCH_MISMATCH MAPPING_ERROR \
             EXECUTION_FAILED INTERNAL_ERROR MATRIX_TYPE_NOT_SUPPORTED NOT_SUPPORTED",
        );

#[cfg(feature = "fft")]
pub(crate) static CUFFT: Library = Library::new("cuFFT", "libcufft", &[12, 11], "CUPRIC_CUFFT")
    .purpose("computes Fourier transforms on the GPU")
    .needs(&["libnvJitLink"])
    .in_cuda_toolkit("cufft")
    .status_names(
        "INVALID_PLAN ALLOC_FAILED INVALID_TYPE INVALID_VALUE INTERNAL_ERROR EXEC_FAILED \
         SETUP_FAILED INVALID_SIZE UNALIGNED_DATA - INVALID_DEVICE - NO_WORKSPACE NOT_IMPLEMENTED \
         - NOT_SUPPORTED MISSING_DEPENDENCY NVRTC_FAILURE NVJITLINK_FAILURE",
    );

static CUSPARSE: Library = Library::new("cuSPARSE", "libcusparse", &[12], "CUPRIC_CUSPARSE")
    .purpose("multiplies sparse matrices and solves with triangular ones on the GPU")
    .needs(&["libnvJitLink"])
    .in_cuda_toolkit("cusparse")
    .in_cuda_13_from_minor(6)
    .status_names(
        "NOT_INITIALIZED ALLOC_FAILED INVALID_VALUE ARCH_MISMATCH MAPPING_ERROR EXECUTION_FAILED \
         INTERNAL_ERROR MATRIX_TYPE_NOT_SUPPORTED ZERO_PIVOT NOT_SUPPORTED INSUFFICIENT_RESOURCES",
    );

/// The libraries that this build's features use, which `doctor` examines.
pub(in crate::device) static ALL: &[&Library] = &[
    &CUBLAS,
    #[cfg(feature = "linalg")]
    &CUSOLVER,
    #[cfg(feature = "fft")]
    &CUFFT,
    #[cfg(feature = "sparse")]
    &CUSPARSE,
];

impl Library {
    /// cuSPARSE, as cupric finds it, so that a process has one copy. Nothing is loaded yet.
    ///
    /// ```
    /// let cusparse = cupric::ext::Library::cusparse();
    /// assert!(cusparse.check("cusparseSpMV", 0).is_ok());
    /// assert!(cusparse.check("cusparseSpMV", 3).unwrap_err().to_string().contains("INVALID_VALUE"));
    /// ```
    pub fn cusparse() -> &'static Self {
        &CUSPARSE
    }

    /// Turns the status that one of the library's functions returned into a `Result`. It does not wait.
    ///
    /// See [`cusparse`](Self::cusparse) for an example.
    ///
    /// # Errors
    /// For any status but 0. The message names the library and the function.
    pub fn check(&self, function: &str, status: u32) -> crate::error::Result<()> {
        if status == 0 { Ok(()) } else { Err(self.failure(function, status)) }
    }

    const fn in_cuda_13_from_minor(mut self, minor: u32) -> Self {
        self.first_minor_in_cuda_13 = Some(minor);
        self
    }

    /// Names the library's status codes from 1 on, with a dash for each unused code.
    const fn status_names(mut self, names: &'static str) -> Self {
        self.status_names = names;
        self
    }

    /// The error for a function of this library that returned a status other than 0.
    #[cold]
    pub(crate) fn failure(&self, function: &str, status: u32) -> Error {
        let named = self.status_names.split_whitespace().nth(status as usize - 1);
        let named = named.filter(|&name| name != "-").unwrap_or("an error");
        let message = format!("{}'s {function} failed with {named} (status {status})", self.name);
        match named {
            "ARCH_MISMATCH" => error!(
                Device,
                "{message}: this GPU lacks a feature that the call needs, or is too old or too new \
                 for this {}",
                self.name
            ),
            "ALLOC_FAILED" => error!(OutOfMemory, "{message}: the device is out of memory"),
            // From CUDA 13 on, cuFFT compiles some kernels while it makes a plan.
            "MISSING_DEPENDENCY" => error!(
                Setup,
                "{message}: install NVRTC and nvJitLink of its CUDA version in its own folder"
            ),
            _ => error!(Device, "{message}"),
        }
    }
}

/// Declares a table of a library's functions. `Table::get()` loads the table, and each function
/// becomes an `unsafe` method that turns its status into a `Result`. Test builds check the
/// parameters against cudarc's declarations.
///
/// ```text
/// nvidia_functions! {
///     struct Blas in CUBLAS, cudarc::cublas::sys;
///     fn cublasCreate_v2(handle: *mut sys::cublasHandle_t);
/// }
/// ```
macro_rules! nvidia_functions {
    (
        $visibility:vis struct $table:ident in $library:ident, $declared:path;
        $(fn $name:ident($($parameter:ident: $type:ty),* $(,)?);)*
    ) => {
        #[allow(non_snake_case, reason = "the names are NVIDIA's")]
        $visibility struct $table {
            $($name: unsafe extern "C" fn($($type),*) -> u32,)*
        }

        #[allow(non_snake_case, clippy::too_many_arguments, reason = "they are NVIDIA's")]
        impl $table {
            pub fn get() -> $crate::error::Result<&'static Self> {
                static TABLE: std::sync::LazyLock<$crate::error::Result<$table>> =
                    std::sync::LazyLock::new(|| {
                        let library = &$crate::device::library::$library;
                        // SAFETY: each type is its function's, as `check` below shows, and
                        // NVIDIA's libraries are sound to load.
                        Ok(unsafe { $table { $($name: library.function(stringify!($name))?,)* } })
                    });
                TABLE.as_ref().map_err(Clone::clone)
            }

            $(
                /// # Safety
                /// The arguments are what NVIDIA's manual requires.
                pub unsafe fn $name(&self, $($parameter: $type),*) -> $crate::error::Result<()> {
                    #[cfg(test)]
                    #[allow(dead_code, unused_imports, reason = "it only has to compile")]
                    fn check() {
                        use $declared as declared;
                        // This glob shadows the types that cupric declares under NVIDIA's names.
                        use declared::*;
                        let _: unsafe fn($($type),*) -> _ = declared::$name;
                    }
                    // As `Library::call`, but with a static count, which needs no lock.
                    use std::sync::atomic::AtomicUsize;
                    static CALLS: AtomicUsize = AtomicUsize::new(0);
                    // SAFETY: the caller vouches for the arguments.
                    let call = || unsafe { (self.$name)($($parameter),*) };
                    match $crate::device::exit::delay_exit_counted(&CALLS, call) {
                        0 => Ok(()),
                        status => {
                            Err($crate::device::library::$library.failure(stringify!($name), status))
                        }
                    }
                }
            )*
        }
    };
}

pub(crate) use nvidia_functions;
