//! Joining the processes that a launcher has started, and leaving them when this one exits.

mod abi;
mod engine;

use std::ffi::{c_int, c_void};
use std::sync::OnceLock;
use std::time::Duration;

use super::nccl::{ID_BYTES, Nccl};
use super::world::{GRACE, World};
use super::{Call, Group};
use crate::device::library::engines::{self, Launch, NCCL};
use crate::device::{Device, Library, lock};
use crate::error::{Result, bail, error};
use abi::{Communicator, Constants, Handle, Mpi};
use engine::{Processes, SharedNccl};

/// What the process must do as it exits, if it is cupric that initialised MPI.
struct Farewell {
    /// A forked child inherits the exit handler, but is no rank.
    process: u32,
    group: Group,
    finalise: Box<dyn Fn() + Send + Sync>,
}

static FAREWELL: OnceLock<Farewell> = OnceLock::new();

unsafe extern "C" {
    /// glibc's `atexit` for a handler that gets the exit status.
    fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
}

/// Tells the other ranks that this one has ended, and finalises MPI once they all have. After a failure it waits only
/// briefly, and an exit without finalising has the launcher stop the others.
extern "C" fn say_farewell(status: c_int, _: *mut c_void) {
    let Some(farewell) = FAREWELL.get().filter(|farewell| farewell.process == std::process::id())
    else {
        return;
    };
    // Another thread may be in a call, and would never let go.
    let Ok(mut link) = farewell.group.world().link.try_lock() else { return };
    let patience = if status != 0 || link.has_failed() { GRACE } else { Duration::MAX };
    link.end(&format!("has exited with status {status}"));
    if link.wait_for_endings(patience) {
        (farewell.finalise)();
    }
}

/// The ranks that the launcher has started, or this process alone.
pub(crate) fn world() -> Result<Group> {
    static WORLD: OnceLock<Result<Group>> = OnceLock::new();
    let join = || {
        let Some(launch) = Launch::detect().filter(|launch| launch.size != Some(1)) else {
            return World::new(0, 1, Device::current()?, None).map(Group::of_world);
        };
        let variable = launch.variable;
        let library = engines::mpi().map_err(|cause| {
            error!(
                Setup,
                "a launcher started this process, as {variable} shows, but there is {cause}"
            )
        })?;
        // SAFETY: with no handle, the constant for the world is used.
        let group = unsafe { connect(library, None)? };
        if let Some(size) = launch.size.filter(|&size| size != group.size()) {
            bail!(
                Setup,
                "the launcher started {size} ranks, as {variable} shows, but the MPI at {} has joined {}; set CUPRIC_MPI \
                 to the launcher's own library",
                library.describe()?,
                group.size()
            );
        }
        Ok(group)
    };
    WORLD.get_or_init(join).clone()
}

/// # Safety
///
/// The handle is a communicator of the MPI that the program has loaded.
pub(crate) unsafe fn adopt(handle: usize) -> Result<Group> {
    let library = engines::loaded_mpi().map_or_else(engines::mpi, Ok)?;
    // SAFETY: the caller vouches for the handle.
    unsafe { connect(library, Some(handle)) }
}

/// # Safety
///
/// A handle is a communicator of this library.
unsafe fn connect(library: &Library, handle: Option<usize>) -> Result<Group> {
    let constants = Constants::of(library)?;
    let (original, may_initialise) = (handle.unwrap_or(constants.comm_world), handle.is_none());
    // SAFETY: the constants are the library's, and say what its handles are.
    unsafe {
        match constants.has_pointer_handles {
            true => connect_to(Mpi::<usize>::new(library, constants)?, original, may_initialise),
            false => connect_to(Mpi::<c_int>::new(library, constants)?, original, may_initialise),
        }
    }
}

/// # Safety
///
/// `original` is a communicator of this MPI, once that has been initialised.
unsafe fn connect_to<H: Handle + Sync>(
    mpi: Mpi<H>,
    original: usize,
    may_initialise: bool,
) -> Result<Group> {
    let is_ours = !mpi.is_initialised();
    if mpi.is_finalised() || is_ours && !may_initialise {
        bail!(Setup, "the program has not initialised MPI, or has finalised it");
    }
    // SAFETY: MPI is initialised once, and the caller vouches for the communicator. The engine has MPI to itself
    // during each call, and first asks whether it has been finalised.
    let comm = unsafe {
        if is_ours {
            mpi.initialise()?;
        }
        Communicator::duplicate(mpi, original)?
    };
    let (rank, size, nccl) = (comm.rank, comm.size, SharedNccl::default());
    let device = Device::of_local_rank(comm.local_rank)?;
    let engine = Box::new(Processes::new(comm, nccl.clone()));
    let group = Group::of_world(World::new(rank, size, device, Some(engine))?);
    if is_ours {
        // SAFETY: the handler has dropped the world's engine by then.
        let finalise = Box::new(move || _ = unsafe { mpi.finalise() });
        FAREWELL.get_or_init(|| Farewell {
            process: std::process::id(),
            group: group.clone(),
            finalise,
        });
        // SAFETY: the handler does not unwind, and runs before those that MPI has registered.
        unsafe { on_exit(say_farewell, std::ptr::null_mut()) };
    }
    let kind = if device.is_gpu() { "a GPU" } else { "the CPU device" };
    let call = Call::new(format!("the start of a communicator on {kind}"), ());
    if device.is_gpu() && size > 1 {
        // NCCL's start has no deadline, so every rank first shows that it has the library.
        let id = group.agree(
            &call,
            if rank == 0 {
                Nccl::unique_id()
            } else {
                NCCL.load_for(device).map(|()| [0; ID_BYTES])
            },
        )?;
        let id = group.share(&call, &id)?[0][..].try_into().expect("rank 0 gives the id");
        *lock(&nccl) = Some(group.agree(&call, Nccl::join(device, id, rank, size))?);
    } else {
        group.share(&call, &[])?;
    }
    Ok(group)
}
