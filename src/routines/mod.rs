//! NumPy's functions that are not elementwise operations or views.

mod creation;

pub use creation::*;
