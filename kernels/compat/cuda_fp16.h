// Stands in for the toolkit's header where there is none.
#pragma once
#include <compat/small_float.h>

CUPRIC_SMALL_FLOAT(__half, __half2, cupric::float16, half, half2)
typedef __half half;
typedef __half2 half2;
