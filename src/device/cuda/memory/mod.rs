//! Allocating a GPU's memory, and copying large arrays between it and the host.

pub(super) mod allocator;
mod backing;
pub(super) mod free_list;
mod peers;
pub(super) mod staging;
