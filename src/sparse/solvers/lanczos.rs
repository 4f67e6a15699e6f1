//! Wu and Simon's thick-restart Lanczos method, which finds a few eigenpairs of a Hermitian operator.
//!
//! The device fills the basis without a wait, and the host solves the small projected problem at each restart.
//! A Krylov space holds only one vector of each eigenspace, so it may miss a copy of a repeated eigenvalue. Once the
//! wanted pairs have converged, the method therefore *probes*: it goes on from a new random vector, until the best
//! value that this gives is clearly not wanted.

use cupric::random::Generator;
use cupric::{self as cp, Array, Expr, FloatOrComplex, IntoExpr, Result, s};
use faer::{Mat, Side};

use super::basis::Basis;
use super::options::Callback;
use super::vectors::{Real, epsilon, real, safe_norm};
use super::{LinearOperator, Progress, Which};
use crate::scipy_style::fail;

/// A new vector shorter than this many epsilons of the operator's norm is only rounding error.
const BREAKDOWN: f64 = 8.0;
/// A probe ends when its residual is this share of its distance from the wanted values.
const PROBE_ACCURACY: f64 = 0.01;

pub(super) struct Settings<'a> {
    pub k: usize,
    pub which: Which,
    /// It is the operator's side, or at least `k + 2`.
    pub ncv: usize,
    pub rtol: f64,
    pub max_restarts: usize,
    pub callback: Option<Callback<'a>>,
}

/// Approximate eigenpairs, whose values ascend.
pub(super) struct RitzPairs<T: FloatOrComplex> {
    pub values: Vec<f64>,
    /// One in each row.
    pub vectors: Array<T>,
    pub has_finished: bool,
    pub steps: usize,
    pub restarts: usize,
    /// The greatest magnitude among all Ritz values, which is close to the operator's norm.
    pub norm: f64,
}

struct Lanczos<'o, 'a, T: FloatOrComplex> {
    a: &'o mut LinearOperator<'a, T>,
    basis: Basis<T>,
    /// The lower triangle of the operator in that basis, and a row for the vector that follows it.
    projected: Mat<f64>,
    random: Generator,
    steps: usize,
    norm: f64,
}

/// The operator is square, and `start` is a vector for it that is finite and not 0.
pub(super) fn run<T: FloatOrComplex>(
    a: &mut LinearOperator<T>,
    start: Option<Array<T>>,
    Settings { k, which, ncv, rtol, max_restarts, mut callback }: Settings,
) -> Result<RitzPairs<T>> {
    let side = a.shape.expect("it has a shape")[0];
    let (basis, projected) = (Basis::new(ncv + 1, side)?, Mat::zeros(ncv + 1, ncv));
    let mut lanczos =
        Lanczos { a, basis, projected, random: Generator::new(0), steps: 0, norm: 0.0 };
    match start {
        Some(start) => lanczos.basis.set(0, &start / real::<T>(safe_norm(&start)?))?,
        None => lanczos.draw(0)?,
    }
    let rank = |value: f64| match which {
        Which::LargestMagnitude => -value.abs(),
        Which::SmallestMagnitude => value.abs(),
        Which::LargestAlgebraic => -value,
        Which::SmallestAlgebraic => value,
    };
    // The ranks of the wanted values when the current probe began.
    let mut probed: Option<Vec<f64>> = None;
    let (mut kept, mut restarts) = (0, 0);
    loop {
        lanczos.fill(kept)?;
        restarts += 1;
        let (values, vectors) = eigenpairs(&lanczos.projected)?;
        lanczos.norm = values.iter().fold(lanczos.norm, |norm, value| norm.max(value.abs()));
        let mut order = Vec::from_iter(0..ncv);
        order.sort_by(|&i, &j| rank(values[i]).total_cmp(&rank(values[j])));
        let coupling = |i: usize| lanczos.projected[(ncv, ncv - 1)] * vectors[(ncv - 1, i)];
        let tolerance = |i: usize| (rtol * values[i].abs()).max(epsilon::<T>() * lanczos.norm);
        let converged = order[..k].iter().filter(|&&i| coupling(i).abs() <= tolerance(i)).count();
        if let Some(callback) = &mut callback {
            let residual =
                order[..k].iter().fold(0.0, |worst: f64, &i| worst.max(coupling(i).abs()));
            callback(Progress { iteration: lanczos.steps, residual });
        }

        let is_unchanged = probed.as_ref().is_some_and(|ranks| {
            let slack = |i: usize| ncv as f64 * tolerance(i);
            order.iter().zip(ranks).all(|(&i, before)| before - rank(values[i]) <= slack(i))
        });
        let is_probe_over = || {
            let (last, next) = (order[k - 1], order[k]);
            coupling(next).abs()
                <= tolerance(next).max(PROBE_ACCURACY * (rank(values[next]) - rank(values[last])))
        };
        let has_finished = ncv == side || converged == k && is_unchanged && is_probe_over();
        if has_finished || restarts >= max_restarts {
            let mut wanted = order[..k].to_vec();
            wanted.sort_unstable();
            let (values, vectors) =
                (wanted.iter().map(|&i| values[i]).collect(), lanczos.rotated(&vectors, &wanted)?);
            return Ok(RitzPairs {
                values,
                vectors,
                has_finished,
                steps: lanczos.steps,
                restarts,
                norm: lanczos.norm,
            });
        }

        let starts_probe = converged == k && !is_unchanged;
        kept = if starts_probe { k } else { (k + ncv) / 2 };
        let mut projected = Mat::zeros(ncv + 1, ncv);
        for (place, &i) in order[..kept].iter().enumerate() {
            projected[(place, place)] = values[i];
            projected[(kept, place)] = if starts_probe { 0.0 } else { coupling(i) };
        }
        lanczos.projected = projected;
        let rotated = lanczos.rotated(&vectors, &order[..kept])?;
        lanczos.basis.vectors.assign(s![..kept], rotated)?;
        if starts_probe {
            probed = Some(order[..k].iter().map(|&i| rank(values[i])).collect());
            lanczos.draw(kept)?;
        } else {
            lanczos.basis.set(kept, lanczos.basis.vectors.slice(s![ncv]))?;
        }
    }
}

/// The ascending eigenvalues of the square part, and their vectors as columns.
fn eigenpairs(projected: &Mat<f64>) -> Result<(Vec<f64>, Mat<f64>)> {
    // faer's convergence tests are not relative to the norm.
    let scale = projected.norm_max().max(f64::MIN_POSITIVE);
    let square =
        Mat::from_fn(projected.ncols(), projected.ncols(), |i, j| projected[(i, j)] / scale);
    let Ok(found) = square.self_adjoint_eigen(Side::Lower) else {
        fail!(Value, "the eigenvalues of the projected matrix did not converge");
    };
    Ok((
        found.S().column_vector().iter().map(|value| value * scale).collect(),
        found.U().to_owned(),
    ))
}

impl<T: FloatOrComplex> Lanczos<'_, '_, T> {
    /// Takes steps until the basis is full. Its vectors up to number `kept` are in place.
    fn fill(&mut self, kept: usize) -> Result<()> {
        let (ncv, side) = (self.projected.ncols(), self.basis.vectors.shape()[1]);
        let mut tridiagonal = cp::zeros::<T::Real>([ncv, 2]).eval()?;
        let mut next = kept;
        while next < ncv {
            for j in next..ncv {
                let w = self.a.apply(&self.basis.get(j)?)?.eval()?;
                // The first pass removes what the recurrence puts there, and the second the rounding errors.
                let (w, _, alpha) =
                    self.orthogonalised(if j == kept { 0 } else { j - 1 }, j + 1, &w)?;
                let (w, beta, correction) = self.orthogonalised(0, j + 1, &w)?;
                tridiagonal.assign(
                    s![j],
                    cp::stack([(alpha + correction).real(), (&beta).into_expr()], 0),
                )?;
                self.basis.set(j + 1, w / beta)?;
            }
            let pairs = tridiagonal.cast::<f64>().to_vec()?;
            for (j, pair) in pairs.chunks(2).enumerate().skip(next) {
                let (alpha, beta) = (pair[0], pair[1]);
                if !(alpha.is_finite() && beta.is_finite()) {
                    fail!(
                        Value,
                        "the operator gave a vector whose norm is not finite, at step {}",
                        self.steps + 1
                    );
                }
                (next, self.steps, self.norm) =
                    (j + 1, self.steps + 1, self.norm.max(alpha.hypot(beta)));
                let has_ended = beta <= BREAKDOWN * epsilon::<T>() * self.norm;
                self.projected[(j, j)] = alpha;
                self.projected[(j + 1, j)] = if has_ended { 0.0 } else { beta };
                // The space is invariant, so the later steps worked on noise, and start again outside it.
                if has_ended && next < side {
                    self.draw(next)?;
                    break;
                }
            }
        }
        Ok(())
    }

    /// `w` less its parts along the vectors from `start` to before `end`, its norm, and the last part.
    fn orthogonalised(
        &self,
        start: usize,
        end: usize,
        w: &Array<T>,
    ) -> Result<(Array<T>, Real<T>, Expr<T>)> {
        let parts = self.basis.project(start..end, w)?;
        let (rest, norm) = self.basis.subtract(start..end, parts.slice(s![0]), w)?;
        Ok((rest, norm, parts.slice(s![0, -1])))
    }

    /// Makes vector `row` random, and orthogonal to those before it.
    fn draw(&mut self, row: usize) -> Result<()> {
        let mut w = (self.random.random::<T::Real>([self.basis.vectors.shape()[1]]) * 2 - 1)
            .cast::<T>()
            .eval()?;
        for _ in 0..if row == 0 { 0 } else { 2 } {
            w = self.orthogonalised(0, row, &w)?.0;
        }
        self.basis.set(row, &w / real::<T>(safe_norm(&w)?))
    }

    /// The Ritz vectors for some columns of the projected matrix's eigenvectors, as rows.
    fn rotated(&self, vectors: &Mat<f64>, columns: &[usize]) -> Result<Array<T>> {
        let weights = Vec::from_iter(columns.iter().flat_map(|&i| vectors.col(i).iter().copied()));
        let weights = Array::from_vec(weights, [columns.len(), vectors.nrows()])?.cast::<T>();
        weights.matmul(self.basis.vectors.slice(s![..-1])).eval()
    }
}
