//! Statistics: weighted means, covariances, quantiles and histograms.

mod averages;
pub(super) mod count_bins;
mod covariance;
mod digitize;
mod equal_bins;
mod histograms;
mod neighbours;
mod quantiles;

pub use averages::*;
pub use covariance::*;
pub use digitize::*;
pub use histograms::*;
pub use quantiles::*;
