//! Handing queued launches to the driver, in order, as graphs or one by one.
//!
//! This code runs under a queue's lock, at times with the free list's lock too. So it must not
//! allocate from the pool, free, or wait for the whole GPU in the usual way, which all flush.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, MutexGuard};
use std::time::Instant;

use cudarc::driver::{DriverError, result};

use super::burst::Pace;
use super::graphs::{Chain, Graphs};
use super::launches::{Launch, Launches};
use super::queue::Inbox;
use super::runs::{Runs, Step};
use super::tuning::Tuning;
use crate::device::backend::RawStream;
use crate::device::cuda::Cuda;
use crate::device::cuda::context::{DriverResult, OUT_OF_MEMORY, outside_any_capture};
use crate::device::cuda::driver::is_fatal;
use crate::device::stats;

/// Stands for any kernel that is not short. Such a kernel is sent plainly and at once, with all
/// before it, since a wait would leave the GPU idle.
const LONG_KERNEL: usize = 0;
/// The driver's errors that are about a stream capture.
const CAPTURE_ERRORS: std::ops::RangeInclusive<u32> = 900..=908;
/// How often failures may double the number of repeats that a run needs.
const MAX_DOUBLINGS: u32 = 12;

pub(super) struct Outbox {
    gpu: &'static Cuda,
    stream: RawStream,
    tuning: &'static Tuning,
    /// The launches that are not sent yet. The next two fields have the kernel and the time of
    /// arrival of each.
    launches: Launches,
    kernels: Vec<usize>,
    times: Vec<Instant>,
    /// An empty list, to swap for the inbox's.
    spare: Launches,
    /// When the inbox was last looked at. Deadlines are compared with this and not with the clock,
    /// since the rest of a run may have reached the inbox meanwhile.
    last_look: Instant,
    /// How often the host had waited for the stream by then.
    waits: u64,
    pace: Pace,
    runs: Runs<Graphs>,
    /// The runs that should get one more graph. Each stays here until that has been built.
    orders: Vec<Arc<Order>>,
    graph_failures: u32,
}

/// What a run's graph is built from.
pub(super) struct Order {
    kernels: Vec<usize>,
    pub launches: Launches,
}

// SAFETY: its only pointers are the kernels' handles, which any thread may use, and it never changes.
unsafe impl Send for Order {}
// SAFETY: as above.
unsafe impl Sync for Order {}

// SAFETY: a stream may be used from any thread on which its context is current.
unsafe impl Send for Outbox {}

/// Which launches to send.
#[derive(Clone, Copy, PartialEq)]
enum Extent {
    Due,
    All,
}

impl Outbox {
    pub fn new(gpu: &'static Cuda, stream: RawStream, tuning: &'static Tuning) -> Self {
        let now = Instant::now();
        Self {
            gpu,
            stream,
            tuning,
            launches: Launches::default(),
            kernels: Vec::new(),
            times: Vec::new(),
            spare: Launches::default(),
            last_look: now,
            waits: 0,
            pace: Pace::new(now),
            runs: Runs::new(tuning.repeats),
            orders: Vec::new(),
            graph_failures: 0,
        }
    }

    /// Takes the inbox's launches. It lets go of the inbox before it copies them.
    pub fn take_from(&mut self, mut inbox: MutexGuard<'_, Inbox>, waits: u64) {
        if !inbox.launches.is_empty() {
            std::mem::swap(&mut inbox.launches, &mut self.spare);
        }
        drop(inbox);
        (self.last_look, self.waits) = (Instant::now(), waits);
        let mut short_count = 0;
        for Launch { call, .. } in self.spare.iter() {
            self.kernels.push(if call.is_short { call.function as usize } else { LONG_KERNEL });
            short_count += usize::from(call.is_short);
        }
        self.times.resize(self.kernels.len(), self.last_look);
        self.launches.append(&mut self.spare);
        self.pace.note(short_count, self.last_look, self.tuning);
    }

    /// Sends the launches, but for any at the end that may yet become a run.
    pub fn send_what_is_due(&mut self) {
        self.send(Extent::Due);
    }

    pub fn send_all(&mut self) {
        self.send(Extent::All);
        self.runs.note_break();
    }

    /// Whether all is sent and built, and the burst has ended, so that the submitter should sleep.
    pub fn is_idle(&self) -> bool {
        self.launches.is_empty()
            && self.orders.is_empty()
            && self.pace.has_burst_ended(self.last_look, self.tuning)
    }

    pub fn forget_pace(&mut self) {
        self.pace = Pace::new(self.last_look);
    }

    pub fn forget_functions(&mut self, functions: &[usize]) {
        self.runs.forget(functions);
        self.orders.retain(|order| !order.kernels.iter().any(|kernel| functions.contains(kernel)));
    }

    pub fn release_memory(&mut self) {
        if self.launches.is_empty() {
            *self = Self::new(self.gpu, self.stream, self.tuning);
        } else {
            (self.runs, self.graph_failures) = (Runs::new(self.tuning.repeats), 0);
            self.orders.clear();
        }
    }

    pub fn has_orders(&self) -> bool {
        !self.orders.is_empty()
    }

    pub fn next_order(&self) -> Option<Arc<Order>> {
        self.orders.first().cloned()
    }

    /// Gives a graph to the run that ordered it, unless that has been dropped meanwhile.
    pub fn deliver(&mut self, order: &Order, built: DriverResult<Chain>) {
        self.orders.retain(|other| other.kernels != order.kernels);
        match built {
            Ok(chain) => {
                if let Some(graphs) = self.runs.value_of(&order.kernels) {
                    graphs.add(chain);
                }
            }
            Err(cause) if is_fatal(cause) => self.gpu.lose_to_queued_launch(cause),
            Err(cause) => self.start_again(cause),
        }
    }

    /// Drops all runs after the driver has refused a graph, and asks more of new ones.
    fn start_again(&mut self, cause: DriverError) {
        self.gpu.batching.has_graph_failed.fetch_or(!may_pass(cause), Relaxed);
        self.graph_failures = MAX_DOUBLINGS.min(self.graph_failures + 1);
        self.runs = Runs::new(self.tuning.repeats << self.graph_failures);
        self.orders.clear();
    }

    fn send(&mut self, extent: Extent) {
        if self.launches.is_empty() {
            return;
        }
        let gpu = self.gpu;
        let launches = std::mem::take(&mut self.launches);
        let sent = gpu.enter(|| outside_any_capture(|| self.give_to_driver(&launches, extent)));
        self.launches = launches;
        let done = sent.unwrap_or_else(|cause| {
            gpu.lose_to_queued_launch(cause);
            self.launches.len()
        });
        self.launches.remove_first(done);
        self.kernels.drain(..done);
        self.times.drain(..done);
    }

    /// Returns how many launches it has sent.
    fn give_to_driver(&mut self, launches: &Launches, extent: Extent) -> DriverResult<usize> {
        let Self { gpu, stream, waits, .. } = *self;
        let (mut launches, mut sent, mut batched) = (launches.iter(), 0, 0);
        while sent < self.kernels.len() {
            let functions = gpu.batching.graph_functions();
            match functions.map(|functions| (functions, self.next_step(sent, extent))) {
                Some((_, Step::Wait)) => break,
                Some((functions, Step::Run { number, len })) => {
                    let (graphs, runs_between) = self.runs.value(number);
                    let (run, kernels) = (launches.clone().take(len), &self.kernels[sent..][..len]);
                    if graphs.note_use(runs_between, waits)
                        && self.orders.iter().all(|order| order.kernels != kernels)
                    {
                        let launches = run.clone().collect();
                        self.orders.push(Arc::new(Order { kernels: kernels.into(), launches }));
                    }
                    if graphs.is_empty() {
                        for launch in run {
                            // SAFETY: whoever queued the launch vouched for it.
                            unsafe { send_alone(gpu, stream, launch)? };
                        }
                    } else {
                        // SAFETY: whoever queued the launches vouched for them, and a run has the
                        // same kernels each time.
                        match unsafe { graphs.launch(functions, stream, run, waits) } {
                            Ok(()) => batched += len,
                            Err(cause) if is_fatal(cause) => return Err(cause),
                            Err(cause) => {
                                self.start_again(cause);
                                continue;
                            }
                        }
                    }
                    self.runs.note_run(number);
                    launches.by_ref().take(len).for_each(drop);
                    sent += len;
                }
                Some((_, Step::Alone)) | None => {
                    let launch = launches.next().expect("each kernel has its launch");
                    // SAFETY: whoever queued the launch vouched for it.
                    unsafe { send_alone(gpu, stream, launch)? };
                    match self.kernels[sent] {
                        LONG_KERNEL => self.runs.note_break(),
                        kernel => self.runs.note_alone(kernel),
                    }
                    sent += 1;
                }
            }
        }
        if sent > 0 {
            stats::COUNTERS.queued_launches.add(sent);
            stats::COUNTERS.batched_launches.add(batched);
        }
        Ok(sent)
    }

    /// Decides about the launch at this place.
    fn next_step(&self, place: usize, extent: Extent) -> Step {
        let waiting = &self.kernels[place..];
        match waiting.iter().position(|&kernel| kernel == LONG_KERNEL) {
            Some(0) => Step::Alone,
            Some(short_count) => self.runs.next_step(&waiting[..short_count], false),
            None => {
                let patience = self.tuning.delay_per_launch * (waiting.len() as u32 + 1);
                let deadline = self.times[place] + patience.min(self.tuning.max_delay);
                self.runs.next_step(waiting, extent == Extent::Due && self.last_look < deadline)
            }
        }
    }
}

/// Whether the driver may accept a graph later, after it has refused one with this error.
fn may_pass(cause: DriverError) -> bool {
    cause == OUT_OF_MEMORY || CAPTURE_ERRORS.contains(&(cause.0 as u32))
}

/// # Safety
/// As for `KernelCall::launch`.
unsafe fn send_alone(gpu: &Cuda, stream: RawStream, launch: Launch) -> DriverResult {
    // SAFETY: the caller vouches for the launch and the stream.
    unsafe {
        match launch.call.launch(stream, &mut launch.pointers()) {
            Err(OUT_OF_MEMORY) => {
                // The pool can release memory only once the host has seen its free complete.
                result::stream::synchronize(stream)?;
                gpu.allocator.trim()?;
                launch.call.launch(stream, &mut launch.pointers())
            }
            other => other,
        }
    }
}
