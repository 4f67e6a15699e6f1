// CUDA's arithmetic and conversions that round down, up or towards zero, through the host's rounding mode.
#pragma once
#include <cpu/grid.h>

namespace cupric {

extern "C" int cupric_libm_fesetround(int) asm("fesetround");

// The values of fenv.h.
#ifdef __x86_64__
enum Rounding { Nearest = 0, Downward = 0x400, Upward = 0x800, TowardZero = 0xc00 };
#else
enum Rounding { Nearest = 0, Downward = 0x800000, Upward = 0x400000, TowardZero = 0xc00000 };
#endif

// Hides a value from the compiler, at this point of the program.
template <class T> inline T pinned(T value) {
  asm volatile("" : "+m"(value) : : "memory");
  return value;
}

// The compiler takes the mode to be constant. Pinning the operands and the result keeps it from
// folding the operation, or moving it past either call.
template <class Result, class Operation, class... T>
inline Result rounding(Rounding mode, Operation operation, T... operands) {
  cupric_libm_fesetround(mode);
  const Result result = pinned(operation(pinned(operands)...));
  cupric_libm_fesetround(Nearest);
  return result;
}

}  // namespace cupric

#define CUPRIC_DIRECTED_UNARY(Result, name, mode, T, formula) \
  inline Result name(T x) { return cupric::rounding<Result>(mode, [](T x) { return formula; }, x); }
#define CUPRIC_DIRECTED_BINARY(T, name, mode, op) \
  inline T name(T a, T b) { return cupric::rounding<T>(mode, [](T a, T b) { return a op b; }, a, b); }

// A long double holds every integer, so that the conversion rounds once.
#define CUPRIC_DIRECTED_FROM(Integer, name, T, suffix, mode) \
  inline T __##name##2##T##_##suffix(Integer x) { \
    return cupric::rounding<T>(mode, [](long double x) { return T(x); }, (long double)x); \
  }

#define CUPRIC_DIRECTED_FOR(T, letter, fused, suffix, mode) \
  CUPRIC_DIRECTED_BINARY(T, __##letter##add_##suffix, mode, +) CUPRIC_DIRECTED_BINARY(T, __##letter##sub_##suffix, mode, -) \
  CUPRIC_DIRECTED_BINARY(T, __##letter##mul_##suffix, mode, *) CUPRIC_DIRECTED_BINARY(T, __##letter##div_##suffix, mode, /) \
  CUPRIC_DIRECTED_UNARY(T, __##letter##rcp_##suffix, mode, T, 1 / x) \
  CUPRIC_DIRECTED_UNARY(T, __##letter##sqrt_##suffix, mode, T, sqrt(x)) \
  inline T __##fused##_##suffix(T a, T b, T c) { \
    return cupric::rounding<T>(mode, [](T a, T b, T c) { return fma(a, b, c); }, a, b, c); \
  } \
  CUPRIC_DIRECTED_FROM(int, int, T, suffix, mode) CUPRIC_DIRECTED_FROM(unsigned, uint, T, suffix, mode) \
  CUPRIC_DIRECTED_FROM(long long, ll, T, suffix, mode) CUPRIC_DIRECTED_FROM(unsigned long long, ull, T, suffix, mode)

#define CUPRIC_DIRECTED(suffix, mode) \
  CUPRIC_DIRECTED_FOR(float, f, fmaf, suffix, mode) CUPRIC_DIRECTED_FOR(double, d, fma, suffix, mode) \
  CUPRIC_DIRECTED_UNARY(float, __double2float_##suffix, mode, double, float(x))
CUPRIC_DIRECTED(rd, cupric::Downward)
CUPRIC_DIRECTED(ru, cupric::Upward)
CUPRIC_DIRECTED(rz, cupric::TowardZero)
