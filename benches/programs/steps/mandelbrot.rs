//! Escape times of the Mandelbrot set, with a mask for the points still in play.

use cupric::{self as cp, ix, prelude::*};

use crate::run::{Results, Run};

pub fn mandelbrot(run: &mut Run) -> Results {
    let (n, steps) = run.size((833, 200), (61, 30));
    let x = cp::linspace(-2.1f64, 0.7, n);
    let y = cp::linspace(-1.3f64, 1.4, n);
    let c = ix!(x + y[.., None] * Complex::new(0.0f64, 1.0)).eval()?;
    let z = cp::zeros::<Complex<f64>>([n, n]).eval()?;
    let counts = cp::zeros::<i64>([n, n]).eval()?;

    let (_, counts) = run.repeat((z, counts), steps, |(z, counts)| {
        let bounded = ix!(z.abs() <= 2).eval()?;
        z.assign_where(&bounded, ix!(z * z + c))?;
        ix!(counts += bounded)
    })?;
    Ok(vec![counts.cast::<f64>().eval()?])
}
