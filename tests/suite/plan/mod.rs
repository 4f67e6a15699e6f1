//! The planner: which operations share a kernel, what is stored, and how threads share the work.

mod explain;
mod free_length;
mod fusion;
mod growing_slices;
mod halos;
mod moving_slices;
mod pairs;
mod plan_cache;
mod row_fusion;
mod schedules;
mod slow_f64;
mod stencils;
