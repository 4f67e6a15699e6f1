// float16, together with the toolkit's `half`, which sources that include this header may name too.
#pragma once
#include <cuda_fp16.h>
#include <cupy/carray.cuh>
