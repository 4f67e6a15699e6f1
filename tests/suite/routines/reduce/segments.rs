//! Segmented reductions, against NumPy's `reduceat`.

use cupric::{self as cp, ErrorKind, prelude::*};

use crate::support::assert_fails;
use crate::support::numpy::Scope;
use crate::support::samples::drawn;

#[test]
fn segments_may_be_long_short_or_out_of_order() {
    let mut py = Scope::default();
    // This length has several levels on either device, and the starts meet their blocks at every offset.
    let x = py.array::<i8>("x", "rng.integers(-128, 128, 20003)");
    let starts = py.array::<i32>(
        "starts",
        "np.r_[0, 0, 16, 256, 4096, 20002, rng.integers(0, 20003, 200), 0:600:3]",
    );
    py.same(x.add_reduceat(&starts, 0), "np.add.reduceat(x, starts)");
    py.same(x.minimum_reduceat(&starts, 0), "np.minimum.reduceat(x, starts)");

    let y = py.array::<f32>("y", &drawn::<f32>(&[3, 90, 2]));
    py.same(y.t().maximum_reduceat([1, 4, 60, 2], 1), "np.maximum.reduceat(y.T, [1, 4, 60, 2], 1)");
    let gaps = py.array::<f32>("gaps", "np.where(rng.random(20003) < 3e-4, np.nan, x)");
    py.same(gaps.maximum_reduceat(&starts, 0), "np.maximum.reduceat(gaps, starts)");
    let z = py.array::<Complex<f64>>("z", "rng.choice([1j, -1, 2, 0.5], (2, 70))");
    py.same(z.multiply_reduceat([0, 50], -1), "np.multiply.reduceat(z, [0, 50], -1)");
    py.same(cp::ones::<f16>([5000]).add_reduceat([0], 0), "np.float16([5000])");
}

#[test]
fn a_start_must_be_on_the_axis() {
    let x = cp::ones::<f32>([4]).eval().unwrap();
    assert_fails(
        x.add_reduceat([0, 4], 0).to_vec(),
        ErrorKind::Index,
        &["add_reduceat", "index 4"],
    );
    assert_fails(x.add_reduceat([-1], 0).to_vec(), ErrorKind::Value, &["negative"]);
    assert_fails(x.add_reduceat(1, 0).eval(), ErrorKind::Shape, &["starts", "one axis"]);
    assert!(x.add_reduceat(Vec::<i32>::new(), 0).to_vec().unwrap().is_empty());
}
