//! Recording the work of a `Graph`'s step, which is the user's closure, so that it can be replayed.
//!
//! While a [`Recording`] is active on a thread, that thread's launches go to the recording's own
//! stream, and its allocations come from the recording's own blocks of memory. The recording keeps
//! alive every buffer and module that a replay will need.
//!
//! A step is first run for real, in a warm-up run that finds its errors and compiles its kernels.
//! It is then captured, which stores its launches without running them. Both compute a fingerprint,
//! a hash of all launches and their arguments, with which `exec` checks that the step repeats
//! exactly.

mod captured;
mod lease;

use std::cell::{Cell, RefCell};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;
use sha2::{Digest, Sha256};

use super::ScopeGuard;
use super::cuda::GraphExec;
use super::{Buffer, Device, Grid, LaunchArguments, Module, Stream, Taint, faults, lock};
use crate::error::{Result, bail};
use captured::{Command, Work};

pub(crate) use captured::Captured;
pub(super) use lease::Lease;

thread_local! {
    /// This thread's active recording, borrowed from the call of `activate` that set it.
    static ACTIVE: Cell<Option<(*const Recording, Mode)>> = const { Cell::new(None) };
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    /// The work runs.
    WarmUp,
    /// The work is stored for replays, and does not run.
    Capture,
}

/// Whether a launch that a recording has noted must also be submitted to the device now.
pub(super) enum LaunchTime {
    Now,
    Later,
}

/// The stream, memory and modules of one `Graph`.
pub(crate) struct Recording {
    /// NVIDIA's libraries keep their plans and workspaces for each stream, so with a stream of its
    /// own no other work disturbs them.
    stream: Stream,
    blocks: Arc<Mutex<Vec<Block>>>,
    kept: RefCell<Kept>,
    trace: RefCell<Trace>,
    is_warm_up_over: Arc<AtomicBool>,
}

/// Memory that stays at one address for every replay.
struct Block {
    buffer: Arc<Buffer>,
    is_leased: bool,
    /// Whether the block is set aside by `reserve`, so that `allocate` never takes it.
    is_reserved: bool,
}

/// What must stay alive for as long as the graph can be replayed.
#[derive(Default)]
struct Kept {
    /// The outside buffers that the step reads. This map and the next are keyed by the `Arc`'s
    /// address.
    buffers: FxHashMap<usize, Arc<Buffer>>,
    modules: FxHashMap<usize, Arc<Module>>,
    /// What the step has uploaded, by a hash of its bytes.
    constants: FxHashMap<[u8; 32], Arc<Buffer>>,
    /// The `Report` parameter that the step's kernels were given, if any can fault.
    report: Option<u64>,
    /// The stream of the last replay, which the next one must wait for.
    last_replay: Option<Stream>,
}

/// What the step has asked of the device so far.
#[derive(Default)]
struct Trace {
    launches: usize,
    /// A hash of each launch and library call, with all its arguments.
    fingerprint: DefaultHasher,
    /// The captured work on the CPU device. On a GPU the driver keeps it, and this stays empty.
    commands: Vec<Command>,
}

/// Puts back the recording that was active before.
struct Restore(Option<(*const Recording, Mode)>);

impl Drop for Restore {
    fn drop(&mut self) {
        ACTIVE.set(self.0);
    }
}

/// Whether this thread is recording a step.
pub(crate) fn is_active() -> bool {
    ACTIVE.get().is_some()
}

/// Calls `work` with this thread's active recording, if there is one.
pub(super) fn with_active<R>(work: impl FnOnce(&Recording) -> R) -> Option<R> {
    // SAFETY: `activate` borrows the recording for as long as it is in `ACTIVE`.
    ACTIVE.get().map(|(recording, _)| work(unsafe { &*recording }))
}

/// Runs `work` with recording turned off, so that it happens now and is not replayed.
pub(super) fn suspended<R>(work: impl FnOnce() -> R) -> R {
    let _restore = Restore(ACTIVE.take());
    work()
}

/// Fails if this thread is recording. `what` names an action that a replay could not repeat.
pub(crate) fn refuse(what: &str) -> Result<()> {
    if is_active() {
        bail!(
            Value,
            "{what} cannot be recorded in a graph, whose replays run on the device alone; do it \
             between replays"
        );
    }
    Ok(())
}

/// The stream that this thread's work on a device goes to, if it is being recorded.
pub(super) fn stream(device: Device) -> Option<Stream> {
    let (_, mode) = ACTIVE.get()?;
    let own =
        with_active(|recording| recording.stream.clone()).filter(|own| own.device() == device)?;
    if mode == Mode::WarmUp {
        // Buffers order their uses on the thread's own stream, so the recording's stream must wait
        // for that one.
        suspended(|| own.wait_for_stream_or_block(&Stream::current_on(device)));
    }
    Some(own)
}

/// Adds the arguments of a library call to the fingerprint of a step that is being recorded.
pub(crate) fn fingerprint_call(arguments: impl Hash) {
    with_active(|active| arguments.hash(&mut active.trace.borrow_mut().fingerprint));
}

/// Makes a library call, whose work a GPU's stream may be capturing. The CPU device has nothing to
/// capture but the call itself, so it keeps that for replays.
pub(crate) fn queue_library_call(
    device: Device,
    call: impl Fn() -> Result<()> + 'static,
) -> Result<()> {
    with_active(|active| active.count_launch(device)).transpose()?;
    if device.is_gpu() || !is_capturing() {
        return call();
    }
    with_active(|active| active.trace.borrow_mut().commands.push(Command::Library(Box::new(call))));
    Ok(())
}

fn is_capturing() -> bool {
    matches!(ACTIVE.get(), Some((_, Mode::Capture)))
}

impl Recording {
    pub fn new(device: Device) -> Result<Self> {
        refuse("another graph")?;
        let (blocks, kept, trace, is_warm_up_over) = Default::default();
        Ok(Self { stream: Stream::new(device)?, blocks, kept, trace, is_warm_up_over })
    }

    pub fn device(&self) -> Device {
        self.stream.device()
    }

    /// Whether a stream is the recording's own.
    pub(super) fn owns(&self, stream: &Stream) -> bool {
        self.stream == *stream
    }

    /// Allocates a block that no temporary will take. Such blocks are numbered in order, from 0.
    pub fn reserve(&self, bytes: usize) -> Result<Arc<Buffer>> {
        let buffer = Arc::new(Buffer::new(self.device(), bytes)?);
        lock(&self.blocks).push(Block {
            buffer: buffer.clone(),
            is_leased: false,
            is_reserved: true,
        });
        Ok(buffer)
    }

    /// Leases a block that is not in use, as a buffer for the step.
    pub fn lease(&self, number: usize) -> Buffer {
        let block = &mut lock(&self.blocks)[number];
        assert!(!std::mem::replace(&mut block.is_leased, true), "a block is leased twice");
        let is_warm_up_over =
            Some(self.is_warm_up_over.clone()).filter(|over| !over.load(Ordering::Acquire));
        let block = block.buffer.clone();
        let all_blocks = self.blocks.clone();
        // SAFETY: the block was not leased, and a step can reach it only through a lease.
        unsafe { Buffer::lent(Lease { number, block, all_blocks, is_warm_up_over }) }
    }

    /// The block behind a buffer, if the buffer is a lease from this recording.
    pub fn block_of(&self, buffer: &Buffer) -> Option<Arc<Buffer>> {
        let block = lock(&self.blocks).get(buffer.lent_number()?)?.buffer.clone();
        Some(block).filter(|block| block.address() == buffer.address())
    }

    /// The number of blocks that the step's arrays hold now.
    pub fn lease_count(&self) -> usize {
        lock(&self.blocks).iter().filter(|block| block.is_leased).count()
    }

    /// Leases the first free block of this size, or else a new one. Taking the first makes a
    /// repeated step soon find its arrays at addresses where they have been before.
    pub(super) fn allocate(&self, device: Device, bytes: usize) -> Result<Buffer> {
        self.check(device)?;
        let fits =
            |block: &Block| !block.is_leased && !block.is_reserved && block.buffer.len() == bytes;
        let found = lock(&self.blocks).iter().position(fits);
        let add = || {
            let buffer = Arc::new(suspended(|| Buffer::new(device, bytes))?);
            // In a warm-up run, this orders the recording's stream after the allocation.
            stream(device);
            let mut blocks = lock(&self.blocks);
            blocks.push(Block { buffer, is_leased: false, is_reserved: false });
            Ok(blocks.len() - 1)
        };
        found.map_or_else(add, Ok).map(|number| self.lease(number))
    }

    /// Returns whether a buffer is a lease of one of this recording's blocks. An ordinary buffer is
    /// kept alive for replays.
    pub(super) fn keep_unless_leased(&self, buffer: &Arc<Buffer>) -> bool {
        let is_leased = self.block_of(buffer).is_some();
        if buffer.lent_number().is_none() {
            self.kept.borrow_mut().buffers.insert(Arc::as_ptr(buffer) as usize, buffer.clone());
        }
        is_leased
    }

    /// Uploads bytes once, so that each call of the step finds them at the same address.
    pub(super) fn constant(&self, device: Device, bytes: &[u8]) -> Result<Arc<Buffer>> {
        self.check(device)?;
        let key = Sha256::digest(bytes).into();
        if let Some(known) = self.kept.borrow().constants.get(&key) {
            return Ok(known.clone());
        }
        let buffer = suspended(|| Buffer::from_host(device, bytes))?;
        self.kept.borrow_mut().constants.insert(key, buffer.clone());
        Ok(buffer)
    }

    /// Notes the `Report` parameter that the step's kernels were given, which each replay checks.
    pub(super) fn keep_report(&self, parameter: u64) {
        self.kept.borrow_mut().report = Some(parameter);
    }

    /// Counts a launch or a library call, and fails if it is for another device.
    pub(super) fn count_launch(&self, device: Device) -> Result<()> {
        self.trace.borrow_mut().launches += 1;
        self.check(device)
    }

    /// Notes a launch in the fingerprint, and keeps its module. A capture on the CPU device also
    /// stores the launch.
    pub(super) fn add_launch(
        &self,
        module: &Arc<Module>,
        kernel: usize,
        grid: &Grid,
        arguments: &LaunchArguments,
    ) -> Result<LaunchTime> {
        self.count_launch(module.device())?;
        self.kept.borrow_mut().modules.insert(Arc::as_ptr(module) as usize, module.clone());
        let Grid { blocks, threads, shared, is_cooperative, .. } = grid;
        let shape = (blocks, threads, shared, is_cooperative);
        fingerprint_call((module.fingerprint, kernel, shape, arguments));
        // A GPU's driver does its own capturing.
        if self.device().is_gpu() || !is_capturing() {
            return Ok(LaunchTime::Now);
        }
        let module = module.clone();
        let grid = *grid;
        let arguments = Box::new(arguments.clone());
        self.trace.borrow_mut().commands.push(Command::Launch { module, kernel, grid, arguments });
        Ok(LaunchTime::Later)
    }

    /// The hash of all the work that was recorded since this was last called.
    pub fn take_fingerprint(&self) -> u64 {
        std::mem::take(&mut self.trace.borrow_mut().fingerprint).finish()
    }

    /// Fails unless `device` is the recording's own.
    fn check(&self, device: Device) -> Result<()> {
        if device != self.device() {
            bail!(Device, "the graph is on {}, and the step works on {device}", self.device());
        }
        Ok(())
    }

    /// Runs `work` on the recording's device, with this as the thread's active recording.
    fn activate<R>(&self, mode: Mode, work: impl FnOnce() -> R) -> R {
        let _restore = Restore(ACTIVE.replace(Some((self, mode))));
        self.device().scope(work)
    }

    /// The warm-up run: runs `work` to find its errors, and to get its kernels and the libraries'
    /// plans ready. Its faults and printing are discarded, since a replay will repeat them.
    pub fn warm_up(&self, work: impl FnOnce() -> Result<()>) -> Result<()> {
        faults::wait_for_faults()?;
        let finish = ScopeGuard(|| {
            self.stream.block_until_idle().ok();
            faults::discard();
            self.is_warm_up_over.store(true, Ordering::Release);
        });
        self.activate(Mode::WarmUp, work)?;
        drop(finish);
        self.stream.block_until_idle()
    }

    /// Captures `work` for replays, without running it.
    pub fn capture(&self, work: impl FnOnce() -> Result<()>) -> Result<Captured> {
        self.trace.take();
        let work = || self.activate(Mode::Capture, work);
        let graph = match self.device().gpu() {
            Some(gpu) => Some(GraphExec::capture(gpu, self.stream.handle(), work)?),
            None => work().map(|()| None)?,
        };
        let Trace { launches, commands, .. } = self.trace.take();
        Ok(Captured { work: graph.map_or(Work::Cpu(commands), Work::Gpu), launches })
    }

    /// Queues captured work on the current stream. `taint` is the taint of the graph's state, and
    /// gains that of all else that the work reads.
    pub fn replay<'a>(
        &self,
        mut graphs: impl Iterator<Item = &'a Captured>,
        taint: &mut Taint,
    ) -> Result<()> {
        let stream = Stream::current_on(self.device());
        let mut kept = self.kept.borrow_mut();
        stream.raw_stream()?;
        if let Some(report) = kept.report
            && report != faults::replay_parameter(self.device(), taint)?
        {
            bail!(Value, "the thread that recorded the graph is ending");
        }
        if let Some(last) = kept.last_replay.as_ref().filter(|last| **last != stream) {
            stream.wait_for_stream(last).or_else(|_| last.block_until_idle())?;
        }
        kept.last_replay = Some(stream.clone());
        lock(&self.blocks).iter().try_for_each(|block| block.buffer.order_for_writing())?;
        for buffer in kept.buffers.values() {
            buffer.acquire_for_reading()?;
            buffer.taint.pass_to(taint);
        }
        // SAFETY: this recording holds all the memory and code that the work uses, and the stream
        // has been ordered after every other use of what it writes.
        graphs.try_for_each(|captured| unsafe { captured.replay(&stream, taint) })
    }
}
