//! Divides a launch's blocks among the threads that run it.
//!
//! Each thread starts on a range of its own, and then helps with the others. So from one launch to the
//! next, a core mostly meets the same part of an array, which is still in its caches.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use smallvec::SmallVec;

pub(super) struct Shares {
    shares: SmallVec<[Share; 1]>,
    /// The number of threads that have started.
    arrivals: AtomicUsize,
}

/// It fills a cache line, so that threads do not slow each other's counting.
#[repr(align(64))]
struct Share {
    next: AtomicUsize,
    end: usize,
}

impl Shares {
    /// Divides the numbers below `count` into this many shares, which is at least 1.
    pub fn new(count: usize, shares: usize) -> Self {
        let start = |share: usize| count.min(share.saturating_mul(count.div_ceil(shares)));
        let share = |share| Share { next: start(share).into(), end: start(share + 1) };
        Self { shares: (0..shares).map(share).collect(), arrivals: 0.into() }
    }

    /// Ranges of up to `len` numbers that no other caller gets, until none is left.
    pub fn batches(&self, len: usize) -> impl Iterator<Item = Range<usize>> {
        let own = self.arrivals.fetch_add(1, Ordering::Relaxed) % self.shares.len();
        self.shares[own..].iter().chain(&self.shares[..own]).flat_map(move |share| {
            std::iter::from_fn(move || {
                let first = share.next.fetch_add(len, Ordering::Relaxed);
                (first < share.end).then(|| first..share.end.min(first + len))
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_number_is_taken_once_however_few_threads_come() {
        for (count, shares, len) in [(0, 1, 1), (2, 5, 1), (100, 3, 7), (64, 4, 16)] {
            let shares = Shares::new(count, shares);
            let mut taken: Vec<_> = shares.batches(len).take(2).flatten().collect();
            taken.extend(shares.batches(len).flatten());
            taken.sort_unstable();
            assert!(taken.into_iter().eq(0..count));
        }
    }
}
