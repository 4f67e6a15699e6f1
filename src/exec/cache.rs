//! The plan cache: each thread's recent programs, so that a loop plans its expressions once.

use std::cell::{Cell, RefCell};
use std::hash::BuildHasher;
use std::rc::Rc;

use lru::LruCache;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::program::Program;
use super::write::{WritePlan, WritePrograms};
use crate::device::{Device, count_plan};
use crate::error::Result;
use crate::graph::NodeRef;
use crate::plan::{Goal, Guards, Leaves, Plan, PlanKey, is_checking_hits};

/// A loop over a triangle meets each length of row again and again, in each alignment.
const MAX_KEYS: usize = 2048;
/// The most plans for one key, whose guards differ.
const MAX_VARIANTS: usize = 8;
/// When hits are being checked, each plan's first few are, and then ever fewer, so that long loops
/// stay quick.
const ALWAYS_CHECKED_HITS: usize = 32;

/// The planner's answer for a graph.
#[derive(Clone, Debug, PartialEq)]
#[allow(clippy::large_enum_variant, reason = "the largest is the usual one, and a box takes time")]
pub(super) enum Planned {
    Run(Plan),
    Write(Box<WritePlan>),
}

impl Planned {
    /// The same plan for another free length, without what only `explain` shows.
    fn comparable(self, length: Option<usize>) -> Self {
        match self {
            Self::Run(mut plan) => {
                plan.resize(length);
                plan.forget_reasons();
                Self::Run(plan)
            }
            Self::Write(plan) => Self::Write(Box::new(plan.comparable(length))),
        }
    }
}

/// The same, made ready to run.
pub(super) enum Prepared {
    Run(Program),
    Write(Box<WritePrograms>),
}

pub(super) struct Entry {
    pub prepared: Prepared,
    guards: Guards,
    /// Kept only while hits are being checked, with the number of hits so far.
    original: Option<Box<(Planned, Cell<usize>)>>,
}

/// The entries for one key.
type Variants = SmallVec<[Rc<Entry>; 1]>;

struct PlanCache {
    entries: LruCache<Box<[usize]>, Variants, FxBuildHasher>,
    /// Hashes of the keys that have been met once. A plan is cached only the second time, since a
    /// loop over changing shapes would otherwise be slowed, and push out the plans that do repeat.
    met_once: Vec<u32>,
}

thread_local! {
    static CACHE: RefCell<PlanCache> = RefCell::new(PlanCache {
        entries: LruCache::unbounded_with_hasher(FxBuildHasher),
        met_once: vec![0; 4 * MAX_KEYS],
    });
}

/// Starts the key for planning a graph on a device.
#[inline]
pub(super) fn new_key(goal: Goal, roots: &[NodeRef], device: Device) -> PlanKey {
    let mut key = PlanKey::default();
    let goal = match goal {
        Goal::Write => 0,
        Goal::Scatter => 1,
        Goal::Evaluate { kept } => 2 + kept,
    };
    key.add([goal << 16 | device.ordinal().map_or(0, |ordinal| ordinal + 1), roots.len()]);
    key
}

/// The cached program for a graph's key and leaves. `plan` is called if there is none.
pub(super) fn find_or_plan(
    key: &PlanKey,
    leaves: &Leaves,
    device: Device,
    plan: impl FnOnce() -> Result<(Planned, Guards)>,
) -> Result<Rc<Entry>> {
    // A thread-local's destructor may evaluate after the cache is gone.
    if let Ok(Some(entry)) = CACHE.try_with(|cache| cache.borrow_mut().find(key, leaves)) {
        if let Some((original, hits)) = entry.original.as_deref()
            && (hits.replace(hits.get() + 1) < ALWAYS_CHECKED_HITS || hits.get().is_power_of_two())
        {
            let (planned, guards) = plan()?;
            let [planned, original] =
                [planned, original.clone()].map(|each| each.comparable(leaves.free_length));
            assert_eq!((planned, &guards), (original, &entry.guards), "a plan's key is incomplete");
        }
        return Ok(entry);
    }
    let (planned, guards) = plan()?;
    count_plan();
    let original = is_checking_hits().then(|| Box::new((planned.clone(), Cell::new(0))));
    let is_cached = key.is_worth_caching()
        && CACHE.try_with(|cache| cache.borrow_mut().was_met_before(key)) == Ok(true);
    let prepared = match planned {
        Planned::Run(plan) => Prepared::Run(Program::new(plan, device)?),
        Planned::Write(plan) => Prepared::Write(Box::new(WritePrograms::new(*plan, is_cached))),
    };
    let entry = Rc::new(Entry { prepared, guards, original });
    if is_cached {
        // Evicted plans hold other crates' values, so they are dropped once the cache is free.
        let _evicted = CACHE.try_with(|cache| cache.borrow_mut().insert(key, &entry));
    }
    Ok(entry)
}

impl PlanCache {
    #[inline(always)]
    fn find(&mut self, key: &PlanKey, leaves: &Leaves) -> Option<Rc<Entry>> {
        let variants = self.entries.get(key.words())?;
        variants.iter().find(|entry| entry.guards.hold_for(leaves)).cloned()
    }

    /// Whether the key has been met lately. If not, it is noted.
    fn was_met_before(&mut self, key: &PlanKey) -> bool {
        let hash = FxBuildHasher.hash_one(key.words());
        let mark = (hash >> 32) as u32;
        // Two places, so that two keys of one loop cannot keep erasing each other's mark.
        let places = [hash, hash >> 16].map(|bits| bits as usize % self.met_once.len());
        let was_met = places.iter().any(|&place| self.met_once[place] == mark);
        if !was_met {
            places.iter().for_each(|&place| self.met_once[place] = mark);
        }
        was_met
    }

    /// Keeps an entry, and gives what had to make room.
    fn insert(&mut self, key: &PlanKey, entry: &Rc<Entry>) -> Variants {
        let variants = self.entries.get_or_insert_mut(key.words().into(), SmallVec::new);
        variants.push(entry.clone());
        if variants.len() > MAX_VARIANTS {
            return variants.drain(..1).collect();
        }
        let is_full = self.entries.len() > MAX_KEYS;
        let oldest = is_full.then(|| self.entries.pop_lru()).flatten();
        oldest.map(|(_, variants)| variants).unwrap_or_default()
    }
}
