// The parts of log-gamma expressions that are left once their large terms have cancelled, after Loader,
// "Fast and accurate computation of binomial probabilities". They keep their digits at any size.
#pragma once
#include <cupric/math/special.cuh>

namespace cupric {

// A polynomial, from its constant term up.
template <class T> CUPRIC_INLINE T horner(T, double last) { return T(last); }
template <class T, class... Higher> CUPRIC_INLINE T horner(T x, double first, Higher... higher) {
  return fma(horner(x, higher...), x, T(first));
}

constexpr double log_root_two_pi = 0.91893853320467274178;
// From here on, Stirling's series has all of a double's digits.
constexpr double least_for_stirling = 10;

// log(x!) minus Stirling's approximation of it, for a positive x.
inline __device__ double stirling_error(double x) {
  if (x < least_for_stirling) return lgamma(x + 1) - (x + 0.5) * log(x) + x - log_root_two_pi;
  const double inverse = 1 / x;
  return inverse * horner(inverse * inverse, 1. / 12, -1. / 360, 1. / 1260, -1. / 1680, 1. / 1188, -691. / 360360, 1. / 156);
}

// x log(x / mean) + mean - x, for a positive x. `gap` is x - mean, which the caller may know more exactly.
inline __device__ double deviance(double x, double mean, double gap) {
  const double v = gap / 2 / (x / 2 + mean / 2);
  if (!(fabs(v) < 0.25)) return x * log(x / mean) - gap;
  const double series = horner(v * v, 2. / 3, 2. / 5, 2. / 7, 2. / 9, 2. / 11, 2. / 13, 2. / 15, 2. / 17, 2. / 19, 2. / 21,
                               2. / 23, 2. / 25, 2. / 27);
  return v * (gap + x * (v * v * series));
}

// The logarithm of mean^k exp(-mean) / k!, which is the Poisson probability of a whole k.
inline __device__ double log_poisson_term(double k, double mean) {
  if (k < least_for_stirling) return k * log(mean) - mean - lgamma(k + 1);
  return -stirling_error(k) - deviance(k, mean, k - mean) - log(k) / 2 - log_root_two_pi;
}

}  // namespace cupric
