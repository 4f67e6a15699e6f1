//! Lets the process exit while other threads are still using a device.
//!
//! `exit` runs the destructors of NVIDIA's libraries while those threads are inside them: NVRTC
//! then crashes, and the driver fails each call. So an exit handler of ours first waits for the
//! calls that are under way, and keeps new ones from starting. Exit handlers run newest first, so
//! ours must be registered after the libraries' own.
//!
//! Each part has a test that fails without it:
//!
//! - [`delay_exit`] and [`delay_exit_counted`] make the exit wait, and register the handler again
//!   after a call: `an_exit_waits_for_a_call_before_the_librarys_destructors`.
//! - [`park_if_exiting`] keeps other threads from getting errors from a driver that has shut down:
//!   `the_process_may_end_while_threads_launch`.
//! - [`WATCH_MAIN_THREAD`] covers a library that registers destructors during a call, as NVRTC does
//!   while it loads and all through its first compile. Only the exiting thread's thread-locals are
//!   sure to be dropped before those run. Without it, 11 of 183 exits during that compile crashed or
//!   hung. Its test is below.
//! - [`delay_exit_and_keep_handler_first`] does the same for NVRTC's first compile when a thread other
//!   than the main one exits. Its test is below.
//! - [`forget_other_threads`] keeps a forked child's exit from waiting 10 s. Its test is below.
//! - [`admit_submitter`] makes the exit wait until the driver has the launches that were queued for
//!   batching: `an_exit_sends_what_is_queued`.
//! - [`watch_driver`] puts the handler before the driver's own in a program that compiles nothing:
//!   `the_process_may_end_while_threads_copy`.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::{Duration, Instant};

use crate::device::ScopeGuard;

/// No wait here lasts longer, since another exit handler may want to join a thread.
const MAX_WAIT: Duration = Duration::from_secs(10);
/// How long an exit waits for queued launches to be sent. The driver stops taking them while the
/// GPU is far behind.
const MAX_SUBMITTER_WAIT: Duration = Duration::from_secs(1);
const POLL_INTERVAL: Duration = Duration::from_micros(250);
const REGISTER_INTERVAL: Duration = Duration::from_micros(20);

/// The thread that called `exit`, and the deadline for all waits.
static EXITING: OnceLock<(libc::pthread_t, Instant)> = OnceLock::new();
/// The number of calls of [`delay_exit_counted`] that are under way.
static ACTIVE_CALLS: AtomicUsize = AtomicUsize::new(0);
/// Whether an exit has begun. This is set before [`EXITING`], while threads may still call the
/// driver.
static HAS_BEGUN: AtomicBool = AtomicBool::new(false);
/// The number of threads that are awake to send queued launches.
static SUBMITTERS: AtomicUsize = AtomicUsize::new(0);

fn this_thread() -> libc::pthread_t {
    // SAFETY: it has no preconditions.
    unsafe { libc::pthread_self() }
}

/// The exit handler. It may run many times, since it is registered many times.
extern "C" fn wait_for_active_calls() {
    if !HAS_BEGUN.swap(true, SeqCst) {
        let end = Instant::now() + MAX_SUBMITTER_WAIT;
        while SUBMITTERS.load(SeqCst) != 0 && Instant::now() < end {
            thread::sleep(POLL_INTERVAL);
        }
    }
    let (_, end) = *EXITING.get_or_init(|| (this_thread(), Instant::now() + MAX_WAIT));
    while ACTIVE_CALLS.fetch_add(0, SeqCst) != 0 && Instant::now() < end {
        thread::sleep(POLL_INTERVAL);
    }
}

/// Gives the main thread a thread-local whose destructor does what the exit handler does. The
/// loader calls this at start-up, since the main thread may never call cupric.
#[used]
#[unsafe(link_section = ".init_array")]
static WATCH_MAIN_THREAD: extern "C" fn() = {
    struct Main;

    impl Drop for Main {
        fn drop(&mut self) {
            wait_for_active_calls();
        }
    }

    extern "C" fn watch_main_thread() {
        thread_local!(static MAIN: Main = const { Main });
        // SAFETY: these have no preconditions.
        if unsafe { libc::syscall(libc::SYS_gettid) == libc::c_long::from(libc::getpid()) } {
            MAIN.with(|_| ());
        }
    }
    watch_main_thread
};

/// Registers our exit handler again, so that it runs before all that are registered so far.
fn register_handler() {
    // SAFETY: the handler does not unwind, and runs before our library is unloaded.
    unsafe { libc::atexit(wait_for_active_calls) };
}

/// Call this after creating a CUDA context, so that our handler runs before the driver shuts down.
pub(in crate::device) fn watch_driver() {
    register_handler();
}

/// Resets the counts in a forked child, where the calls of the parent's other threads never end.
pub(in crate::device) fn forget_other_threads() {
    ACTIVE_CALLS.store(0, SeqCst);
    SUBMITTERS.store(0, SeqCst);
}

/// Whether the process has begun to exit, after which no launch may be queued for batching.
#[inline]
pub(crate) fn has_begun() -> bool {
    HAS_BEGUN.load(SeqCst)
}

/// Counts a thread that is about to send queued launches, and that an exit waits for. Returns false
/// instead if there are `most` of them already, or an exit has begun.
pub(in crate::device) fn admit_submitter(most: usize) -> bool {
    let is_admitted = SUBMITTERS.fetch_add(1, SeqCst) < most && !has_begun();
    if !is_admitted {
        dismiss_submitter();
    }
    is_admitted
}

/// Undoes [`admit_submitter`], once the thread has nothing left to send.
pub(in crate::device) fn dismiss_submitter() {
    SUBMITTERS.fetch_sub(1, SeqCst);
}

/// If another thread is exiting, sleeps until the deadline, by which time the process has normally
/// ended.
#[inline]
pub(in crate::device) fn park_if_exiting() {
    if let Some((_, end)) = EXITING.get().filter(|(thread, _)| *thread != this_thread()) {
        thread::sleep(end.saturating_duration_since(Instant::now()));
    }
}

/// Runs work that an exit waits for. Once another thread has begun to exit, the work does not start
/// before the deadline.
pub(in crate::device) fn delay_exit<R>(work: impl FnOnce() -> R) -> R {
    static STARTED: AtomicUsize = AtomicUsize::new(0);
    delay_exit_counted(&STARTED, work)
}

/// Like [`delay_exit`], where `started` counts the calls of this kind of work.
pub(crate) fn delay_exit_counted<R>(started: &AtomicUsize, work: impl FnOnce() -> R) -> R {
    ACTIVE_CALLS.fetch_add(1, SeqCst);
    if EXITING.get().is_some() {
        ACTIVE_CALLS.fetch_sub(1, SeqCst);
        park_if_exiting();
        return work();
    }
    // A library registers destructors when it first needs each of its parts, so ever more rarely.
    // Our handler is registered again after each early call, and then at each power of two.
    let number = started.fetch_add(1, SeqCst) + 1;
    let _finish = ScopeGuard(|| {
        (number < 64 || number.is_power_of_two()).then(register_handler);
        // A fork within the work has reset the count.
        ACTIVE_CALLS.fetch_update(SeqCst, SeqCst, |count| count.checked_sub(1)).ok();
    });
    work()
}

/// Like [`delay_exit`], for work that registers destructors throughout. A second thread keeps
/// registering our handler until the work ends.
pub(in crate::device) fn delay_exit_and_keep_handler_first<R>(work: impl FnOnce() -> R) -> R {
    let is_over = AtomicBool::new(false);
    let keep_ahead = || {
        while !is_over.load(SeqCst) && EXITING.get().is_none() {
            register_handler();
            thread::sleep(REGISTER_INTERVAL);
        }
    };
    delay_exit(|| {
        thread::scope(|scope| {
            let _finish = ScopeGuard(|| is_over.store(true, SeqCst));
            // If the thread cannot start, only an exit during this very call is at risk.
            let _ = thread::Builder::new().spawn_scoped(scope, keep_ahead);
            work()
        })
    })
}

#[cfg(test)]
mod tests {
    use std::process::{self, Command};
    use std::sync::{Barrier, mpsc};

    use super::*;

    static IS_DONE: AtomicBool = AtomicBool::new(false);

    /// Registers a destructor, as a library would, which prints whether the work had finished.
    fn register_destructor() {
        extern "C" fn destructor() {
            println!("done: {}", IS_DONE.load(SeqCst));
        }
        // SAFETY: the handler only prints.
        unsafe { libc::atexit(destructor) };
    }

    /// Runs the calling test again in a process of its own, and checks that the work had finished
    /// when that process ran the destructor. Returns false in that process.
    fn checked_in_own_process() -> bool {
        if std::env::var_os("CUPRIC_TEST_ROLE").is_some() {
            return false;
        }
        let mut rerun = Command::new(std::env::current_exe().unwrap());
        rerun.args(["--nocapture", thread::current().name().unwrap()]);
        let output = rerun.env("CUPRIC_TEST_ROLE", "exit").output().unwrap();
        assert!(String::from_utf8_lossy(&output.stdout).contains("done: true"), "{output:?}");
        true
    }

    #[test]
    fn an_exit_on_any_thread_waits_before_destructors_that_the_work_registered() {
        if checked_in_own_process() {
            return;
        }
        let (sender, reached) = mpsc::channel();
        thread::spawn(move || reached.recv().map(|()| process::exit(0)));
        delay_exit_and_keep_handler_first(|| {
            register_destructor();
            thread::sleep(Duration::from_millis(300));
            sender.send(()).unwrap();
            thread::sleep(Duration::from_millis(300));
            IS_DONE.store(true, SeqCst);
        });
        park_if_exiting();
    }

    #[test]
    fn a_return_from_main_waits_before_destructors_that_the_work_registered() {
        if checked_in_own_process() {
            return;
        }
        let (sender, reached) = mpsc::channel();
        let work = move || {
            register_destructor();
            sender.send(()).unwrap();
            thread::sleep(Duration::from_millis(300));
            IS_DONE.store(true, SeqCst);
        };
        thread::spawn(|| delay_exit(work));
        reached.recv().unwrap();
    }

    #[test]
    fn a_forked_child_does_not_wait_for_the_calls_of_its_parents_threads() {
        let barrier = Barrier::new(2);
        let mut status = -1;
        thread::scope(|scope| {
            // The call lasts from before the fork until the child has ended.
            scope.spawn(|| delay_exit(|| [barrier.wait(), barrier.wait()]));
            barrier.wait();
            // SAFETY: the child only reads the clock and atomics, sleeps, and ends.
            unsafe {
                let child = libc::fork();
                if child == 0 {
                    let start = Instant::now();
                    wait_for_active_calls();
                    libc::_exit((start.elapsed() > MAX_WAIT / 2).into());
                }
                libc::waitpid(child, &mut status, 0);
            }
            barrier.wait();
        });
        assert_eq!(status, 0);
    }
}
