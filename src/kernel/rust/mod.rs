//! The run-time side of `#[kernel]`, `#[vectorize]`, `#[guvectorize]` and `#[device]`: what the macros'
//! output calls.

#[doc(hidden)]
pub mod facts;
pub mod gpu;
pub(crate) mod gufunc;
pub(crate) mod launch;
pub(crate) mod promotion;
#[doc(hidden)]
pub mod resolution;
pub(crate) mod translations;
pub(crate) mod ufunc;
