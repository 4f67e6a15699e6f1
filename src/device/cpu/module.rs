//! A shared library of kernels, and spreading a grid's blocks over the cores.

use std::collections::HashMap;
use std::ffi::c_void;
use std::io::Write;
use std::path::Path;
use std::ptr;
use std::sync::{Mutex, OnceLock};

use elf::abi;
use libloading::Library;

use super::abi::{Block, Entry};
use super::compiler::ENTRY;
use super::fibers::{self, Scheduler};
use super::inspection::CheckedLibrary;
use super::shares::Shares;
use super::{Cpu, Workers, dynamic_shared, stacks};
use crate::device::backend::{
    BlockLimits, GlobalVariable, Image, LoadedModule, RawStream, loader_message, symbols,
};
use crate::device::compile::secure_folders;
use crate::device::process::exit;
use crate::device::process::fork::{self, PerProcess};
use crate::device::{Grid, lock};
use crate::error::{Error, Result, error};

const LIMITS: BlockLimits = BlockLimits { threads: 1024, shared_bytes: dynamic_shared::BYTES };
/// Fewer threads than this do not repay waking another core.
const THREADS_PER_WORKER: usize = 2048;
/// A worker takes this many threads' worth of blocks at a time.
const THREADS_PER_BATCH: usize = 2048;
/// Fresh shared memory reads as NaN or -1, so that a kernel which relies on zeros shows it.
const POISON: u8 = 0xff;
/// A symbol that is defined only in modules whose kernels have barriers or warp functions, or can
/// fault. Those need fibers.
const WAIT_SYMBOL: &str = "cupric_wait";
/// An exported variable of every module, from which the load address is found.
const ANCHOR_SYMBOL: &str = "cupric_anchor";

pub(super) struct CpuModule {
    device: &'static Cpu,
    entries: Vec<Entry>,
    globals: HashMap<String, GlobalVariable>,
    needs_fibers: bool,
    locate_shared: Option<extern "C" fn() -> *mut u8>,
    library: Option<Library>,
}

impl CpuModule {
    pub fn load(device: &'static Cpu, image: &Image) -> Result<Self> {
        exit::delay_exit(|| Self::load_in(secure_folders::temporary_folder()?, device, image))
    }

    fn load_in(folder: &Path, device: &'static Cpu, image: &Image) -> Result<Self> {
        let failed = |cause: String| {
            let folder = folder.display();
            error!(Setup, "cannot load a kernel from {folder} (TMPDIR moves it): {cause}")
        };
        let inspected = CheckedLibrary::new(&image.code)?;
        let file = tempfile::Builder::new().prefix("cupric").rand_bytes(16).tempfile_in(folder);
        let file = file.and_then(|mut file| file.write_all(&image.code).map(|()| file));
        let file = file.map_err(|cause| failed(cause.to_string()))?;
        let unloadable = |cause| failed(loader_message(&cause));
        // SAFETY: loading it runs none of its code, and `CUPRIC_ENTRY` gave each entry this signature.
        let (library, entries, anchor) = unsafe {
            let library = Library::new(file.path()).map_err(unloadable)?;
            let entries =
                image.symbols.iter().map(|name| library.get(name.as_str()).map(|entry| *entry));
            let entries = entries.collect::<Result<_, _>>().map_err(unloadable)?;
            let anchor = *library.get::<*const u8>(ANCHOR_SYMBOL).map_err(unloadable)?;
            (library, entries, anchor as u64)
        };
        let needs_fibers = symbols(&image.code).any(|(name, _)| name == WAIT_SYMBOL);
        let globals = find_globals(&image.code, &inspected, anchor).unwrap_or_default();
        // SAFETY: `dynamic_shared::definitions` gave the function this signature.
        let locate_shared =
            unsafe { library.get(dynamic_shared::LOCATOR) }.ok().map(|found| *found);
        Ok(Self { device, entries, globals, needs_fibers, locate_shared, library: Some(library) })
    }
}

impl Drop for CpuModule {
    fn drop(&mut self) {
        // A child that was forked during `dlclose` would find the loader's lists half changed.
        let _no_fork = fork::hold_off_forks();
        self.library = None;
    }
}

/// The library's global variables, by name. `anchor_address` is where the anchor symbol was loaded.
fn find_globals(
    code: &[u8],
    inspected: &CheckedLibrary,
    anchor_address: u64,
) -> Option<HashMap<String, GlobalVariable>> {
    let is_variable = |symbol: &elf::symbol::Symbol| {
        symbol.st_symtype() == abi::STT_OBJECT && symbol.st_shndx != abi::SHN_ABS
    };
    let variables = || symbols(code).filter(|(_, symbol)| is_variable(symbol));
    // A local symbol may have the exported one's name.
    let (_, anchor) = variables()
        .find(|(name, symbol)| *name == ANCHOR_SYMBOL && symbol.st_bind() == abi::STB_GLOBAL)?;
    let globals = variables().filter_map(|(name, symbol)| {
        let writable = inspected.is_variable_writable(symbol.st_value, symbol.st_size)?;
        let address = anchor_address.wrapping_sub(anchor.st_value) + symbol.st_value;
        Some((name.into(), GlobalVariable { address, bytes: symbol.st_size as usize, writable }))
    });
    Some(globals.collect())
}

/// One launch, shared by the workers that run it.
struct Launch<'a> {
    module: &'a CpuModule,
    entry: Entry,
    grid: &'a Grid,
    arguments: &'a [*mut c_void],
    blocks: Shares,
    fault: OnceLock<Error>,
}

// SAFETY: workers only read the arguments.
unsafe impl Sync for Launch<'_> {}

/// When work is estimated, a thread counts once for each this many elements that it handles.
const ELEMENTS_PER_THREAD: usize = 16;

impl Launch<'_> {
    /// Runs blocks until none is left.
    ///
    /// # Safety
    /// The kernel is sound to run with the arguments on the grid.
    unsafe fn work(&self) -> Result<()> {
        let Grid { blocks, threads, shared, thread_work, .. } = *self.grid;
        let count = blocks.iter().product::<usize>();
        let per_block = threads.iter().product::<usize>();
        let batch = (THREADS_PER_BATCH / per_block / thread_work.div_ceil(ELEMENTS_PER_THREAD))
            .min(count / 64)
            .max(1);
        let module = self.module;
        let mut scheduler =
            module.needs_fibers.then(|| Scheduler::new(per_block, module.device.shuffle));
        let mut block = Block {
            grid_dim: blocks.map(|extent| extent as u32),
            block_dim: threads.map(|extent| extent as u32),
            index: [0; 3],
            arguments: self.arguments.as_ptr(),
            shared_bytes: shared as u32,
            wait: fibers::wait,
        };
        let shared_memory = module.locate_shared.map(|locate| locate());
        for numbers in self.blocks.batches(batch).take_while(|_| self.fault.get().is_none()) {
            for n in numbers {
                block.index = [n % blocks[0], n / blocks[0] % blocks[1], n / blocks[0] / blocks[1]]
                    .map(|k| k as u32);
                // SAFETY: the launcher checked `shared` against the memory's size, and the caller
                // vouches for the kernel.
                unsafe {
                    shared_memory.inspect(|memory| memory.write_bytes(POISON, shared));
                    match &mut scheduler {
                        Some(scheduler) => scheduler.run(self.entry, &block)?,
                        None => (self.entry)(&block, ptr::null(), 0),
                    }
                }
            }
        }
        Ok(())
    }
}

impl LoadedModule for CpuModule {
    fn block_limits(&self, _kernel: usize) -> BlockLimits {
        LIMITS
    }

    /// A block runs from start to end on one thread of the host, and cannot wait for another.
    fn resident_blocks(&self, _kernel: usize, _grid: &Grid) -> Result<usize> {
        Ok(1)
    }

    unsafe fn launch(
        &self,
        _stream: RawStream,
        kernel: usize,
        grid: &Grid,
        arguments: &mut [*mut c_void],
    ) -> Result<Option<Error>> {
        let blocks = grid.blocks.iter().product::<usize>();
        let threads = grid.threads.iter().product::<usize>();
        let load = blocks
            .saturating_mul(threads)
            .saturating_mul(grid.thread_work.div_ceil(ELEMENTS_PER_THREAD));
        let mut workers = (load / THREADS_PER_WORKER).min(blocks);
        // Running one launch with fibers at a time keeps the process within `MAX_STACKS`.
        static STACKS_IN_USE: PerProcess<Mutex<()>> = PerProcess::new();
        let stacks = self.needs_fibers.then(|| STACKS_IN_USE.get());
        let _turn = stacks.as_deref().map(|stacks| {
            workers = workers.min(fibers::MAX_STACKS / threads);
            lock(stacks)
        });

        let pool = (workers > 1).then(Workers::get).transpose()?;
        let entry = self.entries[kernel];
        let blocks = Shares::new(blocks, pool.as_ref().map_or(1, |pool| pool.count().min(workers)));
        let fault = OnceLock::new();
        let launch = Launch { module: self, entry, grid, arguments, blocks, fault };
        let work = || {
            // SAFETY: the caller vouches for the launch.
            if let Err(fault) = stacks::on_worker_stack(|| unsafe { launch.work() }) {
                launch.fault.set(fault).ok();
            }
        };
        match pool {
            Some(pool) => pool.share(workers, &work),
            None => work(),
        }
        Ok(launch.fault.into_inner())
    }

    fn global(&self, name: &str) -> Result<Option<GlobalVariable>> {
        Ok(self.globals.get(name).copied())
    }

    fn exported_kernels(&self, image: &Image) -> Vec<String> {
        let exported = symbols(&image.code).filter(|(name, symbol)| {
            let ours =
                name.starts_with(ENTRY) || [WAIT_SYMBOL, dynamic_shared::LOCATOR].contains(name);
            symbol.st_symtype() == abi::STT_FUNC && symbol.st_bind() != abi::STB_LOCAL && !ours
        });
        exported.map(|(name, _)| name.into()).collect()
    }
}
