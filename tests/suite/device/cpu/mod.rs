//! What only the CPU device has.

mod compilers;
mod float_math;
