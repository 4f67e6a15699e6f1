// The commonest elementary functions of doubles, with no branch and no call, so that a loop over them
// vectorises. `exp` and `log` are within 1.2 ulps, and `tanh` within 3.
#pragma once
#include <cpu/float_math.h>

namespace cupric_double {

using namespace cupric_float;

// log(2), in a part of 32 bits, whose product with any exponent is exact, and the rest.
constexpr double ln_2_high = 0x1.62e42feep-1, ln_2_low = 0x1.a39ef35793c76p-33;

// The number `2^whole * (1 + excess)`.
struct Exponential { double whole, excess; };

CUPRIC_INLINE Exponential exponential(double x) {
  const double whole = multiply_add(x, 1 / ln_2, rounder) - rounder;
  const double high = multiply_add(whole, -ln_2_high, x), low = whole * -ln_2_low, rest = high + low;
  const double series = polynomial(rest, 1. / 2, 1. / 6, 1. / 24, 1. / 120, 1. / 720, 1. / 5040, 1. / 40320, 1. / 362880,
                                   1. / 3628800, 1. / 39916800, 1. / 479001600, 1. / 6227020800);
  return {whole, high + multiply_add(series, rest * rest, low)};
}

CUPRIC_INLINE double power_of_two(double whole) { return reinterpret<double>(reinterpret<Bits>(whole + (rounder + 1023)) << 52); }

CUPRIC_INLINE double exp(double x) {
  // Beyond this limit the result is zero or infinite. Within it, each half of the exponent is in range.
  const Exponential parts = exponential(choose(size_of(x) > 750, with_sign(750, x), x));
  const double half = multiply_add(parts.whole, 0.5, rounder) - rounder, scale = power_of_two(half);
  return multiply_add(scale, parts.excess, scale) * power_of_two(parts.whole - half);
}

CUPRIC_INLINE double tanh(double x) {
  const Exponential parts = exponential(choose(size_of(x) > 20, 40, 2 * size_of(x)));
  const double scale = power_of_two(parts.whole);
  // The quotient is the smaller of tanh(|x|) and 1 - tanh(|x|), so that its error matters less.
  const bool is_large = size_of(x) > 0.55;
  const double above = choose(is_large, 2, multiply_add(scale, parts.excess, scale - 1));
  const double quotient = above / multiply_add(scale, parts.excess, scale + 1);
  return with_sign(choose(is_large, 1 - quotient, quotient), x);
}

// With f = m - 1 and s = f / (m + 1), log(m) is 2 atanh(s). Its first term, 2s, equals f - sf, which
// leaves the exact f as most of the result.
CUPRIC_INLINE double log(double x) {
  const bool is_tiny = x < 0x1p-1022;
  const Scaled parts = near_one(x * choose(is_tiny, 0x1p54, 1));
  const double e = parts.e - choose(is_tiny, 54, 0), f = parts.m - 1, s = f / (parts.m + 1), square = s * s;
  const double series = polynomial(square, 2. / 3, 2. / 5, 2. / 7, 2. / 9, 2. / 11, 2. / 13, 2. / 15, 2. / 17, 2. / 19, 2. / 21);
  const double small = multiply_add(s, multiply_add(square, series, -f), e * ln_2_low);
  return log_or_special(x, multiply_add(e, ln_2_high, f + small));
}

// The largest factor comes last. So if an earlier product is subnormal, and rounds, the result is 0 anyway.
CUPRIC_INLINE double ldexp(double x, int power) {
  const auto in_range = [](int power) CUPRIC_INLINED { return power < -1022 ? -1022 : power > 1023 ? 1023 : power; };
  const auto factor = [](int power) CUPRIC_INLINED { return reinterpret<double>(Bits(power + 1023) << 52); };
  const int last = in_range(power), middle = in_range(power - last);
  return x * factor(in_range(power - last - middle)) * factor(middle) * factor(last);
}

}  // namespace cupric_double
