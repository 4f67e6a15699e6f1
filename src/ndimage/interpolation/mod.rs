//! Resampling with splines. Each function builds expressions for the coordinates, which fuse with `sample`.

mod sample;
mod spline;
mod transforms;

pub use spline::{spline_filter, spline_filter_with, spline_filter1d, spline_filter1d_with};
pub use transforms::*;
