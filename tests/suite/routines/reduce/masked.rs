//! Reductions under a mask, against NumPy's `where`.

use cupric::{ErrorKind, prelude::*};

use crate::support::assert_fails;
use crate::support::numpy::Scope;

#[test]
fn what_the_mask_leaves_out_does_not_count() {
    let mut py = Scope::default();
    let m = py.array::<bool>("m", "rng.random((4, 9)) < np.linspace(0, 1, 4)[:, None]");
    let x = py.array::<f64>("x", "np.where(m, rng.integers(-3, 4, (2, 4, 9)), np.nan)");
    let valid = x.masked(&m);
    py.same(valid.sum(Keep(-1)), "x.sum(-1, keepdims=True, where=m)");
    py.same(valid.prod(-1), "x.prod(-1, where=m)");
    py.same(valid.max(-1, 1.0), "x.max(-1, initial=1, where=m)");
    py.same(valid.min(.., f64::INFINITY), "x.min(initial=np.inf, where=m)");
    py.same(valid.any(-1), "x.any(-1, where=m)");
    py.same(valid.all(-1), "x.all(-1, where=m)");
    py.same(valid.mean(-1), "x.mean(-1, where=m)");
    py.near(valid.var([0, 2], 0), "x.var((0, 2), where=m)", 4);
    py.near(valid.std(-1, 1), "x.std(-1, ddof=1, where=m)", 4);
    assert_fails(x.masked(m.t()).sum(..).eval(), ErrorKind::Shape, &["masked", "(9, 4)", file!()]);
}
