// Stands in for the toolkit's header where there is none: __nv_bfloat16 and its conversions.
#pragma once
#include <cupric/half.cuh>

typedef cupric::bfloat16 __nv_bfloat16, nv_bfloat16;

CUPRIC_INLINE float __bfloat162float(nv_bfloat16 x) { return x; }
CUPRIC_INLINE nv_bfloat16 __float2bfloat16(float x) { return x; }
CUPRIC_INLINE nv_bfloat16 __float2bfloat16_rn(float x) { return x; }
