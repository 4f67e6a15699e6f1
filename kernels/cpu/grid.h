// Lets a host C++ compiler read CUDA C: the qualifiers, the grid, and the way into a kernel.
// src/device/cpu/block.rs holds the other side of the structs.
#pragma once

#define CUPRIC_ON_CPU
// Sources take the branches that they would on the oldest GPU that CUDA 13 supports.
#define __CUDACC__ 1
#define __CUDACC_RTC__ 1
#define __CUDA_ARCH__ 750

#define __global__ __attribute__((visibility("default")))
#define __device__
#define __host__
#define __constant__
#define __managed__
#define __grid_constant__
#define __launch_bounds__(...)
#define __forceinline__ inline __attribute__((always_inline))
#define __noinline__ __attribute__((noinline))
#define __align__(bytes) __attribute__((aligned(bytes)))
// A block runs on one host thread from start to end.
#define __shared__ thread_local

#include <cupric/base.cuh>

typedef decltype(sizeof 0) size_t;
typedef decltype((char*)0 - (char*)0) ptrdiff_t;

struct uint3 { unsigned x, y, z; };

struct dim3 {
  unsigned x, y, z;
  constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
  constexpr dim3(uint3 size) : dim3(size.x, size.y, size.z) {}
};

static thread_local uint3 threadIdx, blockIdx, blockDim, gridDim;
constexpr int warpSize = 32;

namespace cupric {

enum Scope : unsigned { BlockScope, WarpScope, ConvergedScope, FaultScope };

struct Request {
  Scope scope;
  unsigned mask;
  unsigned long long value;
  const char* message;
  unsigned line;
};

struct Reply {
  // For a warp, each lane's value.
  const unsigned long long* values;
  // For a warp, the mask of lanes that took part. For a block, the number of threads.
  unsigned present;
  // For a block, the number of threads whose value was not 0.
  unsigned votes;
};

struct CupricBlock {
  uint3 grid_dim, block_dim, index;
  void* const* arguments;
  unsigned shared_bytes;
  Reply (*wait)(const void* fiber, const Request*);
};

static thread_local const CupricBlock* block;
static thread_local const void* fiber;

// Suspends this thread until the others in its scope arrive. The symbol is there only if
// something calls it, which tells the device to run the module's threads as fibers. So the
// optimiser must not replace it with a specialised copy.
extern "C" inline __attribute__((visibility("default"), noinline, noipa)) Reply cupric_wait(Request request) {
  const uint3 own_index = threadIdx;
  const void* own_fiber = fiber;
  Reply reply = block->wait(fiber, &request);
  threadIdx = own_index;
  fiber = own_fiber;
  return reply;
}

template <int... K> struct Indices {};
template <int N, int... K> struct CountTo : CountTo<N - 1, N - 1, K...> {};
template <int... K> struct CountTo<0, K...> { typedef Indices<K...> type; };

template <class... P, int... K>
__forceinline__ void run_threads(void (*kernel)(P...), Indices<K...>, void* const* arguments, uint3 from, uint3 to) {
  for (unsigned z = from.z; z < to.z; ++z)
    for (unsigned y = from.y; y < to.y; ++y)
      for (unsigned x = from.x; x < to.x; ++x) {
        threadIdx = {x, y, z};
        kernel(*(P*)arguments[K]...);
      }
}

// Runs thread `n` of a block on a fiber, or with no fiber all its threads in turn.
template <class... P>
__forceinline__ void cupric_enter(void (*kernel)(P...), const CupricBlock* entered, const void* own_fiber, unsigned n) {
  block = entered;
  fiber = own_fiber;
  gridDim = entered->grid_dim;
  blockDim = entered->block_dim;
  blockIdx = entered->index;
  uint3 from = {}, to = blockDim;
  if (own_fiber) {
    from = {n % blockDim.x, n / blockDim.x % blockDim.y, n / blockDim.x / blockDim.y};
    to = {from.x + 1, from.y + 1, from.z + 1};
  }
  run_threads(kernel, typename CountTo<sizeof...(P)>::type(), entered->arguments, from, to);
}

}  // namespace cupric

// The device finds the other variables by their distance from this one.
__global__ char cupric_anchor;

// It follows a user's source, whose macros may have any ordinary name.
#define CUPRIC_ENTRY(name, ...) \
  extern "C" __global__ void name(const cupric::CupricBlock* cupric_block, const void* cupric_fiber, unsigned cupric_n) { \
    cupric::cupric_enter(&__VA_ARGS__, cupric_block, cupric_fiber, cupric_n); \
  }

inline void __syncthreads(unsigned line = __builtin_LINE()) {
  cupric::cupric_wait({cupric::BlockScope, 0, 0, nullptr, line});
}

#include <cpu/math.h>
