// Lets a host C++ compiler read CUDA C: the qualifiers, the grid, and the way into a kernel.
// src/device/cpu/abi.rs holds the other side of the structs.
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

// Marks a function of its arguments alone that cannot be vectorised. g++ gives it a form that loops over
// a vector, and can then vectorise the rest of a loop that calls it.
#ifdef __clang__
#define CUPRIC_FOR_EACH_LANE __forceinline__
#else
#define CUPRIC_FOR_EACH_LANE static __attribute__((simd("notinbranch"), const, noinline))
#endif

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

// A jmp_buf, with more room than any C library needs.
struct alignas(16) Escape { char room[1024]; };
static thread_local Escape* escape;
extern "C" int _setjmp(Escape*) __attribute__((returns_twice));
extern "C" void _longjmp(Escape*, int) __attribute__((noreturn));

// Ends this thread, and lets the others of its block go on.
[[noreturn]] inline void exit_thread() { _longjmp(escape, 1); }

// Suspends this thread until the others in its scope arrive. The symbol is there only if
// something calls it, which tells the device to run the module's threads as fibers. So the
// optimiser must not replace it with a specialised copy.
extern "C" inline __attribute__((visibility("default"), noinline, noipa)) Reply cupric_wait(Request request) {
  const uint3 own_index = threadIdx;
  const void* own_fiber = fiber;
  Escape* own_escape = escape;
  Reply reply = block->wait(fiber, &request);
  threadIdx = own_index;
  fiber = own_fiber;
  escape = own_escape;
  return reply;
}

template <int... K> struct Indices {};
template <int N, int... K> struct CountTo : CountTo<N - 1, N - 1, K...> {};
template <int... K> struct CountTo<0, K...> { typedef Indices<K...> type; };

template <class... P> typename CountTo<sizeof...(P)>::type indices_of(void (*)(P...));

// Parameters are aligned only to 16 bytes.
template <class P> struct __attribute__((packed)) Unaligned { P value; };

template <class... P, int... K>
__forceinline__ void call(void (*kernel)(P...), Indices<K...>, void* const* arguments) {
  kernel(((Unaligned<P>*)arguments[K])->value...);
}

// Runs the threads from `at` on, or if `alone` just that one. It is not inlined, since the caller's
// _setjmp would slow its loop.
template <class Kernel, Kernel kernel> __noinline__ void run_threads(void* const* arguments, uint3 at, bool alone) {
  const uint3 end = alone ? uint3{at.x + 1, at.y + 1, at.z + 1} : blockDim;
  for (; at.z < end.z; ++at.z, at.y = 0)
    for (; at.y < end.y; ++at.y, at.x = 0)
      for (; at.x < end.x; ++at.x) {
        threadIdx = at;
        call(kernel, decltype(indices_of(kernel))(), arguments);
      }
}

// Runs thread `n` of a block on a fiber, or with no fiber all its threads in turn.
template <class Kernel, Kernel kernel> void cupric_enter(const CupricBlock* entered, const void* own_fiber, unsigned n) {
  block = entered;
  fiber = own_fiber;
  gridDim = entered->grid_dim;
  blockDim = entered->block_dim;
  blockIdx = entered->index;
  threadIdx = {n % blockDim.x, n / blockDim.x % blockDim.y, n / blockDim.x / blockDim.y};
  Escape here;
  escape = &here;
  if (_setjmp(&here)) {
    if (own_fiber) return;
    ++threadIdx.x;
  }
  run_threads<Kernel, kernel>(entered->arguments, threadIdx, own_fiber);
}

}  // namespace cupric

// The device finds the other variables by their distance from this one.
__global__ char cupric_anchor;

// This is expanded after a user's source, whose macros may have any ordinary name. Hence the prefixes.
#define CUPRIC_ENTRY(name, ...) \
  extern "C" __global__ void name(const cupric::CupricBlock* cupric_block, const void* cupric_fiber, unsigned cupric_n) { \
    cupric::cupric_enter<decltype(&__VA_ARGS__), &__VA_ARGS__>(cupric_block, cupric_fiber, cupric_n); \
  }

inline void __syncthreads(unsigned line = __builtin_LINE()) {
  cupric::cupric_wait({cupric::BlockScope, 0, 0, nullptr, line});
}

#include <cpu/math.h>
