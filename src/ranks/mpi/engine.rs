//! The engine for ranks that are processes. MPI carries the notes and the CPU device's data, and NCCL a GPU's.

use std::collections::VecDeque;
use std::ffi::c_int;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::abi::{Communicator, Handle};
use crate::device::lock;
use crate::error::{Result, bail};
use crate::ranks::nccl::Nccl;
use crate::ranks::note::{self, Note};
use crate::ranks::world::GRACE;
use crate::ranks::{Engine, Transfer, pause};

const NOTE_TAG: c_int = 0;
const DATA_TAG: c_int = 1;
/// MPI counts a message's bytes in an `int`, so a longer transfer goes in several.
const MAX_MESSAGE: usize = 1 << 30;

/// Held during each call of MPI, since a process may have several communicators on several threads.
static CALLING: Mutex<()> = Mutex::new(());

/// A world on GPUs gets its NCCL only once it can pass the id round.
pub(super) type SharedNccl = Arc<Mutex<Option<Nccl>>>;

pub(super) struct Processes<H: Handle> {
    comm: Communicator<H>,
    nccl: SharedNccl,
    /// The notes that MPI may still be reading.
    posted: VecDeque<(H, Box<[u8; note::BYTES]>)>,
    /// The transfers that are under way, each with its peer.
    requests: Vec<(H, usize)>,
}

impl<H: Handle> Processes<H> {
    pub fn new(comm: Communicator<H>, nccl: SharedNccl) -> Self {
        Self { comm, nccl, posted: VecDeque::new(), requests: Vec::new() }
    }

    /// Runs calls of MPI, unless the program has finalised it.
    fn calling<R>(&mut self, work: impl FnOnce(&mut Self) -> Result<R>) -> Result<R> {
        let _alone = lock(&CALLING);
        if self.comm.mpi.is_finalised() {
            bail!(Communication, "the program has finalised MPI");
        }
        work(self)
    }

    fn forget_sent_notes(&mut self) -> Result<()> {
        while let Some((request, _)) = self.posted.front_mut()
            // SAFETY: a request is dropped once it is done.
            && unsafe { self.comm.is_done(request)? }
        {
            self.posted.pop_front();
        }
        Ok(())
    }
}

/// The address and length of each message of a transfer.
fn messages(transfer: &Transfer) -> impl Iterator<Item = (*mut u8, usize)> {
    let message =
        |done| ((transfer.address() + done) as *mut u8, MAX_MESSAGE.min(transfer.len - done));
    (0..transfer.len).step_by(MAX_MESSAGE).map(message)
}

impl<H: Handle> Engine for Processes<H> {
    fn post(&mut self, to: usize, note: &Note) -> Result<()> {
        self.calling(|this| {
            let bytes = note.to_bytes();
            // SAFETY: the bytes are kept with the request.
            let request = unsafe { this.comm.send(bytes.as_ptr(), note::BYTES, to, NOTE_TAG)? };
            this.posted.push_back((request, bytes));
            Ok(())
        })
    }

    fn poll(&mut self) -> Result<Option<Note>> {
        self.calling(|this| {
            this.forget_sent_notes()?;
            let mut bytes = [0; note::BYTES];
            Ok(this.comm.try_receive(&mut bytes, NOTE_TAG)?.then(|| Note::from_bytes(&bytes)))
        })
    }

    unsafe fn start(&mut self, sends: &[Transfer], receives: &[Transfer]) -> Result<()> {
        if let Some(nccl) = &mut *lock(&self.nccl) {
            // SAFETY: the caller vouches for the memory.
            return unsafe { nccl.start(sends, receives) };
        }
        // SAFETY: without NCCL the buffers are the CPU device's, and the caller vouches for them.
        self.calling(|Self { comm, requests, .. }| unsafe {
            for receive @ &Transfer { peer, .. } in receives {
                for (data, len) in messages(receive) {
                    requests.push((comm.receive(data, len, peer, DATA_TAG)?, peer));
                }
            }
            for send @ &Transfer { peer, .. } in sends {
                for (data, len) in messages(send) {
                    requests.push((comm.send(data, len, peer, DATA_TAG)?, peer));
                }
            }
            Ok(())
        })
    }

    fn awaited(&mut self) -> Result<Option<usize>> {
        if let Some(nccl) = &mut *lock(&self.nccl) {
            return nccl.awaited();
        }
        self.calling(|Self { comm, requests, .. }| {
            while let Some((request, _)) = requests.last_mut()
                // SAFETY: a request is dropped once it is done.
                && unsafe { comm.is_done(request)? }
            {
                requests.pop();
            }
            Ok(requests.last().map(|&(_, peer)| peer))
        })
    }

    fn abandon(&mut self) -> bool {
        lock(&self.nccl).as_mut().map_or(self.requests.is_empty(), Nccl::abandon)
    }

    fn needs_all_endings(&self) -> bool {
        true
    }

    fn pause(&mut self, waited: Duration) {
        // MPI moves data only while it is being called.
        pause(if self.requests.is_empty() { waited } else { Duration::ZERO });
    }
}

impl<H: Handle> Drop for Processes<H> {
    fn drop(&mut self) {
        let start = Instant::now();
        while !self.posted.is_empty()
            && start.elapsed() < GRACE
            && self.calling(Self::forget_sent_notes).is_ok()
        {
            pause(start.elapsed());
        }
        std::mem::forget(std::mem::take(&mut self.posted));
        // SAFETY: this is the communicator's last use.
        self.calling(|this| unsafe { this.comm.free() }).ok();
    }
}
