//! Flow past a cylinder in a periodic box, by the D2Q9 lattice Boltzmann method.

use cupric::{self as cp, ix, prelude::*};

use crate::run::{Results, Run};

const CX: [isize; 9] = [0, 1, 0, -1, 0, 1, -1, -1, 1];
const CY: [isize; 9] = [0, 0, 1, 0, -1, 1, 1, -1, -1];
const OPPOSITE: [i64; 9] = [0, 3, 4, 1, 2, 7, 8, 5, 6];
const WEIGHTS_IN_36THS: [f64; 9] = [16.0, 4.0, 4.0, 4.0, 4.0, 1.0, 1.0, 1.0, 1.0];
const RELAXATION: f64 = 1.6;

pub fn lattice(run: &mut Run) -> Results {
    let (rows, columns, steps) = run.size((100, 400, 200), (20, 50, 10));
    let cx = Array::from_slice(&CX.map(|c| c as f64), [9, 1, 1])?;
    let cy = Array::from_slice(&CY.map(|c| c as f64), [9, 1, 1])?;
    let weights = Array::from_slice(&WEIGHTS_IN_36THS.map(|w| w / 36.0), [9, 1, 1])?;
    let opposite = cp::asarray(&OPPOSITE)?;
    let x = cp::linspace(0.0f64, 4.0, columns);
    let y = ix!(cp::linspace(0.0f64, 1.0, rows)[.., None]);
    let obstacle = ix!((x - 1).square() + (y - 0.45).square() < 0.03).eval()?;
    let f = ix!(weights * (1 + 0.24 * cx + 0.03 * cy * (5 * x + y).sin())).eval()?;

    let f = run.repeat(f, steps, |f| {
        for i in 1..9 {
            ix!(f[i] = f[i].roll_axes({ [CY[i], CX[i]] }, [0, 1]))?;
        }
        ix! {
            let density = f.sum(0);
            let (ux, uy) = ((f * cx).sum(0) / density, (f * cy).sum(0) / density);
            let along = 3 * (cx * ux + cy * uy);
            let speed_squared = ux * ux + uy * uy;
            let equilibrium = weights * density * (1 + along + 0.5 * along * along - 1.5 * speed_squared);
            f = cp::where_(obstacle, f[opposite], f + RELAXATION * (equilibrium - f));
        }
    })?;
    Ok(vec![f])
}
