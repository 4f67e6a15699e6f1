//! Compiled code loaded on the GPU.

use std::ffi::{CString, c_void};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use cudarc::driver::result::occupancy::max_active_block_per_multiprocessor;
use cudarc::driver::sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT;
use cudarc::driver::sys::{self, CUfunction_attribute as Attribute};
use cudarc::driver::{DriverError, result};

use super::Cuda;
use super::batch::{Launch, Queue, is_short};
use super::context::DriverResult;
use super::driver::symbol;
use super::launch::{Dimensions, KernelCall, LaunchEx};
use crate::codegen::MAX_STATIC_SHARED_BYTES;
use crate::device::backend::{
    BlockLimits, GlobalVariable, Image, LoadedModule, RawStream, Resources, symbols,
};
use crate::device::{Grid, LaunchArguments};
use crate::error::{Error, Result};

/// The bit of an ELF symbol's `st_other` that marks a kernel.
const ENTRY_FLAG: u8 = 0x10;
/// The first architecture with programmatic dependent launch, which lets a kernel start before the
/// one ahead of it has ended.
const DEPENDENT_LAUNCH_ARCHITECTURE: u32 = 90;
/// The first driver whose graphs can hold such a launch.
const DEPENDENT_LAUNCH_DRIVER: (u32, u32) = (12, 3);
/// The first architecture with clusters of blocks.
const CLUSTER_ARCHITECTURE: u32 = 90;
/// cudarc does not name this attribute for every version of CUDA.
const CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH: u32 = 11;

pub(super) struct CudaModule {
    device: &'static Cuda,
    module: sys::CUmodule,
    kernels: Vec<Kernel>,
    /// `cuLaunchKernelEx`, if the module's kernels may start before earlier ones have ended.
    launch_early: Option<LaunchEx>,
}

struct Kernel {
    function: sys::CUfunction,
    limits: BlockLimits,
    /// Whether its blocks form clusters, so that the driver refuses some grids within the limits.
    has_clusters: bool,
    /// Whether the driver has accepted a launch of it. The first one loads its code and reserves its
    /// local memory, and so may fail.
    has_been_launched: AtomicBool,
}

// SAFETY: the handles may be used from any thread on which the context is current, and every use
// follows `enter`.
unsafe impl Send for CudaModule {}
// SAFETY: as above; the driver locks its own state.
unsafe impl Sync for CudaModule {}

impl CudaModule {
    pub fn load(device: &'static Cuda, image: &Image, uses_dependent_launch: bool) -> Result<Self> {
        let starts_early = uses_dependent_launch
            && device.target()?.architecture >= DEPENDENT_LAUNCH_ARCHITECTURE
            && device.driver_version >= DEPENDENT_LAUNCH_DRIVER;
        // SAFETY: `LaunchEx` is this function's signature.
        let launch_early =
            starts_early.then(|| unsafe { symbol("cuLaunchKernelEx") }).transpose()?;
        let load = || {
            // SAFETY: the image is a whole cubin or PTX text, from NVRTC or from a checksummed entry.
            let module = unsafe { result::module::load_data(image.code.as_ptr().cast())? };
            let mut loaded = Self { device, module, kernels: Vec::new(), launch_early };
            for symbol in &image.symbols {
                loaded.kernels.push(loaded.find_kernel(symbol)?);
            }
            Ok(loaded)
        };
        device.call_with_oom_retry("loading a kernel", load)
    }

    fn find_kernel(&self, symbol: &str) -> DriverResult<Kernel> {
        // SAFETY: the module is loaded, and the function is its own.
        unsafe {
            let name = CString::new(symbol).unwrap_or_default();
            let function = result::module::get_function(self.module, name)?;
            let get = |which| result::function::get_function_attribute(function, which);
            let threads = get(Attribute::CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)? as usize;
            let fixed = get(Attribute::CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)? as usize;
            let shared_bytes = self.device.max_shared_bytes.saturating_sub(fixed);
            Ok(Kernel {
                function,
                limits: BlockLimits { threads, shared_bytes },
                has_clusters: self.device.architecture >= CLUSTER_ARCHITECTURE
                    && cluster_width(function) != 0,
                has_been_launched: AtomicBool::new(false),
            })
        }
    }

    /// Whether a launch has more shared memory than a kernel gets without opting in.
    #[inline]
    fn needs_large_shared_memory(&self, kernel: &Kernel, grid: &Grid) -> bool {
        let fixed = self.device.max_shared_bytes - kernel.limits.shared_bytes;
        fixed + grid.shared > MAX_STATIC_SHARED_BYTES
    }

    /// Opts a kernel in to more shared memory, if a launch needs that.
    ///
    /// # Safety
    /// The context is current.
    #[inline]
    unsafe fn allow_shared_memory(&self, kernel: &Kernel, grid: &Grid) -> DriverResult {
        if !self.needs_large_shared_memory(kernel, grid) {
            return Ok(());
        }
        let most = Attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        let bytes = kernel.limits.shared_bytes as i32;
        // SAFETY: the function's module is loaded.
        unsafe { result::function::set_function_attribute(kernel.function, most, bytes) }
    }

    #[inline]
    fn call(&self, kernel: &Kernel, grid: &Grid) -> KernelCall {
        let [blocks, threads] = [grid.blocks, grid.threads].map(|xyz| xyz.map(|n| n as u32));
        let dimensions = Dimensions { blocks, threads, shared_bytes: grid.shared as u32 };
        let (function, launch_early) = (kernel.function, self.launch_early);
        KernelCall { function, dimensions, launch_early, is_short: is_short(grid) }
    }
}

impl LoadedModule for CudaModule {
    fn block_limits(&self, kernel: usize) -> BlockLimits {
        self.kernels[kernel].limits
    }

    fn resident_blocks(&self, kernel: usize, grid: &Grid) -> Result<usize> {
        let (kernel, context) = (&self.kernels[kernel], &self.device.context);
        let threads = grid.threads.iter().product::<usize>() as i32;
        // SAFETY: the context is current for the closure, and the function's module is loaded.
        let count = || unsafe {
            self.allow_shared_memory(kernel, grid)?;
            let each = max_active_block_per_multiprocessor(kernel.function, threads, grid.shared)?;
            Ok(each * context.attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?)
        };
        self.device.call_with_oom_retry("examining a kernel", count).map(|count| count as usize)
    }

    unsafe fn launch(
        &self,
        stream: RawStream,
        kernel: usize,
        grid: &Grid,
        arguments: &mut [*mut c_void],
    ) -> Result<Option<Error>> {
        let kernel = &self.kernels[kernel];
        // SAFETY: the function's module is loaded, and the caller vouches for the launch.
        let launch = || unsafe {
            self.allow_shared_memory(kernel, grid)?;
            match grid.is_cooperative {
                true => self.call(kernel, grid).launch_cooperative(stream, arguments),
                false => self.call(kernel, grid).launch(stream, arguments),
            }
        };
        self.device.call_with_oom_retry("launching a kernel", launch)?;
        kernel.has_been_launched.store(true, Relaxed);
        Ok(None)
    }

    unsafe fn offer(
        &self,
        queue: &Arc<Queue>,
        kernel: usize,
        grid: &Grid,
        arguments: &LaunchArguments,
    ) -> bool {
        let kernel = &self.kernels[kernel];
        // A queued launch cannot return its error, so one that the driver might refuse goes now.
        if !kernel.has_been_launched.load(Relaxed)
            || kernel.has_clusters
            || grid.is_cooperative
            || self.needs_large_shared_memory(kernel, grid)
        {
            queue.flush();
            return false;
        }
        let launch = Launch { call: &self.call(kernel, grid), arguments: arguments.packed() };
        // SAFETY: the caller vouches for the launch, and `drop` unloads the module as required.
        unsafe { queue.offer(launch) }
    }

    fn resources(&self, kernel: usize) -> Result<Option<Resources>> {
        let get = |which| {
            // SAFETY: the function's module is loaded.
            let get = || unsafe {
                result::function::get_function_attribute(self.kernels[kernel].function, which)
            };
            self.device.call("examining a kernel", get).map(|value| value as usize)
        };
        Ok(Some(Resources {
            registers: get(Attribute::CU_FUNC_ATTRIBUTE_NUM_REGS)?,
            shared_bytes: get(Attribute::CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)?,
            local_bytes: get(Attribute::CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)?,
        }))
    }

    fn global(&self, name: &str) -> Result<Option<GlobalVariable>> {
        let Ok(name) = CString::new(name) else { return Ok(None) };
        // SAFETY: the module is loaded.
        let find = || match unsafe { result::module::get_global(self.module, name.clone()) } {
            Err(DriverError(sys::CUresult::CUDA_ERROR_NOT_FOUND)) => Ok(None),
            found => found
                .map(|(address, bytes)| Some(GlobalVariable { address, bytes, writable: true })),
        };
        self.device.call_with_oom_retry("finding a variable", find)
    }

    fn exported_kernels(&self, image: &Image) -> Vec<String> {
        if !image.code.starts_with(&elf::abi::ELFMAGIC) {
            return entries(&String::from_utf8_lossy(&image.code));
        }
        let kernels = symbols(&image.code).filter(|(_, symbol)| {
            symbol.st_symtype() == elf::abi::STT_FUNC && symbol.st_other & ENTRY_FLAG != 0
        });
        kernels.map(|(name, _)| name.into()).collect()
    }
}

/// The width that a kernel's `__cluster_dims__` gives, or 0 if it has none.
///
/// # Safety
/// The context is current, and the function's module is loaded.
unsafe fn cluster_width(function: sys::CUfunction) -> i32 {
    type GetAttribute = unsafe extern "C" fn(&mut i32, u32, sys::CUfunction) -> u32;
    let mut width = 0;
    // SAFETY: this is the function's signature. A failure leaves the width 0.
    unsafe {
        if let Ok(get) = symbol::<GetAttribute>("cuFuncGetAttribute") {
            get(&mut width, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH, function);
        }
    }
    width
}

/// The kernels that some PTX defines.
fn entries(ptx: &str) -> Vec<String> {
    let headers = ptx.lines().filter(|line| line.starts_with('.'));
    let name = |head: &str| Some(head.split_once(".entry ")?.1.split('(').next()?.trim().into());
    headers.filter_map(name).collect()
}

impl Drop for CudaModule {
    fn drop(&mut self) {
        let (device, module) = (self.device, self.module as usize);
        let functions = Vec::from_iter(self.kernels.iter().map(|kernel| kernel.function as usize));
        device.destroy_when_idle(move || {
            device.batching.forget_functions(&functions);
            // SAFETY: by now nothing can launch its kernels, and those launched have finished.
            unsafe { result::module::unload(module as _) }.ok();
        });
    }
}
