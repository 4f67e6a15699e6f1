// The methods of Rust's integers and floats that are more than one expression.
#pragma once
#include <cupric/math/trigonometry.cuh>
#include <rust/values.cuh>

#define CUPRIC_NUMBER template <class T> CUPRIC_INLINE

namespace cupric::rust {

template <class T> constexpr unsigned width = 8 * sizeof(T);
template <class T> constexpr bool is_signed = Kind<T>::value == 'i';
template <class T> constexpr T highest = T(~0ull >> (64 - width<T> + is_signed<T>));
template <class T> constexpr T lowest = T(~highest<T>);

// An integer's bits as an unsigned number of at least 32 bits, with no sign extension.
CUPRIC_NUMBER auto bits(T a) { return wide(a) & decltype(wide(a))(~0ull >> (64 - width<T>)); }

CUPRIC_NUMBER bool is_negative(T a) { return is_signed<T> && bits(a) >> (width<T> - 1); }
CUPRIC_NUMBER auto unsigned_abs(T a) { return is_negative(a) ? 0 - wide(a) : wide(a); }

CUPRIC_NUMBER T wrapping_add(T a, T b) { return wide(a) + wide(b); }
CUPRIC_NUMBER T wrapping_sub(T a, T b) { return wide(a) - wide(b); }
CUPRIC_NUMBER T wrapping_mul(T a, T b) { return wide(a) * wide(b); }
CUPRIC_NUMBER T wrapping_shl(T a, unsigned count) { return wide(a) << count % width<T>; }
CUPRIC_NUMBER T wrapping_shr(T a, unsigned count) { return a >> count % width<T>; }

CUPRIC_NUMBER bool add_overflows(T a, T b) { return (wrapping_add(a, b) < a) != is_negative(b); }
CUPRIC_NUMBER bool sub_overflows(T a, T b) { return (wrapping_sub(a, b) > a) != is_negative(b); }
CUPRIC_NUMBER bool div_overflows(T a, T b) { return a == lowest<T> && is_minus_one(b); }

CUPRIC_NUMBER bool mul_overflows(T a, T b) {
  const Size x = unsigned_abs(a), y = unsigned_abs(b);
  return __umul64hi(x, y) != 0 || x * y > Size(highest<T>) + (is_negative(a) != is_negative(b));
}

CUPRIC_NUMBER T saturating_add(T a, T b) {
  return !add_overflows(a, b) ? wrapping_add(a, b) : is_negative(b) ? lowest<T> : highest<T>;
}

CUPRIC_NUMBER T saturating_sub(T a, T b) {
  return !sub_overflows(a, b) ? wrapping_sub(a, b) : is_negative(b) ? highest<T> : lowest<T>;
}

CUPRIC_NUMBER T saturating_mul(T a, T b) {
  return !mul_overflows(a, b) ? wrapping_mul(a, b) : is_negative(a) != is_negative(b) ? lowest<T> : highest<T>;
}

// Exponentiation by squaring. It multiplies in the order that Rust does, which decides a float's
// roundings.
template <class T, class F> CUPRIC_INLINE T repeated(T base, unsigned exponent, T product, F times) {
  for (;; base = times(base, base)) {
    if (exponent & 1) product = times(product, base);
    if ((exponent >>= 1) == 0) return product;
  }
}

CUPRIC_NUMBER T wrapping_pow(T a, unsigned exponent) {
  return repeated(a, exponent, T(1), [](T x, T y) { return wrapping_mul(x, y); });
}

CUPRIC_NUMBER bool pow_overflows(T a, unsigned exponent) {
  bool overflows = false;
  repeated(a, exponent, T(1), [&](T x, T y) { return overflows |= mul_overflows(x, y), wrapping_mul(x, y); });
  return overflows;
}

CUPRIC_NUMBER T powi(T a, int exponent) {
  T product = repeated(a, unsigned_abs(exponent), T(1), [](T x, T y) { return x * y; });
  return exponent < 0 ? 1 / product : product;
}

CUPRIC_NUMBER T rem_euclid(T a, T b) {
  if constexpr (IsInteger<T>::value) return is_negative<T>(a % b) ? wide<T>(a % b) + unsigned_abs(b) : a % b;
  else return fmod(a, b) < 0 ? fmod(a, b) + fabs(b) : fmod(a, b);
}

CUPRIC_NUMBER T div_euclid(T a, T b) {
  if constexpr (IsInteger<T>::value) return a / b + (!is_negative<T>(a % b) ? 0 : b > 0 ? -1 : 1);
  else return fmod(a, b) < 0 ? trunc(a / b) + (b > 0 ? -1 : 1) : trunc(a / b);
}

CUPRIC_NUMBER unsigned count_ones(T a) { return sizeof(T) == 8 ? __popcll(bits(a)) : __popc(bits(a)); }
CUPRIC_NUMBER unsigned leading_zeros(T a) { return sizeof(T) == 8 ? __clzll(bits(a)) : __clz(bits(a)) + width<T> - 32; }
CUPRIC_NUMBER unsigned trailing_zeros(T a) { return count_ones<T>(~wide(a) & (wide(a) - 1)); }
CUPRIC_NUMBER unsigned ilog2(T a) { return width<T> - 1 - leading_zeros(a); }
CUPRIC_NUMBER T reverse_bits(T a) { return __brevll(bits(a)) >> (64 - width<T>); }

CUPRIC_NUMBER T rotate_left(T a, unsigned count) {
  return bits(a) << count % width<T> | bits(a) >> (0 - count) % width<T>;
}

CUPRIC_NUMBER T swap_bytes(T a) {
  decltype(bits(a)) swapped = 0;
  for (unsigned at = 0; at < width<T>; at += 8) swapped = swapped << 8 | (bits(a) >> at & 255);
  return swapped;
}

// The root of the nearest double is at most one too large.
CUPRIC_NUMBER T isqrt(T a) {
  const Size root = fmin(sqrt(double(a)), 4294967295.0);
  return root - (root * root > Size(a));
}

// Whether an integer that was converted from a number has that number's value, apart from any
// fraction.
template <class T, class From> CUPRIC_INLINE bool holds(T converted, From value) {
  if constexpr (IsInteger<From>::value) return From(converted) == value && is_negative(converted) == is_negative(value);
  else return trunc(+value) >= double(lowest<T>) && trunc(+value) < 2 * double(highest<T> / 2 + 1);
}

CUPRIC_NUMBER unsigned ilog10(T a) {
  unsigned digits = 0;
  for (; a >= 10; a /= 10) ++digits;
  return digits;
}

// How many of `len` items `step_by` gives. Many such loops run once, and then need no division.
CUPRIC_INLINE Size count_steps(Size len, Size step) { return len == 0 ? 0 : len <= step ? 1 : (len - 1) / step + 1; }

// `total_cmp`, as -1, 0 or 1. Flipping a negative float's other bits makes floats order as integers do.
template <class T, class U> CUPRIC_INLINE signed char total_order(T a, U b) {
  const auto key = [](T x) {
    long long bits;
    if constexpr (sizeof(T) == 8) bits = reinterpret<long long>(x);
    else bits = reinterpret<int>(x);
    return bits < 0 ? bits ^ highest<long long> : bits;
  };
  return (key(a) > key(T(b))) - (key(a) < key(T(b)));
}

// Tells the compiler a fact, with which it can drop checks.
CUPRIC_INLINE bool assume(bool fact) {
#ifdef CUPRIC_ON_CPU
  if (!fact) __builtin_unreachable();
#else
  __builtin_assume(fact);
#endif
  return true;
}

CUPRIC_INLINE bool is_normal(double a) { return isfinite(a) && fabs(a) >= 0x1p-1022; }
CUPRIC_INLINE bool is_normal(float a) { return isfinite(a) && fabs(a) >= 0x1p-126f; }
CUPRIC_INLINE bool is_normal(bfloat16 a) { return is_normal(float(a)); }
CUPRIC_INLINE bool is_normal(float16 a) { return isfinite(float(a)) && fabs(float(a)) >= 0x1p-14f; }

}  // namespace cupric::rust
