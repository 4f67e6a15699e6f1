//! Starting NVIDIA's driver without a panic, and putting its errors into words.

use std::path::Path;
use std::sync::LazyLock;

use cudarc::driver::sys::CUresult;
use cudarc::driver::{DriverError, result};
use libloading::Library;

use super::search::file_of;
use crate::device::backend::loader_message;
use crate::device::exit;
use crate::error::{Error, Result, bail, error};

/// In the order that cudarc tries them, which panics if none loads.
const LIBRARY_NAMES: [&str; 2] = ["libcuda.so", "libcuda.so.1"];
const OLDEST_MAJOR: u32 = 12;
const INSTALL: &str = "install NVIDIA's driver, version 525 or later (in a container, pass the \
                       GPU through), or set CUPRIC_DEVICE=cpu";

/// Whether the machine has a GPU that this process is meant to use, working or not.
pub(in crate::device) fn has_gpu() -> bool {
    let initialised = load().map(|_| result::init());
    match initialised {
        Ok(Ok(())) => true,
        // CUDA_VISIBLE_DEVICES hides GPUs this way.
        Ok(Err(DriverError(CUresult::CUDA_ERROR_NO_DEVICE))) => false,
        // The system is not ready, or its driver's parts do not match.
        Ok(Err(cause)) if (802..=804).contains(&(cause.0 as u32)) => true,
        _ => Path::new("/dev/nvidiactl").exists(),
    }
}

/// Starts the driver, and gives the CUDA version that it supports.
pub(super) fn start() -> Result<(u32, u32)> {
    let version @ (major, minor) = load()?;
    if major < OLDEST_MAJOR {
        bail!(Setup, "the driver supports only CUDA {major}.{minor}; {INSTALL}");
    }
    if let Err(cause) = result::init() {
        let advice = match cause.0 {
            CUresult::CUDA_ERROR_NO_DEVICE => "check `nvidia-smi` and CUDA_VISIBLE_DEVICES",
            CUresult::CUDA_ERROR_STUB_LIBRARY => "take the toolkit's `stubs` off LD_LIBRARY_PATH",
            CUresult::CUDA_ERROR_SYSTEM_DRIVER_MISMATCH => "reboot, or install the driver again",
            CUresult::CUDA_ERROR_SYSTEM_NOT_READY => "start nvidia-fabricmanager",
            CUresult::CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE => {
                "take `compat` off the loader's path"
            }
            _ => "check that `nvidia-smi` works, or set CUPRIC_DEVICE=cpu",
        };
        bail!(Setup, "NVIDIA's driver did not start: {}; {advice}", describe(cause));
    }
    Ok(version)
}

pub(in crate::device) fn count() -> Result<usize> {
    start()?;
    Ok(result::device::get_count().doing("counting GPUs")? as usize)
}

pub(in crate::device) fn describe_driver() -> Result<String> {
    let (major, minor) = start()?;
    // SAFETY: the function is not called.
    let file = file_of(unsafe { symbol("cuInit")? });
    let file = file.canonicalize().unwrap_or(file);
    Ok(format!("for CUDA {major}.{minor}, at {}", file.display()))
}

/// A function that cudarc may spell differently, or that an old driver may lack.
///
/// # Safety
/// `F` is the function's type.
pub(super) unsafe fn symbol<F: Copy>(name: &str) -> Result<F> {
    // SAFETY: the caller vouches for the type, and the driver is never unloaded.
    let found = unsafe { library()?.get::<F>(name) };
    found.map(|function| *function).map_err(|_| error!(Setup, "the driver has no {name}"))
}

/// Checks that cudarc will find the library, which is not made to be unloaded.
fn library() -> Result<&'static Library> {
    static DRIVER: LazyLock<Result<Library>> = LazyLock::new(|| {
        let mut failures = Vec::new();
        let library = LIBRARY_NAMES.into_iter().find_map(|name| {
            // SAFETY: the driver's initialisers are sound to run.
            let library = unsafe { Library::new(name) };
            library.map_err(|cause| failures.push(loader_message(&cause))).ok()
        });
        let failures = failures.join("; ");
        library
            .ok_or_else(|| error!(Setup, "NVIDIA's driver was not found ({failures}); {INSTALL}"))
    });
    DRIVER.as_ref().map_err(Clone::clone)
}

/// The driver's CUDA version.
fn load() -> Result<(u32, u32)> {
    let mut number = 0;
    // SAFETY: this is the function's signature in every version. A failure leaves the number 0.
    unsafe { symbol::<unsafe extern "C" fn(&mut u32) -> u32>("cuDriverGetVersion")?(&mut number) };
    if number == 0 {
        bail!(Setup, "libcuda.so is a stub: take it off LD_LIBRARY_PATH, and {INSTALL}");
    }
    Ok((number / 1000, number % 1000 / 10))
}

fn describe(cause: DriverError) -> String {
    let text = cause.error_string().map(|text| text.to_string_lossy().into_owned());
    format!("{} (CUDA error {})", text.unwrap_or_default(), cause.0 as u32)
}

/// Illegal addresses, timeouts, assertions, traps and their kin.
fn is_kernel_fault(cause: DriverError) -> bool {
    matches!(cause.0 as u32, 700 | 702 | 710 | 714..=719 | 721)
}

/// Whether CUDA cannot go on in this process, through a kernel, the hardware or MPS.
pub(super) fn is_fatal(cause: DriverError) -> bool {
    is_kernel_fault(cause) || matches!(cause.0 as u32, 226 | 810 | 911)
}

pub(super) trait Explain<T> {
    fn doing(self, action: &str) -> Result<T>;
}

impl<T> Explain<T> for Result<T, DriverError> {
    #[inline]
    fn doing(self, action: &str) -> Result<T> {
        self.map_err(|cause| explain(cause, action))
    }
}

#[cold]
fn explain(cause: DriverError, action: &str) -> Error {
    exit::stand_aside();
    let text = describe(cause);
    let advice = match cause.0 as u32 {
        2 => return error!(OutOfMemory, "{action} failed: {text}; drop arrays to make room"),
        _ if is_kernel_fault(cause) => {
            return error!(
                Fault,
                "a kernel faulted on the GPU: {text}. CUDA cannot go on in this process; \
                 compute-sanitizer can find the kernel's line"
            );
        }
        _ if is_fatal(cause) => ". CUDA cannot go on in this process",
        3 => "; the child of a `fork` cannot use its parent's GPU",
        46 => "; another process has the GPU to itself",
        209 => "; leave out `-arch`, or name this GPU's",
        222 => "; install an NVRTC that is no newer than the driver, or a newer driver",
        900 | 901 => "; another library may have waited for the whole GPU during a recording",
        _ => "",
    };
    error!(Device, "{action} failed: {text}{advice}")
}
