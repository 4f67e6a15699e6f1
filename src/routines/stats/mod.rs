//! Statistics: weighted means, covariances, quantiles and histograms.

mod averages;
mod bins;
pub(super) mod count_bins;
mod covariance;
mod digitize;
mod equal_bins;
mod histograms;
mod joint_histograms;
mod nan_quantiles;
mod neighbours;
mod quantiles;

pub use averages::*;
pub use bins::{Bins, HistogramOptions};
pub use covariance::*;
pub use digitize::*;
pub use histograms::*;
pub use joint_histograms::*;
pub use nan_quantiles::*;
pub use quantiles::*;
