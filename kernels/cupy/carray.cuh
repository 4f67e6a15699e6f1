// The part of CuPy's header of this name that raw kernels use: the 16-bit floats, `_floor_divide` and the grid-stride loop.
#pragma once
#include <cupric/math/constants.cuh>
#include <cupric/half.cuh>
#include <cupy/floor_divide.cuh>
#include <cupy/type_traits.cuh>

using cupric::bfloat16;
using cupric::float16;

#define CUPY_FOR(i, n) \
  for (long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x; i < (n); \
       i += (long long)gridDim.x * blockDim.x)
