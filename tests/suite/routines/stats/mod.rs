//! Statistics and histograms.

mod averages;
mod digitize;
mod histograms;
mod joint_histograms;
mod nan_quantiles;
mod quantiles;
