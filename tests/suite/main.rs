//! Every test that needs no Rust compiler, in one binary that can be copied to a GPU machine.
//! `scripts/test` installs the NumPy and NVRTC that it needs.
//!
//! The folders mirror `src/`, and `programs/` has the tests that cross many modules. Test modules
//! share helpers only through `support`, which `layering.rs` checks.

#[macro_use]
mod support;

mod array;
mod codegen;
mod device;
#[cfg(feature = "distributed")]
mod distributed;
mod dtype;
mod error;
mod exec;
mod ext;
mod hints;
mod interop;
mod ir;
mod kernel;
mod lang;
mod layering;
mod layout;
#[cfg(feature = "ndimage")]
mod ndimage;
mod plan;
mod programs;
mod routines;
#[cfg(feature = "signal")]
mod signal;
#[cfg(feature = "sparse")]
mod sparse;
