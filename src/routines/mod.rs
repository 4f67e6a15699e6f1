//! NumPy's functions that are not elementwise operations or views.

mod covariance;
mod creation;
mod masks;
mod nodes;
mod pointwise;
mod put;
mod reductions;
mod scans;
mod selection;
mod take;

pub use covariance::*;
pub use creation::*;
pub use masks::*;
pub use pointwise::*;
pub use reductions::*;
pub use scans::*;
pub use selection::{AxisIndex, Indices};
pub use take::*;
