//! Mathematical routines that are built from the elementwise operations.

mod calculus;
mod convolution;
mod distances;
mod generic_code;
mod phases;
mod pointwise;
mod polynomials;
mod special;
