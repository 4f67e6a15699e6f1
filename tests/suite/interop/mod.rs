//! Memory and streams that are shared with other libraries.

mod cudarc;
mod dlpack;
mod pointers;
#[cfg(feature = "serde")]
mod serde;
