//! NumPy's functions that are not elementwise operations or views. `lib.rs` lists the public ones.

pub(crate) mod create;
#[cfg(feature = "fft")]
pub mod fft;
pub(crate) mod files;
pub(crate) mod generic;
mod host_lists;
mod host_step;
pub(crate) mod index;
#[doc(hidden)]
pub mod ix;
#[cfg(feature = "linalg")]
pub mod linalg;
pub(crate) mod math;
mod nvidia;
pub(crate) mod order;
pub(crate) mod products;
pub mod random;
pub(crate) mod reduce;
pub(crate) mod shape;
pub mod spatial;
pub mod special;
pub(crate) mod stats;

/// Checks that the last kernel of a node's plan, and all else in its source, compiles for a GPU
/// and keeps its arrays in registers.
#[cfg(test)]
fn assert_no_local_memory(node: crate::graph::NodeRef, architecture: u32) {
    let explanation = crate::Explanation::new(&[node]).unwrap();
    let kernel = explanation.kernels().last().unwrap();
    assert!(kernel.to_string().contains(", for "), "{kernel} is not a primitive's");
    assert!(!kernel.ptx_for(architecture).unwrap().contains(".local"), "{kernel}");
}

pub(crate) mod traits {
    pub use super::create::GridRange;
    pub use super::files::Savable;
    pub use super::index::selection::{AxisIndex, IndexArray, Indices};
    pub use super::shape::array_list::{ArrayList, MixedList};
    pub use super::shape::pad::PadWidths;
    pub use super::stats::Bins;
}
