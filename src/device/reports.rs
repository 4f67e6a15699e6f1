//! What kernels tell the host: their first fault, and what they print.
//!
//! Each host thread has its own report in device memory, laid out in `kernels/cupric/report.cuh`, so
//! it hears only of its own launches. A message there is a site's number and the raw values.

use std::cell::Cell;
use std::collections::HashMap;
use std::sync::{LazyLock, PoisonError, RwLock};

use super::Device;
use crate::codegen::{MESSAGE_BYTES, Site};
use crate::dtype::raw_bytes;
use crate::error::{Error, Result, error};

/// The length of the log, then the fault.
const HEAD_BYTES: usize = 8 + MESSAGE_BYTES;
const LOG_BYTES: usize = 1 << 20;

static SITES: LazyLock<RwLock<HashMap<u64, Site>>> = LazyLock::new(Default::default);

thread_local! {
    // These two outlive every destructor, which may still launch.
    static ADDRESS: Cell<u64> = const { Cell::new(0) };
    static IS_EXPECTED: Cell<bool> = const { Cell::new(false) };
    static OWNER: Owner = const { Owner };
}

struct Owner;

impl Drop for Owner {
    fn drop(&mut self) {
        if let (Ok(device), address @ 1..) = (Device::current(), ADDRESS.take()) {
            IS_EXPECTED.set(false);
            // SAFETY: `report_address` allocated it, and this thread has forgotten it.
            unsafe { device.0.free(address, HEAD_BYTES + LOG_BYTES) };
        }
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

/// Where a launch from this thread reports. The thread's next wait for the device reads it.
pub(crate) fn report_address(device: Device) -> Result<u64> {
    if ADDRESS.get() == 0 {
        let address = device.0.allocate(HEAD_BYTES + LOG_BYTES)?;
        let address = address.ok_or_else(|| error!(OutOfMemory, "{device} has not 1 MiB free"))?;
        clear(device, address)?;
        ADDRESS.set(address);
        OWNER.try_with(|_| ()).ok();
    }
    IS_EXPECTED.set(true);
    Ok(ADDRESS.get())
}

fn clear(device: Device, address: u64) -> Result<()> {
    // SAFETY: a report starts with its head.
    unsafe { device.0.upload(address, raw_bytes(&[0u8; HEAD_BYTES])) }
}

/// Waits for the device, prints what this thread's launches printed, and gives their first fault.
pub(super) fn wait_and_deliver(device: Device) -> Result<()> {
    if !IS_EXPECTED.take() {
        return device.0.synchronize();
    }
    let address = ADDRESS.get();
    // SAFETY: the report holds the head.
    let head = unsafe { device.0.download_vec(address, HEAD_BYTES)? };
    let (logged, fault) = (word(&head) as usize, &head[8..]);
    if logged != 0 || word(fault) != 0 {
        // SAFETY: the log follows the head.
        let log =
            unsafe { device.0.download_vec(address + HEAD_BYTES as u64, logged.min(LOG_BYTES))? };
        clear(device, address)?;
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
    }
    // A thread that has faulted can leave others stuck, so its fault is the one to tell.
    let waited = device.0.synchronize();
    read_message(fault)
        .map_or(waited, |(site, text, _)| Err(Error::new(site.kind, text).at(site.call)))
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
