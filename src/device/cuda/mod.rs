//! The CUDA device: one stream, and a memory pool ordered by it.

mod driver;
mod locate;
mod module;
mod nvrtc;

use std::mem::MaybeUninit;
use std::sync::OnceLock;

use cudarc::driver::sys::{self, CUdevice_attribute as Attribute, CUresult};
use cudarc::driver::{DriverError, result};

use super::Device;
use super::backend::{Backend, Compiler, Image, Loaded};
use crate::codegen::Source;
use crate::error::{Result, bail};
use driver::Explain;
use locate::Needs;
use nvrtc::{Nvrtc, Target};

pub(super) use driver::has_gpu;

/// The architecture that PTX is shown for where there is no GPU.
const DEFAULT_ARCHITECTURE: u32 = 80;

pub(super) struct Cuda {
    name: String,
    architecture: u32,
    driver_version: (u32, u32),
    total_memory: usize,
    max_shared_bytes: usize,
    context: sys::CUcontext,
    stream: sys::CUstream,
    pool: sys::CUmemoryPool,
    target: OnceLock<Result<Target>>,
}

// SAFETY: the driver's handles may be used from any thread on which the context is current, and
// every use follows `enter`.
unsafe impl Send for Cuda {}
// SAFETY: as above; the driver locks its own state.
unsafe impl Sync for Cuda {}

impl Cuda {
    pub fn new(ordinal: u16) -> Result<Self> {
        let driver_version = driver::start()?;
        let count = result::device::get_count().doing("counting GPUs")?;
        if i32::from(ordinal) >= count {
            bail!(Setup, "there is no cuda:{ordinal}: the driver sees {count} GPU(s)");
        }
        let starting = "starting the GPU";
        let device = result::device::get(ordinal.into()).doing(starting)?;
        let name =
            format!("cuda:{ordinal} ({})", result::device::get_name(device).doing(starting)?);
        // SAFETY: the driver gave this device.
        let attribute =
            |which| unsafe { result::device::get_attribute(device, which) }.doing(starting);
        if attribute(Attribute::CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)? == 0 {
            bail!(Setup, "{name} has no memory pools; on a virtual GPU, enable unified memory");
        }
        let major = attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        let minor = attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        let shared = attribute(Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?;

        // SAFETY: the driver gave this device, and its context is never released.
        let (context, total_memory) = unsafe {
            let context = result::primary_ctx::retain(device).doing(starting)?;
            result::ctx::set_current(context).doing(starting)?;
            (context, result::device::total_mem(device).doing(starting)?)
        };
        Ok(Self {
            name,
            architecture: (10 * major + minor) as u32,
            driver_version,
            total_memory,
            max_shared_bytes: shared as usize,
            context,
            stream: result::stream::create(result::stream::StreamKind::NonBlocking)
                .doing(starting)?,
            pool: create_pool(ordinal.into()).doing("making a memory pool")?,
            target: OnceLock::new(),
        })
    }

    /// Makes the context current, since any thread may call and other libraries may switch it.
    fn enter(&self) -> Result<(), DriverError> {
        // SAFETY: the context lives as long as the process.
        unsafe { result::ctx::set_current(self.context) }
    }

    fn wait(&self) -> Result<(), DriverError> {
        self.enter()?;
        // SAFETY: the stream lives as long as the process.
        unsafe { result::stream::synchronize(self.stream) }
    }

    fn take_from_pool(&self, bytes: usize) -> Result<Option<u64>, DriverError> {
        self.enter()?;
        // SAFETY: the pool and the stream live as long as the process.
        match unsafe { result::mem_pool::alloc_async(self.pool, bytes, self.stream) } {
            Err(DriverError(CUresult::CUDA_ERROR_OUT_OF_MEMORY)) => Ok(None),
            other => other.map(Some),
        }
    }
}

/// A pool that keeps freed memory, since handing it back at each synchronisation is slow.
fn create_pool(ordinal: i32) -> Result<sys::CUmemoryPool, DriverError> {
    // The struct's field names differ between CUDA versions, and its layout does not: allocation
    // type (pinned), handle types (none), location type (device), and location.
    let mut words = [0i32; size_of::<sys::CUmemPoolProps>() / 4];
    words[..4].copy_from_slice(&[1, 0, 1, ordinal]);
    let mut keep_everything = u64::MAX;
    // SAFETY: the words are valid properties, as above, and the threshold is a `u64`.
    unsafe {
        let pool = result::mem_pool::create(
            &words.as_ptr().cast::<sys::CUmemPoolProps>().read_unaligned(),
        )?;
        let threshold = sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
        result::mem_pool::set_attribute(pool, threshold, (&raw mut keep_everything).cast())?;
        Ok(pool)
    }
}

impl Backend for Cuda {
    fn name(&self) -> &str {
        &self.name
    }

    fn architecture(&self) -> Option<u32> {
        Some(self.architecture)
    }

    fn total_memory(&self) -> usize {
        self.total_memory
    }

    fn allocate(&self, bytes: usize) -> Result<Option<u64>> {
        let with_retry = || {
            if let Some(address) = self.take_from_pool(bytes)? {
                return Ok(Some(address));
            }
            self.wait()?;
            // SAFETY: the pool lives as long as the process, and only unused memory is released.
            unsafe { result::mem_pool::trim_to(self.pool, 0)? };
            self.take_from_pool(bytes)
        };
        with_retry().doing("allocating")
    }

    unsafe fn free(&self, address: u64, _bytes: usize) {
        // It fails only once the context is lost, which every other call reports.
        // SAFETY: the free is ordered after all work that used the address.
        self.enter().and_then(|()| unsafe { result::free_async(address, self.stream) }).ok();
    }

    unsafe fn upload(&self, address: u64, bytes: &[MaybeUninit<u8>]) -> Result<()> {
        // SAFETY: the caller vouches for the address, and the copy ends before `bytes` is let go.
        let copy = |()| unsafe { result::memcpy_htod_async(address, bytes, self.stream) };
        self.enter().and_then(copy).and_then(|()| self.wait()).doing("uploading")
    }

    unsafe fn download(&self, address: u64, bytes: &mut [MaybeUninit<u8>]) -> Result<()> {
        // SAFETY: the caller vouches for the address, and the copy ends before `bytes` is let go.
        let copy = |()| unsafe { result::memcpy_dtoh_async(bytes, address, self.stream) };
        self.enter().and_then(copy).and_then(|()| self.wait()).doing("downloading")
    }

    fn synchronize(&self) -> Result<()> {
        self.wait().doing("waiting for the GPU")
    }

    fn compiler(&self) -> Result<&dyn Compiler> {
        let target = self.target.get_or_init(|| {
            let (driver, architecture) = (Some(self.driver_version), self.architecture);
            Ok(Target::new(locate::nvrtc(Needs { driver, architecture })?, architecture))
        });
        Ok(target.as_ref().map_err(Clone::clone)?)
    }

    fn load(&'static self, image: &Image) -> Result<Box<dyn Loaded>> {
        Ok(Box::new(module::CudaModule::load(self, image)?))
    }
}

/// Compiles a source for an architecture, by default the current GPU's, and gives its PTX. This
/// needs NVRTC, and no GPU.
pub(crate) fn ptx(source: &Source, architecture: Option<u32>) -> Result<String> {
    let current = || Device::current().ok()?.0.architecture();
    let architecture = architecture.or_else(current).unwrap_or(DEFAULT_ARCHITECTURE);
    let nvrtc: &Nvrtc = locate::nvrtc(Needs { driver: None, architecture })?;
    nvrtc.compile(source, architecture)?.ptx()
}
