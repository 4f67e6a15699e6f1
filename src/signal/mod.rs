//! Convolution, digital filters, resampling and spectra: the common part of SciPy's `signal`, with its names,
//! defaults and results, and interpolation on a grid. It needs the feature `signal`.
//!
//! ```
//! use cupric::signal::{self, Options};
//! use cupric::{self as cp};
//!
//! let tone = (cp::arange(0.0, 4.0, 0.001) * (125.0 * std::f64::consts::TAU)).sin();
//! let smoothed = signal::lfilter(&[0.5], &[1.0, -0.5], tone);
//! let (frequencies, power) = signal::welch_with(smoothed, Options::new().fs(1000.0));
//! assert_eq!(frequencies.at(power.argmax(..)).item()?, 125.0);
//! # Ok::<(), cp::Error>(())
//! ```
//!
//! Each function has SciPy's required arguments, and its `_with` form takes the others as [`Options`]. A
//! filter's coefficients are on the host, as SciPy's design functions give them.

mod convolution;
mod grids;
mod options;
mod recursion;
mod recursive_filters;
mod resampling;
mod spectra;
pub mod windows;

pub use convolution::*;
pub use grids::*;
pub use options::{Detrend, Interpolation, Method, Options, Outside, Scaling};
pub use recursive_filters::*;
pub use resampling::*;
pub use spectra::*;
pub use windows::{Window, get_window};
