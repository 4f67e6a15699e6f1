// Stands in for the toolkit's header where there is none: __half, and its plain arithmetic.
#pragma once
#include <cupric/half.cuh>

typedef cupric::float16 __half, half;

CUPRIC_INLINE float __half2float(half x) { return x; }
CUPRIC_INLINE half __float2half(float x) { return x; }
CUPRIC_INLINE half __float2half_rn(float x) { return x; }
CUPRIC_INLINE half __double2half(double x) { return x; }
CUPRIC_INLINE half __hneg(half x) { return -x; }
CUPRIC_INLINE half __hadd(half a, half b) { return a + b; }
CUPRIC_INLINE half __hsub(half a, half b) { return a - b; }
CUPRIC_INLINE half __hmul(half a, half b) { return a * b; }
CUPRIC_INLINE half __hdiv(half a, half b) { return a / b; }
CUPRIC_INLINE half __hfma(half a, half b, half c) { return double(a) * b + c; }
