// The continuous distributions of src/routines/random/continuous.rs. `Place` is a position, a seed and a
// subsequence. Those that invert their distribution function take one uniform number, as in random.cuh.
#pragma once
#include <cupric/routines/distributions/draws.cuh>
#include <cupric/routines/random.cuh>

namespace cupric {

template <class T, class... Place> CUPRIC_INLINE Draws one_draw(Place... place) {
  Draws draws(0, 0, 0);
  draws.rng = rng_at<sizeof(T) / 4>(place...);
  return draws;
}

// `positive` is coarse near 1, where the logarithm is near 0. So the lower half of the draws is taken from that end.
template <class T, class... Place> CUPRIC_INLINE T random_fine_exponential(Place... place) {
  Draws draws = one_draw<T>(place...);
  const bool is_small = draws.rng.words[0] & 1;
  const T half = draws.positive<T>() / 2;
  return log1p((is_small ? half : 1 - half) / (is_small ? 1 - half : half));
}

template <class T, class... Place> CUPRIC_INLINE T random_laplace(Place... place) {
  const T centred = one_draw<T>(place...).template centred<T>();
  return copysign(log(1 - 2 * fabs(centred)), centred);
}

// The cotangent of an angle near 0 gives the tails, which the tangent of one near pi / 2 would round.
template <class T, class... Place> CUPRIC_INLINE T random_cauchy(Place... place) {
  return 1 / tan_of(one_draw<T>(place...).template centred<T>() * pi(T()));
}

template <class T> CUPRIC_INLINE T exp_unless_zero(T x) { return x == 0 ? 1 : lone_exp(x); }

// A draw from a gamma distribution, as `base * exp(exponent)`. For a small shape, that product underflows.
template <class T> struct GammaDraw {
  T base, exponent;

  // The method of Marsaglia and Tsang (2000). A shape below 1 is raised by 1, and a uniform number's power makes up for it.
  CUPRIC_INLINE GammaDraw(Draws& draws, T shape) {
    const bool is_raised = shape < 1;
    const T mode = shape + T(is_raised) - T(1) / 3, step = rsqrt(9 * mode);
    // A warp repeats the loop until its last thread accepts, so the test is in single precision. That moves a
    // draw's chance by about 1e-6.
    const float rough_mode = fmin(mode, T(1e30)), rough_step = step;
    Draws::Normal<T> normal;
    for (;;) {
      draws.next_block();
      normal = draws.unfinished_normal<T>();
      const float rough = normal.rough(), uniform = draws.coarse<float>(), y = rough * rough_step;
      if (!(y > -1)) continue;
      if (uniform < 1 - 0.0331f * (rough * rough) * (rough * rough) || lone_log(uniform) < rough_mode * (3 * log_past_cube(y))) break;
    }
    const T y = normal.value() * step;
    base = fabs(y) < T(0.25) ? fma(mode, y * (3 + y * (3 + y)), mode) : mode * (1 + y) * (1 + y) * (1 + y);
    exponent = 0;
    if (is_raised) {
      if (sizeof(T) == 8) draws.next_block();
      exponent = shape == 0 ? -INFINITY : lone_log(draws.positive<T>()) / shape;
    }
  }

  // log(1 + y), less its Taylor series up to the cube. The test of acceptance is this, once its large terms cancel.
  static CUPRIC_INLINE float log_past_cube(float y) {
    if (fabs(y) < 0.1f) return y * y * y * y * (-0.25f + y * (0.2f + y * (-1.f / 6 + y * (1.f / 7 + y * -0.125f))));
    return log1p(y) - y * (1 - y * (0.5f - y / 3));
  }

  CUPRIC_INLINE T over(GammaDraw other) const { return base / other.base * exp_unless_zero(exponent - other.exponent); }
};

template <class T> __device__ T random_gamma(rust::Size position, rust::Size seed, rust::Size subsequence, T shape) {
  Draws draws(position, seed, subsequence);
  const GammaDraw<T> gamma(draws, shape);
  return gamma.base * exp_unless_zero(gamma.exponent);
}

template <class T> __device__ T random_log_gamma(rust::Size position, rust::Size seed, rust::Size subsequence, T shape) {
  Draws draws(position, seed, subsequence);
  const GammaDraw<T> gamma(draws, shape);
  return lone_log(gamma.base) + gamma.exponent;
}

// One gamma draw divided by another. If both shapes are so small that the exponents overflow, one draw dwarfs the other.
template <class T> __device__ T random_gamma_ratio(rust::Size position, rust::Size seed, rust::Size subsequence, T above, T below) {
  Draws draws(position, seed, subsequence);
  const GammaDraw<T> first(draws, above), second(draws, below);
  const T ratio = first.over(second);
  if (ratio == ratio) return ratio;
  draws.next_block();
  return draws.positive<T>() * (1 + below / above) <= 1 ? INFINITY : 0;
}

template <class T> __device__ T random_student_t(rust::Size position, rust::Size seed, rust::Size subsequence, T degrees) {
  Draws draws(position, seed, subsequence);
  const GammaDraw<T> gamma(draws, degrees / 2);
  draws.next_block();
  return draws.normal<T>() * sqrt(degrees / 2 / gamma.base) * exp_unless_zero(-gamma.exponent / 2);
}

}  // namespace cupric
