//! Flow in a square cavity under a sliding lid, by Chorin's projection.

use cupric::{self as cp, ix, prelude::*};

use super::grids::neighbours;
use crate::run::{Results, Run};

const VISCOSITY: f64 = 0.01;

fn d_dx(f: &Array<f64>, h: f64) -> Expr<f64> {
    ix!((f[1..-1, 2..] - f[1..-1, ..-2]) / (2.0 * h))
}

fn d_dy(f: &Array<f64>, h: f64) -> Expr<f64> {
    ix!((f[2.., 1..-1] - f[..-2, 1..-1]) / (2.0 * h))
}

/// How fast `f` changes as it diffuses and is carried along by the flow `(u, v)`.
fn transport(f: &Array<f64>, u: &Array<f64>, v: &Array<f64>, h: f64) -> Expr<f64> {
    let diffusion = ix!(VISCOSITY / (h * h) * (neighbours(f) - 4 * f[1..-1, 1..-1]));
    ix!(diffusion - u[1..-1, 1..-1] * d_dx(f, h) - v[1..-1, 1..-1] * d_dy(f, h))
}

pub fn cavity(run: &mut Run) -> Results {
    let (n, steps, sweeps) = run.size((201, 25, 50), (41, 4, 5));
    let h = 1.0 / (n - 1) as f64;
    let dt = 0.2 * h * h / VISCOSITY;
    let mut u = cp::zeros::<f64>([n, n]).eval()?;
    let v = cp::zeros::<f64>([n, n]).eval()?;
    let p = cp::zeros::<f64>([n, n]).eval()?;
    ix!(u[-1] = 1)?;

    let fields = run.repeat([u, v, p], steps, |[u, v, p]| {
        let (du, dv) = cp::eval((transport(u, u, v, h), transport(v, u, v, h)))?;
        ix! {
            u[1..-1, 1..-1] += dt * du;
            v[1..-1, 1..-1] += dt * dv;
        }?;
        drop((du, dv));

        let source = (h * h / dt * (d_dx(u, h) + d_dy(v, h))).eval()?;
        for _ in 0..sweeps {
            ix! {
                p[1..-1, 1..-1] = 0.25 * (neighbours(p) - source);
                p[.., 0] = p[.., 1];
                p[.., -1] = p[.., -2];
                p[0] = p[1];
                p[-1] = 0.0;
            }?;
        }
        ix! {
            u[1..-1, 1..-1] -= dt * d_dx(p, h);
            v[1..-1, 1..-1] -= dt * d_dy(p, h);
        }
    })?;
    Ok(fields.into())
}
