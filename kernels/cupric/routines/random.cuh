// The distributions of src/routines/random. Each element jumps to its own position in a Philox
// subsequence, so its value does not depend on the thread that computes it. `Place` is always
// (position, seed, subsequence). The elements of a vector that use one block of words share the work
// of making it, since the compiler merges equal code that has no branches.
#pragma once
#include <rust/random.cuh>

namespace cupric {

// The generator after `position` draws of 1, 2 or 4 words each, for one more such draw.
template <int Words> CUPRIC_INLINE rust::Rng rng_at(rust::Size position, rust::Size seed, rust::Size subsequence) {
  rust::Rng rng = rust::Rng::start(seed, subsequence);
  rng.blocks = position / (4 / Words);
  rng.refill();
  // Skip the used words by selecting, since an index known only at run time would move the words
  // out of registers.
  const unsigned used = unsigned(position) * Words;
  if (used & 2) rng.words[0] = rng.words[2], rng.words[1] = rng.words[3];
  if (used & 1) rng.words[0] = rng.words[1];
  return rng;
}

template <class T, class... Place> CUPRIC_INLINE T random_bits(Place... place) {
  if constexpr (sizeof(T) == 8) return rng_at<2>(place...).next_u64();
  else if constexpr (Kind<T>::value == 'b') return rng_at<1>(place...).next_u32() & 1;
  else return rng_at<1>(place...).next_u32();
}

template <class T, class... Place> CUPRIC_INLINE T random_uniform(Place... place) {
  if constexpr (sizeof(T) == 8) {
    return rng_at<2>(place...).uniform_f64();
  } else if constexpr (sizeof(T) == 4) {
    return rng_at<1>(place...).uniform_f32();
  } else {
    // Only as many bits as a half holds, or it could round up to 1.
    constexpr int digits = IsSame<T, float16>::value ? 11 : 8;
    return T((rng_at<1>(place...).next_u32() >> (32 - digits)) * (1.0f / (1 << digits)));
  }
}

template <class T, class... Place> CUPRIC_INLINE T random_normal(Place... place) {
  if constexpr (sizeof(T) == 8) return rng_at<4>(place...).normal_f64();
  else return T(rng_at<2>(place...).normal_f32());
}

template <class T, class... Place> CUPRIC_INLINE T random_exponential(Place... place) {
  return 0 - rust::library_log(1 - random_uniform<T>(place...));
}

// The upper 64 bits of a product. A host's vectors multiply only halves of such numbers.
CUPRIC_INLINE rust::Size upper_half(rust::Size a, rust::Size b) {
#ifdef CUPRIC_ON_CPU
  const auto product = [](unsigned x, unsigned y) { return rust::Size(x) * y; };
  const rust::Size middle = product(a >> 32, b) + (product(a, b) >> 32);
  return product(a >> 32, b >> 32) + (middle >> 32) + ((product(a, b >> 32) + unsigned(middle)) >> 32);
#else
  return __umul64hi(a, b);
#endif
}

// A uniform integer among the `count` from `low` on: `low` plus the whole part of `count` times a
// random 128-bit fraction.
template <class T>
CUPRIC_INLINE T random_integer(long long position, rust::Size seed, rust::Size subsequence, rust::Size low, rust::Size count) {
  rust::Rng rng = rng_at<4>(position, seed, subsequence);
  const rust::Size fine = upper_half(rng.next_u64(), count), coarse = rng.next_u64();
  const bool carries = coarse * count + fine < fine;
  return T(low + upper_half(coarse, count) + carries);
}

// The rest is for `Generator::fast`.

// The same from a 64-bit fraction, for a `count` of at most 2^32.
template <class T>
CUPRIC_INLINE T random_narrow_integer(long long position, rust::Size seed, rust::Size subsequence, rust::Size low, rust::Size count) {
  return T(low + upper_half(rng_at<2>(position, seed, subsequence).next_u64(), count));
}

// The logarithm of a normal number, without the branches of the library's. With x = m * 2^e, it is
// e log(2) + log(m). Subtracting the bits of the square root of 1/2 leaves the e that brings m nearest to 1.
CUPRIC_INLINE float plain_log(float x) {
  const int bits = reinterpret<int>(x), scaled_e = (bits - 0x3f3504f3) & ~0x7fffff;
  const float f = reinterpret<float>(bits - scaled_e) - 1;
  // A minimax fit of (log(1 + f) - f) / f^2, which gives the logarithm within a relative 3.5e-8.
  float fit = fma(0.0873486176f, f, -0.143075466f);
  fit = fma(fma(fma(fit, f, 0.149179786f), f, -0.165705055f), f, 0.199620709f);
  fit = fma(fma(fma(fit, f, -0.250017554f), f, 0.333339512f), f, -0.499999911f);
  return fma(float(scaled_e), 0.69314718056f * 0x1p-23f, fma(fit * f, f, f));
}

// Here log(m) is 2 (s + s^3 / 3 + s^5 / 5 + ...), with s = (m - 1) / (m + 1).
CUPRIC_INLINE double plain_log(double x) {
  const long long bits = reinterpret<long long>(x);
  const int e = (int(bits >> 32) - 0x3fe6a09e) >> 20;
  const double m = reinterpret<double>(bits - e * (1ll << 52)), s = (m - 1) / (m + 1);
  double series = 2.0 / 19;
  CUPRIC_UNROLL
  for (int k = 17; k > 0; k -= 2) series = fma(series, s * s, 2.0 / k);
  return fma(double(e), 0.69314718055994530942, s * series);
}

template <class T, class... Place> CUPRIC_INLINE T random_plain_exponential(Place... place) {
  return 0 - plain_log(1 - random_uniform<T>(place...));
}

// Taylor's series for cos(x) if `Odd` is 0, and for sin(x) / x if it is 1, up to |x| = pi / 4.
template <int Odd, int Power = 0, class T> CUPRIC_INLINE T taylor_series(T square, double coefficient = 1) {
  if constexpr (Power == (sizeof(T) == 4 ? 8 : 16)) {
    return T(coefficient);
  } else {
    const double next = -coefficient / ((Power + Odd + 1) * (Power + Odd + 2));
    return fma(taylor_series<Odd, Power + 2>(square, next), square, T(coefficient));
  }
}

// The rounded square root of 0 or of a normal number, without the branch for the others.
template <class T> CUPRIC_INLINE T plain_sqrt(T x) {
#ifndef CUPRIC_ON_CPU
  if constexpr (sizeof(T) == 4) {
    float inverse;
    asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(fmaxf(x, 0x1p-100f)));
    const float guess = x * inverse;
    return fma(fma(-guess, guess, x), 0.5f * inverse, guess);
  }
#endif
  return sqrt(x);
}

// The Box-Muller method gives two independent values, which go to neighbouring elements. The first
// draw gives the radius. The second gives an angle within a quarter turn, and its unused low bits
// pick the quarter.
template <class T> CUPRIC_INLINE T random_paired_normal(rust::Size position, rust::Size seed, rust::Size subsequence) {
  if constexpr (sizeof(T) == 2) {
    return T(random_paired_normal<float>(position, seed, subsequence));
  } else {
    rust::Rng rng = rng_at<sizeof(T) / 2>(position / 2, seed, subsequence);
    const auto uniform = [&]() CUPRIC_INLINED {
      if constexpr (sizeof(T) == 4) return rng.uniform_f32();
      else return rng.uniform_f64();
    };
    const T length = plain_sqrt(fma(T(-2), plain_log(1 - uniform()), T(0)));
    const unsigned quarter = rng.words[0];
    const T radius = quarter & 2 ? -length : length;
    const T angle = (uniform() - T(0.5)) * T(1.57079632679489661923);
    const T cosine = taylor_series<0>(angle * angle), sine = angle * taylor_series<1>(angle * angle);
    const T x = quarter & 1 ? -sine : cosine, y = quarter & 1 ? cosine : sine;
    return radius * (position % 2 == 0 ? x : y);
  }
}

}  // namespace cupric
