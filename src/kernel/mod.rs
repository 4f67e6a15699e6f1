//! Users' own ufuncs and kernels, written in Rust or as CUDA C strings.

mod argument;
mod elementwise;
#[doc(hidden)]
pub(crate) mod facts;
pub mod gpu;
pub(crate) mod launch;
mod parameter_list;
mod raw;
#[doc(hidden)]
pub(crate) mod receivers;
mod reduction;
mod signature;
pub(crate) mod translations;
pub(crate) mod ufunc;

pub use argument::{Argument, Arguments, ByValue};
pub use elementwise::{ElementwiseKernel, Inputs, Outputs};
pub use gpu::Nd;
pub use launch::{Readable, Writable};
pub use raw::{RawKernel, RawModule, RawModuleBuilder};
pub use reduction::ReductionKernel;
pub use ufunc::UfuncInput;
