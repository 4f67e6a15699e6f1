//! Decides when a method waits to look at its residuals, and when it stops.
//!
//! A method solves for a right-hand side of norm 1. It queues a batch of steps, each of which leaves its estimate
//! on the device. Steps past the one that converged leave `x` alone, so the result does not depend on the batches.

use cupric::{self as cp, Array, Expr, FloatOrComplex, Result};

use super::options::{Callback, Progress};
use super::vectors::{Real, real};

/// The sizes of a batch. Between them, it is the number of steps that the rate so far predicts, but at most half
/// of those already taken, so that few steps are wasted if the residual falls suddenly.
const FIRST_BATCH: usize = 4;
const MAX_BATCH: usize = 64;

/// Why a run of a method ended.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum End {
    /// Its estimate met the target.
    Reached,
    /// Its estimate is not finite.
    Broke,
}

pub(super) struct Monitor<'a> {
    /// The steps of all runs, and their limit.
    pub steps: usize,
    pub limit: usize,
    pub end: Option<End>,
    /// The estimate at which this run has converged.
    pub target: f64,
    /// The norm of the residual that this run started from.
    pub scale: f64,
    callback: Option<Callback<'a>>,
    latest: f64,
    /// The step and the estimate with which the last batch began.
    mark: (usize, f64),
}

impl<'a> Monitor<'a> {
    pub fn new(limit: usize, callback: Option<Callback<'a>>) -> Self {
        Self {
            steps: 0,
            limit,
            end: None,
            target: 0.0,
            scale: 1.0,
            callback,
            latest: 1.0,
            mark: (0, 1.0),
        }
    }

    pub fn start_run(&mut self, scale: f64, target: f64) {
        (self.scale, self.target, self.end) = (scale, target, None);
        (self.latest, self.mark) = (1.0, (self.steps, 1.0));
    }

    /// How many steps to queue before the next wait. It is 0 once the run is over.
    pub fn next_batch(&mut self) -> usize {
        if self.end.is_some() {
            return 0;
        }
        let (earlier_step, earlier) = std::mem::replace(&mut self.mark, (self.steps, self.latest));
        let rate = (earlier / self.latest).ln() / (self.steps - earlier_step) as f64;
        let predicted =
            if rate > 0.0 { (self.latest / self.target).ln() / rate } else { f64::INFINITY };
        let most = (self.steps / 2).clamp(FIRST_BATCH, MAX_BATCH);
        (predicted.ceil() as usize).clamp(2, most).min(self.limit - self.steps)
    }

    /// Counts a step, unless the run is over.
    pub fn record(&mut self, estimate: f64, has_converged: bool) {
        if self.end.is_some() {
            return;
        }
        if !estimate.is_finite() {
            self.end = Some(End::Broke);
            return;
        }
        (self.steps, self.latest) = (self.steps + 1, estimate);
        self.end = has_converged.then_some(End::Reached);
        if let Some(callback) = &mut self.callback {
            callback(Progress { iteration: self.steps, residual: estimate * self.scale });
        }
    }

    /// Takes steps until the run is over. Each gives an array of one shape, whose values `judge` turns into the
    /// step's estimate and whether it has converged.
    pub fn run_judged<R: FloatOrComplex>(
        &mut self,
        mut step: impl FnMut() -> Result<Array<R>>,
        mut judge: impl FnMut(&[f64]) -> (f64, bool),
    ) -> Result<()> {
        while let count @ 1.. = self.next_batch() {
            let mut batch: Vec<_> = (0..count).map(|_| step()).collect::<Result<_>>()?;
            // With one length, the join needs one kernel.
            batch.resize(MAX_BATCH, batch[0].clone());
            let values = cp::stack(batch, 0).eval()?.cast::<f64>().to_vec()?;
            for of_step in values.chunks(values.len() / MAX_BATCH).take(count) {
                if self.end.is_none() {
                    let (estimate, has_converged) = judge(of_step);
                    self.record(estimate, has_converged);
                }
            }
        }
        Ok(())
    }

    /// As `run_judged`, for steps that give the square of their estimate, through [`Gate::pass`].
    pub fn run<T: FloatOrComplex>(
        &mut self,
        mut step: impl FnMut(&Gate<T>) -> Result<Real<T>>,
    ) -> Result<()> {
        // The host must compare with the very number that the device does.
        let squared_target = f64::from(self.target.powi(2) as f32);
        let mut gate =
            Gate { target: real::<T>(squared_target).eval()?, previous: cp::ones([]).eval()? };
        let gated = || step(&gate).inspect(|squared| gate.previous = squared.clone());
        self.run_judged(gated, |squared| (squared[0].sqrt(), squared[0] <= squared_target))
    }
}

/// Decides on the device whether a step counts. Both fields are squares.
pub(super) struct Gate<T: FloatOrComplex> {
    pub target: Real<T>,
    previous: Real<T>,
}

impl<T: FloatOrComplex> Gate<T> {
    fn is_open(&self) -> Expr<bool> {
        self.previous.gt(&self.target) & self.previous.isfinite()
    }

    /// A step's squared estimate, which stays as it was once the run is over.
    pub fn pass(&self, squared: Expr<T::Real>) -> Expr<T::Real> {
        cp::where_(self.is_open(), squared, &self.previous)
    }

    /// `x + change`, or `x` if the run was over or this step, which passed `squared`, has broken down.
    pub fn add(&self, x: &Array<T>, change: Expr<T>, squared: &Real<T>) -> Expr<T> {
        cp::where_(self.is_open() & squared.isfinite(), x + change, x)
    }
}
