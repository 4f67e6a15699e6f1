//! `eigsh` and `svds`.

use cupric::sparse::{self, LinearOperator, Options, Which};
use cupric::{self as cp, ErrorKind, Result, prelude::*};

use super::samples::{Value, matrix, number, python};
use crate::support::assert_fails;
use crate::support::numpy::assert_near;

fn largest<T: Value>(x: Expr<T>) -> f64 {
    x.abs().max(..).cast::<f64>().item().unwrap()
}

/// Returns the number of steps.
fn check_eigsh<T: Value>(
    code: &str,
    k: usize,
    which: Which,
    name: &str,
    room: f64,
) -> Result<usize> {
    let a = matrix::<T>(code);
    let found = sparse::eigsh_with(&a, k, Options::new().which(which))?;
    assert!(found.converged && found.residual < room, "{code}: {found:?}");
    let expected = python::<T>(&format!("so.eigenvalues({code}, {k}, '{name}')"));
    assert_near(found.values.cast::<f64>(), &expected, room);
    let vectors = &found.vectors;
    assert!(largest(a.matmul(vectors) - vectors * &found.values) < room);
    assert!(largest(vectors.t().conj().matmul(vectors) - cp::eye::<T>(k)) < room);
    Ok(found.iterations)
}

#[test]
fn eigsh_finds_each_end_in_about_as_many_steps_as_arpack() -> Result<()> {
    let code =
        "(so.system('indefinite', DTYPE) + so.sparse.diags_array(np.arange(196.) ** 2 % 7 - 6))";
    for (which, name) in [
        (Which::LargestMagnitude, "LM"),
        (Which::LargestAlgebraic, "LA"),
        (Which::SmallestAlgebraic, "SA"),
    ] {
        let steps = check_eigsh::<f64>(code, 4, which, name, 1e-11)?;
        // The search for repeated values takes steps that ARPACK does not.
        let theirs = number::<f64>(&format!("so.arpack_steps({code}, 4, '{name}')"));
        assert!(steps as f64 <= 1.6 * theirs, "{name}: {steps} steps, and ARPACK {theirs}");
    }
    check_eigsh::<f64>(
        "(so.poisson(6) - so.sparse.eye_array(36))",
        2,
        Which::SmallestMagnitude,
        "SM",
        1e-11,
    )?;
    check_eigsh::<Complex<f32>>(
        "so.system('definite', DTYPE)",
        3,
        Which::LargestMagnitude,
        "LM",
        1e-4,
    )
    .map(drop)
}

#[test]
fn eigsh_finds_every_copy_of_a_repeated_value() -> Result<()> {
    let largest = |code, k| check_eigsh::<f64>(code, k, Which::LargestMagnitude, "LM", 1e-11);
    largest("so.poisson(12)", 6)?;
    largest("so.sparse.diags_array(np.r_[np.linspace(0, 1, 90), 2, 3, 3, 3, 3])", 5)?;
    largest("so.sparse.eye_array(30)", 3)?;
    largest("so.sparse.csr_array((25, 25))", 2)?;
    largest("so.sparse.csr_array(np.outer(*[np.cos(np.arange(70))] * 2))", 3)?;
    largest("so.poisson(2)", 4)?;
    largest("so.poisson(1)", 1).map(drop)
}

#[test]
fn a_few_huge_eigenvalues_do_not_swamp_the_others() -> Result<()> {
    let line = "so.sparse.diags_array([-1., 2., -1.], offsets=[-1, 0, 1], shape=(60, 60))";
    let walled = |left: f64, right: f64| {
        format!("({line} + so.sparse.diags_array(np.r_[{left}, np.zeros(58), {right}]))")
    };
    // Walls this high hold the ends at 0.
    let inner = |ends: &str| format!("np.linalg.eigvalsh({line}.toarray()[1:-1, 1:-1]){ends}");
    let lowest = Which::SmallestAlgebraic;
    let found =
        sparse::eigsh_with(matrix::<f32>(&walled(1e6, 1e6)), 3, Options::new().which(lowest))?;
    assert_near(found.values.cast::<f64>(), &inner("[:3]"), 1e-5);
    let found =
        sparse::eigsh_with(matrix::<f64>(&walled(1e15, 1e15)), 3, Options::new().which(lowest))?;
    assert_near(found.values, &inner("[:3]"), 1e-12);
    let (values, _) = sparse::eigsh(matrix::<f32>(&walled(1e7, -1e9)), 4)?;
    assert_near(values.slice(s![1..3]).cast::<f64>(), &inner("[-2:]"), 1e-5);
    let (_, s, _) = sparse::svds(matrix::<f32>(&walled(5000.0, 5000.0)), 4)?;
    assert_near(s.slice(s![..2]).cast::<f64>(), &inner("[-2:]"), 1e-4);

    // The inverse has two such values if the shift is at a double eigenvalue.
    let shifted = "(so.poisson(8) - (so.eigenvalues(so.poisson(8), 2, 'SA')[1] + 1e-12) * so.sparse.eye_array(64))";
    // Their residuals show the factors' own error, so they need not count as converged.
    let inverses =
        sparse::eigsh_with(sparse::splu(&matrix::<f64>(shifted))?, 4, Options::new())?.values;
    assert_near((1.0 / inverses).sort(0), &format!("so.eigenvalues({shifted}, 4, 'SM')"), 1e-10);
    Ok(())
}

#[test]
fn the_scale_of_the_operator_does_not_matter() -> Result<()> {
    for scale in [1e-25, 1e25] {
        let a = (matrix::<f32>("so.poisson(8)") * scale)?;
        for values in [sparse::eigsh(&a, 3)?.0, sparse::svds(&a, 3)?.1] {
            assert_near(
                (values / scale).cast::<f64>(),
                "so.eigenvalues(so.poisson(8), 3, 'LM')",
                1e-4,
            );
        }
    }
    Ok(())
}

#[test]
fn eigsh_takes_factors_and_closures() -> Result<()> {
    let (a, expected) =
        (matrix::<f64>("so.poisson(12)"), "so.eigenvalues(so.poisson(12), 3, 'SA')");
    let (inverses, _) = sparse::eigsh(sparse::splu(&a)?, 3)?;
    assert_near(1.0 / inverses.flip(0), expected, 1e-12);
    let options = Options::new().x0(cp::ones([144])).which(Which::SmallestAlgebraic).rtol(1e-6);
    let found = sparse::eigsh_with(|v: &Array<f64>| a.matmul(v), 3, options)?;
    assert!(found.converged && found.residual < 1e-6, "{found:?}");
    assert_near(found.values, expected, 1e-9);
    Ok(())
}

#[test]
fn eigsh_reports_what_it_cannot_do() -> Result<()> {
    let a = matrix::<f64>("so.system('definite', DTYPE)");
    let found = sparse::eigsh_with(&a, 3, Options::new().maxiter(1))?;
    assert!(!found.converged && found.iterations == 20 && found.residual > 1e-6);
    assert_fails(sparse::eigsh(a.triu()?, 2), ErrorKind::Value, &["Hermitian"]);
    assert_fails(sparse::eigsh((&a * f64::NAN)?, 2), ErrorKind::Value, &["not finite"]);
    assert_fails(sparse::eigsh(&a, 0), ErrorKind::Value, &["k is 0", "196"]);
    assert_fails(sparse::eigsh(a.slice(s![1..])?, 1), ErrorKind::Shape, &["square"]);
    assert_fails(sparse::eigsh(|v: &Array<f64>| v * 2.0, 1), ErrorKind::Shape, &["no size"]);
    assert_fails(
        sparse::eigsh_with(&a, 5, Options::new().ncv(6)),
        ErrorKind::Value,
        &["`ncv` is 6", "7"],
    );
    assert_fails(
        sparse::eigsh_with(&a, 1, Options::new().x0(cp::zeros([196]))),
        ErrorKind::Value,
        &["`x0` is 0"],
    );
    assert_fails(
        sparse::svds(LinearOperator::new([3, 3], |v: &Array<f64>| v * 2.0), 1),
        ErrorKind::Value,
        &["adjoint"],
    );
    Ok(())
}

fn check_svds<T: Value>(code: &str, k: usize, room: f64) -> Result<()> {
    let a = matrix::<T>(code);
    let (u, s, vh) = sparse::svds(&a, k)?;
    let expected = format!("np.linalg.svdvals({code}.astype(complex).toarray())[:{k}][::-1]");
    assert_near(s.cast::<f64>(), &python::<T>(&expected), room);
    assert!(largest(a.matmul(vh.t().conj()) - &u * &s) < room);
    assert!(largest(a.t().matmul(u.conj()) - vh.t() * &s) < room);
    assert!(largest(u.t().conj().matmul(&u) - cp::eye::<T>(k)) < room);
    Ok(())
}

#[test]
fn svds_finds_the_greatest_triplets() -> Result<()> {
    check_svds::<f64>("so.system('tall', DTYPE)", 3, 1e-11)?;
    check_svds::<f64>("so.sparse.csr_array(np.outer(np.arange(30.), np.ones(40)))", 3, 1e-10)?;
    check_svds::<Complex<f32>>("so.system('wide', DTYPE)", 3, 2e-4)
}
