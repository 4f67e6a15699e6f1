// A stable partition of each row into the keys that go before its pivot, equal it, and go after it.
// src/routines/order/partition.rs launches the kernels.
//
// A row is cut into `parts` shares. `Lanes` threads take each share: a warp, or one thread of the CPU device.
#pragma once
#include <cupric/routines/order/warp.cuh>

namespace cupric {

// What one thread knows of its share.
template <class Order, int Lanes> struct Share {
  typedef typename Order::Bits Bits;
  static constexpr int Items = Lanes == 1 ? 1 : 8;
  long long row, part, start, end;
  unsigned lane;

  CUPRIC_INLINE Share(long long len, long long parts, long long share) {
    const long long thread = (long long)blockIdx.x * blockDim.x + threadIdx.x;
    lane = thread % Lanes, row = thread / Lanes / parts, part = thread / Lanes % parts;
    start = part * share, end = start + share < len ? start + share : len;
  }

  // Calls `visit(key, index, side)` in the order of the keys, with all lanes together. The side is 0, 1 or 2,
  // or 3 past the share's end.
  template <class F> CUPRIC_INLINE void each_key(const Bits* keys, Bits pivot, bool descends, F visit) const {
    const Bits flip = descends ? Order::highest_rank : 0, pivot_rank = Order::rank(pivot) ^ flip;
    for (long long first = start; first < end; first += Lanes * Items) {
      Bits held[Items];
      const auto index = [&](int k) { return first + k * Lanes + lane; };
      CUPRIC_EACH_ITEM held[k] = keys[index(k) < end ? index(k) : start];
      CUPRIC_EACH_ITEM {
        const Bits rank = Order::rank(held[k]) ^ flip;
        visit(held[k], index(k), index(k) < end ? (rank >= pivot_rank) + (rank > pivot_rank) : 3);
      }
    }
  }
};

// `counts` has the shape (rows, 2, parts), for the keys before the pivot and those that equal it.
template <class Order, int Lanes>
__global__ void count_sides(const typename Order::Bits* __restrict__ keys, const typename Order::Bits* pivots,
                            long long* counts, long long rows, long long len, long long parts, long long share,
                            bool descends) {
  const Share<Order, Lanes> own(len, parts, share);
  if (own.row >= rows) return;
  unsigned before = 0, equal = 0;
  own.each_key(keys + own.row * len, pivots[own.row], descends,
               [&](auto, long long, int side) { before += side == 0, equal += side == 1; });
  if constexpr (Lanes != 1) before = combine_in_warp<Combine::sum>(before), equal = combine_in_warp<Combine::sum>(equal);
  counts += own.row * 2 * parts + own.part;
  if (own.lane == 0) counts[0] = before, counts[parts] = equal;
}

// Writes the first `wanted` keys of each partitioned row to `values`, or if that is null, their indices.
// `totals` is the inclusive scan of the counts along their last axis.
template <class Order, int Lanes>
__global__ void place_sides(const typename Order::Bits* __restrict__ keys, const typename Order::Bits* pivots,
                            const long long* totals, typename Order::Bits* values, long long* indices, long long rows,
                            long long len, long long parts, long long share, bool descends, long long wanted) {
  const Share<Order, Lanes> own(len, parts, share);
  if (own.row >= rows) return;
  const long long *befores = totals + own.row * 2 * parts, *equals = befores + parts;
  const long long earlier_before = own.part == 0 ? 0 : befores[own.part - 1];
  const long long earlier_equal = own.part == 0 ? 0 : equals[own.part - 1];
  // The place of the next key of each side.
  const long long before = earlier_before, equal = befores[parts - 1] + earlier_equal;
  const long long after = befores[parts - 1] + equals[parts - 1] + own.start - earlier_before - earlier_equal;
  // Where few keys are wanted, most shares have none, and are not read again.
  if (befores[own.part] == earlier_before && (equals[own.part] == earlier_equal || equal >= wanted) && after >= wanted) return;

  long long next[] = {before, equal, after, 0};
  own.each_key(keys + own.row * len, pivots[own.row], descends, [&](auto key, long long index, int side) {
    long long place;
    if constexpr (Lanes == 1) {
      place = next[side]++;
    } else {
      const unsigned are_before = __ballot_sync(~0u, side == 0), are_equal = __ballot_sync(~0u, side == 1);
      const unsigned are_after = __ballot_sync(~0u, side == 2), alike = side == 0 ? are_before : side == 1 ? are_equal : are_after;
      place = (side == 0 ? next[0] : side == 1 ? next[1] : next[2]) + count_bits(alike & ((1u << own.lane) - 1));
      next[0] += count_bits(are_before), next[1] += count_bits(are_equal), next[2] += count_bits(are_after);
    }
    if (side == 3 || (unsigned long long)place >= (unsigned long long)wanted) return;
    if (values) values[own.row * wanted + place] = key;
    else indices[own.row * wanted + place] = index;
  });
}

}  // namespace cupric
