//! Sorting, selecting, searching sorted arrays, and finding distinct elements.

mod hash_set;
mod keys;
pub(super) mod least;
mod passes;
pub(super) mod radix_sort;
pub(super) mod searching;
pub(super) mod select;
pub(super) mod serial;
pub(super) mod sorting;
mod tally;
mod unique;

pub use searching::*;
pub use sorting::*;
pub use unique::*;
