//! Constructors: constants, ranges, windows, coordinate grids and outer products.

mod constructors;
mod curves;
mod grids;
mod outer;

pub use constructors::*;
pub use curves::*;
pub use grids::*;
pub use outer::*;
