//! Paige and Saunders' LSQR: Golub-Kahan bidiagonalisation, with a running QR factorisation. The names are those
//! of their paper.

use std::cell::RefCell;

use cupric::{self as cp, Array, Expr, FloatOrComplex, IntoExpr, Result, s};

use super::monitor::Monitor;
use super::restarts::{Method, Problem, System, finite_norm, guess, right_hand_side, step_limit};
use super::vectors::{epsilon, real, safe_norm, squared_norm};
use super::{LinearOperator, Options, Solution};
use crate::scipy_style::{fail, tuple};

const DEFAULT_RTOL: f64 = 1e-6;

pub(super) fn solve<T: FloatOrComplex>(
    a: LinearOperator<T>,
    b: Expr<T>,
    mut options: Options<T>,
) -> Result<Solution<T>> {
    let shape @ [height, width] = a.shape_with_adjoint()?;
    let b = right_hand_side(&a, b)?;
    if b.shape() != [height] && b.shape() != [height, 1] {
        fail!(
            Shape,
            "the operator has shape {}, so `b` must have shape ({height},), not {}",
            tuple(&shape),
            tuple(b.shape())
        );
    }
    let (x_shape, b) = ([&[width], &b.shape()[1..]].concat(), b.ravel().eval()?);
    let found = b.device().scope(|| {
        let (x0, norm) = (guess(&mut options, &x_shape)?, finite_norm("b", &b)?);
        let rtol = options.rtol.unwrap_or(DEFAULT_RTOL).max(epsilon::<T>());
        let mut method = Lsqr { rtol, noise: epsilon::<T>() * norm, operator_norm: 0.0 };
        let monitor = Monitor::new(step_limit(&options, width), options.callback.take());
        let Some(damp) = options.damp.filter(|&damp| damp > 0.0).map(real::<T>) else {
            let mut system = System { a, preconditioner: None };
            return Problem::new(b.clone(), norm, x0, &options, DEFAULT_RTOL).solve(
                &mut system,
                &mut method,
                monitor,
            );
        };

        // Damping adds the equations `damp * x = damp * x0`.
        let a = RefCell::new(a);
        let stacked = LinearOperator::new([height + width, width], |x| {
            Ok(cp::concatenate([a.borrow_mut().apply(x)?, x * &damp], 0))
        })
        .adjoint(|y| {
            Ok(a.borrow_mut().apply_adjoint(&y.slice(s![..height]).eval()?)?
                + y.slice(s![height..]) * &damp)
        });
        let below = x0.as_ref().map_or_else(|| cp::zeros([width]), |x0| x0 * &damp);
        let both = cp::concatenate([(&b).into_expr(), below], 0).eval()?;
        let problem = Problem::new(both.clone(), safe_norm(&both)?, x0, &options, DEFAULT_RTOL);
        let found = problem.solve(
            &mut System { a: stacked, preconditioner: None },
            &mut method,
            monitor,
        )?;
        let r = (&b - a.borrow_mut().apply(&found.x)?).eval()?;
        Ok(Solution { residual: safe_norm(&r)?, ..found })
    })?;
    Ok(Solution { x: found.x.reshape(x_shape).eval()?, ..found })
}

struct Lsqr {
    rtol: f64,
    /// The rounding error of a true residual.
    noise: f64,
    /// The Frobenius norm of the bidiagonal matrix, which stands for the operator's.
    operator_norm: f64,
}

impl<T: FloatOrComplex> Method<T> for Lsqr {
    fn run(
        &mut self,
        system: &mut System<T>,
        mut u: Array<T>,
        monitor: &mut Monitor,
    ) -> Result<Array<T>> {
        let normalised = |x: Expr<T>| {
            let (x, norm) = cp::eval((&x, squared_norm(&x).sqrt()))?;
            Ok::<_, cp::Error>(((x / &norm).eval()?, norm))
        };
        let (mut v, mut alpha) = normalised(system.a.apply_adjoint(&u)?)?;
        let (mut x, mut w, mut rho_bar) = (cp::zeros_like(&v).eval()?, v.clone(), alpha.clone());
        let [mut phi_bar, mut a_norm] = cp::eval([1.0, 0.0].map(real::<T>))?;
        let mut is_open = cp::ones::<bool>([]).eval()?;
        let [target, rtol, noise] =
            [monitor.target, self.rtol, self.noise / monitor.scale].map(real::<T>);

        let step = || {
            let older_alpha = alpha.clone();
            let beta;
            (u, beta) = normalised(system.a.apply(&v)? - &alpha * &u)?;
            (v, alpha) = normalised(system.a.apply_adjoint(&u)? - &beta * &v)?;

            let rho = rho_bar.hypot(&beta);
            let (cos, sin) = (&rho_bar / &rho, &beta / &rho);
            let (next_rho_bar, next_phi_bar) = (-&cos * &alpha, &sin * &phi_bar);
            let next_a_norm = a_norm.hypot(older_alpha).hypot(beta);
            let gradient = next_rho_bar.clone().abs() * &next_phi_bar;
            let has_converged = next_phi_bar.clone().le(&target)
                | gradient.le(&next_a_norm * (&rtol * &next_phi_bar + &noise));
            let counts = &is_open & next_phi_bar.clone().isfinite();
            let report = cp::stack(
                [next_phi_bar.clone(), has_converged.clone().cast(), next_a_norm.clone()],
                0,
            );
            let (stride, turn, takes_step);
            ([stride, turn, rho_bar, phi_bar, a_norm], [takes_step, is_open]) = cp::eval((
                [
                    cos * &phi_bar / &rho,
                    sin * &alpha / rho,
                    next_rho_bar,
                    next_phi_bar,
                    next_a_norm,
                ],
                [counts.clone(), counts & !has_converged],
            ))?;
            (x, w) = cp::eval((cp::where_(takes_step, &x + stride * &w, &x), &v - turn * &w))?;
            report.eval()
        };
        monitor.run_judged(step, |report| {
            self.operator_norm = self.operator_norm.max(report[2]);
            (report[0], report[1] != 0.0)
        })?;
        Ok(x)
    }

    fn error(&mut self, system: &mut System<T>, r: &Array<T>, norm: f64) -> Result<(f64, bool)> {
        let unit = (r / real::<T>(norm)).eval()?;
        let slope = safe_norm(&system.a.apply_adjoint(&unit)?.eval()?)?;
        let is_least = self.operator_norm.is_finite()
            && slope <= self.operator_norm * (self.rtol + self.noise / norm);
        Ok((slope * norm, is_least))
    }
}
