//! The facts about a device that plans depend on.

use crate::error::{Result, bail};

/// From this ratio on, a few `f64` instructions for each `f32` element take longer than reading it.
const MIN_SLOW_F64_RATIO: u32 = 16;

/// What the planner knows about a device. It is plain data, so that a plan can be made for a device
/// that is not there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Profile {
    /// Whether the threads of a block run side by side, so that barriers and warp shuffles are
    /// cheap. If not, each thread is given a long loop of its own, and never waits for another.
    pub has_cheap_barriers: bool,
    pub multiprocessors: u32,
    /// The most threads that each multiprocessor holds at once.
    pub threads_per_multiprocessor: u32,
    /// The size of the L2 cache.
    pub cache_bytes: u32,
    /// How many times faster `f32` arithmetic is than `f64`.
    pub f64_ratio: u32,
}

impl Profile {
    /// The card that the heuristics were measured on. It stands for a GPU where there is none.
    pub const H200: Self = Self {
        has_cheap_barriers: true,
        multiprocessors: 132,
        threads_per_multiprocessor: 2048,
        cache_bytes: 50 << 20,
        f64_ratio: 2,
    };
    const T4: Self = Self {
        has_cheap_barriers: true,
        multiprocessors: 40,
        threads_per_multiprocessor: 1024,
        cache_bytes: 4 << 20,
        f64_ratio: 32,
    };
    /// The CPU device, where each barrier is a switch between fibers. It keeps a GPU's sizes, so that
    /// its roundings do not depend on the number of cores.
    pub const CPU: Self = Self { has_cheap_barriers: false, ..Self::H200 };

    /// This profile, unless `CUPRIC_TEST_PROFILE` names a card to plan for instead.
    pub(super) fn unless_forced(self) -> Result<Self> {
        match &*std::env::var_os("CUPRIC_TEST_PROFILE").unwrap_or_default().to_string_lossy() {
            "" => Ok(self),
            "t4" => Ok(Self::T4),
            other => bail!(Setup, "CUPRIC_TEST_PROFILE is {other:?}, but the only choice is t4"),
        }
    }

    /// The profile for compiling this device's work for a GPU, perhaps of another architecture. Only
    /// some architectures for data centres have fast `f64`.
    pub fn on_gpu(self, architecture: Option<u32>) -> Self {
        let f64_ratio = match architecture {
            None => self.f64_ratio,
            Some(60 | 70 | 80 | 90 | 100) => Self::H200.f64_ratio,
            Some(_) => Self::T4.f64_ratio,
        };
        Self { has_cheap_barriers: true, f64_ratio, ..self }
    }

    pub fn resident_threads(self) -> usize {
        self.multiprocessors as usize * self.threads_per_multiprocessor as usize
    }

    pub fn has_slow_f64(self) -> bool {
        self.f64_ratio >= MIN_SLOW_F64_RATIO
    }
}
