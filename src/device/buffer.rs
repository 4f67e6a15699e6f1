//! Device memory.

use std::mem::MaybeUninit;
use std::sync::Arc;

use super::order::SharedUses;
use super::{Device, Stream, current, recording, reports, stats};
use crate::error::{Result, bail, error};

/// Allocations end on this boundary, since an atomic update of a narrow element swaps a whole word.
/// More would hide overruns from a sanitizer.
const GRANULE: usize = 4;

/// The memory of arrays. Its uses stay in order across streams.
pub(crate) struct Buffer {
    device: Device,
    address: u64,
    bytes: usize,
    origin: Origin,
    /// `None` where there is nothing to order.
    uses: Option<SharedUses>,
}

/// Gives memory back to its owner, once a stream has finished what it has been given.
pub(crate) type Release = Box<dyn FnOnce(&Stream) + Send + Sync>;

enum Origin {
    Pool,
    /// From another library's pool, and now ours to free.
    Adopted,
    /// A recording's block, by its number.
    Lent(usize, Option<Release>),
    Foreign {
        is_writable: bool,
        release: Option<Release>,
    },
}

impl Buffer {
    /// Memory with unspecified contents, to be written next on the current stream.
    pub fn new(device: Device, bytes: usize) -> Result<Self> {
        if bytes == 0 {
            return Ok(Self { device, address: 0, bytes, origin: Origin::Pool, uses: None });
        }
        if let Some(lent) = recording::with_active(|active| active.allocate(device, bytes)) {
            return lent;
        }
        let (backend, usage, now) = (device.backend(), device.usage(), current::stretch(device));
        let total = backend.total_memory();
        let mut found = Ok(None);
        if bytes <= total {
            usage.take(device, bytes)?;
            found = backend.allocate(now.stream.queue(), bytes.next_multiple_of(GRANULE));
            if !matches!(found, Ok(Some(_))) {
                usage.give_back(bytes);
            }
        }
        let Some(address) = found? else {
            bail!(
                OutOfMemory,
                "out of memory on {device}: {bytes} bytes are needed, the device has {total} in \
                 all, and arrays hold {}",
                usage.used()
            );
        };
        usage.note_peak();
        stats::COUNTERS.bytes_allocated.add(bytes);
        let uses = device.is_gpu().then(|| SharedUses::new(now));
        Ok(Self { device, address, bytes, origin: Origin::Pool, uses })
    }

    /// # Safety
    /// The device has these bytes, ready for the current stream, until `release` is called. Until
    /// then nobody else writes them, nor reads them if they are writable.
    pub unsafe fn foreign(
        device: Device,
        (address, bytes): (u64, usize),
        is_writable: bool,
        release: Release,
    ) -> Self {
        let uses = device.is_gpu().then(|| SharedUses::new(current::stretch(device)));
        let origin = Origin::Foreign { is_writable, release: Some(release) };
        Self { device, address, bytes, origin, uses }
    }

    /// # Safety
    /// The address is that of an allocation of these bytes from a GPU's pool, which has no other
    /// owner, and whose uses precede the stream's next work.
    pub unsafe fn adopt(stream: &Stream, address: u64, bytes: usize) -> Self {
        let device = stream.device();
        let now = current::stretch(device);
        now.stream.follow_or_drain(stream);
        device.usage().take_anyway(bytes);
        stats::COUNTERS.bytes_allocated.add(bytes);
        let uses = Some(SharedUses::new(now));
        Self { device, address, bytes, origin: Origin::Adopted, uses }
    }

    /// The same memory under another owner, whose uses are a recording's to put in order.
    ///
    /// # Safety
    /// This buffer lives until `release` is called, and has no other user.
    pub(super) unsafe fn lend(&self, number: usize, release: Release) -> Self {
        let Self { device, address, bytes, .. } = *self;
        Self { device, address, bytes, origin: Origin::Lent(number, Some(release)), uses: None }
    }

    pub fn lent_number(&self) -> Option<usize> {
        if let Origin::Lent(number, _) = self.origin { Some(number) } else { None }
    }

    /// To a recording, this is a constant.
    pub fn from_host(device: Device, bytes: &[MaybeUninit<u8>]) -> Result<Self> {
        if recording::is_active() {
            return recording::aside(|| Self::from_host(device, bytes));
        }
        let buffer = Self::new(device, bytes.len())?;
        if !bytes.is_empty() {
            let _span = tracing::debug_span!("upload", bytes = bytes.len()).entered();
            // SAFETY: the buffer has just been allocated with this length.
            unsafe { device.backend().upload(current::queue(device), buffer.address, bytes)? };
            stats::COUNTERS.bytes_uploaded.add(bytes.len());
        }
        Ok(buffer)
    }

    /// Waits for the current stream, and fills `to` with the bytes from `start` on.
    pub fn download(self: &Arc<Self>, start: usize, to: &mut [MaybeUninit<u8>]) -> Result<()> {
        recording::refuse("a download")?;
        if to.is_empty() {
            return Stream::current_on(self.device).synchronize();
        }
        assert!(start + to.len() <= self.bytes, "a download runs past its buffer");
        let _span = tracing::debug_span!("download", bytes = to.len()).entered();
        let (from, queue) = (self.address() + start as u64, current::queue(self.device));
        // SAFETY: the range was checked above.
        let copied = unsafe { self.device.backend().download(queue, from, to) };
        stats::COUNTERS.bytes_downloaded.add(to.len());
        reports::deliver_after(copied)
    }

    /// Some of its bytes, on another device. Between two GPUs they pass through the host.
    pub fn copy_to(self: &Arc<Self>, device: Device, start: usize, len: usize) -> Result<Self> {
        recording::refuse("a move to another device")?;
        if len == 0 {
            return Self::new(device, 0);
        }
        assert!(start + len <= self.bytes, "a copy runs past its buffer");
        if !self.device.is_gpu() {
            let from = (self.address + start as u64) as *const _;
            // SAFETY: the CPU device's memory is the host's, and is not written while it is shared.
            return Self::from_host(device, unsafe { std::slice::from_raw_parts(from, len) });
        }
        let host = Self::new(Device::cpu()?, len)?;
        // SAFETY: that is new host memory of this length.
        self.download(start, unsafe { std::slice::from_raw_parts_mut(host.address as _, len) })?;
        if device.is_gpu() { Arc::new(host).copy_to(device, 0, len) } else { Ok(host) }
    }

    pub fn device(&self) -> Device {
        self.device
    }

    pub fn len(&self) -> usize {
        self.bytes
    }

    /// Its address, for work that is queued next on the current stream.
    pub fn address(self: &Arc<Self>) -> u64 {
        if let Some(uses) = &self.uses {
            recording::with_active(|active| active.keep_buffer(self));
            uses.read(self.device);
        }
        self.address
    }

    /// Its address, for nothing but finding how it is aligned.
    pub fn position(&self) -> usize {
        self.address as usize
    }

    /// Whether it may be written. If so, work that is queued next on the current stream follows
    /// every use so far. Nobody else may be able to see it.
    pub fn claim(&self) -> bool {
        let is_writable = match self.origin {
            Origin::Lent(..) => true,
            _ if recording::is_active() => false,
            Origin::Foreign { is_writable, .. } => is_writable,
            Origin::Pool | Origin::Adopted => true,
        };
        if let (Some(uses), true) = (&self.uses, is_writable) {
            uses.write(self.device);
        }
        is_writable
    }

    pub fn is_foreign(&self) -> bool {
        !matches!(self.origin, Origin::Pool | Origin::Adopted)
    }

    /// Gives up pool memory, ready for the current stream, to a caller who will free it.
    pub fn leak(mut self) -> u64 {
        assert!(!self.is_foreign() && self.claim(), "only the pool's memory can change hands");
        self.count_freed();
        self.bytes = 0;
        self.address
    }

    fn count_freed(&self) {
        self.device.usage().give_back(self.bytes);
        stats::COUNTERS.bytes_freed.add(self.bytes);
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        let last = self.uses.as_mut().map(SharedUses::finish);
        match &mut self.origin {
            Origin::Pool | Origin::Adopted if self.bytes == 0 => {}
            origin @ (Origin::Pool | Origin::Adopted) => {
                let queue = last.map_or(std::ptr::null_mut(), Stream::queue);
                let bytes =
                    matches!(origin, Origin::Pool).then(|| self.bytes.next_multiple_of(GRANULE));
                // SAFETY: the address is from a pool, and this is its only owner. The queue has been
                // put after every use.
                unsafe { self.device.backend().free(queue, self.address, bytes) };
                self.count_freed();
            }
            Origin::Foreign { release, .. } | Origin::Lent(_, release) => {
                let release = release.take().expect("a buffer is dropped once");
                release(&last.cloned().unwrap_or_else(|| self.device.default_stream()));
            }
        }
    }
}

/// Memory that cupric keeps for itself, which counts as no array's and keeps no stream alive.
pub(crate) struct Scratch {
    device: Device,
    address: u64,
    bytes: usize,
}

impl Scratch {
    /// Memory, ready for the current stream. `bytes` is not 0.
    ///
    /// # Safety
    /// When it is dropped, work that uses it has finished, or precedes the default stream's next.
    pub unsafe fn new(device: Device, bytes: usize) -> Result<Self> {
        let stream = &current::stretch(device).stream;
        let address = device.backend().allocate(stream.queue(), bytes)?;
        if recording::is_active() {
            stream.drain()?;
        }
        let no_room =
            || error!(OutOfMemory, "{device} has no room for a workspace of {bytes} bytes");
        Ok(Self { device, address: address.ok_or_else(no_room)?, bytes })
    }

    pub fn address(&self) -> u64 {
        self.address
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let queue = self.device.default_stream().queue();
        // SAFETY: `new` allocated this address with this size, and its caller vouched for the order.
        unsafe { self.device.backend().free(queue, self.address, Some(self.bytes)) };
    }
}
