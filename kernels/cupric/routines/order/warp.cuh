// The sums and votes that sorts and selections take over the lanes of a warp.
#pragma once
#include <cupric/routines/order/keys.cuh>
#ifdef CUPRIC_ON_CPU
#include <cpu/cooperation.h>
#endif

#define CUPRIC_EACH_ITEM _Pragma("unroll") for (int k = 0; k < Items; ++k)

namespace cupric {

// Ways to combine unsigned integers. For each, 0 changes nothing.
enum class Combine { sum, max, bit_or };

// Combines the values of the warp's lanes, and gives each lane the result.
template <Combine How, class T> CUPRIC_INLINE T combine_in_warp(T value) {
#if __CUDA_ARCH__ >= 800 || defined(CUPRIC_ON_CPU)
  if constexpr (sizeof(T) == 4) {
    if constexpr (How == Combine::sum) return __reduce_add_sync(~0u, value);
    else if constexpr (How == Combine::max) return __reduce_max_sync(~0u, value);
    else return __reduce_or_sync(~0u, value);
  }
#endif
#pragma unroll
  for (int distance = 1; distance < 32; distance *= 2) {
    const T other = __shfl_xor_sync(~0u, value, distance);
    value = How == Combine::sum ? value + other : How == Combine::bit_or ? value | other : other > value ? other : value;
  }
  return value;
}

CUPRIC_INLINE unsigned count_bits(unsigned bits) {
#ifdef CUPRIC_ON_CPU
  return __builtin_popcount(bits);
#else
  return __popc(bits);
#endif
}

// The mask of the lanes that have the same digit as this lane.
CUPRIC_INLINE unsigned lanes_sharing(unsigned digit) {
#ifdef CUPRIC_ON_CPU
  return __match_any_sync(~0u, digit);
#else
  // A GPU's own match instruction takes a turn for each distinct value. So vote on each bit, four
  // from one register: given all eight, ptxas fills every predicate at once, and can then fail to
  // allocate the others.
  unsigned lanes = ~0u;
#pragma unroll
  for (int bit = 0; bit < 8; ++bit) {
    // Written in C++, this takes over twice the instructions.
    unsigned agreeing;
    asm volatile(
        "{ .reg .pred is_set; .reg .b32 part;"
        "  shr.u32 part, %1, %2;"
        "  and.b32 part, part, %3;"
        "  setp.ne.u32 is_set, part, 0;"
        "  vote.sync.ballot.b32 %0, is_set, -1;"
        "  @!is_set not.b32 %0, %0; }"
        : "=r"(agreeing)
        : "r"(digit), "r"(bit / 4 * 4), "r"(1 << bit % 4));
    lanes &= agreeing;
  }
  return lanes;
#endif
}

// An exclusive prefix sum over the warp's lanes. The whole warp's sum is written to its entry of
// `warp_sums`.
template <class T> CUPRIC_INLINE T sum_in_warp(T value, T* warp_sums) {
  T sum = value;
#pragma unroll
  for (unsigned distance = 1; distance < 32; distance *= 2) {
    const T other = __shfl_up_sync(~0u, sum, distance);
    if (threadIdx.x % 32 >= distance) sum += other;
  }
  if (threadIdx.x % 32 == 31) warp_sums[threadIdx.x / 32] = sum;
  return sum - value;
}

// Completes `sum_in_warp` over the first `radix` threads, after a barrier.
template <class T> CUPRIC_INLINE T sum_of_earlier_warps(const T* warp_sums) {
  T sum = 0;
#pragma unroll
  for (unsigned warp = 0; warp < radix / 32 - 1; ++warp) sum += warp < threadIdx.x / 32 ? warp_sums[warp] : 0;
  return sum;
}

}  // namespace cupric
