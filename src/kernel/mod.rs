//! Kernels that users write as CUDA C strings.

mod argument;
mod elementwise;
mod parameter_list;
mod raw;
mod signature;

pub use argument::{Argument, Arguments, ByValue};
pub use elementwise::{ElementwiseKernel, Inputs, Outputs};
pub use raw::{RawKernel, RawModule, RawModuleBuilder};
