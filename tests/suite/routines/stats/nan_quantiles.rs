//! Medians and quantiles that skip NaN, against NumPy.

use cupric::{self as cp, ErrorKind, prelude::*};

use crate::support::assert_fails;
use crate::support::numpy::Scope;

#[test]
fn each_row_has_its_own_count_of_numbers() {
    let mut py = Scope::default();
    // The rows run from no NaN to nothing else.
    let code = "np.where(rng.random((6, 2, 21)) < np.linspace(0, 1, 6)[:, None, None], np.nan, rng.normal(size=(6, 2, 21)))";
    let x = py.array::<f32>("x", code);
    py.same(x.nanmedian(-1), "np.nanmedian(x, -1)");
    py.same(x.nanmedian(Keep([0, 2])), "np.nanmedian(x, (0, 2), keepdims=True)");
    py.near(x.nanquantile(0.3, -1), "np.nanquantile(x, 0.3, -1)", 4);
    py.near(x.nanpercentile(100.0, ..), "np.nanmax(x)", 0);
    py.near(
        x.nanpercentiles(&[0.0, 85.0], -1).cast::<f32>(),
        "np.nanpercentile(x, [0, 85], -1)",
        4,
    );
    let i = py.array::<i8>("i", "[-128, 127, 3, 100]");
    py.same(i.nanquantiles(&[0.25, 0.5], 0), "np.nanquantile(i.astype(int), [0.25, 0.5])");
    let huge = py.array::<f32>("huge", "[3e38, np.nan]");
    py.same(huge.nanmedian(0), "huge[0]");
}

#[test]
fn no_elements_give_nan_and_a_bad_q_is_refused() {
    let empty = cp::zeros::<f32>([0, 2]).eval().unwrap();
    assert!(empty.nanmedian(0).to_vec().unwrap().iter().all(|x| x.is_nan()));
    assert_eq!(empty.nanquantile(0.5, 1).eval().unwrap().shape(), [0]);
    assert_fails(empty.nanquantile(1.5, 0).eval(), ErrorKind::Value, &["nanquantile", "1.5"]);
}
