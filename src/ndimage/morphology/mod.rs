//! Morphology of masks and of grey images, and distances within masks.

mod binary;
mod distance;
mod grey;

pub use binary::*;
pub use distance::*;
pub use grey::*;
