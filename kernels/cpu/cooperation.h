// How threads work together on the CPU device: barriers, warp operations, atomics and faults.
#pragma once
#include <cpu/grid.h>

namespace cupric {

template <class T> struct Same { typedef T type; };

inline int lane() { return (threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) % 32; }

inline Reply vote_in_block(bool vote, unsigned line) {
  return cupric_wait({BlockScope, 0, vote, nullptr, line});
}

template <class T> inline Reply exchange(unsigned mask, T value) {
  static_assert(sizeof value <= 8, "a warp exchanges at most 8 bytes per lane");
  Request request = {WarpScope, mask, 0, nullptr, 0};
  __builtin_memcpy(&request.value, &value, sizeof value);
  return cupric_wait(request);
}

// Takes the value of lane `source`, which counts from the start of this lane's group of `width`.
template <class T> inline T shuffle(unsigned mask, T value, int source, int width) {
  Reply reply = exchange(mask, value);
  int from = lane() / width * width + source;
  if (source < width && from >= 0 && reply.present >> from & 1) {
    __builtin_memcpy(&value, reply.values + from, sizeof value);
  }
  return value;
}

// The mask of lanes whose value equals `wanted`.
inline unsigned lanes_with(Reply reply, unsigned long long wanted) {
  unsigned found = 0;
  for (int k = 0; k < 32; ++k) found |= unsigned(reply.values[k] == wanted) << k;
  return found & reply.present;
}

template <class T, class F> inline T fold_warp(unsigned mask, T value, F combine) {
  Reply reply = exchange(mask, value);
  for (int k = 0; k < 32; ++k) {
    if (k != lane() && reply.present >> k & 1) value = combine(value, T(reply.values[k]));
  }
  return value;
}

template <class T, class F> inline T update(T* address, F change) {
  T old, next;
  __atomic_load(address, &old, __ATOMIC_RELAXED);
  do next = change(old);
  while (!__atomic_compare_exchange(address, &old, &next, true, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED));
  return old;
}

inline void fail(const char* message, unsigned line) { cupric_wait({FaultScope, 0, 0, message, line}); }

}  // namespace cupric

#define __trap() cupric::fail("the kernel trapped", __LINE__)
#ifdef NDEBUG
#define assert(condition) void(0)
#else
#define assert(condition) ((condition) ? void(0) : cupric::fail("assertion `" #condition "` failed", __LINE__))
#endif

inline int __syncthreads_count(int vote, unsigned line = __builtin_LINE()) {
  return cupric::vote_in_block(vote, line).votes;
}
inline int __syncthreads_or(int vote, unsigned line = __builtin_LINE()) {
  return __syncthreads_count(vote, line) != 0;
}
inline int __syncthreads_and(int vote, unsigned line = __builtin_LINE()) {
  return !__syncthreads_or(!vote, line);
}

inline void __threadfence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
inline void __threadfence_block() { __threadfence(); }
inline void __threadfence_system() { __threadfence(); }

inline void __syncwarp(unsigned mask = ~0u) { cupric::exchange(mask, 0); }
inline unsigned __activemask(unsigned line = __builtin_LINE()) {
  return cupric::cupric_wait({cupric::ConvergedScope, 0, 0, nullptr, line}).present;
}
inline unsigned __ballot_sync(unsigned mask, int vote) {
  return cupric::lanes_with(cupric::exchange(mask, vote != 0), 1);
}
inline int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
inline int __all_sync(unsigned mask, int vote) { return !__any_sync(mask, !vote); }

template <class T> inline unsigned __match_any_sync(unsigned mask, T value) {
  cupric::Reply reply = cupric::exchange(mask, value);
  return cupric::lanes_with(reply, reply.values[cupric::lane()]);
}

template <class T> inline T __shfl_sync(unsigned mask, T value, int source, int width = 32) {
  return cupric::shuffle(mask, value, source & (width - 1), width);
}
template <class T> inline T __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = 32) {
  return cupric::shuffle(mask, value, cupric::lane() % width + delta % 32, width);
}
template <class T> inline T __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = 32) {
  int own = cupric::lane() % width, source = own - int(delta % 32);
  return cupric::shuffle(mask, value, source < 0 ? own : source, width);
}
// A lane may read from an earlier group, but not from a later one.
template <class T> inline T __shfl_xor_sync(unsigned mask, T value, int flip, int width = 32) {
  return cupric::shuffle(mask, value, (cupric::lane() ^ (flip & 31)) - cupric::lane() / width * width, width);
}

#define CUPRIC_WARP_REDUCTION(name, result) \
  template <class T> inline T __reduce_##name##_sync(unsigned mask, T value) { \
    return cupric::fold_warp(mask, value, [](T a, T b) -> T { return result; }); \
  }
CUPRIC_WARP_REDUCTION(add, a + b)
CUPRIC_WARP_REDUCTION(min, b < a ? b : a)
CUPRIC_WARP_REDUCTION(max, b > a ? b : a)
CUPRIC_WARP_REDUCTION(and, a & b)
CUPRIC_WARP_REDUCTION(or, a | b)
CUPRIC_WARP_REDUCTION(xor, a ^ b)

#define CUPRIC_ATOMIC_AS(name, result) \
  template <class T> inline T name(T* address, typename cupric::Same<T>::type value) { \
    return cupric::update(address, [=](T old) -> T { return result; }); \
  }
#define CUPRIC_ATOMIC(name, result) \
  CUPRIC_ATOMIC_AS(name, result) CUPRIC_ATOMIC_AS(name##_block, result) CUPRIC_ATOMIC_AS(name##_system, result)
CUPRIC_ATOMIC(atomicAdd, old + value)
CUPRIC_ATOMIC(atomicSub, old - value)
CUPRIC_ATOMIC(atomicExch, value)
CUPRIC_ATOMIC(atomicMin, value < old ? value : old)
CUPRIC_ATOMIC(atomicMax, value > old ? value : old)
CUPRIC_ATOMIC(atomicAnd, old & value)
CUPRIC_ATOMIC(atomicOr, old | value)
CUPRIC_ATOMIC(atomicXor, old ^ value)
CUPRIC_ATOMIC(atomicInc, old >= value ? 0 : old + 1)
CUPRIC_ATOMIC(atomicDec, old == 0 || old > value ? value : old - 1)

template <class T>
inline T atomicCAS(T* address, typename cupric::Same<T>::type expected, typename cupric::Same<T>::type value) {
  return cupric::update(address, [=](T old) { return old == expected ? value : old; });
}
