//! Windows, convolutions, derivatives, integrals and polynomials, against NumPy.

use cupric::{self as cp, ConvolveMode, ErrorKind, IntoExpr, Number, prelude::*};

use crate::support::numpy::{self, Plain, assert_equal};
use crate::support::{assert_fails, process, work_of};

const MODES: [(ConvolveMode, &str); 3] =
    [(ConvolveMode::Full, "full"), (ConvolveMode::Same, "same"), (ConvolveMode::Valid, "valid")];

/// Small whole numbers, whose sums are exact in any order, and the Python that gives them.
pub fn small<T: Plain>(shape: &[usize], seed: usize) -> (Array<T>, String) {
    let parts = format!("np.random.default_rng({seed}).integers(-9, 10, [2, *{shape:?}])");
    // `astype` drops the imaginary part for a real type.
    let code = format!("np.tensordot([1, 1j], {parts}, 1).astype('{}')", T::DTYPE);
    (numpy::array(&code), code)
}

/// Within `room` of a Python expression's value, with its type and shape.
#[track_caller]
pub fn assert_near<T: Number>(ours: impl IntoExpr<Element = T>, code: &str, room: f64) {
    let check = format!("differences(ours, {code}, either_zero=True, room={room:e})");
    let objection = numpy::objection(&ours.into_expr(), &check);
    assert!(objection.is_empty(), "{code}: {objection}");
}

#[test]
fn windows_and_logspace_are_numpys() {
    for len in [0, 1, 2, 8, 1001] {
        assert_near(cp::hanning::<f64>(len), &format!("np.hanning({len})"), 1e-15);
        assert_near(cp::hamming::<f64>(len), &format!("np.hamming({len})"), 1e-15);
        assert_near(cp::blackman::<f64>(len), &format!("np.blackman({len})"), 1e-15);
        assert_equal(cp::bartlett::<f64>(len), &format!("np.bartlett({len})"));
        assert_near(cp::logspace(1.0, -3.0, len), &format!("np.logspace(1, -3, {len})"), 1e-14);
    }
    assert_equal(cp::hamming::<f16>(5001), "np.hamming(5001).astype('f2')");
    assert_equal(cp::logspace(-50f32, 50.0, 11), "np.logspace(-50, 50, 11, dtype='f4')");
    assert_fails(cp::blackman::<f32>(usize::MAX).eval(), ErrorKind::Shape, &["blackman", file!()]);
}

#[test]
fn convolutions_have_numpys_alignment() {
    for (n, m) in [(1, 1), (1, 4), (7, 1), (7, 4), (4, 7), (7, 7), (40, 33), (33, 40), (34, 41)] {
        let ((x, a), (y, b)) = (small::<i32>(&[n], 1), small::<i32>(&[m], 2));
        for (mode, name) in MODES {
            assert_equal(x.convolve(&y, mode), &format!("np.convolve({a}, {b}, '{name}')"));
            assert_equal(x.correlate(&y, mode), &format!("np.correlate({a}, {b}, '{name}')"));
        }
    }
}

#[test]
fn convolutions_take_any_type_and_layout() -> cp::Result<()> {
    let full = ConvolveMode::Full;
    let ((z, c), (x, a)) = (small::<Complex<f32>>(&[9], 1), small::<f64>(&[6, 2], 2));
    let (column, backwards) = (x.slice(s![.., 1]), z.slice(s![..;-2]));
    let expected = format!("np.correlate({a}[:, 1], {c}, 'full')");
    assert_near(column.clone().correlate(&z, full), &expected, 0.0);
    let expected = format!("np.correlate({a}[:, 1] + 1, {c}[::-2], 'full')");
    assert_near((column + 1).correlate(backwards, full), &expected, 0.0);

    let (bytes, b) = small::<i8>(&[30], 3);
    assert_equal(bytes.correlate(&bytes, full), &format!("np.correlate({b}, {b}, 'full')"));
    let mask = cp::asarray(&[true, true, false, false, false, true])?;
    assert_equal(mask.convolve(mask.slice(s![..2]), full), "np.array([1, 1, 1, 0, 0, 1, 1], '?')");
    let ones = cp::ones::<f16>([5000]);
    assert_equal(cp::convolve(&ones, &ones, ConvolveMode::Valid), "np.float16([5000])");
    assert_equal(cp::convolve(2, 3, full), "np.int32([6])");

    let (a, b) = ("np.array([np.inf, 1, 2, 3, 4])", "np.array([1, 2, np.inf])");
    let (x, y) = (numpy::array::<f64>(a), numpy::array::<f64>(b));
    assert_equal(x.correlate(&y, full), &format!("np.correlate({a}, {b}, 'full')"));
    let (none, matrix) = (x.slice(s![..0]), x.slice(s![NewAxis]));
    assert_fails(x.convolve(none, full).eval(), ErrorKind::Shape, &["convolve", "second", "empty"]);
    assert_fails(matrix.correlate(&y, full).eval(), ErrorKind::Shape, &["(1, 5)", file!()]);
    Ok(())
}

#[test]
fn a_long_convolution_never_stores_its_products() {
    process::alone(|| {
        let (n, m) = (10_000, 500);
        let x = cp::ones::<f32>([n]).eval()?;
        for (mode, name) in MODES {
            let smooth = x.convolve(x.slice(s![..m]), mode);
            let bytes = work_of(|| smooth.clone().eval()).bytes_allocated;
            assert!(bytes < 8 * 4 * n as u64, "{name}: {bytes} bytes");
            // At some count, the kernel that follows is full just as it reaches the convolution.
            let mut crowded = smooth;
            for k in 0..130 {
                crowded = crowded + x.slice(s![k]);
                let plan = crowded.explain()?;
                assert!(plan.temporary_bytes() < 8 * 4 * n, "{name}, {k}: {plan}");
            }
        }
        Ok(())
    });
}

#[test]
fn a_short_convolution_fuses() -> cp::Result<()> {
    let x = cp::ones::<f32>([100_000]).eval()?;
    for (mode, name) in MODES {
        let plan = (x.convolve(x.slice(s![..16]), mode) * 2).explain()?;
        assert_eq!((plan.kernels().len(), plan.temporary_bytes()), (1, 0), "{name}: {plan}");
    }
    Ok(())
}

#[test]
fn gradients_have_numpys_bits() -> cp::Result<()> {
    let code = "edges('f4')[:70].reshape(2, 5, 7)";
    let y = numpy::array::<f32>(code);
    for axis in [0, 1, -1] {
        assert_equal(y.gradient(0.3, axis), &format!("np.gradient({code}, 0.3, axis={axis})"));
    }
    let turned = y.t().slice(s![..;-1]).gradient(-2.0, 0);
    assert_equal(turned, &format!("np.gradient({code}.T[::-1], -2.0, axis=0)"));
    assert_equal(cp::asarray(&[200u8, 3, 255])?.gradient(1.0, 0), "np.array([-197, 27.5, 252])");
    let (z, c) = small::<Complex<f64>>(&[6], 1);
    assert_near(z.gradient(0.1, 0), &format!("np.gradient({c}, 0.1)"), 1e-13);
    assert_equal(cp::zeros::<f16>([0, 3]).gradient(1.0, 1), "np.zeros((0, 3), 'f2')");
    assert_eq!(((&y * 2).gradient(1.0, 1) + y.gradient(1.0, 2)).explain()?.kernels().len(), 1);

    let short = y.slice(s![..1]).gradient(1.0, 0).eval();
    assert_fails(short, ErrorKind::Shape, &["gradient", "(1, 5, 7)", "length 1", file!()]);
    assert_fails(y.gradient(1.0, 3).eval(), ErrorKind::Index, &["gradient", "axis 3"]);
    Ok(())
}

#[test]
fn trapezoids_are_numpys() -> cp::Result<()> {
    let ((y, a), (grid, g)) = (small::<f32>(&[4, 6], 1), small::<f32>(&[2, 1, 6], 2));
    let (times, t) = small::<i64>(&[4], 3);
    for len in [0, 1, 6] {
        let expected = format!("np.trapezoid({a}[:, :{len}], dx=0.5)");
        assert_near(y.slice(s![.., ..len]).trapezoid(0.5, -1), &expected, 0.0);
    }
    assert_near(y.t().trapezoid(2.0, 1), &format!("np.trapezoid({a}.T, dx=2.0, axis=1)"), 0.0);
    assert_near(y.trapezoid_at(&times, 0), &format!("np.trapezoid({a}, {t}, axis=0)"), 0.0);
    assert_near(y.trapezoid_at(&grid, -1), &format!("np.trapezoid({a}, {g})"), 0.0);
    assert_near(y.trapezoid_at(&y, 0), &format!("np.trapezoid({a}, {a}, axis=0)"), 0.0);
    assert_equal(cp::asarray(&[1.0, f64::NAN])?.trapezoid(1.0, 0), "np.nan");

    let (bytes, late) = (cp::asarray(&[200u8, 200])?, cp::asarray(&[u64::MAX, u64::MAX - 3])?);
    assert_equal(bytes.trapezoid_at(late, 0), "-600.0");
    let phrases = ["trapezoid_at", "(4,)", "axis 1", "(4, 6)", file!()];
    assert_fails(y.trapezoid_at(&times, 1).eval(), ErrorKind::Shape, &phrases);
    assert_fails(y.trapezoid_at(y.slice(s![..3]), 1).eval(), ErrorKind::Shape, &["(3, 6)"]);
    assert_fails(y.trapezoid_at(1.0f32, 1).eval(), ErrorKind::Shape, &["shape ()"]);
    Ok(())
}

#[test]
fn polynomials_have_numpys_bits() -> cp::Result<()> {
    let (x, (p, c)) = (numpy::array::<f32>("edges('f4')"), small::<f32>(&[5], 1));
    for len in [0, 1, 5] {
        let expected = format!("np.polyval({c}[::-1][:{len}], edges('f4'))");
        assert_equal(p.flip(0).slice(s![..len]).polyval(&x), &expected);
    }
    assert_equal(p.polyval(0.3), &format!("np.polyval({c}, np.float32(0.3))"));
    let ((many, m), (column, b)) = (small::<i8>(&[100, 3], 2), small::<i16>(&[2, 1], 3));
    assert_equal(many.polyval(&column), &format!("np.polyval({m}, {b})"));
    assert_eq!((p.polyval(x.sin()) + 1).explain()?.kernels().len(), 1);

    assert_fails(cp::polyval(1.0f32, &x).eval(), ErrorKind::Shape, &["polyval", "()", file!()]);
    let swapped = cp::zeros::<f32>([4097]).polyval(&p).eval();
    assert_fails(swapped, ErrorKind::Shape, &["4097", "4096", "(5,)"]);
    Ok(())
}

#[cfg(feature = "linalg")]
#[test]
fn fits_are_numpys() -> cp::Result<()> {
    let (x, t) = (cp::linspace(-3f32, 40.0, 12).eval()?, "np.linspace(-3, 40, 12, dtype='f4')");
    let ((y, a), (z, c)) = (small::<i32>(&[12], 1), small::<Complex<f32>>(&[2, 12], 2));
    for degree in [0, 3] {
        assert_near(x.polyfit(&y, degree)?, &format!("np.polyfit({t}, {a}, {degree})"), 1e-11);
    }
    assert_near(x.polyfit(z.t(), 3)?, &format!("np.polyfit({t}, {c}.T, 3)"), 1e-11);
    let underdetermined = x.slice(s![..2]).polyfit(y.slice(s![..2]), 3)?;
    assert_near(underdetermined, &format!("np.polyfit({t}[:2], {a}[:2], 3)"), 1e-11);
    assert_near(cp::zeros::<f32>([12]).polyfit(&y, 1)?, &format!("[0, {a}.mean()]"), 1e-13);

    // NumPy's cut-off for `f32` would drop a term here.
    let many = cp::linspace(100f32, 101.0, 50_000).eval()?;
    assert_near(many.polyfit(many.cast::<f64>() * 2 + 1, 1)?, "[2.0, 1.0]", 1e-8);

    let phrases = ["polyfit", "(12,)", "(2, 12)", file!()];
    assert_fails(x.polyfit(&z, 1), ErrorKind::Shape, &phrases);
    assert_fails(x.slice(s![..0]).polyfit(y.slice(s![..0]), 1), ErrorKind::Shape, &["(0,)"]);
    assert_fails(x.sqrt().polyfit(&y, 3), ErrorKind::Value, &["polyfit", "NaN"]);
    assert_fails(x.polyfit(&y, usize::MAX), ErrorKind::Shape, &["polyfit", "too large"]);
    Ok(())
}

#[test]
fn generic_code_keeps_its_float_type_and_compiles_for_a_gpu() -> cp::Result<()> {
    fn summary<T: cp::Float>(x: &Array<T>) -> Expr<T> {
        let slopes = x.convolve(cp::hanning::<T>(5), ConvolveMode::Same).gradient(0.5, 0);
        x.slice(s![..3]).polyval(slopes).average(x, 0) + x.trapezoid_at(x, 0)
    }
    let x = cp::arange(0f32, 100.0, 1.0).eval()?;
    let plan = cp::explain((summary(&x), x.digitize(&x), cp::triu_indices(100)))?;
    assert!(!plan.kernels().is_empty(), "{plan}");
    for kernel in plan.kernels() {
        assert!(kernel.ptx_for(90)?.contains(".entry"), "{}", kernel.source());
    }
    Ok(())
}
