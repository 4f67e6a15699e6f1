//! What kernels tell the host: their first fault, and what they print.
//!
//! Each host thread has its own report on each device, laid out in `kernels/cupric/report.cuh`, so
//! it hears only of its own launches. A message there is a site's number and the raw values.

use std::cell::RefCell;
use std::collections::HashMap;
use std::mem::ManuallyDrop;
use std::sync::{LazyLock, PoisonError, RwLock};

use super::order::Uses;
use super::{Device, Scratch, cpu, current, recording, thread_end};
use crate::codegen::{MESSAGE_BYTES, Site};
use crate::dtype::raw_bytes;
use crate::error::{Error, Result};

/// The length of the log, then the fault.
const HEAD_BYTES: usize = 8 + MESSAGE_BYTES;
pub(super) const SIGN_BYTES: usize = 16;
const LOG_BYTES: usize = 1 << 20;

static SITES: LazyLock<RwLock<HashMap<u64, Site>>> = LazyLock::new(Default::default);

thread_local! {
    /// See `thread_end`.
    static REPORTS: RefCell<ManuallyDrop<Vec<Report>>> =
        const { RefCell::new(ManuallyDrop::new(Vec::new())) };
}

pub(super) fn free_all() {
    drop(REPORTS.with_borrow_mut(|reports| std::mem::take(&mut **reports)));
}

struct Report {
    device: Device,
    memory: Scratch,
    uses: Uses,
    /// Whether a launch since it was last read may have written to it.
    is_expected: bool,
}

impl Drop for Report {
    fn drop(&mut self) {
        self.device.default_stream().follow_or_drain(self.uses.finish());
    }
}

/// Makes it possible to read the messages of these sites.
pub(crate) fn register_sites(sites: Vec<Site>) {
    let mut known = SITES.write().unwrap_or_else(PoisonError::into_inner);
    known.extend(sites.into_iter().map(|site| (site.number, site)));
}

/// The same for one site, which is made only if it is new.
pub(crate) fn register_site(number: u64, site: impl FnOnce() -> Site) {
    if !SITES.read().unwrap_or_else(PoisonError::into_inner).contains_key(&number) {
        register_sites(vec![site()]);
    }
}

/// Where a launch from this thread reports. The thread's next wait for a device reads it.
pub(crate) fn report_address(device: Device) -> Result<u64> {
    REPORTS.with_borrow_mut(|reports| {
        let place = match reports.iter().position(|report| report.device == device) {
            Some(place) => place,
            None => {
                reports.push(recording::aside(|| Report::new(device))?);
                thread_end::clean_up_later();
                reports.len() - 1
            }
        };
        let report = &mut reports[place];
        report.is_expected = true;
        report.uses.read(current::stretch(device));
        recording::with_active(|recording| recording.keep_report(report.memory.address()));
        Ok(report.memory.address())
    })
}

/// Waits for this thread's launches that may fault, prints what they printed, and gives their
/// first fault. A recording leaves that for later.
pub(crate) fn wait_for_faults() -> Result<()> {
    if recording::is_active() {
        return Ok(());
    }
    let reported = REPORTS.with_borrow_mut(|reports| {
        reports.iter_mut().filter(|report| report.is_expected).try_for_each(Report::deliver)
    });
    // A thread that has faulted can leave others stuck, so its fault is the one to tell.
    reported.and(cpu::take_fault())
}

/// This thread's report, for a read on the current stream, if a launch may have written to it. If its
/// first [`SIGN_BYTES`] are zeros, none has.
pub(super) fn address_if_expected(device: Device) -> Result<Option<u64>> {
    let is_expected = |report: &Report| report.device == device && report.is_expected;
    let found = REPORTS.with_borrow(|reports| reports.iter().any(is_expected));
    found.then(|| report_address(device)).transpose()
}

/// Forgets what this thread's launches, which have finished, have reported.
pub(super) fn discard() {
    REPORTS.with_borrow_mut(|reports| {
        let expected = reports.iter_mut().filter(|report| report.is_expected);
        // It fails only once the context is lost, which every other call reports.
        expected.for_each(|report| report.is_expected = report.clear().is_err());
    });
    cpu::take_fault().ok();
}

pub(super) fn deliver_after(waited: Result<()>) -> Result<()> {
    waited.and_then(|()| wait_for_faults())
}

impl Report {
    fn new(device: Device) -> Result<Self> {
        // SAFETY: dropping a report puts the default stream after its uses.
        let memory = unsafe { Scratch::new(device, HEAD_BYTES + LOG_BYTES)? };
        let uses = Uses::new(current::stretch(device));
        let report = Self { device, memory, uses, is_expected: false };
        report.clear().map(|()| report)
    }

    fn clear(&self) -> Result<()> {
        let (queue, zeros) = (current::queue(self.device), raw_bytes(&[0u8; HEAD_BYTES]));
        // SAFETY: a report starts with its head.
        unsafe { self.device.backend().upload(queue, self.memory.address(), zeros) }
    }

    fn read(&self, start: usize, len: usize) -> Result<Vec<u8>> {
        let (queue, from) = (current::queue(self.device), self.memory.address() + start as u64);
        // SAFETY: the callers stay within the head and the log.
        unsafe { self.device.backend().download_vec(queue, from, len) }
    }

    fn deliver(&mut self) -> Result<()> {
        self.is_expected = false;
        self.uses.write(current::stretch(self.device));
        let head = self.read(0, HEAD_BYTES)?;
        let (logged, fault) = (word(&head) as usize, &head[8..]);
        if logged == 0 && word(fault) == 0 {
            return Ok(());
        }
        let log = self.read(HEAD_BYTES, logged.min(LOG_BYTES))?;
        self.clear()?;
        let mut rest = &log[..];
        while let Some((_, text, after)) = read_message(rest) {
            print!("{text}");
            rest = after;
        }
        if logged > LOG_BYTES {
            eprintln!(
                "cupric: kernels printed over 1 MiB of values between waits; the rest is lost"
            );
        }
        read_message(fault)
            .map_or(Ok(()), |(site, text, _)| Err(Error::new(site.kind, text).at(site.call)))
    }
}

fn word(bytes: &[u8]) -> u64 {
    bytes.first_chunk().map_or(0, |word| u64::from_le_bytes(*word))
}

fn read_message(bytes: &[u8]) -> Option<(Site, String, &[u8])> {
    let site = SITES.read().unwrap_or_else(PoisonError::into_inner).get(&word(bytes))?.clone();
    let (values, rest) = bytes[8..].split_at_checked(site.bytes)?;
    let text = format!("{}{}", site.heading, (site.render)(values));
    Some((site, text, rest))
}
