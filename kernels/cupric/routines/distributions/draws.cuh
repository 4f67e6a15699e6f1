// The random numbers of one element, for the distributions that may need any number of them.
#pragma once
#include <cupric/math/constants.cuh>
#include <cupric/math/trigonometry.cuh>
#include <rust/random.cuh>

namespace cupric {

// The CPU device's `log` and `exp` are made for loops that vectorise. In a loop that rejects draws, libm's are faster.
#ifdef CUPRIC_ON_CPU
CUPRIC_INLINE float lone_log(float x) { return __builtin_logf(x); }
CUPRIC_INLINE double lone_log(double x) { return __builtin_log(x); }
CUPRIC_INLINE float lone_exp(float x) { return __builtin_expf(x); }
CUPRIC_INLINE double lone_exp(double x) { return __builtin_exp(x); }
#else
template <class T> CUPRIC_INLINE T lone_log(T x) { return log(x); }
template <class T> CUPRIC_INLINE T lone_exp(T x) { return exp(x); }
#endif

// Each element has 2^16 Philox blocks of its own. A sampler calls `next_block` wherever it needs one, so the
// compiler always knows how many words are left.
struct Draws {
  rust::Rng rng;

  CUPRIC_INLINE Draws(rust::Size position, rust::Size seed, rust::Size subsequence) : rng{seed, subsequence, position << 16} {}

  CUPRIC_INLINE void next_block() { rng.refill(); }

  // Uniform on (0, 1]. It takes one word for a float, and two for a double. Near 0 it keeps all their bits, since
  // logarithms make tails out of those.
  template <class T> CUPRIC_INLINE T positive() {
    if constexpr (sizeof(T) == 4) return coarse<T>();
    else return fma(double(rng.next_u64()), 0x1p-64, 0x1p-65);
  }

  // Uniform on (-0.5, 0.5), and never 0.
  template <class T> CUPRIC_INLINE T centred() {
    if constexpr (sizeof(T) == 4) return (int(rng.next_u32()) >> 8 | 1) * 0x1p-24f;
    else return ((long long)rng.next_u64() >> 11 | 1) * 0x1p-53;
  }

  // Uniform on (0, 1], from one word. That is enough to accept or reject a draw.
  template <class T> CUPRIC_INLINE T coarse() { return fma(T(rng.next_u32()), T(0x1p-32), T(0x1p-33)); }

  // The two uniform numbers of the Box-Muller method: a `positive` for the radius, and a word for the angle.
  template <class T> struct Normal {
    T size;
    int angle;

    static constexpr double radians_per_unit = 0x1p-32 * 3.14159265358979323846;

    CUPRIC_INLINE T value() const { return sqrt(-2 * lone_log(size)) * sin_of(T(angle | 1) * T(radians_per_unit)); }

    // Within about 1e-6 of the value, unless that is near 0.
    CUPRIC_INLINE float rough() const {
#ifndef CUPRIC_ON_CPU
      if constexpr (sizeof(T) == 8) {
        const float square = fmaxf(-2 * __logf(float(size)), 1e-30f);
        return square * rsqrtf(square) * __sinf(float(angle | 1) * float(radians_per_unit));
      }
#endif
      return value();
    }
  };

  template <class T> CUPRIC_INLINE Normal<T> unfinished_normal() { return {positive<T>(), int(rng.next_u32())}; }
  template <class T> CUPRIC_INLINE T normal() { return unfinished_normal<T>().value(); }
};

}  // namespace cupric
