//! The thresholds of batching, and the variables that turn it on and off. None changes a result.
//!
//! They follow from these costs on an H200: a plain launch takes 4 µs, a graph's node 1.2 µs with
//! new arguments, and building a graph 14 to 19 µs for each node. To time both sides of each, run
//! `cargo bench --bench batching` with and without `CUPRIC_BATCH=0`.

use std::time::Duration;
use std::{env, thread};

use crate::device::Grid;
use crate::device::cuda::is_sanitized;
use crate::error::{Result, bail};

/// A kernel takes longer than a statement and its launch if its threads, times the work of each, are more than this.
/// With a vector for each thread, that is 16 MiB of results.
const MAX_SHORT_WORK: usize = 1 << 20;

pub(super) struct Tuning {
    /// A longer pause between two launches ends a burst.
    pub max_gap: Duration,
    /// The length from which a burst repays waking the submitter. So many launches go straight to
    /// the driver before any is queued.
    pub long_burst: u32,
    /// How many go straight to the driver if a recent burst was long and the submitter is still
    /// awake. They keep the GPU busy while the queue fills, and spare a lone statement the detour.
    pub head_start: u32,
    /// How often a run is sent plainly before it gets a graph. By then the graph would have saved
    /// what it costs to build.
    pub repeats: u32,
    /// How long the start of a run may wait for the rest, for each launch that has arrived. Launches
    /// that come more slowly than this can be sent plainly as fast as they come.
    pub delay_per_launch: Duration,
    /// The limit on that wait.
    pub max_delay: Duration,
    /// How often the submitter looks for new launches. Each look costs the calling thread a few
    /// cache misses.
    pub poll_interval: Duration,
    /// How long the submitter goes on looking after the last short launch. This bridges a wait in a
    /// loop.
    pub linger: Duration,
    /// The most submitters that are awake in the process. Each takes a core, beside its caller's.
    pub max_submitters: usize,
    /// The most launches in the inbox. It bounds the queue's memory, and how far a program runs ahead
    /// of the driver.
    pub capacity: usize,
    /// Whether a launch waits for a graph that is being built, so that tests can count on that graph.
    pub waits_for_builds: bool,
}

impl Tuning {
    /// `None` if batching is off.
    pub fn from_environment() -> Result<Option<Self>> {
        let setting = env::var_os("CUPRIC_BATCH").unwrap_or_default();
        let is_on = match &*setting.to_string_lossy() {
            "" => !is_sanitized(),
            "0" => false,
            "1" => true,
            other => bail!(Setup, "CUPRIC_BATCH is {other:?}, but must be 0 or 1"),
        };
        let tuning = match env::var_os("CUPRIC_TEST_BATCH") {
            Some(value) if value == "1" => Self::eager(),
            Some(value) if value == "overlapped" => {
                Self { capacity: Self::usual().capacity, waits_for_builds: false, ..Self::eager() }
            }
            _ => Self::usual(),
        };
        Ok((is_on && tuning.max_submitters > 0).then_some(tuning))
    }

    pub fn usual() -> Self {
        Self {
            max_gap: Duration::from_micros(50),
            long_burst: 16,
            head_start: 3,
            repeats: 6,
            delay_per_launch: Duration::from_micros(5),
            max_delay: Duration::from_micros(80),
            poll_interval: Duration::from_micros(10),
            linger: Duration::from_micros(200),
            max_submitters: thread::available_parallelism().map_or(1, usize::from) / 2,
            capacity: 256,
            waits_for_builds: false,
        }
    }

    /// For tests: queues every launch that may be queued, and makes graphs soon, however slow the
    /// build or busy the machine.
    fn eager() -> Self {
        Self {
            max_gap: Duration::MAX,
            long_burst: 0,
            head_start: 0,
            repeats: 2,
            delay_per_launch: Duration::from_millis(20),
            max_delay: Duration::from_millis(100),
            poll_interval: Duration::from_millis(2),
            linger: Duration::from_millis(20),
            max_submitters: usize::MAX,
            capacity: 40,
            waits_for_builds: true,
        }
    }
}

/// Whether a kernel may well be over before the host has launched the next. Only such launches
/// start a burst, keep it going, or wait to become part of a graph.
#[inline]
pub(in crate::device::cuda) fn is_short(grid: &Grid) -> bool {
    let factors = grid.blocks.into_iter().chain(grid.threads);
    factors.fold(grid.thread_work, usize::saturating_mul) <= MAX_SHORT_WORK
}
