//! The parts of a buffer that its views hold, so that a write need not copy what nobody else can see.
//!
//! A *tracked view* has one reference to the buffer, and an entry here. Every other reference counts
//! as holding the whole buffer. A write can stay in place if only tracked views share the buffer,
//! once each view that it would change has been *evicted*: given a copy of its own elements.
//!
//! A thread that is about to read through a tracked view first takes another reference to the buffer,
//! and then asks whether the view has been evicted. An eviction is announced first, and then counts
//! the references. So either the reader finds the copy, or the eviction is called off.

use std::sync::atomic::{AtomicUsize, Ordering, compiler_fence, fence};
use std::sync::{Arc, Mutex};

use smallvec::SmallVec;

use super::Buffer;
use crate::device::lock;
use crate::layout::Layout;

/// A longer table is freed once it has no views, so that later writes need not search through it.
const MAX_IDLE_ENTRIES: usize = 64;

/// The table of one buffer's tracked views.
#[derive(Default)]
pub(crate) struct Views {
    table: Mutex<Table>,
    /// The number of evicted views. While it is 0, readers need no lock.
    evicted: AtomicUsize,
}

#[derive(Default)]
struct Table {
    entries: Vec<Option<Entry>>,
    /// The places in `entries` that are `None`.
    vacant: Vec<u32>,
    added: u64,
}

struct Entry {
    layout: Layout,
    element_size: usize,
    /// Tells the view from a later one in the same place.
    serial_number: u64,
    state: State,
}

enum State {
    InPlace,
    /// Its address or strides have been given out, so it cannot be evicted.
    Exposed,
    Evicted(Box<Elements>),
}

/// A buffer, and the positions of some elements in it.
pub(crate) type Elements = (Arc<Buffer>, Layout);

/// A view's place in its buffer's table.
#[derive(Clone, Copy)]
pub(crate) struct ViewId(u32);

/// A view that a write would change.
pub(crate) struct Overlap {
    pub layout: Layout,
    id: ViewId,
    serial_number: u64,
}

pub(crate) type Overlaps = SmallVec<[Overlap; 1]>;

/// A write that would like to stay in its buffer.
#[derive(Clone, Copy)]
pub(crate) struct Writer<'a> {
    pub buffer: &'a Arc<Buffer>,
    /// The positions that it writes, of which there is at least one.
    pub place: &'a Layout,
    pub element_size: usize,
    /// The references to the buffer that are the write's own.
    pub references: usize,
    /// Whether it may add to the buffer's taint. Every view is then in its way, since a fault must not
    /// reach data that was there before.
    pub may_taint: bool,
}

impl Views {
    #[inline]
    pub fn add(&self, layout: &Layout, element_size: usize) -> ViewId {
        let mut table = lock(&self.table);
        table.added += 1;
        let (layout, serial_number) = (layout.clone(), table.added);
        let entry = Some(Entry { layout, element_size, serial_number, state: State::InPlace });
        let place = table.vacant.pop().unwrap_or_else(|| {
            table.entries.push(None);
            table.entries.len() as u32 - 1
        });
        table.entries[place as usize] = entry;
        ViewId(place)
    }

    #[inline]
    pub fn remove(&self, ViewId(place): ViewId) {
        let mut table = lock(&self.table);
        table.vacant.push(place);
        let entry = table.entries[place as usize].take();
        if table.entries.len() > MAX_IDLE_ENTRIES && table.len() == 0 {
            *table = Table { added: table.added, ..Table::default() };
        }
        // Freeing an evicted view's copy may call the driver.
        drop(table);
        if let Some(Entry { state: State::Evicted(_), .. }) = entry {
            self.evicted.fetch_sub(1, Ordering::Relaxed);
        }
    }

    /// The view's copy, if it has been evicted. The caller must have taken a new reference to the
    /// buffer, and the answer holds for as long as it keeps that.
    #[inline]
    pub fn copy_of(&self, id: ViewId) -> Option<Elements> {
        // On x86, the locked instruction that took the reference is itself a full fence.
        if cfg!(target_arch = "x86_64") {
            compiler_fence(Ordering::SeqCst)
        } else {
            fence(Ordering::SeqCst)
        }
        if self.evicted.load(Ordering::Relaxed) == 0 {
            return None;
        }
        lock(&self.table).entry(id).state.copy()
    }

    /// Like [`copy_of`](Self::copy_of), but the answer holds for as long as the view lives.
    pub fn expose(&self, id: ViewId) -> Option<Elements> {
        let mut table = lock(&self.table);
        let state = &mut table.entry(id).state;
        if let State::InPlace = state {
            *state = State::Exposed;
        }
        state.copy()
    }
}

impl State {
    fn copy(&self) -> Option<Elements> {
        if let Self::Evicted(copy) = self { Some(Elements::clone(copy)) } else { None }
    }
}

impl Table {
    fn entry(&mut self, ViewId(place): ViewId) -> &mut Entry {
        self.entries[place as usize].as_mut().expect("a view has an entry until it is dropped")
    }

    fn len(&self) -> usize {
        self.entries.len() - self.vacant.len()
    }
}

impl Writer<'_> {
    /// The views that must be evicted before the write. It is `None` if the write cannot stay in the
    /// buffer, or if that would take a search through more than `most_views`.
    #[inline]
    pub fn overlaps(self, most_views: usize) -> Option<Overlaps> {
        let is_alone = Arc::strong_count(self.buffer) == self.references;
        // Whoever let go of the buffer last has finished queueing their reads.
        fence(Ordering::Acquire);
        if is_alone {
            return Some(Overlaps::new());
        }
        let table = lock(&self.buffer.views.table);
        if table.entries.len() <= most_views { self.overlaps_in(&table) } else { None }
    }

    fn overlaps_in(self, table: &Table) -> Option<Overlaps> {
        if Arc::strong_count(self.buffer) != self.references + table.len() {
            return None;
        }
        fence(Ordering::Acquire);
        let mut overlaps = Overlaps::new();
        for (place, entry) in (0..).zip(&table.entries) {
            let Some(Entry { layout, element_size, serial_number, state }) = entry else {
                continue;
            };
            if matches!(state, State::Evicted(_)) || layout.len() == 0 {
                continue;
            }
            if *element_size != self.element_size {
                return None;
            }
            if self.may_taint || layout.may_overlap(self.place) {
                let State::InPlace = state else { return None };
                let (layout, serial_number) = (layout.clone(), *serial_number);
                overlaps.push(Overlap { layout, id: ViewId(place), serial_number });
            }
        }
        Some(overlaps)
    }

    /// Gives each overlapping view its copy, and says whether it did. It fails only if another thread
    /// has used a view of the buffer in the meantime.
    pub fn evict(self, copies: Vec<(Overlap, Elements)>) -> bool {
        let views = &self.buffer.views;
        let mut table = lock(&views.table);
        views.evicted.fetch_add(1, Ordering::Relaxed);
        fence(Ordering::SeqCst);
        let copy_for = |now: &Overlap| {
            let found = copies.iter().find(|(then, _)| then.serial_number == now.serial_number);
            found.map(|(_, copy)| (now.id, Box::new(copy.clone())))
        };
        let evictions: Option<Vec<_>> =
            self.overlaps_in(&table).and_then(|now| now.iter().map(copy_for).collect());
        let succeeds = evictions.is_some();
        for (id, copy) in evictions.into_iter().flatten() {
            table.entry(id).state = State::Evicted(copy);
            views.evicted.fetch_add(1, Ordering::Relaxed);
        }
        views.evicted.fetch_sub(1, Ordering::Relaxed);
        succeeds
    }
}
