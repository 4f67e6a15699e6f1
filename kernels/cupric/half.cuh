// The 16-bit floats. They only store values: arithmetic is done in float, and is rounded when stored.
#pragma once
#include <cupric/base.cuh>

namespace cupric {

// Narrows a double so that rounding the float again, to 16 bits, equals rounding `value` once.
CUPRIC_INLINE float round_to_odd(double value) {
  float nearest = float(value);
  if (nearest == value || value != value) return nearest;
  unsigned overshot = fabs(double(nearest)) > fabs(value);
  return reinterpret<float>((reinterpret<unsigned>(nearest) - overshot) | 1);
}

// Drops the low `count` bits, rounding to nearest with ties to even.
CUPRIC_INLINE unsigned round_off(unsigned bits, int count) {
  return (bits + (1u << (count - 1)) - 1 + (bits >> count & 1)) >> count;
}

struct Binary16 {
  typedef ::__half Toolkit;

  static CUPRIC_INLINE float widen(unsigned short bits) {
#ifndef CUPRIC_ON_CPU
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
#else
    // Both conversions use masks, since g++ vectorises neither a branch nor the host's own instruction.
    const int size = bits & 0x7fff, is_subnormal = -(size < 0x400);
    const int normal = (size << 13) + (size < 0x7c00 ? 112 << 23 : 224 << 23), small = reinterpret<int>(size * 0x1p-24f);
    return reinterpret<float>(unsigned(bits & 0x8000) << 16 | (small & is_subnormal) | (normal & ~is_subnormal));
#endif
  }

  static CUPRIC_INLINE unsigned short narrow(float value) {
#ifndef CUPRIC_ON_CPU
    unsigned short bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
#else
    const int size = reinterpret<int>(value) & 0x7fffffff, is_subnormal = -(size < 113 << 23);
    const int rounded = round_off(size - (112 << 23), 13), nan = 0x7e00 | (size >> 13 & 0x3ff);
    const int normal = size > 0x7f800000 ? nan : rounded < 0x7c00 ? rounded : 0x7c00;
    // Just above 0.5, floats are as far apart as subnormal halves are, so adding 0.5 does the rounding.
    const int small = reinterpret<int>(reinterpret<float>(size) + 0.5f) - 0x3f000000;
    return (reinterpret<unsigned>(value) >> 16 & 0x8000) | (small & is_subnormal) | (normal & ~is_subnormal);
#endif
  }
};

struct Brain16 {
  typedef ::__nv_bfloat16 Toolkit;

  static CUPRIC_INLINE float widen(unsigned short bits) {
    return reinterpret<float>(unsigned(bits) << 16);
  }

  static CUPRIC_INLINE unsigned short narrow(float value) {
#if __CUDA_ARCH__ >= 800
    unsigned short bits;
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
#else
    return value != value ? 0x7fc0 : round_off(reinterpret<unsigned>(value), 16);
#endif
  }
};

template <class Format> struct Half {
#ifdef CUPRIC_ON_CPU
  // Otherwise g++ 12 keeps a `const` half in memory, and vectorises no loop that has one.
  mutable
#endif
  unsigned short bits;

  Half() = default;
  CUPRIC_INLINE Half(float value) : bits(Format::narrow(value)) {}
  CUPRIC_INLINE Half(double value) : Half(round_to_odd(value)) {}
  template <class T, typename Enable<IsInteger<T>::value>::type = 0>
  CUPRIC_INLINE Half(T value) : Half(float(value)) {}
  template <class Other> CUPRIC_INLINE Half(Half<Other> value) : Half(float(value)) {}
  template <class T, typename Enable<IsSame<T, typename Format::Toolkit>::value, char>::type = 0>
  CUPRIC_INLINE Half(const T& value) : Half(float(value)) {}

  CUPRIC_INLINE operator float() const { return Format::widen(bits); }
  template <class T, typename Enable<IsSame<T, typename Format::Toolkit>::value>::type = 0>
  CUPRIC_INLINE operator T() const { return T(Format::widen(bits)); }

  CUPRIC_INLINE Half& operator+=(float other) { return *this = float(*this) + other; }
  CUPRIC_INLINE Half& operator-=(float other) { return *this = float(*this) - other; }
  CUPRIC_INLINE Half& operator*=(float other) { return *this = float(*this) * other; }
  CUPRIC_INLINE Half& operator/=(float other) { return *this = float(*this) / other; }
};

typedef Half<Binary16> float16;
typedef Half<Brain16> bfloat16;
CUPRIC_KIND(float16, 'f')
CUPRIC_KIND(bfloat16, 'E')

}  // namespace cupric
