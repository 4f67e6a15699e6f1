//! Conjugate gradients. A step is three passes: the product, the residual, and then `x` with the next direction.

use cupric::{self as cp, Array, Expr, FloatOrComplex, Result};

use super::monitor::Monitor;
use super::restarts::{Method, System, solve_square};
use super::vectors::{real_dot, squared_norm};
use super::{LinearOperator, Options, Solution};

pub(super) fn solve<T: FloatOrComplex>(
    a: LinearOperator<T>,
    b: Expr<T>,
    options: Options<T>,
) -> Result<Solution<T>> {
    solve_square(a, b, options, 1, &mut Cg)
}

struct Cg;

impl<T: FloatOrComplex> Method<T> for Cg {
    fn run(
        &mut self,
        system: &mut System<T>,
        mut r: Array<T>,
        monitor: &mut Monitor,
    ) -> Result<Array<T>> {
        let mut p = system.preconditioned(&r)?;
        let (mut x, mut rho) = cp::eval((cp::zeros_like(&r), real_dot(&r, &p)))?;
        monitor.run(|gate| {
            let q = system.a.apply(&p)?;
            let (q, alpha) = cp::eval((&q, &rho / real_dot(&p, &q)))?;
            let rest = &r - &alpha * q;
            let squared;
            (r, squared) = cp::eval((&rest, gate.pass(squared_norm(&rest))))?;
            let (z, next_rho) = match system.precondition(&r)? {
                Some(z) => cp::eval((&z, real_dot(&r, &z)))?,
                None => (r.clone(), squared.clone()),
            };
            (x, p) = cp::eval((gate.add(&x, alpha * &p, &squared), z + &next_rho / &rho * &p))?;
            rho = next_rho;
            Ok(squared)
        })?;
        Ok(x)
    }
}
