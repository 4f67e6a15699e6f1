//! A numbered set of a world's ranks, and the calls that they make together.

use std::hash::{BuildHasher, Hash};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use rustc_hash::FxBuildHasher;

use super::Transfer;
use super::note::{MAX_PAYLOAD, Note};
use super::world::World;
use crate::device::{Device, Stream, count_traffic, lock, refuse_while_recording};
use crate::error::{Error, Result, bail};

/// Ranks are numbered within the group. Only errors name them as the world does.
#[derive(Clone)]
pub(crate) struct Group(Arc<Members>);

struct Members {
    world: Arc<World>,
    /// Each member's rank in the world.
    ranks: Vec<usize>,
    rank: usize,
    /// The same on all its ranks.
    id: u64,
    calls: AtomicU64,
}

/// Something that several ranks do together.
pub(crate) struct Call {
    /// It follows "rank 0 is in".
    text: String,
    /// A hash of all that the ranks must agree on.
    fingerprint: u64,
    /// Whether the whole group makes the call, and counts it.
    is_collective: bool,
}

impl Call {
    /// A call of the whole group, whose ranks must agree on the text and on the details.
    pub fn new(text: String, details: impl Hash) -> Self {
        Self { fingerprint: FxBuildHasher.hash_one((&text, details)), text, is_collective: true }
    }

    /// A call that only some pairs of ranks make, and describe each in its own way.
    pub fn between_pairs(text: String, details: impl Hash) -> Self {
        Self { fingerprint: FxBuildHasher.hash_one(details), text, is_collective: false }
    }
}

impl Group {
    pub(super) fn of_world(world: Arc<World>) -> Self {
        let (ranks, rank) = ((0..world.size).collect(), world.rank);
        Self(Arc::new(Members { world, ranks, rank, id: 0, calls: AtomicU64::new(0) }))
    }

    pub(super) fn world(&self) -> &World {
        &self.0.world
    }

    pub fn rank(&self) -> usize {
        self.0.rank
    }

    pub fn size(&self) -> usize {
        self.0.ranks.len()
    }

    pub fn device(&self) -> Device {
        self.world().device
    }

    pub fn set_timeout(&self, timeout: Duration) {
        *lock(&self.world().timeout) = timeout;
    }

    /// How many calls the whole group has made, which tells apart the arrays that those give.
    pub fn calls(&self) -> u64 {
        self.0.calls.load(Relaxed)
    }

    /// Breaks the world, since this rank cannot take its part in a call that the others may have begun.
    pub fn fail(&self, error: &Error) {
        lock(&self.world().link).fail(error);
    }

    /// The group of the ranks that give the same colour, in their order in this one.
    pub fn subgroup(&self, colour: usize) -> Result<Self> {
        let colours = self.share(&Call::new("`subgroup`".into(), ()), &colour.to_le_bytes())?;
        let same =
            Vec::from_iter((0..self.size()).filter(|&rank| colours[rank] == colour.to_le_bytes()));
        Ok(Self(Arc::new(Members {
            world: self.0.world.clone(),
            ranks: same.iter().map(|&rank| self.0.ranks[rank]).collect(),
            rank: same.partition_point(|&rank| rank < self.rank()),
            id: FxBuildHasher.hash_one((self.0.id, self.calls(), colour)),
            calls: AtomicU64::new(0),
        })))
    }

    /// Waits until some other ranks have come to the same call, and swaps a payload with each.
    pub fn meet(
        &self,
        call: &Call,
        peers: &[usize],
        payload: impl Fn(usize) -> Vec<u8>,
    ) -> Result<Vec<Vec<u8>>> {
        refuse_while_recording("communication between ranks")?;
        let note = Note {
            from: self.world().rank,
            group: self.0.id,
            number: if call.is_collective { self.0.calls.fetch_add(1, Relaxed) + 1 } else { 0 },
            fingerprint: call.fingerprint,
            text: call.text.clone(),
            ..Note::default()
        };
        let payloads = peers.iter().map(|&peer| payload(peer)).collect();
        let peers = Vec::from_iter(peers.iter().map(|&peer| self.0.ranks[peer]));
        Ok(self
            .world()
            .swap(&peers, payloads, &note)?
            .into_iter()
            .map(|note| note.payload)
            .collect())
    }

    /// Waits until every rank has come to the same call, and gives the payload of each.
    pub fn share(&self, call: &Call, payload: &[u8]) -> Result<Vec<Vec<u8>>> {
        let others = Vec::from_iter((0..self.size()).filter(|&rank| rank != self.rank()));
        let mut payloads = self.meet(call, &others, |_| payload.into())?;
        payloads.insert(self.rank(), payload.into());
        Ok(payloads)
    }

    /// The outcome of something that each rank has done by itself, which is an error on all if it is on any. The world
    /// is not broken by it.
    pub fn agree<T>(&self, call: &Call, outcome: Result<T>) -> Result<T> {
        let message = outcome.as_ref().map_or_else(ToString::to_string, |_| String::new());
        let messages = self.share(call, &message.as_bytes()[..message.len().min(MAX_PAYLOAD)]);
        let (value, messages) = (outcome?, messages?);
        if let Some(rank) = messages.iter().position(|message| !message.is_empty()) {
            bail!(
                Communication,
                "rank {} has failed: {}",
                self.0.ranks[rank],
                String::from_utf8_lossy(&messages[rank])
            );
        }
        Ok(value)
    }

    /// Sends and receives bytes once the ranks concerned agree, and waits for them. The work that wrote the buffers,
    /// and all that is on the current stream, finishes first.
    ///
    /// # Safety
    ///
    /// Nobody else can see the bytes that are received, and ranks whose calls agree list matching transfers.
    pub unsafe fn exchange(
        &self,
        call: &Call,
        sends: &[Transfer],
        receives: &[Transfer],
    ) -> Result<()> {
        let mut peers = Vec::from_iter(sends.iter().chain(receives).map(|transfer| transfer.peer));
        peers.sort_unstable();
        peers.dedup();
        if peers.is_empty() {
            return self.meet(call, &[], |_| Vec::new()).map(drop);
        }
        self.settle(sends, receives).inspect_err(|error| self.fail(error))?;
        self.meet(call, &peers, |_| Vec::new())?;
        let in_world = |transfer: &Transfer| Transfer {
            peer: self.0.ranks[transfer.peer],
            ..transfer.clone()
        };
        let [sends, receives] =
            [sends, receives].map(|all| Vec::from_iter(all.iter().map(in_world)));
        let [sent, received] =
            [&sends, &receives].map(|all| all.iter().map(|transfer| transfer.len).sum());
        let _span = tracing::debug_span!("exchange", sent, received).entered();
        // SAFETY: the device has finished with the buffers, the peers agree, and the caller vouches for the rest.
        unsafe { self.world().transfer(&call.text, &sends, &receives)? };
        count_traffic(sent, received);
        Ok(())
    }

    /// Waits until the device has finished with the buffers. Data that has a fault is not sent.
    fn settle(&self, sends: &[Transfer], receives: &[Transfer]) -> Result<()> {
        refuse_while_recording("communication between ranks")?;
        receives.iter().try_for_each(|transfer| transfer.buffer.order_for_writing())?;
        let mut buffers = Vec::from_iter(sends.iter().map(|transfer| &transfer.buffer));
        buffers.dedup_by(|a, b| Arc::ptr_eq(a, b));
        // An empty download waits, and reports any fault.
        buffers.iter().try_for_each(|buffer| buffer.download(0, &mut []))?;
        Stream::current_on(self.device()).block_until_idle()
    }
}

impl PartialEq for Group {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}
