//! Kernels that are written in CUDA C.

mod cooperative_launches;
mod cupy_kernels;
mod cupy_names;
mod elementwise_kernels;
mod parsers;
mod raw_arguments;
mod raw_kernels;
mod raw_outputs;
mod reduction_kernels;
mod textures;
