//! Sums, means and correlations, one for each turn of a loop.

use cupric::{self as cp, ix};

use super::noise;
use crate::run::{Results, Run};

/// Adds to a matrix the trace of its `tanh`, which is summed an element at a time.
pub fn go_fast(run: &mut Run) -> Results {
    let n = run.size(6000, 30);
    let a = noise(&[n, n], 1).eval()?;

    run.once(|| {
        let mut trace = cp::zeros::<f64>([]).eval()?;
        for i in 0..n {
            trace += ix!(a[i, i].tanh());
        }
        Ok(vec![(&a + trace).eval()?])
    })
}

/// Azimuthal integration of a detector's image: the mean intensity in each ring, through a mask.
pub fn azimint_naive(run: &mut Run) -> Results {
    let (points, rings) = run.size((4_000_000, 1000), (2000, 10));
    let intensity = noise(&[points], 1).eval()?;
    let radius = noise(&[points], 2).eval()?;

    run.once(|| {
        let outermost = radius.max(..);
        let mut means = cp::zeros::<f64>([rings]).eval()?;
        for i in 0..rings {
            let inner = &outermost * (i as f64 / rings as f64);
            let outer = &outermost * ((i + 1) as f64 / rings as f64);
            ix!(means[i] = intensity[(radius >= inner) & (radius < outer)].mean(..))?;
        }
        Ok(vec![means])
    })
}

/// The correlations between the columns of a table, a row of the result at a time.
pub fn correlation(run: &mut Run) -> Results {
    let (samples, n) = run.size((4000, 3200), (40, 13));
    let mut x = noise(&[samples, n], 1).eval()?;

    run.once(|| {
        let mean = x.mean(0);
        let mut spread = x.std(0).eval()?;
        spread.assign_where(spread.lt(1e-6), 1.0)?;
        x -= mean;
        x /= (samples as f64).sqrt() * spread;
        let mut correlations = cp::eye::<f64>(n).eval()?;
        for i in 0..n - 1 {
            ix! {
                let row = x[.., i].matmul(x[.., i + 1..]);
                correlations[i, i + 1..] = row;
                correlations[i + 1.., i] = row;
            }?;
        }
        Ok(vec![correlations])
    })
}
