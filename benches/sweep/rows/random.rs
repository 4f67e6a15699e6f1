//! Random fills and samples. Where `Generator::fast` differs, the rows of `Generator::new` end in `_new`.

use cupric::random::Generator;

use super::*;

rows! { |n, rng|
    random_f32(B) => rng.random::<f32>(n);
    random_f64(N) => rng.random::<f64>(n);
    random_uniform(N) => rng.uniform(-1.0f64, 1.0, n);
    random_normal_f32(B) => Generator::fast(1).standard_normal::<f32>(n);
    random_normal_f64(N) => Generator::fast(1).standard_normal::<f64>(n);
    random_normal_scaled(N) => Generator::fast(1).normal(1.0f64, 2.0, n);
    random_exponential(B) => Generator::fast(1).exponential(1.0f32, n);
    random_integers(B) => Generator::fast(1).integers(0i32, 1000, n);
    random_normal_new(N) => rng.standard_normal::<f32>(n);
    random_integers_new(N) => rng.integers(0i32, 1000, n);
    random_bits(B) => rng.bits::<u32>(n);
    random_permutation(N) => rng.permutation(n);
    random_permutation_of(count(256 * K); a = f([n, 64])) => rng.permutation_of(&a);
    random_shuffle(N; a = f(n).updated()) => rng.shuffle(&mut a);
    random_choice(N; a = f(K)) => Generator::fast(1).choice(&a, n);
    random_weighted(N; a = f(K), w = d(K)) => rng.choice_weighted(&a, &w, n);
    random_distinct(N; a = f(n).partly_used()) => rng.choice_distinct(&a, 1000);
    random_distinct_weighted(Q; a = f(n), w = d(n)) => rng.choice_distinct_weighted(&a, &w, 100);
    random_gamma(N) => rng.gamma(2.5f32, 2.0, n);
    random_standard_gamma(N; a = d(n)) => rng.standard_gamma(&a, n);
    random_exponential_new(N) => rng.standard_exponential::<f64>(n);
    random_beta(Q) => rng.beta(2.0f64, 3.0, n);
    random_chisquare(Q) => rng.chisquare(5.0f64, n);
    random_f(Q) => rng.f(5.0f64, 9.0, n);
    random_t(Q) => rng.standard_t(5.0f64, n);
    random_cauchy(N) => rng.standard_cauchy::<f64>(n);
    random_laplace(N) => rng.laplace(0.0f64, 2.0, n);
    random_lognormal(N) => Generator::fast(1).lognormal(0.0f64, 0.5, n);
    random_weibull(N) => rng.weibull(1.5f64, n);
    random_power(N) => rng.power(2.5f64, n);
    random_poisson(N) => rng.poisson(3.5, n);
    random_poisson_image(N; a = uniform::<f32>(0.0..200.0, n)) => rng.poisson(&a, n);
    random_binomial(Q; p = d(n)) => rng.binomial(100, &p, n);
    random_geometric(N) => rng.geometric(0.1, n);
    random_hypergeometric(Q) => rng.hypergeometric(300, 700, 100, n);
    random_logseries(N) => rng.logseries(0.7, n);
    random_multinomial(M) => rng.multinomial(100, cp::full([8], 0.125), n);
    random_dirichlet(M; a = d(8)) => rng.dirichlet(&a, n);
    random_multivariate(M; m = d(16), c = spd_f64(16))
        => Generator::fast(1).multivariate_normal(&m, &c, n);
}
