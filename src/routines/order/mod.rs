//! Sorting, selecting, searching sorted arrays, distinct elements, and sets.

mod hash_set;
mod keys;
pub(super) mod least;
mod partial_sorts;
mod partition;
mod passes;
pub(super) mod radix_sort;
pub(super) mod searching;
pub(super) mod select;
pub(super) mod serial;
mod sets;
pub(super) mod sorting;
mod tally;
mod unique;
mod unique_slices;

pub use partial_sorts::*;
pub use searching::*;
pub use sets::*;
pub use sorting::*;
pub use unique::*;
pub use unique_slices::*;
