//! Lets the process exit while other threads still work.
//!
//! `exit` runs the destructors of NVIDIA's libraries under those threads' feet: NVRTC crashes, and
//! the driver fails each call. Exit handlers run newest first, so ours is registered after theirs.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{OnceLock, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use super::current::OnExit;

/// No wait here lasts longer, since another exit handler may want to join a thread.
const PATIENCE: Duration = Duration::from_secs(10);
/// For calls of the driver that are under way. Counting them would slow each launch.
const GRACE: Duration = Duration::from_millis(2);
const POLL: Duration = Duration::from_micros(250);

/// The thread that called `exit`, and the end of all waits.
static EXITING: OnceLock<(libc::pthread_t, Instant)> = OnceLock::new();
static UNFINISHED: AtomicUsize = AtomicUsize::new(0);
static NEEDS_GRACE: AtomicBool = AtomicBool::new(false);

fn this_thread() -> libc::pthread_t {
    // SAFETY: it has no preconditions.
    unsafe { libc::pthread_self() }
}

/// Puts our exit handler ahead of all that exist.
pub(super) fn watch() {
    extern "C" fn wait_for_unfinished() {
        let (_, end) = *EXITING.get_or_init(|| (this_thread(), Instant::now() + PATIENCE));
        if NEEDS_GRACE.swap(false, SeqCst) {
            thread::sleep(GRACE);
        }
        while UNFINISHED.fetch_add(0, SeqCst) != 0 && Instant::now() < end {
            thread::sleep(POLL);
        }
    }
    // SAFETY: the handler does not unwind, and runs before our library is unloaded.
    unsafe { libc::atexit(wait_for_unfinished) };
}

pub(super) fn watch_driver() {
    NEEDS_GRACE.store(true, SeqCst);
    watch();
}

/// If another thread is ending the process, gives it the time to.
#[inline]
pub(super) fn stand_aside() {
    if let Some((_, end)) = EXITING.get().filter(|(thread, _)| *thread != this_thread()) {
        thread::sleep(end.saturating_duration_since(Instant::now()));
    }
}

/// Work that an exit waits for, and that does not start after one.
pub(super) fn uninterrupted<R>(work: impl FnOnce() -> R) -> R {
    static STARTED: AtomicUsize = AtomicUsize::new(0);
    UNFINISHED.fetch_add(1, SeqCst);
    if EXITING.get().is_some() {
        UNFINISHED.fetch_sub(1, SeqCst);
        stand_aside();
        return work();
    }
    // A compiler registers destructors as it first needs things, so ever more rarely.
    let number = STARTED.fetch_add(1, SeqCst) + 1;
    let _finish = OnExit(|| {
        number.is_power_of_two().then(watch);
        UNFINISHED.fetch_sub(1, SeqCst);
    });
    work()
}

/// For work that registers destructors all along, as NVRTC's first compile does.
pub(super) fn watching<R>(work: impl FnOnce() -> R) -> R {
    let (working, over) = mpsc::channel::<()>();
    let keep_ahead = move || {
        while over.recv_timeout(POLL) == Err(mpsc::RecvTimeoutError::Timeout) {
            watch();
        }
        watch();
    };
    watch();
    thread::scope(|scope| {
        let _working = working;
        thread::Builder::new().name("cupric-exit".into()).spawn_scoped(scope, keep_ahead).ok();
        work()
    })
}
