//! Filters, interpolation, morphology and measurements for images with any number of axes: SciPy's
//! `ndimage`, with its names, defaults and results. It needs the feature `ndimage`.
//!
//! ```
//! use cupric::ndimage::{self, Mode, Options};
//! use cupric::{self as cp, prelude::*};
//!
//! let mut image = cp::zeros::<f32>([32, 32]).eval()?;
//! image.assign(s![4..10, 4..10], 1.0)?;
//! image.assign(s![20..28, 16..24], 1.0)?;
//!
//! let mask = ndimage::gaussian_filter_with(&image, 1.0, Mode::Nearest).gt(0.5);
//! let (labels, count) = ndimage::label(mask)?;
//! let centres = ndimage::center_of_mass_with(&image, Options::new().labels(&labels).index(1..=count))?;
//! assert_eq!(centres.to_vec()?, [6.5, 6.5, 23.5, 19.5]);
//! # Ok::<(), cp::Error>(())
//! ```
//!
//! Each function has SciPy's required arguments, and its `_with` form takes the others as [`Options`].
//! [The manual](cupric::manual::images) sets the two libraries side by side, and says how results are rounded.

mod arguments;
mod filters;
mod interpolation;
mod measurements;
mod morphology;
mod options;
mod placement;

pub use arguments::{Footprint, Labels, PerAxis, Structure};
pub use filters::*;
pub use interpolation::*;
pub use measurements::*;
pub use morphology::*;
pub use options::{Mode, Options};
