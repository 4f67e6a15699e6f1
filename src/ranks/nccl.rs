//! Moves GPUs' data with NCCL. Everything goes as bytes, in groups of sends and receives, so every element type works.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::mem::MaybeUninit;
use std::ptr::null_mut;
use std::sync::Arc;

use super::note::{self, Kind, Note};
use super::world::World;
use super::{Engine, Group, Transfer};
use crate::device::library::engines::NCCL;
use crate::device::{Buffer, Device, Event, RawStream, Stream};
use crate::error::{Result, bail};

pub(crate) const ID_BYTES: usize = 128;
const UINT8: c_int = 1;
const SUCCESS: u32 = 0;
/// A communicator that was made non-blocking answers this until a call has been queued.
const IN_PROGRESS: u32 = 7;

#[repr(C)]
struct UniqueId([u8; ID_BYTES]);

type Handle = *mut c_void;

/// Calls one of NCCL's functions, given each argument with its C type, and gives its status.
macro_rules! status_of {
    ($name:ident($($argument:expr => $type:ty),*)) => {{
        let function: unsafe extern "C" fn($($type),*) -> u32 = NCCL.function(stringify!($name))?;
        NCCL.call(stringify!($name), || function($($argument),*))
    }};
}

/// The same, as a `Result`.
macro_rules! nccl {
    ($name:ident $arguments:tt) => {
        check(stringify!($name), status_of!($name $arguments))
    };
}

fn check(function: &str, status: u32) -> Result<()> {
    if matches!(status, SUCCESS | IN_PROGRESS) {
        return Ok(());
    }
    // SAFETY: this is the function's type, and it gives a static string for any status.
    let cause = unsafe {
        let describe: unsafe extern "C" fn(u32) -> *const c_char =
            NCCL.function("ncclGetErrorString")?;
        CStr::from_ptr(describe(status)).to_string_lossy()
    };
    bail!(
        Communication,
        "NCCL's {function} failed: {cause} (status {status}); NCCL_DEBUG=WARN shows more"
    )
}

/// A communicator of NCCL's, and the transfers that are under way on it.
pub(super) struct Nccl {
    /// Null once it has been aborted.
    handle: Handle,
    is_ours: bool,
    device: Device,
    /// One of the peers, and the event after the transfers once NCCL has queued them on the stream.
    pending: Option<(usize, Stream, Option<Event>)>,
}

// SAFETY: a communicator may be used from any thread, by one at a time.
unsafe impl Send for Nccl {}

impl Nccl {
    pub fn unique_id() -> Result<[u8; ID_BYTES]> {
        let mut id = UniqueId([0; ID_BYTES]);
        // SAFETY: the function fills in an id.
        unsafe { nccl!(ncclGetUniqueId(&mut id => &mut UniqueId))? };
        Ok(id.0)
    }

    /// It waits for the other ranks.
    pub fn join(device: Device, id: [u8; ID_BYTES], rank: usize, size: usize) -> Result<Self> {
        let (mut handle, rank, size) = (null_mut(), rank as c_int, size as c_int);
        device.bind()?;
        // SAFETY: these are the function's parameters, and it takes the current GPU.
        unsafe {
            nccl!(ncclCommInitRank(&mut handle => &mut Handle, size => c_int, UniqueId(id) => UniqueId, rank => c_int))?
        };
        Ok(Self { handle, is_ours: true, device, pending: None })
    }

    /// # Safety
    ///
    /// As for [`Engine::start`].
    pub unsafe fn start(&mut self, sends: &[Transfer], receives: &[Transfer]) -> Result<()> {
        let stream = Stream::current_on(self.device);
        let (handle, raw_stream) = (self.handle, stream.raw_stream()?);
        self.device.bind()?;
        self.pending =
            receives.iter().chain(sends).next().map(|transfer| (transfer.peer, stream, None));
        // SAFETY: these are the functions' parameters, and the caller vouches for the memory.
        unsafe {
            nccl!(ncclGroupStart())?;
            let list = || {
                for send @ &Transfer { len, peer, .. } in sends {
                    nccl!(ncclSend(
                        send.address() as _ => *const c_void, len => usize, UINT8 => c_int, peer as _ => c_int,
                        handle => Handle, raw_stream => RawStream
                    ))?;
                }
                receives.iter().try_for_each(|receive @ &Transfer { len, peer, .. }| {
                    nccl!(ncclRecv(
                        receive.address() as _ => *mut c_void, len => usize, UINT8 => c_int, peer as _ => c_int,
                        handle => Handle, raw_stream => RawStream
                    ))
                })
            };
            // The group is closed even after a failure, since it belongs to the thread.
            list().and(nccl!(ncclGroupEnd()))
        }
    }

    pub fn awaited(&mut self) -> Result<Option<usize>> {
        let Some((peer, stream, event)) = &mut self.pending else { return Ok(None) };
        let mut state = SUCCESS;
        // SAFETY: these are the function's parameters, and the communicator has not been aborted.
        unsafe { nccl!(ncclCommGetAsyncError(self.handle => Handle, &mut state => &mut u32))? };
        check("transfer", state)?;
        if state == SUCCESS && event.is_none() {
            *event = Some(stream.record_untimed()?);
        }
        if !event.as_ref().map_or(Ok(false), Event::is_done)? {
            return Ok(Some(*peer));
        }
        self.pending = None;
        Ok(None)
    }

    /// Stops any transfers, whose kernels would otherwise hold up the stream for ever. It says whether it could.
    pub fn abandon(&mut self) -> bool {
        self.pending.take().is_none_or(|(_, stream, _)| {
            self.abort().and_then(|()| stream.block_until_idle()).is_ok()
        })
    }

    /// Unlike `ncclCommDestroy`, it waits for no other rank.
    fn abort(&mut self) -> Result<()> {
        match std::mem::replace(&mut self.handle, null_mut()) {
            handle if handle.is_null() => Ok(()),
            // SAFETY: the communicator is not used again.
            handle => unsafe { nccl!(ncclCommAbort(handle => Handle)) },
        }
    }
}

impl Drop for Nccl {
    fn drop(&mut self) {
        // At an exit, the driver frees everything.
        if self.is_ours && !crate::device::exit::has_begun() {
            self.abort().ok();
        }
    }
}

/// The engine for a world without MPI, whose notes go through the GPU too. NCCL receives only from a given rank, so a
/// rank's failure or end cannot be announced, and shows as a timeout.
struct NcclAlone {
    nccl: Nccl,
    /// The notes that have been posted, and then the answers that are on their way.
    posted: Vec<Transfer>,
    answers: Vec<Transfer>,
}

impl NcclAlone {
    fn new_answer(&self, note: &Transfer) -> Result<Transfer> {
        Ok(Transfer {
            buffer: Arc::new(Buffer::new(self.nccl.device, note::BYTES)?),
            ..note.clone()
        })
    }
}

impl Engine for NcclAlone {
    fn post(&mut self, peer: usize, note: &Note) -> Result<()> {
        if note.kind == Kind::Call {
            let buffer = Buffer::from_host(self.nccl.device, &note.to_bytes()[..])?;
            self.posted.push(Transfer { peer, buffer, start: 0, len: note::BYTES });
        } else {
            self.abandon();
        }
        Ok(())
    }

    fn poll(&mut self) -> Result<Option<Note>> {
        if self.answers.is_empty() && !self.posted.is_empty() {
            self.answers =
                self.posted.iter().map(|note| self.new_answer(note)).collect::<Result<_>>()?;
            // SAFETY: the uploads have finished, the answers are new, and both are kept until they have moved.
            unsafe { self.nccl.start(&self.posted, &self.answers)? };
        }
        if self.answers.is_empty() || self.nccl.awaited()?.is_some() {
            return Ok(None);
        }
        self.posted.clear();
        let mut bytes = [MaybeUninit::new(0); note::BYTES];
        self.answers.pop().expect("there is one").buffer.download(0, &mut bytes)?;
        // SAFETY: the bytes were initialised.
        Ok(Some(Note::from_bytes(&bytes.map(|byte| unsafe { byte.assume_init() }))))
    }

    unsafe fn start(&mut self, sends: &[Transfer], receives: &[Transfer]) -> Result<()> {
        // SAFETY: the caller vouches for the memory.
        unsafe { self.nccl.start(sends, receives) }
    }

    fn awaited(&mut self) -> Result<Option<usize>> {
        self.nccl.awaited()
    }

    fn abandon(&mut self) -> bool {
        self.nccl.abandon()
    }
}

fn world_of(nccl: Nccl, rank: usize, size: usize) -> Result<Group> {
    let device = nccl.device;
    let engine = Box::new(NcclAlone { nccl, posted: Vec::new(), answers: Vec::new() });
    World::new(rank, size, device, Some(engine)).map(Group::of_world)
}

/// Joins the ranks that have the same id, on the current GPU.
pub(crate) fn join(id: [u8; ID_BYTES], rank: usize, size: usize) -> Result<Group> {
    if rank >= size || c_int::try_from(size).is_err() {
        bail!(Value, "there is no rank {rank} among {size}");
    }
    world_of(Nccl::join(Device::current()?, id, rank, size)?, rank, size)
}

/// # Safety
///
/// The handle is a communicator of the NCCL that is loaded, which outlives the group.
pub(crate) unsafe fn adopt(handle: Handle) -> Result<Group> {
    let [mut rank, mut size, mut ordinal]: [c_int; 3] = [0; 3];
    // SAFETY: these are the functions' parameters, and the caller vouches for the handle.
    unsafe {
        nccl!(ncclCommUserRank(handle => Handle, &mut rank => &mut c_int))?;
        nccl!(ncclCommCount(handle => Handle, &mut size => &mut c_int))?;
        nccl!(ncclCommCuDevice(handle => Handle, &mut ordinal => &mut c_int))?;
    }
    let nccl =
        Nccl { handle, is_ours: false, device: Device::cuda(ordinal as usize)?, pending: None };
    world_of(nccl, rank as usize, size as usize)
}
