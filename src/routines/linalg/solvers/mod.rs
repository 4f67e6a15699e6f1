//! Solvers beyond `solve`: for triangular matrices, with factors that are kept, and for tensors.

mod kept_lu;
mod tensors;
pub(super) mod triangular;

pub use kept_lu::{LuFactors, lu_factor, lu_solve};
pub use tensors::{tensorinv, tensorsolve};
pub use triangular::{TriangularOptions, cho_solve, solve_triangular, solve_triangular_with};
