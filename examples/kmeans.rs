//! Lloyd's k-means on points drawn around hidden centres: `cargo run --release --example kmeans`.

use std::time::Instant;

use cupric::random::Generator;
use cupric::{self as cp, prelude::*};

const CLUSTERS: usize = 32;
const DIMENSIONS: usize = 8;
const MAX_STEPS: usize = 50;

/// From each point to each centre. Whatever reduces this fuses with it, so it is never stored.
fn squared_distances(points: &Array<f32>, centres: &Array<f32>) -> Expr<f32> {
    (points.slice(s![.., NewAxis]) - centres).pow(2).sum(-1)
}

/// Starts each centre at the point that is furthest from those before it.
fn spread_out(points: &Array<f32>) -> cp::Result<Array<f32>> {
    let mut centres = points.slice(s![0]).broadcast_to([CLUSTERS, DIMENSIONS]).copy().eval()?;
    for next in 1..CLUSTERS {
        let furthest = squared_distances(points, &centres).min(1).argmax(0);
        centres.assign(s![next], points.take(furthest, 0))?;
    }
    Ok(centres)
}

fn main() -> cp::Result<()> {
    let device = cp::Device::current()?;
    let len = if device.is_gpu() { 1 << 22 } else { 1 << 14 };
    let mut random = Generator::new(1);
    let hidden = random.uniform(-9.0f32, 9.0, [CLUSTERS, DIMENSIONS]).eval()?;
    let sources = random.integers(0, CLUSTERS as i64, [len]);
    let points =
        (hidden.take(sources, 0) + random.standard_normal::<f32>([len, DIMENSIONS])).eval()?;

    let start = Instant::now();
    let mut centres = spread_out(&points)?;
    let mut labels = cp::full([len], -1i64).eval()?;
    for step in 1..=MAX_STEPS {
        let nearest = squared_distances(&points, &centres).argmin(1).eval()?;
        let moved = nearest.not_equal(&labels).count_nonzero(..).item()?;
        println!("step {step}: {moved} of {len} points changed cluster");
        if moved == 0 {
            break;
        }
        labels = nearest;
        let belongs = labels
            .slice(s![.., NewAxis, NewAxis])
            .equal(cp::arange(0, CLUSTERS as i64, 1).slice(s![.., NewAxis]));
        let sums = cp::where_(&belongs, points.slice(s![.., NewAxis]), 0.0).sum(0);
        centres = (sums / belongs.count_nonzero(0).maximum(1).cast::<f32>()).eval()?;
    }

    let worst = squared_distances(&hidden, &centres).min(1).max(0).sqrt().item()?;
    let elapsed = start.elapsed();
    println!(
        "{device}: each hidden centre is within {worst:.3} of one that was found, in {elapsed:.2?} with compiling"
    );
    Ok(())
}
