//! What only the CPU device has.

mod chunks;
mod compilers;
mod float_math;
mod lanes;
