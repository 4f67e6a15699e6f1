//! Launching a whole kernel that is written as CUDA C.

use std::fmt;

use smallvec::SmallVec;

use super::declarations::declarations;
use super::raw_module::RawModule;
use super::signature::Parameter;
use crate::device::{self, Extent3, Grid, Resources};
use crate::error::{CallSite, Result, bail};
use crate::kernel::argument::{ArgumentList, Arguments, ErasedArgument};
use crate::kernel::binding::{BoundArray, device_of, evaluate_reads};

/// A `__global__` function from a CUDA C string, as in CuPy.
///
/// ```
/// use cupric::{self as cp, prelude::*};
///
/// let saxpy = cp::RawKernel::new(r#"
///     extern "C" __global__ void saxpy(float a, const float* x, float* y, int n) {
///         int i = blockIdx.x * blockDim.x + threadIdx.x;
///         if (i < n) y[i] += a * x[i];
///     }"#, "saxpy")?;
/// assert_eq!(saxpy.name(), "saxpy");
/// let x = cp::asarray(&[1.0f32, 2.0, 3.0])?;
/// let mut y = cp::ones::<f32>([3]).eval()?;
/// // SAFETY: both arrays have 3 elements.
/// unsafe { saxpy.launch(Grid::over(3), (2.0f32, &x, &mut y, 3))? };
/// assert_eq!(y.to_vec()?, [3.0, 5.0, 7.0]);
/// # Ok::<(), cp::Error>(())
/// ```
#[derive(Clone)]
pub struct RawKernel {
    raw_module: RawModule,
    /// The kernel's index among the module's kernels.
    number: usize,
    parameters: Vec<Parameter>,
}

impl RawKernel {
    /// Compiles a source for the current device, or finds it in the cache. `name` is the kernel as
    /// C++ would name it: `scale`, `scale<float>` or `image::scale`.
    ///
    /// It waits for the current stream, because it downloads the types of the kernel's parameters.
    /// See [`RawKernel`] for an example.
    ///
    /// # Errors
    /// [`Compile`](crate::ErrorKind::Compile), with the compiler's log, if the source does not
    /// compile or has no such kernel. [`Value`](crate::ErrorKind::Value) if `name` is malformed,
    /// and [`Setup`](crate::ErrorKind::Setup) if the device has no compiler.
    #[track_caller]
    pub fn new(source: &str, name: &str) -> Result<Self> {
        Self::with_options(source, name, &[])
    }

    /// Like [`new`](Self::new), with NVRTC's options, such as `-DTILE=16` or `--use_fast_math`.
    ///
    /// It waits for the current stream. See [`RawKernel`] for an example.
    ///
    /// # Errors
    /// As for `new`.
    #[track_caller]
    pub fn with_options(source: &str, name: &str, options: &[&str]) -> Result<Self> {
        CallSite::here(&format!("kernel `{name}`")).run(|| {
            let options: Vec<_> = options.iter().map(|&option| option.into()).collect();
            Self::in_module(&RawModule::for_kernel(source, name, &options)?, 0)
        })
    }

    pub(super) fn in_module(module: &RawModule, number: usize) -> Result<Self> {
        Ok(Self { raw_module: module.clone(), number, parameters: module.parameters(number)? })
    }

    /// Queues the kernel on a grid, on the device that holds its arrays.
    /// [`Argument`](crate::traits::Argument) lists what can be passed.
    ///
    /// It does not wait for the kernel to finish. See [`RawKernel`] for an example.
    ///
    /// # Errors
    /// [`Launch`](crate::ErrorKind::Launch) if the arguments do not match the kernel's parameters,
    /// or the grid is past the device's limits. [`Device`](crate::ErrorKind::Device) if the arrays
    /// are on different devices. An argument that is an expression gives its own errors.
    ///
    /// # Safety
    /// The kernel must stay within its arrays, write only to those passed mutably, and have no data
    /// race or other undefined behaviour. On the CPU device it runs as this process's own code.
    #[track_caller]
    pub unsafe fn launch<'a>(&self, grid: Grid, arguments: impl Arguments<'a>) -> Result<()> {
        let mut list = ArgumentList(SmallVec::new());
        arguments.push_all_to(&mut list);
        CallSite::here(self.name()).run(|| {
            let device = device_of(&list.0)?;
            // SAFETY: the caller vouches for the kernel.
            device.scope(|| unsafe { self.launch_list(&grid, list) })
        })
    }

    /// Like [`launch`](Self::launch), with all the blocks running at once, so that the kernel can
    /// wait at `cooperative_groups::this_grid().sync()`. It does not wait for the kernel to finish.
    ///
    /// ```no_run
    /// use cupric::{self as cp, prelude::*};
    ///
    /// let count = cp::RawKernel::new(r#"
    ///     #include <cooperative_groups.h>
    ///     extern "C" __global__ void count(unsigned* arrived, unsigned* seen) {
    ///         atomicAdd(arrived, 1);
    ///         cooperative_groups::this_grid().sync();
    ///         atomicMin(seen, *arrived);
    ///     }"#, "count")?;
    /// let blocks = count.max_cooperative_blocks(64, 0)?;
    /// let (mut arrived, mut seen) = (cp::zeros::<u32>([1]).eval()?, cp::asarray(&[u32::MAX])?);
    /// // SAFETY: each array has the one element that the kernel touches.
    /// unsafe { count.launch_cooperative(Grid::new(blocks, 64), (&mut arrived, &mut seen))? };
    /// assert_eq!(seen.item()? as usize, 64 * blocks);
    /// # Ok::<(), cp::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of `launch`, and [`Launch`](crate::ErrorKind::Launch) if the grid has more than
    /// [`max_cooperative_blocks`](Self::max_cooperative_blocks).
    ///
    /// # Safety
    /// As for `launch`.
    #[doc(alias = "enable_cooperative_groups")]
    #[track_caller]
    pub unsafe fn launch_cooperative<'a>(
        &self,
        grid: Grid,
        arguments: impl Arguments<'a>,
    ) -> Result<()> {
        // SAFETY: the caller vouches for the kernel.
        unsafe { self.launch(grid.cooperative(), arguments) }
    }

    /// The most blocks of this kernel that the current device runs at once, if each has `threads`
    /// threads and that much dynamic shared memory. On the CPU device it is 1.
    ///
    /// It does not wait for the device. See [`launch_cooperative`](Self::launch_cooperative) for an
    /// example.
    ///
    /// # Errors
    /// [`Launch`](crate::ErrorKind::Launch) if such a block is past the kernel's limits.
    #[track_caller]
    pub fn max_cooperative_blocks(
        &self,
        threads: impl Extent3,
        shared_bytes: usize,
    ) -> Result<usize> {
        let block = Grid::new(1, threads).shared_bytes(shared_bytes);
        CallSite::here(self.name())
            .run(|| self.raw_module.on_current_device()?.resident_blocks(self.number, &block))
    }

    /// The registers and memory that the kernel takes on the current GPU. It does not wait for the
    /// device.
    ///
    /// ```no_run
    /// let kernel = cupric::RawKernel::new(r#"extern "C" __global__ void idle() {}"#, "idle")?;
    /// assert_eq!(kernel.resources()?.local_bytes, 0);
    /// # Ok::<(), cupric::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Device`](crate::ErrorKind::Device) if the current device is the CPU.
    #[doc(alias = "attributes", alias = "num_regs")]
    #[track_caller]
    pub fn resources(&self) -> Result<Resources> {
        CallSite::here(self.name())
            .run(|| self.raw_module.on_current_device()?.resources(self.number))
    }

    /// # Safety
    /// As for `launch`.
    unsafe fn launch_list(&self, grid: &Grid, ArgumentList(mut given): ArgumentList) -> Result<()> {
        self.check(&given)?;
        let module = self.raw_module.on_current_device()?;
        evaluate_reads(&mut given)?;
        let mut arguments = device::LaunchArguments::default();
        let mut bound = SmallVec::<[_; 6]>::new();
        for (given, parameter) in given.into_iter().zip(&self.parameters) {
            match given {
                ErasedArgument::Number(scalar) => arguments.push_bytes(scalar.bytes()),
                ErasedArgument::Size(size) => {
                    let narrowed = parameter.narrowed(&size).expect("the size has been checked");
                    arguments.push_bytes(narrowed.bytes());
                }
                ErasedArgument::Texture(_, handle) => {
                    let owner = BoundArray::new(given, 1, false)?;
                    // This is what makes a recording keep the texture.
                    owner.address()?;
                    arguments.push(handle);
                    bound.push(owner);
                }
                ErasedArgument::Bytes(bytes) => arguments.push_bytes(&bytes),
                ErasedArgument::Null => arguments.push(0),
                array => {
                    let array = BoundArray::new(array, parameter.alignment, false)?;
                    arguments.push(array.address()?);
                    bound.push(array);
                }
            }
        }
        let mut taint = BoundArray::taint_of(&bound);
        // SAFETY: each value has its parameter's kind and size, and the caller vouches for the rest.
        unsafe { module.launch(self.number, grid, &arguments, &mut taint)? };
        module.taint_globals(&taint);
        BoundArray::release(bound.into_iter(), &taint)
    }

    /// Checks the number and the types of the arguments against the kernel's parameters.
    fn check(&self, given: &[ErasedArgument]) -> Result<()> {
        let count = self.parameters.len();
        let declared =
            || declarations(&self.raw_module.source.excerpts[0].text, self.name(), count);
        if given.len() != count {
            let list = declared().map(|list| format!(" ({})", list.join(", "))).unwrap_or_default();
            bail!(
                Launch,
                "the kernel has {count} parameter(s){list}, and was given {} argument(s)",
                given.len()
            );
        }
        for (k, (parameter, given)) in self.parameters.iter().zip(given).enumerate() {
            if let Some(mismatch) = parameter.mismatch(given) {
                let declared =
                    declared().map(|list| format!(", `{}`,", list[k])).unwrap_or_default();
                bail!(Launch, "parameter {}{declared} {mismatch}", k + 1);
            }
        }
        Ok(())
    }

    /// The name that the kernel was asked for by. See [`RawKernel`] for an example.
    pub fn name(&self) -> &str {
        &self.raw_module.source.kernels[self.number]
    }

    /// The PTX of the kernel's source for the current GPU, or for `sm_80` if the current device is
    /// the CPU.
    ///
    /// It waits for NVRTC, but not for the device. See [`ptx_for`](Self::ptx_for) for an example.
    ///
    /// # Errors
    /// As for `ptx_for`.
    pub fn ptx(&self) -> Result<String> {
        device::ptx(&self.raw_module.source, None)
    }

    /// The PTX of the kernel's source for a compute capability, such as 90. It needs NVRTC, but no
    /// GPU, and it does not wait for the device.
    ///
    /// ```no_run
    /// let kernel = cupric::RawKernel::new(r#"extern "C" __global__ void idle() {}"#, "idle")?;
    /// assert!(kernel.ptx_for(90)?.contains(".target sm_90"));
    /// # Ok::<(), cupric::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Setup`](crate::ErrorKind::Setup) if no NVRTC supports the architecture, and
    /// [`Compile`](crate::ErrorKind::Compile) if NVRTC rejects the source.
    pub fn ptx_for(&self, architecture: u32) -> Result<String> {
        device::ptx(&self.raw_module.source, Some(architecture))
    }
}

impl fmt::Debug for RawKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("RawKernel").field(&self.name()).finish()
    }
}
