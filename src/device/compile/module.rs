//! A compiled source on a device, and the one function through which every kernel is launched.

use std::hash::BuildHasher;
use std::sync::Arc;

use rustc_hash::FxBuildHasher;

use super::disk_cache::{DiskCache, Key};
use crate::codegen::Source;
use crate::device::backend::{GlobalVariable, Image, LoadedModule, Resources};
use crate::device::faults::{self, SharedTaint, Taint};
use crate::device::process::fork;
use crate::device::sync::current;
use crate::device::{Device, Grid, LaunchArguments, Stream, capture, stats};
use crate::dtype::raw_bytes;
use crate::error::{Result, bail, error};

/// A source that has been compiled and loaded on one device.
pub(crate) struct Module {
    device: Device,
    loaded: Box<dyn LoadedModule>,
    /// The kernels that the source asked for, by their C++ names. A launch picks one by its index
    /// here.
    kernels: Vec<String>,
    exported: Vec<String>,
    /// A hash of the source, which is the same for each instance of it.
    pub(in crate::device) fingerprint: u64,
    /// The taint of the module's global variables.
    taint: SharedTaint,
}

impl Module {
    /// Loads a new instance of a source, from the disk cache if it is there.
    pub fn new(device: Device, source: &Source) -> Result<Self> {
        let _span = tracing::info_span!("load", kernels = ?source.kernels, %device).entered();
        let _no_fork = fork::hold_off_forks();
        crate::hints::note_new_kernel();
        let compiler = device.backend().compiler()?;
        let compiler = compiler.substitute_for(source).unwrap_or(compiler);
        let load = |image: &Image| {
            let loaded = device.backend().load(image, source.uses_dependent_launch)?;
            let kernels = source.kernels.clone();
            let exported = loaded.exported_kernels(image);
            let fingerprint = FxBuildHasher.hash_one(source);
            let taint = SharedTaint::default();
            Ok(Self { device, kernels, exported, loaded, fingerprint, taint })
        };
        let entry = DiskCache::get().zip(Key::new(compiler.identity(), source));
        let stored = entry.as_ref().and_then(|(cache, key)| cache.read(key));
        if let Some(Ok(module)) = stored.as_ref().map(load) {
            stats::COUNTERS.disk_cache_hits.add(1);
            return Ok(module);
        }
        super::includes::check_size(source)?;
        let compiling = tracing::info_span!("compile", kernels = ?source.kernels);
        let image = compiling.in_scope(|| compiler.compile(source))?;
        stats::COUNTERS.compiles.add(1);
        if let Some((cache, key)) = entry {
            cache.write(&key, &image);
        }
        load(&image)
    }

    pub fn device(&self) -> Device {
        self.device
    }

    /// The symbols of all its kernels. Those not declared `extern "C"` are mangled.
    pub fn exported_kernels(&self) -> &[String] {
        &self.exported
    }

    /// Queues the source's kernel number `kernel` on the current stream, or adds it to the active
    /// recording. `taint` starts as the taint of what the kernel reads, and becomes that of what it
    /// writes.
    ///
    /// # Safety
    /// Each argument is a value of its parameter's type, and the kernel touches only memory that it
    /// may when run with them on this grid.
    pub unsafe fn launch(
        self: &Arc<Self>,
        kernel: usize,
        grid: &Grid,
        arguments: &LaunchArguments,
        taint: &mut Taint,
    ) -> Result<()> {
        grid.check(self.loaded.block_limits(kernel))?;
        if grid.blocks.contains(&0) {
            return Ok(());
        }
        if grid.is_cooperative {
            self.check_cooperative(kernel, grid)?;
        }
        let name = self.kernels[kernel].as_str();
        let Grid { blocks, threads, .. } = grid;
        let _span = tracing::debug_span!("launch", kernel = name, ?blocks, ?threads).entered();
        let recorded =
            capture::with_active(|active| active.add_launch(self, kernel, grid, arguments));
        match recorded.transpose()? {
            Some(capture::LaunchTime::Later) => return Ok(()),
            Some(capture::LaunchTime::Now) => {}
            None => stats::COUNTERS.launches.add(1),
        }
        // SAFETY: the grid was checked, and the caller vouches for the rest.
        unsafe { self.submit(kernel, grid, arguments, taint) }
    }

    /// The most blocks like a grid's that the device runs at once.
    pub fn resident_blocks(&self, kernel: usize, grid: &Grid) -> Result<usize> {
        grid.check(self.loaded.block_limits(kernel))?;
        self.loaded.resident_blocks(kernel, grid)
    }

    #[cold]
    fn check_cooperative(&self, kernel: usize, grid: &Grid) -> Result<()> {
        let count = grid.blocks.iter().product::<usize>();
        let most = self.resident_blocks(kernel, grid)?;
        if count > most {
            bail!(
                Launch,
                "a cooperative launch of {count} blocks needs them all to run at once for its \
                 grid-wide barriers, and {} runs {most}; size it with `max_cooperative_blocks`",
                self.device
            );
        }
        Ok(())
    }

    /// Hands a launch to the device or to the stream's queue, bypassing any recording.
    ///
    /// # Safety
    /// As for `launch`, which has accepted the grid.
    pub(in crate::device) unsafe fn submit(
        &self,
        kernel: usize,
        grid: &Grid,
        arguments: &LaunchArguments,
        taint: &mut Taint,
    ) -> Result<()> {
        let offer = |stream: &Stream| {
            // SAFETY: the caller vouches for the launch.
            let is_taken = |queue| unsafe { self.loaded.offer(queue, kernel, grid, arguments) };
            if stream.queue().is_some_and(is_taken) {
                return Ok(None);
            }
            stream.raw_stream_without_flush().map(Some)
        };
        let direct = if capture::is_active() {
            Some(current::raw_stream(self.device)?)
        } else {
            current::with_segment(self.device, |now| offer(&now.stream))?
        };
        let Some(raw_stream) = direct else { return Ok(()) };
        let mut pointers = arguments.packed().pointers();
        // SAFETY: the caller vouches for the launch.
        let trap = unsafe { self.loaded.launch(raw_stream, kernel, grid, &mut pointers)? };
        trap.map_or(Ok(()), |trap| faults::note_trap(self.device, trap, taint))
    }

    /// Adds the taint of a launch that may have written the module's global variables.
    pub fn taint_globals(&self, taint: &Taint) {
        self.taint.add(taint);
    }

    /// Fails with a fault of such a launch that this thread has not been given yet. The launches
    /// must have finished.
    pub fn check_globals(&self) -> Result<()> {
        self.taint.get().check()
    }

    pub fn resources(&self, kernel: usize) -> Result<Resources> {
        let missing = || error!(Device, "only a GPU has registers, and this is {}", self.device);
        self.loaded.resources(kernel)?.ok_or_else(missing)
    }

    fn global(&self, name: &str) -> Result<GlobalVariable> {
        self.loaded.global(name)?.ok_or_else(|| {
            error!(
                Value,
                "the module has no `__device__` or `__constant__` variable named {name:?}"
            )
        })
    }

    /// The bytes of a global variable, after the current stream's work.
    pub fn read_global(&self, name: &str) -> Result<Vec<u8>> {
        let global = self.global(name)?;
        let raw_stream = capture::suspended(|| current::raw_stream(self.device))?;
        // SAFETY: the module holds the variable.
        unsafe { self.device.backend().download_vec(raw_stream, global.address, global.bytes) }
    }

    /// Overwrites the start of a global variable, after all work so far.
    pub fn write_global(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let global = self.global(name)?;
        capture::refuse("setting a global")?;
        if bytes.len() > global.bytes {
            bail!(
                Value,
                "{} bytes do not fit in `{name}`, which has {}",
                bytes.len(),
                global.bytes
            );
        }
        if !global.writable {
            bail!(Value, "`{name}` is declared const");
        }
        self.device.backend().synchronize()?;
        // SAFETY: the variable is writable and long enough.
        unsafe {
            self.device.backend().upload(
                current::raw_stream(self.device)?,
                global.address,
                raw_bytes(bytes),
            )?
        };
        self.device.backend().synchronize()
    }
}
