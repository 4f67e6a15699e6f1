//! Running totals of the process's work.

use std::sync::atomic::{AtomicU64, Ordering};

pub(super) struct Counter(AtomicU64);

impl Counter {
    pub fn add(&self, amount: usize) {
        self.0.fetch_add(amount as u64, Ordering::Relaxed);
    }
}

macro_rules! counters {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// Totals since the process started, over all its threads. See [`stats`].
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        #[non_exhaustive]
        pub struct Stats {
            $($(#[$doc])* pub $name: u64,)*
        }

        impl Stats {
            /// The work that was done between `earlier` and these totals. See [`stats`] for an
            /// example.
            pub fn since(&self, earlier: &Stats) -> Stats {
                Stats { $($name: self.$name.saturating_sub(earlier.$name),)* }
            }
        }

        pub(super) struct Counters {
            $(pub $name: Counter,)*
        }

        pub(super) static COUNTERS: Counters = Counters { $($name: Counter(AtomicU64::new(0)),)* };

        /// The totals of what cupric has done so far in this process. It does not wait for the
        /// device.
        ///
        /// ```
        /// use cupric as cp;
        ///
        /// let before = cp::stats();
        /// let _y = (cp::arange(0.0f32, 100.0, 1.0) * 2.0).sin().eval()?;
        /// let work = cp::stats().since(&before);
        /// assert_eq!((work.launches, work.bytes_allocated), (1, 400));
        /// # Ok::<(), cp::Error>(())
        /// ```
        pub fn stats() -> Stats {
            Stats { $($name: COUNTERS.$name.0.load(Ordering::Relaxed),)* }
        }
    };
}

counters! {
    /// Kernels launched. Uploads and downloads are not launches.
    launches,
    /// Launches that a loop made so fast that they went to the driver through their stream's
    /// queue. Each is counted as it leaves the queue, so wait for the device first.
    queued_launches,
    /// Those of `queued_launches` that were sent in batches, as the nodes of CUDA graphs.
    batched_launches,
    /// Expressions and writes planned, because their thread had no plan for them in its cache.
    plans,
    /// Sources compiled, because neither cache had them.
    compiles,
    /// Kernels found loaded in memory.
    cache_hits,
    /// Kernels loaded from the disk cache.
    disk_cache_hits,
    /// Bytes of device memory taken for arrays and temporaries.
    bytes_allocated,
    /// Bytes given back. Arrays hold `bytes_allocated - bytes_freed`.
    bytes_freed,
    /// Bytes of arrays copied to the device.
    bytes_uploaded,
    /// Bytes of arrays copied from the device.
    bytes_downloaded,
    /// Copies that writes have made besides the values that they wrote: of an array that something
    /// else held, of a view that they would have changed, or of a value that read its own target.
    write_copies,
    /// The bytes of those copies.
    bytes_copied_for_writes,
    /// Bytes of arrays sent to other ranks, by all of this process's.
    bytes_sent,
    /// Bytes of arrays received from other ranks.
    bytes_received,
}

pub(crate) fn count_plan() {
    COUNTERS.plans.add(1);
}

pub(crate) fn count_write_copy(bytes: usize) {
    COUNTERS.write_copies.add(1);
    COUNTERS.bytes_copied_for_writes.add(bytes);
}

#[cfg(feature = "distributed")]
pub(crate) fn count_traffic(sent: usize, received: usize) {
    COUNTERS.bytes_sent.add(sent);
    COUNTERS.bytes_received.add(received);
}
