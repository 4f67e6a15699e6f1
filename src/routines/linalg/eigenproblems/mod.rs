//! Eigenproblems beyond that of one Hermitian matrix, which is in `spectra.rs`.

pub(super) mod general;
mod on_host;
mod pencils;

pub use general::{Eigenpairs, eig, eigvals};
pub use pencils::{eigh_with, eigvalsh_with};
