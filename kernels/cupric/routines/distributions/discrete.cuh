// The discrete distributions of src/routines/random/discrete.rs. They compute in double precision, and their
// tests of acceptance use stirling.cuh, so that a huge parameter loses no accuracy.
#pragma once
#include <cupric/routines/distributions/draws.cuh>
#include <cupric/special/stirling.cuh>

namespace cupric {

// Below this mean, a draw searches the distribution function from 0. From it on, the transformed rejections of
// Hormann (1993) are valid.
constexpr double least_mean_to_reject = 10;

// The probability of k over that of k - 1.
struct Ratio {
  double above, below;
  CUPRIC_INLINE double value() const { return above / below; }
};

// Inverts a distribution function. `ratio(k)` gives a `Ratio`.
template <class F> CUPRIC_INLINE double by_search(Draws& draws, double of_zero, F ratio) {
  for (;;) {
    draws.next_block();
    double left = draws.positive<double>(), probability = of_zero;
    // Rounding may leave a little of the uniform number when the probabilities have run out.
    for (double k = 0; probability > 1e-22; probability *= ratio(++k).value()) {
      if ((left -= probability) <= 0) return k;
    }
  }
}

// Whether `height` is at most the probability of k over that of the mode. Near the mode, that is a short product
// of ratios. Further out the product is a bound, and what passes it takes `log_weight`, the logarithm of a multiple
// of the probability.
template <class F, class G> CUPRIC_INLINE bool is_under_curve(double height, double k, double mode, F ratio, G log_weight) {
  constexpr double most_factors = 24;
  const double factors = fmin(fabs(k - mode), most_factors), first = k < mode ? mode - factors : mode;
  // The scale keeps both products in range, at the price of one division.
  const double scale = 1 / ratio(mode + 1).below;
  double above = 1, below = 1;
  for (double step = factors; step > 0; --step) {
    const Ratio factor = ratio(first + step);
    above *= factor.above * scale, below *= factor.below * scale;
  }
  if (k < mode ? height * above > below : height * below > above) return false;
  return fabs(k - mode) <= most_factors || log(height) <= log_weight(k) - log_weight(mode);
}

template <class R> __device__ R random_poisson(rust::Size position, rust::Size seed, rust::Size subsequence, double mean) {
  Draws draws(position, seed, subsequence);
  if (mean < least_mean_to_reject) return by_search(draws, exp(-mean), [=](double k) { return Ratio{mean, k}; });
  const double b = 0.931 + 2.53 * sqrt(mean), a = -0.059 + 0.02483 * b, whole = floor(mean);
  for (;;) {
    draws.next_block();
    const double u = draws.centred<double>(), v = draws.positive<double>(), edge = 0.5 - fabs(u);
    const double offset = floor((2 * a / edge + b) * u + (mean - whole) + 0.43);
    if (!(edge >= 0.07 && v <= 0.9277 - 3.6224 / (b - 2))) {
      if (whole + offset < 0 || (edge < 0.013 && v > edge)) continue;
      if (log(v * (1.1239 + 1.1328 / (b - 3.4)) / (a / (edge * edge) + b)) > log_poisson_term(whole + offset, mean)) continue;
    }
    return R(whole) + R(offset);
  }
}

// The logarithm of the probability of k among n trials, for a p of at most a half.
inline __device__ double log_binomial_term(double k, double n, double p) {
  if (k == 0) return n * log1p(-p);
  if (k == n) return n * log(p);
  const double gap = fma(-n, p, k);
  return stirling_error(n) - stirling_error(k) - stirling_error(n - k) - deviance(k, n * p, gap) -
         deviance(n - k, n * (1 - p), -gap) - log(k * ((n - k) / n)) / 2 - log_root_two_pi;
}

// For a p of at most a half.
inline __device__ long long draw_rare_successes(Draws& draws, double n, double p) {
  const auto ratio = [n, odds = p / (1 - p)](double k) { return Ratio{(n - k + 1) * odds, k}; };
  if (n * p < least_mean_to_reject) return by_search(draws, exp(n * log1p(-p)), ratio);
  const double spread = sqrt(n * p * (1 - p)), b = 1.15 + 2.53 * spread, a = -0.0873 + 0.0248 * b + 0.01 * p;
  const double whole = floor(n * p);
  for (;;) {
    draws.next_block();
    const double u = draws.centred<double>(), v = draws.positive<double>(), edge = 0.5 - fabs(u);
    const double offset = floor((2 * a / edge + b) * u + fma(n, p, -whole) + 0.5), k = whole + offset;
    if (k < 0 || k > n) continue;
    if (!(edge >= 0.07 && v <= 0.92 - 4.2 / b)) {
      const double height = v * (2.83 + 5.1 / b) * spread / (a / (edge * edge) + b);
      if (!is_under_curve(height, k, floor((n + 1) * p), ratio, [=](double k) { return log_binomial_term(k, n, p); })) continue;
    }
    return (long long)whole + (long long)offset;
  }
}

CUPRIC_INLINE long long draw_binomial(Draws& draws, long long trials, double p) {
  const long long rare = draw_rare_successes(draws, trials, p > 0.5 ? 1 - p : p);
  return p > 0.5 ? trials - rare : rare;
}

template <class R> CUPRIC_INLINE R random_binomial(rust::Size position, rust::Size seed, rust::Size subsequence, long long trials, double p) {
  Draws draws(position, seed, subsequence);
  return draw_binomial(draws, trials, p);
}

// One category's count. The categories are halved again and again, and a binomial draw shares the trials between
// two halves. Its position is that of the category at the cut, so the threads of one sample all make the same draw.
// `totals` has the sum of the probabilities before each category, and then the sum of all.
template <class R>
__device__ R random_multinomial(rust::Size position, rust::Size seed, rust::Size subsequence, long long trials, long long category,
                                long long categories, const double* totals, long long row) {
  totals += row * (categories + 1);
  for (long long low = 0, high = categories; high - low > 1 && trials > 0;) {
    const long long cut = low + (high - low) / 2;
    const double share = (totals[cut] - totals[low]) / (totals[high] - totals[low]);
    Draws draws(position - category + cut, seed, subsequence);
    const long long before = draw_binomial(draws, trials, share > 0 ? fmin(share, 1.0) : 0);
    if (category < cut) high = cut, trials = before;
    else low = cut, trials -= before;
  }
  return trials;
}

// The ratio of uniforms of Stadlober (1989). It draws the rarer kind, among the smaller of the sample and the rest.
template <class R>
__device__ R random_hypergeometric(rust::Size position, rust::Size seed, rust::Size subsequence, long long good, long long bad,
                                   long long sample) {
  Draws draws(position, seed, subsequence);
  const long long all = good + bad, rare = good < bad ? good : bad, drawn = sample < all - sample ? sample : all - sample;
  const double total = all, common = all - rare, n = drawn, p = n / total, mean = p * rare, most = rare < drawn ? rare : drawn;
  // The probability of k is in proportion to this product of two binomial ones.
  const auto log_weight = [=](double k) { return log_binomial_term(k, rare, p) + log_binomial_term(n - k, common, p); };
  const auto ratio = [=](double k) { return Ratio{(rare - k + 1) * (n - k + 1), k * (common - n + k)}; };
  double k = 0;
  if (most > 0 && mean < least_mean_to_reject) {
    const double of_zero = exp(log_weight(0) - log_binomial_term(n, total, p));
    k = by_search(draws, of_zero, ratio);
  } else if (most > 0) {
    const double width = 1.7155277699214135 * sqrt(mean * (common / total) * ((total - n) / (total - 1)) + 0.5) + 0.8989161620588988;
    const double mode = floor((n + 1) * (rare + 1) / (total + 2));
    for (;;) {
      draws.next_block();
      const double u = draws.positive<double>();
      k = floor(mean + 0.5 + width * draws.centred<double>() / u);
      if (k >= 0 && k <= most && is_under_curve(u * u, k, mode, ratio, log_weight)) break;
    }
  }
  const long long good_drawn = good < bad ? (long long)k : drawn - (long long)k;
  return drawn == sample ? good_drawn : good - good_drawn;
}

// Kemp's method (1981): a geometric draw, whose own probability is drawn first.
template <class R> CUPRIC_INLINE R random_logseries(rust::Size position, rust::Size seed, rust::Size subsequence, double p) {
  Draws draws(position, seed, subsequence);
  draws.next_block();
  const double v = draws.positive<double>();
  if (v >= p) return 1;
  const double of_stopping = exp(log1p(-p) * draws.positive<double>());
  return convert<R>(1 + floor(log(v) / log1p(-of_stopping)));
}

}  // namespace cupric
