//! Recurrences along one axis, which advance a whole line or plane with each statement.

use std::ops::Range;

use cupric::{self as cp, SliceItem, ix, prelude::*};

use super::noise;
use crate::run::{Results, Run};

/// For adi, the time step over twice the square of the grid's spacing.
pub const DIFFUSION: f64 = 20.0;
/// For vadv, the reciprocal of the time step.
pub const PER_DT: f64 = 3.0;

/// Deriche's smoothing along one axis, of length `n`. `line` selects the pixels at one place on it.
fn smooth(
    x: &Array<f64>,
    n: usize,
    line: impl Fn(usize) -> [SliceItem; 2],
) -> cp::Result<Array<f64>> {
    let alpha = 0.25f64;
    let decay = (-alpha).exp();
    let gain = (1.0 - decay).powi(2) / (1.0 + 2.0 * alpha * decay - decay * decay);
    let (c, d) = (2.0 * decay, -decay * decay);

    let (a, b) = (gain, gain * decay * (alpha - 1.0));
    let mut y = cp::empty::<f64>(x.shape()).eval()?;
    ix! {
        y[line(0)] = a * x[line(0)];
        y[line(1)] = a * x[line(1)] + b * x[line(0)] + c * y[line(0)];
    }?;
    for j in 2..n {
        ix!(y[line(j)] =
            a * x[line(j)] + b * x[line(j - 1)] + c * y[line(j - 1)] + d * y[line(j - 2)])?;
    }

    let (a, b) = (gain * decay * (alpha + 1.0), gain * d);
    let mut z = cp::empty::<f64>(x.shape()).eval()?;
    ix! {
        z[line(n - 1)] = 0.0;
        z[line(n - 2)] = a * x[line(n - 1)];
    }?;
    for j in (0..n - 2).rev() {
        ix! {
            z[line(j)] = a * x[line(j + 1)] + b * x[line(j + 2)] + c * z[line(j + 1)] + d * z[line(j + 2)]
        }?;
    }
    (y + z).eval()
}

pub fn deriche_image(run: &Run) -> cp::Result<Array<f64>> {
    noise(&run.size([4000, 2000], [40, 23]), 1).eval()
}

/// Deriche's recursive blur of an image: a pass each way along the rows, and then the columns.
pub fn deriche(run: &mut Run) -> Results {
    let image = deriche_image(run)?;
    let (rows, columns) = (image.shape()[0], image.shape()[1]);

    run.once(|| {
        let across = smooth(&image, columns, |j| s![.., j])?;
        Ok(vec![smooth(&across, rows, |i| s![i, ..])?])
    })
}

/// Half a step of diffusion from `u` to `v`. It is implicit along one axis, by Thomas's algorithm,
/// and explicit along the other. `line` selects a place on the first and a range of the second.
fn half_step(
    u: &Array<f64>,
    v: &mut Array<f64>,
    [p, q]: &mut [Array<f64>; 2],
    line: impl Fn(usize, Range<usize>) -> [SliceItem; 2],
) -> cp::Result<()> {
    let r = DIFFUSION;
    let n = u.shape()[0];
    let inner = |j| line(j, 1..n - 1);

    ix! {
        v[inner(0)] = 1.0;
        p[1..-1, 0] = 0.0;
        q[1..-1, 0] = v[inner(0)];
    }?;
    for j in 1..n - 1 {
        ix! {
            p[1..-1, j] = r / (1.0 + 2.0 * r - r * p[1..-1, j - 1]);
            let explicit = r * u[line(j, 0..n - 2)] + (1.0 - 2.0 * r) * u[inner(j)] + r * u[line(j, 2..n)];
            q[1..-1, j] = (explicit + r * q[1..-1, j - 1]) / (1.0 + 2.0 * r - r * p[1..-1, j - 1]);
        }?;
    }
    ix!(v[inner(n - 1)] = 1.0)?;
    for j in (1..n - 1).rev() {
        ix!(v[inner(j)] = p[1..-1, j] * v[inner(j + 1)] + q[1..-1, j])?;
    }
    Ok(())
}

/// The first temperatures, and the number of steps.
pub fn adi_inputs(run: &Run) -> cp::Result<(Array<f64>, usize)> {
    let (n, steps) = run.size((500, 5), (19, 2));
    Ok((noise(&[n, n], 1).eval()?, steps))
}

/// The heat equation on a square whose edges are kept at 1, by Peaceman and Rachford's alternating
/// directions.
pub fn adi(run: &mut Run) -> Results {
    let (mut u, steps) = adi_inputs(run)?;
    let n = u.shape()[0];

    run.once(|| {
        let zeros = || cp::zeros::<f64>([n, n]).eval();
        let (mut v, mut factors) = (zeros()?, [zeros()?, zeros()?]);
        for _ in 0..steps {
            half_step(&u, &mut v, &mut factors, |i, columns| s![i, columns])?;
            half_step(&v, &mut u, &mut factors, |j, rows| s![rows, j])?;
        }
        Ok(vec![u])
    })
}

pub struct AdvectionInputs {
    pub u: Array<f64>,
    pub forcing: Array<f64>,
    pub tendency: Array<f64>,
    /// The upward wind lies between the points of `u`, and is zero at the ground and the lid.
    pub w: Array<f64>,
}

impl AdvectionInputs {
    pub fn new(run: &Run) -> cp::Result<Self> {
        let (nx, ny, levels) = run.size((180, 180, 160), (7, 6, 12));
        let field = |seed| noise(&[nx, ny, levels], seed).eval();
        let mut w = noise(&[nx + 1, ny, levels + 1], 4).eval()?;
        ix!(w[..., 0] = 0.0; w[..., -1] = 0.0)?;
        Ok(Self { u: field(1)?, forcing: field(2)?, tendency: field(3)?, w })
    }
}

/// A weather model's vertical advection of the wind `u`, by Crank and Nicolson's scheme: a
/// tridiagonal system in each column of air. It gives the rate at which `u` changes.
pub fn vadv(run: &mut Run) -> Results {
    let AdvectionInputs { u, forcing, mut tendency, w } = AdvectionInputs::new(run)?;
    let (nx, ny, levels) = (u.shape()[0], u.shape()[1], u.shape()[2]);

    run.once(|| {
        let mut c = cp::zeros::<f64>([nx, ny, levels]).eval()?;
        let mut d = cp::zeros::<f64>([nx, ny, levels]).eval()?;
        for k in 0..levels {
            let (below, above) = (k.saturating_sub(1), (k + 1).min(levels - 1));
            ix! {
                let lower = -0.125 * (w[1.., .., k] + w[..-1, .., k]);
                let upper = 0.125 * (w[1.., .., k + 1] + w[..-1, .., k + 1]);
                let explicit = lower * (u[..., below] - u[..., k]) + upper * (u[..., above] - u[..., k]);
                c[..., k] = upper;
                d[..., k] = PER_DT * u[..., k] + forcing[..., k] + tendency[..., k] - explicit;
                let scale = 1 / (PER_DT - lower - upper - c[..., below] * lower);
                c[..., k] *= scale;
                d[..., k] = (d[..., k] - d[..., below] * lower) * scale;
            }?;
        }
        let mut next = cp::zeros::<f64>([nx, ny]).eval()?;
        for k in (0..levels).rev() {
            ix! {
                next = d[..., k] - c[..., k] * next;
                tendency[..., k] = PER_DT * (next - u[..., k]);
            }?;
        }
        Ok(vec![tendency])
    })
}
