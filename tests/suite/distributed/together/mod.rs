//! Tests in which all the ranks stay in step, so that they can share one world.

mod collectives;
mod elementwise;
mod files;
mod halos;
mod products;
mod reductions;
mod refusals;
#[cfg(feature = "sparse")]
mod solvers;
#[cfg(feature = "fft")]
mod transforms;
