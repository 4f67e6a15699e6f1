//! Each solver on columns that are nearly dependent.

use std::panic::catch_unwind;

use super::*;

/// Python for a matrix with a constant column beside a column of times that barely differ.
const READINGS: &str = "(lambda i: np.stack([i * 0 + 1, 1.7e9 + i * 1e-5, i % 7], 1))";

/// Checks each element to within a fraction of itself.
#[track_caller]
fn each_agrees<T: Number>(ours: impl IntoExpr<Element = T>, code: &str, fraction: f64) {
    let check =
        format!("(lambda x: differences(ours, x, 0, True, room={fraction} * abs(x)))({code})");
    numpy::assert_passes(ours, &check);
}

#[test]
fn qr_keeps_a_column_that_barely_varies() -> cp::Result<()> {
    let (a, code) = given::<f64>(format!("{READINGS}(np.arange(100_000))"));
    let (q, r) = linalg::qr(&a)?;
    each_agrees(r.diag().abs(), &format!("abs(np.linalg.qr({code})[1].diagonal())"), 1e-4);
    let errors = (q.matmul(&r) - &a).abs().max(0) / a.abs().max(0);
    assert!(errors.max(..).item()? < 1e-11);
    Ok(())
}

#[test]
fn least_squares_keep_a_column_that_barely_varies() -> cp::Result<()> {
    let (a, code) = given::<f64>(format!("({READINGS}(np.arange(5000)) / [1, 1.7e9, 1])"));
    let (b, b_code) = given::<f64>("(np.arange(5000) / 100 + np.arange(5000) % 7)".into());
    for (rcond, rank) in [(1e-14, 3), (1e-9, 2)] {
        let found = linalg::lstsq_rcond(&a, &b, rcond)?;
        assert_eq!(found.rank, rank);
        each_agrees(found.x, &format!("np.linalg.lstsq({code}, {b_code}, {rcond})[0]"), 1e-2);
        let solution = linalg::pinv_rcond(&a, rcond)?.matmul(&b);
        each_agrees(solution, &format!("np.linalg.pinv({code}, {rcond}) @ {b_code}"), 1e-2);
    }
    each_agrees(linalg::cond(&a)?, &format!("np.linalg.cond({code})"), 1e-2);
    Ok(())
}

fn factors<T: Solvable + Plain>(shape: &[usize]) {
    for epsilons in [1000, 30, 1] {
        let code = format!("la.nearly_dependent('{}', {shape:?}, {epsilons})", T::DTYPE);
        qr_of(given::<T>(code.clone()));
        svd_of(given::<T>(code));
    }
}

/// Checks each of the `awkward` matrices of `linalg.py`, on several of which the libraries' fast
/// methods fail. All are tried before the test fails.
fn awkward<T: Solvable + Plain>(shape: &[usize]) {
    load();
    let checks: [fn(&str); 3] = [
        |code| qr_of(given::<T>(code.into())),
        |code| svd_of(given::<T>(code.into())),
        eigh_of::<T>,
    ];
    let mut failures = Vec::new();
    for name in numpy::text("','.join(la.awkward('float64', [2, 2]))").split(',') {
        let code = format!("la.awkward('{}', {shape:?})['{name}']", T::DTYPE);
        if checks.map(|check| catch_unwind(|| check(&code)).is_err()).contains(&true) {
            failures.push(code);
        }
    }
    assert!(failures.is_empty(), "{failures:#?}");
}

#[test]
#[ignore = "slow on the CPU device; scripts/test runs it where there is a GPU"]
fn large_awkward_matrices_have_factors() {
    awkward::<f64>(&[150, 150]);
    awkward::<C32>(&[150, 150]);
}

/// faer switches to divide-and-conquer methods above a side of 128.
#[test]
#[ignore = "takes minutes in a debug build"]
fn divide_and_conquer_is_checked() {
    cp::Device::cpu().unwrap().scope(|| {
        let awkward = |name| given::<f64>(format!("la.awkward('float64', [150, 150])['{name}']"));
        let (a, code) = awkward("repeated");
        agrees(linalg::svd_reduced(&a).unwrap().1, &format!("svdvals({code})"), 150);
        let (a, code) = awkward("one element");
        let values = linalg::eigh(&a + a.t()).unwrap().0;
        agrees(values, &format!("eigvalsh({code} + {code}.T)"), 150);
    });
}

#[test]
fn awkward_matrices_share_a_stack() {
    let stack = "np.reshape([*la.awkward('float64', [5, 5]).values()][-6:], [2, 3, 5, 5])";
    svd_of(given::<f64>(stack.into()));
    eigh_of::<f64>(stack);
}

fn least_squares<T: Solvable + Plain>(shape: &[usize]) {
    for epsilons in [1e9, 1e5, 0.0] {
        let (a, code) =
            given::<T>(format!("la.nearly_dependent('{}', {shape:?}, {epsilons})", T::DTYPE));
        let (b, b_code) = made::<T>("normal", &shape[..1]);
        let found = linalg::lstsq(&a, &b).unwrap();
        let expected = format!("np.linalg.lstsq({code}, {b_code})");
        assert_eq!(found.rank.to_string(), numpy::text(&format!("str({expected}[2])")), "{code}");
        each_agrees(found.x, &format!("{expected}[0]"), 1e-2);
        each_agrees(found.residuals, &format!("{expected}[1]"), 1e-4);
        let rank = linalg::matrix_rank(&a).unwrap();
        numpy::assert_equal(rank, &format!("np.linalg.matrix_rank({code})"));
    }
}

/// The second pivot is as small as rounding errors in single precision, but NumPy resolves it.
fn lu<T: Solvable + Plain>(shape: &[usize]) {
    let epsilons = if size_of::<T::Real>() == 4 { 1.0 } else { 1e7 };
    let (a, code) =
        given::<T>(format!("la.nearly_dependent('{}', {shape:?}, {epsilons})", T::DTYPE));
    each_agrees(linalg::det(&a).unwrap(), &format!("np.linalg.det({code})"), 1e-3);
    let largest = linalg::inv(&a).unwrap().abs().max([-2, -1]);
    each_agrees(largest, &format!("abs(np.linalg.inv({code})).max((-2, -1))"), 1e-3);
    each_agrees(linalg::cond(&a).unwrap(), &format!("np.linalg.cond({code})"), 1e-3);
}

on_shapes! {
    awkward: [5, 5], [2, 3, 5, 5], [29, 29], [41, 41];
    factors: [7, 5], [2, 7, 5], [300, 41];
    least_squares: [7, 5], [300, 41];
    lu: [5, 5], [2, 3, 5, 5], [70, 70];
}

#[test]
fn rounding_in_single_precision_does_not_make_a_matrix_indefinite() -> cp::Result<()> {
    for stack in [1, 2] {
        let hilbert = "1 / (np.arange(7) + np.arange(1, 8)[:, None])";
        let (a, code) = given::<f32>(format!("np.float32([{hilbert}] * {stack})"));
        let l = linalg::cholesky(&a)?;
        let product = kept("l", l.matmul(l.swapaxes(1, 2)).eval()?);
        holds(format!("la.near({product}, {code}, 7)"));
    }
    Ok(())
}

#[test]
fn polynomials_fit_points_that_are_close_huge_or_tiny() -> cp::Result<()> {
    let (y, y_code) = given::<f64>("np.cos(np.arange(50) / 20)".into());
    let (x, code) = given::<f64>("(1e4 + np.arange(50.0))".into());
    each_agrees(cp::polyfit(x, &y, 3)?, &format!("np.polyfit({code}, {y_code}, 3)"), 1e-4);
    // NumPy's own scaling of the columns overflows or underflows on these.
    for scale in ["1e100", "1e-100"] {
        let (x, _) = given::<f64>(format!("np.arange(50) * {scale}"));
        let expected =
            format!("np.polyfit(np.arange(50), {y_code}, 2) / {scale} ** np.arange(3)[::-1]");
        each_agrees(cp::polyfit(x, &y, 2)?, &expected, 1e-11);
    }
    Ok(())
}
