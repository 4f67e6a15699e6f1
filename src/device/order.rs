//! Keeps the uses of a buffer in order across streams: a read follows the last write, and a write
//! or a free follows every use.

use std::sync::atomic::{AtomicPtr, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use smallvec::SmallVec;

use super::{Device, Event, Stream, current, lock};

/// What one thread queues on one stream before it switches to another. Waiting for its end, and not
/// for all that the stream has been given since, is what lets streams overlap.
pub(super) struct Stretch {
    pub stream: Stream,
    end: OnceLock<Event>,
}

impl Stretch {
    pub fn new(stream: Stream) -> Arc<Self> {
        Arc::new(Self { stream, end: OnceLock::new() })
    }

    /// Only its thread may call this, between operations.
    pub fn close(self: &Arc<Self>) {
        if Arc::strong_count(self) > 1
            && let Ok(event) = self.stream.mark()
        {
            self.end.set(event).ok();
        }
    }

    fn precede(&self, stream: &Stream) {
        let own = &self.stream;
        if own != stream && self.end.get().is_none_or(|end| stream.come_after(end).is_err()) {
            stream.follow_or_drain(own);
        }
    }
}

pub(super) struct Uses {
    write: Arc<Stretch>,
    /// Those since then that may not be over, oldest first.
    reads: SmallVec<[Arc<Stretch>; 1]>,
}

impl Uses {
    pub fn new(write: Arc<Stretch>) -> Self {
        Self { write, reads: SmallVec::new() }
    }

    pub fn read(&mut self, now: Arc<Stretch>) {
        if Arc::ptr_eq(self.reads.last().unwrap_or(&self.write), &now) {
            return;
        }
        if self.reads.iter().any(|read| read.stream == now.stream) {
            // Another thread's stretch that is still open may end after this one.
            self.reads.retain(|read| {
                !Arc::ptr_eq(read, &now) && (read.stream != now.stream || read.end.get().is_none())
            });
        } else {
            self.write.precede(&now.stream);
            // Otherwise an array that is only ever read would keep every stream alive.
            self.reads.retain(|read| !read.end.get().is_some_and(Event::has_surely_passed));
        }
        self.reads.push(now);
    }

    pub fn write(&mut self, now: Arc<Stretch>) {
        self.precede(&now.stream);
        *self = Self::new(now);
    }

    /// A stream on which all uses are over. It is the last user's, so that freeing seldom makes
    /// one stream wait for another.
    pub fn finish(&self) -> &Stream {
        let last = &self.reads.last().unwrap_or(&self.write).stream;
        // Each read has followed the write.
        self.reads.iter().for_each(|read| read.precede(last));
        last
    }

    fn precede(&self, stream: &Stream) {
        self.reads.iter().chain([&self.write]).for_each(|used| used.precede(stream));
    }
}

/// The uses of a buffer that threads share.
pub(super) struct SharedUses {
    uses: Mutex<Uses>,
    /// The stretch of the latest use, in which another read needs no lock. It is never followed.
    latest: AtomicPtr<Stretch>,
}

impl SharedUses {
    pub fn new(write: Arc<Stretch>) -> Self {
        Self { latest: Arc::as_ptr(&write).cast_mut().into(), uses: Uses::new(write).into() }
    }

    pub fn read(&self, device: Device) {
        let latest = self.latest.load(Ordering::Acquire);
        if !current::with_stretch(device, |now| Arc::as_ptr(now) == latest) {
            self.add(device, Uses::read);
        }
    }

    pub fn write(&self, device: Device) {
        self.add(device, Uses::write);
    }

    pub fn finish(&mut self) -> &Stream {
        self.uses.get_mut().unwrap_or_else(PoisonError::into_inner).finish()
    }

    fn add(&self, device: Device, kind: fn(&mut Uses, Arc<Stretch>)) {
        let (now, mut uses) = (current::stretch(device), lock(&self.uses));
        // First, so that it never names a stretch that has been freed.
        self.latest.store(Arc::as_ptr(&now).cast_mut(), Ordering::Release);
        kind(&mut uses, now);
    }
}
