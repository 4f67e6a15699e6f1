//! Triangular systems, factors that are kept, and tensors, against SciPy and NumPy.

use cupric::linalg::TriangularOptions;
use cupric::{self as cp, ErrorKind, FloatOrComplex, Result, linalg, prelude::*};

use crate::support::numpy::{self, Plain, Scope};
use crate::support::samples::noise;
use crate::support::{assert_fails, on_gpu};

fn triangular<T: Plain + FloatOrComplex>() -> Result<()> {
    numpy::load_scipy();
    let mut py = Scope::default();
    let whole = py.array::<T>("whole", &format!("{} / 9 + np.eye(9)", noise("(2, 9, 9)")));
    let b = py.array::<T>("b", &noise("(3, 1, 9, 4)"));
    // The other triangle must not be read.
    let a = py.array::<T>("a", "np.where(np.tri(9, k=-1), np.nan, whole)");
    py.near(linalg::solve_triangular(&a, &b)?, "np.linalg.solve(np.triu(whole), b)", 64);
    let lower = TriangularOptions::new().lower(true);
    let (one, vector) = (a.slice(s![0]).t(), b.slice(s![0, 0, .., 0]));
    py.near(
        linalg::solve_triangular_with(&one, &vector, lower)?,
        "np.linalg.solve(np.triu(whole[0]).T, b[0, 0, :, 0])",
        64,
    );
    let found = linalg::solve_triangular_with(&whole, &b, lower.unit_diagonal(true))?;
    py.near(found, "np.linalg.solve(np.tril(whole, -1) + np.eye(9), b)", 64);

    let definite = py.array::<T>("definite", "whole @ whole.conj().mT");
    py.near(
        linalg::cho_solve(linalg::cholesky(&definite)?, &b)?,
        "np.linalg.solve(definite, b)",
        256,
    );
    Ok(())
}

#[test]
fn a_triangle_is_read_in_any_layout() -> Result<()> {
    triangular::<f64>()?;
    triangular::<Complex<f32>>()?;
    // The CPU device factors every type in double precision.
    if on_gpu() { triangular::<f32>().and(triangular::<Complex<f64>>()) } else { Ok(()) }
}

fn kept_lu<T: Plain + FloatOrComplex>() -> Result<()> {
    numpy::load_scipy();
    let mut py = Scope::default();
    let a = py.array::<T>("a", &format!("{} + 9 * np.eye(9)[::-1]", noise("(2, 9, 9)")));
    let factors = linalg::lu_factor(&a)?;
    py.near(factors.lu(), "[sp.linalg.lu_factor(each)[0] for each in a]", 64);
    py.same(factors.pivots(), "np.int32([sp.linalg.lu_factor(each)[1] for each in a])");
    for shape in ["9", "(3, 1, 9, 4)"] {
        let b = py.array::<T>("b", &noise(shape));
        py.near(linalg::lu_solve(&factors, &b)?, "np.linalg.solve(a, b)", 64);
    }
    Ok(())
}

#[test]
fn lu_factors_solve_again_and_again() -> Result<()> {
    kept_lu::<f64>()?;
    kept_lu::<Complex<f32>>()?;
    // The CPU device factors every type in double precision.
    if on_gpu() { kept_lu::<f32>().and(kept_lu::<Complex<f64>>()) } else { Ok(()) }
}

#[test]
fn kept_factors_survive_extreme_pivots() -> Result<()> {
    let tiny = cp::asarray(&[[4.0, 0.0], [0.0, 2e-310]])?;
    assert_eq!(linalg::lu_solve(&linalg::lu_factor(&tiny)?, tiny.diagonal())?.to_vec()?, [1.0; 2]);
    let tiny = cp::asarray(&[[4.0f32, 0.0], [0.0, 2e-41]])?;
    assert_eq!(linalg::lu_solve(&linalg::lu_factor(&tiny)?, tiny.diagonal())?.to_vec()?, [1.0; 2]);
    let none = linalg::lu_factor(cp::zeros::<f64>([3, 0, 0]))?;
    assert_eq!(linalg::lu_solve(&none, cp::zeros([0]))?.shape(), none.pivots().shape()?);
    Ok(())
}

#[test]
fn tensors_are_solved_and_inverted() -> Result<()> {
    let mut py = Scope::default();
    let a =
        py.array::<f64>("a", "(rng.normal(size=(6, 6)) + 6 * np.eye(6)).reshape(2, 3, 3, 1, 2)");
    let b = py.array::<f64>("b", "rng.normal(size=(2, 3))");
    py.near(linalg::tensorsolve(&a, &b)?, "np.linalg.tensorsolve(a, b)", 64);
    py.near(linalg::tensorinv(&a, 2)?, "np.linalg.tensorinv(a, 2)", 64);
    assert_fails(linalg::tensorsolve(&a, b.t()), ErrorKind::Shape, &["(2, 3, 3, 1, 2)", "(3, 2)"]);
    assert_fails(linalg::tensorinv(&a, 7), ErrorKind::Shape, &["first 7 axes"]);
    Ok(())
}

#[test]
fn a_singular_matrix_is_named() -> Result<()> {
    let stack = cp::asarray(&[1.0, 0.0])?.reshape([2, 1, 1]) * cp::eye::<f64>(3);
    assert_fails(
        linalg::solve_triangular(&stack, cp::ones([3])),
        ErrorKind::Value,
        &["matrix [1]", "singular", file!()],
    );
    assert_fails(
        linalg::lu_factor(&stack),
        ErrorKind::Value,
        &["lu_factor", "matrix [1]", "singular"],
    );
    assert_fails(linalg::lu_factor(&stack / &stack), ErrorKind::Value, &["matrix [0]", "NaN"]);
    assert_fails(
        linalg::cho_solve(&stack, cp::ones([4])),
        ErrorKind::Shape,
        &["(2, 3, 3)", "(4,)"],
    );
    Ok(())
}
