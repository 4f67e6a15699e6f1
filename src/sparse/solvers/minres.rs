//! Paige and Saunders' minimum residual method: Lanczos steps, with a running QR factorisation of their
//! tridiagonal matrix by plane rotations. The names are those of their paper.

use cupric::{self as cp, Array, Expr, FloatOrComplex, Result};

use super::monitor::Monitor;
use super::restarts::{Method, System, solve_square};
use super::vectors::{real, real_dot, squared_norm};
use super::{LinearOperator, Options, Solution};

pub(super) fn solve<T: FloatOrComplex>(
    a: LinearOperator<T>,
    b: Expr<T>,
    options: Options<T>,
) -> Result<Solution<T>> {
    solve_square(a, b, options, 1, &mut Minres)
}

struct Minres;

impl<T: FloatOrComplex> Method<T> for Minres {
    const MINIMISES: bool = true;

    fn run(
        &mut self,
        system: &mut System<T>,
        mut r: Array<T>,
        monitor: &mut Monitor,
    ) -> Result<Array<T>> {
        let zeros = cp::zeros_like(&r).eval()?;
        // The last two Lanczos vectors, each times its beta, and the last two directions.
        let (mut older, mut newer) = (zeros.clone(), r.clone());
        let (mut x, mut older_w, mut w) = (zeros.clone(), zeros.clone(), zeros);
        let z = system.preconditioned(&r)?;
        let mut beta = real_dot(&r, &z).sqrt().eval()?;
        let mut v = (z / &beta).eval()?;
        let (mut older_beta, mut phi_bar) = (beta.clone(), beta.clone());
        let [mut cos, mut sin, mut delta_bar, mut epsilon] =
            cp::eval([-1.0, 0.0, 0.0, 0.0].map(real::<T>))?;

        monitor.run(|gate| {
            let image = system.a.apply(&v)? - &beta / &older_beta * &older;
            let (image, alpha) = cp::eval((&image, real_dot(&v, &image)))?;
            let unstored = image - &alpha / &beta * &newer;
            let (next, z, next_beta) = if system.preconditioner.is_some() {
                let next = unstored.eval()?;
                let z = system.preconditioned(&next)?;
                let next_beta = real_dot(&next, &z).sqrt().eval()?;
                (next, z, next_beta)
            } else {
                let (next, next_beta) = cp::eval((&unstored, squared_norm(&unstored).sqrt()))?;
                (next.clone(), next, next_beta)
            };
            // This frees `image`.
            drop(unstored);

            let gamma_bar = &sin * &delta_bar - &cos * &alpha;
            let gamma = gamma_bar.clone().hypot(&next_beta);
            let (next_cos, next_sin) = (gamma_bar / &gamma, &next_beta / &gamma);
            let next_phi_bar = &next_sin * &phi_bar;
            let older_epsilon = epsilon.clone();
            let (delta, phi, stored_gamma, mut squared);
            [delta, phi, stored_gamma, squared, epsilon, delta_bar, phi_bar, cos, sin] =
                cp::eval([
                    &cos * &delta_bar + &sin * alpha,
                    &next_cos * &phi_bar,
                    gamma,
                    gate.pass(next_phi_bar.clone().square()),
                    &sin * &next_beta,
                    -&cos * &next_beta,
                    next_phi_bar,
                    next_cos,
                    next_sin,
                ])?;
            // `phi_bar` is the residual in the preconditioner's norm, so the residual itself is kept too.
            if system.preconditioner.is_some() {
                let rest = sin.square() * &r - &phi / &stored_gamma * &next;
                (r, squared) = cp::eval((&rest, gate.pass(squared_norm(&rest))))?;
            }

            let next_w = (&v - older_epsilon * &older_w - delta * &w) / stored_gamma;
            older_w = w.clone();
            (x, w, v) = cp::eval((gate.add(&x, phi * &next_w, &squared), next_w, z / &next_beta))?;
            older = std::mem::replace(&mut newer, next);
            older_beta = std::mem::replace(&mut beta, next_beta);
            Ok(squared)
        })?;
        Ok(x)
    }
}
