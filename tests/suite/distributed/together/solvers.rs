//! The iterative solvers, on an operator over split vectors.

use cupric::sparse::{self, LinearOperator, Options};
use cupric::{self as cp, Pad, prelude::*};

use crate::support::ranks::{assert_close, on_ranks, sample};

/// A second difference along the first axis, with enough on the diagonal to converge quickly.
fn operator(v: &Array<f64>) -> Expr<f64> {
    let widths = Vec::from_iter((0..v.ndim()).map(|axis| if axis == 0 { (1, 1) } else { (0, 0) }));
    let padded = v.pad(widths, Pad::Constant(0.0));
    cp::ix!(v * 3.0 - padded[2..] - padded[..-2])
}

#[test]
fn linear_solvers_keep_their_vectors_split() {
    on_ranks(&[1, 3], |comm| {
        let whole = sample::<f64>(&[30], 1);
        let (b, options) = (comm.split(&whole, 0)?, || Options::new().rtol(1e-11));
        let expected = sparse::cg_with(operator, &whole, options())?;
        let with_adjoint = || LinearOperator::new([30, 30], operator).adjoint(operator);
        let solutions = [
            sparse::cg_with(operator, &b, options())?,
            sparse::cg_with(operator, &b, options().preconditioner(|v: &Array<f64>| v / 3.0))?,
            sparse::minres_with(operator, &b, options())?,
            sparse::bicgstab_with(operator, &b, options())?,
            sparse::gmres_with(operator, &b, options().restart(6))?,
            sparse::lsqr_with(with_adjoint(), &b, options())?,
            sparse::lsqr_with(with_adjoint(), &b, options().damp(1e-9))?,
        ];
        assert_eq!(solutions[0].iterations, expected.iterations);
        for found in solutions {
            assert!(found.converged && found.x.split_axis() == Some(0));
            assert_close(&found.x.gather()?, &expected.x, 1e-9);
        }
        let grid = sample::<f64>(&[9, 4], 2);
        let found = sparse::cg(operator, comm.split(&grid, 0)?)?;
        assert_close(&found.gather()?, &sparse::cg(operator, &grid)?, 1e-9);
        Ok(())
    });
}

#[test]
fn an_operator_that_holds_split_arrays_splits_the_vectors() {
    on_ranks(&[2], |comm| {
        let diagonal = comm.split(cp::linspace(1.0f64, 12.0, 12), 0)?;
        let (scale, b) = (|v: &Array<f64>| v * &diagonal, cp::ones::<f64>([12]).eval()?);
        for found in [sparse::cg(scale, &b)?, sparse::gmres(scale, &b)?] {
            assert_eq!(found.split_axis(), Some(0));
            assert_close(&(found * &diagonal).gather()?, &b, 1e-4);
        }
        let (values, _) = sparse::eigsh(LinearOperator::new([12, 12], scale), 2)?;
        assert_close(&values, &cp::asarray(&[11.0, 12.0])?, 1e-10);
        Ok(())
    });
}

#[test]
fn eigensolvers_follow_their_starting_vector() {
    on_ranks(&[2], |comm| {
        let start = comm.split(sample::<f64>(&[12], 1), 0)?;
        let a = || LinearOperator::new([12, 12], operator).adjoint(operator);
        let exact = [11.0, 12.0].map(|k| 3.0 - 2.0 * (k * std::f64::consts::PI / 13.0).cos());
        let pairs = sparse::eigsh_with(a(), 2, Options::new().x0(&start))?;
        assert!(pairs.converged && pairs.vectors.split_axis() == Some(0));
        assert_close(&pairs.values, &cp::asarray(&exact)?, 1e-12);
        let found = sparse::svds_with(a(), 2, Options::new().x0(&start))?;
        assert!(
            found.converged && (found.u.split_axis(), found.vh.split_axis()) == (Some(0), Some(1))
        );
        assert_close(&found.s, &cp::asarray(&exact)?, 1e-12);
        assert_close(
            &operator(&found.vh.t().eval()?).gather()?,
            &(&found.u * &found.s).gather()?,
            1e-9,
        );
        Ok(())
    });
}
