//! Finding the sequences of kernels that repeat. A kernel is just a number here.
//!
//! The launches that were sent are cut into stretches, and a stretch that is seen often enough
//! becomes a *run*. A stretch has at most [`MAX_LEN`] launches. It ends where a long run begins or
//! the burst ends, or else after a whole number of its own periods. With a limit of 8, for example:
//!
//! | Launches | Runs |
//! |---|---|
//! | `abc` again and again | `abcabc`, which can follow itself |
//! | `abcdefghijkl` again and again | `abcdefgh`, and then `ijkl` for the gap that it leaves |
//! | `ab` six times and then `xy`, again and again | `abababab` and `ababxy` |
//!
//! A launch that fits no run is sent alone, which also gets a loop back in step with its runs.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

/// A longer graph costs no less for each node, and its first launch would wait longer for its last.
const MAX_LEN: usize = 16;
/// A shorter graph saves too little beside the cost of launching it.
const MIN_LEN: usize = 4;
/// Past this many, the run that was used least recently is dropped.
const MAX_RUNS: usize = 64;
/// Past this many different stretches, counting starts again.
const MAX_SIGHTINGS: usize = 4096;

/// The runs of one stream, each with a `T`, such as its graphs.
pub(super) struct Runs<T> {
    runs: Vec<Run<T>>,
    /// How often a stretch must be seen to become a run.
    repeats: u32,
    /// The number of runs that have been sent.
    clock: u64,
    /// The launches that were sent last, and are not yet cut into stretches.
    history: Vec<usize>,
    /// The number of launches that have left `history`.
    position: u64,
    /// No long run begins at the first so many places of `history`.
    searched: usize,
    /// By a hash of the stretch. A collision only makes a run too soon.
    sightings: FxHashMap<u64, Sightings>,
}

struct Run<T> {
    kernels: Box<[usize]>,
    last_use: u64,
    value: T,
}

#[derive(Default)]
struct Sightings {
    count: u32,
    /// The position at which the last one ended. One that overlaps it does not count.
    end: u64,
}

/// What to do with the first of the launches that wait.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Step {
    /// Send it as the start of the run with this number and length.
    Run { number: usize, len: usize },
    /// Send it as a plain launch.
    Alone,
    /// Keep it, since the launches that follow may complete a run.
    Wait,
}

impl<T> Run<T> {
    /// A short run only fills a gap. It gives way to a long one, and does not keep one from being
    /// found.
    fn is_long(&self) -> bool {
        self.kernels.len() > MAX_LEN / 2
    }

    fn begins(&self, launches: &[usize]) -> bool {
        launches.first() == self.kernels.first() && launches.starts_with(&self.kernels)
    }

    fn continues(&self, launches: &[usize]) -> bool {
        self.kernels.len() > launches.len() && self.kernels.starts_with(launches)
    }
}

impl<T: Default> Runs<T> {
    pub fn new(repeats: u32) -> Self {
        let (runs, history, sightings) = Default::default();
        Self { runs, repeats, clock: 0, history, position: 0, searched: 0, sightings }
    }

    /// Decides about the first of the launches in `waiting`, which must not be empty.
    pub fn next_step(&self, waiting: &[usize], may_wait: bool) -> Step {
        if may_wait && self.runs.iter().any(|run| run.continues(waiting)) {
            return Step::Wait;
        }
        let fitting = self.runs.iter().enumerate().filter(|(_, run)| run.begins(waiting));
        let Some((number, run)) = fitting.max_by_key(|(_, run)| run.kernels.len()) else {
            return Step::Alone;
        };
        let len = run.kernels.len();
        if !run.is_long() {
            for rest in (1..len).map(|skipped| &waiting[skipped..]) {
                if self.long_runs().any(|long| long.begins(rest)) {
                    return Step::Alone;
                }
                if may_wait && self.long_runs().any(|long| long.continues(rest)) {
                    return Step::Wait;
                }
            }
        }
        Step::Run { number, len }
    }

    /// A run's value, and how many other runs have been sent since it was last sent or was found.
    pub fn value(&mut self, number: usize) -> (&mut T, u64) {
        let run = &mut self.runs[number];
        (&mut run.value, self.clock - run.last_use)
    }

    pub fn value_of(&mut self, kernels: &[usize]) -> Option<&mut T> {
        self.runs.iter_mut().find(|run| *run.kernels == *kernels).map(|run| &mut run.value)
    }

    /// Notes that a run was sent. This and the next two methods may change the runs' numbers.
    pub fn note_run(&mut self, number: usize) {
        self.clock += 1;
        let run = &mut self.runs[number];
        run.last_use = self.clock;
        if run.is_long() {
            self.cut_history(0);
        } else {
            self.history.extend_from_slice(&run.kernels);
            self.cut_history(2 * MAX_LEN);
        }
    }

    pub fn note_alone(&mut self, kernel: usize) {
        self.history.push(kernel);
        // What is kept shows any run that begins within the next stretch.
        self.cut_history(2 * MAX_LEN);
    }

    /// Notes that no run can go on from here, because of a flush or a long kernel.
    pub fn note_break(&mut self) {
        self.cut_history(0);
    }

    /// Drops the runs that have any of these kernels.
    pub fn forget(&mut self, kernels: &[usize]) {
        self.runs.retain(|run| !run.kernels.iter().any(|kernel| kernels.contains(kernel)));
    }

    fn long_runs(&self) -> impl Iterator<Item = &Run<T>> {
        self.runs.iter().filter(|run| run.is_long())
    }

    /// Counts the stretches at the start of the history, until at most `kept` launches are left.
    ///
    /// Say that a stretch has at most 8 launches, `abcdefgh` is a long run, and the history is
    /// `ijklabcdefghmnop`. The run begins at place 4, so `ijkl` is counted, and both are removed.
    /// With `kept` at 0, `mnop` is then counted as the end of a burst. In a history of `xyzxyzxyz`,
    /// no run begins, so `xyzxyz` is counted. Unless that makes it a run, only `x` is removed, and
    /// `yzxyzx` is counted next.
    fn cut_history(&mut self, kept: usize) {
        while self.history.len() > kept {
            let reach = self.history.len().min(MAX_LEN);
            let next_long_run = (self.searched..reach).find_map(|place| {
                let run = self.long_runs().find(|run| run.begins(&self.history[place..]))?;
                Some((place, run.kernels.len()))
            });
            self.searched = reach;
            let done = match next_long_run {
                Some((gap, len)) => {
                    self.count(gap);
                    gap + len
                }
                None if reach < MAX_LEN => {
                    self.count(reach);
                    reach
                }
                // Nothing shows yet where a stretch should begin, so each place is tried.
                None => {
                    let len = whole_periods(&self.history[..MAX_LEN]);
                    if self.count(len) { len } else { 1 }
                }
            };
            self.history.drain(..done);
            self.position += done as u64;
            self.searched = if done == 1 { self.searched - 1 } else { 0 };
        }
    }

    /// Counts a sighting of the history's first `len` launches, and returns whether that has made
    /// them a run.
    fn count(&mut self, len: usize) -> bool {
        let stretch = &self.history[..len];
        if len < MIN_LEN || self.runs.iter().any(|run| *run.kernels == *stretch) {
            return false;
        }
        if self.sightings.len() >= MAX_SIGHTINGS {
            self.sightings.clear();
        }
        let hash = FxBuildHasher.hash_one(stretch);
        let sightings = self.sightings.entry(hash).or_default();
        if self.position >= sightings.end {
            *sightings = Sightings { count: sightings.count + 1, end: self.position + len as u64 };
        }
        if sightings.count < self.repeats {
            return false;
        }
        self.sightings.remove(&hash);
        if self.runs.len() == MAX_RUNS {
            let oldest = (0..MAX_RUNS).min_by_key(|&number| self.runs[number].last_use);
            self.runs.remove(oldest.expect("there are runs"));
        }
        self.runs.push(Run { kernels: stretch.into(), last_use: self.clock, value: T::default() });
        true
    }
}

/// The length of the longest start of `kernels` that is a whole number of their shortest period.
fn whole_periods(kernels: &[usize]) -> usize {
    let len = kernels.len();
    let period = (1..len).find(|&period| kernels.starts_with(&kernels[period..])).unwrap_or(len);
    len - len % period
}

#[cfg(test)]
mod tests;
