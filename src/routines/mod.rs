//! NumPy's functions that are not elementwise operations or views.

mod array_list;
mod axes;
mod creation;
mod diagonals;
mod grids;
mod join;
mod pad;
pub mod random;
mod reinterpret;
mod repeat;
mod split;

pub use array_list::ArrayList;
pub use axes::*;
pub use creation::*;
pub use diagonals::*;
pub use grids::*;
pub use join::*;
pub use pad::*;
pub use reinterpret::*;
pub use repeat::*;
pub use split::*;
