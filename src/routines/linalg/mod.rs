//! Solvers, decompositions and norms, as in `numpy.linalg` and `scipy.linalg`. It needs the cargo
//! feature `linalg`.
//!
//! The last two axes of an array hold a matrix, and any axes before them make a stack of matrices,
//! each of which is handled separately. Small matrices have kernels of cupric's own. For others, a
//! GPU uses cuSOLVER and cuBLAS, and the CPU device uses faer. No input is overwritten.
//!
//! A function that returns a `Result` runs at once, and most wait for the device to find out
//! whether a matrix failed. Besides the errors that it lists, such a function fails if an operand
//! does, if memory runs out, or while a [`Graph`](crate::Graph) is being recorded. An error about
//! values names the first matrix of the stack that fails.
//!
//! ```
//! use cupric::{self as cp, linalg};
//!
//! let a = cp::asarray(&ndarray::array![[2.0f64, 1.0], [1.0, 2.0]])?;
//! let x = linalg::solve(&a, cp::asarray(&[4.0, 5.0])?)?;
//! assert!(linalg::norm(x - cp::asarray(&[1.0f64, 2.0])?).item()? < 1e-14);
//!
//! let error = linalg::inv(cp::ones::<f32>([2, 2])).unwrap_err();
//! assert!(error.to_string().contains("inv: the matrix is singular"));
//! # Ok::<(), cp::Error>(())
//! ```

mod condition;
mod eigenproblems;
mod elimination;
mod factors;
pub(crate) mod fitting;
mod functions;
mod iteration;
mod lapack;
mod least_squares;
mod lu;
mod matrices;
mod norms;
mod rank;
mod scaling;
mod small;
mod solvers;
mod spectra;
mod subset;
mod systems;

use num_complex::Complex;

use crate::array::Array;
use crate::dtype::{Element, NonBool};
use crate::error::{CallSite, Result};
use crate::exec;
use crate::graph::{self, NodeRef};

pub use condition::{cond, cond_order};
pub use eigenproblems::*;
pub(super) use factors::cholesky_if_definite;
pub use factors::{cholesky, qr, qr_complete};
pub use functions::*;
pub use least_squares::{LeastSquares, lstsq, lstsq_rcond};
pub use lu::{det, inv, slogdet, solve};
pub use norms::{MatrixOrder, matrix_norm, norm, norm_axes, vector_norm};
pub use rank::{matrix_rank, matrix_rank_tol, pinv, pinv_rcond};
pub use solvers::*;
pub use spectra::{Svd, eigh, eigvalsh, svd, svd_reduced, svdvals};

/// `f32`, `f64`, `Complex<f32>` or `Complex<f64>`: a type whose matrices can be factored. No other
/// can implement it.
#[diagnostic::on_unimplemented(
    message = "linear algebra needs f32, f64 or a complex type, not `{Self}`",
    note = "convert with `.cast::<f64>()`"
)]
pub trait Solvable: NonBool + sealed::Sealed {}

mod sealed {
    pub trait Sealed {}
}

macro_rules! solvable {
    ($($type:ty),*) => {$(
        impl Solvable for $type {}
        impl sealed::Sealed for $type {}
    )*};
}
solvable!(f32, f64, Complex<f32>, Complex<f64>);

/// Does a call's work at once, on the device of its inputs, and blames the call for a failure.
#[track_caller]
fn eagerly<const N: usize, R>(
    name: &str,
    inputs: [Result<NodeRef>; N],
    work: impl FnOnce([NodeRef; N]) -> Result<R>,
) -> Result<R> {
    CallSite::here(name).run(|| {
        let inputs: Vec<_> = inputs.into_iter().collect::<Result<_>>()?;
        exec::on_device_of(&inputs, || work(std::array::from_fn(|k| inputs[k].clone())))
    })
}

/// Evaluates a result as a row-major array of `T`.
fn array<T: Element>(node: NodeRef) -> Result<Array<T>> {
    exec::evaluate_contiguous(&graph::cast(node, T::DTYPE)).map(Array::new)
}
