//! `cdist`, against SciPy.

use cupric::spatial::{Metric, cdist};
use cupric::{self as cp, ErrorKind};

use crate::support::assert_fails;
use crate::support::numpy::{self, Scope};

#[test]
fn each_metric_is_scipys() {
    numpy::load_scipy();
    let mut py = Scope::default();
    let a = py.array::<f64>("a", "rng.integers(-2, 3, (7, 5)) * (np.arange(7) > 0)[:, None]");
    let b = py.array::<f64>("b", "np.vstack([a[:2], rng.normal(size=(2, 5))])");
    use Metric::*;
    for metric in [
        Euclidean,
        SqEuclidean,
        Cityblock,
        Chebyshev,
        Cosine,
        Correlation,
        Hamming,
        Jaccard,
        Canberra,
        BrayCurtis,
    ] {
        let name = format!("{metric:?}").to_lowercase();
        py.near(cdist(&a, &b, metric), &format!("sp.distance.cdist(a, b, '{name}')"), 8);
    }
    py.near(cdist(&a, &b, Minkowski(3.0)), "sp.distance.cdist(a, b, 'minkowski', p=3)", 8);
    assert_fails(cdist(&a, &b, Minkowski(0.0)).eval(), ErrorKind::Value, &["cdist", "positive"]);
    assert_fails(cdist(&a, b.t(), Euclidean).eval(), ErrorKind::Shape, &["(7, 5)", "(5, 4)"]);
}

#[test]
fn powers_of_single_precision_points_do_not_overflow() {
    numpy::load_scipy();
    let mut py = Scope::default();
    let a = py.array::<f32>("a", "rng.normal(size=(3, 4)) * [[1e-25], [400], [1e25]]");
    let b = py.array::<f32>("b", "rng.normal(size=(2, 4))");
    for (metric, name) in [(Metric::Cosine, "'cosine'"), (Metric::Correlation, "'correlation'")] {
        py.near(cdist(&a, &b, metric), &format!("np.float32(sp.distance.cdist(a, b, {name}))"), 8);
    }
    let expected = "np.float32(sp.distance.cdist(a, b, 'minkowski', p=10))";
    py.close(cdist(&a, &b, Metric::Minkowski(10.0)), expected, 2);

    let sets = py.array::<f32>(
        "sets",
        "rng.normal(size=(4, 5, 3)) * np.c_[[1e-37, 1e-25, 1e25, 1e37]][..., None]",
    );
    let others = py.array::<f32>("others", "np.hstack([sets[:, 1:3], np.full((4, 1, 3), np.inf)])");
    let expected = "np.float32([*map(sp.distance.cdist, sets, others)])";
    py.close(cdist(&sets, &others, Metric::Euclidean), expected, 2);
}

#[test]
fn close_points_far_from_the_origin_keep_their_distance_and_nothing_is_stored() -> cp::Result<()> {
    numpy::load_scipy();
    let mut py = Scope::default();
    let a = py.array::<f32>("a", "1e4 + rng.normal(size=(2, 40, 30))");
    let distances = cdist(&a, a.slice(cp::s![0]), Metric::Euclidean);
    assert!(distances.explain()?.temporary_bytes() < 2 * 40 * 40 * size_of::<f32>());
    py.close(distances, "np.float32([sp.distance.cdist(each, a[0]) for each in a])", 4);
    Ok(())
}
