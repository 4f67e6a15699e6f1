//! The device memory in which kernels leave their faults and printing. `kernels/cupric/report.cuh`
//! has the same layout.

use std::sync::Mutex;

use super::sites;
use crate::codegen::MESSAGE_BYTES;
use crate::device::sync::current;
use crate::device::sync::order::Uses;
use crate::device::{Device, UntrackedBuffer, lock};
use crate::dtype::raw_bytes;
use crate::error::{Error, Result};

/// The number of faults that a report can hold. Launches whose numbers differ by a multiple of this
/// share a slot, and so its one message.
const SLOTS: u32 = 1024;
/// The header holds the length of the log, and whether there is a fault. If it is all zeros,
/// nothing has been reported.
pub(in crate::device) const HEADER_BYTES: usize = 16;
/// Each slot's claim holds the lowest and the highest number of a launch that faulted. The lowest
/// is stored as its bitwise complement, so that 0 means none.
const CLAIM_BYTES: usize = 8 * SLOTS as usize;
const MESSAGES_START: usize = HEADER_BYTES + CLAIM_BYTES;
const LOG_START: usize = MESSAGES_START + SLOTS as usize * MESSAGE_BYTES;
const LOG_BYTES: usize = 1 << 20;

/// A kernel's `Report` parameter is one word. Its low bits, this many, hold the launch's number,
/// and the rest hold the report's address divided by `ALIGNMENT`.
const LAUNCH_BITS: u32 = 24;
pub(super) const LAST_LAUNCH: u32 = (1 << LAUNCH_BITS) - 1;
const ALIGNMENT: usize = 1 << 16;

/// The fault in one slot. Launches `first` and `last` faulted, and so may any between them that
/// share the slot.
#[derive(Clone)]
pub(super) struct Fault {
    pub first: u32,
    pub last: u32,
    pub error: Error,
}

impl Fault {
    /// The first launch in a range that this fault may belong to.
    pub fn first_within(&self, (first, last): (u32, u32)) -> Option<u32> {
        let launch = self.first + first.saturating_sub(self.first).next_multiple_of(SLOTS);
        (launch <= last.min(self.last)).then_some(launch)
    }
}

/// One thread's report on one device. It holds a header, the slots' claims, their messages, and the
/// log of what kernels have printed.
pub(super) struct Report {
    pub device: Device,
    pub address: u64,
    uses: Mutex<Uses>,
    _memory: UntrackedBuffer,
}

impl Report {
    pub fn new(device: Device) -> Result<Self> {
        // SAFETY: dropping a report orders the default stream after its uses.
        let memory = unsafe { UntrackedBuffer::new(device, ALIGNMENT + LOG_START + LOG_BYTES)? };
        let address = memory.address().next_multiple_of(ALIGNMENT as u64);
        let uses = Mutex::new(Uses::new(current::segment(device)));
        let report = Self { device, address, uses, _memory: memory };
        // Messages are downloaded with the gaps between them, which initcheck would report.
        report.zero(LOG_START).map(|()| report)
    }

    /// The word that a kernel takes as its `Report` parameter.
    pub fn parameter(&self, launch: u32) -> u64 {
        (self.address / ALIGNMENT as u64) << LAUNCH_BITS | u64::from(launch)
    }

    /// Notes that the next work on the current stream uses the report.
    pub fn note_use(&self) -> Result<()> {
        lock(&self.uses).read(current::segment(self.device))
    }

    /// Orders the next work on the current stream after all uses of the report.
    pub fn order_after_uses(&self) -> Result<()> {
        lock(&self.uses).write(current::segment(self.device))
    }

    /// Whether all uses of the report are known to have finished. It does not wait.
    pub fn is_idle(&self) -> bool {
        lock(&self.uses).are_known_done()
    }

    /// Clears the header and the claims.
    pub fn clear(&self) -> Result<()> {
        self.zero(MESSAGES_START)
    }

    fn zero(&self, len: usize) -> Result<()> {
        let (raw_stream, zeros) = (current::raw_stream(self.device)?, vec![0u8; len]);
        // SAFETY: the callers stay within the report.
        unsafe { self.device.backend().upload(raw_stream, self.address, raw_bytes(&zeros)) }
    }

    /// Waits for the current stream, and returns the faults so far and the number of bytes that
    /// kernels have tried to log.
    pub fn read_faults(&self) -> Result<(Vec<Fault>, usize)> {
        let header: [u64; 2] = bytemuck::pod_read_unaligned(&self.read(0, HEADER_BYTES)?);
        let (logged, has_fault) = (header[0] as usize, header[1] != 0);
        if !has_fault {
            return Ok((Vec::new(), logged));
        }
        let claims: Vec<[u32; 2]> =
            bytemuck::pod_collect_to_vec(&self.read(HEADER_BYTES, CLAIM_BYTES)?);
        let used = claims.iter().rposition(|&[lowest, _]| lowest != 0).map_or(1, |last| last + 1);
        let messages = self.read(MESSAGES_START, used * MESSAGE_BYTES)?;
        let slots = claims.into_iter().zip(messages.chunks(MESSAGE_BYTES));
        let faults = slots.filter(|([lowest, _], _)| *lowest != 0).map(|(claim, message)| {
            let (first, last) = (!claim[0], claim[1]);
            Fault { first, last: last.max(first), error: sites::fault_of(message) }
        });
        Ok((faults.collect(), logged))
    }

    /// Downloads the log. It waits for the current stream, unless nothing was logged.
    pub fn read_log(&self, logged: usize) -> Result<Log> {
        let messages =
            if logged == 0 { Vec::new() } else { self.read(LOG_START, logged.min(LOG_BYTES))? };
        Ok(Log { messages, is_cut_short: logged > LOG_BYTES })
    }

    fn read(&self, start: usize, len: usize) -> Result<Vec<u8>> {
        let raw_stream = current::raw_stream(self.device)?;
        let from = self.address + start as u64;
        // SAFETY: the callers stay within the report.
        unsafe { self.device.backend().download_vec(raw_stream, from, len) }
    }
}

impl Drop for Report {
    fn drop(&mut self) {
        self.device.default_stream().wait_for_stream_or_block(lock(&self.uses).finish());
    }
}

/// What kernels have printed.
pub(super) struct Log {
    messages: Vec<u8>,
    is_cut_short: bool,
}

impl Log {
    pub fn print(&self) {
        sites::print(&self.messages);
        if self.is_cut_short {
            eprintln!(
                "cupric: kernels printed over 1 MiB of values between waits; the rest is lost"
            );
        }
    }
}
