// Divisors, multiples and bit counts. They work on absolute values, held without a sign.
#pragma once
#include <cupric/loops/index_space.cuh>
#include <cupric/math/arithmetic.cuh>

namespace cupric {

template <class T> CUPRIC_INLINE auto unsigned_abs(T value) {
  if constexpr (Kind<T>::value == 'i') return value < 0 ? 0 - wide(value) : wide(value);
  else return wide(value);
}

CUPRIC_INLINE int count_ones(unsigned bits) { return __popc(bits); }
CUPRIC_INLINE int count_ones(unsigned long long bits) { return __popcll(bits); }

template <class U> __device__ U common_divisor(U a, U b) {
  while (b != 0) {
    U rest = a % b;
    a = b, b = rest;
  }
  return a;
}

template <class U> CUPRIC_INLINE U common_multiple(U a, U b) {
  return a == 0 ? 0 : a / common_divisor(a, b) * b;
}

// Division by a positive scalar, for which the host has found `multiplier` and `shift`.
template <class T, class U> CUPRIC_INLINE T floor_divide_by_scalar(T dividend, T, U multiplier, U shift) {
  if constexpr (Kind<T>::value == 'i') {
    // Complementing a negative dividend, and then its quotient, rounds down.
    const U sign = dividend < 0 ? ~U(0) : 0;
    return divide_by_reciprocal(U(dividend) ^ sign, multiplier, shift) ^ sign;
  } else if constexpr (sizeof(T) < sizeof(U)) {
    return divide_by_reciprocal(U(dividend), multiplier, shift);
  } else {
    // The top bit may be set, so the sum is halved as it is formed.
    const U high = high_product(U(dividend), multiplier);
    const unsigned halves = shift != 0;
    return (((dividend - high) >> halves) + high) >> (unsigned(shift) - halves);
  }
}

template <class T, class U> CUPRIC_INLINE T remainder_by_scalar(T dividend, T divisor, U multiplier, U shift) {
  return wide(dividend) - wide(floor_divide_by_scalar(dividend, divisor, multiplier, shift)) * wide(divisor);
}

// Rounds to a multiple of `step`, with ties going to the even one. A step of 0 stands for one that is too large for its type.
template <class T> CUPRIC_INLINE T nearest_multiple(T value, unsigned long long step) {
  if (step == 0) return 0;
  unsigned long long size = unsigned_abs(value), count = size / step, below = size - count * step;
  count += below > step - below || (below == step - below && count % 2 == 1);
  return value > 0 ? count * step : 0 - count * step;
}

}  // namespace cupric
