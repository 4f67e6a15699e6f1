//! `delete` and `insert`, against NumPy.

use cupric::{self as cp, ErrorKind};

use crate::support::assert_fails;
use crate::support::numpy::Scope;

#[test]
fn slices_are_deleted_once_each() {
    let mut py = Scope::default();
    let x = py.array::<i32>("x", "np.arange(24).reshape(2, 3, 4)");
    py.same(x.delete(-1, 1), "np.delete(x, -1, 1)");
    py.same(x.t().delete([3, 0, -1], 0), "np.delete(x.T, [3, 0, -1], 0)");
    py.same(x.delete(cp::arange(0, 24, 5), ..), "np.delete(x, slice(0, 24, 5))");
    py.same(x.delete(Vec::<i32>::new(), 0), "x");
    py.same(x.delete([0, 1], 0), "x[:0]");
    assert_fails(x.delete(3, 1).to_vec(), ErrorKind::Index, &["delete", "index 3", file!()]);
    assert_fails(x.delete([0, -4], 1).to_vec(), ErrorKind::Index, &["delete", "index -4"]);
}

#[test]
fn values_go_before_their_indices() {
    let mut py = Scope::default();
    let x = py.array::<i32>("x", "np.arange(6).reshape(3, 2)");
    let v = py.array::<i32>("v", "[70, 80, 90]");
    py.same(x.insert(1, &v, 1), "np.insert(x, 1, v, 1)");
    py.same(x.insert([1], &v, 1), "np.insert(x, [1], v, 1)");
    py.same(x.insert(3, -5, 0), "np.insert(x, 3, -5, 0)");
    py.same(x.insert(-1, &v, ..), "np.insert(x, -1, v)");
    py.same(x.insert([6, -4, 2], &v, ..), "np.insert(x, [6, -4, 2], v)");
    py.same(x.insert([2, 0, 2], &v, 1), "np.insert(x, [2, 0, 2], v, 1)");
    // Some words of the result have no new element, and some have nothing else.
    let many = py
        .array::<i64>("many", "rng.permutation(np.r_[[7] * 90, 0, 500, rng.integers(0, 200, 70)])");
    py.same(
        cp::iota(500).insert(&many, -cp::iota(162), 0),
        "np.insert(np.arange(500), many, -np.arange(162))",
    );
    py.same(cp::zeros::<i32>([0]).insert(0, &v, 0), "v");
    assert_fails(x.insert(4, 0, 0).to_vec(), ErrorKind::Index, &["insert", "index 4"]);
    assert_fails(cp::zeros::<i32>([0]).insert(-1, 0, 0).to_vec(), ErrorKind::Value, &["negative"]);
    assert_fails(x.insert([0, 1], &v, 1).eval(), ErrorKind::Shape, &["insert", "(3,)"]);
}
