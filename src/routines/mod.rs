//! NumPy's functions that are not elementwise operations or views.

mod creation;
mod pointwise;

pub use creation::*;
pub use pointwise::*;
