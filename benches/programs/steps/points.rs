//! Programs over all pairs of points.

use cupric::{self as cp, ix, prelude::*};

use crate::run::{Results, Run};

const SOFTENING: f64 = 0.01;

/// Irregular values between -1 and 1 that NumPy can reproduce. Each `start` gives others.
fn scattered(shape: &[usize], start: usize) -> Expr<f64> {
    let stop = start + shape.iter().product::<usize>();
    cp::arange(start as f64, stop as f64, 1.0).square().sin().reshape(shape)
}

fn accelerations(positions: &Array<f64>, masses: &Array<f64>) -> Expr<f64> {
    let [dx, dy, dz] = [0, 1, 2].map(|axis| ix!(positions[axis] - positions[axis, .., None]));
    let squared = ix!(dx * dx + dy * dy + dz * dz + SOFTENING);
    let pull = ix!(masses / (squared * squared.sqrt()));
    ix!(cp::stack([(pull * dx).sum(1), (pull * dy).sum(1), (pull * dz).sum(1)], 0))
}

/// Bodies under their own gravity, by the symplectic Euler method.
pub fn nbody(run: &mut Run) -> Results {
    let (n, steps) = run.size((1500, 50), (70, 5));
    let dt = 0.002;
    let masses = ix!((1.5 + scattered(&[n], 1)) / n).eval()?;
    let positions = scattered(&[3, n], 10_000).eval()?;
    let velocities = (0.1 * scattered(&[3, n], 20_000)).eval()?;

    let state = run.repeat([positions, velocities], steps, |[positions, velocities]| {
        ix! {
            velocities += dt * accelerations(positions, masses);
            positions += dt * velocities;
        }
    })?;
    Ok(state.into())
}

/// Lloyd's algorithm, on more blobs than there are centres.
pub fn kmeans(run: &mut Run) -> Results {
    let (per_blob, steps) = run.size((4000, 20), (20, 4));
    let (blobs, k, dimensions) = (25, 16, 8);
    let spread = scattered(&[per_blob, blobs, dimensions], 1000);
    let points = (spread + scattered(&[blobs, dimensions], 1)).reshape([cp::INFER, dimensions]);
    let points = points.eval()?;
    let centres = ix!(points[..k]).copy().eval()?;

    // `add_at` may wait for its indices to be checked, which a graph cannot.
    let centres = run.drive(centres, steps, |centres, _| {
        let distances = ix!(points[.., None] - centres).square().sum(2);
        let labels = distances.argmin(1).eval()?;
        let mut sums = cp::zeros::<f64>([k, dimensions]).eval()?;
        let mut counts = cp::zeros::<f64>([k]).eval()?;
        sums.add_at(&labels, &points)?;
        counts.add_at(&labels, 1.0)?;
        ix!(centres = sums / counts.maximum(1.0)[.., None])
    })?;
    Ok(vec![centres])
}
