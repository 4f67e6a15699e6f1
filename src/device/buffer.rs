//! Owned device memory.

use std::mem::MaybeUninit;

use super::{Device, reports, stats};
use crate::error::{Result, bail};

/// Allocations end on this boundary, so that kernels may read whole aligned words.
const GRANULE: usize = 16;

pub(crate) struct Buffer {
    device: Device,
    address: u64,
    bytes: usize,
}

impl Buffer {
    /// Memory with unspecified contents.
    pub fn new(device: Device, bytes: usize) -> Result<Self> {
        if bytes == 0 {
            return Ok(Self { device, address: 0, bytes });
        }
        let total = device.0.total_memory();
        let fits = bytes <= total;
        let found = if fits { device.0.allocate(bytes.next_multiple_of(GRANULE))? } else { None };
        let Some(address) = found else {
            let stats = stats();
            let held = stats.bytes_allocated.saturating_sub(stats.bytes_freed);
            bail!(
                OutOfMemory,
                "out of memory on {device}: {bytes} bytes are needed, the device has {total} in \
                 all, and arrays hold {held}"
            );
        };
        stats::COUNTERS.bytes_allocated.add(bytes);
        Ok(Self { device, address, bytes })
    }

    pub fn from_host(device: Device, bytes: &[MaybeUninit<u8>]) -> Result<Self> {
        let buffer = Self::new(device, bytes.len())?;
        if !bytes.is_empty() {
            // SAFETY: the buffer has just been allocated with this length.
            unsafe { device.0.upload(buffer.address, bytes)? };
            stats::COUNTERS.bytes_uploaded.add(bytes.len());
        }
        Ok(buffer)
    }

    /// Waits for the device, and fills `to` with the bytes from `start` on.
    pub fn download(&self, start: usize, to: &mut [MaybeUninit<u8>]) -> Result<()> {
        if !to.is_empty() {
            assert!(start + to.len() <= self.bytes, "a download runs past its buffer");
            // SAFETY: the range was checked above.
            unsafe { self.device.0.download(self.address + start as u64, to)? };
            stats::COUNTERS.bytes_downloaded.add(to.len());
        }
        reports::wait_and_deliver(self.device)
    }

    pub fn address(&self) -> u64 {
        self.address
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if self.bytes != 0 {
            // SAFETY: `new` allocated this address with this size, and this is its only owner.
            unsafe { self.device.0.free(self.address, self.bytes.next_multiple_of(GRANULE)) };
            stats::COUNTERS.bytes_freed.add(self.bytes);
        }
    }
}
