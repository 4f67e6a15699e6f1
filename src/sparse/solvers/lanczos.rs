//! Wu and Simon's thick-restart Lanczos method, which finds a few eigenpairs of a Hermitian operator.
//!
//! The device fills the basis without a wait, and the host solves the small projected problem at each restart.
//!
//! A Krylov space holds only one vector of each eigenspace, so it may miss a copy of a repeated eigenvalue. Once the
//! wanted pairs have converged, the method therefore *probes*: it goes on from a new random vector, until the best
//! value that this gives is clearly not wanted.
//!
//! An *outlier* is an eigenvalue so far above the others that its rounding errors would swamp them. Once it has
//! converged, its vector is locked at the head of the basis, and the search starts afresh in the rest of the space.

use cupric::random::Generator;
use cupric::{self as cp, Array, Expr, FloatOrComplex, IntoExpr, Result, s};
use faer::{Mat, Side};

use super::basis::Basis;
use super::options::Callback;
use super::vectors::{Real, epsilon, real, safe_norm};
use super::{LinearOperator, Progress, Which};
use crate::scipy_style::fail;

/// A vector that a second orthogonalisation cuts to this share was only rounding error.
const BREAKDOWN: f64 = 0.5;
/// A probe ends when its residual is this share of its distance from the wanted values.
const PROBE_ACCURACY: f64 = 0.01;
/// Each outlier takes a vector's memory, and adds to every step.
const MAX_OUTLIERS: usize = 32;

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
    /// The operator is divided by this, so that no square overflows or underflows.
    scale: f64,
    /// The outliers' vectors, and then the active ones.
    basis: Basis<T>,
    outliers: Vec<f64>,
    /// The lower triangle of the operator in the active vectors, and a row for the vector that follows them.
    projected: Mat<f64>,
    random: Generator,
    steps: usize,
}

/// The eigenpairs of the projected matrix.
struct Projected {
    values: Vec<f64>,
    vectors: Mat<f64>,
    /// The part of each Ritz vector's image along the vector that follows the basis, which is its residual.
    couplings: Vec<f64>,
}

impl Which {
    /// The wanted values have the least ranks.
    fn rank(self, value: f64) -> f64 {
        match self {
            Self::LargestMagnitude => -value.abs(),
            Self::SmallestMagnitude => value.abs(),
            Self::LargestAlgebraic => -value,
            Self::SmallestAlgebraic => value,
        }
    }
}

fn greatest(values: impl IntoIterator<Item = f64>) -> f64 {
    values.into_iter().fold(0.0, |so_far, value| so_far.max(value.abs()))
}

/// A vector of norm 1 with no pattern, which is split among ranks if `model` is.
pub(super) fn random_vector<T: FloatOrComplex>(
    random: &mut Generator,
    model: Expr<T>,
) -> Result<Array<T>> {
    let values = (random.random::<T::Real>(model.shape()?) * 2 - 1).cast::<T>();
    let vector = (cp::zeros_like(model) + values).eval()?;
    (&vector / real::<T>(safe_norm(&vector)?)).eval()
}

/// A power of two near the norm of a vector, or 1 if there is none.
pub(super) fn scale_of<T: FloatOrComplex>(vector: Expr<T>) -> Result<f64> {
    let norm = safe_norm(&vector.eval()?)?;
    Ok(if norm.is_normal() { norm.log2().floor().exp2() } else { 1.0 })
}

/// The operator is square, and `start` is a vector for it that is finite and not 0.
pub(super) fn run<T: FloatOrComplex>(
    a: &mut LinearOperator<T>,
    start: Option<Array<T>>,
    Settings { k, which, ncv, rtol, max_restarts, mut callback }: Settings,
) -> Result<RitzPairs<T>> {
    let mut lanczos = Lanczos::new(a, start, ncv)?;
    let (side, eps) = (lanczos.basis.vectors.shape()[1], epsilon::<T>());
    // An outlier is wanted if it lies at the wanted end.
    let wanted_among =
        |outliers: &[f64]| outliers.iter().filter(|&&value| which.rank(value) < 0.0).count();
    // The ranks of the wanted values when the current probe began.
    let mut probed: Option<Vec<f64>> = None;
    let (mut kept, mut restarts, mut active_norm) = (0, 0, 0.0f64);
    loop {
        lanczos.fill(kept)?;
        restarts += 1;
        let found = Projected::solve(&lanczos.projected)?;
        let (len, k) = (found.values.len(), k - wanted_among(&lanczos.outliers));
        let rank = |i: usize| which.rank(found.values[i]);
        let mut order = Vec::from_iter(0..len);
        order.sort_by(|&i, &j| rank(i).total_cmp(&rank(j)));
        if let Some(callback) = &mut callback {
            let residual = lanczos.scale * greatest(order[..k].iter().map(|&i| found.couplings[i]));
            callback(Progress { iteration: lanczos.steps, residual });
        }

        let outliers = found.outliers(eps);
        let (locked, values) = (
            lanczos.outliers.len() + outliers.len(),
            Vec::from_iter(outliers.iter().map(|&i| found.values[i])),
        );
        let leaves_work = (1..=side - locked).contains(&k.saturating_sub(wanted_among(&values)));
        if !outliers.is_empty() && locked <= MAX_OUTLIERS && leaves_work && restarts < max_restarts
        {
            lanczos.lock(&found, &outliers)?;
            (kept, probed, active_norm) = (0, None, 0.0);
            continue;
        }

        active_norm = active_norm.max(greatest(found.values.iter().copied()));
        let tolerance = |i: usize| (eps * active_norm).max(rtol * found.values[i].abs());
        let has_converged = order[..k].iter().all(|&i| found.couplings[i].abs() <= tolerance(i));
        let is_unchanged = probed.as_ref().is_some_and(|ranks| {
            order
                .iter()
                .zip(ranks)
                .all(|(&i, before)| before - rank(i) <= len as f64 * tolerance(i))
        });
        let is_probe_over = || {
            let (last, next) = (order[k - 1], order[k]);
            found.couplings[next].abs()
                <= tolerance(next).max(PROBE_ACCURACY * (rank(next) - rank(last)))
        };
        let has_finished = lanczos.outliers.len() + len == side
            || has_converged && is_unchanged && is_probe_over();
        if has_finished || restarts >= max_restarts {
            let (values, vectors) = lanczos.pairs(&found, &order[..k], which)?;
            let norm = lanczos.scale * active_norm.max(greatest(lanczos.outliers));
            let steps = lanczos.steps;
            return Ok(RitzPairs { values, vectors, has_finished, steps, restarts, norm });
        }

        let starts_probe = has_converged && !is_unchanged;
        kept = if starts_probe { k } else { (k + len) / 2 };
        lanczos.restart(&found, &order[..kept], starts_probe)?;
        if starts_probe {
            probed = Some(order[..k].iter().map(|&i| rank(i)).collect());
        }
    }
}

impl Projected {
    fn solve(projected: &Mat<f64>) -> Result<Self> {
        // faer's convergence tests are not relative to the norm.
        let (len, scale) = (projected.ncols(), projected.norm_max().max(f64::MIN_POSITIVE));
        let Ok(found) = Mat::from_fn(len, len, |i, j| projected[(i, j)] / scale)
            .self_adjoint_eigen(Side::Lower)
        else {
            fail!(Value, "the eigenvalues of the projected matrix did not converge");
        };
        Ok(Self {
            values: found.S().column_vector().iter().map(|value| value * scale).collect(),
            couplings: found
                .U()
                .row(len - 1)
                .iter()
                .map(|last| last * projected[(len, len - 1)])
                .collect(),
            vectors: found.U().to_owned(),
        })
    }

    /// The pairs above the first wide gap in the magnitudes, if they have all converged.
    fn outliers(&self, eps: f64) -> Vec<usize> {
        let size = |i: usize| self.values[i].abs();
        let mut order = Vec::from_iter(0..self.values.len());
        order.sort_by(|&i, &j| size(j).total_cmp(&size(i)));
        let gap = order.windows(2).position(|pair| size(pair[1]) < eps.cbrt() * size(pair[0]));
        order.truncate(gap.map_or(0, |last| last + 1));
        if order.iter().all(|&i| self.couplings[i].abs() <= eps * size(order[0])) {
            order
        } else {
            Vec::new()
        }
    }
}

impl<'o, 'a, T: FloatOrComplex> Lanczos<'o, 'a, T> {
    fn new(a: &'o mut LinearOperator<'a, T>, start: Option<Array<T>>, ncv: usize) -> Result<Self> {
        let (side, mut random) = (a.shape.expect("it has a shape")[0], Generator::new(0));
        let first = random_vector(
            &mut random,
            start.as_ref().map_or_else(|| cp::zeros([side]), Expr::from),
        )?;
        let (scale, mut basis) = (scale_of(a.apply(&first)?)?, Basis::new(ncv + 1, &first)?);
        match start {
            Some(start) => basis.set(0, &start / real::<T>(safe_norm(&start)?))?,
            None => basis.set(0, first.into_expr())?,
        }
        Ok(Self {
            a,
            scale,
            basis,
            outliers: Vec::new(),
            projected: Mat::zeros(ncv + 1, ncv),
            random,
            steps: 0,
        })
    }

    /// Takes steps until the basis is full. Its active vectors up to number `kept` are in place.
    fn fill(&mut self, kept: usize) -> Result<()> {
        let (len, side, locked) =
            (self.projected.ncols(), self.basis.vectors.shape()[1], self.outliers.len());
        let (mut scalars, shrink) =
            (cp::zeros::<T::Real>([len, 3]).eval()?, real::<T>(self.scale.recip()));
        let mut next = kept;
        while next < len {
            for j in next..len {
                let row = locked + j;
                let w = (self.a.apply(&self.basis.get(row)?)? * &shrink).eval()?;
                // The first pass removes what the recurrence and any outliers put there, and the second the rounding.
                let (w, rough, alpha) = self.orthogonalised(
                    if j == kept || locked > 0 { 0 } else { row - 1 },
                    row + 1,
                    &w,
                )?;
                let (w, beta, correction) = self.orthogonalised(0, row + 1, &w)?;
                scalars.assign(s![j], cp::stack(((alpha + correction).real(), &beta, rough), 0))?;
                self.basis.set(row + 1, w / beta)?;
            }
            for (j, of_step) in scalars.cast::<f64>().to_vec()?.chunks(3).enumerate().skip(next) {
                let (alpha, beta, rough) = (of_step[0], of_step[1], of_step[2]);
                (next, self.steps) = (j + 1, self.steps + 1);
                if !(alpha.is_finite() && beta.is_finite()) {
                    fail!(
                        Value,
                        "the operator gave a vector whose norm is not finite, at step {}",
                        self.steps
                    );
                }
                let has_ended = beta <= (BREAKDOWN * rough).max(epsilon::<T>().powi(2));
                self.projected[(j, j)] = alpha;
                self.projected[(j + 1, j)] = if has_ended { 0.0 } else { beta };
                // The space is invariant, so the later steps worked on noise, and start again outside it.
                if has_ended && locked + next < side {
                    self.draw(locked + next)?;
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
        let w = random_vector(&mut self.random, self.basis.vectors.slice(s![0]))?;
        self.set_orthonormal(row, w)
    }

    fn set_orthonormal(&mut self, row: usize, mut w: Array<T>) -> Result<()> {
        if row > 0 {
            w = self.orthogonalised(0, row, &self.orthogonalised(0, row, &w)?.0)?.0;
        }
        self.basis.set(row, &w / real::<T>(safe_norm(&w)?))
    }

    /// The outliers' vectors, and then the Ritz vectors of some pairs, as rows.
    fn with_outliers(&self, found: &Projected, chosen: &[usize]) -> Result<Expr<T>> {
        let locked = self.basis.vectors.slice(s![..self.outliers.len()]);
        Ok(cp::concatenate((locked, self.ritz_vectors(found, chosen)?), 0))
    }

    fn ritz_vectors(&self, found: &Projected, chosen: &[usize]) -> Result<Array<T>> {
        let weights =
            Vec::from_iter(chosen.iter().flat_map(|&i| found.vectors.col(i).iter().copied()));
        let weights = Array::from_vec(weights, [chosen.len(), found.values.len()])?.cast::<T>();
        weights.matmul(self.basis.vectors.slice(s![self.outliers.len()..-1])).eval()
    }

    /// Makes the chosen pairs the first active vectors. The next one is random, or else that which followed them all.
    fn restart(&mut self, found: &Projected, chosen: &[usize], is_random: bool) -> Result<()> {
        self.projected.fill(0.0);
        for (place, &i) in chosen.iter().enumerate() {
            self.projected[(place, place)] = found.values[i];
            self.projected[(chosen.len(), place)] =
                if is_random { 0.0 } else { found.couplings[i] };
        }
        let (first, end) = (self.outliers.len(), self.outliers.len() + chosen.len());
        self.basis.vectors.assign(s![first..end], self.ritz_vectors(found, chosen)?)?;
        if is_random {
            self.draw(end)
        } else {
            self.basis.set(end, self.basis.vectors.slice(s![-1]))
        }
    }

    /// Adds the chosen pairs to the outliers, and starts afresh.
    fn lock(&mut self, found: &Projected, chosen: &[usize]) -> Result<()> {
        let (vectors, side) = (self.with_outliers(found, chosen)?, self.basis.vectors.shape()[1]);
        self.outliers.extend(chosen.iter().map(|&i| found.values[i]));
        let (locked, len) =
            (self.outliers.len(), self.projected.ncols().min(side - self.outliers.len()));
        (self.basis, self.projected) =
            (Basis::new(locked + len + 1, &self.basis.get(0)?)?, Mat::zeros(len + 1, len));
        self.basis.vectors.assign(s![..locked], vectors)?;
        // A step of the power method clears them of the other eigenvectors, even if the operator is inexact.
        for row in locked - chosen.len()..locked {
            let image =
                (self.a.apply(&self.basis.get(row)?)? * real::<T>(self.scale.recip())).eval()?;
            self.set_orthonormal(row, image)?;
            self.steps += 1;
        }
        self.draw(locked)
    }

    /// The wanted outliers and the chosen pairs, in ascending order.
    fn pairs(
        &self,
        found: &Projected,
        chosen: &[usize],
        which: Which,
    ) -> Result<(Vec<f64>, Array<T>)> {
        let values = self.outliers.iter().copied().chain(chosen.iter().map(|&i| found.values[i]));
        let is_wanted =
            |&(row, value): &(usize, f64)| row >= self.outliers.len() || which.rank(value) < 0.0;
        let mut wanted = Vec::from_iter(values.enumerate().filter(is_wanted));
        wanted.sort_by(|a, b| a.1.total_cmp(&b.1));
        let (rows, values): (Vec<_>, Vec<_>) =
            wanted.into_iter().map(|(row, value)| (row as i64, value * self.scale)).unzip();
        Ok((values, self.with_outliers(found, chosen)?.take(cp::asarray(&rows)?, 0).eval()?))
    }
}
