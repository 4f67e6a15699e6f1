// Quicker divisions by one number. The quotients have the same bits as from `/`.
#pragma once
#include <cupric/base.cuh>

namespace cupric {

// `reciprocal` is the divisor's if that is exact, and otherwise 0.
template <class T> CUPRIC_INLINE T divide_by_scalar(T dividend, T divisor, T reciprocal) {
  if (reciprocal != 0) return dividend * reciprocal;
  return dividend / divisor;
}

// Divides a vector in about half the usual instructions.
//
// Given the rounded reciprocal, one correction rounds a quotient correctly (Brisebarre, Muller and
// Raina, 2004), as long as nothing overflows or underflows. Dividends that are `Whole` numbers of up
// to 64 bits can do neither.
template <bool Whole, class T, int W>
CUPRIC_INLINE void divide_vector(T (&quotients)[W], const T (&dividends)[W], T divisor) {
#ifndef CUPRIC_ON_CPU
  constexpr bool is_single = sizeof(T) == 4;
  constexpr T widest = is_single ? T(0x1p40) : T(0x1p300), least = is_single ? T(0x1p-80) : T(0x1p-600);
  // An integer that grows with |x|. For a double it comes from the upper 32 bits, but is 0 only if x is.
  const auto size = [](T x) {
    if constexpr (is_single) return __float_as_uint(x) * 2;
    else return unsigned(__double2hiint(x)) * 2 | (__double2loint(x) != 0) * 2;
  };
  const T reciprocal = 1 / divisor;
  // A zero dividend gets the right sign if the divisor is positive. Subtracting `wrap` then turns its
  // size into the largest one, so that it does not count as too small.
  unsigned smallest = ~0u, wrap = divisor > 0;
  bool is_sure = fabs(divisor) <= widest & fabs(divisor) >= 1 / widest;
#pragma unroll
  for (int n = 0; n < W; ++n) {
    const T guess = dividends[n] * reciprocal;
    quotients[n] = fma(-fma(divisor, guess, -dividends[n]), reciprocal, guess);
    smallest = min(smallest, size(dividends[n]) - wrap);
    is_sure &= quotients[n] == quotients[n];
  }
  if (Whole ? divisor <= widest & divisor >= 1 / widest : is_sure & smallest >= size(least)) return;
#endif
#pragma unroll
  for (int n = 0; n < W; ++n) quotients[n] = dividends[n] / divisor;
}

}  // namespace cupric
