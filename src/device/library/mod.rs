//! Finding and loading shared libraries at run time: NVIDIA's, and any that an extension declares.

mod choice;
#[cfg(feature = "distributed")]
pub(crate) mod engines;
pub(super) mod link_map;
mod nvidia;
pub(super) mod search;
#[cfg(test)]
mod tests;

use std::fmt;
use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;

use rustc_hash::FxHashMap;

use super::Device;
use super::cuda::card::needs_cuda_12;
use super::process::exit;
use super::process::fork::{self, ForkSafeMutex};
use crate::error::{Result, bail, error};
use choice::OpenLibrary;
use search::{SearchSpec, ToolkitPackage};

pub(super) use nvidia::ALL;
#[cfg(feature = "fft")]
pub(crate) use nvidia::CUFFT;
#[cfg(feature = "linalg")]
pub(crate) use nvidia::CUSOLVER;
pub(crate) use nvidia::{CUBLAS, nvidia_functions};

/// A shared library that is found and loaded when it is first used, as cuBLAS is. A program that
/// never uses the library builds and runs without it.
///
/// Declare it in a `static`. It is loaded at most once and never unloaded, and a failure to load it
/// is remembered too.
///
/// ```
/// use cupric::ext::Library;
///
/// static LIBM: Library = Library::new("libm", "libm", &[6], "MY_CRATE_LIBM");
///
/// // SAFETY: the C math library is sound to load, and this is the signature of `cbrt`.
/// let cbrt = unsafe { LIBM.function::<extern "C" fn(f64) -> f64>("cbrt")? };
/// assert_eq!(LIBM.call("cbrt", || cbrt(8.0)), 2.0);
///
/// // A library of the CUDA toolkit must also suit the driver and the GPUs.
/// static CUSPARSE: Library = Library::new("cuSPARSE", "libcusparse", &[12], "MY_CRATE_CUSPARSE")
///     .purpose("multiplies sparse matrices on the GPU")
///     .needs(&["libnvJitLink"])
///     .in_cuda_toolkit("cusparse");
/// # Ok::<(), cupric::Error>(())
/// ```
///
/// If the library's environment variable is set, only the place that it names is searched.
/// Otherwise the first usable copy in these places wins:
///
/// 1. the libraries that the process has already loaded, and the folders of those that this one
///    needs;
/// 2. `CUDA_PATH`, `CUDA_HOME`, `CONDA_PREFIX` and `VIRTUAL_ENV`;
/// 3. the system's loader, which reads `LD_LIBRARY_PATH`;
/// 4. `/usr/local/cuda`, `/opt/cuda` and `/usr/local/cuda-*`;
/// 5. the package folders of `python3`.
pub struct Library {
    name: &'static str,
    purpose: Option<&'static str>,
    search: SearchSpec,
    status_names: &'static str,
    /// For a library that kept its major version in CUDA 13, the first minor version of that release.
    first_minor_in_cuda_13: Option<u32>,
    opened: OnceLock<Result<OpenLibrary>>,
    /// How often each function has gone through [`call`](Self::call).
    call_counts: ForkSafeMutex<FxHashMap<&'static str, &'static AtomicUsize>>,
}

impl Library {
    /// Declares a library, without looking for it yet.
    ///
    /// - `name` is what error messages call it, such as `"cuSPARSE"`.
    /// - `stem` is its file's name up to `.so`, such as `"libcusparse"`.
    /// - `major_versions` are the numbers that may follow `.so.`, best first. With none, the file's
    ///   name ends in `.so`.
    /// - `variable` is the environment variable with which a user names the file, its folder, or a
    ///   toolkit or environment that holds it.
    ///
    /// See [`Library`] for an example.
    pub const fn new(
        name: &'static str,
        stem: &'static str,
        major_versions: &'static [u32],
        variable: &'static str,
    ) -> Self {
        Self {
            name,
            purpose: None,
            search: SearchSpec {
                stem,
                major_versions,
                variable,
                needs: &[],
                toolkit: None,
                first_roots: Vec::new,
            },
            status_names: "",
            first_minor_in_cuda_13: None,
            opened: OnceLock::new(),
            call_counts: ForkSafeMutex::new(FxHashMap::default),
        }
    }

    /// Says what the library is for. When it is missing, the error reads "no usable *name*, which
    /// *purpose*".
    ///
    /// See [`Library`] for an example.
    #[must_use]
    pub const fn purpose(mut self, purpose: &'static str) -> Self {
        self.purpose = Some(purpose);
        self
    }

    /// Lists the stems of the libraries that this one depends on, in the order of loading. They are
    /// loaded from beside it, where the system's loader would not look.
    ///
    /// See [`Library`] for an example.
    #[must_use]
    pub const fn needs(mut self, stems: &'static [&'static str]) -> Self {
        self.search.needs = stems;
        self
    }

    /// Marks the library as part of NVIDIA's CUDA toolkit. `prefix` starts its functions' names, as
    /// `"cusparse"` starts `cusparseGetProperty`, which is asked for the version.
    ///
    /// Loading it then needs NVIDIA's driver, and an error says how to install it with pip or
    /// conda. The first of its major versions is taken for that of CUDA 13, and the last for that of
    /// CUDA 12. A copy is passed over if its major version shows that it is too new for the driver
    /// or the GPUs, which cannot be told where both releases have the same one.
    ///
    /// See [`Library`] for an example.
    ///
    /// # Panics
    /// If the library was declared with no major version.
    #[must_use]
    pub const fn in_cuda_toolkit(mut self, prefix: &'static str) -> Self {
        assert!(!self.search.major_versions.is_empty(), "CUDA's libraries have major versions");
        self.search.toolkit = Some(ToolkitPackage { wheel: prefix, conda: self.search.stem });
        self
    }

    /// Loads the library if it is not loaded yet, and checks that it has code for a device. One
    /// copy serves all GPUs, and where they differ in age it may suit only the newer ones.
    ///
    /// It does not wait for the device.
    ///
    /// See [`Library`] for an example.
    ///
    /// # Safety
    /// The initialisers of the library, and of those that it needs, are sound to run.
    ///
    /// # Errors
    /// [`Setup`](crate::ErrorKind::Setup) if there is no usable copy, with each place that was
    /// tried, or if the copy is from a release of CUDA that has dropped this GPU.
    pub unsafe fn load(&self, device: Device) -> Result<()> {
        self.load_for(device)
    }

    /// The address of one of the library's functions, which stays valid until the process ends. It
    /// loads the library if need be, and does not wait for the device.
    ///
    /// See [`Library`] for an example.
    ///
    /// # Safety
    /// `F` is the function's type, and the library is sound to [`load`](Self::load).
    ///
    /// # Errors
    /// [`Setup`](crate::ErrorKind::Setup) if there is no usable copy, or it lacks the function.
    pub unsafe fn function<F: Copy>(&self, name: &str) -> Result<F> {
        let OpenLibrary { handle, path, .. } = self.open()?;
        // SAFETY: the caller vouches for the type, and the library is never unloaded.
        unsafe { handle.get::<F>(name) }.map(|function| *function).map_err(|_| {
            error!(Setup, "{} has no {name}; install a newer {}", path.display(), self.name)
        })
    }

    /// Runs `work`, which calls the library's function `name`, so that the process can exit safely
    /// meanwhile.
    ///
    /// An exit runs the library's destructors, which could crash a thread that is still inside it.
    /// So an exit on another thread waits up to 10 s for `work`, and `work` does not start once an
    /// exit has begun, unless the process outlasts those 10 s. A function's first calls need extra
    /// care, since they may register more destructors, and `name` tells which calls those are.
    ///
    /// See [`Library`] for an example.
    pub fn call<R>(&self, name: &'static str, work: impl FnOnce() -> R) -> R {
        let new_count = || &*Box::leak(Box::default());
        let count = *self.call_counts.lock().entry(name).or_insert_with(new_count);
        exit::delay_exit_counted(count, work)
    }

    /// [`load`](Self::load) for cupric's own libraries, which are known to be sound to load.
    pub(crate) fn load_for(&self, device: Device) -> Result<()> {
        let opened = self.open()?;
        let architecture = device.architecture().unwrap_or_default();
        let is_after_cuda_12 = opened.version.is_some_and(|it| self.release_of(it) > 12);
        if needs_cuda_12(architecture) && is_after_cuda_12 {
            bail!(
                Setup,
                "{device} is sm_{architecture}, which CUDA 13 dropped, so it needs an older {} \
                 than {opened}. {}",
                self.name,
                self.search.how_to_install(true)
            );
        }
        Ok(())
    }

    pub(super) fn name(&self) -> &'static str {
        self.name
    }

    /// The version and path of the copy in use, for `doctor`.
    pub(crate) fn describe(&self) -> Result<String> {
        self.open().map(ToString::to_string)
    }

    fn open(&self) -> Result<&OpenLibrary> {
        let first_use = || {
            // A forked child would wait for ever for a load that another thread had begun.
            let _no_fork = fork::hold_off_forks();
            self.opened.get_or_init(|| self.choose_copy())
        };
        self.opened.get().unwrap_or_else(first_use).as_ref().map_err(Clone::clone)
    }
}

impl fmt::Debug for Library {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Library({})", self.name)
    }
}
