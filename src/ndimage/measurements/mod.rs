//! Labels for the connected parts of a mask, and measurements of each label's elements.

pub(super) mod components;
mod regions;
mod statistics;

pub use components::{label, label_with};
pub use statistics::*;
