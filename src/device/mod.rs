//! The devices: allocating, copying, compiling and launching. Nothing here knows what an array
//! operation is.
//!
//! | Part | Job |
//! |---|---|
//! | `handle`, `backend` | the public [`Device`], and the trait that `cuda/` and `cpu/` implement |
//! | `memory/` | the buffers of arrays, pinned host memory, and the count of what they use |
//! | `sync/` | streams, events, and the order of a buffer's uses across streams |
//! | `compile/` | modules, the kernel cache and the disk cache |
//! | `capture/` | recording a step's work for a `Graph`, and replaying it |
//! | `texture` | texture objects, and their options |
//! | `faults/` | bringing a kernel's faults and printing to the host |
//! | `library/` | finding and loading shared libraries, such as cuBLAS |
//! | `process/` | staying sound when the process forks or exits, or a thread ends |

mod arguments;
mod backend;
mod capture;
mod compile;
mod cpu;
mod cuda;
mod doctor;
mod faults;
mod grid;
mod handle;
pub(crate) mod library;
mod memory;
mod process;
mod profile;
mod stats;
mod sync;
pub(crate) mod texture;

use std::ffi::OsString;
use std::sync::{Mutex, MutexGuard, PoisonError};

pub(crate) use arguments::LaunchArguments;
pub(crate) use backend::RawStream;
pub use backend::Resources;
pub(crate) use capture::{
    Captured, Recording, fingerprint_call, is_active as is_recording, queue_library_call,
    refuse as refuse_while_recording,
};
pub(crate) use compile::{CachedKernel, Module};
pub use compile::{LoadedSource, loaded_sources, set_kernel_cache_size};
pub(crate) use cpu::{Workers, prefer_huge_pages};
pub(crate) use cuda::ptx;
pub use doctor::{Diagnosis, doctor};
pub(crate) use faults::{
    Taint, has_unchecked_launches, note_launches_as_sure, register_site, register_sites,
    report_parameter, wait_for_faults,
};
pub use grid::{Extent3, Grid};
pub use handle::{Device, synchronize};
#[allow(unused_imports, reason = "for `cupric::ext`")]
pub use library::Library;
pub use memory::Memory;
pub(crate) use memory::{
    Buffer, Elements, Overlaps, PinnedBuffer, Release, UntrackedBuffer, ViewId, Writer,
};
pub(crate) use process::exit;
pub(crate) use process::fork::ForkSafeMutex;
pub(crate) use profile::Profile;
#[cfg(feature = "distributed")]
pub(crate) use stats::count_traffic;
pub use stats::{Stats, stats};
pub(crate) use stats::{count_plan, count_write_copy};
pub use sync::{Event, Stream};
pub(crate) use texture::TextureContents;

/// The value of an environment variable. An empty one counts as unset.
pub(crate) fn non_empty_variable(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}

/// Locks a mutex, ignoring poison. No lock here guards anything that a panic could leave half
/// changed.
pub(crate) fn lock<T: ?Sized>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs a closure when it is dropped, so that cleanup happens even after a panic.
struct ScopeGuard<F: FnMut()>(F);

impl<F: FnMut()> Drop for ScopeGuard<F> {
    fn drop(&mut self) {
        (self.0)();
    }
}
