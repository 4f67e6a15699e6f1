// The rest of what CUDA C has without any header, for sources that users wrote.
#pragma once
#include <cpu/cooperation.h>
#include <cpu/grid.h>
#include <cpu/rounding.h>
#include <cpu/special.h>
#include <cpu/textures.h>
#include <cupric/math/arithmetic.cuh>

#define NULL 0
#ifndef __clang__
#define __builtin_assume(condition) void(sizeof(condition))
#endif

extern "C" int printf(const char*, ...);
extern "C" void* memcpy(void*, const void*, size_t);
extern "C" void* memset(void*, int, size_t);
extern "C" void* malloc(size_t);
extern "C" void free(void*);

#define CUPRIC_PAIR_AND_QUAD(name, T) \
  struct name##1 { T x; }; \
  inline name##1 make_##name##1(T x) { return {x}; } \
  struct alignas(2 * sizeof(T)) name##2 { T x, y; }; \
  struct alignas(sizeof(T) < 8 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; }; \
  inline name##2 make_##name##2(T x, T y) { return {x, y}; } \
  inline name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; } \
  inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
#define CUPRIC_VECTORS(name, T) struct name##3 { T x, y, z; }; CUPRIC_PAIR_AND_QUAD(name, T)

CUPRIC_VECTORS(char, signed char) CUPRIC_VECTORS(uchar, unsigned char)
CUPRIC_VECTORS(short, short) CUPRIC_VECTORS(ushort, unsigned short)
CUPRIC_VECTORS(int, int) CUPRIC_PAIR_AND_QUAD(uint, unsigned)
CUPRIC_VECTORS(long, long) CUPRIC_VECTORS(ulong, unsigned long)
CUPRIC_VECTORS(longlong, long long) CUPRIC_VECTORS(ulonglong, unsigned long long)
CUPRIC_VECTORS(float, float) CUPRIC_VECTORS(double, double)

CUPRIC_UNARY(round) CUPRIC_UNARY(nearbyint) CUPRIC_UNARY(logb) CUPRIC_UNARY_IN_LIBM(exp10)
CUPRIC_BINARY(remainder) CUPRIC_BINARY(fdim) CUPRIC_BINARY(nextafter)

CUPRIC_DERIVED(rsqrt, 1 / sqrt(x))
CUPRIC_DERIVED(rcbrt, 1 / cbrt(x))
CUPRIC_DERIVED_EACH(cospi, sinpi(0.5 - fmod(fabs(x), 2.0)), cupric_special::float_cos_pi(x))

#define CUPRIC_FOR_PRECISION(T, suffix) \
  inline void sincos##suffix(T x, T* sine, T* cosine) { *sine = sin(x), *cosine = cos(x); } \
  inline void sincospi##suffix(T x, T* sine, T* cosine) { *sine = sinpi(x), *cosine = cospi(x); } \
  inline T modf##suffix(T x, T* whole) { return __builtin_modf##suffix(x, whole); } \
  inline T nan##suffix(const char*) { return __builtin_nan##suffix(""); } \
  inline T norm3d##suffix(T x, T y, T z) { return hypot(hypot(x, y), z); } \
  inline T rnorm3d##suffix(T x, T y, T z) { return 1 / norm3d##suffix(x, y, z); } \
  inline T norm4d##suffix(T x, T y, T z, T w) { return hypot(hypot(x, y), hypot(z, w)); } \
  inline T rnorm4d##suffix(T x, T y, T z, T w) { return 1 / norm4d##suffix(x, y, z, w); } \
  inline T rhypot##suffix(T x, T y) { return 1 / hypot(x, y); } \
  inline T remquo##suffix(T x, T y, int* quotient) { return __builtin_remquo##suffix(x, y, quotient); } \
  inline T scalbn##suffix(T x, int power) { return ldexp(x, power); } \
  inline T scalbln##suffix(T x, long power) { return __builtin_scalbln##suffix(x, power); } \
  inline int ilogb##suffix(T x) { return __builtin_ilogb##suffix(x); } \
  inline long lrint##suffix(T x) { return cupric::convert<long>(rint(x)); } \
  inline long lround##suffix(T x) { return cupric::convert<long>(round(x)); } \
  inline long long llrint##suffix(T x) { return lrint##suffix(x); } \
  inline long long llround##suffix(T x) { return lround##suffix(x); } \
  inline T abs(T x) { return fabs(x); } \
  inline T min(T a, T b) { return fmin(a, b); } \
  inline T max(T a, T b) { return fmax(a, b); }
CUPRIC_FOR_PRECISION(float, f)
CUPRIC_FOR_PRECISION(double, )

inline void sincos(float x, float* sine, float* cosine) { sincosf(x, sine, cosine); }
inline void sincospi(float x, float* sine, float* cosine) { sincospif(x, sine, cosine); }
inline float modf(float x, float* whole) { return modff(x, whole); }
inline float remquo(float x, float y, int* quotient) { return remquof(x, y, quotient); }
inline float scalbn(float x, int power) { return scalbnf(x, power); }
inline float fmaf(float a, float b, float c) { return fma(a, b, c); }
inline float frexpf(float x, int* power) { return frexp(x, power); }
inline float ldexpf(float x, int power) { return ldexp(x, power); }
inline float pow(float x, int power) { return powf(x, power); }
inline int abs(int x) { return x < 0 ? -x : x; }
inline long abs(long x) { return x < 0 ? -x : x; }
inline long long abs(long long x) { return x < 0 ? -x : x; }
inline long labs(long x) { return abs(x); }
inline long long llabs(long long x) { return abs(x); }

// min and max are not templates, so that overloads in a user's source are resolved as on a GPU.
#define CUPRIC_MIN_MAX(A, B, Common) \
  inline Common min(A a, B b) { return (Common)b < (Common)a || a != a ? b : a; } \
  inline Common max(A a, B b) { return (Common)b > (Common)a || a != a ? b : a; }
#define CUPRIC_MIN_MAX_SIGNS(T) \
  CUPRIC_MIN_MAX(T, T, T) CUPRIC_MIN_MAX(unsigned T, unsigned T, unsigned T) \
  CUPRIC_MIN_MAX(T, unsigned T, unsigned T) CUPRIC_MIN_MAX(unsigned T, T, unsigned T)
CUPRIC_MIN_MAX_SIGNS(int) CUPRIC_MIN_MAX_SIGNS(long) CUPRIC_MIN_MAX_SIGNS(long long)
CUPRIC_MIN_MAX(float, double, double) CUPRIC_MIN_MAX(double, float, double)

// The approximate intrinsics are exact here.
#define __expf expf
#define __exp10f exp10f
#define __logf logf
#define __log2f log2f
#define __log10f log10f
#define __sinf sinf
#define __cosf cosf
#define __tanf tanf
#define __tanhf tanhf
#define __powf powf
#define __sincosf sincosf
#define __fsqrt_rn sqrtf
#define __frsqrt_rn rsqrtf
#define __fmaf_rn fmaf
#define __fdividef __fdiv_rn
#define fdividef __fdiv_rn

#define CUPRIC_CONVERSIONS(T, name, Integer) \
  inline Integer __##T##2##name##_rn(T x) { return cupric::convert<Integer>(rint(x)); } \
  inline Integer __##T##2##name##_rz(T x) { return cupric::convert<Integer>(x); } \
  inline Integer __##T##2##name##_rd(T x) { return cupric::convert<Integer>(floor(x)); } \
  inline Integer __##T##2##name##_ru(T x) { return cupric::convert<Integer>(ceil(x)); } \
  inline T __##name##2##T##_rn(Integer x) { return x; }

#define CUPRIC_ROUNDED(T, letter) \
  inline T __##letter##add_rn(T a, T b) { return a + b; } \
  inline T __##letter##sub_rn(T a, T b) { return a - b; } \
  inline T __##letter##mul_rn(T a, T b) { return a * b; } \
  inline T __##letter##div_rn(T a, T b) { return a / b; } \
  inline T __##letter##rcp_rn(T x) { return 1 / x; } \
  CUPRIC_CONVERSIONS(T, int, int) CUPRIC_CONVERSIONS(T, uint, unsigned) \
  CUPRIC_CONVERSIONS(T, ll, long long) CUPRIC_CONVERSIONS(T, ull, unsigned long long)
CUPRIC_ROUNDED(float, f)
CUPRIC_ROUNDED(double, d)

inline double __fma_rn(double a, double b, double c) { return fma(a, b, c); }
inline double __dsqrt_rn(double x) { return sqrt(x); }
inline float __double2float_rn(double x) { return x; }
inline float __saturatef(float x) { return fminf(fmaxf(x, 0), 1); }

#define CUPRIC_SAME_BITS(real, name, Integer) \
  inline Integer __##real##_as_##name(real x) { return cupric::reinterpret<Integer>(x); } \
  inline real __##name##_as_##real(Integer x) { return cupric::reinterpret<real>(x); }
CUPRIC_SAME_BITS(float, int, int)
CUPRIC_SAME_BITS(float, uint, unsigned)
CUPRIC_SAME_BITS(double, longlong, long long)

inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
inline int __mul24(int a, int b) { return (a << 8 >> 8) * (b << 8 >> 8); }
inline unsigned __umul24(unsigned a, unsigned b) { return (a & 0xffffff) * (b & 0xffffff); }
inline unsigned __sad(int a, int b, unsigned sum) { return sum + (a > b ? a - b : b - a); }
inline unsigned umin(unsigned a, unsigned b) { return min(a, b); }
inline unsigned umax(unsigned a, unsigned b) { return max(a, b); }
inline int __double2hiint(double x) { return __double_as_longlong(x) >> 32; }
inline int __double2loint(double x) { return __double_as_longlong(x); }
inline double __hiloint2double(int high, int low) { return __longlong_as_double((long long)high << 32 | unsigned(low)); }
inline void __nanosleep(unsigned) {}
inline int __mulhi(int a, int b) { return (long long)a * b >> 32; }
inline long long __mul64hi(long long a, long long b) { return (__int128)a * b >> 64; }
inline unsigned __usad(unsigned a, unsigned b, unsigned sum) { return sum + (a > b ? a - b : b - a); }
inline long long llmin(long long a, long long b) { return min(a, b); }
inline long long llmax(long long a, long long b) { return max(a, b); }
inline unsigned long long ullmin(unsigned long long a, unsigned long long b) { return min(a, b); }
inline unsigned long long ullmax(unsigned long long a, unsigned long long b) { return max(a, b); }

inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return ((unsigned long long)high << 32 | low) << shift % 32 >> 32;
}

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selectors) {
  const unsigned long long bytes = (unsigned long long)high << 32 | low;
  unsigned picked = 0;
  for (int k = 0; k < 4; ++k) picked |= (bytes >> 8 * (selectors >> 4 * k & 7) & 0xff) << 8 * k;
  return picked;
}

inline unsigned long long __brevll(unsigned long long x) {
  unsigned long long reversed = 0;
  for (int bit = 0; bit < 64; ++bit, x >>= 1) reversed = reversed << 1 | (x & 1);
  return reversed;
}
inline unsigned __brev(unsigned x) { return __brevll(x) >> 32; }

template <class T> inline T __ldg(const T* address) { return *address; }
#define __ldcg __ldg
#define __ldca __ldg
#define __ldcs __ldg
#define __ldlu __ldg
#define __ldcv __ldg

template <class T> inline void __stcg(T* address, typename cupric::Same<T>::type value) { *address = value; }
#define __stwb __stcg
#define __stcs __stcg
#define __stwt __stcg
