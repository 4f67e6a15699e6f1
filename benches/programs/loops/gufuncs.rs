//! The programs of `recurrences.rs`, with each loop along an axis as a generalised ufunc.

use cupric::{self as cp, prelude::*};

use super::recurrences::{AdvectionInputs, DIFFUSION, PER_DT, adi_inputs, deriche_image};
use crate::run::{Results, Run};

#[cp::guvectorize("(n),()->(n)")]
fn smooth(x: &[f64], alpha: f64, out: &mut [f64]) {
    let decay = (-alpha).exp();
    let gain = (1.0 - decay).powi(2) / (1.0 + 2.0 * alpha * decay - decay * decay);
    let (c, d) = (2.0 * decay, -decay * decay);

    let (a, b) = (gain, gain * decay * (alpha - 1.0));
    let (mut x1, mut y1, mut y2) = (0.0, 0.0, 0.0);
    for (out, &x) in out.iter_mut().zip(x) {
        (x1, y1, y2) = (x, a * x + b * x1 + c * y1 + d * y2, y1);
        *out = y1;
    }
    let (a, b) = (gain * decay * (alpha + 1.0), gain * d);
    let (mut x1, mut x2, mut z1, mut z2) = (0.0, 0.0, 0.0, 0.0);
    for (out, &x) in out.iter_mut().zip(x).rev() {
        (x1, x2, z1, z2) = (x, x1, a * x1 + b * x2 + c * z1 + d * z2, z1);
        *out += z1;
    }
}

pub fn deriche(run: &mut Run) -> Results {
    let image = deriche_image(run)?;
    run.once(|| Ok(vec![smooth::map(smooth::map(&image, 0.25).t(), 0.25).t().eval()?]))
}

/// Thomas's algorithm along a line whose ends are 1. `p` is its scratch space.
#[cp::guvectorize("(n)->(n),(n)")]
fn diffuse(explicit: &[f64], v: &mut [f64], p: &mut [f64]) {
    let (n, r) = (v.len(), DIFFUSION);
    (v[0], v[n - 1]) = (1.0, 1.0);
    for j in 1..n - 1 {
        let pivot = 1.0 + 2.0 * r - r * p[j - 1];
        (p[j], v[j]) = (r / pivot, (explicit[j] + r * v[j - 1]) / pivot);
    }
    for j in (1..n - 1).rev() {
        v[j] += p[j] * v[j + 1];
    }
}

/// The inner rows after half a step, which is implicit along the rows.
fn half_step(u: Expr<f64>) -> Expr<f64> {
    let (r, rows) = (DIFFUSION, |range| u.clone().slice(range));
    diffuse::map(r * rows(s![..-2]) + (1.0 - 2.0 * r) * rows(s![1..-1]) + r * rows(s![2..])).0
}

pub fn adi(run: &mut Run) -> Results {
    let (mut u, steps) = adi_inputs(run)?;
    run.once(|| {
        let mut v = cp::zeros::<f64>(u.shape()).eval()?;
        for _ in 0..steps {
            v.assign(s![.., 1..-1], half_step(u.t()).t())?;
            u.assign(s![1..-1], half_step(v.clone().into()))?;
        }
        Ok(vec![u])
    })
}

/// One column of air. `w` is the sum of the upward winds on its two sides, and `c` is scratch space.
#[cp::guvectorize("(n),(n),(m)->(n),(n)")]
fn advect(u: &[f64], source: &[f64], w: &[f64], d: &mut [f64], c: &mut [f64]) {
    let (mut c_below, mut d_below) = (0.0, 0.0);
    for (k, w) in (0..u.len()).zip(w.windows(2)) {
        let (lower, upper) = (-0.125 * w[0], 0.125 * w[1]);
        let (below, above) = (u[k.saturating_sub(1)], u[(k + 1).min(u.len() - 1)]);
        let explicit = lower * (below - u[k]) + upper * (above - u[k]);
        let scale = 1.0 / (PER_DT - lower - upper - c_below * lower);
        c_below = upper * scale;
        d_below = (PER_DT * u[k] + source[k] - explicit - d_below * lower) * scale;
        (c[k], d[k]) = (c_below, d_below);
    }
    let mut next = 0.0;
    for ((d, c), u) in d.iter_mut().zip(c).zip(u).rev() {
        next = *d - *c * next;
        *d = PER_DT * (next - u);
    }
}

pub fn vadv(run: &mut Run) -> Results {
    let AdvectionInputs { u, forcing, tendency, w } = AdvectionInputs::new(run)?;
    run.once(|| {
        let winds = w.slice(s![1..]) + w.slice(s![..-1]);
        Ok(vec![advect::map(&u, &forcing + &tendency, winds).0.eval()?])
    })
}
