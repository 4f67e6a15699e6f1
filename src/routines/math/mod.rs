//! Mathematical functions that are composed of elementwise operations and reductions.

mod calculus;
mod closeness;
pub(super) mod complex_parts;
mod convolution;
mod phases;
mod pointwise;
mod polynomials;
mod window_sums;

pub use calculus::*;
pub use closeness::*;
pub use convolution::*;
pub use phases::*;
pub use pointwise::*;
pub use polynomials::*;
