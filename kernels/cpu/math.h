// The math that generated kernels use, on the compiler's builtins: <cmath> alone would
// quadruple the time to compile one.
#pragma once
#include <cpu/double_math.h>

#define CUPRIC_IF_BUILTIN(T) typename cupric::Enable<cupric::IsBuiltin<T>::value>::type = 0

#define CUPRIC_UNARY_FROM(name, of_float, of_double) \
  CUPRIC_INLINE float name##f(float x) { return of_float(x); } \
  CUPRIC_INLINE float name(float x) { return of_float(x); } \
  CUPRIC_INLINE double name(double x) { return of_double(x); } \
  template <class T, CUPRIC_IF_BUILTIN(T)> inline double name(T x) { return of_double(double(x)); }
#define CUPRIC_UNARY(name) CUPRIC_UNARY_FROM(name, __builtin_##name##f, __builtin_##name)
#define CUPRIC_ELEMENTARY(name) CUPRIC_UNARY_FROM(name, cupric_float::narrow<cupric_float::name>, __builtin_##name)
#define CUPRIC_COMMON(name) CUPRIC_UNARY_FROM(name, cupric_float::narrow<cupric_float::name>, cupric_double::name)
#define CUPRIC_ROUNDING(name) CUPRIC_UNARY_FROM(name, cupric_float::name, cupric_float::name)

// Declares a libm function that clang has no builtin for. It gets a new name, as our overloads have its own.
#define CUPRIC_LIBM(Result, name, ...) extern "C" Result cupric_libm_##name(__VA_ARGS__) asm(#name) __attribute__((const));
#define CUPRIC_UNARY_IN_LIBM(name) \
  CUPRIC_LIBM(float, name##f, float) CUPRIC_LIBM(double, name, double) \
  CUPRIC_UNARY_FROM(name, cupric_libm_##name##f, cupric_libm_##name)

#define CUPRIC_BINARY(name) CUPRIC_BINARY_FROM(name, __builtin_##name##f)
#define CUPRIC_ELEMENTARY_BINARY(name) CUPRIC_BINARY_FROM(name, cupric_float::narrow<cupric_float::name>)
#define CUPRIC_BINARY_FROM(name, of_floats) \
  CUPRIC_INLINE float name##f(float a, float b) { return of_floats(a, b); } \
  CUPRIC_INLINE float name(float a, float b) { return of_floats(a, b); } \
  inline double name(double a, double b) { return __builtin_##name(a, b); } \
  template <class A, class B, CUPRIC_IF_BUILTIN(A), CUPRIC_IF_BUILTIN(B)> \
  inline double name(A a, B b) { return __builtin_##name(a, b); }

#define CUPRIC_PREDICATE(name) \
  inline bool name(float x) { return __builtin_##name(x); } \
  inline bool name(double x) { return __builtin_##name(x); }

CUPRIC_UNARY(fabs) CUPRIC_UNARY(sqrt) CUPRIC_ELEMENTARY(cbrt)
CUPRIC_COMMON(exp) CUPRIC_ELEMENTARY(exp2) CUPRIC_ELEMENTARY(expm1)
CUPRIC_COMMON(log) CUPRIC_ELEMENTARY(log2) CUPRIC_ELEMENTARY(log10) CUPRIC_ELEMENTARY(log1p)
CUPRIC_ELEMENTARY(sin) CUPRIC_ELEMENTARY(cos) CUPRIC_ELEMENTARY(tan)
CUPRIC_ELEMENTARY(asin) CUPRIC_ELEMENTARY(acos) CUPRIC_ELEMENTARY(atan)
CUPRIC_ELEMENTARY(sinh) CUPRIC_ELEMENTARY(cosh) CUPRIC_COMMON(tanh)
CUPRIC_ELEMENTARY(asinh) CUPRIC_ELEMENTARY(acosh) CUPRIC_ELEMENTARY(atanh)
CUPRIC_UNARY(erf) CUPRIC_UNARY(erfc)
CUPRIC_ROUNDING(floor) CUPRIC_ROUNDING(ceil) CUPRIC_ROUNDING(trunc) CUPRIC_UNARY(rint)
CUPRIC_ELEMENTARY_BINARY(pow) CUPRIC_ELEMENTARY_BINARY(hypot) CUPRIC_ELEMENTARY_BINARY(atan2) CUPRIC_BINARY(fmod)
CUPRIC_BINARY(copysign) CUPRIC_BINARY(fmin) CUPRIC_BINARY(fmax)
CUPRIC_PREDICATE(isnan) CUPRIC_PREDICATE(isinf) CUPRIC_PREDICATE(isfinite)

// g++ 12 crashes when it vectorises its own signbit.
inline bool signbit(float x) { return cupric::reinterpret<int>(x) < 0; }
inline bool signbit(double x) { return cupric::reinterpret<long long>(x) < 0; }

inline float fma(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
inline double fma(double a, double b, double c) { return __builtin_fma(a, b, c); }
CUPRIC_INLINE float ldexp(float x, int power) { return cupric_float::ldexp(x, power); }
CUPRIC_INLINE double ldexp(double x, int power) { return cupric_double::ldexp(x, power); }
CUPRIC_INLINE float frexp(float x, int* power) { return cupric_float::frexp(x, power); }
inline double frexp(double x, int* power) { return __builtin_frexp(x, power); }

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }

inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return (unsigned __int128)a * b >> 64;
}

inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return ((unsigned long long)high << 32 | low) >> shift % 32;
}
