// Elementary functions of floats, with no branch and no call, so that a loop over them vectorises.
// Each is computed in double to a relative 1e-8 or better, and so is within 0.6 ulps once rounded. They
// give the same bits in a vector and alone.
#pragma once

namespace cupric_float {

using cupric::reinterpret;
typedef unsigned long long Bits;
constexpr double pi = 3.14159265358979323846, ln_2 = 0.69314718055994530942, ln_10 = 2.30258509299404568402;
constexpr double infinity = __builtin_inf(), not_a_number = __builtin_nan("");
// Adding this rounds a number below 2^51 to a whole one, and leaves that in the last bits.
constexpr double rounder = 0x1.8p52;

CUPRIC_INLINE double size_of(double x) { return __builtin_fabs(x); }
CUPRIC_INLINE double root(double x) { return __builtin_sqrt(x); }
CUPRIC_INLINE double with_sign(double size, double of) { return __builtin_copysign(size, of); }

// Given `?:`, g++ would move each side into a branch, which it then cannot vectorise.
CUPRIC_INLINE double choose(bool condition, double yes, double no) {
  const Bits mask = -Bits(condition);
  return reinterpret<double>((reinterpret<Bits>(yes) & mask) | (reinterpret<Bits>(no) & ~mask));
}

// In a vector, g++ 12 drops a rounding to float that is then widened again. This step between the two
// prevents that, and changes only one NaN into another.
CUPRIC_INLINE float rounded(double x) {
  const unsigned bits = reinterpret<unsigned>(float(x));
  return reinterpret<float>(bits < ~1u ? bits : ~1u);
}

template <auto function, class... Floats> CUPRIC_INLINE float narrow(Floats... x) { return rounded(function(x...)); }

// A host without the instruction would make a slow call, and no function needs its single rounding.
CUPRIC_INLINE double multiply_add(double a, double b, double c) {
#if defined(__FMA__) || defined(__aarch64__)
  return __builtin_fma(a, b, c);
#else
  return a * b + c;
#endif
}

// The coefficients start with the constant one. Taking them in pairs halves the latency.
CUPRIC_INLINE double polynomial(double, double last) { return last; }
CUPRIC_INLINE double polynomial(double x, double first, double last) { return multiply_add(last, x, first); }
template <class... Rest> CUPRIC_INLINE double polynomial(double x, double first, double second, double third, Rest... rest) {
  return multiply_add(polynomial(x, third, rest...), x * x, polynomial(x, first, second));
}

// The number `scale * (1 + excess)`, where `scale` is a power of two.
struct Power { double scale, excess; };

CUPRIC_INLINE Power power_of_e(double x) {
  // Beyond this, a float is zero or infinite anyway.
  x = choose(size_of(x) > 200, with_sign(200, x), x);
  const double shifted = multiply_add(x, 1 / ln_2, rounder), rest = multiply_add(shifted - rounder, -ln_2, x);
  const double series = polynomial(rest, 1, 1. / 2, 1. / 6, 1. / 24, 1. / 120, 1. / 720, 1. / 5040, 1. / 40320);
  return {reinterpret<double>((reinterpret<Bits>(shifted) + 1023) << 52), rest * series};
}

CUPRIC_INLINE double exp(double x) {
  const Power power = power_of_e(x);
  return multiply_add(power.scale, power.excess, power.scale);
}

CUPRIC_INLINE double expm1(double x) {
  const Power power = power_of_e(x);
  return with_sign(multiply_add(power.scale, power.excess, power.scale - 1), x);
}

// The number `m * 2^e`, where `m` is within a factor of sqrt(2) of 1.
struct Scaled { double m, e; };

// For a normal double. No float is so small that it is a subnormal one.
CUPRIC_INLINE Scaled near_one(double x) {
  constexpr Bits one = 0x3ff0000000000000, root_half = 0x3fe6a09e667f3bcd;
  const Bits bits = reinterpret<Bits>(x), biased = (bits + (one - root_half)) >> 52;
  const double e = reinterpret<double>(reinterpret<Bits>(rounder) + biased) - (rounder + 1023);
  return {reinterpret<double>(bits + one - (biased << 52)), e};
}

// The logarithm of any `x`, given a `value` that is right if that is finite.
CUPRIC_INLINE double log_or_special(double x, double value) {
  const double special = choose(x == 0, -infinity, choose(x < 0, not_a_number, x));
  return choose((x > 0) & (x < infinity), value, special);
}

// This is e log(2) + 2 atanh((m - 1) / (m + 1)). A power magnifies its error, and so gives more terms.
template <class... More> CUPRIC_INLINE double log_with(double x, More... terms) {
  const Scaled parts = near_one(x);
  const double s = (parts.m - 1) / (parts.m + 1), series = polynomial(s * s, 2, 2. / 3, 2. / 5, 2. / 7, 2. / 9, terms...);
  return log_or_special(x, multiply_add(s, series, parts.e * ln_2));
}

CUPRIC_INLINE double log(double x) { return log_with(x); }
CUPRIC_INLINE double exp2(double x) { return exp(x * ln_2); }
CUPRIC_INLINE double log2(double x) { return log(x) * (1 / ln_2); }
CUPRIC_INLINE double log10(double x) { return log(x) * (1 / ln_10); }

CUPRIC_INLINE double pow(double x, double y) {
  const double size = exp(y * log_with(size_of(x), 2. / 11, 2. / 13));
  const bool is_whole = y == __builtin_rint(y), is_odd = is_whole & (y / 2 != __builtin_rint(y / 2));
  const double power = choose(!is_whole & (x < 0) & (x > -infinity), not_a_number, with_sign(size, choose(is_odd, x, 1)));
  return choose((y == 0) | (x == 1) | ((x == -1) & (size_of(y) == infinity)), 1, power);
}

// Negating the bits and dividing them by 3 gives the reciprocal of the root within 4%. If that guess cubed
// is (1 - miss) / |x|, the binomial series of (1 - miss)^(-1/3) corrects it. A second step gives the root.
CUPRIC_INLINE double cbrt(double x) {
  const double size = size_of(x);
  double guess = reinterpret<double>((0x553ef0ff - ((reinterpret<Bits>(size) >> 32) * 0x55555556 >> 32)) << 32);
  const auto miss = [&]() CUPRIC_INLINED { return multiply_add(-size * guess, guess * guess, 1); };
  guess *= polynomial(miss(), 1, 1. / 3, 2. / 9, 14. / 81, 35. / 243);
  return choose((size > 0) & (size < infinity), x * (guess * guess) * polynomial(miss(), 1, 2. / 3), x);
}

CUPRIC_INLINE double hypot(double x, double y) {
  return choose((size_of(x) == infinity) | (size_of(y) == infinity), infinity, root(x * x + y * y));
}

// For a function that is about x near 0, where its formula would lose x in adding it to 1.
CUPRIC_INLINE double unless_tiny(double x, double formula) { return choose(size_of(x) < 0x1p-26, x, formula); }

CUPRIC_INLINE double log1p(double x) { return unless_tiny(x, log(1 + x)); }
CUPRIC_INLINE double atanh(double x) { return unless_tiny(x, log((1 + x) / (1 - x)) / 2); }
CUPRIC_INLINE double asinh(double x) { return unless_tiny(x, with_sign(log(size_of(x) + root(x * x + 1)), x)); }
CUPRIC_INLINE double acosh(double x) { return log(choose(x < 1, not_a_number, x) + root(x * x - 1)); }

CUPRIC_INLINE double sinh(double x) {
  const double excess = expm1(size_of(x));
  return with_sign((excess + excess / (excess + 1)) / 2, x);
}

CUPRIC_INLINE double cosh(double x) {
  const double power = exp(x);
  return (power + 1 / power) / 2;
}

CUPRIC_INLINE double tanh(double x) {
  const double excess = expm1(2 * x);
  return excess / (excess + 2);
}

// Taylor's series, for |t| <= tan(pi / 8).
CUPRIC_INLINE double small_arctangent(double t) {
  return t * polynomial(t * t, 1, -1. / 3, 1. / 5, -1. / 7, 1. / 9, -1. / 11, 1. / 13, -1. / 15, 1. / 17, -1. / 19);
}

// The angle is measured from the nearest multiple of pi / 4, so that the series converges quickly.
CUPRIC_INLINE double atan2(double y, double x) {
  const bool is_steep = size_of(y) > size_of(x);
  const double low = size_of(choose(is_steep, x, y)), high = size_of(choose(is_steep, y, x));
  const bool is_diagonal = low > 0.4142 * high;
  const double t = choose(is_diagonal, low - high, low) / choose(is_diagonal, low + high, high);
  double angle = choose(is_diagonal, pi / 4, 0) + small_arctangent(t);
  // Two zeros, or two infinities, have no quotient.
  angle = choose(low != high, angle, choose(high == 0, 0, pi / 4));
  angle = choose(is_steep, pi / 2 - angle, angle);
  return with_sign(choose(with_sign(1, x) < 0, pi - angle, angle), y);
}

CUPRIC_INLINE double atan(double x) {
  const double size = size_of(x), turned = choose(size > 0.4142, 1, 0);
  const bool is_steep = size > 2.4142;
  const double t = choose(is_steep, -1, size - turned) / choose(is_steep, size, multiply_add(size, turned, 1));
  return with_sign(choose(is_steep, pi / 2, turned * (pi / 4)) + small_arctangent(t), x);
}

// Taylor's series for the arcsine of x if |x| <= 1/2, and otherwise of sqrt((1 - |x|) / 2), with the sign
// of x. That second angle is half of the arccosine of |x|.
CUPRIC_INLINE double small_arcsine(double x) {
  const bool is_large = size_of(x) > 0.5;
  const double square = choose(is_large, (1 - size_of(x)) / 2, x * x);
  return with_sign(root(square), x) * polynomial(square, 1, 1. / 6, 3. / 40, 5. / 112, 35. / 1152, 63. / 2816, 231. / 13312,
                                                 143. / 10240, 6435. / 557056, 12155. / 1245184, 46189. / 5505024);
}

CUPRIC_INLINE double asin(double x) {
  const double angle = small_arcsine(x);
  return choose(size_of(x) > 0.5, with_sign(pi / 2, x) - 2 * angle, angle);
}

CUPRIC_INLINE double acos(double x) {
  const double angle = small_arcsine(x);
  return choose(size_of(x) > 0.5, choose(x < 0, pi, 0) + 2 * angle, pi / 2 - angle);
}

// A number of turns, as `coarse + fine`. Whole turns are dropped, and `coarse` is a multiple of 2^-40,
// so that its sums are exact.
struct Turns { double coarse, fine; };

CUPRIC_INLINE Turns plus(Turns sum, double turns) {
  const double fraction = turns - __builtin_rint(turns), coarse = fraction + 0x1.8p12 - 0x1.8p12;
  return {sum.coarse + coarse, sum.fine + (fraction - coarse)};
}

// 1 / (2 pi) comes in pieces of 29 bits, whose products with a float are exact. The largest floats need
// them all.
CUPRIC_INLINE Turns in_turns(double x) {
  Turns sum = plus(plus({0, 0}, x * 0x145f306dp-31), x * 0x19391054p-60);
  sum = plus(plus(plus(sum, x * 0x14fe13abp-89), x * 0x1d1f534dp-118), x * 0x1b81b6c5p-147);
  return {sum.coarse, sum.fine + x * (0x05664f10p-176 + 0x1c820ff2p-205)};
}

// The sine of an angle plus `ahead` turns, from the nearest half turn.
CUPRIC_INLINE double sine(Turns angle, double ahead) {
  const double coarse = angle.coarse + ahead, shifted = 2 * coarse + rounder;
  const double rest = (coarse - (shifted - rounder) / 2 + angle.fine) * (2 * pi);
  const double series = polynomial(rest * rest, 1, -1. / 6, 1. / 120, -1. / 5040, 1. / 362880, -1. / 39916800, 1. / 6227020800);
  return reinterpret<double>(reinterpret<Bits>(rest * series) ^ reinterpret<Bits>(shifted) << 63);
}

CUPRIC_INLINE double sin(double x) { return unless_tiny(x, sine(in_turns(x), 0)); }
CUPRIC_INLINE double cos(double x) { return sine(in_turns(x), 0.25); }

// Lambert's continued fraction, from the nearest quarter turn.
CUPRIC_INLINE double tan(double x) {
  const Turns angle = in_turns(x);
  const double shifted = multiply_add(4, angle.coarse, rounder);
  const double rest = (multiply_add(shifted - rounder, -0.25, angle.coarse) + angle.fine) * (2 * pi), square = rest * rest;
  const double above = rest * polynomial(square, 10395, -1260, 21), below = polynomial(square, 10395, -4725, 210, -1);
  const bool is_odd = reinterpret<Bits>(shifted) << 63 != 0;
  return unless_tiny(x, choose(is_odd, -below, above) / choose(is_odd, above, below));
}

// g++ vectorises `rint`, but not these three, since they must raise no exception.
template <class T> CUPRIC_INLINE T floor(T x) {
  if constexpr (sizeof(T) == 4) {
    const float nearest = __builtin_rintf(x);
    return __builtin_copysignf(nearest - reinterpret<float>(-(nearest > x) & reinterpret<int>(1.0f)), x);
  } else {
    const double nearest = __builtin_rint(x);
    return with_sign(nearest - choose(nearest > x, 1, 0), x);
  }
}

template <class T> CUPRIC_INLINE T ceil(T x) { return -floor(-x); }
CUPRIC_INLINE float trunc(float x) { return __builtin_copysignf(floor(__builtin_fabsf(x)), x); }
CUPRIC_INLINE double trunc(double x) { return with_sign(floor(size_of(x)), x); }

CUPRIC_INLINE float ldexp(float x, int power) {
  power = power < -400 ? -400 : power > 400 ? 400 : power;
  return rounded(x * reinterpret<double>(Bits(power + 1023) << 52));
}

// A subnormal float is its own bits times 2^-149, and as a float those bits are normal.
CUPRIC_INLINE float frexp(float x, int* power) {
  const int bits = reinterpret<int>(x), size = bits & 0x7fffffff, subnormal = -(size < 0x800000);
  const int normal = (reinterpret<int>(float(size)) & subnormal) | (size & ~subnormal);
  const int plain = -((size != 0) & (size < 0x7f800000));
  *power = ((normal >> 23) - 126 - (149 & subnormal)) & plain;
  return reinterpret<float>((((normal & 0x7fffff) | 0x3f000000 | (bits ^ size)) & plain) | (bits & ~plain));
}

}  // namespace cupric_float
