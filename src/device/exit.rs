//! Lets the process exit while other threads still work.
//!
//! `exit` runs the destructors of NVIDIA's libraries under those threads' feet: NVRTC crashes, and
//! the driver fails each call. Exit handlers run newest first, so ours is registered after theirs.
//! NVRTC registers more all through its first compile, and only the exiting thread's thread-locals
//! go before those, so the main thread has one that does the same.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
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

extern "C" fn wait_for_unfinished() {
    let (_, end) = *EXITING.get_or_init(|| (this_thread(), Instant::now() + PATIENCE));
    if NEEDS_GRACE.swap(false, SeqCst) {
        thread::sleep(GRACE);
    }
    while UNFINISHED.fetch_add(0, SeqCst) != 0 && Instant::now() < end {
        thread::sleep(POLL);
    }
}

/// The loader calls it, since the main thread may never call cupric.
#[used]
#[unsafe(link_section = ".init_array")]
static WATCH_MAIN_THREAD: extern "C" fn() = {
    struct Main;

    impl Drop for Main {
        fn drop(&mut self) {
            wait_for_unfinished();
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

/// Puts our exit handler ahead of all that exist.
pub(super) fn watch() {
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
        (number < 64 || number.is_power_of_two()).then(watch);
        UNFINISHED.fetch_sub(1, SeqCst);
    });
    work()
}
