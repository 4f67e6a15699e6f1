// Stands in for the toolkit's header where there is none.
#pragma once
#include <cupric/complex.cuh>

#define CUPRIC_C_OPERATOR(C, T, op, name) \
  CUPRIC_INLINE C name(C left, C right) { \
    auto result = cupric::complex<T>(left.x, left.y) op cupric::complex<T>(right.x, right.y); \
    return {result.real(), result.imag()}; \
  }

#define CUPRIC_C_COMPLEX(C, T, suffix) \
  typedef T##2 C; \
  CUPRIC_C_OPERATOR(C, T, +, cuCadd##suffix) CUPRIC_C_OPERATOR(C, T, -, cuCsub##suffix) \
  CUPRIC_C_OPERATOR(C, T, *, cuCmul##suffix) CUPRIC_C_OPERATOR(C, T, /, cuCdiv##suffix) \
  CUPRIC_INLINE C make_##C(T re, T im) { return {re, im}; } \
  CUPRIC_INLINE T cuCreal##suffix(C value) { return value.x; } \
  CUPRIC_INLINE T cuCimag##suffix(C value) { return value.y; } \
  CUPRIC_INLINE T cuCabs##suffix(C value) { return cupric::magnitude(value.x, value.y); } \
  CUPRIC_INLINE C cuConj##suffix(C value) { return {value.x, -value.y}; } \
  CUPRIC_INLINE C cuCfma##suffix(C left, C right, C more) { return cuCadd##suffix(cuCmul##suffix(left, right), more); }

CUPRIC_C_COMPLEX(cuFloatComplex, float, f)
CUPRIC_C_COMPLEX(cuDoubleComplex, double, )
typedef cuFloatComplex cuComplex;
#define make_cuComplex make_cuFloatComplex

CUPRIC_INLINE cuDoubleComplex cuComplexFloatToDouble(cuFloatComplex value) { return {value.x, value.y}; }
CUPRIC_INLINE cuFloatComplex cuComplexDoubleToFloat(cuDoubleComplex value) { return {float(value.x), float(value.y)}; }
