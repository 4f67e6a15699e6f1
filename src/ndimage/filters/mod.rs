//! Filters: each element of a result comes from a window of the image, or from its own frequency.

mod correlation;
mod fourier;
mod gaussian;
pub(super) mod linear;
pub(super) mod selection;

use cupric::Result;
use cupric::ext::WindowFunction;

pub use correlation::*;
pub use fourier::*;
pub use gaussian::*;
pub use selection::*;

/// A function of `filters.cuh`.
fn window_function(name: &str) -> Result<WindowFunction> {
    static SOURCE: &str = include_str!("../../../kernels/ndimage/filters.cuh");
    // SAFETY: each function there reads its windows and a weight for each place, and writes its results.
    unsafe { WindowFunction::new(SOURCE, name) }
}
