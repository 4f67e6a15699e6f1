// bfloat16, together with the toolkit's `__nv_bfloat16`, which sources that include this header may name too.
#pragma once
#include <cuda_bf16.h>
#include <cupy/carray.cuh>
