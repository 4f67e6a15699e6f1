//! The CPU device: the same kernels, built by the system's C++ compiler and run on the cores.

mod block;
mod compiler;
mod dynamic_shared;
mod fibers;
mod module;

use std::alloc::{self, Layout};
use std::cell::Cell;
use std::mem::MaybeUninit;
use std::ptr;
use std::sync::OnceLock;

use rayon_core::{ThreadPool, ThreadPoolBuilder};

use super::backend::{Backend, Compiler, Image, Loaded};
use crate::error::{Error, Result, error};
use compiler::HostCompiler;

/// A cache line.
const ALIGNMENT: usize = 64;

thread_local! {
    /// The first fault in this thread's launches since it last heard of one.
    static FAULT: Cell<Option<Error>> = const { Cell::new(None) };
}

/// Its launches finish before they return.
pub(super) struct Cpu {
    name: String,
    total_memory: usize,
    /// Our own, since a pool that the caller belongs to could hand it other work mid-launch.
    workers: ThreadPool,
    /// Whether the threads of a block that synchronises take turns in a shuffled order.
    shuffle: bool,
    compiler: OnceLock<Result<HostCompiler>>,
}

impl Cpu {
    pub fn new() -> Result<Self> {
        let workers = ThreadPoolBuilder::new().thread_name(|k| format!("cupric-{k}")).build();
        let workers = workers.map_err(|cause| error!(Setup, "cannot start threads: {cause}"))?;
        // SAFETY: `sysconf` has no preconditions.
        let [pages, page] =
            [libc::_SC_PHYS_PAGES, libc::_SC_PAGESIZE].map(|n| unsafe { libc::sysconf(n) });
        Ok(Self {
            name: format!("cpu ({} threads)", workers.current_num_threads()),
            total_memory: (pages as usize).saturating_mul(page as usize),
            workers,
            shuffle: std::env::var_os("CUPRIC_CPU_SHUFFLE").is_some_and(|value| value == "1"),
            compiler: OnceLock::new(),
        })
    }
}

fn record_fault(fault: Error) {
    FAULT.try_with(|first| first.set(first.take().or(Some(fault)))).ok();
}

impl Backend for Cpu {
    // Waiting is slow here, and worth it only to test a GPU's kernels.
    fn has_teams(&self) -> bool {
        self.shuffle
    }

    fn name(&self) -> &str {
        &self.name
    }

    fn architecture(&self) -> Option<u32> {
        None
    }

    fn total_memory(&self) -> usize {
        self.total_memory
    }

    fn allocate(&self, bytes: usize) -> Result<Option<u64>> {
        // SAFETY: the size is not 0.
        let memory =
            Layout::from_size_align(bytes, ALIGNMENT).map(|layout| unsafe { alloc::alloc(layout) });
        Ok(memory.ok().filter(|memory| !memory.is_null()).map(|memory| memory as u64))
    }

    unsafe fn free(&self, address: u64, bytes: usize) {
        // SAFETY: `allocate` made the memory with this layout.
        unsafe {
            alloc::dealloc(address as *mut u8, Layout::from_size_align_unchecked(bytes, ALIGNMENT))
        }
    }

    unsafe fn upload(&self, address: u64, bytes: &[MaybeUninit<u8>]) -> Result<()> {
        // SAFETY: the caller vouches for the address, and no reference points into device memory.
        unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), address as *mut _, bytes.len()) };
        Ok(())
    }

    unsafe fn download(&self, address: u64, bytes: &mut [MaybeUninit<u8>]) -> Result<()> {
        // SAFETY: the caller vouches for the address, and no reference points into device memory.
        unsafe { ptr::copy_nonoverlapping(address as *const _, bytes.as_mut_ptr(), bytes.len()) };
        Ok(())
    }

    fn synchronize(&self) -> Result<()> {
        FAULT.try_with(Cell::take).ok().flatten().map_or(Ok(()), Err)
    }

    fn compiler(&self) -> Result<&dyn Compiler> {
        Ok(self.compiler.get_or_init(HostCompiler::find).as_ref().map_err(Clone::clone)?)
    }

    fn load(&'static self, image: &Image) -> Result<Box<dyn Loaded>> {
        Ok(Box::new(module::CpuModule::load(self, image)?))
    }
}
