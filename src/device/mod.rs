//! Allocating, copying, compiling and launching. Nothing here knows what an operation is.

mod backend;
mod buffer;
mod cpu;
mod cuda;
mod disk_cache;
mod grid;
mod includes;
mod kernel_cache;
mod module;
mod reports;
mod stats;

use std::fmt;
use std::sync::OnceLock;

use crate::error::{Result, bail};
use backend::Backend;

pub use backend::Resources;
pub(crate) use buffer::Buffer;
pub(crate) use cuda::ptx;
pub use grid::{Extent3, Grid};
pub use kernel_cache::set_kernel_cache_size;
pub(crate) use module::Module;
pub(crate) use reports::{register_site, register_sites, report_address};
pub use stats::{Stats, stats};

/// Where arrays live and kernels run: a CUDA GPU, or the CPU.
///
/// The variable `CUPRIC_DEVICE` picks it: `cuda`, `cuda:N` or `cpu`. Unset, it is the first GPU if
/// there is one, and otherwise the CPU, with one notice on stderr. A GPU whose set-up is broken is
/// an error, never a reason to use the CPU.
///
/// ```
/// let device = cupric::Device::current()?;
/// println!("{device}"); // such as "cuda:0 (NVIDIA H200)"
/// assert_eq!(device.is_gpu(), device.to_string().starts_with("cuda"));
/// # Ok::<(), cupric::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Device(&'static dyn Backend);

impl Device {
    /// The device that new arrays are made on. The first call starts it.
    pub fn current() -> Result<Self> {
        static CHOSEN: OnceLock<Result<Device>> = OnceLock::new();
        CHOSEN.get_or_init(Self::choose).clone()
    }

    /// Whether this is a GPU.
    pub fn is_gpu(&self) -> bool {
        self.0.architecture().is_some()
    }

    /// Whether threads should share a row.
    pub(crate) fn has_teams(&self) -> bool {
        self.0.has_teams()
    }

    fn choose() -> Result<Self> {
        let setting = std::env::var_os("CUPRIC_DEVICE").unwrap_or_default();
        let setting = setting.to_string_lossy();
        let ordinal = setting.strip_prefix("cuda:").and_then(|number| number.parse().ok());
        let backend: Box<dyn Backend> = match (&*setting, ordinal) {
            ("cpu", _) => Box::new(cpu::Cpu::new()?),
            ("cuda", _) | (_, Some(_)) => Box::new(cuda::Cuda::new(ordinal.unwrap_or(0))?),
            ("", _) if cuda::has_gpu() => Box::new(cuda::Cuda::new(0)?),
            ("", _) => {
                eprintln!("cupric: no GPU found, so using the CPU (CUPRIC_DEVICE=cpu hides this)");
                Box::new(cpu::Cpu::new()?)
            }
            _ => bail!(Setup, "CUPRIC_DEVICE is {setting:?}, but must be cuda, cuda:N or cpu"),
        };
        // Never dropped, so arrays may be freed at any time, even while the process exits.
        Ok(Self(Box::leak(backend)))
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.0.name())
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Device({self})")
    }
}

/// Waits for all work launched so far, and reports a kernel's fault if there was one.
///
/// Downloads wait by themselves, so this is mostly for timing.
///
/// ```
/// use cupric as cp;
///
/// let start = std::time::Instant::now();
/// let _ones = cp::ones::<f32>([1 << 20]).eval()?;
/// cp::synchronize()?;
/// println!("{:?}", start.elapsed());
/// # Ok::<(), cp::Error>(())
/// ```
pub fn synchronize() -> Result<()> {
    reports::wait_and_deliver(Device::current()?)
}
