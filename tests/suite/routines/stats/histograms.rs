//! `bincount` and histograms, against NumPy.

use cupric::{self as cp, ErrorKind, RealNumber, prelude::*};

use crate::support::assert_fails;
use crate::support::numpy::{self, Plain, assert_equal};
use crate::support::samples::drawn;

#[test]
fn bincount_counts_few_bins_and_many() -> cp::Result<()> {
    for bins in [3, 20_000] {
        let code = format!("np.random.default_rng(1).integers({bins}, size=5000, dtype='i4')");
        let x = numpy::array::<i32>(&code);
        assert_equal(x.bincount()?, &format!("np.bincount({code})"));
        let expected = format!("np.bincount({code}[::-3], minlength=9)");
        assert_equal(x.slice(s![..;-3]).bincount_minlength(9)?, &expected);
        // Sums of quarters are exact in any order.
        let weights = cp::arange(0.0f32, 5000.0, 1.0) / 4;
        let expected = format!("np.bincount({code}, np.arange(5000) / 4)");
        assert_equal(x.bincount_weighted(weights, 0)?, &expected);
    }
    assert_eq!(cp::asarray(&[true, false, true])?.bincount()?.to_vec()?, [1, 2]);
    assert_equal(cp::zeros::<i32>([0]).bincount()?, "np.zeros(0, 'i8')");
    assert_equal(cp::zeros::<i32>([0]).bincount_minlength(2)?, "np.zeros(2, 'i8')");
    Ok(())
}

/// The bins are too many for shared memory, so they compete for a cache. Bin 0 has a quarter of the values.
#[test]
fn bincount_counts_a_hot_bin_among_many() -> cp::Result<()> {
    let code = "(np.random.default_rng(1).random(9001) ** 8 * 65536).astype('i8')";
    for code in [code.into(), format!("np.sort({code})"), format!("({code} % 64 * 4096)")] {
        let x = numpy::array::<i64>(&code);
        assert_equal(x.bincount()?, &format!("np.bincount({code})"));
        let weights = cp::arange(-50.0, 8951.0, 1.0);
        let expected = format!("np.bincount({code}, np.arange(-50., 8951))");
        assert_equal(x.bincount_weighted(weights, 0)?, &expected);
    }
    Ok(())
}

#[test]
fn bincount_refuses_what_has_no_bin() -> cp::Result<()> {
    let x = cp::asarray(&[4, -7, 1])?;
    assert_fails(x.bincount(), ErrorKind::Value, &["bincount", "-7"]);
    assert_fails(x.reshape([1, 3]).bincount(), ErrorKind::Shape, &["(1, 3)"]);
    assert_fails(x.bincount_weighted(cp::ones::<f32>([2]), 0), ErrorKind::Shape, &["(2,)", "(3,)"]);
    assert_fails(cp::asarray(&[u64::MAX])?.bincount(), ErrorKind::Shape, &["bincount"]);
    Ok(())
}

#[track_caller]
fn assert_histogram<E: Plain>(ours: (Expr<i64>, Expr<E>), arguments: &str) {
    let (counts, edges) = cp::eval(ours).unwrap();
    assert_equal(edges, &format!("np.histogram({arguments})[1]"));
    assert_equal(counts, &format!("np.histogram({arguments})[0]"));
}

fn check_histograms<T: Plain + RealNumber<Quotient: Plain>>(many: usize) {
    // The values are tenths, so that many lie on an edge or a rounding error away from one.
    let code = format!(
        "(np.random.default_rng(4).integers(-33, 98, (50, 60)) / 10).astype('{}')",
        T::DTYPE
    );
    let x = numpy::array::<T>(&code);
    for bins in [1, 13, 130, many] {
        assert_histogram(x.histogram(bins), &format!("{code}, {bins}"));
        assert_histogram(
            x.histogram_range(bins, -0.7..=5.8),
            &format!("{code}, {bins}, (-0.7, 5.8)"),
        );
    }
    assert_histogram(x.slice(s![0, 0]).histogram(4), &format!("{code}[0, 0], 4"));
    assert_histogram(x.slice(s![..0]).histogram(3), &format!("{code}[:0], 3"));
    assert_histogram(x.t().histogram_range(3, 2.0..=2.0), &format!("{code}, 3, (2.0, 2.0)"));
}

#[test]
fn equal_bins_have_numpys_edges_and_counts() {
    check_histograms::<f32>(13_000);
    check_histograms::<f64>(13_100);
    check_histograms::<f16>(65);
    check_histograms::<i8>(9000);
}

/// Every edge is counted as a value, with the floats on both sides of it.
#[test]
fn bins_that_are_a_few_roundings_wide_have_numpys_counts() {
    for bins in [3000, 8192, 10_007] {
        let edges = format!("np.linspace(0.999, 1.001, {bins} + 1, dtype='f4')");
        let code = format!("np.nextafter({edges}, np.float32([[0], [2], [1]]))");
        let x = numpy::array::<f32>(&code);
        let (counts, edges) = x.histogram_range(bins, 0.999..=1.001);
        let expected = format!("np.histogram_bin_edges({code}, {bins}, (0.999, 1.001))");
        assert_equal(edges, &expected);
        assert_equal(counts, &format!("np.histogram({code}, {expected})[0]"));
        assert_histogram(x.histogram(bins), &format!("{code}, {bins}"));
    }
}

#[test]
fn given_edges_may_repeat_or_be_infinite() {
    let code = drawn::<f32>(&[30, 100]);
    let x = numpy::array::<f32>(&code);
    assert_histogram(x.histogram_range(6, -3.0..=3.0), &format!("{code}, 6, (-3.0, 3.0)"));
    for edges in ["[-np.inf, -1, 0, 0, 0.1, 2.5, np.inf]", "[-2., 1, 3, 3]", "[1., 1]", "[1.]"] {
        let ours = numpy::array::<f64>(&format!("np.array({edges})"));
        assert_equal(x.histogram_between(&ours), &format!("np.histogram({code}, {edges})[0]"));
        let weights = cp::arange(0.0f32, 3000.0, 1.0).reshape([100, 30]);
        let expected =
            format!("{code}.T, {edges}, weights=np.arange(3000, dtype='f4').reshape(100, 30)");
        assert_equal(
            x.t().histogram_weighted(&ours, weights),
            &format!("np.histogram({expected})[0]"),
        );
    }
    let (code, edges) = ("2**60 + np.arange(9)", "2**60 + np.array([1, 2, 7])");
    let counts = numpy::array::<i64>(code).histogram_between(numpy::array::<i64>(edges));
    assert_equal(counts, &format!("np.histogram({code}, {edges})[0]"));
}

#[test]
fn histograms_refuse_bad_bins() -> cp::Result<()> {
    let x = cp::asarray(&[1.0f32, f32::INFINITY, 0.5])?;
    let fails =
        |counts: Expr<i64>, phrases| assert_fails(counts.to_vec(), ErrorKind::Value, phrases);
    fails(x.histogram(4).0, &["histogram: ", "0.5 to inf", file!()]);
    fails(x.histogram(0).0, &["at least 1 bin"]);
    let (low, high) = (2.0, 1.0);
    fails(x.histogram_range(4, low..=high).0, &["2 to 1"]);
    fails(x.histogram_range(100, 1.0..=1.000001).0, &["100 bins", "float32"]);
    fails(x.histogram_range(4, 0.0..=1e300).0, &["4 bins", "float32"]);
    fails(x.histogram_between(&x), &["histogram_between", "below the one before"]);
    assert_fails(x.histogram_between(x.slice(s![..0])).eval(), ErrorKind::Shape, &["no edges"]);
    assert_fails(x.histogram_weighted(&x, 1.0).eval(), ErrorKind::Shape, &["()", "(3,)"]);
    Ok(())
}
