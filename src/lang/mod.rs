//! Functions written in Rust for the device, and their translation to CUDA C.
//!
//! | Step | From | To |
//! |---|---|---|
//! | the macros | a function's tokens | its [`syntax`], and a [`definition`] of each instance with what rustc inferred |
//! | [`lower`] | the definitions that a kernel reaches, from the [`catalogue`] | the [`typed`] form |
//! | [`jump_threading`] | the typed form | the same, with fewer tests of enums |
//! | [`c`] | the typed form | CUDA C |

pub(crate) mod built_in;
mod c;
mod catalogue;
mod constants;
#[doc(hidden)]
pub mod definition;
mod jump_threading;
mod lower;
mod names;
mod parameters;
mod resolver;
#[doc(hidden)]
pub mod syntax;
mod typed;
mod types;

pub(crate) use c::{
    TranslatedGufunc, TranslatedKernel, TranslatedUfunc, UfuncParameter, translate_gufunc,
    translate_kernel, translate_ufunc,
};
pub(crate) use catalogue::{Catalogue, is_device_function};
pub use constants::Constant;
pub(crate) use lower::Entry;
pub(crate) use names::is_name_of_type;
pub(crate) use parameters::{ArrayParameter, KernelParameter};
pub(crate) use types::Type;
