//! Medians and quantiles, against NumPy. NumPy's partition is not stable, so a zero in the middle
//! may have either sign.

use cupric::{self as cp, ErrorKind, NonBool, RealNumber, prelude::*};

use crate::support::assert_fails;
use crate::support::numpy::{self, Plain, assert_equal, assert_same};
use crate::support::samples::drawn;

fn check<T: Plain + RealNumber + NonBool>(code: &str) {
    let a = numpy::array::<T>(code);
    assert_same(a.median(1), &format!("np.median({code}, 1)"));
    let qs = [0.0, 0.1, 0.3, 0.5, 0.77, 1.0];
    for q in qs {
        assert_same(a.quantile(q, 1), &format!("np.quantile({code}, {q:?}, 1)"));
    }
    // A few quantiles are selected, and more are read from a sort.
    for qs in [&qs[3..], &qs] {
        assert_same(a.quantiles(qs, 1), &format!("np.quantile({code}, {qs:?}, 1)"));
    }
}

/// Python code for rows of distinct values, of ties, of one value, of infinities, and with a NaN.
fn assorted_rows(len: usize, dtype: &str) -> String {
    let rows = "[x, x.round(), x * 0 + 3, x.round() / 1e-320, np.r_[x[1:], np.nan]]";
    format!("(lambda x: np.array({rows}))(np.random.default_rng(5).normal(size={len}) * 9)")
        + &format!(".astype('{dtype}')")
}

fn check_selection<T: Plain + RealNumber + NonBool>(code: &str) {
    let a = numpy::array::<T>(code);
    assert_same(a.median(1), &format!("np.median({code}, 1)"));
    let qs = [0.0, 0.77, 1.0];
    assert_same(a.quantiles(&qs, 1), &format!("np.quantile({code}, {qs:?}, 1)"));
}

#[test]
fn rows_are_selected_from_on_both_sides_of_each_change_of_kernel() {
    for len in [1, 2, 64, 65, 512, 513, 16_384, 16_385] {
        check_selection::<f32>(&assorted_rows(len, "f4"));
    }
    for len in [700, 16_386] {
        check_selection::<f64>(&assorted_rows(len, "f8"));
        check_selection::<u8>(&drawn::<u8>(&[2, len]));
        check_selection::<i64>(&format!("({} // 2)", drawn::<i64>(&[1, len])));
    }
}

#[test]
#[ignore = "slow on the CPU device; scripts/test runs it where there is a GPU"]
fn many_rows_just_past_a_whole_number_of_warps_are_selected_from() {
    for len in [2049, 4097, 4864] {
        check_selection::<f64>(&format!("np.tile({}, (200, 1))", assorted_rows(len, "float64")));
    }
}

#[test]
fn the_middle_two_of_a_long_row_may_be_far_apart() {
    check_selection::<f32>("np.float32([[-1e9, 5, -2, 1e-3] * 4100])");
    check_selection::<u8>("np.uint8([[255, 0] * 8200])");
}

#[test]
fn many_short_rows_take_one_fused_kernel() -> cp::Result<()> {
    for len in [1, 2, 5, 12, 27] {
        check_selection::<f32>(&drawn::<f32>(&[16_384, len]));
        check_selection::<i16>(&format!("({} // 2)", drawn::<i16>(&[16_384, len])));
    }
    check_selection::<f16>(&drawn::<f16>(&[16_384, 4]));

    let code = "np.random.default_rng(2).normal(size=(130, 135))";
    let windows = numpy::array::<f64>(code).sliding_window_view([3, 4], ..);
    let filtered = windows.median([2, 3]);
    assert_eq!(filtered.explain()?.temporary_bytes(), 0);
    let windows = format!("np.lib.stride_tricks.sliding_window_view({code}, (3, 4))");
    assert_same(filtered, &format!("np.median({windows}, (2, 3))"));
    Ok(())
}

#[test]
fn quantiles_round_as_numpys_do() {
    check::<f16>(&drawn::<f16>(&[200, 6]));
    check::<f32>(&drawn::<f32>(&[200, 6]));
    check::<f64>(&drawn::<f64>(&[200, 7]));
    check::<u64>(&drawn::<u64>(&[50, 4]));
    check::<i32>(&format!("{} // 2", drawn::<i32>(&[5, 50])));
}

#[test]
fn quantiles_reduce_any_axes() {
    let code = "np.random.default_rng(2).normal(size=(3, 4, 5)).astype('f4')";
    let a = numpy::array::<f32>(code);
    assert_same(a.median(..), &format!("np.median({code})"));
    assert_same(a.t().median(Keep([2, 0])), &format!("np.median({code}.T, (2, 0), keepdims=True)"));
    assert_same(a.percentile(33.0, 0), &format!("np.percentile({code}, 33.0, 0)"));
    let expected = format!("np.percentile({code}, [95, 5], -2, keepdims=True)");
    assert_same(a.percentiles(&[95.0, 5.0], Keep(-2)), &expected);
    assert_equal(a.quantiles(&[], 0), "np.zeros((0, 4, 5))");
    assert_equal(cp::median(2.5f32, ..), "np.float32(2.5)");
    assert_equal(cp::quantile(3, 0.2, ..), "3.0");
}

#[test]
fn medians_take_masks_and_complex_numbers() {
    let code = drawn::<bool>(&[9, 4]);
    assert_equal(numpy::array::<bool>(&code).median(1), &format!("np.median({code}, 1)"));
    let code = "np.array([[1 + 5j, 1 + 2j, 7, -1j], [1, 2, complex(0, np.nan), 3]])";
    assert_same(numpy::array::<Complex<f64>>(code).median(1), &format!("np.median({code}, 1)"));
}

#[test]
fn a_gap_between_integers_does_not_wrap() -> cp::Result<()> {
    assert_eq!(cp::asarray(&[i8::MIN, i8::MAX])?.quantile(0.25, ..).item()?, -64.25);
    assert_eq!(cp::asarray(&[i64::MIN, i64::MAX])?.quantile(0.5, ..).item()?, 0.0);
    Ok(())
}

#[test]
fn empty_axes_and_bad_fractions() {
    let empty = cp::zeros::<f32>([3, 0]).eval().unwrap();
    assert_equal(empty.median(1), "np.median(np.zeros((3, 0), 'f4'), 1)");
    assert_equal(empty.quantile(0.5, 0), "np.zeros(0, 'f4')");
    assert_fails(empty.quantile(0.5, 1).eval(), ErrorKind::Shape, &["quantile", "no elements"]);
    assert_fails(cp::quantile(1.0, 1.5, ..).eval(), ErrorKind::Value, &["0 to 1,", "1.5"]);
    assert_fails(cp::percentiles(1.0, &[f64::NAN], ..).eval(), ErrorKind::Value, &["100", "NaN"]);
}
