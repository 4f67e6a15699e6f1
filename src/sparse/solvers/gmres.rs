//! Restarted GMRES, preconditioned on the right, so that its estimate is of the true residual.
//!
//! A step reads the basis twice, as classical Gram-Schmidt does. The first pass also finds how far the basis is
//! from orthogonal, and the weights are corrected for that, which makes it as stable as the modified method. The
//! host does the small least-squares problem, whenever the monitor has it look.

use cupric::{self as cp, Array, Complex, Expr, FloatOrComplex, IntoExpr, Result, s};

use super::basis::Basis;
use super::monitor::Monitor;
use super::restarts::{Method, System, solve_square};
use super::vectors::epsilon;
use super::{LinearOperator, Options, Solution};

const DEFAULT_RESTART: usize = 20;

pub(super) fn solve<T: FloatOrComplex>(
    a: LinearOperator<T>,
    b: Expr<T>,
    options: Options<T>,
) -> Result<Solution<T>> {
    let restart = options.restart.unwrap_or(DEFAULT_RESTART);
    solve_square(a, b, options, restart, &mut Gmres { restart, basis: None })
}

struct Gmres<T: FloatOrComplex> {
    restart: usize,
    /// The first run makes it.
    basis: Option<Basis<T>>,
}

impl<T: FloatOrComplex> Method<T> for Gmres<T> {
    const MINIMISES: bool = true;

    fn run(
        &mut self,
        system: &mut System<T>,
        r: Array<T>,
        monitor: &mut Monitor,
    ) -> Result<Array<T>> {
        let most = self.restart.min(r.len());
        let basis = match &mut self.basis {
            Some(basis) => basis,
            empty => empty.insert(Basis::new(most + 1, &r)?),
        };
        basis.set(0, r.into_expr())?;
        // Row j of the first has the inner products of vector j with those before it, which should be 0. Row j of
        // the second is column j of the Hessenberg matrix.
        let (mut overlaps, mut hessenberg) =
            cp::eval((cp::zeros::<T>([most, most]), cp::zeros::<T>([most, most + 1])))?;
        let (mut taken, mut fit) = (0, LeastSquares::new(epsilon::<T>()));

        while let count @ 1.. = monitor.next_batch().min(most - taken) {
            for j in taken..taken + count {
                let w = system.preconditioned(&basis.get(j)?)?;
                let w = system.a.apply(&w)?.eval()?;
                let products = basis.project(0..j + 1, &w)?;
                overlaps.assign(s![j, ..j], products.slice(s![1, ..j]).conj())?;
                let (lower, plain) = (overlaps.slice(s![..=j, ..=j]), products.slice(s![0]));
                let weights =
                    (&plain - ((lower.clone().t().conj() + lower) * &plain).sum(1)).eval()?;
                let (rest, norm) = basis.subtract(0..j + 1, (&weights).into_expr(), &w)?;
                drop(w);
                hessenberg.assign(s![j, ..=j], weights)?;
                hessenberg.assign(s![j, j + 1], norm.cast::<T>())?;
                basis.set(j + 1, rest / norm)?;
            }
            let columns =
                hessenberg.slice(s![taken..taken + count]).cast::<Complex<f64>>().to_vec()?;
            for column in columns.chunks(most + 1) {
                if monitor.end.is_none() {
                    let estimate = fit.push(column);
                    monitor.record(estimate, estimate <= monitor.target);
                }
            }
            taken += count;
        }

        let weights = cp::asarray(&fit.solution())?.cast::<T>();
        let used = basis.vectors.slice(s![..weights.shape()?[0]]);
        system.preconditioned(&weights.matmul(used).eval()?)
    }
}

/// Minimises the norm of `e₁ - H y` as the columns of the Hessenberg matrix H arrive, by Givens rotations.
struct LeastSquares {
    epsilon: f64,
    /// The columns of the triangular factor.
    triangle: Vec<Vec<Complex<f64>>>,
    /// Each rotation's cosine and sine.
    rotations: Vec<(Complex<f64>, f64)>,
    /// The rotated right-hand side, whose last element is the residual.
    rotated: Vec<Complex<f64>>,
}

impl LeastSquares {
    fn new(epsilon: f64) -> Self {
        Self { epsilon, triangle: Vec::new(), rotations: Vec::new(), rotated: vec![Complex::ONE] }
    }

    /// Adds a column, and gives the norm of the residual. For a column that is not finite, or that depends on the
    /// others, it adds nothing and gives NaN.
    fn push(&mut self, column: &[Complex<f64>]) -> f64 {
        let j = self.triangle.len();
        let (mut column, below) = (column[..=j].to_vec(), column[j + 1].re);
        let size = column.iter().fold(below, |size, element| size.hypot(element.norm()));
        for (k, &(cos, sin)) in self.rotations.iter().enumerate() {
            (column[k], column[k + 1]) = (
                cos.conj() * column[k] + sin * column[k + 1],
                cos * column[k + 1] - sin * column[k],
            );
        }
        let diagonal = column[j].norm().hypot(below);
        if !size.is_finite() || diagonal <= self.epsilon * size {
            return f64::NAN;
        }
        let (cos, sin, last) = (column[j] / diagonal, below / diagonal, self.rotated[j]);
        column[j] = diagonal.into();
        self.triangle.push(column);
        self.rotations.push((cos, sin));
        self.rotated.splice(j.., [cos.conj() * last, -sin * last]);
        self.rotated[j + 1].norm()
    }

    fn solution(&self) -> Vec<Complex<f64>> {
        let mut y = self.rotated[..self.triangle.len()].to_vec();
        for (j, column) in self.triangle.iter().enumerate().rev() {
            y[j] /= column[j].re;
            (0..j).for_each(|k| y[k] = y[k] - column[k] * y[j]);
        }
        y
    }
}
