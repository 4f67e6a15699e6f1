//! The solvers' optional arguments.

use std::fmt;

use cupric::{Expr, FloatOrComplex, IntoExpr, Result};

use super::{LinearOperator, Operator};
use crate::scipy_style::{Given, fail, setters};

/// The optional arguments of a solver's `_with` form, with SciPy's defaults. Each solver's page lists those that
/// it takes.
///
/// ```
/// use cupric::sparse::{self, Options, Which};
/// use cupric::{self as cp, prelude::*};
///
/// let d = cp::linspace(1.0, 10.0, 100).eval()?;
/// let b = cp::ones::<f64>([100]).eval()?;
/// let x = sparse::cg(|v: &Array<f64>| &d * v, &b)?;
///
/// let (a, mut history) = (sparse::diags([&d], [0], [100, 100])?, Vec::new());
/// let options = Options::new().x0(&x).rtol(0.0).atol(1e-12).restart(30).maxiter(5);
/// let found = sparse::gmres_with(&a, &b, options.callback(|step| history.push(step.residual)))?;
/// assert!(found.converged && found.residual <= 1e-12 && found.iterations == history.len());
///
/// let options = Options::new().preconditioner(sparse::jacobi(&a)?);
/// assert_eq!(sparse::bicgstab_with(&a, &b, options)?.iterations, 1);
/// assert!(sparse::minres(&a, &b)?.allclose_within(sparse::lsqr(&a, &b)?, 1e-3, 0.0).item()?);
/// assert!(sparse::lsqr_with(&a, &b, Options::new().damp(1.0))?.x.lt(&x).all(..).item()?);
///
/// let lowest = sparse::eigsh_with(&a, 1, Options::new().which(Which::SmallestAlgebraic).ncv(30))?;
/// assert!((lowest.values.item()? - 1.0).abs() < 1e-12);
/// # Ok::<(), cp::Error>(())
/// ```
#[must_use]
pub struct Options<'a, T: FloatOrComplex> {
    given: Given,
    pub(super) x0: Option<Expr<T>>,
    pub(super) rtol: Option<f64>,
    pub(super) atol: Option<f64>,
    pub(super) maxiter: Option<usize>,
    pub(super) callback: Option<Callback<'a>>,
    pub(super) preconditioner: Option<Result<LinearOperator<'a, T>>>,
    pub(super) restart: Option<usize>,
    pub(super) damp: Option<f64>,
    pub(super) which: Option<Which>,
    pub(super) ncv: Option<usize>,
}

pub(super) type Callback<'a> = Box<dyn FnMut(Progress) + 'a>;

/// What a [callback](Options::callback) is told.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Progress {
    /// The number of steps so far, from 1.
    pub iteration: usize,
    /// The method's own estimate of the residual's norm, which is not divided by that of `b`.
    pub residual: f64,
}

/// Which eigenvalues or singular values to find.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Which {
    /// SciPy's `LM`.
    #[default]
    LargestMagnitude,
    /// SciPy's `SM`. It is slow, where the largest of the inverse, through [`splu`](crate::sparse::splu), are quick.
    SmallestMagnitude,
    /// SciPy's `LA`.
    LargestAlgebraic,
    /// SciPy's `SA`.
    SmallestAlgebraic,
}

impl<'a, T: FloatOrComplex> Options<'a, T> {
    /// The defaults. See [`Options`] for an example.
    pub fn new() -> Self {
        Self {
            given: Given::default(),
            x0: None,
            rtol: None,
            atol: None,
            maxiter: None,
            callback: None,
            preconditioner: None,
            restart: None,
            damp: None,
            which: None,
            ncv: None,
        }
    }

    setters! {
        /// The starting guess, which is 0 by default. For eigenvalues and singular values it is SciPy's `v0`, and
        /// by default is random, but the same in every run.
        x0[](x0: impl IntoExpr<Element = T>) => x0.into_expr();
        /// A solver has converged when the residual's norm is at most this times that of `b`, or at most `atol`.
        /// It is 1e-5 by default, and 1e-6 for `lsqr`. For `eigsh` and `svds` it is SciPy's `tol`.
        rtol[](rtol: f64) => rtol;
        /// A norm of the residual that is small enough whatever `b` is. It is 0 by default.
        atol[](atol: f64) => atol;
        /// The limit on steps. For `gmres`, `eigsh` and `svds` it counts restarts, as in SciPy. By default it is
        /// 10 times the number of unknowns.
        maxiter[](maxiter: usize) => maxiter;
        /// A function that is called for each step, or by `eigsh` and `svds` for each restart. The calls come
        /// several at a time, whenever the solver has waited for the device.
        callback[](callback: impl FnMut(Progress) + 'a) => Box::new(callback);
        /// An operator that is close to the inverse of `a`, which is SciPy's `M`.
        preconditioner[](inverse: impl Operator<T> + 'a) => inverse.into_operator();
        /// The number of steps after which `gmres` restarts. It is 20 by default.
        restart[](steps: usize) => steps;
        /// Has `lsqr` minimise the squared norm of the residual plus that of `damp * (x - x0)`.
        damp[](damp: f64) => damp;
        /// Which values to find. By default they are those of the largest magnitude.
        which[](which: Which) => which;
        /// The number of Lanczos vectors. By default it is `2 * k + 1`, and at least 20.
        ncv[](count: usize) => count;
    }

    pub(super) fn check(&self, allowed: &[&str]) -> Result<()> {
        self.given.check(allowed)?;
        for (name, value) in [("rtol", self.rtol), ("atol", self.atol), ("damp", self.damp)] {
            if let Some(value) = value.filter(|value| !(value.is_finite() && *value >= 0.0)) {
                fail!(Value, "`{name}` is {value}, and must be finite and at least 0");
            }
        }
        if self.restart == Some(0) {
            fail!(Value, "`restart` is 0, and must be at least 1");
        }
        Ok(())
    }
}

impl<T: FloatOrComplex> Default for Options<'_, T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: FloatOrComplex> fmt::Debug for Options<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Options").field(&self.given).finish()
    }
}
