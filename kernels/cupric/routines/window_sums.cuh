// The direct form of a long convolution. src/routines/math/window_sums.rs launches the kernels.
//
// Output `k` is the sum over `j` of signal[k + j - before] * taps[j], without the terms that lie outside
// the signal. Those must not be multiplied by 0 if that would give NaN.
#pragma once
#include <cupric/complex.cuh>
#include <cupric/loops/accumulators.cuh>
#include <cupric/primitive.cuh>
#ifdef CUPRIC_ON_CPU
#include <cpu/cooperation.h>
#endif

namespace cupric {

template <class T> CUPRIC_INLINE T add_product(T sum, T a, T b) {
  if constexpr (IsInteger<T>::value) return wide(sum) + wide(a) * wide(b);
  else if constexpr (Kind<T>::value == 'c') return sum + a * b;
  else return fma(a, b, sum);
}

// Each sum of this many products is then added in higher precision.
constexpr int narrow_terms = 96;

// A thread computes `Run` consecutive outputs, and slides a window of the signal through its registers,
// `Run` taps at a time. A block stages `Chunk` taps at a time, with the signal that they meet.
// `blockIdx.y` picks a share of the taps, and a row of `sums`.
template <class T, int Threads, int Run, int Chunk>
__global__ void __launch_bounds__(Threads)
window_sums(Strided<const T, 1> signal, Strided<const T, 1> taps, long long before, long long share, T* sums, long long outputs) {
  constexpr int tile = Threads * Run;
  static_assert(narrow_terms % Run == 0 && Chunk % narrow_terms == 0, "each step divides the next");
  struct alignas(16) Piece { T at[Run]; };
  __shared__ __align__(16) char memory[(tile + 2 * Chunk) * sizeof(T)];
  T *const near = (T*)memory, *const own_taps = near + tile + Chunk;

  const long long first_output = (long long)blockIdx.x * tile, len = signal.shape[0];
  const long long first_tap = blockIdx.y * share, end = taps.shape[0] - first_tap < share ? taps.shape[0] : first_tap + share;
  Sum<T, true> totals[Run];
  for (long long start = first_tap; start < end; start += Chunk) {
    // `near[0]` is this element of the signal, and those from `low` to `high` lie within it.
    const long long origin = first_output + start - before;
    const int count = end - start < Chunk ? end - start : Chunk;
    if (origin >= len || origin + tile + count <= 0) continue;
    const int low = origin < 0 ? -origin : 0, high = len - origin < tile + Chunk ? len - origin : tile + Chunk;
    const int padded = (count + Run - 1) / Run * Run;
    __syncthreads();
#pragma unroll 4
    for (int n = threadIdx.x; n < tile + padded; n += Threads) near[n] = n >= low && n < high ? signal(origin + n) : T(0);
    bool has_wild_tap = false;
    for (int n = threadIdx.x; n < padded; n += Threads) {
      const T tap = own_taps[n] = n < count ? taps(start + n) : T(0);
      has_wild_tap |= !(tap - tap == T(0));
    }
    // A finite tap can meet the zeros that stand for the outside.
    const bool needs_masks = __syncthreads_or(has_wild_tap);

    Piece window = ((const Piece*)near)[threadIdx.x];
    for (int group = 0; group < count; group += narrow_terms) {
      Piece narrow = {};
#pragma unroll 2
      for (int tap = group; tap < group + narrow_terms && tap < count; tap += Run) {
        const int place = threadIdx.x * Run + tap;
        const Piece ahead = *(const Piece*)(near + place + Run), weights = *(const Piece*)(own_taps + tap);
        const auto add_tap = [&](int j) {
#pragma unroll
          for (int k = 0; k < Run; ++k) {
            const T element = j + k < Run ? window.at[(j + k) % Run] : ahead.at[(j + k) % Run];
            narrow.at[k] = add_product(narrow.at[k], element, weights.at[j]);
          }
        };
        if (!needs_masks && tap + Run <= count) {
#pragma unroll
          for (int j = 0; j < Run; ++j) add_tap(j);
        } else if (!needs_masks) {
#pragma unroll
          for (int j = 0; j < Run - 1; ++j) {
            if (tap + j < count) add_tap(j);
          }
        } else {
          // Infinite taps are rare, so this is kept short rather than fast.
#pragma unroll 1
          for (int j = 0; j < Run && tap + j < count; ++j) {
#pragma unroll
            for (int k = 0; k < Run; ++k) {
              const int n = place + j + k;
              if (n >= low && n < high) narrow.at[k] = add_product(narrow.at[k], near[n], own_taps[tap + j]);
            }
          }
        }
        window = ahead;
      }
#pragma unroll
      for (int k = 0; k < Run; ++k) totals[k].add(narrow.at[k]);
    }
  }

  // The outputs go through shared memory, so that the stores are coalesced.
  Piece results;
#pragma unroll
  for (int k = 0; k < Run; ++k) results.at[k] = result(totals[k]);
  __syncthreads();
  ((Piece*)near)[threadIdx.x] = results;
  __syncthreads();
  sums += blockIdx.y * outputs + first_output;
#pragma unroll
  for (int n = threadIdx.x; n < tile; n += Threads) {
    if (first_output + n < outputs) sums[n] = near[n];
  }
}

// The same for the CPU device, where barriers are slow. A block is one thread, which computes `Tile`
// outputs in loops that the host's compiler can vectorise.
template <class T, int Tile>
__global__ void window_sums_serially(Strided<const T, 1> signal, Strided<const T, 1> taps, long long before, long long share,
                                     T* sums, long long outputs) {
  const long long first_output = (long long)blockIdx.x * Tile, len = signal.shape[0];
  const long long first_tap = blockIdx.y * share, end = taps.shape[0] - first_tap < share ? taps.shape[0] : first_tap + share;
  Sum<T, true> totals[Tile];
  for (long long start = first_tap; start < end; start += narrow_terms) {
    // `near[0]` is this element of the signal, and those from `low` to `high` lie within it.
    const long long origin = first_output + start - before, count = end - start < narrow_terms ? end - start : narrow_terms;
    const long long low = origin < 0 ? -origin : 0, high = len - origin < Tile + count ? len - origin : Tile + count;
    T near[Tile + narrow_terms], narrow[Tile] = {};
    for (long long n = low; n < high; ++n) near[n] = signal(origin + n);
    for (long long j = 0; j < count; ++j) {
      const T tap = taps(start + j);
      const long long stop = high - j < Tile ? high - j : Tile;
      for (long long k = low > j ? low - j : 0; k < stop; ++k) narrow[k] = add_product(narrow[k], near[k + j], tap);
    }
    for (int k = 0; k < Tile; ++k) totals[k].add(narrow[k]);
  }
  sums += blockIdx.y * outputs + first_output;
  const long long owned = outputs - first_output < Tile ? outputs - first_output : Tile;
  for (long long k = 0; k < owned; ++k) sums[k] = result(totals[k]);
}

template <class T> __global__ void add_shares(const T* __restrict__ shares, int count, T* sums, long long outputs) {
  const long long output = (long long)blockIdx.x * blockDim.x + threadIdx.x;
  if (output >= outputs) return;
  Sum<T, true> total;
#pragma unroll 4
  for (int share = 0; share < count; ++share) total.add(shares[share * outputs + output]);
  sums[output] = result(total);
}

}  // namespace cupric
