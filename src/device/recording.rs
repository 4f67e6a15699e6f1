//! While a thread records a step, its work goes to the recording's own stream and memory, and the
//! recording keeps all that a replay will need.

use std::cell::Cell;
use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;

use super::cuda::Executable;
use super::{Buffer, Device, Module, Stream, current, lock, report_address, reports};
use crate::error::{Result, bail};

thread_local! {
    /// Borrowed from the frame that made it active.
    static ACTIVE: Cell<Option<(*const Recording, Mode)>> = const { Cell::new(None) };
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    /// The work runs.
    Trial,
    Capture,
}

pub(crate) struct Recording {
    /// NVIDIA's libraries keep their plans and workspaces for it, so no other work disturbs them.
    stream: Stream,
    blocks: Arc<Mutex<Vec<Block>>>,
    kept: Mutex<Kept>,
}

/// Memory that stays at one address for every replay.
struct Block {
    buffer: Arc<Buffer>,
    is_lent: bool,
    /// Whether it is lent only by its number.
    is_reserved: bool,
}

/// By address.
#[derive(Default)]
struct Kept {
    buffers: FxHashMap<usize, Arc<Buffer>>,
    modules: FxHashMap<usize, Arc<Module>>,
    report: Option<u64>,
    launches: usize,
    last_replay: Option<Stream>,
}

/// What a recording has captured.
pub(crate) struct Captured {
    graph: Executable,
    pub launches: usize,
}

struct Restore(Option<(*const Recording, Mode)>);

impl Drop for Restore {
    fn drop(&mut self) {
        ACTIVE.set(self.0);
    }
}

pub(super) fn is_active() -> bool {
    ACTIVE.get().is_some()
}

pub(super) fn with_active<R>(work: impl FnOnce(&Recording) -> R) -> Option<R> {
    // SAFETY: `activate` borrows the recording for as long as it is listed.
    ACTIVE.get().map(|(recording, _)| work(unsafe { &*recording }))
}

/// Does work now, and only once.
pub(super) fn aside<R>(work: impl FnOnce() -> R) -> R {
    let _restore = Restore(ACTIVE.take());
    work()
}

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
    if mode == Mode::Trial {
        // Buffers are put in order on the thread's own stream.
        aside(|| own.follow_or_drain(&Stream::current_on(device)));
    }
    Some(own)
}

impl Recording {
    pub fn new(device: Device) -> Result<Self> {
        refuse("another graph")?;
        Ok(Self { stream: Stream::new(device)?, blocks: Arc::default(), kept: Mutex::default() })
    }

    pub fn device(&self) -> Device {
        self.stream.device()
    }

    pub(super) fn owns(&self, stream: &Stream) -> bool {
        self.stream == *stream
    }

    /// Memory that no temporary will take. Such blocks are numbered in order, from 0.
    pub fn reserve(&self, bytes: usize) -> Result<Arc<Buffer>> {
        let buffer = Arc::new(Buffer::new(self.device(), bytes)?);
        lock(&self.blocks).push(Block {
            buffer: buffer.clone(),
            is_lent: false,
            is_reserved: true,
        });
        Ok(buffer)
    }

    /// A buffer for the step to use, over a block that is not lent.
    pub fn lend(&self, number: usize) -> Buffer {
        let (blocks, all) = (&mut lock(&self.blocks), self.blocks.clone());
        assert!(!std::mem::replace(&mut blocks[number].is_lent, true), "a block is lent twice");
        // SAFETY: the block lives as long as the list, which the release holds, and has no other user.
        unsafe {
            blocks[number]
                .buffer
                .lend(number, Box::new(move |_| lock(&all)[number].is_lent = false))
        }
    }

    /// The block behind a buffer that this recording has lent.
    pub fn block_of(&self, buffer: &Buffer) -> Option<Arc<Buffer>> {
        let block = lock(&self.blocks).get(buffer.lent_number()?)?.buffer.clone();
        Some(block).filter(|block| block.position() == buffer.position())
    }

    pub fn lent_count(&self) -> usize {
        lock(&self.blocks).iter().filter(|block| block.is_lent).count()
    }

    /// Takes the first block that fits, so that a step that is repeated soon finds its arrays where
    /// they were before.
    pub(super) fn allocate(&self, device: Device, bytes: usize) -> Result<Buffer> {
        self.check(device)?;
        let fits =
            |block: &Block| !block.is_lent && !block.is_reserved && block.buffer.len() == bytes;
        let found = lock(&self.blocks).iter().position(fits);
        let add = || {
            let buffer = Arc::new(aside(|| Buffer::new(device, bytes))?);
            // In a trial, this puts the recording's stream after the allocation.
            stream(device);
            let mut blocks = lock(&self.blocks);
            blocks.push(Block { buffer, is_lent: false, is_reserved: false });
            Ok(blocks.len() - 1)
        };
        found.map_or_else(add, Ok).map(|number| self.lend(number))
    }

    pub(super) fn keep_buffer(&self, buffer: &Arc<Buffer>) {
        lock(&self.kept).buffers.insert(Arc::as_ptr(buffer) as usize, buffer.clone());
    }

    pub(super) fn keep_report(&self, address: u64) {
        lock(&self.kept).report = Some(address);
    }

    /// Counts a launch, of a module's kernel or else by a library.
    pub(super) fn note_launch(&self, device: Device, module: Option<&Arc<Module>>) -> Result<()> {
        let mut kept = lock(&self.kept);
        kept.launches += 1;
        kept.modules.extend(module.map(|module| (Arc::as_ptr(module) as usize, module.clone())));
        self.check(device)
    }

    fn check(&self, device: Device) -> Result<()> {
        if device != self.device() {
            bail!(Device, "the graph is on {}, and the step works on {device}", self.device());
        }
        Ok(())
    }

    fn activate<R>(&self, mode: Mode, work: impl FnOnce() -> R) -> R {
        let _restore = Restore(ACTIVE.replace(Some((self, mode))));
        self.device().scope(work)
    }

    /// Runs some work for its errors, and so that its kernels and plans are ready. Its faults and
    /// printing are dropped, since a replay will repeat them.
    pub fn trial(&self, work: impl FnOnce() -> Result<()>) -> Result<()> {
        reports::wait_for_faults()?;
        let finish = current::OnExit(|| {
            self.stream.drain().ok();
            reports::discard();
        });
        self.activate(Mode::Trial, work)?;
        drop(finish);
        self.stream.drain()
    }

    /// Turns some work into a graph for the GPU, without running it.
    pub fn capture(&self, work: impl FnOnce() -> Result<()>) -> Result<Captured> {
        let (gpu, before) = (self.device().require_gpu()?, lock(&self.kept).launches);
        let graph =
            Executable::capture(gpu, self.stream.queue(), || self.activate(Mode::Capture, work))?;
        Ok(Captured { graph, launches: lock(&self.kept).launches - before })
    }

    /// Queues captured graphs on the current stream.
    pub fn replay<'a>(&self, graphs: impl Iterator<Item = &'a Captured>) -> Result<()> {
        let (stream, mut kept) = (Stream::current_on(self.device()), lock(&self.kept));
        if let Some(report) = kept.report
            && report != report_address(self.device())?
        {
            bail!(Value, "the thread that recorded the graph is ending");
        }
        kept.last_replay.replace(stream.clone()).inspect(|last| stream.follow_or_drain(last));
        lock(&self.blocks).iter().for_each(|block| _ = block.buffer.claim());
        kept.buffers.values().for_each(|buffer| _ = buffer.address());
        for captured in graphs {
            let _span = tracing::debug_span!("replay", launches = captured.launches).entered();
            // SAFETY: this recording holds all the memory and code that the graph uses, and the stream
            // has been put after every other use of what it writes.
            unsafe { captured.graph.launch(stream.queue())? };
            super::stats::COUNTERS.launches.add(captured.launches);
        }
        Ok(())
    }
}
