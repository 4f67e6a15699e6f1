//! Users' own ufuncs and kernels, written in Rust (`rust/`) or as CUDA C strings (`cuda_c/`).
//!
//! The files here are what both kinds share: the arguments of a launch, their binding to device
//! memory, and the tuples of a ufunc's inputs and outputs.

mod argument;
mod binding;
mod cuda_c;
pub(crate) mod rust;
mod tuples;

pub use argument::{Argument, Arguments, ByValue, Targets};
pub use cuda_c::{ElementwiseKernel, RawKernel, RawModule, RawModuleBuilder, ReductionKernel};
pub use cuda_c::{SampleCall, texture};
pub use rust::gpu::{self, Nd};
pub use rust::launch::{Readable, StructArgument, Writable};
pub use rust::promotion::UfuncInput;
pub use rust::ufunc::{Fixed, Returned};
pub use tuples::{Inputs, Outputs};
