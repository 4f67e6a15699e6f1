// sin, cos and tan. CUDA's float versions inline their code for huge angles at every use, which
// triples the time to compile a kernel. The versions here share one copy. This header keeps to C++11.
#pragma once
#include <cupric/base.cuh>

namespace cupric {

// A reduced angle: a number of quarter turns, of which only the low two bits count, and a remainder of
// at most 0.79 radians.
struct Angle {
  int quarters;
  float rest;
};

// Payne and Hanek's reduction, to a fraction of a turn in 64 bits. It needs |x| >= 2^-7.
static __device__ __noinline__ Angle huge_angle(float x) {
  typedef unsigned long long Word;
  // These words are 32 zeros and then the bits of 2 / pi. Bits before `start` would add only whole turns.
  const Word w0 = 0xa2f9836e, w1 = 0x4e441529fc2757d1, w2 = 0xf534ddc0db629599, w3 = 0x3c439041fe5163ab;
  const unsigned bits = reinterpret<unsigned>(x), start = (bits >> 23 & 255) - 120, shift = start % 64;
  const Word first = start < 64 ? w0 : start < 128 ? w1 : w2;
  const Word second = start < 64 ? w1 : start < 128 ? w2 : w3, third = start < 64 ? w2 : w3;
  const Word high = first << shift | second >> 1 >> (63 - shift);
  const Word low = (second << shift | third >> 1 >> (63 - shift)) >> 32;
  const Word digits = (bits & 0x7fffff) | 0x800000, size = high * digits + (low * digits >> 32);
  const Word turn = x < 0 ? 0 - size : size;
  const double radians = (long long)(turn << 2) * (1.5707963267948966 / 18446744073709551616.0);
  // An infinity gives NaN.
  return {int((turn + (1ull << 61)) >> 62), ::fma(x, 0.0f, float(radians))};
}

CUPRIC_INLINE Angle angle_of(float x) {
  // Adding 1.5 * 2^23 rounds to a whole number, and leaves it in the last bits.
  const float shifted = ::fma(x, 0.636619772f, 12582912.0f), count = shifted - 12582912.0f;
  // The three parts of pi / 2 have one sign, so that a zero keeps its own.
  const float rest = ::fma(count, -5.39030253e-15f, ::fma(count, -7.54978942e-8f, ::fma(count, -1.57079625f, x)));
  Angle angle = {reinterpret<int>(shifted), rest};
  if (::fabs(x) > 1e5f) angle = huge_angle(x);
  return angle;
}

// The sine, from a minimax polynomial for the sine or the cosine of the rest.
CUPRIC_INLINE float wave(int quarters, float rest) {
  const bool is_odd = quarters & 1;
  const float square = rest * rest, lead = is_odd ? 1 : rest;
  float sum = is_odd ? ::fma(square, 2.44312014e-5f, -1.38873036e-3f) : -1.95078464e-4f;
  sum = ::fma(sum, square, is_odd ? 4.16666456e-2f : 8.33210628e-3f);
  sum = ::fma(sum, square, is_odd ? -0.5f : -0.166666538f);
  sum = ::fma(sum, ::fma(square, lead, 0.0f), lead);
  return quarters & 2 ? -sum : sum;
}

CUPRIC_INLINE float sin_of(Angle a) { return wave(a.quarters, a.rest); }
CUPRIC_INLINE float cos_of(Angle a) { return wave(a.quarters + 1, a.rest); }

CUPRIC_INLINE float tan_of(Angle a) {
  const float sine = wave(0, a.rest), cosine = wave(1, a.rest);
  return (a.quarters & 1 ? -cosine : sine) / (a.quarters & 1 ? sine : cosine);
}

template <class T> CUPRIC_INLINE T sin_of(T x) { return ::sin(x); }
template <class T> CUPRIC_INLINE T cos_of(T x) { return ::cos(x); }
template <class T> CUPRIC_INLINE T tan_of(T x) { return ::tan(x); }

// The CPU device has its own in cpu/float_math.h, since a host may lack fused multiply-add.
#ifndef CUPRIC_ON_CPU
CUPRIC_INLINE float sin_of(float x) { return sin_of(angle_of(x)); }
CUPRIC_INLINE float cos_of(float x) { return cos_of(angle_of(x)); }
CUPRIC_INLINE float tan_of(float x) { return tan_of(angle_of(x)); }
#endif

}  // namespace cupric
