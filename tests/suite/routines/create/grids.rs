//! Grids, triangles and outer operations, against NumPy.

use cupric::{self as cp, ErrorKind};

use crate::support::assert_fails;
use crate::support::numpy::Scope;

#[test]
fn grids_run_along_their_own_axes() {
    let mut py = Scope::default();
    let n: usize = 3;
    py.same(cp::indices([2, n, 4]), "np.indices((2, 3, 4))");
    py.same(cp::iota(n), "np.arange(3)");
    py.same(cp::stack(cp::mgrid([0..n, 1..5]), 0), "np.mgrid[0:3, 1:5]");
    py.same(cp::stack(cp::mgrid([(3 * n as i32..0, -4), (-2..2, 1)]), 0), "np.mgrid[9:0:-4, -2:2]");
    py.close(
        cp::stack(cp::mgrid([(-1.0..=1.0, 5), (0.0..=2.0, n)]), 0),
        "np.mgrid[-1:1:5j, 0:2:3j]",
        1,
    );
    let [_, columns] = cp::ogrid([(0.0..1.0, 0.5), (0.0..1.0, 0.25)]);
    py.same(columns, "np.ogrid[0:1:0.5, 0:1:0.25][1]");
    let x = py.array::<i32>("x", "np.arange(20).reshape(4, 5)");
    let (i, j) = (py.array::<u8>("i", "[3, 0]"), py.array::<i64>("j", "[-1, 1, 1]"));
    py.same(x.at(cp::ix_((&i, &j))), "x[np.ix_(i, j)]");

    assert_fails(cp::mgrid([(0..3, 0)])[0].eval(), ErrorKind::Value, &["cannot be 0", file!()]);
    assert_fails(cp::ix_([&x])[0].eval(), ErrorKind::Shape, &["ix_", "(4, 5)"]);
    assert_fails(cp::ix_([i.gt(0)])[0].eval(), ErrorKind::Type, &["flatnonzero"]);
}

#[test]
fn matrices_are_built_from_vectors() {
    let mut py = Scope::default();
    let (a, b) =
        (py.array::<f32>("a", "rng.normal(size=(2, 3))"), py.array::<i8>("b", "[-3, 0, 100]"));
    py.same(a.outer_with(&b, cp::subtract), "np.subtract.outer(a, b)");
    py.same(b.vander(12), "np.vander(b, 12)");
    py.same(b.vander(17), "np.vander(b, 17)");
    py.same(b.vander(0), "np.vander(b, 0)");
    py.close(a.ravel().vander(5), "np.vander(a.ravel(), 5)", 2);
    py.same(cp::tri::<f32>([3, 5], -1), "np.tri(3, 5, -1, 'f4')");
    for (len, beta) in [(0, 5.0), (1, 5.0), (12, 14.0), (7, 0.0)] {
        py.near(cp::kaiser::<f64>(len, beta), &format!("np.kaiser({len}, {beta})"), 16);
    }
}
