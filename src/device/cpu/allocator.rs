//! The CPU device's memory. It keeps freed blocks of up to middling size, since `malloc` may give those back to
//! the system at any time. Faulting one in again takes up to 20 times as long as a kernel that fills it.

use std::alloc::{self, Layout};
use std::ptr::null_mut;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::prefer_huge_pages;
use crate::device::memory::free_list::{FreeBlock, FreeList};

/// The alignment of allocations, which is a cache line.
const ALIGNMENT: usize = 64;

/// Allocates from the system, or gives `None` if there is no room. `bytes` must not be 0.
pub(super) fn allocate_new(bytes: usize) -> Option<u64> {
    // SAFETY: the size is not 0.
    let memory = unsafe { alloc::alloc(Layout::from_size_align(bytes, ALIGNMENT).ok()?) };
    if memory.is_null() {
        return None;
    }
    // SAFETY: these bytes have just been allocated.
    prefer_huge_pages(unsafe { std::slice::from_raw_parts_mut(memory.cast(), bytes) });
    Some(memory as u64)
}

/// # Safety
/// [`allocate_new`] gave the address for this size, and nothing uses it again.
pub(super) unsafe fn give_back(address: u64, bytes: usize) {
    // SAFETY: the memory was made with this layout.
    unsafe { alloc::dealloc(address as _, Layout::from_size_align_unchecked(bytes, ALIGNMENT)) }
}

#[derive(Default)]
pub(super) struct Allocator {
    /// No thread waits for this lock, since in a forked child its holder may be gone.
    free_list: Mutex<FreeList>,
    /// The bytes of the blocks in use, and of those in the list.
    reserved: AtomicUsize,
}

impl Allocator {
    pub fn allocate(&self, bytes: usize) -> Option<u64> {
        if let Ok(mut list) = self.free_list.try_lock()
            && let Some(address) = list.take(null_mut(), bytes)
        {
            return Some(address);
        }
        let address = allocate_new(bytes).or_else(|| {
            self.release();
            allocate_new(bytes)
        })?;
        self.reserved.fetch_add(bytes, Relaxed);
        Some(address)
    }

    /// # Safety
    /// [`allocate`](Self::allocate) gave the address for this size, and nothing uses it again.
    pub unsafe fn free(&self, address: u64, bytes: usize) {
        let block = FreeBlock { stream: null_mut(), address, bytes };
        match self.free_list.try_lock() {
            Ok(mut list) => list.put(block, |block| self.discard(block)),
            Err(_) => self.discard(block),
        }
    }

    /// Gives the kept blocks back to the system.
    pub fn release(&self) {
        if let Ok(mut list) = self.free_list.try_lock() {
            list.clear(None, |block| self.discard(block));
        }
    }

    pub fn reserved(&self) -> usize {
        self.reserved.load(Relaxed)
    }

    fn discard(&self, FreeBlock { address, bytes, .. }: FreeBlock) {
        self.reserved.fetch_sub(bytes, Relaxed);
        // SAFETY: the caller of `free` vouched for the block, which is in no list now.
        unsafe { give_back(address, bytes) }
    }
}
