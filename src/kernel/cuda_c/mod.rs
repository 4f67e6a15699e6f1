//! Kernels that users write as CUDA C strings, as in CuPy.

mod call;
mod declarations;
mod direct;
mod elementwise;
mod parameter_list;
mod raw;
mod raw_module;
mod reduce_type;
mod reduction;
mod reduction_call;
mod samples;
mod signature;
mod strings;
pub mod texture;

pub use elementwise::ElementwiseKernel;
pub use raw::RawKernel;
pub use raw_module::{RawModule, RawModuleBuilder};
pub use reduction::ReductionKernel;
pub use samples::SampleCall;
