//! Iterative solvers.
//!
//! A method queues its steps with every scalar on the device, and `monitor` decides when to look at their
//! residuals. `restarts` scales the system, judges the result by the true residual, and runs the method again
//! if rounding has misled it.

mod basis;
mod bicgstab;
mod cg;
mod eigen;
mod gmres;
mod lanczos;
mod lsqr;
mod minres;
mod monitor;
mod operator;
mod options;
mod restarts;
mod vectors;

use cupric::ext::CallSite;
use cupric::{Array, FloatOrComplex, IntoExpr, Result};

pub use eigen::{Eigenpairs, SingularTriplets, eigsh, eigsh_with, svds, svds_with};
pub use operator::{Applied, LinearOperator, Operator};
pub use options::{Options, Progress, Which};
pub use restarts::{Solution, Stop};

/// Declares each solver, and its `_with` form. After the names come the options that only some have, and the
/// function that solves.
macro_rules! solvers {
    ($($(#[$doc:meta])* fn $name:ident, $with:ident [$($option:ident),*] = $solve:path;)*) => {$(
        $(#[$doc])*
        ///
        /// `b` is a vector, or a matrix of one column, and `x` is too. It waits for the device after every few steps.
        /// See [`Options`] for an example.
        ///
        /// # Errors
        /// A `Value` error if it does not converge, which says why and gives the residual. Also those of
        #[doc = concat!("[`", stringify!($with), "`].")]
        #[track_caller]
        pub fn $name<T: FloatOrComplex>(a: impl Operator<T>, b: impl IntoExpr<Element = T>) -> Result<Array<T>> {
            CallSite::here(stringify!($name)).run(|| {
                $solve(a.into_operator()?, b.into_expr(), Options::new())?.answer(stringify!($with))
            })
        }

        #[doc = concat!(
            "[`", stringify!($name), "`] with [`Options`]: `x0`, `rtol`, `atol`, `maxiter`, `callback`",
            $(", `", stringify!($option), "`",)* "."
        )]
        ///
        /// **A failure to converge is no error here**, so look at [`Solution::converged`]. It waits for the device
        /// after every few steps. See [`Options`] for an example.
        ///
        /// # Errors
        /// If the shapes do not fit, `b` or `x0` is not finite, an option is out of range or is not one of those,
        /// or an operator fails.
        #[track_caller]
        pub fn $with<T: FloatOrComplex>(
            a: impl Operator<T>,
            b: impl IntoExpr<Element = T>,
            options: Options<'_, T>,
        ) -> Result<Solution<T>> {
            CallSite::here(stringify!($name)).run(|| {
                options.check(&["x0", "rtol", "atol", "maxiter", "callback" $(, stringify!($option))*])?;
                $solve(a.into_operator()?, b.into_expr(), options)
            })
        }
    )*};
}

solvers! {
    /// The solution of `a @ x = b` by conjugate gradients. `a` must be Hermitian and positive definite, and so
    /// must a preconditioner.
    fn cg, cg_with [preconditioner] = cg::solve;

    /// The solution of `a @ x = b` by the minimum residual method. `a` must be Hermitian, and need not be definite.
    /// A preconditioner must be Hermitian and positive definite.
    fn minres, minres_with [preconditioner] = minres::solve;

    /// The solution of `a @ x = b` for any square `a`, by the generalised minimum residual method. It keeps a
    /// vector for each step, and so restarts after 20.
    fn gmres, gmres_with [preconditioner, restart] = gmres::solve;

    /// The solution of `a @ x = b` for any square `a`, by stabilised biconjugate gradients. A step takes two products.
    fn bicgstab, bicgstab_with [preconditioner] = bicgstab::solve;

    /// The `x` that makes `a @ x - b` least, and the least such `x`, for an `a` of any shape that has an adjoint.
    ///
    /// It has converged when the residual `r` is within the tolerance, or when the norm of `aᴴ @ r` is at most
    /// `rtol` times those of `a` and `r`, or is as small as rounding allows.
    fn lsqr, lsqr_with [damp] = lsqr::solve;
}
