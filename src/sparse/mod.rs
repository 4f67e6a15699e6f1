//! Sparse matrices and their solvers: SciPy's `sparse` and `sparse.linalg`, with their meaning. It needs the
//! feature `sparse`.
//!
//! ```
//! use cupric::sparse::{self, Options};
//! use cupric::{self as cp, prelude::*};
//!
//! let a = sparse::diags([-1.0, 2.0, -1.0], [-1, 0, 1], [50, 50])?;
//! let b = cp::ones::<f64>([50]).eval()?;
//! let x = sparse::cg(&a, &b)?; // an error if it does not converge
//! assert!((a.matmul(&x) - &b).abs().max(..).item()? < 1e-4);
//!
//! let found = sparse::cg_with(&a, &b, Options::new().preconditioner(sparse::ilu0(&a)?))?;
//! assert!(found.converged && found.iterations == 1);
//! # Ok::<(), cp::Error>(())
//! ```
//!
//! | To | See |
//! |---|---|
//! | make a matrix | [`Coo::new`], [`Matrix::from_parts`], [`Matrix::from_dense`], [`eye`], [`diags`], [`kron`], [`block_array`], [`random`] |
//! | compute with it | [`Matrix`] |
//! | solve by iteration | [`cg`], [`minres`], [`gmres`], [`bicgstab`], [`lsqr`], with an [`Operator`] and [`Options`] |
//! | find a few eigenvalues or singular values | [`eigsh`], [`svds`] |
//! | precondition, or solve directly | [`jacobi`], [`ilu0`], [`splu`], [`spsolve`], [`spsolve_triangular`] |
//! | use files | [`load`], [`save_npz`], [`save_matrix_market`] |
//!
//! [The manual](cupric::manual::sparse) sets SciPy and cupric side by side.

mod compressed;
mod cusparse;
mod factors;
mod files;
mod host;
mod indices;
mod kernels;
mod matrix;
mod products;
mod rowwise;
mod solvers;
mod subset;
mod transpose;
mod triplets;
mod unfilled;
mod union;

pub use factors::{Factor, ilu0, jacobi, splu, spsolve, spsolve_triangular, triangular};
pub use files::{load, save_matrix_market, save_npz};
pub use matrix::{
    ByColumns, ByRows, CompressedFormat, Coo, Coordinates, Csc, Csr, Format, Matrix, Multiplier,
    block_array, block_diag, diags, eye, hstack, kron, random, vstack,
};
pub use solvers::*;
