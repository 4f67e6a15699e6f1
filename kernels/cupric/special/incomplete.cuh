// The beta function, and the regularised incomplete gamma and beta functions. All are computed in double
// precision; for floats, their series stop sooner.
#pragma once
#include <cupric/special/elementary.cuh>
#include <cupric/special/stirling.cuh>

namespace cupric::special {

template <class T> constexpr double tolerance_of = sizeof(T) == 4 ? 1e-9 : 2.3e-16;

// A term of a continued fraction: numerator / (denominator + the later terms).
struct Term { double numerator, denominator; };

// `first` plus the terms from 1 on, by Lentz's method. No partial denominator may be 0.
template <class F> CUPRIC_INLINE double continued_fraction(double first, double tolerance, F term_at) {
  constexpr int max_terms = 100000;
  double value = first, above = first, below = 0;
  for (int k = 1; k < max_terms; ++k) {
    const Term term = term_at(double(k));
    below = 1 / (term.denominator + term.numerator * below), above = term.denominator + term.numerator / above;
    value *= above * below;
    if (!(fabs(above * below - 1) > tolerance)) break;
  }
  return value;
}

// log(gamma(1 + a)), which stays accurate near 0.
CUPRIC_INLINE double log_factorial(double a) {
  if (a > 0.05) return lgamma(1 + a);
  // The coefficients are Euler's constant, and then zeta(k) / k.
  return a * horner(-a, -0.57721566490153286, -0.82246703342411322, -0.40068563438653143, -0.27058080842778455, -0.20738555102867399,
                    -0.16955717699740819, -0.14404989676884612, -0.12550966952474304, -0.11133426586956469, -0.10009945751278181,
                    -0.090954017145829042, -0.083353840546109004);
}

// The area on the far side of x from a, by Temme's uniform expansion in the form of Gil, Segura and Temme (2012).
// It is for a of at least 12, and an `eta` within 1 of 0.
inline __device__ double gamma_tail(double a, double eta, double exponent) {
  // The Taylor coefficients of eta / (x / a - 1), after the first.
  constexpr double f[] = {
      -0.33333333333333333, 0.083333333333333333, -0.014814814814814815, 0.0011574074074074074, 3.527336860670194e-4,
      -1.7875514403292181e-4, 3.9192631785224378e-5, -2.1854485106799922e-6, -1.85406221071516e-6, 8.296711340953086e-7,
      -1.7665952736826079e-7, 6.7078535434014986e-9, 1.0261809784240308e-8, -4.3820360184533532e-9, 9.1476995822367902e-10,
      -2.551419399494625e-11, -5.8307721325504251e-11, 2.4361948020667416e-11, -5.0276692801141756e-12, 1.1004392031956135e-13,
      3.3717632624009854e-13, -1.3923887224181621e-13, 2.8534893807047443e-14, -5.1391118342425726e-16, -1.9752288294349443e-15,
      8.0995211567045613e-16};
  const double inverse = 1 / a;
  double sum = 0, next = 0, after_next = 0;
#pragma unroll
  for (int m = 25; m >= 0; --m) {
    const double own = f[m] + (m + 2) * inverse * after_next;
    sum = fma(sum, eta, own), after_next = next, next = own;
  }
  const double correction = exp(-exponent - log_root_two_pi) / sqrt(a) * sum / (1 + after_next * inverse);
  return erfc(sqrt(exponent)) / 2 + (eta < 0 ? -correction : correction);
}

// The share of the gamma function's integral that lies below x, or above it. Each method finds the share
// that is the smaller, or is not small.
inline __device__ double gamma_share(double a, double x, bool is_upper, double tolerance) {
  if (!(a >= 0 && x >= 0) || (a == x && (a == 0 || isinf(a)))) return NAN;
  if (x == 0 || isinf(a)) return is_upper;
  if (a == 0 || isinf(x)) return !is_upper;
  const auto from_share = [=](double share, bool is_above) { return is_above == is_upper ? share : 1 - share; };

  if (a >= 12 && x > 0.31 * a && x < 2.35 * a) {
    const double exponent = deviance(a, x, a - x), eta = copysign(sqrt(2 * exponent / a), x - a);
    return from_share(gamma_tail(a, eta, exponent), eta >= 0);
  }
  if (is_upper && x <= 1.5 && a < 1) {
    double term = 1, sum = 0;
    for (int k = 1; fabs(term) > tolerance * fabs(sum); ++k) sum += (term *= -x / k) / (a + k);
    const double exponent = a * log(x) - log_factorial(a);
    return -expm1(exponent) - a * exp(exponent) * sum;
  }
  const double first = exp(log_poisson_term(a, x));
  if (first == 0) return from_share(0, x > a);
  if (x <= 1.5 || x <= a) {
    double term = 1, sum = 1;
    for (int k = 1; term > tolerance * sum; ++k) sum += term *= x / (a + k);
    return from_share(fmin(first * sum, 1.0), false);
  }
  const double fraction = continued_fraction(x - a + 1, tolerance, [=](double k) { return Term{k * (a - k), x - a + 2 * k + 1}; });
  return from_share(first * a / fraction, true);
}

template <class T> CUPRIC_INLINE T gammainc(T a, T x) { return gamma_share(a, x, false, tolerance_of<T>); }
template <class T> CUPRIC_INLINE T gammaincc(T a, T x) { return gamma_share(a, x, true, tolerance_of<T>); }

CUPRIC_INLINE bool is_pole(double x) { return x <= 0 && x == floor(x); }

// The logarithm of the beta function's magnitude, where neither argument is a pole of the gamma function.
inline __device__ double log_beta(double a, double b) {
  const double low = a < b ? a : b, high = a < b ? b : a, sum = a + b;
  if (high < least_for_stirling || sum < least_for_stirling) return lgamma(low) + lgamma(high) - lgamma(sum);
  if (isinf(high)) return low > 0 ? -high : high;
  const double shared = stirling_error(high) - stirling_error(sum) - (high - 0.5) * log1p(low / high);
  if (low < least_for_stirling) return shared + lgamma(low) + low - low * log(sum);
  return shared + stirling_error(low) + log_root_two_pi - log(low) / 2 - low * log1p(high / low);
}

// The beta function, as the logarithm of its magnitude and its sign.
struct Beta {
  double logarithm;
  bool is_negative;

  CUPRIC_INLINE Beta(double a, double b) {
    const double low = a < b ? a : b, high = a < b ? b : a;
    const auto is_odd = [](double x) { return fmod(floor(x), 2.0) != 0; };
    if (a != a || b != b) {
      logarithm = NAN, is_negative = false;
    } else if (!is_pole(low) && !is_pole(high)) {
      logarithm = log_beta(a, b);
      is_negative = low < 0 && (is_odd(low) ^ (high < 0 && is_odd(high)) ^ (a + b < 0 && is_odd(a + b)));
    } else if (high > 0 && high == floor(high) && a + b <= 0) {
      // The poles of gamma(low) and gamma(a + b) cancel.
      logarithm = log_beta(1 - a - b, high), is_negative = is_odd(high);
    } else {
      logarithm = INFINITY, is_negative = false;
    }
  }
};

template <class T> CUPRIC_INLINE T betaln(T a, T b) { return Beta(a, b).logarithm; }

template <class T> CUPRIC_INLINE T beta(T a, T b) {
  const Beta found(a, b);
  return (found.is_negative ? -1 : 1) * exp(found.logarithm);
}

// One less the incomplete beta function, for a small `a` and an x below the mode. There the function is so near 1 that
// a subtraction would leave few digits.
inline __device__ double beta_share_above(double a, double b, double x, double tolerance) {
  // log(gamma(a + b) / gamma(b)): the integral of digamma by Gauss's rule, two steps away from its pole.
  const double middle = b + 2 + a / 2, offset = a * 0.38729833462074169;
  const double growth = a / 18 * (5 * (digamma(middle - offset) + digamma(middle + offset)) + 8 * digamma(middle)) -
                        log1p(a / b) - log1p(a / (b + 1));
  double term = 1, sum = 0;
  for (int k = 1; fabs(term) > tolerance * fabs(sum); ++k) sum += (term *= (k - b) * x / k) / (a + k);
  const double exponent = a * log(x) + growth - log_factorial(a);
  return -expm1(exponent) - a * exp(exponent) * sum;
}

inline __device__ double beta_share(double a, double b, double x, double tolerance) {
  if (!(a >= 0 && b >= 0 && x >= 0 && x <= 1) || (a == b && (a == 0 || isinf(a)))) return NAN;
  if (x == 0 || x == 1) return x;
  if (a == 0 || isinf(b)) return 1;
  if (b == 0 || isinf(a)) return 0;
  double y = 1 - x, gap = fma(-b, x, fma(-a, x, a));

  // `first` is x^a y^b / beta(a, b).
  double first;
  if (fmin(a, b) < least_for_stirling) {
    first = exp(a * log(x) + b * log1p(-x) - log_beta(a, b));
  } else {
    const double sum = a + b, spread = sqrt(a * (b / sum));
    const double exponent = deviance(a, sum * x, gap) + deviance(b, sum * y, -gap);
    first = spread * exp(stirling_error(sum) - stirling_error(a) - stirling_error(b) - exponent - log_root_two_pi);
    // The fraction would be long, and a normal curve with one term for its skew is as exact as x allows.
    if (spread > 3e5) return erfc(copysign(sqrt(exponent), gap)) / 2 + first / spread / spread * ((b - a) / sum / 3);
  }

  // The continued fraction of DiDonato and Morris (1992) converges quickly on the near side of the mode.
  const bool is_mirrored = gap < 2 * x - 1;
  if (is_mirrored) {
    const double old_a = a, old_x = x;
    a = b, b = old_a, x = y, y = old_x, gap = -gap;
    if (a < 0.05) return beta_share_above(a, b, x, tolerance);
  }
  if (first == 0) return is_mirrored;
  const double fraction = continued_fraction(a / (a + 1) * (gap + 1), tolerance, [=](double k) {
    const double inverse = 1 / (a + (2 * k - 1)), part = k * ((b - k) * x) * inverse;
    return Term{(a + (k - 1)) * inverse * ((a + b + (k - 1)) * x) * part, k + part + (a + k) / (a + 2 * k + 1) * (gap + 1 + k * (1 + y))};
  });
  const double share = fmin(first / fraction, 1.0);
  return is_mirrored ? 1 - share : share;
}

template <class T> CUPRIC_INLINE T betainc(T a, T b, T x) { return beta_share(a, b, x, tolerance_of<T>); }

}  // namespace cupric::special
