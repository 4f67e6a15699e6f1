//! Every choice of the planner that changes only speed. Costs are in rough GPU instructions per
//! element, and launch shapes were measured on an H200.

pub(super) mod chunks;
pub(super) mod elementwise;
pub(super) mod fusion;
pub(super) mod general;
pub(super) mod keeping;
pub(super) mod lanes;
pub(super) mod pairs;
pub(super) mod rows;
pub(super) mod stencils;
pub(super) mod windows;
pub(crate) mod writes;
