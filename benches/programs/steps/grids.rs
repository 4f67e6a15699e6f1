//! Explicit finite differences on regular grids.

use cupric::{self as cp, ix, prelude::*};

use crate::run::{Results, Run};

/// The sum of each inner point's four neighbours.
pub fn neighbours(u: &Array<f64>) -> Expr<f64> {
    ix!(u[..-2, 1..-1] + u[2.., 1..-1] + u[1..-1, ..-2] + u[1..-1, 2..])
}

/// Jacobi's iteration for Laplace's equation, with fixed edges.
pub fn jacobi(run: &mut Run) -> Results {
    let (n, steps) = run.size((700, 200), (37, 10));
    let x = cp::linspace(0.0f64, 1.0, n);
    let y = ix!(x[.., None]);
    let u = ix!((40 * x * y).sin() + x - y).eval()?;

    let u = run.repeat(u, steps, |u| ix!(u[1..-1, 1..-1] = 0.25 * neighbours(u)))?;
    Ok(vec![u])
}

/// The heat equation in a cube whose faces keep their temperatures.
pub fn heat(run: &mut Run) -> Results {
    let (n, steps) = run.size((70, 100), (13, 10));
    let x = cp::linspace(0.0f64, 1.0, n);
    let y = ix!(x[.., None]);
    let z = ix!(x[.., None, None]);
    let u = ix!((9 * x * y).sin() * (7 * z).cos() + z).eval()?;

    let u = run.repeat(u, steps, |u| {
        ix! {
            u[1..-1, 1..-1, 1..-1] += 0.125 * (
                u[..-2, 1..-1, 1..-1] + u[2.., 1..-1, 1..-1]
                + u[1..-1, ..-2, 1..-1] + u[1..-1, 2.., 1..-1]
                + u[1..-1, 1..-1, ..-2] + u[1..-1, 1..-1, 2..]
                - 6 * u[1..-1, 1..-1, 1..-1]
            )
        }
    })?;
    Ok(vec![u])
}

/// Maxwell's equations on Yee's grid: a pulse meets a glass rod in a metal box.
pub fn fdtd(run: &mut Run) -> Results {
    let (rows, columns, steps) = run.size((800, 900, 150), (40, 45, 10));
    let courant = 0.5;
    let x = cp::linspace(-1.0f64, 1.0, columns);
    let y = ix!(cp::linspace(-1.0f64, 1.0, rows)[.., None]);
    let in_rod = ix!((x - 0.2).square() + y.square() < 0.02);
    let gain = ix!(cp::where_(in_rod, courant / 2.25, courant)[1..-1, 1..-1]).eval()?;
    let ez = (-200.0 * (x.square() + y.square())).exp().eval()?;
    let hx = cp::zeros::<f64>([rows - 1, columns]).eval()?;
    let hy = cp::zeros::<f64>([rows, columns - 1]).eval()?;

    let fields = run.repeat([ez, hx, hy], steps, |[ez, hx, hy]| {
        ix! {
            hx -= courant * (ez[1..] - ez[..-1]);
            hy += courant * (ez[.., 1..] - ez[.., ..-1]);
            let curl = (hy[1..-1, 1..] - hy[1..-1, ..-1]) - (hx[1.., 1..-1] - hx[..-1, 1..-1]);
            ez[1..-1, 1..-1] += gain * curl;
        }
    })?;
    Ok(fields.into())
}
