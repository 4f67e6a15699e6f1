// Powers of floats with small whole exponents, by multiplying. Each product keeps what its rounding
// loses, so the result is nearly always the correctly rounded one.
#pragma once
#include <cupric/math/arithmetic.cuh>

namespace cupric {

// The number `high + low`, where `low` is a small correction.
template <class T> struct Corrected {
  T high, low;

  CUPRIC_INLINE Corrected operator*(Corrected other) const {
    const T product = high * other.high;
    return {product, fma(low, other.high, fma(high, other.low, fma(high, other.high, -product)))};
  }

  // The correction means nothing beside an infinity, and would lose the sign of a zero.
  CUPRIC_INLINE T rounded() const {
    const T sum = high + low;
    return sum == sum && high != 0 ? sum : high;
  }
};

// `exponent` is at least 1.
template <class Number> CUPRIC_INLINE Number by_squaring(Number factor, unsigned exponent) {
#pragma unroll 1
  for (; exponent % 2 == 0; exponent /= 2) factor = factor * factor;
  Number power = factor;
#pragma unroll 1
  while (exponent /= 2) {
    factor = factor * factor;
    if (exponent % 2 == 1) power = power * factor;
  }
  return power;
}

// `exponent` is a whole number other than 0. A 16-bit float needs no corrections, since `float` has
// bits to spare. A negative power starts from the reciprocal, so that no step overflows before the
// result does.
template <class T> CUPRIC_INLINE T whole_power(T base, T exponent) {
  const int whole = int(float(exponent));
  const unsigned count = whole < 0 ? -whole : whole;
  if constexpr (sizeof(T) == 2) {
    return by_squaring(whole < 0 ? 1 / float(base) : float(base), count);
  } else {
    Corrected<T> factor = {base, 0};
    if (whole < 0) factor.high = 1 / base, factor.low = factor.high * fma(-base, factor.high, T(1));
    return by_squaring(factor, count).rounded();
  }
}

// The commonest such power, without a loop.
template <class T> CUPRIC_INLINE T cube(T base) {
  if constexpr (sizeof(T) == 2) {
    return float(base) * float(base) * float(base);
  } else {
    const T square = base * base, power = square * base;
    return Corrected<T>{power, fma(fma(base, base, -square), base, fma(square, base, -power))}.rounded();
  }
}

}  // namespace cupric
