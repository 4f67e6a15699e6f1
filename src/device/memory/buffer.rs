//! The device memory of arrays.

use std::mem::MaybeUninit;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::views::Views;
use crate::device::capture::{self, Lease};
use crate::device::faults::{self, SharedTaint};
use crate::device::sync::current;
use crate::device::sync::order::SharedUses;
use crate::device::{Device, Stream, stats};
use crate::dtype::{DType, Storable, raw_bytes, to_bytes};
use crate::error::{Result, bail};

/// Sizes are rounded up to a multiple of this, since an atomic update of a narrow element swaps a
/// whole 32-bit word. Rounding further would hide overruns from a sanitizer.
const SIZE_ALIGNMENT: usize = 4;

/// One allocation on a device, which several arrays may share. Acquiring it for reading or writing
/// keeps its uses in order across streams.
pub(crate) struct Buffer {
    device: Device,
    address: u64,
    bytes: usize,
    origin: Origin,
    /// The streams that have used the buffer. `None` where there is nothing to order: on the CPU,
    /// for an empty buffer, and for a lease, whose recording orders it.
    uses: Option<SharedUses>,
    /// Whoever queues work that writes the buffer adds that work's taint.
    pub taint: SharedTaint,
    pub views: Views,
    /// If not 0, the buffer holds `i64` values from 0 to below this. Any write resets it.
    index_bound: AtomicUsize,
    /// If not 0, all its elements have passed a check as indices. See [`Buffer::has_passed_check`].
    passed_check: AtomicUsize,
}

/// Gives borrowed memory back to its owner. All uses of the memory are ordered before the given
/// stream's next work.
pub(crate) type Release = Box<dyn FnOnce(&Stream) + Send + Sync>;

/// Where a buffer's memory came from, which decides how it is freed.
enum Origin {
    /// From cupric's own allocator.
    Pool,
    /// From another library's pool, and now ours to free.
    Adopted,
    /// A block that belongs to a graph's recording.
    Lent(Lease),
    /// Borrowed from another library.
    Foreign { is_writable: bool, release: Option<Release> },
}

impl Buffer {
    fn from_parts(
        device: Device,
        (address, bytes): (u64, usize),
        origin: Origin,
        uses: Option<SharedUses>,
    ) -> Self {
        Self {
            device,
            address,
            bytes,
            origin,
            uses,
            taint: SharedTaint::default(),
            views: Views::default(),
            index_bound: AtomicUsize::new(0),
            passed_check: AtomicUsize::new(0),
        }
    }

    /// Allocates memory with unspecified contents, to be written next on the current stream.
    pub fn new(device: Device, bytes: usize) -> Result<Self> {
        if bytes == 0 {
            return Ok(Self::from_parts(device, (0, 0), Origin::Pool, None));
        }
        if let Some(lent) = capture::with_active(|active| active.allocate(device, bytes)) {
            return lent;
        }
        let backend = device.backend();
        let usage = device.usage();
        let now = current::segment(device);
        let raw_stream = now.stream.raw_stream_without_flush()?;
        let total = backend.total_memory();
        let mut found = Ok(None);
        if bytes <= total {
            usage.take(device, bytes)?;
            found = backend.allocate(raw_stream, bytes.next_multiple_of(SIZE_ALIGNMENT));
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
        Ok(Self::from_parts(device, (address, bytes), Origin::Pool, uses))
    }

    /// Borrows another library's memory. `span` is its address and its size in bytes.
    ///
    /// # Safety
    /// The device has these bytes, ready for the current stream, until `release` is called. Until
    /// then nobody else writes them, nor reads them if they are writable.
    pub unsafe fn foreign(
        device: Device,
        span: (u64, usize),
        is_writable: bool,
        release: Release,
    ) -> Self {
        let uses = device.is_gpu().then(|| SharedUses::new(current::segment(device)));
        let origin = Origin::Foreign { is_writable, release: Some(release) };
        Self::from_parts(device, span, origin, uses)
    }

    /// Takes over another library's allocation, which cupric will then free.
    ///
    /// # Safety
    /// The address is that of an allocation of these bytes from a GPU's pool, which has no other
    /// owner, and whose uses precede the stream's next work.
    pub unsafe fn adopt(stream: &Stream, address: u64, bytes: usize) -> Self {
        let device = stream.device();
        device.usage().add_unchecked(bytes);
        stats::COUNTERS.bytes_allocated.add(bytes);
        let uses = Some(SharedUses::new(current::segment(device)));
        Stream::current_on(device).wait_for_stream_or_block(stream);
        Self::from_parts(device, (address, bytes), Origin::Adopted, uses)
    }

    /// A buffer over a recording's block. The recording orders its uses.
    ///
    /// # Safety
    /// The block has no other user.
    pub(in crate::device) unsafe fn lent(lease: Lease) -> Self {
        let Self { device, address, bytes, .. } = *lease.block;
        Self::from_parts(device, (address, bytes), Origin::Lent(lease), None)
    }

    /// The number of the block, if the buffer belongs to a recording's step.
    pub fn lent_number(&self) -> Option<usize> {
        match &self.origin {
            Origin::Lent(lease) if !lease.has_expired() => Some(lease.number),
            _ => None,
        }
    }

    /// Uploads values. While a step is being recorded, they are uploaded once, and every replay
    /// reads that copy.
    pub fn from_host<T: Storable>(device: Device, values: &[T]) -> Result<Arc<Self>> {
        // Without their padding, equal values have equal bytes.
        let bytes = || Vec::from_iter(values.iter().flat_map(to_bytes));
        capture::with_active(|active| active.constant(device, &bytes()))
            .unwrap_or_else(|| Self::upload(device, raw_bytes(values)))
    }

    fn upload(device: Device, bytes: &[MaybeUninit<u8>]) -> Result<Arc<Self>> {
        let buffer = Self::new(device, bytes.len())?;
        if !bytes.is_empty() {
            let _span = tracing::debug_span!("upload", bytes = bytes.len()).entered();
            // SAFETY: the buffer has just been allocated with this length.
            unsafe {
                device.backend().upload(current::raw_stream(device)?, buffer.address, bytes)?
            };
            stats::COUNTERS.bytes_uploaded.add(bytes.len());
        }
        Ok(Arc::new(buffer))
    }

    /// Waits for the current stream, and fills `to` with the bytes from `start` on.
    ///
    /// It fails with this thread's own first fault, or else with a fault in the data's taint that
    /// this thread has not been given yet.
    pub fn download(self: &Arc<Self>, start: usize, to: &mut [MaybeUninit<u8>]) -> Result<()> {
        capture::refuse("a download")?;
        assert!(to.is_empty() || start + to.len() <= self.bytes, "a download runs past its buffer");
        let from = self.acquire_for_reading()? + start as u64;
        let raw_stream = current::raw_stream(self.device)?;
        if to.is_empty() {
            Stream::current_on(self.device).block_until_idle()?;
        } else {
            let _span = tracing::debug_span!("download", bytes = to.len()).entered();
            // SAFETY: the range was checked above.
            unsafe { self.device.backend().download(raw_stream, from, to)? };
            stats::COUNTERS.bytes_downloaded.add(to.len());
        }
        faults::wait_for_faults()?;
        self.taint.get().check()
    }

    /// Copies `len` bytes from `start` on to a new buffer on another device.
    pub fn copy_to(
        self: &Arc<Self>,
        device: Device,
        start: usize,
        len: usize,
    ) -> Result<Arc<Self>> {
        capture::refuse("a move to another device")?;
        let copy = Self::new(device, len)?;
        // SAFETY: the buffer is new.
        unsafe { copy.copy_from(0, self, start, len)? };
        copy.taint.add(&self.taint.get());
        Ok(Arc::new(copy))
    }

    /// Copies `len` bytes of a buffer on any device, from `start` on, to this one at `at`, and waits for the copy.
    /// Reading a GPU's buffer reports faults, as a download does.
    ///
    /// # Safety
    ///
    /// Nobody else can see the bytes that are written, and the current stream is ready to write them.
    pub unsafe fn copy_from(
        &self,
        at: usize,
        source: &Arc<Self>,
        start: usize,
        len: usize,
    ) -> Result<()> {
        if len == 0 {
            return Ok(());
        }
        assert!(
            start + len <= source.bytes && at + len <= self.bytes,
            "a copy runs past its buffer"
        );
        let (to, from) = (self.address + at as u64, source.acquire_for_reading()? + start as u64);
        let stream = current::raw_stream(self.device)?;
        // SAFETY: both ranges were checked. The CPU device's memory is the host's, the source is not written while it
        // is shared, and the caller vouches for the destination.
        unsafe {
            match (source.device.gpu(), self.device.gpu()) {
                (None, _) => {
                    let _span = tracing::debug_span!("upload", bytes = len).entered();
                    self.device.backend().upload(
                        stream,
                        to,
                        std::slice::from_raw_parts(from as _, len),
                    )?;
                    stats::COUNTERS.bytes_uploaded.add(len);
                    Ok(())
                }
                (Some(_), None) => {
                    source.download(start, std::slice::from_raw_parts_mut(to as _, len))
                }
                (Some(peer), Some(gpu)) => {
                    source.download(0, &mut [])?;
                    gpu.copy_from_peer(stream, to, peer, from, len)?;
                    gpu.synchronize_stream(stream)
                }
            }
        }
    }

    pub fn device(&self) -> Device {
        self.device
    }

    pub fn len(&self) -> usize {
        self.bytes
    }

    /// Orders the next work on the current stream after the buffer's last write, and returns its
    /// address.
    #[inline]
    pub fn acquire_for_reading(self: &Arc<Self>) -> Result<u64> {
        let is_steps_own = capture::with_active(|active| active.keep_unless_leased(self));
        if self.lent_number().is_some() && is_steps_own != Some(true) {
            bail!(
                Value,
                "this array belongs to a graph's step, and can be used only within that step and on \
                 its thread; take copies with `Graph::state`"
            );
        }
        self.uses().map_or(Ok(()), |uses| uses.read(self.device)).map(|()| self.address)
    }

    /// The buffer's address. Unlike `acquire_for_reading`, this orders nothing.
    pub fn address(&self) -> usize {
        self.address as usize
    }

    /// Whether the buffer may be written in place, as long as nobody else can see the elements.
    #[inline]
    pub fn is_writable(&self) -> bool {
        match self.origin {
            _ if self.lent_number().is_some() => true,
            _ if capture::is_active() => false,
            Origin::Foreign { is_writable, .. } => is_writable,
            Origin::Pool | Origin::Adopted | Origin::Lent(_) => true,
        }
    }

    /// Returns whether the buffer may be written in place. If so, the next work on the current
    /// stream is ordered after every use so far. Nobody else may be able to see what is written.
    pub fn try_acquire_for_writing(&self) -> bool {
        // The error can be dropped: the caller makes a copy instead, which fails for the same
        // reason.
        self.is_writable() && self.order_for_writing().is_ok()
    }

    /// Orders the next work on the current stream after every use so far.
    pub fn order_for_writing(&self) -> Result<()> {
        self.index_bound.store(0, Relaxed);
        self.passed_check.store(0, Relaxed);
        self.uses().map_or(Ok(()), |uses| uses.write(self.device))
    }

    /// Notes that a new buffer holds `i64` values from 0 to below `bound`. A recording's memory gets no
    /// note, since replays write it unseen.
    pub fn note_index_bound(&self, bound: usize) {
        if matches!(self.origin, Origin::Pool) {
            self.index_bound.store(bound, Relaxed);
        }
    }

    pub fn index_bound(&self) -> Option<usize> {
        Some(self.index_bound.load(Relaxed)).filter(|&bound| bound != 0)
    }

    /// Notes that the buffer's elements, of this type, are all valid indices along an axis of this length.
    pub fn note_passed_check(&self, dtype: DType, extent: usize) {
        if matches!(self.origin, Origin::Pool) && extent <= usize::MAX >> u8::BITS {
            self.passed_check.store(extent << u8::BITS | dtype.position(), Relaxed);
        }
    }

    /// Whether that has been noted since the last write, for an axis that is no longer than this one.
    pub fn has_passed_check(&self, dtype: DType, extent: usize) -> bool {
        let noted = self.passed_check.load(Relaxed);
        noted & usize::from(u8::MAX) == dtype.position()
            && (1..=extent).contains(&(noted >> u8::BITS))
    }

    #[inline]
    fn uses(&self) -> Option<&SharedUses> {
        match &self.origin {
            Origin::Lent(lease) if lease.has_expired() => lease.block.uses.as_ref(),
            _ => self.uses.as_ref(),
        }
    }

    /// Whether the memory belongs to another library or to a recording, so that cupric's allocator
    /// cannot give it away.
    pub fn is_foreign(&self) -> bool {
        !matches!(self.origin, Origin::Pool | Origin::Adopted)
    }

    /// Hands the memory to a caller who will free it, and returns its address. The buffer must have
    /// been acquired for writing.
    pub fn leak(mut self) -> u64 {
        assert!(!self.is_foreign(), "only the pool's memory can change hands");
        self.count_freed();
        self.bytes = 0;
        self.address
    }

    /// Defers the free until after the next wait for the whole GPU. This is for a buffer that was
    /// used on a stream which another library is now capturing, since no stream can be ordered
    /// after that one.
    #[cold]
    fn drop_later(&mut self) {
        let origin = std::mem::replace(&mut self.origin, Origin::Pool);
        let same = Self::from_parts(self.device, (self.address, self.bytes), origin, None);
        self.device.gpu().expect("only a GPU's buffers have uses").drop_after_next_wait(same);
    }

    fn count_freed(&self) {
        self.device.usage().give_back(self.bytes);
        stats::COUNTERS.bytes_freed.add(self.bytes);
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        let last = match self.uses.as_mut().map(SharedUses::finish) {
            Some(None) => return self.drop_later(),
            last => last.flatten(),
        };
        match &mut self.origin {
            Origin::Pool | Origin::Adopted if self.bytes == 0 => {}
            origin @ (Origin::Pool | Origin::Adopted) => {
                let raw_stream = last.map_or(std::ptr::null_mut(), Stream::handle);
                let bytes = matches!(origin, Origin::Pool)
                    .then(|| self.bytes.next_multiple_of(SIZE_ALIGNMENT));
                // SAFETY: the address is from a pool, and this is its only owner. The stream has
                // been ordered after every use.
                unsafe { self.device.backend().free(raw_stream, self.address, bytes) };
                self.count_freed();
            }
            Origin::Lent(_) => {}
            Origin::Foreign { release, .. } => {
                let release = release.take().expect("a buffer is dropped once");
                release(&last.cloned().unwrap_or_else(|| self.device.default_stream()));
            }
        }
    }
}
