// Stands in for the toolkit's header where there is none.
#pragma once
#include <compat/small_float.h>

CUPRIC_SMALL_FLOAT(__nv_bfloat16, __nv_bfloat162, cupric::bfloat16, bfloat16, bfloat162)
typedef __nv_bfloat16 nv_bfloat16;
typedef __nv_bfloat162 nv_bfloat162;
