//! Helpers for the tests of batching.
//!
//! Whether a launch is queued depends on timing, so most of these tests set `CUPRIC_TEST_BATCH=1`.
//! Batching is then *eager*: every launch that may be queued is, a run gets a graph once it has been
//! seen twice, launches wait while that is built, and the start of a run waits a tenth of a second
//! for the rest.

use std::process::Command;
use std::time::Duration;
use std::{fs, thread};

use cupric::{self as cp, Result, prelude::*};
use tempfile::TempDir;

use super::mock::{self, is_mock, machine_with_kernels};
use super::{on_gpu, process};

pub const EAGER: &str = "CUPRIC_TEST_BATCH";

/// Mixes a term and an input into `state[0]`, so that the result shows any launch that is lost,
/// repeated or out of order. The mock driver computes this too. Each `variant` is another kernel.
#[cp::kernel]
pub fn fold(#[constant] variant: u64, term: u64, input: &[u64], state: &mut [u64]) {
    state[0] = state[0].wrapping_mul(31).wrapping_add(term).wrapping_add(input[0]);
    state[1] = variant;
}

/// Launches [`fold`] with a new term each time, and does the same on the host.
pub struct Folder {
    pub state: Array<u64>,
    pub expected: u64,
    input: (Array<u64>, u64),
    launches: u64,
}

impl Folder {
    pub fn new() -> Result<Self> {
        let (state, input) = (cp::asarray(&[0, 0])?, (cp::asarray(&[7])?, 7));
        Ok(Self { state, expected: 0, input, launches: 0 })
    }

    /// Uploads a new input of `len` elements, and frees the old one.
    pub fn set_input(&mut self, value: u64, len: usize) -> Result<()> {
        cp::asarray(&vec![value; len]).map(|input| self.input = (input, value))
    }

    pub fn launch_on(&mut self, grid: Grid, variant: u64) -> Result<()> {
        self.launches += 1;
        fold::launch(grid, variant, self.launches, &self.input.0, &mut self.state)?;
        self.expected = self.expected.wrapping_mul(31).wrapping_add(self.launches + self.input.1);
        Ok(())
    }

    pub fn launch(&mut self, variant: u64) -> Result<()> {
        self.launch_on(Grid::new(1, 1), variant)
    }

    /// Makes `count` launches, which go round `period` kernels.
    pub fn repeat(&mut self, count: u64, period: u64) -> Result<()> {
        (0..count).try_for_each(|number| self.launch(number % period))
    }

    /// Launches until the mock driver has been given fewer kernels than were launched, and leaves
    /// them waiting for the rest of a run. Unless the mock is eager, it just launches a loop.
    pub fn leave_queued(&mut self) -> Result<()> {
        self.repeat(200, 1)?;
        while is_mock() && is_eager() && unsent() < 3 {
            self.launch(0)?;
        }
        Ok(())
    }

    #[track_caller]
    pub fn check(&self) -> Result<()> {
        assert_eq!(self.state.to_vec()?[0], self.expected);
        Ok(())
    }
}

/// How many launches the mock driver has not been given yet. No `Graph` may have been recorded.
pub fn unsent() -> u64 {
    cp::stats().launches - mock::totals().kernels
}

/// The number of threads that send queued launches, awake or asleep.
pub fn submitters() -> usize {
    let names = fs::read_dir("/proc/self/task").unwrap().map(|task| {
        // A thread may end between the listing and the reading.
        fs::read_to_string(task.unwrap().path().join("comm")).unwrap_or_default()
    });
    names.filter(|name| name.trim() == "cupric-submit").count()
}

/// If the condition never holds, the rerun's alarm fails the test.
pub fn wait_until(holds: impl Fn() -> bool) {
    while !holds() {
        thread::sleep(Duration::from_millis(5));
    }
}

pub fn is_eager() -> bool {
    std::env::var_os(EAGER).is_some()
}

/// A [`machine_with_kernels`] that batches as a program would find it.
pub fn usual_machine() -> (TempDir, Command) {
    let (root, mut command) = machine_with_kernels();
    command.env_remove("CUPRIC_BATCH");
    (root, command)
}

/// A [`usual_machine`] whose batching is eager.
pub fn eager_machine() -> (TempDir, Command) {
    let (root, mut command) = usual_machine();
    command.env(EAGER, "1");
    (root, command)
}

/// Runs the body of a test in a rerun on an [`eager_machine`].
pub fn on_mock(body: impl FnOnce() -> Result<()>) {
    if !process::is_rerun_of(body) {
        let (_root, mock) = eager_machine();
        process::run_together([mock]);
    }
}

/// Reruns on the GPU, if there is one: with eager batching, and with the usual thresholds.
fn reruns_on_gpu() -> impl Iterator<Item = Command> {
    let [mut eager, mut usual] = [(); 2].map(|()| process::rerun("alone"));
    eager.env(EAGER, "1");
    usual.env_remove(EAGER);
    [eager, usual].into_iter().filter(|_| on_gpu())
}

/// Runs the body of a test on the mock and on a GPU if there is one, each with eager batching and
/// with the usual thresholds.
pub fn on_mock_and_gpu(body: impl FnOnce() -> Result<()>) {
    if !process::is_rerun_of(body) {
        let [(_root, eager), (_other_root, usual)] = [eager_machine(), usual_machine()];
        process::run_together([eager, usual].into_iter().chain(reruns_on_gpu()));
    }
}

/// Checks that the mock driver ends up doing the same work whether or not the body's launches are
/// batched, and that some are. The body must use one thread. It also runs on a GPU if there is one.
pub fn is_the_same_as_unbatched(body: impl FnOnce() -> Result<()>) {
    let is_rerun = process::is_rerun_of(|| {
        body()?;
        cp::synchronize()?;
        if is_mock() {
            let mock::Totals { kernels, trace, .. } = mock::totals();
            eprint!("{kernels} kernels with the trace {trace:x}; {}", cp::stats().batched_launches);
        }
        Ok(())
    });
    if is_rerun {
        return;
    }
    let outcome = |is_on: &str| {
        let (_root, mut mock) = eager_machine();
        let report = process::run(mock.env("CUPRIC_BATCH", is_on));
        let (work, batched) = report.rsplit_once("; ").unwrap();
        (work.to_owned(), batched.parse::<u64>().unwrap())
    };
    let [(work, batched), unbatched] = ["1", "0"].map(outcome);
    println!("{work}, and {batched} of them batched");
    assert!(batched > 0, "nothing was batched");
    assert_eq!((work, 0), unbatched);
    process::run_together(reruns_on_gpu());
}
