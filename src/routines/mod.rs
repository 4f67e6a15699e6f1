//! NumPy's functions that are not elementwise operations or views.

mod creation;
mod radix;
mod sorting;
mod template;

pub use creation::*;
pub use sorting::*;
