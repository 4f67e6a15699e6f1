//! `choose`, `select` and `ravel_multi_index`, against NumPy.

use cupric::{self as cp, ErrorKind};

use crate::support::assert_fails;
use crate::support::numpy::Scope;

#[test]
fn choices_broadcast_against_what_picks_them() {
    let mut py = Scope::default();
    let i = py.array::<u8>("i", "rng.integers(0, 3, (2, 4, 1))");
    let x = py.array::<f32>("x", "rng.normal(size=(4, 5))");
    py.same(
        cp::choose(&i, (&x, cp::zeros([5]), 7.0)),
        "np.choose(i, (x, np.zeros(5, 'f4'), np.float32(7)))",
    );
    let many = Vec::from_iter((0..12).map(|k| &x + k));
    py.same(cp::choose(&i * 5, many), "np.choose(i * 5, [x + k for k in range(12)])");
    py.same(
        cp::select((i.equal(0), x.gt(0.0)), (&x, -&x), 9),
        "np.select((i == 0, x > 0), (x, -x), 9)",
    );
    assert_fails(cp::choose(&i, [&x, &x]).to_vec(), ErrorKind::Index, &["choose", "index 2"]);
    assert_fails(cp::choose(-1, [&x]).to_vec(), ErrorKind::Value, &["negative"]);
    assert_fails(
        cp::select([x.gt(0.0)], [&x, &x], 0).eval(),
        ErrorKind::Value,
        &["1 condition", "2 choices"],
    );
}

#[test]
fn indices_along_each_axis_give_positions() {
    let mut py = Scope::default();
    let (i, j) = (py.array::<i8>("i", "[[0], [99]]"), py.array::<u64>("j", "[4, 0, 70000]"));
    let expected = "np.ravel_multi_index((i, j.astype(int), 1), (100, 70001, 1000))";
    py.same(cp::ravel_multi_index((&i, &j, 1), [100, 70_001, 1000]), expected);
    assert_fails(cp::ravel_multi_index([&i], [99]).to_vec(), ErrorKind::Index, &["index 99"]);
    assert_fails(
        cp::ravel_multi_index([&i], [9, 9]).eval(),
        ErrorKind::Shape,
        &["(9, 9)", "1 array"],
    );
    assert_fails(cp::ravel_multi_index([1.5], [9]).eval(), ErrorKind::Type, &["f64"]);
}
