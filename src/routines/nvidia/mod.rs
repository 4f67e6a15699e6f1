//! What the calls to cuBLAS, cuSOLVER and cuFFT share: their objects, and the causes of their
//! failures.

pub(super) mod cublas;

use crate::device::{Device, Queue, Stream, refuse_while_recording};
use crate::error::{Error, ErrorKind, Result};

/// An object of a library's, which is destroyed when this is dropped.
pub(super) struct Owned<Table: 'static, Raw: Copy> {
    pub raw: Raw,
    pub table: &'static Table,
    destroy: unsafe fn(&Table, Raw) -> Result<()>,
}

// SAFETY: the libraries' objects may be used by any one thread at a time.
unsafe impl<Table: Sync, Raw: Copy> Send for Owned<Table, Raw> {}

impl<Table, Raw: Copy + Default> Owned<Table, Raw> {
    /// # Safety
    /// `create` writes a new object through its argument, which `destroy` takes. The GPU's context
    /// is current now, and when this is dropped.
    pub unsafe fn new(
        table: &'static Table,
        create: unsafe fn(&Table, *mut Raw) -> Result<()>,
        destroy: unsafe fn(&Table, Raw) -> Result<()>,
    ) -> Result<Self> {
        let mut raw = Raw::default();
        // SAFETY: the caller vouches for the function.
        unsafe { create(table, &raw mut raw)? };
        Ok(Self { raw, table, destroy })
    }
}

impl<Table, Raw: Copy> Drop for Owned<Table, Raw> {
    fn drop(&mut self) {
        // SAFETY: `new` made the object, and this is its only owner.
        unsafe { (self.destroy)(self.table, self.raw).ok() };
    }
}

/// Lends what a library keeps for the current stream, which `make` builds on first use.
pub(super) fn with_state<S: Send + 'static, R>(
    make: impl Fn(Queue) -> Result<S>,
    work: impl FnOnce(&mut S) -> Result<R>,
) -> Result<R> {
    let device = Device::current()?;
    let make = |queue| with_room(device, || make(queue));
    device
        .with_stream_state(make, work)
        .map_err(|error| fault_behind(&error, device).unwrap_or(error))
}

/// Makes a handle or a plan. These take memory that is not the pool's, so after a failure the pool
/// is emptied for a second try.
pub(super) fn with_room<R>(device: Device, make: impl Fn() -> Result<R>) -> Result<R> {
    match make() {
        Err(error) if is_vague(&error) && device.release_memory().is_ok() => make(),
        outcome => outcome,
    }
}

/// The libraries have no status for a faulted context, but the driver has.
fn fault_behind(error: &Error, device: Device) -> Option<Error> {
    let may_wait = is_vague(error) && refuse_while_recording("a wait").is_ok();
    let waited = may_wait.then(|| Stream::current_on(device).drain())?;
    waited.err().filter(|cause| cause.kind() == ErrorKind::Fault)
}

/// A full or faulted GPU comes back as one of several statuses, such as `NOT_INITIALIZED` and
/// `INTERNAL_ERROR`.
fn is_vague(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::Device | ErrorKind::OutOfMemory)
}
