//! Direct solves, and preconditioners.

use cupric::sparse::{self, Options};
use cupric::{self as cp, ErrorKind, Graph, Result, Stream, prelude::*};

use super::samples::{Value, dense, matrix, python};
use crate::support::assert_fails;
use crate::support::numpy::assert_near;

const A: &str = "so.system('unsymmetric', DTYPE)";

fn check_solves<T: Value>(room: f64) -> Result<()> {
    let a = matrix::<T>(A);
    // Reversed rows need pivoting.
    let cases = [
        (sparse::splu(&a.slice(s![..;-1])?.to_csc()?)?, format!("{A}.toarray()[::-1]")),
        (sparse::triangular(&a.tril()?)?, format!("np.tril({A}.toarray())")),
        (sparse::triangular(&a.tril()?.t())?, format!("np.tril({A}.toarray()).T")),
        (sparse::ilu0(&a)?, format!("so.ilu0({A})")),
        (sparse::jacobi(&a)?, format!("np.diag({A}.diagonal())")),
    ];
    for (factor, whole) in cases {
        for b in ["so.whole(196, DTYPE)", "so.whole((196, 2), DTYPE)", "np.ones((196, 0))"] {
            let expected = python::<T>(&format!("np.linalg.solve({whole}, {b}).astype(DTYPE)"));
            assert_near(factor.solve(dense::<T>(b))?, &expected, room);
        }
    }
    Ok(())
}

#[test]
fn factors_solve_again_and_again() -> Result<()> {
    check_solves::<f64>(1e-12)?;
    check_solves::<Complex<f32>>(1e-4)
}

#[test]
fn complex_pivots_may_be_huge_or_tiny() -> Result<()> {
    for scale in [1e170, 1e-170] {
        let a =
            (matrix::<Complex<f64>>("so.sparse.tril(so.poisson(2))") * Complex::new(scale, scale))?;
        for factor in [sparse::triangular(&a)?, sparse::ilu0(&a)?, sparse::splu(&a)?] {
            assert_near(factor.solve(a.sum(1))?, "np.ones(4, complex)", 1e-14);
        }
    }
    Ok(())
}

#[test]
fn a_factor_serves_views_and_several_streams() -> Result<()> {
    let a = matrix::<f64>(A).tril()?;
    let (factor, b) = (sparse::triangular(&a)?, cp::arange(0.0, 197.0, 1.0).eval()?);
    std::thread::scope(|threads| {
        for _ in 0..2 {
            threads.spawn(|| {
                let x = Stream::new(a.device())
                    .unwrap()
                    .scope(|| factor.solve(b.slice(s![1..])))
                    .unwrap();
                assert!(a.matmul(x).allclose(b.slice(s![1..])).item().unwrap());
            });
        }
    });
    let recorded =
        Graph::record(&b.slice(s![1..]).eval()?, |x| factor.solve(&*x).map(|next| *x = next));
    assert_fails(recorded.map(drop), ErrorKind::Value, &["cannot be recorded"]);
    Ok(())
}

#[test]
fn incomplete_factors_halve_the_steps() -> Result<()> {
    let b = dense::<f64>("so.whole(196, DTYPE)");
    let (definite, unsymmetric) = (matrix::<f64>("so.system('definite', DTYPE)"), matrix::<f64>(A));
    let with_ilu = |a| Ok::<_, cp::Error>(Options::new().preconditioner(sparse::ilu0(a)?));
    for (plain, helped) in [
        (
            sparse::cg_with(&definite, &b, Options::new())?,
            sparse::cg_with(&definite, &b, with_ilu(&definite)?)?,
        ),
        (
            sparse::gmres_with(&unsymmetric, &b, Options::new())?,
            sparse::gmres_with(&unsymmetric, &b, with_ilu(&unsymmetric)?)?,
        ),
    ] {
        assert!(
            helped.converged && 2 * helped.iterations <= plain.iterations,
            "{helped:?} {plain:?}"
        );
    }
    Ok(())
}

#[test]
fn matrices_that_cannot_be_factored_are_refused() -> Result<()> {
    let of = |rows: [[f64; 2]; 2]| sparse::Csr::from_dense(cp::asarray(&rows).unwrap()).unwrap();
    let (b, swap) = (cp::ones::<f64>([2]), of([[0.0, 1.0], [1.0, 0.0]]));
    assert_fails(
        sparse::spsolve(&of([[1.0, 2.0], [2.0, 4.0]]), &b),
        ErrorKind::Value,
        &["spsolve", "singular", "factors.rs"],
    );
    assert_fails(sparse::splu(&of([[1.0, 0.0], [2.0, 0.0]])), ErrorKind::Value, &["singular"]);
    assert_fails(sparse::splu(&of([[0.0; 2]; 2])), ErrorKind::Value, &["singular"]);
    assert_fails(
        sparse::splu(&of([[1.0, 0.0], [f64::NAN, 1.0]])),
        ErrorKind::Value,
        &["(1, 0) is NaN"],
    );
    assert_fails(sparse::spsolve(&swap, cp::ones([3])), ErrorKind::Shape, &["(2, 2)", "(3,)"]);
    assert_fails(sparse::splu(&swap.slice(s![1..])?), ErrorKind::Shape, &["square", "(1, 2)"]);
    assert_fails(sparse::spsolve(&swap.slice(s![.., 1..])?, &b), ErrorKind::Shape, &["square"]);
    assert_fails(sparse::jacobi(&swap), ErrorKind::Value, &["0 in row 0"]);
    assert_fails(
        sparse::ilu0(&of([[1.0, 2.0], [2.0, 4.0]])),
        ErrorKind::Value,
        &["pivot of row 1 is 0"],
    );
    assert_fails(sparse::spsolve_triangular(&swap, &b), ErrorKind::Value, &["not triangular"]);
    assert_fails(
        sparse::triangular(&of([[1.0, 0.0], [1.0, 0.0]])),
        ErrorKind::Value,
        &["0 in row 1"],
    );
    assert!(sparse::spsolve(&sparse::eye::<f64>(0)?, cp::zeros([0]))?.is_empty());
    Ok(())
}
