// NumPy's `floor_divide`, under the name that CuPy gives every source.
#pragma once
#include <cupric/math/arithmetic.cuh>

#define CUPRIC_FLOOR_DIVIDE(T, function) \
  CUPRIC_INLINE T _floor_divide(T a, T b) { return cupric::function(a, b); }
CUPRIC_FLOOR_DIVIDE(int, int_floor_divide)
CUPRIC_FLOOR_DIVIDE(unsigned, int_floor_divide)
CUPRIC_FLOOR_DIVIDE(long long, int_floor_divide)
CUPRIC_FLOOR_DIVIDE(unsigned long long, int_floor_divide)
CUPRIC_FLOOR_DIVIDE(float, float_floor_divide)
CUPRIC_FLOOR_DIVIDE(double, float_floor_divide)
#undef CUPRIC_FLOOR_DIVIDE
