//! A list of launches with their arguments, which allocates nothing once it has grown.

use std::ffi::c_void;

use smallvec::SmallVec;

use crate::device::arguments::PackedArguments;
use crate::device::cuda::launch::KernelCall;

const CACHE_LINE_BYTES: usize = 64;
/// About the size of the argument of a statement with five operands.
const USUAL_ARGUMENT_BYTES: usize = 256;

#[derive(Clone, Copy)]
pub(in crate::device::cuda) struct Launch<'a> {
    pub call: &'a KernelCall,
    pub arguments: PackedArguments<'a>,
}

impl Launch<'_> {
    /// Whether a graph's node for one of the two serves for the other as it is.
    pub(super) fn is_same_as(&self, other: &Launch) -> bool {
        self.call.function == other.call.function
            && self.call.dimensions == other.call.dimensions
            && self.arguments == other.arguments
    }

    pub(super) fn pointers(&self) -> SmallVec<[*mut c_void; 24]> {
        self.arguments.pointers()
    }
}

/// The arguments of all the launches lie end to end in `chunks` and `starts`.
#[derive(Default)]
pub(super) struct Launches {
    entries: Vec<Entry>,
    chunks: Vec<u128>,
    starts: Vec<u32>,
}

#[derive(Clone, Copy)]
struct Entry {
    call: KernelCall,
    chunk_count: u32,
    start_count: u32,
}

impl Launches {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    #[inline]
    pub fn push(&mut self, Launch { call, arguments }: Launch) {
        let PackedArguments { chunks, starts } = arguments;
        let (chunk_count, start_count) = (chunks.len() as u32, starts.len() as u32);
        self.entries.push(Entry { call: *call, chunk_count, start_count });
        self.chunks.extend_from_slice(chunks);
        self.starts.extend_from_slice(starts);
    }

    /// Asks for the cache lines that the next launch will be written to. The submitter's core had them
    /// last, and fetching them can overlap with building the next statement. Plain loops take 7 to 12%
    /// less time for it.
    #[inline]
    pub fn prefetch(&self) {
        prefetch_for_writing(self.entries.as_ptr_range().end.cast(), size_of::<Entry>());
        prefetch_for_writing(self.chunks.as_ptr_range().end.cast(), USUAL_ARGUMENT_BYTES);
        prefetch_for_writing(self.starts.as_ptr_range().end.cast(), size_of::<u32>());
    }

    /// Moves all of another list to the end of this one.
    pub fn append(&mut self, other: &mut Self) {
        self.entries.append(&mut other.entries);
        self.chunks.append(&mut other.chunks);
        self.starts.append(&mut other.starts);
        self.reserve_a_spare_byte();
    }

    /// The driver reads one byte of an argument that has none, since C++ has no empty type.
    fn reserve_a_spare_byte(&mut self) {
        self.chunks.reserve(1);
    }

    pub fn remove_first(&mut self, count: usize) {
        let (mut chunks, mut starts) = (0, 0);
        for entry in self.entries.drain(..count) {
            chunks += entry.chunk_count as usize;
            starts += entry.start_count as usize;
        }
        self.chunks.drain(..chunks);
        self.starts.drain(..starts);
    }

    pub fn iter(&self) -> impl Iterator<Item = Launch<'_>> + Clone {
        let (mut later_chunks, mut later_starts) = (&self.chunks[..], &self.starts[..]);
        self.entries.iter().map(move |entry| {
            let (chunks, starts);
            (chunks, later_chunks) = later_chunks.split_at(entry.chunk_count as usize);
            (starts, later_starts) = later_starts.split_at(entry.start_count as usize);
            Launch { call: &entry.call, arguments: PackedArguments { chunks, starts } }
        })
    }

    /// Replaces the contents, and keeps the memory.
    pub fn set<'a>(&mut self, launches: impl Iterator<Item = Launch<'a>>) {
        self.remove_first(self.len());
        launches.for_each(|launch| self.push(launch));
    }
}

impl<'a> FromIterator<Launch<'a>> for Launches {
    fn from_iter<I: IntoIterator<Item = Launch<'a>>>(launches: I) -> Self {
        let mut list = Self::default();
        list.set(launches.into_iter());
        list.reserve_a_spare_byte();
        list
    }
}

#[inline(always)]
fn prefetch_for_writing(start: *const u8, len: usize) {
    for offset in (0..len + CACHE_LINE_BYTES - 1).step_by(CACHE_LINE_BYTES) {
        let _line = start.wrapping_add(offset.min(len - 1));
        // Rust's intrinsic would ask only to read, unless the build names a recent processor.
        #[cfg(target_arch = "x86_64")]
        // SAFETY: a prefetch never faults or changes memory, and processors that lack it skip it.
        unsafe {
            std::arch::asm!("prefetchw [{}]", in(reg) _line, options(nostack, preserves_flags, readonly));
        }
    }
}
