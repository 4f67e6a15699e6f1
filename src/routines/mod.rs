//! NumPy's functions that are not elementwise operations or views.

mod counting;
mod creation;
mod quantiles;
mod radix;
mod searching;
mod sorting;
mod tally;
mod template;
mod unique;

pub use counting::*;
pub use creation::*;
pub use quantiles::*;
pub use searching::*;
pub use sorting::*;
pub use unique::*;
