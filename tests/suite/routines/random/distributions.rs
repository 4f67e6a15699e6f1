//! The distributions, against SciPy's distribution functions, at ordinary and at extreme parameters.

use cupric::random::Generator;
use cupric::{self as cp, ErrorKind, Float, Number, prelude::*};

use crate::support::assert_fails;
use crate::support::numpy::{self, Scope};

const N: usize = 100_000;

/// Checks a sample against a distribution of `scipy.stats`.
#[track_caller]
fn assert_fits<T: Number>(sample: Expr<T>, distribution: &str) {
    numpy::load_scipy();
    numpy::load("fit", include_str!("../../support/numpy/fit.py"));
    numpy::assert_passes(sample, &format!("fit.objection(ours, sp.stats.{distribution}.cdf)"));
}

fn continuous<T: Float>() {
    let (mut random, of) = (Generator::new(3), |x: f64| T::from(x).unwrap());
    for shape in [0.02, 0.5, 1.0, 3.7, 1e4, 1e10] {
        assert_fits(random.standard_gamma(of(shape), N), &format!("gamma({shape})"));
    }
    assert_fits(random.gamma(of(2.0), of(0.25), N), "gamma(2, scale=0.25)");
    for (a, b) in [(2.0, 5.0), (0.5, 0.5), (0.02, 0.2), (1e7, 1.5), (3e6, 1e6)] {
        assert_fits(random.beta(of(a), of(b), N), &format!("beta({a}, {b})"));
    }
    for df in [0.1, 3.0, 1e9] {
        assert_fits(random.chisquare(of(df), N), &format!("chi2({df})"));
        assert_fits(random.standard_t(of(df), N), &format!("t({df})"));
        assert_fits(random.f(of(4.5), of(df), N), &format!("f(4.5, {df})"));
    }
    for a in [0.1, 2.5, 1e4] {
        assert_fits(random.weibull(of(a), N), &format!("weibull_min({a})"));
        assert_fits(random.power(of(a), N), &format!("powerlaw({a})"));
    }
    assert_fits(random.standard_exponential::<T>(N), "expon()");
    assert_fits(random.standard_cauchy::<T>(N), "cauchy()");
    assert_fits(random.laplace(of(-1.0), of(3.0), N), "laplace(-1, 3)");
    assert_fits(random.lognormal(of(0.5), of(2.0), N), "lognorm(2, scale=np.exp(0.5))");
}

#[test]
fn continuous_distributions_fit_in_single_precision() {
    continuous::<f32>();
}

#[test]
fn continuous_distributions_fit_in_double_precision() {
    continuous::<f64>();
}

#[test]
fn discrete_distributions_fit() {
    let mut random = Generator::new(4);
    for lam in [0.01, 3.5, 9.99, 10.0, 47.3, 1e5] {
        assert_fits(random.poisson(lam, N), &format!("poisson({lam})"));
    }
    assert_fits(random.poisson(1e18, N) - 10i64.pow(18), "norm(0, 1e9)");
    for (n, p) in
        [(1, 0.5), (20, 0.5), (30, 0.9), (1000, 0.37), (1000, 0.995), (10i64.pow(15), 3e-15)]
    {
        assert_fits(random.binomial(n, p, N), &format!("binom({n}, {p})"));
    }
    assert_fits(random.binomial(1i64 << 60, 0.5, N) - (1i64 << 59), "norm(0, 2**29)");
    for p in [0.9, 0.2, 1e-12] {
        assert_fits(random.geometric(p, N), &format!("geom({p})"));
    }
    for p in [0.01, 0.6, 0.999] {
        assert_fits(random.logseries(p, N), &format!("logser({p})"));
    }
    for (good, bad, sample) in
        [(5, 3, 4), (15, 900, 800), (40, 40, 40), (700, 300, 950), (3000, 9000, 500)]
    {
        assert_fits(
            random.hypergeometric(good, bad, sample, N),
            &format!("hypergeom({good} + {bad}, {good}, {sample})"),
        );
    }
    let half = 1i64 << 50;
    assert_fits(random.hypergeometric(half, half, half, N) - half / 2, "norm(0, 2**23.5)");
}

#[test]
fn degenerate_parameters_give_one_value() -> cp::Result<()> {
    let mut random = Generator::new(5);
    let counts = [
        (random.poisson(0.0, 50), 0),
        (random.binomial(9, 1.0, 50), 9),
        (random.binomial(0, 0.5, 50), 0),
        (random.geometric(1.0, 50), 1),
        (random.geometric(1e-300, 50), i64::MAX),
        (random.logseries(0.0, 50), 1),
        (random.hypergeometric(4, 6, 10, 50), 4),
        (random.hypergeometric(0, 0, 0, 50), 0),
    ];
    for (sample, only) in counts {
        assert_eq!(sample.to_vec()?, [only; 50]);
    }
    assert_eq!(
        (random.standard_gamma(0.0f64, 50) + random.weibull(0.0f64, 50)).to_vec()?,
        [0.0; 50]
    );
    let ends = random.beta(1e-320f64, 3e-320, 10_000).eval()?;
    assert_eq!(ends.unique()?.to_vec()?, [0.0, 1.0]);
    assert!((ends.mean(..).item()? - 0.25).abs() < 0.02);
    Ok(())
}

#[test]
fn vectors_have_their_marginals_and_their_sums() -> cp::Result<()> {
    let mut random = Generator::new(6);
    let counts = random.multinomial(50, cp::asarray(&[0.1, 0.0, 0.45, 0.05, 0.4])?, N).eval()?;
    assert!(
        counts.sum(1).equal(50).all(..).item()? && counts.slice(s![.., 1]).max(..).item()? == 0
    );
    assert_fits(counts.slice(s![.., 3]), "binom(50, 0.05)");
    assert_fits(counts.slice(s![.., 0]) + counts.slice(s![.., 4]), "binom(50, 0.5)");
    let (trials, rows) = (cp::asarray(&[3, 8])?, cp::eye::<f32>(2));
    assert_eq!(random.multinomial(&trials, rows, 2).to_vec()?, [3, 0, 0, 8]);

    let shares = random.dirichlet(cp::asarray(&[0.02f32, 2.0, 0.5])?, N).eval()?;
    assert_fits(shares.slice(s![.., 0]), "beta(0.02, 2.5)");
    assert_fits(shares.slice(s![.., 2]), "beta(0.5, 2.02)");
    let sparse = random.dirichlet(cp::full([3], 1e-5f32), 1000);
    assert!((sparse.sum(1) - 1).abs().max(..).item()? < 1e-6);
    Ok(())
}

#[cfg(feature = "linalg")]
#[test]
fn a_covariance_may_be_singular_or_badly_scaled() -> cp::Result<()> {
    let mut random = Generator::new(7);
    let mean = cp::asarray(&[0.0f64, 5.0, 1.0, 2.0])?;
    let cov = cp::asarray(&[
        [4e-20, 1.0, 0.0, 2e-10],
        [1.0, 1e20, 0.0, 5e9],
        [0.0; 4],
        [2e-10, 5e9, 0.0, 1.0],
    ])?;
    let points = random.multivariate_normal(&mean, &cov, N).eval()?;
    let column = |k: usize| points.slice(s![.., k]);
    assert_fits(column(0) * 1e10 + column(1) * 1e-10, "norm(0, 7**0.5)");
    assert!((column(3) - column(0) * 5e9 - 2.0).abs().max(..).item()? < 1e-6);
    assert!(column(2).equal(1.0).all(..).item()?);
    let stack = cp::asarray(&[1.0, 9.0])?.reshape([2, 1, 1]);
    assert_fits(
        random.multivariate_normal(cp::zeros([1]), stack, [N, 2]).slice(s![.., 1]),
        "norm(0, 3)",
    );

    // A definite matrix takes Cholesky's factor, from a kernel or from the library. Its neighbours' correlation is 0.6.
    for side in [3, 40] {
        let places = cp::iota(side).cast::<f64>();
        let cov = ((places.clone().expand_dims(1) - places).abs() * 0.6f64.ln()).exp();
        let points = random.multivariate_normal(cp::zeros([side]), cov, N).eval()?;
        assert_fits(points.slice(s![.., -1]) - points.slice(s![.., -2]), "norm(0, 0.8**0.5)");
    }

    for bad in [[[1.0, 2.0], [2.0, 1.0]], [[1.0, 0.5], [0.0, 1.0]]] {
        let drawn = random.multivariate_normal(cp::zeros([2]), cp::asarray(&bad)?, 3).to_vec();
        assert_fails(drawn, ErrorKind::Value, &["positive semidefinite", file!()]);
    }
    assert_fails(
        random.multivariate_normal(&mean, cp::eye(3), 3).eval(),
        ErrorKind::Shape,
        &["(4,)", "(3, 3)"],
    );
    Ok(())
}

/// The posteriors of a Gaussian process, whose variances at the observed points are mostly rounding errors.
#[test]
fn a_covariance_may_have_rounding_errors() -> cp::Result<()> {
    let mut random = Generator::new(1);
    for (step, noise) in [(5, 0.0), (5, 1e-10), (2, 1e-8), (5, 1e-4)] {
        let prior = "np.exp(-np.subtract.outer(*[np.linspace(0, 1, 21)] * 2) ** 2 / 0.08)";
        let seen = format!("k[::{step}, ::{step}] + {noise:e} * np.eye(20 // {step} + 1)");
        let posterior = format!("k - k[:, ::{step}] @ np.linalg.solve({seen}, k[::{step}])");
        let cov = numpy::array::<f64>(&format!("(lambda k: {posterior})({prior})"));
        let points = random.multivariate_normal(cp::zeros([21]), &cov, N);
        let error = (points.t().cov() - &cov).abs().max(..) / cov.max(..);
        assert!(error.item()? < 0.05, "every {step}th point, with noise {noise}");
    }
    let below_zero = cp::asarray(&[[1.0f32, 0.0], [0.0, -1e-18]])?;
    let points = random.multivariate_normal(cp::zeros([2]), below_zero, N).eval()?;
    assert_fits(points.slice(s![.., 0]), "norm(0, 1)");
    assert!(points.slice(s![.., 1]).abs().max(..).item()? < 1e-8);

    let stack = cp::eye::<f64>(2).broadcast_to([3, 2, 2]);
    let drawn = random.multivariate_normal(cp::zeros([2]), stack, 5).eval();
    assert_fails(drawn, ErrorKind::Shape, &["`cov`", "(3, 2, 2)", "`size` (5,)"]);
    Ok(())
}

#[test]
fn draws_broadcast_fuse_and_repeat_for_a_seed() -> cp::Result<()> {
    let lam = cp::asarray(&[2.0f32, 80.0])?;
    let draw = |seed| Generator::new(seed).poisson(&lam, [N, 2]);
    assert_eq!((draw(1) * 2 + 1).explain()?.kernels().len(), 1);
    assert_fits(draw(1).slice(s![.., 1]), "poisson(80)");
    assert!(draw(1).array_equal(draw(1).eval()?).item()? && !draw(1).array_equal(draw(2)).item()?);
    // Neighbours share no random numbers.
    let pairs = Generator::new(1).standard_gamma(0.7f64, [N, 2]).eval()?;
    assert_fits(pairs.sum(1), "gamma(1.4)");
    Scope::default().same(Generator::new(1).beta(f16::ONE, f16::ONE, 0), "np.zeros(0, 'f2')");
    Ok(())
}

#[test]
fn a_bad_parameter_is_named_and_hangs_nothing() -> cp::Result<()> {
    let mut random = Generator::new(8);
    assert_fails(
        random.gamma(-1.0, 1.0, 3).eval(),
        ErrorKind::Value,
        &["gamma", "shape", "is -1", file!()],
    );
    assert_fails(random.poisson(1e19, 3).eval(), ErrorKind::Value, &["lam"]);
    assert_fails(
        random.hypergeometric(2, 3, 6, 3).eval(),
        ErrorKind::Value,
        &["6", "2 good", "3 bad"],
    );
    let bad = cp::asarray(&[0.5, f64::NAN, -2.0])?;
    assert_fails(random.beta(&bad, 1.0, 2).eval(), ErrorKind::Shape, &["(3,)", "(2,)"]);
    assert_fails(random.standard_t(&bad, 3).to_vec(), ErrorKind::Value, &["degrees of freedom"]);
    assert_fails(random.binomial(99, &bad, 3).to_vec(), ErrorKind::Value, &["`p`"]);
    assert_fails(
        random.hypergeometric(2, 3, cp::asarray(&[6])?, 3).to_vec(),
        ErrorKind::Value,
        &["nsample"],
    );
    assert_fails(
        random.multinomial(5, cp::asarray(&[0.7, 0.7, 0.0])?, 3).to_vec(),
        ErrorKind::Value,
        &["more than 1"],
    );
    assert_fails(random.multinomial(5, &bad, 3).to_vec(), ErrorKind::Value, &["pvals"]);
    Ok(())
}
