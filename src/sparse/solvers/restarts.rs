//! Runs a method on the true residual, again and again, until that is small enough or no longer falls.

use cupric::{self as cp, Array, Expr, FloatOrComplex, Result, s};

use super::monitor::{End, Monitor};
use super::vectors::{epsilon, real, safe_norm};
use super::{LinearOperator, Options};
use crate::scipy_style::{fail, tuple};

const DEFAULT_RTOL: f64 = 1e-5;
const STEPS_PER_UNKNOWN: usize = 10;
/// A run that claims to have converged, and has not, is repeated only if it cut the error to this share.
const ENOUGH_PROGRESS: f64 = 0.9;

/// What an iterative solver found.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[must_use = "the solver may not have converged"]
pub struct Solution<T: FloatOrComplex> {
    /// The solution if the solver has converged, and otherwise its last finite attempt.
    pub x: Array<T>,
    /// Whether the true residual is within the tolerance, or for [`lsqr`](super::lsqr) is as small as it can be.
    pub converged: bool,
    /// The number of steps.
    pub iterations: usize,
    /// The norm of `b - a @ x`, computed from `x`, and not divided by that of `b`.
    pub residual: f64,
    /// Why the solver stopped.
    pub stop: Stop,
}

/// Why an iterative solver stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stop {
    /// The true residual is within the tolerance.
    Converged,
    /// It took [`maxiter`](Options::maxiter) steps.
    Limit,
    /// The true residual no longer falls. The tolerance may be too small for the precision, or there may be no
    /// solution.
    Stagnation,
    /// A step divided by 0 or gave a value that is not finite. The operator may not suit the method.
    Breakdown,
}

impl<T: FloatOrComplex> Solution<T> {
    /// The solution, or an error that points to the function `with`.
    pub(super) fn answer(self, with: &str) -> Result<Array<T>> {
        let cause = match self.stop {
            Stop::Converged => return Ok(self.x),
            Stop::Limit => "it reached the limit on steps",
            Stop::Stagnation => "the residual no longer falls",
            Stop::Breakdown => {
                "it broke down, so the operator is singular, is not finite, or does not suit the method"
            }
        };
        let (steps, residual) = (self.iterations, self.residual);
        fail!(
            Value,
            "it did not converge: {cause}. After {steps} steps the residual is {residual:.3e}; see `{with}`"
        )
    }
}

/// A system of equations on flat vectors.
pub(super) struct System<'a, T: FloatOrComplex> {
    pub a: LinearOperator<'a, T>,
    pub preconditioner: Option<LinearOperator<'a, T>>,
}

impl<T: FloatOrComplex> System<'_, T> {
    /// `None` stands for `r` itself.
    pub fn precondition(&mut self, r: &Array<T>) -> Result<Option<Expr<T>>> {
        self.preconditioner.as_mut().map(|inverse| inverse.apply(r)).transpose()
    }

    /// A solution of zeros, which is split among ranks if `b` is.
    fn zeros_for(&mut self, b: &Array<T>) -> Result<Expr<T>> {
        Ok(match self.a.shape.expect("it has a shape") {
            [height, width] if height == width => cp::zeros_like(b),
            _ if cp::ext::is_split(b) => cp::zeros_like(self.a.apply_adjoint(b)?),
            [_, width] => cp::zeros([width]),
        })
    }

    pub fn preconditioned(&mut self, r: &Array<T>) -> Result<Array<T>> {
        self.precondition(r)?.map_or_else(|| Ok(r.clone()), |z| z.eval())
    }
}

pub(super) trait Method<T: FloatOrComplex> {
    /// Whether each step should cut the residual, so that a greater one shows that the steps were worthless.
    const MINIMISES: bool = false;

    /// Solves for `r`, whose norm is 1, from a guess of 0, until the monitor or the method ends the run.
    fn run(
        &mut self,
        system: &mut System<T>,
        r: Array<T>,
        monitor: &mut Monitor,
    ) -> Result<Array<T>>;

    /// For a residual of this norm, the error that a run should reduce, and whether that is small enough even if
    /// the norm is not.
    fn error(&mut self, _: &mut System<T>, _r: &Array<T>, norm: f64) -> Result<(f64, bool)> {
        Ok((norm, false))
    }
}

/// Evaluates `b` on the operator's device, if it has one.
pub(super) fn right_hand_side<T: FloatOrComplex>(
    a: &LinearOperator<T>,
    b: Expr<T>,
) -> Result<Array<T>> {
    let b = a.device.map_or_else(|| b.eval(), |device| device.scope(|| b.eval()))?;
    match a.device.filter(|&device| device != b.device()) {
        Some(device) => {
            fail!(Value, "the matrix is on {device}, and `b` on {}; use `to_device`", b.device())
        }
        None => Ok(b),
    }
}

/// Takes `x0` from the options, if they have it, as a flat vector.
pub(super) fn guess<T: FloatOrComplex>(
    options: &mut Options<T>,
    shape: &[usize],
) -> Result<Option<Array<T>>> {
    let Some(x0) = options.x0.take() else { return Ok(None) };
    if x0.shape()? != shape {
        fail!(Shape, "`x0` has shape {}, and should have {}", tuple(x0.shape()?), tuple(shape));
    }
    let x0 = x0.ravel().eval()?;
    finite_norm("x0", &x0).map(|_| Some(x0))
}

pub(super) fn finite_norm<T: FloatOrComplex>(name: &str, x: &Array<T>) -> Result<f64> {
    let norm = safe_norm(x)?;
    if !norm.is_finite() {
        let position = x.isfinite().argmin(..).item()?;
        fail!(
            Value,
            "the norm of `{name}` is {norm}; its element {position} is {}",
            x.slice(s![position]).item()?
        );
    }
    Ok(norm)
}

/// Solves a square system. One of `maxiter` stands for `steps_per_iteration` steps, or for one for each unknown.
pub(super) fn solve_square<T: FloatOrComplex>(
    a: LinearOperator<T>,
    b: Expr<T>,
    mut options: Options<T>,
    steps_per_iteration: usize,
    method: &mut impl Method<T>,
) -> Result<Solution<T>> {
    let b = right_hand_side(&a, b)?;
    b.device().scope(|| {
        let a = a.square_on(b.shape(), "the operator")?;
        let preconditioner = options.preconditioner.take();
        let preconditioner =
            preconditioner.map(|given| given?.square_on(b.shape(), "the preconditioner"));
        let mut system = System { a, preconditioner: preconditioner.transpose()? };
        let (x0, flat) = (guess(&mut options, b.shape())?, b.ravel().eval()?);
        let norm = finite_norm("b", &flat)?;
        let problem = Problem::new(flat, norm, x0, &options, DEFAULT_RTOL);
        let limit = step_limit(&options, b.len()).saturating_mul(steps_per_iteration.min(b.len()));
        let found = problem.solve(&mut system, method, Monitor::new(limit, options.callback))?;
        Ok(Solution { x: found.x.reshape(b.shape()).eval()?, ..found })
    })
}

pub(super) fn step_limit<T: FloatOrComplex>(options: &Options<T>, unknowns: usize) -> usize {
    options.maxiter.unwrap_or(unknowns.saturating_mul(STEPS_PER_UNKNOWN))
}

pub(super) struct Problem<T: FloatOrComplex> {
    b: Array<T>,
    norm: f64,
    x0: Option<Array<T>>,
    tolerance: f64,
}

/// An attempt, and its true residual.
struct Attempt<T: FloatOrComplex> {
    /// A guess of zeros is not stored.
    x: Expr<T>,
    r: Array<T>,
    norm: f64,
    error: f64,
    has_converged: bool,
}

impl<T: FloatOrComplex> Problem<T> {
    /// `norm` is that of `b`.
    pub fn new(
        b: Array<T>,
        norm: f64,
        x0: Option<Array<T>>,
        options: &Options<T>,
        default_rtol: f64,
    ) -> Self {
        let tolerance =
            (options.rtol.unwrap_or(default_rtol) * norm).max(options.atol.unwrap_or(0.0));
        // No other guess could come within a tolerance of 0.
        Self { x0: x0.filter(|_| norm > 0.0), b, norm, tolerance }
    }

    pub fn solve<M: Method<T>>(
        &self,
        system: &mut System<T>,
        method: &mut M,
        mut monitor: Monitor,
    ) -> Result<Solution<T>> {
        let mut best = self.attempt(system, method, self.x0.clone())?;
        let stop = loop {
            if best.has_converged {
                break Stop::Converged;
            } else if !best.error.is_finite() {
                break Stop::Breakdown;
            } else if monitor.steps >= monitor.limit {
                break Stop::Limit;
            }
            // After an estimate that was too hopeful, the next run aims lower. Below epsilon, none means anything.
            let aim = if monitor.end == Some(End::Reached) { 0.5 } else { 1.0 } * self.tolerance;
            monitor.start_run(
                best.norm,
                (aim / best.norm).clamp(epsilon::<T>(), 1.0 - f64::from(f32::EPSILON)),
            );
            let scale = real::<T>(best.norm);
            let change = method.run(system, (&best.r / &scale).eval()?, &mut monitor)?;
            let next = self.attempt(system, method, Some((&best.x + change * scale).eval()?))?;

            let is_at_limit = monitor.end.is_none() && monitor.steps >= monitor.limit;
            let enough = if monitor.end == Some(End::Reached) { ENOUGH_PROGRESS } else { 1.0 };
            let goes_on = next.has_converged
                || next.error < enough * best.error
                || is_at_limit && !M::MINIMISES && next.error.is_finite();
            let has_broken = monitor.end == Some(End::Broke) || !next.error.is_finite();
            if goes_on || next.error < best.error {
                best = next;
            }
            if !goes_on {
                break if has_broken { Stop::Breakdown } else { Stop::Stagnation };
            }
        };
        Ok(Solution {
            x: best.x.eval()?,
            converged: best.has_converged,
            iterations: monitor.steps,
            residual: best.norm,
            stop,
        })
    }

    /// Judges `x`, for which `None` stands for 0.
    fn attempt(
        &self,
        system: &mut System<T>,
        method: &mut impl Method<T>,
        x: Option<Array<T>>,
    ) -> Result<Attempt<T>> {
        let (x, r, norm) = match x {
            Some(x) => {
                // An unknown that no equation reads could be spoilt unseen, so its NaN is passed on.
                let spoilt = (&x * 0).sum(..);
                let r = (&self.b - system.a.apply(&x)? + spoilt).eval()?;
                let norm = safe_norm(&r)?;
                (x.into(), r, norm)
            }
            None => (system.zeros_for(&self.b)?, self.b.clone(), self.norm),
        };
        let (error, is_small) =
            if norm <= self.tolerance { (norm, true) } else { method.error(system, &r, norm)? };
        Ok(Attempt { x, r, norm, error, has_converged: is_small })
    }
}
