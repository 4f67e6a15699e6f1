//! `cupric::ext`, used as another crate would use it.

mod library_calls;
mod mistakes;
mod mode;
mod windows;
