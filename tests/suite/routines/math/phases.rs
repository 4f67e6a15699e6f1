//! `unwrap`, against NumPy.

use cupric::{self as cp, ErrorKind, UnwrapOptions};

use crate::support::assert_fails;
use crate::support::numpy::Scope;

#[test]
fn jumps_are_taken_out() {
    let mut py = Scope::default();
    let x = py.array::<f64>("x", "np.append(rng.uniform(-9, 9, 58), [np.nan, 1]).reshape(3, 20)");
    py.near(cp::unwrap(&x, -1), "np.unwrap(x)", 16);
    py.near(cp::unwrap_with(&x, 0, UnwrapOptions::new().discont(5.0)), "np.unwrap(x, 5, 0)", 16);
    let steps = py.array::<i16>("steps", "[0, 2, 0, 3, -7, 9]");
    let period = |period| UnwrapOptions::new().period(period);
    py.same(cp::unwrap_with(&steps, 0, period(4.0)), "np.unwrap(steps, period=4.0)");
    py.same(cp::unwrap(cp::zeros::<f32>([2, 0]), 1), "np.zeros((2, 0), 'f4')");
    assert_fails(cp::unwrap_with(&x, 0, period(0.0)).eval(), ErrorKind::Value, &["period", "is 0"]);
}
