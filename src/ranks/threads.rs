//! The engine for ranks that are threads of one process. A receiver copies straight from the sender's buffer.

use std::any::Any;
use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::Duration;

use super::note::{Kind, Note};
use super::world::World;
use super::{Engine, Group, Transfer};
use crate::device::{Device, Stream, lock};
use crate::error::{Result, bail, error};

/// How often a waiting rank looks at its deadline.
const LONGEST_PAUSE: Duration = Duration::from_millis(20);
/// As much as a main thread usually has, since a rank runs a whole program.
const STACK_BYTES: usize = 8 << 20;

enum Message {
    Note(Note),
    /// Bytes to copy, whose `peer` is the sender.
    Offer(Transfer),
    /// This rank has copied an offer, and has let go of its buffer.
    Copied(usize),
}

struct Threads {
    rank: usize,
    inbox: Receiver<Message>,
    outboxes: Vec<Sender<Message>>,
    notes: VecDeque<Note>,
    offers: Vec<Transfer>,
    receives: Vec<Transfer>,
    /// The receiver of each offer that has not been copied.
    readers: Vec<usize>,
    /// The rank that failed first, whose error caused any others.
    first_to_fail: Arc<OnceLock<usize>>,
}

impl Threads {
    fn send(&self, to: usize, message: Message) {
        // A rank that has gone has said so in a note.
        self.outboxes[to].send(message).ok();
    }

    fn file(&mut self, message: Message) {
        match message {
            Message::Note(note) => self.notes.push_back(note),
            Message::Offer(offer) => self.offers.push(offer),
            Message::Copied(reader) => {
                if let Some(place) = self.readers.iter().position(|&rank| rank == reader) {
                    self.readers.swap_remove(place);
                }
            }
        }
    }

    fn empty_inbox(&mut self) {
        while let Ok(message) = self.inbox.try_recv() {
            self.file(message);
        }
    }
}

impl Engine for Threads {
    fn post(&mut self, to: usize, note: &Note) -> Result<()> {
        if note.kind == Kind::Failure {
            self.first_to_fail.get_or_init(|| self.rank);
        }
        self.send(to, Message::Note(note.clone()));
        Ok(())
    }

    fn poll(&mut self) -> Result<Option<Note>> {
        // Any other message is left for `awaited`, so that no pause follows it unseen.
        if self.receives.is_empty() && self.readers.is_empty() {
            self.empty_inbox();
        }
        Ok(self.notes.pop_front())
    }

    unsafe fn start(&mut self, sends: &[Transfer], receives: &[Transfer]) -> Result<()> {
        for send in sends {
            self.send(send.peer, Message::Offer(Transfer { peer: self.rank, ..send.clone() }));
        }
        self.readers = sends.iter().map(|send| send.peer).collect();
        self.receives = receives.into();
        Ok(())
    }

    fn awaited(&mut self) -> Result<Option<usize>> {
        self.empty_inbox();
        for offer in std::mem::take(&mut self.offers) {
            let place = self.receives.iter().position(|receive| receive.peer == offer.peer);
            let to = self.receives.remove(place.expect("a rank offers only what has been agreed"));
            assert_eq!(to.len, offer.len, "transfers that were agreed match");
            // SAFETY: the caller of `start` vouches for the destination.
            unsafe { to.buffer.copy_from(to.start, &offer.buffer, offer.start, to.len)? };
            // While this rank holds the buffer, a write to it would make a copy.
            drop(offer);
            self.send(to.peer, Message::Copied(self.rank));
        }
        Ok(self.receives.first().map(|receive| receive.peer).or(self.readers.first().copied()))
    }

    fn abandon(&mut self) -> bool {
        self.receives.clear();
        self.readers.clear();
        true
    }

    fn pause(&mut self, _: Duration) {
        if let Ok(message) = self.inbox.recv_timeout(LONGEST_PAUSE) {
            self.file(message);
        }
    }
}

/// Runs a rank on each device, and gives their results, or the error of the one that failed first.
pub(crate) fn run<R: Send>(
    devices: &[Device],
    work: &(dyn Fn(Group) -> Result<R> + Sync),
) -> Result<Vec<R>> {
    let first_to_fail = Arc::new(OnceLock::new());
    let groups = connect(devices, &first_to_fail)?;
    let run_rank = |group: Group| {
        let on_own_stream = || Stream::new(group.device())?.scope(|| work(group.clone()));
        let outcome = catch_unwind(AssertUnwindSafe(on_own_stream)).unwrap_or_else(|panic| {
            bail!(Communication, "rank {} panicked: {}", group.rank(), message_of(&*panic))
        });
        finish(&group, outcome)
    };
    let mut outcomes: Vec<Result<R>> = thread::scope(|scope| {
        let spawn = |group: &Group| {
            let (thread, own) =
                (thread::Builder::new().name(format!("rank {}", group.rank())), group.clone());
            let spawned = thread.stack_size(STACK_BYTES).spawn_scoped(scope, move || run_rank(own));
            spawned.or_else(|cause| {
                finish(group, Err(error!(Setup, "no thread can be started for a rank: {cause}")))
            })
        };
        let threads = Vec::from_iter(groups.iter().map(spawn));
        threads
            .into_iter()
            .map(|thread| thread?.join().expect("a rank's panic is caught"))
            .collect()
    });
    match first_to_fail.get() {
        Some(&rank) if outcomes[rank].is_err() => outcomes.swap_remove(rank).map(|_| Vec::new()),
        _ => outcomes.into_iter().collect(),
    }
}

fn connect(devices: &[Device], first_to_fail: &Arc<OnceLock<usize>>) -> Result<Vec<Group>> {
    if devices.is_empty() {
        bail!(Value, "there must be at least one device");
    }
    let (outboxes, inboxes): (Vec<_>, Vec<_>) = devices.iter().map(|_| channel()).unzip();
    let group = |(rank, inbox)| {
        let (notes, offers, receives, readers) = Default::default();
        let (outboxes, first_to_fail) = (outboxes.clone(), first_to_fail.clone());
        let engine = Box::new(Threads {
            rank,
            inbox,
            outboxes,
            notes,
            offers,
            receives,
            readers,
            first_to_fail,
        });
        let engine = (devices.len() > 1).then_some(engine as _);
        World::new(rank, devices.len(), devices[rank], engine).map(Group::of_world)
    };
    inboxes.into_iter().enumerate().map(group).collect()
}

/// Tells the other ranks how this one has ended.
fn finish<T>(group: &Group, outcome: Result<T>) -> Result<T> {
    let mut link = lock(&group.world().link);
    if let Err(error) = &outcome {
        link.fail(error);
    }
    link.end("has returned");
    outcome
}

fn message_of(panic: &(dyn Any + Send)) -> &str {
    let formatted = panic.downcast_ref::<String>().map(String::as_str);
    formatted.or(panic.downcast_ref::<&str>().copied()).unwrap_or("with a value that is not text")
}
