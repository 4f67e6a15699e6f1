// Stream compaction: keeps the elements whose flags are true. src/routines/index/compact.rs launches the
// kernels. Each block takes a `share` of the flags, in both of them.
#pragma once
#include <cupric/loops/index_space.cuh>
#include <cupric/routines/order/warp.cuh>
#include <cupric/routines/words.cuh>

namespace cupric {

// A thread takes 16 flags at a time, and a block has `radix` threads, as the sums in warp.cuh need.
constexpr int flags_per_thread = 16, flags_per_tile = radix * flags_per_thread;

// A bit for each of the flags from `first`, which is aligned, up to `end`.
CUPRIC_INLINE unsigned flag_bits(const bool* __restrict__ flags, long long first, long long end) {
  unsigned bits = 0;
  if (first + flags_per_thread <= end) {
    const WordOf<16> bytes = *(const WordOf<16>*)(flags + first);
    // The product gathers the low bits of four bytes in its top four bits.
#pragma unroll
    for (int k = 0; k < 4; ++k) bits |= ((bytes.parts[k] & 0x01010101) * 0x10204080 >> 28) << 4 * k;
  } else {
#pragma unroll 1
    for (int k = 0; first + k < end; ++k) bits |= (((const unsigned char*)flags)[first + k] & 1) << k;
  }
  return bits;
}

CUPRIC_INLINE long long end_of_share(long long share, long long len) {
  return (blockIdx.x + 1) * share < len ? (blockIdx.x + 1) * share : len;
}

// The sum of a value over the block, for every thread.
CUPRIC_INLINE unsigned long long sum_in_block(unsigned long long value) {
  __shared__ unsigned long long warp_sums[radix / 32];
  value = combine_in_warp<Combine::sum>(value);
  if (threadIdx.x % 32 == 0) warp_sums[threadIdx.x / 32] = value;
  __syncthreads();
  return combine_in_warp<Combine::sum>(threadIdx.x % 32 < radix / 32 ? warp_sums[threadIdx.x % 32] : 0);
}

template <class Count>
__global__ void __launch_bounds__(radix)
count_flags(const bool* __restrict__ flags, long long len, long long share, Count* counts) {
  const long long end = end_of_share(share, len);
  Count count = 0;
#pragma unroll 4
  for (long long first = blockIdx.x * share + threadIdx.x * flags_per_thread; first < end; first += flags_per_tile) {
    count += count_bits(flag_bits(flags, first, end));
  }
  count = sum_in_block(count);
  if (threadIdx.x == 0) counts[blockIdx.x] = count;
}

// Calls keep(place, position) for each of the block's true flags, with its place among all true flags.
//
// For each tile, the block lists its true flags in shared memory, so that the stores are coalesced and
// only the kept elements are read. Nothing is written past `total`, whatever the flags have become.
template <class Keep>
CUPRIC_INLINE void for_true_flags(const bool* __restrict__ flags, long long len, long long share,
                                  const long long* __restrict__ counts, long long total, Keep keep) {
  __shared__ unsigned short offsets[flags_per_tile];
  __shared__ unsigned warp_sums[radix / 32];
  const long long end = end_of_share(share, len);
  long long start = blockIdx.x * share, earlier = 0;
  unsigned bits = flag_bits(flags, start + threadIdx.x * flags_per_thread, end);
  for (unsigned block = threadIdx.x; block < blockIdx.x; block += radix) earlier += counts[block];
  earlier = sum_in_block(earlier);

  for (; start < end; start += flags_per_tile) {
    const unsigned next_bits = flag_bits(flags, start + flags_per_tile + threadIdx.x * flags_per_thread, end);
    unsigned place = sum_in_warp(count_bits(bits), warp_sums), in_tile = 0;
    __syncthreads();
    place += sum_of_earlier_warps(warp_sums);
#pragma unroll
    for (int warp = 0; warp < radix / 32; ++warp) in_tile += warp_sums[warp];
#pragma unroll
    for (int k = 0; k < flags_per_thread; ++k) {
      if (bits >> k & 1) offsets[place++] = threadIdx.x * flags_per_thread + k;
    }
    __syncthreads();
    if (in_tile > total - earlier) in_tile = total - earlier;
#pragma unroll 4
    for (unsigned n = threadIdx.x; n < in_tile; n += radix) keep(earlier + n, start + offsets[n]);
    earlier += in_tile, bits = next_bits;
  }
}

// The CPU device's forms, in which a block is one thread.
template <class Count>
__global__ void count_flags_serially(const bool* __restrict__ flags, long long len, long long share, Count* counts) {
  const long long end = end_of_share(share, len);
  Count count = 0;
  for (long long k = blockIdx.x * share; k < end; ++k) count += ((const unsigned char*)flags)[k] & 1;
  counts[blockIdx.x] = count;
}

// Each element is written to the next free place whether or not it is kept, which needs no branch.
template <class Keep>
CUPRIC_INLINE void for_true_flags_serially(const bool* __restrict__ flags, long long len, long long share,
                                           const long long* __restrict__ counts, Keep keep) {
  long long place = 0;
  for (unsigned block = 0; block < blockIdx.x; ++block) place += counts[block];
  const long long end = end_of_share(share, len), full = place + counts[blockIdx.x];
  for (long long k = blockIdx.x * share; k < end && place < full; ++k) {
    keep(place, k);
    place += ((const unsigned char*)flags)[k] & 1;
  }
}

// Keeps elements of `Bytes` bytes.
template <int Bytes> struct KeepElement {
  const void* values;
  long long stride;
  void* kept;

  CUPRIC_INLINE void operator()(long long place, long long position) const {
    ((WordOf<Bytes>*)kept)[place] = ((const WordOf<Bytes>*)values)[position * stride];
  }
};

// Keeps the index along one of `Rank` axes, or if `axis` is negative, a row of the indices along all.
template <int Rank> struct KeepIndices {
  long long* kept;
  int axis;
  // The extent of each axis but the first, with the multiplier and the shift that divide by it.
  unsigned long long numbers[3 * Rank];

  CUPRIC_INLINE void operator()(long long place, unsigned long long position) const {
#pragma unroll
    for (int k = Rank - 1; k >= 0; --k) {
      unsigned long long index = position;
      if (k > 0) {
        position = divide_by_reciprocal(position, numbers[3 * k - 2], unsigned(numbers[3 * k - 1]));
        index -= position * numbers[3 * k - 3];
      }
      if (axis < 0 || axis == k || Rank == 1) kept[axis < 0 ? place * Rank + k : place] = index;
    }
  }
};

template <int Bytes>
__global__ void __launch_bounds__(radix)
compact(const bool* flags, long long len, long long share, const long long* counts, long long total,
        const void* __restrict__ values, long long stride, void* __restrict__ kept) {
  for_true_flags(flags, len, share, counts, total, KeepElement<Bytes>{values, stride, kept});
}

template <int Bytes>
__global__ void compact_serially(const bool* flags, long long len, long long share, const long long* counts, long long,
                                 const void* __restrict__ values, long long stride, void* __restrict__ kept) {
  for_true_flags_serially(flags, len, share, counts, KeepElement<Bytes>{values, stride, kept});
}

template <int Rank, class... Number>
__global__ void __launch_bounds__(radix)
true_indices(const bool* flags, long long len, long long share, const long long* counts, long long total, long long* kept,
             int axis, Number... numbers) {
  for_true_flags(flags, len, share, counts, total, KeepIndices<Rank>{kept, axis, {numbers...}});
}

template <int Rank, class... Number>
__global__ void true_indices_serially(const bool* flags, long long len, long long share, const long long* counts, long long,
                                      long long* kept, int axis, Number... numbers) {
  for_true_flags_serially(flags, len, share, counts, KeepIndices<Rank>{kept, axis, {numbers...}});
}

}  // namespace cupric
