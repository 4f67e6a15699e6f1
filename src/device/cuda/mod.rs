//! A CUDA device: its primary context, and a memory pool ordered by its streams.

mod capture;
mod driver;
pub(crate) mod library;
mod locate;
mod marker;
mod module;
mod nvrtc;
mod search;
mod spares;
mod staging;

use std::mem::MaybeUninit;
use std::sync::{Arc, Mutex, OnceLock, RwLock};

use cudarc::driver::sys::{self, CUdevice_attribute as Attribute, CUmemPool_attribute, CUresult};
use cudarc::driver::{CudaContext, CudaStream, DriverError, result};

use super::backend::{Backend, Compiler, Image, Loaded, Queue};
use super::{Device, lock};
use crate::codegen::Source;
use crate::error::{Result, bail};
use driver::Explain;
use locate::Needs;
use nvrtc::{Nvrtc, Target};
use spares::{Spare, Spares};

pub(super) use capture::Executable;
pub(super) use driver::{count, describe_driver, has_gpu};
pub(super) use marker::Marker;

/// The architecture that PTX is shown for where there is no GPU.
const DEFAULT_ARCHITECTURE: u32 = 80;

pub(super) struct Cuda {
    name: String,
    /// The compute capability, such as 90.
    pub architecture: u32,
    driver_version: (u32, u32),
    total_memory: usize,
    max_shared_bytes: usize,
    pub context: Arc<CudaContext>,
    /// The default one.
    pub stream: Arc<CudaStream>,
    pool: sys::CUmemoryPool,
    spares: Mutex<Spares>,
    /// Held for reading during a capture, which a wait for the whole GPU would spoil.
    captures: RwLock<()>,
    /// What to destroy after the next such wait.
    retired: Mutex<Vec<Box<dyn Send>>>,
    /// Spare staging buffers.
    lanes: Mutex<Vec<staging::Lane>>,
    target: OnceLock<Result<Target>>,
}

// SAFETY: the driver's handles may be used from any thread on which the context is current, and
// every use follows `enter`.
unsafe impl Send for Cuda {}
// SAFETY: as above; the driver locks its own state.
unsafe impl Sync for Cuda {}

impl Cuda {
    pub fn new(ordinal: usize) -> Result<Self> {
        let (driver_version, count) = (driver::start()?, count()?);
        if ordinal >= count {
            bail!(Setup, "there is no cuda:{ordinal}: the driver sees {count} GPU(s)");
        }
        let starting = "starting the GPU";
        let context = CudaContext::new(ordinal).doing(starting)?;
        let name = format!("cuda:{ordinal} ({})", context.name().doing(starting)?);
        if !context.has_async_alloc() {
            bail!(Setup, "{name} has no memory pools; on a virtual GPU, enable unified memory");
        }
        let (major, minor) = context.compute_capability().doing(starting)?;
        let shared = Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN;
        let cuda = Self {
            name,
            architecture: (10 * major + minor) as u32,
            driver_version,
            total_memory: context.total_mem().doing(starting)?,
            max_shared_bytes: context.attribute(shared).doing(starting)? as usize,
            stream: context.new_stream().doing(starting)?,
            context,
            pool: create_pool(ordinal as i32).doing("making a memory pool")?,
            spares: Mutex::default(),
            captures: RwLock::default(),
            retired: Mutex::default(),
            lanes: Mutex::default(),
            target: OnceLock::new(),
        };
        // Handing memory back at each synchronisation is slow.
        cuda.keep_at_most(usize::MAX).map(|()| cuda)
    }

    /// Makes the context current, since any thread may call and other libraries may switch it.
    fn enter(&self) -> Result<(), DriverError> {
        // SAFETY: the context lives as long as the process.
        unsafe { result::ctx::set_current(self.context.cu_ctx()) }
    }

    pub fn bind(&self) -> Result<()> {
        self.enter().doing("entering the GPU's context")
    }

    pub fn new_stream(&self) -> Result<Arc<CudaStream>> {
        self.context.new_stream().doing("making a stream")
    }

    fn wait(&self, queue: Queue) -> Result<(), DriverError> {
        self.enter()?;
        // SAFETY: a queue comes from a live stream.
        unsafe { result::stream::synchronize(queue) }
    }

    pub fn drain(&self, queue: Queue) -> Result<()> {
        self.wait(queue).doing("waiting for a stream")
    }

    fn wait_for_all(&self) -> Result<(), DriverError> {
        self.between_captures(|| self.wait_and_destroy())
    }

    fn wait_and_destroy(&self) -> Result<(), DriverError> {
        let _retired = std::mem::take(&mut *lock(&self.retired));
        self.enter().and_then(|()| result::ctx::synchronize())
    }

    /// Drops something once all work so far has finished, with the context current. That may itself
    /// wait for the whole GPU, so during a capture it is put off.
    pub fn retire(&self, garbage: impl Send + 'static) {
        lock(&self.retired).push(Box::new(garbage));
        if let Ok(_no_captures) = self.captures.try_write() {
            self.wait_and_destroy().ok();
        }
    }

    /// Hands a stream's spare blocks, or all, back to the pool.
    pub fn free_spares(&self, queue: Option<Queue>) {
        lock(&self.spares).clear(queue, |spare| self.give_to_pool(spare));
    }

    fn give_to_pool(&self, Spare { queue, address, .. }: Spare) {
        // It fails only once the context is lost, which every other call reports.
        // SAFETY: the block's uses precede the queue's next work, and a stream frees its spares
        // before it goes.
        self.enter().and_then(|()| unsafe { result::free_async(address, queue) }).ok();
    }

    fn take_from_pool(&self, queue: Queue, bytes: usize) -> Result<Option<u64>, DriverError> {
        self.enter()?;
        // SAFETY: the pool lives as long as the process, and a queue comes from a live stream.
        unless_full(unsafe { result::mem_pool::alloc_async(self.pool, bytes, queue) })
    }

    fn empty_pool(&self) -> Result<(), DriverError> {
        self.free_spares(None);
        if capture::HOLDING.get() != capture::Holding::Capture {
            self.wait_for_all()?;
        }
        // SAFETY: the pool lives as long as the process, and only unused memory is released.
        unsafe { result::mem_pool::trim_to(self.pool, 0) }
    }
}

fn unless_full<T>(allocated: Result<T, DriverError>) -> Result<Option<T>, DriverError> {
    match allocated {
        Err(DriverError(CUresult::CUDA_ERROR_OUT_OF_MEMORY)) => Ok(None),
        other => other.map(Some),
    }
}

fn create_pool(ordinal: i32) -> Result<sys::CUmemoryPool, DriverError> {
    // The struct's field names differ between CUDA versions, and its layout does not: allocation
    // type (pinned), handle types (none), location type (device), and location.
    let mut words = [0i32; size_of::<sys::CUmemPoolProps>() / 4];
    words[..4].copy_from_slice(&[1, 0, 1, ordinal]);
    // SAFETY: the words are valid properties, as above.
    unsafe {
        result::mem_pool::create(&words.as_ptr().cast::<sys::CUmemPoolProps>().read_unaligned())
    }
}

impl Backend for Cuda {
    fn name(&self) -> &str {
        &self.name
    }

    fn total_memory(&self) -> usize {
        self.total_memory
    }

    fn free_memory(&self) -> Result<usize> {
        Ok(self.enter().and_then(|()| result::mem_get_info()).doing("measuring memory")?.0)
    }

    fn reserved_memory(&self) -> Result<usize> {
        let (which, mut bytes) =
            (CUmemPool_attribute::CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT, 0usize);
        // SAFETY: the pool lives as long as the process, and this attribute has 64 bits.
        let get = |()| unsafe {
            result::mem_pool::get_attribute(self.pool, which, (&raw mut bytes).cast())
        };
        self.enter().and_then(get).doing("measuring the pool").map(|()| bytes)
    }

    fn keep_at_most(&self, mut bytes: usize) -> Result<()> {
        let which = CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
        // SAFETY: the pool lives as long as the process, and this attribute has 64 bits.
        let set = |()| unsafe {
            result::mem_pool::set_attribute(self.pool, which, (&raw mut bytes).cast())
        };
        self.enter().and_then(set).doing("limiting the pool")
    }

    fn release_memory(&self) -> Result<()> {
        self.empty_pool().doing("releasing memory")?;
        lock(&self.lanes).clear();
        Ok(())
    }

    fn allocate(&self, queue: Queue, bytes: usize) -> Result<Option<u64>> {
        if let Some(address) = lock(&self.spares).take(queue, bytes) {
            return Ok(Some(address));
        }
        let with_retry = || match self.take_from_pool(queue, bytes)? {
            None => self.empty_pool().and_then(|()| self.take_from_pool(queue, bytes)),
            found => Ok(found),
        };
        with_retry().doing("allocating")
    }

    unsafe fn free(&self, queue: Queue, address: u64, bytes: Option<usize>) {
        let spare = Spare { queue, address, bytes: bytes.unwrap_or(usize::MAX) };
        lock(&self.spares).put(spare, |spare| self.give_to_pool(spare));
    }

    fn allocate_pinned(&self, bytes: usize) -> Result<Option<u64>> {
        // SAFETY: the caller writes the memory before reading it.
        let allocate = |()| unsafe { result::malloc_host(bytes, sys::CU_MEMHOSTALLOC_PORTABLE) };
        let found = unless_full(self.enter().and_then(allocate)).doing("pinning memory")?;
        Ok(found.map(|memory| memory as u64))
    }

    unsafe fn free_pinned(&self, address: u64, _bytes: usize) {
        // SAFETY: the caller vouches for the address.
        self.enter().and_then(|()| unsafe { result::free_host(address as _) }).ok();
    }

    unsafe fn copy(&self, queue: Queue, to: u64, from: u64, bytes: usize) -> Result<()> {
        // SAFETY: the caller vouches for both sides, which share one address space.
        let copy = |()| unsafe { sys::cuMemcpyAsync(to, from, bytes, queue) }.result();
        self.enter().and_then(copy).doing("copying")
    }

    unsafe fn upload(&self, queue: Queue, address: u64, bytes: &[MaybeUninit<u8>]) -> Result<()> {
        // SAFETY: the caller vouches for the address, and `bytes` has been read before it is let go.
        let copy = |()| unsafe {
            if bytes.len() >= staging::MIN_BYTES {
                return staging::upload(self, queue, address, bytes);
            }
            result::memcpy_htod_async(address, bytes, queue).and_then(|()| self.wait(queue))
        };
        self.enter().and_then(copy).doing("uploading")
    }

    unsafe fn download(
        &self,
        queue: Queue,
        address: u64,
        to: &mut [MaybeUninit<u8>],
    ) -> Result<()> {
        // SAFETY: the caller vouches for the address, and the copy ends before `to` is let go.
        let copy = |()| unsafe {
            if to.len() >= staging::MIN_BYTES {
                return staging::download(self, queue, address, to);
            }
            result::memcpy_dtoh_async(to, address, queue).and_then(|()| self.wait(queue))
        };
        self.enter().and_then(copy).doing("downloading")
    }

    fn synchronize(&self) -> Result<()> {
        self.wait_for_all().doing("waiting for the GPU")
    }

    fn compiler(&self) -> Result<&dyn Compiler> {
        let target = self.target.get_or_init(|| {
            let (driver, architecture) = (Some(self.driver_version), self.architecture);
            Ok(Target::new(locate::nvrtc(Needs { driver, architecture })?, architecture))
        });
        Ok(target.as_ref().map_err(Clone::clone)?)
    }

    fn load(&'static self, image: &Image, waits_itself: bool) -> Result<Box<dyn Loaded>> {
        Ok(Box::new(module::CudaModule::load(self, image, waits_itself)?))
    }
}

/// Compiles a source for an architecture, by default the current GPU's, and gives its PTX. This
/// needs NVRTC, and no GPU.
pub(crate) fn ptx(source: &Source, architecture: Option<u32>) -> Result<String> {
    let current = || Device::current().ok()?.architecture();
    let architecture = architecture.or_else(current).unwrap_or(DEFAULT_ARCHITECTURE);
    let nvrtc: &Nvrtc = locate::nvrtc(Needs { driver: None, architecture })?;
    crate::codegen::on_deep_stack(|| nvrtc.compile(source, architecture)?.ptx())
}
