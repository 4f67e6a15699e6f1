//! `linalg` against NumPy. Eigenvectors and singular vectors are not unique, so factors are checked
//! by the equations that they satisfy.
//!
//! Matrices with a side up to 32 go to cupric's own kernels, whose forms `small.rs` covers. Larger
//! ones go to the libraries, in batches or one at a time.

/// Declares a module of tests for each check, with a test for each type over the listed shapes. On
/// the CPU device the types share nearly all their code, and each kernel is slow to compile, so
/// there only `f64` goes beyond the first shape.
macro_rules! on_shapes {
    ($($check:ident: $($shape:expr),*;)*) => {$(
        mod $check {
            use super::*;

            fn run(check: fn(&[usize]), is_thorough: bool) {
                let shapes: &[&[usize]] = &[$(&$shape),*];
                for shape in if is_thorough || on_gpu() { shapes } else { &shapes[..1] } {
                    println!("shape {shape:?}");
                    check(shape);
                }
            }

            #[test]
            fn single() { run($check::<f32>, false) }
            #[test]
            fn double() { run($check::<f64>, true) }
            #[test]
            fn complex_single() { run($check::<C32>, false) }
            #[test]
            fn complex_double() { run($check::<C64>, false) }
        }
    )*};
}

mod at_scale;
mod condition;
mod eigenproblems;
mod expressions;
mod failures;
mod functions;
mod nearly_dependent;
mod scales;
mod small;
mod solvers;

use cupric::linalg::{self, LeastSquares, MatrixOrder, Solvable};
use cupric::{self as cp, ErrorKind, IntoExpr, Number, prelude::*};

use crate::support::numpy::{self, Plain};
use crate::support::{assert_fails, on_gpu};

type C32 = Complex<f32>;
type C64 = Complex<f64>;

fn load() {
    numpy::load("la", include_str!("../../support/numpy/linalg.py"));
}

/// An array, and the Python that gives it.
fn given<T: Plain>(code: String) -> (Array<T>, String) {
    load();
    (numpy::array(&code), code)
}

/// The array that a function of `linalg.py` makes, and the Python for it.
fn made<T: Plain>(function: &str, shape: &[usize]) -> (Array<T>, String) {
    given(format!("la.{function}('{}', {shape:?})", T::DTYPE))
}

fn deficient<T: Plain>(shape: &[usize], rank: usize) -> (Array<T>, String) {
    given(format!("la.deficient('{}', {shape:?}, {rank})", T::DTYPE))
}

fn side_of(shape: &[usize]) -> usize {
    shape.iter().rev().take(2).copied().max().unwrap_or(1)
}

/// Compares `ours` with a call of `np.linalg`. The tolerance grows with the matrices' `side`.
#[track_caller]
fn agrees<T: Number>(ours: impl IntoExpr<Element = T>, code: &str, side: usize) {
    let check = format!("la.agrees(ours, np.linalg.{code}, {side})");
    numpy::assert_passes(ours, &check);
}

/// Sends a result to Python, and gives the code for it there.
fn kept<T: Number>(name: &str, ours: Array<T>) -> String {
    let name = format!("'{name} {:?}'", std::thread::current().id());
    numpy::objection(&ours.into(), &format!("la.keep({name}, ours)"));
    format!("la.kept[{name}]")
}

/// Fails the test if a check of `linalg.py` objects.
#[track_caller]
fn holds(check: String) {
    let objection = numpy::text(&check);
    assert!(objection.is_empty(), "{check}: {objection}");
}

fn solves<T: Solvable + Plain>(a_shape: &[usize], b_shape: &[usize]) {
    let ((a, a_code), (b, b_code)) = (made::<T>("conditioned", a_shape), made("normal", b_shape));
    agrees(linalg::solve(&a, &b).unwrap(), &format!("solve({a_code}, {b_code})"), side_of(a_shape));
}

fn lu<T: Solvable + Plain>(shape: &[usize]) {
    let ((a, code), side) = (made::<T>("conditioned", shape), side_of(shape));
    solves::<T>(shape, &[side]);
    agrees(linalg::inv(&a).unwrap(), &format!("inv({code})"), side);
    agrees(linalg::det(&a).unwrap(), &format!("det({code})"), side);
    let (sign, logarithm) = linalg::slogdet(&a + &a).unwrap();
    agrees(sign, &format!("slogdet(2 * {code})[0]"), side);
    agrees(logarithm, &format!("slogdet(2 * {code})[1]"), side);
}

fn cholesky<T: Solvable + Plain>(shape: &[usize]) {
    let (_, code) = made::<T>("positive", shape);
    let (a, _) = given::<T>(format!("la.spoiled({code})"));
    agrees(linalg::cholesky(&a).unwrap(), &format!("cholesky({code})"), side_of(shape));
}

fn qr_of<T: Solvable>((a, code): (Array<T>, String)) {
    for (mode, factors) in [("reduced", linalg::qr(&a)), ("complete", linalg::qr_complete(&a))] {
        let (q, r) = factors.unwrap();
        holds(format!("la.is_qr({code}, {}, {}, '{mode}')", kept("q", q), kept("r", r)));
    }
}

fn qr<T: Solvable + Plain>(shape: &[usize]) {
    qr_of(made::<T>("normal", shape));
}

fn eigh_of<T: Solvable + Plain>(half: &str) {
    let code = format!("({half} + la.adjoint({half}))");
    let (a, _) = given::<T>(format!("la.spoiled({code})"));
    let (w, v) = linalg::eigh(&a).unwrap();
    holds(format!("la.is_eigh({code}, {}, {})", kept("w", w), kept("v", v)));
    agrees(linalg::eigvalsh(&a).unwrap(), &format!("eigvalsh({code})"), side_of(a.shape()));
}

fn eigh<T: Solvable + Plain>(shape: &[usize]) {
    eigh_of::<T>(&made::<T>("normal", shape).1);
}

fn svd_of<T: Solvable>((a, code): (Array<T>, String)) {
    for (full, factors) in [(1, linalg::svd(&a)), (0, linalg::svd_reduced(&a))] {
        let (u, s, vh) = factors.unwrap();
        let (u, s, vh) = (kept("u", u), kept("s", s), kept("vh", vh));
        holds(format!("la.is_svd({code}, {u}, {s}, {vh}, {full})"));
    }
    agrees(linalg::svdvals(&a).unwrap(), &format!("svdvals({code})"), side_of(a.shape()));
}

fn svd<T: Solvable + Plain>(shape: &[usize]) {
    svd_of(made::<T>("normal", shape));
}

fn pinv<T: Solvable + Plain>(shape: &[usize]) {
    let (a, code) = made::<T>("conditioned", shape);
    agrees(linalg::pinv(&a).unwrap(), &format!("pinv({code})"), side_of(shape));
    numpy::assert_equal(
        linalg::matrix_rank(&a).unwrap(),
        &format!("np.linalg.matrix_rank({code})"),
    );
}

fn lstsq_of<T: Solvable + Plain>((a, code): (Array<T>, String), b: &[usize], rcond: Option<f64>) {
    let ((b, b_code), side) = (made::<T>("normal", b), side_of(a.shape()));
    let (ours, rcond) = match rcond {
        Some(rcond) => (linalg::lstsq_rcond(&a, &b, rcond), rcond.to_string()),
        None => (linalg::lstsq(&a, &b), "None".into()),
    };
    let LeastSquares { x, residuals, rank, singular_values, .. } = ours.unwrap();
    let code = format!("lstsq({code}, {b_code}, {rcond})");
    assert_eq!(rank.to_string(), numpy::text(&format!("str(np.linalg.{code}[2])")), "{code}");
    agrees(x, &format!("{code}[0]"), side);
    agrees(residuals, &format!("{code}[1]"), side);
    agrees(singular_values, &format!("{code}[3]"), side);
}

fn lstsq<T: Solvable + Plain>(shape: &[usize]) {
    lstsq_of(made::<T>("conditioned", shape), &shape[..1], None);
    lstsq_of(made::<T>("conditioned", shape), &[shape[0], 2], None);
}

on_shapes! {
    lu: [2, 3, 5, 5], [5, 5], [1, 1], [3, 1, 1], [2, 41, 41], [70, 70], [0, 0], [2, 0, 0], [0, 3, 3];
    cholesky: [2, 3, 5, 5], [5, 5], [1, 1], [2, 41, 41], [70, 70], [0, 0], [0, 3, 3];
    qr: [2, 7, 5], [7, 5], [2, 5, 7], [1, 1], [70, 41], [0, 3], [3, 0], [0, 3, 2];
    eigh: [2, 3, 5, 5], [5, 5], [1, 1], [3, 1, 1], [2, 32, 32], [2, 41, 41], [0, 0], [0, 3, 3];
    svd: [2, 5, 7], [2, 7, 5], [7, 5], [5, 7], [1, 1], [2, 5, 1], [2, 32, 32], [2, 70, 33], [0, 3],
        [3, 0], [0, 3, 2];
    pinv: [2, 7, 5], [5, 7], [0, 3], [0, 3, 2];
    lstsq: [7, 5], [5, 7], [5, 5], [3, 0], [0, 3];
}

#[test]
fn right_hand_sides_broadcast() {
    let pairs: [(&[usize], &[usize]); 8] = [
        (&[5, 5], &[5, 3]),
        (&[5, 5], &[2, 3, 5, 2]),
        (&[1, 1, 5, 5], &[3, 5, 2]),
        (&[5, 5, 5], &[5, 5]),
        (&[2, 1, 5, 5], &[3, 5, 2]),
        (&[3, 5, 5], &[3, 5, 1]),
        (&[5, 5], &[5, 0]),
        (&[5, 5], &[0, 5, 2]),
    ];
    pairs.into_iter().for_each(|(a, b)| solves::<f64>(a, b));
}

#[test]
fn rank_deficient_matrices_have_factors() {
    for shape in [&[7, 5][..], &[2, 7, 5]] {
        for rank in [0, 2] {
            qr_of(deficient::<f64>(shape, rank));
            svd_of(deficient::<f64>(shape, rank));
        }
    }
    svd_of(deficient::<C32>(&[2, 5, 7], 2));
    eigh_of::<f32>(&deficient::<f32>(&[2, 3, 5, 5], 1).1);
}

#[test]
fn rank_deficient_least_squares_are_shortest() {
    for shape in [[7, 5], [5, 7]] {
        lstsq_of(deficient::<f64>(&shape, 2), &[shape[0], 2], None);
        lstsq_of(deficient::<f64>(&shape, 0), &[shape[0]], None);
        lstsq_of(made::<f64>("conditioned", &shape), &[shape[0]], Some(0.4));
    }
    lstsq_of(deficient::<f32>(&[7, 5], 2), &[7], None);
}

#[test]
fn cutoffs_decide_the_rank() {
    let (a, code) = deficient::<f32>(&[2, 7, 5], 3);
    assert_eq!(linalg::matrix_rank(&a).unwrap().to_vec().unwrap(), [3, 3]);
    agrees(linalg::pinv_rcond(&a, 1e-12).unwrap(), &format!("pinv({code}, 1e-12)"), 7);
    let (a, _) = made::<f64>("conditioned", &[7, 5]);
    assert_eq!(linalg::matrix_rank_tol(&a, 0.9).unwrap().item().unwrap(), 3);
    assert_eq!(linalg::matrix_rank(a.slice(s![0])).unwrap().item().unwrap(), 1);
    assert_eq!(linalg::matrix_rank(0.0).unwrap().item().unwrap(), 0);
    assert_fails(linalg::pinv_rcond(&a, -1.0), ErrorKind::Value, &["pinv_rcond", "rcond is -1"]);
    assert_fails(linalg::matrix_rank_tol(&a, f64::NAN), ErrorKind::Value, &["tolerance is NaN"]);
}

#[test]
fn tall_matrices_keep_their_small_columns() {
    let (a, code) = given::<f32>("la.conditioned('float32', [3000, 3], 1e-3)".into());
    let r = linalg::qr(&a).unwrap().1;
    agrees(r.abs(), &format!("qr({code})[1].__abs__()"), 3);
}

#[test]
fn huge_and_tiny_matrices_have_factors() {
    for scale in ["1e30", "1e-30"] {
        svd_of(given::<C32>(format!("(la.normal('complex64', [2, 5, 7]) * {scale})")));
        eigh_of::<f32>(&format!("(la.normal('float32', [2, 3, 5, 5]) * {scale})"));
    }
    qr_of(given::<C32>("(la.normal('complex64', [2, 7, 5]) * 1e30)".into()));
    qr_of(given::<f64>("(la.normal('float64', [7, 5]) * 1e-300)".into()));
    svd_of(given::<f64>("(la.normal('float64', [7, 5]) * 1e300)".into()));
}

#[test]
fn huge_and_tiny_matrices_have_inverses_and_determinants() {
    for scale in ["1e300", "1e-300"] {
        let (a, code) =
            given::<C64>(format!("(la.conditioned('complex128', [2, 3, 5, 5]) * {scale})"));
        agrees(linalg::inv(&a).unwrap(), &format!("inv({code})"), 5);
        agrees(linalg::slogdet(&a).unwrap().1, &format!("slogdet({code})[1]"), 5);
    }
    let a = cp::asarray(&[1e200f64, 1e200, 1e-200, 1e-200, -1.0]).unwrap().diag();
    assert!((linalg::det(a).unwrap().item().unwrap() + 1.0).abs() < 1e-12);
}

#[test]
fn any_layout_is_read_and_none_is_overwritten() {
    let (a, code) = made::<f64>("positive", &[5, 5]);
    let before = a.to_vec().unwrap();
    // The transpose is column-major already, so a library could be given its memory without a copy.
    let views = [
        (a.t(), ".T"),
        (a.slice(s![..;-1, ..;-1]), "[::-1, ::-1]"),
        (a.slice(s![..;2, ..;2]), "[::2, ::2]"),
        (a.slice(s![NewAxis]).broadcast_to([2, 5, 5]), "[None].repeat(2, 0)"),
    ];
    for (view, suffix) in views {
        let (view, code) = (view.eval().unwrap(), format!("{code}{suffix}"));
        agrees(linalg::solve(&view, &view).unwrap(), &format!("solve({code}, {code})"), 5);
        agrees(linalg::cholesky(&view).unwrap(), &format!("cholesky({code})"), 5);
        agrees(linalg::eigvalsh(&view).unwrap(), &format!("eigvalsh({code})"), 5);
        let (q, r) = linalg::qr(&view).unwrap();
        holds(format!("la.is_qr({code}, {}, {}, 'reduced')", kept("q", q), kept("r", r)));
    }
    assert_eq!(a.to_vec().unwrap(), before);
}
