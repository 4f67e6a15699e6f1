//! The iterative solvers of linear systems.

use cupric::sparse::{self, Csr, LinearOperator, Options, Solution, Stop};
use cupric::{self as cp, ErrorKind, Result, prelude::*};

use super::samples::{Value, dense, matrix, number, python};
use crate::support::numpy::{assert_near, assert_passes};
use crate::support::{assert_fails, process};

const METHODS: [&str; 4] = ["cg", "minres", "gmres", "bicgstab"];

fn solve<T: Value>(
    method: &str,
    a: impl sparse::Operator<T>,
    b: &Array<T>,
    options: Options<T>,
) -> Result<Solution<T>> {
    match method {
        "cg" => sparse::cg_with(a, b, options),
        "minres" => sparse::minres_with(a, b, options),
        "gmres" => sparse::gmres_with(a, b, options),
        "bicgstab" => sparse::bicgstab_with(a, b, options),
        _ => sparse::lsqr_with(a, b, options),
    }
}

fn system<T: Value>(kind: &str) -> (Csr<T>, Array<T>, [String; 2]) {
    let code = format!("so.system('{kind}', DTYPE)");
    let (a, b) = (matrix::<T>(&code), format!("so.whole({code}.shape[0], DTYPE)"));
    (a, dense(&b), [code, b].map(|code| python::<T>(&code)))
}

/// Checks the true residual, which the solver must also report, and the number of steps.
fn check_beside_scipy<T: Value>(
    method: &str,
    kind: &str,
    rtol: f64,
    is_preconditioned: bool,
) -> Result<()> {
    let (a, b, [in_a, in_b]) = system::<T>(kind);
    let (mut options, mut inverse) = (Options::new().rtol(rtol), "None".into());
    if is_preconditioned {
        (options, inverse) = (
            options.preconditioner(sparse::jacobi(&a)?),
            format!("so.sparse.diags_array(1 / {in_a}.diagonal())"),
        );
    }
    let found = solve(method, &a, &b, options)?;
    let theirs =
        number::<T>(&format!("so.steps('{method}', {in_a}, {in_b}, {rtol:e}, M={inverse})"));
    let context =
        format!("{method} on {kind} {}: {} steps, and SciPy {theirs}", T::DTYPE, found.iterations);
    assert!(
        found.converged && found.iterations as f64 <= 1.2 * theirs + 2.0,
        "{context}, {:?}",
        found.stop
    );
    let (residual, bound) = (
        format!("so.residual({in_a}, ours, {in_b})"),
        format!("{rtol:e} * np.linalg.norm({in_b})"),
    );
    let is_right =
        format!("r <= 1.02 * {bound} and abs(r - {:e}) < 0.05 * {bound}", found.residual);
    assert_passes(
        found.x,
        &format!("(lambda r: '' if {is_right} else f'{context}: {{r}}')({residual})"),
    );
    Ok(())
}

#[test]
fn solvers_take_about_as_many_steps_as_scipys() -> Result<()> {
    for method in METHODS {
        check_beside_scipy::<f64>(method, "definite", 1e-10, false)?;
        check_beside_scipy::<f64>(method, "badly scaled", 1e-6, false)?;
        check_beside_scipy::<f64>(method, "badly scaled", 1e-8, true)?;
    }
    check_beside_scipy::<f64>("minres", "indefinite", 1e-10, false)?;
    check_beside_scipy::<f64>("gmres", "unsymmetric", 1e-10, false)?;
    check_beside_scipy::<f64>("bicgstab", "unsymmetric", 1e-10, false)
}

#[test]
fn solvers_take_complex_systems_in_single_precision() -> Result<()> {
    for (method, kind) in
        METHODS.into_iter().zip(["definite", "indefinite", "unsymmetric", "unsymmetric"])
    {
        check_beside_scipy::<Complex<f32>>(method, kind, 1e-3, false)?;
    }
    Ok(())
}

#[test]
fn gmres_without_restarts_stays_orthogonal_on_a_badly_conditioned_matrix() -> Result<()> {
    let code =
        "so.sparse.diags_array([np.geomspace(1e-8, 1, 60), np.full(59, 1e-9)], offsets=[0, 1])";
    let (a, b) = (matrix::<f64>(code), cp::ones::<f64>([60]).eval()?);
    let found = sparse::gmres_with(&a, &b, Options::new().restart(1000).rtol(1e-7))?;
    assert!(found.converged && found.iterations <= 60, "{found:?}");
    Ok(())
}

fn check_least_squares<T: Value>(kind: &str, damp: f64, rtol: f64, room: f64) -> Result<()> {
    let (a, b, [in_a, in_b]) = system::<T>(kind);
    let found = sparse::lsqr_with(&a, &b, Options::new().damp(damp).rtol(rtol))?;
    let theirs =
        format!("so.linalg.lsqr({in_a}, {in_b}, {damp}, {rtol:e}, {rtol:e}, iter_lim=9999)");
    let steps = number::<T>(&format!("{theirs}[2]"));
    assert!(
        found.converged && found.iterations as f64 <= 1.25 * steps + 2.0,
        "{found:?}, and SciPy takes {steps}"
    );
    assert!(
        (found.residual - number::<T>(&format!("{theirs}[3]"))).abs() < 100.0 * room,
        "{found:?}"
    );
    assert_near(found.x, &python::<T>(&format!("{theirs}[0].astype(DTYPE)")), room);
    Ok(())
}

#[test]
fn lsqr_finds_the_least_solution() -> Result<()> {
    check_least_squares::<f64>("tall", 0.0, 1e-12, 1e-8)?;
    check_least_squares::<f64>("wide", 0.0, 1e-12, 1e-8)?;
    check_least_squares::<f64>("tall", 0.7, 1e-12, 1e-8)?;
    check_least_squares::<Complex<f32>>("tall", 0.0, 1e-6, 2e-3)?;

    // The right-hand side is orthogonal to every column.
    let column = cp::asarray(&[[1.0], [1.0]])?;
    assert_eq!(sparse::lsqr(&column, cp::asarray(&[1.0, -1.0])?)?.to_vec()?, [0.0]);
    let b = cp::ones::<f64>([2]);
    assert_fails(sparse::lsqr(|v: &Array<f64>| v * 2.0, &b), ErrorKind::Value, &["no adjoint"]);
    let wrong =
        LinearOperator::new([2, 1], |x: &Array<f64>| column.matmul(x)).adjoint(|y| y.clone());
    assert_fails(sparse::lsqr(wrong, &b), ErrorKind::Shape, &["returned shape (2,)", "(1,)"]);
    Ok(())
}

#[test]
fn dense_arrays_and_closures_of_any_rank_are_operators() -> Result<()> {
    let (a, b, [in_a, in_b]) = system::<f64>("definite");
    let expected = format!("so.linalg.spsolve({in_a}, {in_b})");
    assert_near(sparse::cg(a.to_dense(), &b)?, &expected, 1e-3);
    assert_near(sparse::cg(a.to_coo()?.t(), &b)?, &expected, 1e-3);
    let column = b.reshape([196, 1]);
    for x in [sparse::cg(&a, &column)?, sparse::lsqr(&a, &column)?] {
        assert_near(x, &format!("{expected}[:, None]"), 1e-3);
    }
    let stencil = |u: &Array<f64>| {
        let around = u.pad(1, cp::Pad::Constant(0.0));
        cp::ix!(4.0 * u - around[..-2, 1..-1] - around[2.., 1..-1] - around[1..-1, ..-2] - around[1..-1, 2..]).eval()
    };
    let options = Options::new().x0(cp::ones([14, 14])).preconditioner(|r: &Array<f64>| r / 4.0);
    let found = sparse::cg_with(stencil, b.reshape([14, 14]), options)?;
    assert_near(found.x, &format!("{expected}.reshape(14, 14)"), 1e-3);
    Ok(())
}

#[test]
fn easy_systems_end_at_once() -> Result<()> {
    let (a, b, _) = system::<f64>("definite");
    let (identity, zeros) = (sparse::eye::<f64>(196)?, cp::zeros_like(&b).eval()?);
    for method in METHODS.into_iter().chain(["lsqr"]) {
        let found = solve(method, &identity, &b, Options::new())?;
        assert!(found.converged && found.iterations == 1, "{method}: {found:?}");
        let found = solve(method, &a, &zeros, Options::new().x0(&b))?;
        assert!(found.converged && found.iterations == 0 && !found.x.any(..).item()?, "{method}");
        let found = solve(method, &a, &a.matmul(&b).eval()?, Options::new().x0(&b))?;
        assert!(found.converged && found.iterations == 0, "{method}");
        assert!(
            solve(method, &sparse::eye::<f64>(0)?, &cp::zeros([0]).eval()?, Options::new())?
                .converged
        );
    }
    Ok(())
}

#[test]
fn the_scale_of_b_does_not_matter() -> Result<()> {
    let (a, b, _) = system::<f64>("definite");
    let plain = sparse::cg_with(&a, &b, Options::new())?;
    for scale in [2f64.powi(-700), 2f64.powi(700)] {
        let scaled = sparse::cg_with(&a, &b * scale, Options::new())?;
        assert_eq!((scaled.x / scale).to_vec()?, plain.x.to_vec()?);
    }
    Ok(())
}

#[test]
fn the_callback_sees_each_step_and_a_limit_gives_that_steps_result() -> Result<()> {
    let (a, b, [in_a, in_b]) = system::<f64>("definite");
    for (method, maxiter, steps) in
        [("cg", 11, 11), ("bicgstab", 7, 7), ("minres", 11, 11), ("gmres", 1, 20)]
    {
        let mut seen = Vec::new();
        let found = solve(
            method,
            &a,
            &b,
            Options::new().maxiter(maxiter).callback(|step| seen.push(step)),
        )?;
        assert_eq!((found.converged, found.stop, found.iterations), (false, Stop::Limit, steps));
        assert!(seen.iter().map(|step| step.iteration).eq(1..=steps));
        assert!((seen[steps - 1].residual / found.residual - 1.0).abs() < 1e-8, "{method}");
        assert_near(
            found.x,
            &format!("so.linalg.{method}({in_a}, {in_b}, maxiter={maxiter})[0]"),
            1e-9,
        );
    }
    // Steps that were queued past the last one change nothing.
    let whole = sparse::cg_with(&a, &b, Options::new())?;
    let limited = sparse::cg_with(&a, &b, Options::new().maxiter(whole.iterations))?;
    assert_eq!(whole.x.to_vec()?, limited.x.to_vec()?);
    Ok(())
}

#[test]
fn a_solver_does_not_wait_on_every_step() {
    process::alone(|| {
        let (a, b, _) = system::<f64>("badly scaled");
        // The callback runs only after a wait, so each run of its calls is one.
        let log = std::cell::RefCell::new(Vec::new());
        let operator = |v: &Array<f64>| {
            log.borrow_mut().push("product");
            a.matmul(v)
        };
        let found = sparse::cg_with(
            operator,
            &b,
            Options::new().callback(|_| log.borrow_mut().push("step")),
        )?;
        let mut log = log.into_inner();
        let products = log.iter().filter(|&&entry| entry == "product").count();
        log.dedup();
        assert!(
            log.len() / 2 < found.iterations / 8,
            "{} waits in {} steps",
            log.len() / 2,
            found.iterations
        );
        assert!(
            products < found.iterations * 5 / 4,
            "{products} products in {} steps",
            found.iterations
        );
        Ok(())
    });
}

#[test]
fn a_failure_is_never_a_plain_answer() -> Result<()> {
    let (a, b, _) = system::<f64>("definite");
    let singular = sparse::diags([cp::iota(196).cast::<f64>()], [0], [196, 196])?;
    let spoilt = a.map(|v| cp::where_(cp::iota(v.len()).equal(5), f64::NAN, v))?;
    for method in METHODS {
        for (matrix, rtol) in
            [(&singular, 1e-5), (&spoilt, 1e-5), (&(&a * 0.0)?, 1e-5), (&a, 1e-20)]
        {
            let found = solve(
                method,
                matrix,
                &(b.abs() + 1.0).eval()?,
                Options::new().rtol(rtol).maxiter(300),
            )?;
            assert!(!found.converged && found.stop != Stop::Converged, "{method}: {found:?}");
            assert!(found.x.isfinite().all(..).item()?, "{method}");
        }
        assert_eq!(solve(method, &spoilt, &b, Options::new())?.stop, Stop::Breakdown);
        assert_eq!(
            solve(method, &a, &b, Options::new().rtol(0.0))?.stop,
            Stop::Stagnation,
            "{method}"
        );
    }
    assert_fails(
        sparse::cg(&spoilt, &b),
        ErrorKind::Value,
        &["cg: it did not converge", "broke down", "solvers.rs"],
    );
    assert_fails(sparse::lsqr(&spoilt, &b), ErrorKind::Value, &["broke down"]);

    // Rounding ruins these steps, and so they are not returned.
    let neumann = (&a - sparse::diags([a.sum(1)], [0], [196, 196])?)?;
    let found = sparse::minres_with(&neumann, &b + 1.0, Options::new())?;
    assert!(
        !found.converged && found.residual <= cp::linalg::norm(&b + 1.0).item()? * 1.001,
        "{found:?}"
    );

    // The recurrence converges, but the operator that it saw was not linear.
    let rounded = |v: &Array<f64>| a.matmul(v.round_to(3));
    assert_fails(sparse::gmres(rounded, &b), ErrorKind::Value, &["did not converge"]);
    Ok(())
}

#[test]
fn bad_arguments_are_named() -> Result<()> {
    let (a, b, _) = system::<f64>("definite");
    let with = |options| sparse::cg_with(&a, &b, options);
    assert_fails(sparse::cg(&a, b.slice(s![1..])), ErrorKind::Shape, &["(196, 196)", "(195,)"]);
    assert_fails(sparse::cg(a.slice(s![1..])?, &b), ErrorKind::Shape, &["square", "(195, 196)"]);
    assert_fails(sparse::cg(&b, &b), ErrorKind::Shape, &["two axes"]);
    assert_fails(sparse::cg(&a, &b / &b), ErrorKind::Value, &["`b`", "NaN"]);
    assert_fails(
        sparse::cg(|v: &Array<f64>| v.sum(..), &b),
        ErrorKind::Shape,
        &["returned shape ()"],
    );
    assert_fails(with(Options::new().x0(cp::zeros([3]))), ErrorKind::Shape, &["`x0`", "(3,)"]);
    assert_fails(with(Options::new().rtol(-1.0)), ErrorKind::Value, &["`rtol` is -1"]);
    assert_fails(with(Options::new().restart(5)), ErrorKind::Value, &["no option `restart`"]);
    assert_fails(
        with(Options::new().preconditioner(sparse::eye(3)?)),
        ErrorKind::Shape,
        &["preconditioner", "(3, 3)"],
    );
    Ok(())
}
