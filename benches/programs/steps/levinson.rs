//! The Levinson-Durbin recursion, which fits a linear predictor to an autocorrelation.

use cupric::{self as cp, ix};

use crate::run::{Results, Run};

pub fn levinson(run: &mut Run) -> Results {
    let order = run.size(1500, 40);
    let lag = cp::arange(0.0, (order + 1) as f64, 1.0);
    let r = ix!((0.3 * lag).cos() / (1 + 0.05 * lag)).eval()?;
    let a = cp::zeros::<f64>([order]).eval()?;
    let error = ix!(r[0]).copy().eval()?;

    let state = run.drive([a, error], order, |[a, error], k| {
        ix! {
            let reflection = ((r[k + 1] - a[..k].dot(r[1..k + 1][..;-1])) / error).eval()?;
            a[..k] -= reflection * a[..k][..;-1];
            a[k] = reflection;
            error *= 1 - reflection * reflection;
        }
    })?;
    Ok(state.into())
}
