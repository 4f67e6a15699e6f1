//! Solves a sparse system with each method that suits it:
//! `cargo run --release --features sparse --example sparse_solve -- [FILE]`.
//!
//! FILE is a real matrix in Matrix Market's format, or one of SciPy's .npz files. Without one, it is the Poisson
//! problem on a square grid. The right-hand side is made from a solution of all ones.

use std::process::ExitCode;
use std::time::Instant;

use cupric::sparse::{self, Csr, Options, Solution};
use cupric::{self as cp, Result};

const USAGE: &str = "usage: sparse_solve [FILE.mtx | FILE.mtx.gz | FILE.npz]";
const GRID_SIDE: usize = 200;
const RTOL: f64 = 1e-8;
const MAX_STEPS: usize = 20_000;
const GMRES_RESTART: usize = 50;

/// The five-point Laplacian.
fn poisson(side: usize) -> Result<Csr<f64>> {
    let line = sparse::diags([-1.0, 2.0, -1.0], [-1, 0, 1], [side, side])?;
    let identity = sparse::eye(side)?;
    sparse::kron(&line, &identity)? + sparse::kron(&identity, &line)?
}

/// Prints a line about one method, and returns whether it converged.
fn attempt(name: &str, solve: impl FnOnce() -> Result<Solution<f64>>) -> Result<bool> {
    let start = Instant::now();
    let found = solve()?;
    let (seconds, error) = (start.elapsed().as_secs_f64(), (&found.x - 1.0).abs().max(..).item()?);
    println!(
        "{name:<16} {:>6} steps {seconds:>8.3} s   residual {:.1e}   largest error {error:.1e}   {:?}",
        found.iterations, found.residual, found.stop
    );
    Ok(found.converged)
}

/// Returns whether any method converged.
fn solve(a: &Csr<f64>) -> Result<bool> {
    let [height, width] = a.shape();
    println!(
        "{height} x {width} with {} entries, on {}; times include compiling",
        a.nnz(),
        a.device()
    );
    if a.nnz() == 0 {
        return Ok(false);
    }
    let b = a.matmul(cp::ones::<f64>([width])).eval()?;
    let options = || Options::new().rtol(RTOL).maxiter(MAX_STEPS);
    if height != width {
        return attempt("lsqr", || sparse::lsqr_with(a, &b, options()));
    }

    let is_symmetric = (a - a.t())?.nnz() == 0;
    let mut has_converged = match is_symmetric {
        true => attempt("minres", || sparse::minres_with(a, &b, options()))?,
        false => attempt("bicgstab", || sparse::bicgstab_with(a, &b, options()))?,
    };
    match sparse::ilu0(a) {
        Err(cause) => println!("no preconditioner: {cause}"),
        Ok(factor) if is_symmetric => {
            has_converged |= attempt("cg with ilu0", || {
                sparse::cg_with(a, &b, options().preconditioner(factor))
            })?;
        }
        Ok(factor) => {
            let options = options()
                .preconditioner(factor)
                .restart(GMRES_RESTART)
                .maxiter(MAX_STEPS / GMRES_RESTART);
            has_converged |= attempt("gmres with ilu0", || sparse::gmres_with(a, &b, options))?;
        }
    }
    Ok(has_converged)
}

fn main() -> ExitCode {
    let matrix = match &Vec::from_iter(std::env::args_os().skip(1))[..] {
        [] => poisson(GRID_SIDE),
        [path] if path != "-h" && path != "--help" => sparse::load(path),
        _ => {
            eprintln!("{USAGE}");
            return ExitCode::from(2);
        }
    };
    match matrix.and_then(|a| solve(&a)) {
        Ok(true) => return ExitCode::SUCCESS,
        Ok(false) => eprintln!("sparse_solve: no method found a solution"),
        Err(error) => eprintln!("sparse_solve: {error}"),
    }
    ExitCode::FAILURE
}
