//! One rank's end of the connection to all the others: matching calls, waiting, and failure.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use super::note::{Kind, Note};
use super::{Engine, Transfer};
use crate::device::{Device, lock, non_empty_variable};
use crate::error::{Error, Result, bail, error};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(300);
/// How long a rank that ends after a failure waits for the others to end too.
pub(super) const GRACE: Duration = Duration::from_secs(2);

pub(super) struct World {
    pub rank: usize,
    pub size: usize,
    pub device: Device,
    pub timeout: Mutex<Duration>,
    pub link: Mutex<Link>,
}

pub(super) struct Link {
    rank: usize,
    /// A world of one has none.
    engine: Option<Box<dyn Engine>>,
    /// For each rank, the notes of its calls that this one has not come to.
    calls: Vec<VecDeque<Note>>,
    /// For each rank that has ended, how.
    endings: Vec<Option<String>>,
    /// The first failure of any rank that this one knows of. Every later call returns it.
    failure: Option<Error>,
}

fn timeout_from_environment() -> Result<Duration> {
    let Some(setting) = non_empty_variable("CUPRIC_TIMEOUT") else { return Ok(DEFAULT_TIMEOUT) };
    let seconds =
        setting.to_str().and_then(|text| text.parse().ok()).filter(|&seconds| seconds > 0.0);
    let timeout =
        seconds.map(|seconds| Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX));
    timeout.ok_or_else(|| {
        error!(Setup, "CUPRIC_TIMEOUT is {setting:?}, but must be a positive number of seconds")
    })
}

impl World {
    pub fn new(
        rank: usize,
        size: usize,
        device: Device,
        engine: Option<Box<dyn Engine>>,
    ) -> Result<Arc<Self>> {
        let link = Link {
            rank,
            engine,
            calls: vec![VecDeque::new(); size],
            endings: vec![None; size],
            failure: None,
        };
        Ok(Arc::new(Self {
            rank,
            size,
            device,
            timeout: timeout_from_environment()?.into(),
            link: link.into(),
        }))
    }

    /// The link, unless it is broken.
    fn open(&self) -> Result<MutexGuard<'_, Link>> {
        let link = lock(&self.link);
        link.failure.clone().map_or(Ok(link), Err)
    }

    /// Posts a call's note to each peer, with a payload for each, and gives theirs once they have all come to the same call.
    pub fn swap(&self, peers: &[usize], payloads: Vec<Vec<u8>>, note: &Note) -> Result<Vec<Note>> {
        let mut link = self.open()?;
        let timeout = *lock(&self.timeout);
        link.swap(peers, payloads, note, timeout).inspect_err(|error| link.fail(error))
    }

    /// Moves data, and waits until it has all left and arrived.
    ///
    /// # Safety
    ///
    /// As for [`Engine::start`], and a swap has shown that each peer is about to start the matching transfers.
    pub unsafe fn transfer(
        &self,
        what: &str,
        sends: &[Transfer],
        receives: &[Transfer],
    ) -> Result<()> {
        let mut link = self.open()?;
        let timeout = *lock(&self.timeout);
        // SAFETY: the caller vouches for the buffers, which are leaked if the engine may go on using them.
        let started = unsafe { link.engine().start(sends, receives) };
        started.and_then(|()| link.wait(what, timeout, |link| link.engine().awaited())).inspect_err(
            |error| {
                if !link.engine().abandon() {
                    std::mem::forget([sends, receives].concat());
                }
                link.fail(error);
            },
        )
    }
}

impl Drop for World {
    fn drop(&mut self) {
        let mut link = lock(&self.link);
        link.end("has dropped its communicator");
        link.wait_for_endings(GRACE);
    }
}

impl Link {
    fn engine(&mut self) -> &mut dyn Engine {
        self.engine.as_deref_mut().expect("a world with peers has an engine")
    }

    fn swap(
        &mut self,
        peers: &[usize],
        payloads: Vec<Vec<u8>>,
        own: &Note,
        timeout: Duration,
    ) -> Result<Vec<Note>> {
        for (&peer, payload) in peers.iter().zip(payloads) {
            self.engine().post(peer, &Note { payload, ..own.clone() })?;
        }
        self.wait(&own.text, timeout, |link| link.awaited_note(peers, own))?;
        Ok(peers.iter().filter_map(|&peer| self.calls[peer].pop_front()).collect())
    }

    /// A peer whose note has yet to come. It is an error if a rank has ended, or has made another call.
    fn awaited_note(&self, peers: &[usize], own: &Note) -> Result<Option<usize>> {
        let key = |note: &Note| (note.group, note.number, note.fingerprint);
        // A rank that is not among the peers may have taken this one for a peer of its own version of the call.
        let is_rival =
            |note: &&Note| own.number != 0 && (note.group, note.number) == (own.group, own.number);
        let heads = peers.iter().filter_map(|&peer| self.calls[peer].front());
        if let Some(other) = heads
            .chain(self.calls.iter().flatten().filter(is_rival))
            .find(|note| key(note) != key(own))
        {
            return Err(disagreement(own, other));
        }
        let mut silent = peers.iter().copied().filter(|&peer| self.calls[peer].is_empty());
        if let Some((peer, how)) =
            silent.clone().find_map(|peer| Some((peer, self.endings[peer].as_ref()?)))
        {
            bail!(
                Communication,
                "rank {peer} {how}, and rank {} waits for it in {}",
                self.rank,
                own.text
            );
        }
        Ok(silent.next())
    }

    /// Takes in notes until `awaited` names no rank.
    fn wait(
        &mut self,
        what: &str,
        timeout: Duration,
        mut awaited: impl FnMut(&mut Self) -> Result<Option<usize>>,
    ) -> Result<()> {
        let start = Instant::now();
        while let Some(peer) = awaited(self)? {
            if let Some(failure) = &self.failure {
                return Err(failure.clone());
            }
            if self.take_note()? {
                continue;
            }
            if start.elapsed() > timeout {
                bail!(
                    Communication,
                    "rank {} has waited {timeout:?} for rank {peer} in {what}. That rank has been killed, is stuck, or \
                     needs a longer `CUPRIC_TIMEOUT`",
                    self.rank
                );
            }
            self.engine().pause(start.elapsed());
        }
        Ok(())
    }

    /// Files the next note, and says whether there was one.
    fn take_note(&mut self) -> Result<bool> {
        let Some(note) = self.engine().poll()? else { return Ok(false) };
        match note.kind {
            Kind::Call => self.calls[note.from].push_back(note),
            Kind::Failure => {
                _ = self.failure.get_or_insert(error!(
                    Communication,
                    "rank {} has failed: {}", note.from, note.text
                ))
            }
            Kind::End => self.endings[note.from] = Some(note.text),
        }
        Ok(true)
    }

    fn tell_all(&mut self, kind: Kind, text: String) {
        let note = Note { kind, from: self.rank, text, ..Note::default() };
        for peer in (0..self.calls.len()).filter(|&peer| peer != note.from) {
            // A rank that cannot be told will time out.
            self.engine().post(peer, &note).ok();
        }
    }

    /// Breaks the link, and tells the other ranks why, unless one of them has broken it first.
    pub fn fail(&mut self, error: &Error) {
        if self.failure.is_none() && self.engine.is_some() {
            self.failure = Some(error!(
                Communication,
                "the communicator is broken by an earlier error: {error}"
            ));
            self.tell_all(Kind::Failure, error.to_string());
        }
    }

    pub fn has_failed(&self) -> bool {
        self.failure.is_some()
    }

    /// Tells the other ranks that this one will make no more calls. `how` follows its name in their errors.
    pub fn end(&mut self, how: &str) {
        if self.endings[self.rank].is_none() && self.engine.is_some() {
            self.endings[self.rank] = Some(how.into());
            self.failure.get_or_insert(error!(
                Communication,
                "rank {} {how}, so it cannot communicate", self.rank
            ));
            self.tell_all(Kind::End, how.into());
        }
    }

    /// Waits for every rank to end, and then lets go of the engine. It says whether they all have.
    pub fn wait_for_endings(&mut self, patience: Duration) -> bool {
        let start = Instant::now();
        while self.engine.as_ref().is_some_and(|engine| engine.needs_all_endings())
            && self.endings.contains(&None)
        {
            match self.take_note() {
                Ok(true) => {}
                Ok(false) if start.elapsed() < patience => self.engine().pause(start.elapsed()),
                _ => break,
            }
        }
        self.engine = None;
        !self.endings.contains(&None)
    }
}

fn disagreement(own: &Note, other: &Note) -> Error {
    let [first, second] = if own.from < other.from { [own, other] } else { [other, own] };
    let (low, high) = (first.from, second.from);
    let difference = match first.text == second.text {
        false => format!("rank {low} is in {}, and rank {high} in {}", first.text, second.text),
        true if (first.group, first.number) != (second.group, second.number) => {
            format!(
                "ranks {low} and {high} are both in {}, but have not made the same calls before it",
                own.text
            )
        }
        true => format!(
            "ranks {low} and {high} are both in {}, but by different operations or slices",
            own.text
        ),
    };
    error!(
        Communication,
        "the ranks disagree: {difference}. Every rank must do the same to split arrays, in the same order"
    )
}
