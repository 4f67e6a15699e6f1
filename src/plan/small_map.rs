//! A map that is a plain list while it is small, since that is faster.

use std::hash::Hash;

use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

/// Growing a table from empty would take a tenth of the host's time in a join of 100 arrays.
const FIRST_CAPACITY: usize = 112;

#[derive(Default)]
pub(super) struct SmallMap<K> {
    first: SmallVec<[(K, usize); 12]>,
    rest: Option<Box<FxHashMap<K, usize>>>,
}

impl<K: Copy + Eq + Hash> SmallMap<K> {
    #[inline(always)]
    pub fn get(&self, key: K) -> Option<usize> {
        let listed = self.first.iter().find(|entry| entry.0 == key).map(|entry| entry.1);
        if listed.is_some() || self.rest.is_none() { listed } else { self.get_unlisted(key) }
    }

    #[cold]
    fn get_unlisted(&self, key: K) -> Option<usize> {
        self.rest.as_ref()?.get(&key).copied()
    }

    #[cold]
    fn insert_unlisted(&mut self, key: K, value: usize) {
        let new = || Box::new(FxHashMap::with_capacity_and_hasher(FIRST_CAPACITY, FxBuildHasher));
        self.rest.get_or_insert_with(new).insert(key, value);
    }

    /// The key must not be in the map yet.
    #[inline(always)]
    pub fn insert(&mut self, key: K, value: usize) {
        if self.first.len() < self.first.inline_size() {
            self.first.push((key, value));
        } else {
            self.insert_unlisted(key, value);
        }
    }

    #[inline(always)]
    pub fn get_or_insert(&mut self, key: K, make: impl FnOnce() -> usize) -> usize {
        self.get(key).unwrap_or_else(|| {
            let value = make();
            self.insert(key, value);
            value
        })
    }
}
