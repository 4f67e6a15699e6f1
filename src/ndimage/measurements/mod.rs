//! Labels for the connected parts of a mask, and measurements of each label's elements.

mod bounds;
pub(super) mod components;
mod regions;
mod statistics;

pub use bounds::Bounds;
pub use components::{label, label_with};
pub use statistics::*;
