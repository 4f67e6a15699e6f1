//! A stream's queue of launches that the driver has not been given yet.
//!
//! It has two locks. Calling threads append under the inbox's, which is only ever held briefly.
//! Whoever sends holds the outbox's from taking launches until the driver has them, which keeps
//! them in order. A thread that needs both takes the outbox's first.
//!
//! Building a graph takes hundreds of microseconds, which no queued launch may wait for. So whoever
//! builds one first flushes, and calling threads launch by themselves until it is done.
//!
//! No call depends on the submitter: a thread that flushes, or that finds the inbox full, sends the
//! launches itself.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, TryLockError};
use std::time::Instant;

use super::burst::Burst;
use super::graphs::Chain;
use super::launches::{Launch, Launches};
use super::outbox::Outbox;
use super::submitter::{MAX_SPIN, SubmitterState, pause};
use super::tuning::Tuning;
use crate::device::backend::RawStream;
use crate::device::cuda::Cuda;
use crate::device::cuda::context::outside_any_capture;
use crate::device::process::{exit, fork};
use crate::device::{ScopeGuard, lock};

pub(in crate::device) struct Queue {
    gpu: &'static Cuda,
    pub(super) tuning: &'static Tuning,
    /// The [`fork::generation`] of the process that made the queue.
    generation: usize,
    pub(super) inbox: Mutex<Inbox>,
    /// Wakes the submitter. It goes with the inbox's lock.
    pub(super) wake_up: Condvar,
    /// How often the host has waited for the stream.
    waits: AtomicU64,
    /// Held while a graph is built, and to drop graphs, so that none outlives its kernels. It is taken
    /// before the other two locks.
    building: Mutex<()>,
    outbox: OwnCacheLines<Mutex<Outbox>>,
}

/// Keeps the submitter's writes from slowing the calling thread's.
#[repr(align(128))]
struct OwnCacheLines<T>(T);

#[derive(Default)]
pub(super) struct Inbox {
    pub launches: Launches,
    /// While this is false, the driver has every launch so far. While it is true, the submitter is
    /// awake. Only a thread that holds both locks clears it.
    is_queueing: bool,
    burst: Burst,
    /// The number of library calls that are using the stream's handle, and of builds of graphs.
    borrowers: usize,
    pub is_closed: bool,
    pub submitter: SubmitterState,
}

impl Queue {
    pub(super) fn new(gpu: &'static Cuda, stream: RawStream, tuning: &'static Tuning) -> Self {
        let outbox = OwnCacheLines(Mutex::new(Outbox::new(gpu, stream, tuning)));
        let (inbox, wake_up, waits, building) = Default::default();
        let generation = fork::generation();
        Self { gpu, tuning, generation, inbox, wake_up, waits, building, outbox }
    }

    /// Queues a launch, and returns true. Or it returns false, and then the driver has all earlier
    /// launches, and the caller must give it this one.
    ///
    /// # Safety
    /// The launch is sound to run after the stream's work so far. Its module is unloaded only after
    /// a wait for the whole GPU, and after `Batching::forget_functions`.
    #[inline]
    pub(in crate::device::cuda) unsafe fn offer(self: &Arc<Self>, launch: Launch) -> bool {
        if self.tuning.waits_for_builds && self.is_own() {
            drop(lock(&self.building));
        }
        let Some(mut inbox) = self.own_inbox() else { return false };
        if inbox.is_closed || inbox.borrowers > 0 || exit::has_begun() || self.gpu.is_lost() {
            self.flush_with(inbox);
            return false;
        }
        if inbox.is_queueing {
            inbox.burst.lengthen();
        } else if !(launch.call.is_short && self.start_queueing(&mut inbox)) {
            return false;
        }
        inbox.launches.push(launch);
        inbox.launches.prefetch();
        if inbox.launches.len() >= self.tuning.capacity {
            drop(inbox);
            self.send_and_build(self.lock_outbox());
        }
        true
    }

    /// Gives the driver every launch that was queued before this call, and ends the burst. If the
    /// driver refuses one, the GPU is lost, which the next call to the driver reports.
    #[inline]
    pub fn flush(&self) {
        if let Some(inbox) = self.own_inbox() {
            self.flush_with(inbox);
        }
    }

    /// Flushes, and queues nothing until the result is dropped. This is for a library that keeps the
    /// stream's handle, and so would not flush between our launches and its own.
    pub fn suspend(&self) -> impl Sized {
        if let Some(mut inbox) = self.own_inbox() {
            inbox.borrowers += 1;
            self.flush_with(inbox);
        }
        ScopeGuard(|| {
            if let Some(mut inbox) = self.own_inbox() {
                inbox.borrowers -= 1;
            }
        })
    }

    /// Flushes, destroys the graphs, and queues nothing ever again.
    pub(super) fn close(&self) {
        if let Some(mut inbox) = self.own_inbox() {
            inbox.is_closed = true;
            if inbox.submitter == SubmitterState::Asleep {
                self.wake_up.notify_one();
            }
            self.flush_with(inbox);
            self.release_memory();
        }
    }

    pub(super) fn note_wait(&self) {
        self.waits.fetch_add(1, Relaxed);
    }

    pub(super) fn forget_functions(&self, functions: &[usize]) {
        if self.is_own() {
            let _building = lock(&self.building);
            self.lock_outbox().forget_functions(functions);
        }
    }

    pub(super) fn release_memory(&self) {
        if self.is_own() {
            let _building = lock(&self.building);
            self.lock_outbox().release_memory();
            let mut inbox = lock(&self.inbox);
            if inbox.launches.is_empty() {
                inbox.launches = Launches::default();
            }
        }
    }

    /// The submitter's turn: sends what is due. If the burst is over, it returns the inbox, and
    /// nothing is queued.
    pub(super) fn poll(&self) -> Option<MutexGuard<'_, Inbox>> {
        let mut outbox =
            self.send_and_build(self.lock_outbox_with(|| pause(self.tuning.poll_interval)))?;
        if !outbox.is_idle() {
            return None;
        }
        outbox.send_all();
        let mut inbox = lock(&self.inbox);
        if !inbox.launches.is_empty() {
            return None;
        }
        outbox.forget_pace();
        if std::mem::take(&mut inbox.is_queueing) {
            inbox.burst.end(self.tuning);
        }
        Some(inbox)
    }

    /// Sends what is due. It returns the outbox, unless it has had to let go of that to build graphs.
    fn send_and_build<'a>(&self, outbox: MutexGuard<'a, Outbox>) -> Option<MutexGuard<'a, Outbox>> {
        let mut outbox = self.fill(outbox);
        outbox.send_what_is_due();
        if !outbox.has_orders() {
            return Some(outbox);
        }
        drop(outbox);
        let _building = lock(&self.building);
        let _suspended = self.suspend();
        let next_order = || self.lock_outbox().next_order();
        while let Some(order) = next_order() {
            let build = || {
                let functions = self.gpu.batching.graph_functions.as_ref();
                let functions = functions.expect("only a driver that has them gets orders");
                // SAFETY: whoever queued the launches vouched for them. Before a kernel is unloaded,
                // `forget_functions` waits for this build, and drops the orders and graphs that name it.
                unsafe { Chain::new(self.gpu, functions, order.launches.iter()) }
            };
            let built = self.gpu.enter(|| outside_any_capture(build));
            self.lock_outbox().deliver(&order, built);
        }
        None
    }

    /// False in a forked child. There the submitter is gone, perhaps with a lock, and the launches
    /// are the parent's to send.
    #[inline]
    fn is_own(&self) -> bool {
        self.generation == fork::generation()
    }

    #[inline]
    fn own_inbox(&self) -> Option<MutexGuard<'_, Inbox>> {
        self.is_own().then(|| lock(&self.inbox))
    }

    /// Counts a launch towards a burst, and returns whether it is the first to be queued.
    fn start_queueing(self: &Arc<Self>, inbox: &mut Inbox) -> bool {
        let is_submitter_awake = inbox.submitter == SubmitterState::Awake;
        if inbox.burst.starts_queueing(Instant::now(), is_submitter_awake, self.tuning) {
            inbox.is_queueing = self.wake_submitter(inbox);
            if !inbox.is_queueing {
                inbox.burst = Burst::default();
            }
        }
        inbox.is_queueing
    }

    fn flush_with(&self, mut inbox: MutexGuard<'_, Inbox>) {
        inbox.burst.end(self.tuning);
        if inbox.is_queueing {
            drop(inbox);
            let mut outbox = self.fill(self.lock_outbox());
            outbox.send_all();
            // Other threads may have queued more since, which need not precede this thread's work.
            let mut inbox = lock(&self.inbox);
            inbox.is_queueing = !inbox.launches.is_empty();
        }
    }

    /// Moves the inbox's launches to the outbox.
    fn fill<'a>(&self, mut outbox: MutexGuard<'a, Outbox>) -> MutexGuard<'a, Outbox> {
        outbox.take_from(lock(&self.inbox), self.waits.load(Relaxed));
        outbox
    }

    fn lock_outbox(&self) -> MutexGuard<'_, Outbox> {
        self.lock_outbox_with(std::hint::spin_loop)
    }

    /// Tries for a while before it sleeps, since sending a graph takes less time than waking up.
    fn lock_outbox_with(&self, between_tries: impl Fn()) -> MutexGuard<'_, Outbox> {
        let mut start = None;
        loop {
            match self.outbox.0.try_lock() {
                Ok(outbox) => return outbox,
                Err(TryLockError::Poisoned(poisoned)) => return poisoned.into_inner(),
                Err(TryLockError::WouldBlock) => {}
            }
            if start.get_or_insert_with(Instant::now).elapsed() > MAX_SPIN {
                return lock(&self.outbox.0);
            }
            between_tries();
        }
    }
}
