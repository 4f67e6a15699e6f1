//! Van der Vorst's stabilised biconjugate gradients, preconditioned on the right.

use cupric::{self as cp, Array, Expr, FloatOrComplex, Result};

use super::monitor::Monitor;
use super::restarts::{Method, System, solve_square};
use super::vectors::{dot, squared_norm};
use super::{LinearOperator, Options, Solution};

pub(super) fn solve<T: FloatOrComplex>(
    a: LinearOperator<T>,
    b: Expr<T>,
    options: Options<T>,
) -> Result<Solution<T>> {
    solve_square(a, b, options, 1, &mut Bicgstab)
}

struct Bicgstab;

impl<T: FloatOrComplex> Method<T> for Bicgstab {
    fn run(
        &mut self,
        system: &mut System<T>,
        mut r: Array<T>,
        monitor: &mut Monitor,
    ) -> Result<Array<T>> {
        let (shadow, mut p) = (r.clone(), r.clone());
        let (mut x, mut rho) = cp::eval((cp::zeros_like(&r), dot(&shadow, &r)))?;
        monitor.run(|gate| {
            let p_hat = system.preconditioned(&p)?;
            let v = system.a.apply(&p_hat)?;
            let (v, alpha) = cp::eval((&v, &rho / dot(&shadow, &v)))?;
            let s = (&r - &alpha * &v).eval()?;

            let s_hat = system.preconditioned(&s)?;
            let t = system.a.apply(&s_hat)?;
            // `t` is 0 if the first half of the step has solved the system.
            let t_squared = squared_norm(&t);
            let omega = cp::where_(
                t_squared.clone().cast::<bool>(),
                dot(&t, &s) / t_squared,
                cp::zeros::<T>([]),
            );
            let (t, omega) = cp::eval((t, omega))?;

            let rest = s - &omega * t;
            let (squared, next_rho);
            (r, squared, next_rho) =
                cp::eval((&rest, gate.pass(squared_norm(&rest)), dot(&shadow, &rest)))?;
            // This frees `t`.
            drop(rest);
            let beta = &next_rho / &rho * (&alpha / &omega);
            let change = alpha * p_hat + &omega * s_hat;
            (x, p) = cp::eval((gate.add(&x, change, &squared), &r + beta * (&p - omega * v)))?;
            rho = next_rho;
            Ok(squared)
        })?;
        Ok(x)
    }
}
