// Follows a raw kernel's source, so that the toolkit's halves are checked like our own.
#pragma once

namespace cupric {
#ifdef __CUDA_FP16_TYPES_EXIST__
CUPRIC_KIND(::__half, 'f')
#endif
#ifdef __CUDA_BF16_TYPES_EXIST__
CUPRIC_KIND(::__nv_bfloat16, 'E')
#endif
}  // namespace cupric
