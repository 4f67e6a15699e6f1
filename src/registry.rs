//! Lists that the instances of generic code join as the program starts.
//!
//! Generic code can name `<T as Add>::add`, but stable Rust cannot ask whether that function has a
//! version for the device. So each device function puts itself on a list, under its `TypeId`. A generic
//! function has no `static` for each instance, but it can have assembly, and that can add the instance to
//! the functions which the loader runs before `main`.

use std::sync::atomic::{AtomicPtr, Ordering};

/// Something that belongs on a [`List`].
pub(crate) trait Member {
    /// Adds it. This may be called several times.
    fn join();
}

/// Has `M` join its list at start-up, if this call is anywhere in the program. It emits no instruction.
#[inline(always)]
pub(crate) fn enrol<M: Member>() {
    extern "C" fn at_start<M: Member>() {
        M::join();
    }
    // SAFETY: it only adds a function of the right type to the table that the loader calls.
    unsafe {
        std::arch::asm!(
            ".pushsection .init_array,\"aw\",%init_array",
            ".balign 8",
            ".quad {}",
            ".popsection",
            sym at_start::<M>,
            options(nomem, nostack, preserves_flags),
        );
    }
}

/// A list that only grows. It has no lock, so a forked child can read it.
pub(crate) struct List<T>(AtomicPtr<Link<T>>);

struct Link<T> {
    item: T,
    next: *mut Link<T>,
}

impl<T: Copy + Sync + 'static> List<T> {
    pub const fn new() -> Self {
        Self(AtomicPtr::new(std::ptr::null_mut()))
    }

    pub fn push(&self, item: T) {
        let link = Box::into_raw(Box::new(Link { item, next: std::ptr::null_mut() }));
        let prepend = |next| {
            // SAFETY: no other thread has the link until the update succeeds.
            unsafe { (*link).next = next };
            Some(link)
        };
        self.0.fetch_update(Ordering::AcqRel, Ordering::Acquire, prepend).ok();
    }

    /// A number that changes whenever the list grows.
    pub fn version(&self) -> usize {
        self.0.load(Ordering::Acquire).addr()
    }

    pub fn items(&self) -> impl Iterator<Item = T> {
        // SAFETY: a link is never changed or freed once it is on the list.
        let follow = |link: *mut Link<T>| unsafe { link.as_ref() };
        let first = follow(self.0.load(Ordering::Acquire));
        std::iter::successors(first, move |link| follow(link.next)).map(|link| link.item)
    }
}
