// Arithmetic with NumPy's result for every input, where C's is undefined or different.
#pragma once
#include <cupric/math/magnitude.cuh>

namespace cupric {

// Converts an integer to an unsigned type that C does not promote, so that sums and products wrap.
template <class T> CUPRIC_INLINE auto wide(T value) {
  if constexpr (sizeof(T) == 8) return (unsigned long long)value;
  else return (unsigned)value;
}

template <class T> CUPRIC_INLINE T pi(T) { return T(3.14159265358979323846); }

// Division treats -1 apart: the smallest value divided by it overflows, which kills a CPU's process.
template <class T> CUPRIC_INLINE bool is_minus_one(T value) {
  return Kind<T>::value == 'i' && value == T(-1);
}

template <class T> CUPRIC_INLINE T int_fmod(T a, T b) {
  return b == 0 || is_minus_one(b) ? 0 : a % b;
}

template <class T> CUPRIC_INLINE T int_remainder(T a, T b) {
  T rest = int_fmod(a, b);
  return rest != 0 && (rest > 0) != (b > 0) ? rest + b : rest;
}

template <class T> CUPRIC_INLINE T int_floor_divide(T a, T b) {
  if (b == 0) return 0;
  if (is_minus_one(b)) return 0 - wide(a);
  T rest = a % b;
  return a / b - (rest != 0 && (rest > 0) != (b > 0));
}

template <class T> CUPRIC_INLINE T int_pow(T base, T exponent) {
  if constexpr (Kind<T>::value == 'i') {
    if (exponent < 0) return base == 1 || base == -1 ? (exponent & 1 ? base : 1) : 0;
  }
  auto factor = wide(base), product = wide(T(1));
  for (; exponent != 0; exponent >>= 1, factor *= factor) {
    if (exponent & 1) product *= factor;
  }
  return product;
}

template <class T> CUPRIC_INLINE T float_remainder(T a, T b) {
  T rest = fmod(a, b);
  if (rest == 0) return copysign(T(0), b);
  return (rest < 0) != (b < 0) ? rest + b : rest;
}

// This starts from the exact remainder, because a / b can round up to the next whole number.
template <class T> CUPRIC_INLINE T float_floor_divide(T a, T b) {
  if (b == 0) return a / b;
  T rest = fmod(a, b), quotient = (a - rest) / b;
  if (rest != 0 && (rest < 0) != (b < 0)) quotient -= 1;
  if (quotient == 0) return copysign(T(0), a / b);
  T whole = floor(quotient);
  return quotient - whole > T(0.5) ? whole + 1 : whole;
}

// Converts as Rust's `as` does: floats saturate to integers, with NaN as 0, and integers wrap.
template <class To, class From> CUPRIC_INLINE To convert(From value) {
  constexpr char to = Kind<To>::value, from = Kind<From>::value;
  if constexpr (to == 'b') {
    return bool(value);
  } else if constexpr (from == 'c') {
    if constexpr (to == 'c') return To(value);
    else return convert<To>(value.real());
  } else if constexpr (!IsBuiltin<From>::value) {
    return convert<To>(float(value));
#ifdef CUPRIC_ON_CPU
  } else if constexpr (IsSame<From, double>::value && IsSame<To, float>::value) {
    return cupric_float::rounded(value);
#endif
  } else if constexpr (to == 'c') {
    return To(typename To::value_type(value));
  } else if constexpr (from == 'f' && IsInteger<To>::value) {
    constexpr To high = To(~0ull >> (64 - 8 * sizeof(To) + (to == 'i'))), low = To(~high);
    return value >= From(high) ? high : value > From(low) ? To(value) : value == value ? low : 0;
  } else {
    return To(value);
  }
}

}  // namespace cupric
