//! Ranks, and the messages and bytes that pass between them. Nothing here knows what an array is.
//!
//! | Part | Job |
//! |---|---|
//! | `group` | a numbered set of a world's ranks, and the calls that they make together |
//! | `world` | one rank's end of the connection: matching calls, waiting, and failure |
//! | `note` | the small message with which a rank announces a call, a failure or its end |
//! | `threads`, `mpi/`, `nccl` | the engines |
//!
//! Before any data moves, the ranks concerned swap notes and compare them. All memory has been allocated by then, and
//! the host waits until the data has arrived. So no transfer is ever left on a stream to wait for a rank that has
//! failed, and every wait has a deadline.

mod group;
mod mpi;
mod nccl;
mod note;
mod threads;
mod world;

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use crate::device::Buffer;
use crate::error::Result;

pub(crate) use group::{Call, Group};
pub(crate) use mpi::{adopt as adopt_mpi, world};
pub(crate) use nccl::{adopt as adopt_nccl, join as join_nccl};
use note::Note;
pub(crate) use threads::run as run_threads;

/// Bytes of a buffer that go to a rank, or come from it.
#[derive(Clone)]
pub(crate) struct Transfer {
    pub peer: usize,
    pub buffer: Arc<Buffer>,
    pub start: usize,
    /// It is not 0.
    pub len: usize,
}

impl Transfer {
    fn address(&self) -> usize {
        self.buffer.address() + self.start
    }
}

/// What carries a world's notes and data. No method waits for another rank, and what one rank sends to another
/// arrives in order.
trait Engine: Send {
    fn post(&mut self, to: usize, note: &Note) -> Result<()>;

    /// The next note that has arrived from any rank.
    fn poll(&mut self) -> Result<Option<Note>>;

    /// Starts moving data. Each peer starts the matching transfers, in the same order.
    ///
    /// # Safety
    ///
    /// No device is still writing the buffers, and nobody else can see the bytes that are received.
    unsafe fn start(&mut self, sends: &[Transfer], receives: &[Transfer]) -> Result<()>;

    /// Advances those transfers, and gives a rank that they still wait for.
    fn awaited(&mut self) -> Result<Option<usize>>;

    /// Gives up the transfers, and says whether their buffers may be freed.
    fn abandon(&mut self) -> bool;

    /// Whether a rank must take in every other's last note before it lets go of the engine.
    fn needs_all_endings(&self) -> bool {
        false
    }

    /// Passes a little time, in a wait that has lasted this long.
    fn pause(&mut self, waited: Duration) {
        pause(waited);
    }
}

/// Ranks in step answer within this time, and a sleep would only delay them.
const BUSY_WAIT: Duration = Duration::from_millis(5);
const NAP: Duration = Duration::from_micros(200);

fn pause(waited: Duration) {
    if waited < BUSY_WAIT { thread::yield_now() } else { thread::sleep(NAP) }
}
