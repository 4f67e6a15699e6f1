//! Conjugate gradients. A step is the product, the residual, and then `x` with the next direction.
//!
//! A small system is bound by its launches. So without a preconditioner, a GPU does all that follows the product
//! in the three kernels of `kernels/sparse/cg.cuh`, where expressions take six.

use cupric::ext::{self, ArrayType, CallSite, PlanBuilder, PlannedArray, Primitive};
use cupric::{self as cp, Array, Expr, FloatOrComplex, Grid, Result};

use super::monitor::Monitor;
use super::restarts::{Method, System, solve_square};
use super::vectors::{real_dot, squared_norm};
use super::{LinearOperator, Options, Solution};

const SOURCE: &str = include_str!("../../../kernels/sparse/cg.cuh");
const THREADS: usize = 256;
/// Every block adds up a part from each block, so there are few.
const MAX_BLOCKS: usize = 1024;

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
        let may_fuse = system.preconditioner.is_none() && ext::prefers_cooperation(r.device());
        monitor.run(|gate| {
            let q = system.a.apply(&p)?;
            if may_fuse && !ext::is_split(&r) && !ext::is_split(&q) {
                let inputs = ([&x, &r, &p], q, [&rho, &gate.target]);
                let results: ([Expr<T>; 3], Expr<T::Real>) =
                    CallSite::here("cg").apply(Step, inputs)?;
                ([x, r, p], rho) = cp::eval(results)?;
                return Ok(rho.clone());
            }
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

/// Takes `x`, `r`, `p`, `q`, the squared norm of `r` and its target, and gives the next `x`, `r`, `p` and squared norm.
#[derive(Debug, PartialEq)]
struct Step;

// SAFETY: the second kernel writes all of `r`, and the third all of the other results.
unsafe impl Primitive for Step {
    fn name(&self) -> &'static str {
        "cg step"
    }

    fn results(&self, inputs: &[ArrayType]) -> Result<Vec<ArrayType>> {
        Ok([0, 1, 2, 4].map(|input| inputs[input].clone()).into())
    }

    fn plan(
        &self,
        builder: &mut PlanBuilder,
        inputs: &[PlannedArray],
        results: &[PlannedArray],
    ) -> Result<()> {
        let ([x, r, p, q, rho, target], [next_x, next_r, next_p, next_rho]) = (inputs, results)
        else {
            unreachable!("they are counted")
        };
        let len = x.shape()[0];
        let blocks = len.div_ceil(THREADS).min(MAX_BLOCKS);
        let (curvatures, squares) = (
            builder.temporary(rho.dtype(), &[blocks])?,
            builder.temporary(rho.dtype(), &[blocks])?,
        );
        let [element, real] = [x, rho].map(|array| array.c_type().expect("it holds numbers"));
        let (kernel, grid) =
            (|name| format!("{name}<{THREADS}, {element}, {real}>"), Grid::new(blocks, THREADS));
        // SAFETY: the vectors have `len` elements, and the temporaries one for each block of the one grid.
        unsafe {
            builder.launch(SOURCE, &kernel("curvature"), grid, &[p, q, &curvatures, &len])?;
            builder.launch(
                SOURCE,
                &kernel("update_residual"),
                grid,
                &[r, q, rho, &curvatures, next_r, &squares, &len],
            )?;
            builder.launch(
                SOURCE,
                &kernel("update_solution"),
                grid,
                &[x, p, next_r, rho, target, &curvatures, &squares, next_x, next_p, next_rho, &len],
            )
        }
    }
}
