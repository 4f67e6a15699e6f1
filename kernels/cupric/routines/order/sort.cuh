// Stable sorts of contiguous rows that fit in a block. Each kernel gives the sorted keys or their
// indices, and the other output is null. src/routines/order/radix_sort.rs launches them.
#pragma once
#include <cupric/routines/order/sort_tile.cuh>

namespace cupric {

// A rank sort for rows of up to `Items` keys. Each thread takes one row, and compares every pair of
// its keys in registers. Rows come and go through shared memory, so that global accesses coalesce.
template <class Order, int Threads, int Items>
__global__ void __launch_bounds__(Threads)
sort_short_rows(const typename Order::Bits* __restrict__ keys, typename Order::Bits* sorted, long long* indices,
                long long total, unsigned len) {
  typedef typename Order::Bits Bits;
  __shared__ Bits staged[Threads * (Items + 1)];
  // For each place of a sorted row, the place in the row that its key comes from.
  __shared__ unsigned char origins[Threads * (Items + 1)];
  // An odd distance between rows puts the threads of a warp in different banks.
  const unsigned pitch = len | 1;
  const long long start = (long long)blockIdx.x * Threads * len;
  const unsigned count = total - start < Threads * len ? total - start : Threads * len;
  // Calls `visit(k, place, row)` for the places in the block's rows that this thread loads and stores.
  const auto each_place = [=, reciprocal = (1u << 20) / len + 1](auto visit) {
    CUPRIC_EACH_ITEM {
      const unsigned place = threadIdx.x + k * Threads;
      if (place < count) visit(k, place, place * reciprocal >> 20);
    }
  };

  Bits held[Items] = {};
  each_place([&](int k, unsigned place, unsigned) { held[k] = (keys + start)[place]; });
  each_place([&](int k, unsigned place, unsigned row) { staged[place + row * (pitch - len)] = held[k]; });
  __syncthreads();

  if (threadIdx.x * len < count) {
    const unsigned own = threadIdx.x * pitch;
    unsigned before[Items];
    CUPRIC_EACH_ITEM {
      held[k] = k < len ? Order::rank(staged[own + k]) : Order::highest_rank;
      before[k] = k;
    }
    CUPRIC_EACH_ITEM {
#pragma unroll
      for (int earlier = 0; earlier < k; ++earlier) {
        const unsigned overtakes = held[k] < held[earlier];
        before[k] -= overtakes, before[earlier] += overtakes;
      }
    }
    CUPRIC_EACH_ITEM if (k < len) origins[own + before[k]] = k;
  }
  __syncthreads();

  each_place([&](int, unsigned place, unsigned row) {
    const unsigned origin = origins[place + row * (pitch - len)];
    if (sorted) (sorted + start)[place] = staged[row * pitch + origin];
    else (indices + start)[place] = origin;
  });
}

// A block sorts as many whole rows as fit in a tile, at most `radix` of them: all together by
// key, and then by row. If `Skips`, it makes no pass over a byte that is the same in all its keys.
template <class Order, int Threads, int Items, bool Skips>
__global__ void __launch_bounds__(Threads)
sort_in_tiles(const typename Order::Bits* __restrict__ keys, typename Order::Bits* sorted, long long* indices,
              long long total, unsigned len) {
  typedef Tile<Order, unsigned short, Threads, Items> Work;
  __shared__ Work tile;
  const unsigned most = Work::size / len * len;
  const long long start = (long long)blockIdx.x * most;
  const unsigned count = total - start < most ? total - start : most;

  typename Order::Bits held[Items];
  unsigned short origins[Items];
  Work::load(held, keys + start, count);
  CUPRIC_EACH_ITEM origins[k] = Work::place(k);
  constexpr int digits = sizeof held[0];
  // Multiplying by this reciprocal is exact for positions within a tile, and cheaper than dividing
  // by `len`.
  const unsigned reciprocal = ~0u / len + 1;
  const auto row_of = [=](unsigned place) { return unsigned((unsigned long long)place * reciprocal >> 32); };
  const unsigned varying = Skips ? Work::varying_bytes(held, count, keys[start]) : 0;
#pragma unroll 1
  for (int pass = 0; pass < digits + (count > len); ++pass) {
    if (Skips && pass < digits && !__syncthreads_or(varying >> pass & 1)) continue;
    unsigned slots[Items];
    if (pass < digits) {
      CUPRIC_EACH_ITEM slots[k] = Order::digit(held[k], pass);
    } else {
      CUPRIC_EACH_ITEM slots[k] = row_of(origins[k]);
    }
    tile.find_slots(slots, count);
    tile.move(held, slots);
    if (indices || count > len) tile.move(origins, slots);
  }
  CUPRIC_EACH_ITEM {
    const unsigned place = Work::place(k);
    if (place >= count) continue;
    if (sorted) sorted[start + place] = held[k];
    if (indices) indices[start + place] = origins[k] - row_of(place) * len;
  }
}

}  // namespace cupric
