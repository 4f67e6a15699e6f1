//! NumPy's functions that are not elementwise operations or views.

mod counting;
mod covariance;
mod creation;
mod masks;
mod nodes;
mod pointwise;
mod put;
mod quantiles;
mod radix;
mod reductions;
mod scans;
mod searching;
mod selection;
mod sorting;
mod take;
mod tally;
mod template;
mod unique;

pub use counting::*;
pub use covariance::*;
pub use creation::*;
pub use masks::*;
pub use pointwise::*;
pub use quantiles::*;
pub use reductions::*;
pub use scans::*;
pub use searching::*;
pub use selection::{AxisIndex, Indices};
pub use sorting::*;
pub use take::*;
pub use unique::*;
