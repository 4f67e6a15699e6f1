//! Reductions and scans along axes.

mod masked;
pub(super) mod moments;
pub(super) mod nan_reductions;
pub(super) mod reductions;
mod scans;
mod segments;

pub use masked::*;
pub use moments::*;
pub use nan_reductions::*;
pub use reductions::*;
pub use scans::*;
pub use segments::*;
