// Gives the type traits and limits their names in `std`, which NVRTC does not have.
#pragma once

#if !defined(CUPRIC_ON_CPU) && __has_include(<cuda/std/type_traits>)
#include <cuda/std/limits>
#include <cuda/std/tuple>
#include <cuda/std/type_traits>
#include <cuda/std/utility>
#else
#include <compat/type_traits.h>
#endif

namespace std {
using namespace ::cuda::std;
}
