//! Starting and choosing devices.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::str::FromStr;
use std::sync::OnceLock;

use super::backend::Backend;
use super::cuda::{self, Cuda};
use super::memory::Usage;
use super::process::fork;
use super::sync::current;
use super::{ForkSafeMutex, Stream, capture, cpu, faults};
use crate::error::{Error, Result, bail, error};

/// Where arrays live and kernels run: a CUDA GPU, or the CPU.
///
/// An expression runs on the device that holds its arrays. New arrays, and expressions that read no
/// array, go to the thread's [current](Self::current) device.
///
/// ```
/// use cupric::{self as cp, Device};
///
/// let here = Device::current()?;
/// println!("{here}"); // such as "cuda:0 (NVIDIA H200)"
/// let cpu = Device::cpu()?;
/// assert_eq!((cpu.is_gpu(), cpu.ordinal(), cpu.architecture()), (false, None, None));
///
/// let x = cpu.scope(|| cp::asarray(&[1.0, 2.0]))?;
/// assert_eq!((&x * 2.0).eval()?.device(), cpu);
/// assert_eq!(x.to_device(here)?.device(), here);
/// # Ok::<(), cp::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Device(&'static Started);

/// The state of a device that has been started. It is never dropped, so arrays may be freed at any
/// time, even while the process exits.
struct Started {
    backend: &'static dyn Backend,
    cuda: Option<&'static Cuda>,
    default_stream: OnceLock<Stream>,
    usage: Usage,
    /// The [`fork::generation`] of the process that started the device.
    generation: usize,
}

static STARTED: ForkSafeMutex<Vec<Device>> = ForkSafeMutex::new(Vec::new);
/// The default device of a process that a launcher started as one of several ranks.
static OF_RANK: OnceLock<Device> = OnceLock::new();

impl Device {
    /// The device on which this thread makes new arrays: that of the innermost
    /// [`scope`](Self::scope), or else the process's default device, which the first call starts.
    ///
    /// The environment variable `CUPRIC_DEVICE` picks the default: `cuda`, `cuda:N` or `cpu`. If it
    /// is unset, the default is the first GPU. On a machine with no GPU it is the CPU, and one
    /// notice goes to stderr.
    ///
    /// It does not wait for work on the device. See [`Device`] for an example.
    ///
    /// # Errors
    /// [`Setup`](crate::ErrorKind::Setup) if `CUPRIC_DEVICE` names no device, and the errors of
    /// [`cuda`](Self::cuda) or [`cpu`](Self::cpu). A GPU whose set-up is broken is an error, never
    /// a reason to use the CPU.
    pub fn current() -> Result<Self> {
        static DEFAULT: OnceLock<Result<Device>> = OnceLock::new();
        let start = || {
            let _no_fork = fork::hold_off_forks();
            DEFAULT.get_or_init(Self::choose)
        };
        let chosen = current::device().or_else(|| OF_RANK.get().copied());
        chosen.map_or_else(|| DEFAULT.get().unwrap_or_else(start).clone(), Ok)
    }

    /// The CPU device, which runs the same kernels as a GPU, built by the system's C++ compiler.
    ///
    /// It does not wait for work on any device. See [`Device`] for an example.
    ///
    /// # Errors
    /// [`Setup`](crate::ErrorKind::Setup) if the worker threads cannot be started. A missing
    /// compiler is reported later, by the first kernel.
    pub fn cpu() -> Result<Self> {
        Self::start(None)
    }

    /// The GPU that the driver numbers `ordinal`, counting from 0. The first call for a GPU starts
    /// it.
    ///
    /// It does not wait for work on the device. See [`Device`] for an example.
    ///
    /// # Errors
    /// [`Setup`](crate::ErrorKind::Setup) if there is no such GPU, if it is too old, if the driver
    /// is missing or broken, or if `CUPRIC_ALLOCATOR` or `CUPRIC_BATCH` is invalid.
    /// [`Device`](crate::ErrorKind::Device) or [`OutOfMemory`](crate::ErrorKind::OutOfMemory) if
    /// the driver cannot create the GPU's context.
    pub fn cuda(ordinal: usize) -> Result<Self> {
        Self::start(Some(ordinal))
    }

    /// The number of GPUs, which is 0 on a machine without one. It does not wait for any of them.
    ///
    /// ```
    /// for ordinal in 0..cupric::Device::gpu_count()? {
    ///     assert_eq!(cupric::Device::cuda(ordinal)?.ordinal(), Some(ordinal));
    /// }
    /// # Ok::<(), cupric::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Setup`](crate::ErrorKind::Setup) if the machine has a GPU, but its driver is missing or
    /// broken.
    pub fn gpu_count() -> Result<usize> {
        if cuda::has_gpu() { cuda::count() } else { Ok(0) }
    }

    /// Whether this is a GPU. See [`Device`] for an example.
    pub fn is_gpu(&self) -> bool {
        self.0.cuda.is_some()
    }

    /// The driver's number for a GPU, or `None` for the CPU. See [`Device`] for an example.
    pub fn ordinal(&self) -> Option<usize> {
        self.0.cuda.map(|cuda| cuda.context.ordinal())
    }

    /// A GPU's compute capability, such as 90 for `sm_90`, or `None` for the CPU. See [`Device`]
    /// for an example.
    pub fn architecture(&self) -> Option<u32> {
        self.0.cuda.map(|cuda| cuda.architecture)
    }

    /// Runs a closure with this as the thread's current device, like CuPy's `with device:`, and
    /// returns the closure's result. See [`Device`] for an example.
    pub fn scope<R>(&self, work: impl FnOnce() -> R) -> R {
        current::with_device(*self, work)
    }

    /// The stream that all threads use on this device outside any [`Stream::scope`]. On a GPU it is
    /// a stream of cupric's own, and not CUDA's legacy default stream. See [`Stream`] for an
    /// example.
    pub fn default_stream(&self) -> Stream {
        let make = || Stream::own(*self, self.0.cuda.map(|cuda| cuda.stream.clone()));
        self.0.default_stream.get_or_init(make).clone()
    }

    /// Waits for the work on all of this device's streams. See [`synchronize`] for an example.
    ///
    /// # Errors
    /// As for [`synchronize`].
    #[track_caller]
    pub fn synchronize(&self) -> Result<()> {
        let _call = crate::hints::enter("synchronize", std::panic::Location::caller());
        capture::refuse("a wait")?;
        self.backend().synchronize().and_then(|()| faults::wait_for_faults())
    }

    /// What the planner needs to know about the device.
    pub(crate) fn profile(&self) -> super::Profile {
        self.backend().profile()
    }

    /// Gives the driver the launches that wait in the queues of this device's streams.
    pub(crate) fn flush(&self) {
        self.gpu().inspect(|gpu| gpu.flush_queues());
    }

    /// False for a GPU in a forked child, where CUDA does not work.
    pub(super) fn is_usable(&self) -> bool {
        !self.is_gpu() || self.0.generation == fork::generation()
    }

    pub(super) fn backend(&self) -> &'static dyn Backend {
        self.0.backend
    }

    pub(super) fn gpu(&self) -> Option<&'static Cuda> {
        self.0.cuda
    }

    /// The GPU behind this device, for what only a GPU can do.
    pub(super) fn require_gpu(&self) -> Result<&'static Cuda> {
        self.0.cuda.ok_or_else(|| error!(Device, "this needs a GPU, and the device is {self}"))
    }

    pub(super) fn usage(&self) -> &'static Usage {
        &self.0.usage
    }

    /// The device of a rank that has this number among those on its machine. Unless a scope or `CUPRIC_DEVICE` names
    /// one, the ranks take the GPUs in turn, and each one's becomes its process's default.
    #[cfg(feature = "distributed")]
    pub(crate) fn of_local_rank(local_rank: usize) -> Result<Self> {
        let is_named =
            super::non_empty_variable("CUPRIC_DEVICE").is_some_and(|name| name != "cuda");
        if is_named || current::device().is_some() || !cuda::has_gpu() {
            return Self::current();
        }
        let device = Self::cuda(local_rank % cuda::count()?.max(1))?;
        Ok(*OF_RANK.get_or_init(|| device))
    }

    /// Makes a GPU's context current, for a library's call that follows.
    #[cfg(feature = "distributed")]
    pub(crate) fn bind(&self) -> Result<()> {
        self.require_gpu()?.bind()
    }

    /// Picks the process's default device.
    fn choose() -> Result<Self> {
        let setting = std::env::var_os("CUPRIC_DEVICE").unwrap_or_default();
        match &*setting.to_string_lossy() {
            "" if cuda::has_gpu() => Self::cuda(0),
            "" => {
                eprintln!("cupric: no GPU found, so using the CPU (CUPRIC_DEVICE=cpu hides this)");
                Self::cpu()
            }
            name => Self::start(ordinal_of(name, "CUPRIC_DEVICE")?),
        }
    }

    /// The GPU with this ordinal, or with `None` the CPU. It is started if this is its first use.
    fn start(ordinal: Option<usize>) -> Result<Self> {
        let mut started = STARTED.lock();
        if let Some(&device) = started.iter().find(|device| device.ordinal() == ordinal) {
            return Ok(device);
        }
        let cuda = ordinal.map(Cuda::new).transpose()?.map(|cuda| &*Box::leak(Box::new(cuda)));
        let backend: &dyn Backend = match cuda {
            Some(cuda) => cuda,
            None => Box::leak(Box::new(cpu::Cpu::new()?)),
        };
        let (default_stream, usage) = Default::default();
        let generation = fork::generation();
        let device = Started { backend, cuda, default_stream, usage, generation };
        let device = Self(Box::leak(Box::new(device)));
        // Create the default stream under the lock, so that no fork can interrupt its creation.
        device.default_stream();
        started.push(device);
        Ok(device)
    }
}

/// Parses a device's name into a GPU's ordinal, or `None` for the CPU. `role` says in an error
/// where the name came from.
fn ordinal_of(name: &str, role: &str) -> Result<Option<usize>> {
    match (name, name.strip_prefix("cuda:").and_then(|number| number.parse().ok())) {
        ("cpu", _) => Ok(None),
        ("cuda", _) => Ok(Some(0)),
        (_, Some(ordinal)) => Ok(Some(ordinal)),
        _ => bail!(Setup, "{role} is {name:?}, but must be cuda, cuda:N or cpu"),
    }
}

/// Starts the device named `cuda`, `cuda:N` or `cpu`.
impl FromStr for Device {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::start(ordinal_of(name, "the device's name")?)
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for Device {}

impl Hash for Device {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self.0, state);
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.backend().name())
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Device({self})")
    }
}

/// Waits for all work launched so far, on every stream and device.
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
///
/// # Errors
/// [`Fault`](crate::ErrorKind::Fault) if one of this thread's kernels has failed since the thread
/// last waited, or [`Index`](crate::ErrorKind::Index) or [`Value`](crate::ErrorKind::Value) if an
/// expression met a bad index or value on the device. [`Value`](crate::ErrorKind::Value) inside the
/// step of a [`Graph`](crate::Graph), where a wait cannot be recorded.
#[track_caller]
pub fn synchronize() -> Result<()> {
    let _call = crate::hints::enter("synchronize", std::panic::Location::caller());
    capture::refuse("a wait")?;
    let started: Vec<_> = STARTED.lock().iter().copied().filter(Device::is_usable).collect();
    let devices = if started.is_empty() { vec![Device::current()?] } else { started };
    devices.iter().try_for_each(|device| device.backend().synchronize())?;
    faults::wait_for_faults()
}
