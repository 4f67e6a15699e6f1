//! Operations that rearrange, join, split or extend arrays, and compute no new values.

pub(super) mod array_list;
pub(super) mod axes;
mod copy_pieces;
pub(super) mod diagonals;
mod heuristics;
pub(super) mod join;
pub(super) mod pad;
mod reinterpret;
pub(super) mod repeat;
mod split;

pub use axes::*;
pub use diagonals::*;
pub use join::*;
pub use pad::*;
pub use reinterpret::*;
pub use repeat::*;
pub use split::*;
