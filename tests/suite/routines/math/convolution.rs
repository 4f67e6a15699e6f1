//! `convolve` and `correlate`: their values against NumPy, and the memory that they take.

use cupric::{self as cp, ConvolveMode, ErrorKind, prelude::*};

use crate::support::numpy::{self, assert_equal, assert_near};
use crate::support::samples::small;
use crate::support::{assert_fails, process, work_of};

const MODES: [(ConvolveMode, &str); 3] =
    [(ConvolveMode::Full, "full"), (ConvolveMode::Same, "same"), (ConvolveMode::Valid, "valid")];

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
            // At one of these counts, the fused kernel becomes full just as it reaches the
            // convolution.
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
    let x = cp::ones::<f32>([10_000]).eval()?;
    for (mode, name) in MODES {
        let plan = (x.convolve(x.slice(s![..40]), mode) * 2).explain()?;
        assert_eq!((plan.kernels().len(), plan.temporary_bytes()), (1, 0), "{name}: {plan}");
    }
    Ok(())
}

#[test]
fn long_convolutions_match_numpy() {
    // The taps end within a thread's run, and within a block's chunk. The last two are shared by blocks,
    // and the very last get long runs.
    for (n, m) in [(310_001, 7), (6001, 385), (2500, 1999), (4500, 4099)] {
        let ((x, a), (y, b)) = (small::<i32>(&[n], 1), small::<i32>(&[m], 2));
        for (mode, name) in MODES {
            assert_equal(x.convolve(&y, mode), &format!("np.convolve({a}, {b}, '{name}')"));
            assert_equal(y.correlate(&x, mode), &format!("np.correlate({b}, {a}, '{name}')"));
        }
    }
    macro_rules! check {
        ($type:ty) => {{
            let ((x, a), (y, b)) = (small::<$type>(&[12_002], 1), small::<$type>(&[401], 2));
            let ours = x.slice(s![..;-2]).correlate(&y, ConvolveMode::Full);
            numpy::assert_same(ours, &format!("np.correlate({a}[::-2], {b}, 'full')"));
        }};
    }
    for_types!([i8, u64, f32, f64, Complex<f32>, Complex<f64>], check);
}

#[test]
fn infinities_and_nan_stay_local_in_a_long_convolution() {
    let signal = "np.where(np.arange(8000) == 2500, np.nan, 1.0)";
    let taps = "np.where(np.arange(301) == 7, np.inf, 1.0)";
    let (x, y) = (numpy::array::<f64>(signal), numpy::array::<f64>(taps));
    assert_equal(x.convolve(&y, ConvolveMode::Full), &format!("np.convolve({signal}, {taps})"));
}

#[test]
fn a_long_convolution_of_floats_keeps_the_error_of_a_sum() {
    let code = "np.full(20_000, 0.1, 'f4')";
    let x = numpy::array::<f32>(code);
    let expected =
        format!("np.convolve(x := {code}.astype('f8'), x[:19_000], 'valid').astype('f4')");
    numpy::assert_close(x.convolve(x.slice(s![..19_000]), ConvolveMode::Valid), &expected, 24);
}
