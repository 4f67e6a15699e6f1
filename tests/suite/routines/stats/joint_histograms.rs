//! Histograms with options and in several axes, against NumPy.

use cupric::{self as cp, ErrorKind, HistogramOptions};

use crate::support::assert_fails;
use crate::support::numpy::Scope;

#[test]
fn a_number_of_bins_takes_weights_a_range_and_a_density() {
    let mut py = Scope::default();
    let x = py.array::<f32>("x", "rng.integers(0, 40, (30, 10)) / 8");
    let w = py.array::<f64>("w", "rng.integers(0, 9, (30, 10))");
    let edges = py.array::<f64>("edges", "[0, 0.5, 3, 4]");
    let options = HistogramOptions::new;
    let (sums, found) = x.histogram_with(7, options().weights(&w));
    py.same(sums, "np.histogram(x, 7, weights=w)[0]");
    py.same(found, "np.histogram(x, 7)[1].astype('f8')");
    py.close(
        x.histogram_with(5, options().range(1.0..=3.0).density(true)).0,
        "np.histogram(x, 5, (1, 3), True)[0]",
        4,
    );
    py.close(
        x.histogram_with(&edges, options().weights(&w).density(true)).0,
        "np.histogram(x, edges, None, True, w)[0]",
        4,
    );
}

#[test]
fn points_on_edges_and_outside_them_count_as_in_numpy() {
    let mut py = Scope::default();
    let p = py.array::<f64>("p", "rng.integers(0, 11, (500, 3)) / 10");
    let w = py.array::<f32>("w", "rng.integers(0, 9, 500)");
    let edges = py.array::<f64>("edges", "[0.1, 0.3, 0.3, 0.9]");
    let x = py.array::<f64>("x", "np.append(p[3:, 0], [np.nan, np.inf, -np.inf])");
    let y = py.array::<i32>("y", "p[:, 1] * 10");
    let (counts, _, y_edges) = cp::histogram2d(&x, &y, (&edges, 5));
    py.same(counts, "np.histogram2d(x, y, (edges, 5))[0]");
    py.same(y_edges, "np.histogram2d(x, y, (edges, 5))[2]");
    let options = HistogramOptions::new().ranges([0.2..=0.7, 0.0..=9.0]).weights(&w).density(true);
    let expected = "np.histogram2d(x, y, [5, 3], [(0.2, 0.7), (0, 9)], True, w)[0]";
    py.close(cp::histogram2d_with(&x, &y, [5, 3], options).0, expected, 4);
    let (counts, all_edges) = p.histogramdd(10);
    py.same(counts, "np.histogramdd(p, 10)[0]");
    py.same(cp::stack(all_edges, 0), "np.stack(np.histogramdd(p, 10)[1])");
}

#[test]
fn bad_arguments_are_named() {
    let (x, p) = (cp::ones::<f64>([4]), cp::ones::<f64>([4, 3]));
    let counts = |found: (cp::Expr<f64>, Vec<_>)| found.0.eval();
    assert_fails(
        counts(cp::histogramdd(&p, [2, 2])),
        ErrorKind::Shape,
        &["bins for 2 axes", "3 coordinates"],
    );
    assert_fails(counts(cp::histogramdd(&p, 0)), ErrorKind::Value, &["at least 1 bin"]);
    assert_fails(
        cp::histogram2d(&x, cp::ones::<f64>([5]), 2).0.eval(),
        ErrorKind::Shape,
        &["4", "5", file!()],
    );
    let weighted = HistogramOptions::new().weights(&p);
    assert_fails(
        cp::histogram_with(&x, 2, weighted).0.eval(),
        ErrorKind::Shape,
        &["weights", "(4, 3)"],
    );
    assert_fails(cp::histogram_weighted(&x, 10, &x).eval(), ErrorKind::Shape, &["histogram_with"]);
}
