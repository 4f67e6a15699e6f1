//! Exponentials, chains of products and block diagonal matrices, against SciPy and NumPy.

use cupric::{self as cp, ErrorKind, FloatOrComplex, Result, linalg, prelude::*};

use crate::support::numpy::{self, Plain, Scope};
use crate::support::samples::noise;
use crate::support::{assert_fails, on_gpu};

fn exponentials<T: Plain + FloatOrComplex>() -> Result<()> {
    numpy::load_scipy();
    let mut py = Scope::default();
    // Each matrix is squared its own number of times.
    let a = py.array::<T>(
        "a",
        &format!("{} * np.array([0, 1e-3, 0.4, 5])[:, None, None]", noise("(4, 6, 6)")),
    );
    let found = linalg::expm(&a)?;
    for k in 0..4 {
        py.near(found.slice(s![k]), &format!("sp.linalg.expm(a[{k}].astype('D'))"), 200);
    }
    Ok(())
}

#[test]
fn exponentials_are_scipys() -> Result<()> {
    exponentials::<f64>()?;
    exponentials::<Complex<f32>>()?;
    // The CPU device factors every type in double precision.
    if on_gpu() { exponentials::<f32>().and(exponentials::<Complex<f64>>()) } else { Ok(()) }
}

#[test]
fn exponentials_of_hard_matrices_keep_their_digits() -> Result<()> {
    let mut py = Scope::default();
    // Halving this by its norm would lose the diagonal.
    let a = py.array::<f64>("a", "[[1, 1e17], [0, -1]]");
    py.close(linalg::expm(&a)?, "np.array([[np.e, 1e17 * np.sinh(1)], [0, 1 / np.e]])", 32);
    let a = py
        .array::<f64>("a", "[[[-300, 0], [0, -1]], [[-1e300, 0], [0, 1]], [[np.inf, 0], [0, 0]]]");
    let expected =
        "np.array([np.diag(np.exp([-300, -1])), np.diag([0, np.e]), np.full((2, 2), np.nan)])";
    py.close(linalg::expm(&a)?, expected, 2000);
    assert_eq!(linalg::expm(cp::zeros::<f32>([0, 0]))?.shape(), [0, 0]);
    Ok(())
}

#[test]
fn a_chain_is_multiplied_in_its_cheapest_order() -> Result<()> {
    let mut py = Scope::default();
    let (x, a) =
        (py.array::<i64>("x", "[1, -2, 3]"), py.array::<i64>("a", "rng.integers(-3, 4, (3, 5))"));
    py.same(linalg::multi_dot((&x, &a, a.t(), &a)), "np.linalg.multi_dot((x, a, a.T, a))");
    py.same(linalg::multi_dot((&x, &a, a.t(), &x)), "np.linalg.multi_dot((x, a, a.T, x))");
    // From the left, this would make a matrix of 8 terabytes.
    let column = cp::ones::<f64>([1 << 20, 1]).eval()?;
    assert_eq!(linalg::multi_dot((&column, column.t(), &column)).max(..).item()?, 1_048_576.0);
    assert_fails(
        linalg::multi_dot([&a, &a]).eval(),
        ErrorKind::Shape,
        &["arrays 0 and 1", "(3, 5)"],
    );
    assert_fails(linalg::multi_dot([&a]).eval(), ErrorKind::Value, &["not 1"]);
    Ok(())
}

#[test]
fn blocks_of_any_shapes_lie_along_the_diagonal() {
    numpy::load_scipy();
    let mut py = Scope::default();
    let a = py.array::<f32>("a", "rng.normal(size=(2, 3))");
    let blocks = (a.t(), a.slice(s![..0]), 7.0, a.slice(s![.., ..0]), a.slice(s![0]));
    py.same(
        linalg::block_diag(blocks),
        "sp.linalg.block_diag(a.T, a[:0], np.float32(7), a[:, :0], a[0])",
    );
    py.same(linalg::block_diag(vec![&a; 11]), "sp.linalg.block_diag(*[a] * 11)");
    py.same(
        linalg::block_diag((a.reshape([2, 1, 3]), &a)),
        "np.array([sp.linalg.block_diag(row, a) for row in a])",
    );
}
