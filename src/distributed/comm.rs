//! The communicator, and the ways to get one.

use std::ffi::c_void;
use std::fmt;
use std::time::Duration;

use crate::device::Device;
use crate::error::{CallSite, Result};
use crate::ranks::{self, Call, Group};

/// A communicator: a set of ranks, each with a device, as one of them sees it.
///
/// All its ranks must make the same calls on it, and do the same to the arrays that are split over it, in the same
/// order. A clone is the same communicator.
///
/// # Errors
///
/// Any call that communicates returns a [`Communication`](crate::ErrorKind::Communication) error if another rank has
/// failed or ended, is making a different call, or does not answer within [the timeout](Self::set_timeout). The
/// communicator is then broken, with all that share its world, and every later call fails at once.
///
/// ```
/// use cupric::{self as cp, distributed::Comm};
///
/// let comm = Comm::world()?;
/// let x = comm.split(cp::iota(100), 0)?;
/// let total = x.sum(..).item()?; // every rank takes part
/// if comm.rank() == 0 {
///     println!("{total} from {} ranks, the first on {}", comm.size(), comm.device());
/// }
/// comm.barrier()?;
/// # assert_eq!(total, 4950);
/// # Ok::<(), cp::Error>(())
/// ```
#[derive(Clone)]
pub struct Comm {
    pub(super) group: Group,
}

impl Comm {
    /// The processes that `mpiexec` or `srun` has started. A process that was started alone is a world of one, and needs
    /// no library.
    ///
    /// The ranks on each machine take its GPUs in turn, unless `CUPRIC_DEVICE` names a device. Each one's becomes its
    /// process's default device, so call this before making any array. The first call waits for all the ranks, and later
    /// ones give the same communicator. It initialises MPI unless the program has, and then finalises it at the exit.
    ///
    /// See [`Comm`] for an example.
    ///
    /// # Errors
    ///
    /// `Setup` if a launcher started the process and its MPI cannot be loaded, or if there are several ranks on GPUs and no
    /// NCCL.
    #[track_caller]
    pub fn world() -> Result<Self> {
        Self::new("Comm::world", ranks::world)
    }

    /// Runs `work` on a thread for each device, and gives the results in the ranks' order. A device may be listed more
    /// than once. Each rank has its device as the current one, and a stream of its own. It needs neither MPI nor NCCL,
    /// and waits for all the ranks.
    ///
    /// See [the module](super) for an example.
    ///
    /// # Errors
    ///
    /// The error of the rank that failed first. If that one panicked, it is a `Communication` error with the rank and the
    /// panic's message. It is a `Value` error if there are no devices.
    #[track_caller]
    pub fn threads<R: Send>(
        devices: &[Device],
        work: impl Fn(&Self) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        ranks::run_threads(devices, &|group| work(&Self { group }))
    }

    /// The ranks of a communicator of the program's own MPI. `handle` is the `MPI_Comm` as an integer, and is duplicated,
    /// so the program's messages never meet cupric's. Devices are chosen as for [`world`](Self::world). It waits for all
    /// the ranks.
    ///
    /// ```no_run
    /// # let handle = 0;
    /// // With the `mpi` crate, the handle is `world.as_raw().0 as usize`.
    /// // SAFETY: it is a communicator, and only this thread calls MPI.
    /// let comm = unsafe { cupric::distributed::Comm::from_mpi(handle)? };
    /// # Ok::<(), cupric::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// `Setup` if MPI has not been initialised, or as for `world`.
    ///
    /// # Safety
    ///
    /// The handle is a communicator of the MPI that the process has loaded. Its level of thread support allows calls from
    /// the threads that use the result, beside any that the program makes.
    #[track_caller]
    pub unsafe fn from_mpi(handle: usize) -> Result<Self> {
        // SAFETY: the caller vouches for the handle.
        Self::new("Comm::from_mpi", || unsafe { ranks::adopt_mpi(handle) })
    }

    /// The ranks of the program's own `ncclComm_t`, on its GPUs. It needs no MPI, and does not wait. Without MPI, another
    /// rank's failure shows only as a timeout, after which cupric aborts the communicator.
    ///
    /// See [`from_nccl_id`](Self::from_nccl_id) for an example of the other way to use NCCL alone.
    ///
    /// # Errors
    ///
    /// `Setup` if NCCL cannot be loaded.
    ///
    /// # Safety
    ///
    /// The handle is a communicator of the NCCL that the process has loaded. It outlives the result and its arrays, is not
    /// used during their calls, and is not used or destroyed after one of those has failed with a `Communication` error.
    #[track_caller]
    pub unsafe fn from_nccl(handle: *mut c_void) -> Result<Self> {
        // SAFETY: the caller vouches for the handle.
        Self::new("Comm::from_nccl", || unsafe { ranks::adopt_nccl(handle) })
    }

    /// Joins the ranks that have the same `ncclUniqueId`, on the current GPU. It needs no MPI, and waits for all the ranks,
    /// with no deadline. Without MPI, another rank's failure shows only as a timeout.
    ///
    /// ```no_run
    /// # let (id, rank, size) = ([0; 128], 0, 2);
    /// // One rank has called `ncclGetUniqueId`, and the program has passed the id to the others.
    /// let comm = cupric::distributed::Comm::from_nccl_id(id, rank, size)?;
    /// # Ok::<(), cupric::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// `Value` unless `rank` is below `size`, `Device` if the current device is no GPU, and `Setup` if NCCL cannot be loaded.
    #[track_caller]
    pub fn from_nccl_id(id: [u8; 128], rank: usize, size: usize) -> Result<Self> {
        Self::new("Comm::from_nccl_id", || ranks::join_nccl(id, rank, size))
    }

    #[track_caller]
    fn new(name: &str, make: impl FnOnce() -> Result<Group>) -> Result<Self> {
        CallSite::here(name).run(make).map(|group| Self { group })
    }

    /// This rank's number, from 0. See [`Comm`] for an example.
    pub fn rank(&self) -> usize {
        self.group.rank()
    }

    /// The number of ranks. See [`Comm`] for an example.
    pub fn size(&self) -> usize {
        self.group.size()
    }

    /// The device that holds this rank's parts. See [`Comm`] for an example.
    pub fn device(&self) -> Device {
        self.group.device()
    }

    /// Sets how long this rank waits for another before it gives up, on all the communicators of its world. It is 300 s by
    /// default, or `CUPRIC_TIMEOUT` seconds. See [`subgroup`](Self::subgroup) for an example.
    pub fn set_timeout(&self, timeout: Duration) {
        self.group.set_timeout(timeout);
    }

    /// The communicator of the ranks that give the same `colour`, numbered in their order here: MPI's `Comm_split`. It waits
    /// for all the ranks.
    ///
    /// ```
    /// use cupric::{Device, distributed::Comm};
    ///
    /// let sizes = Comm::threads(&[Device::current()?; 3], |comm| {
    ///     comm.set_timeout(std::time::Duration::from_secs(60));
    ///     Ok(comm.subgroup(comm.rank() % 2)?.size())
    /// })?;
    /// assert_eq!(sizes, [2, 1, 2]);
    /// # Ok::<(), cupric::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Those of any call that [communicates](Comm#errors).
    #[track_caller]
    pub fn subgroup(&self, colour: usize) -> Result<Self> {
        Self::new("subgroup", || self.group.subgroup(colour))
    }

    /// Waits until every rank has called this, and has finished the work on its current stream.
    ///
    /// See [`Comm`] for an example.
    ///
    /// # Errors
    ///
    /// Those of any call that [communicates](Comm#errors), and the fault of an earlier kernel.
    #[track_caller]
    pub fn barrier(&self) -> Result<()> {
        self.call("barrier", || {
            self.or_break(crate::Stream::current()?.synchronize())?;
            self.group.share(&Call::new("`barrier`".into(), ()), &[]).map(drop)
        })
    }

    /// Runs a method's work on this rank's device, and blames the user's call for any error.
    #[track_caller]
    pub(super) fn call<R>(&self, name: &str, work: impl FnOnce() -> Result<R>) -> Result<R> {
        CallSite::here(name).run(|| self.device().scope(work))
    }

    /// The outcome of what this rank does by itself within a call. If that fails the others would wait, so they are told.
    pub(super) fn or_break<R>(&self, outcome: Result<R>) -> Result<R> {
        outcome.inspect_err(|error| self.group.fail(error))
    }
}

impl fmt::Debug for Comm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Comm(rank {} of {}, on {})", self.rank(), self.size(), self.device())
    }
}
