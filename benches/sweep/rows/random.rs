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
}
