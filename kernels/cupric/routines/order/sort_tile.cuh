// One step of a radix sort within a block: a stable reordering of a tile of keys by one byte.
#pragma once
#include <cupric/routines/order/warp.cuh>

namespace cupric {

// The shared memory for a tile of keys, each of which may carry a `Value`. Threads hold the keys.
template <class Order, class Value, int Threads, int Items> struct Tile {
  typedef typename Order::Bits Bits;
  static constexpr unsigned size = Threads * Items, warps = Threads / 32;
  static_assert(Threads >= radix && size < 1 << 16, "a thread serves each digit, and a slot has 16 bits");

  alignas(8) char staged[size * (sizeof(Bits) > sizeof(Value) ? sizeof(Bits) : sizeof(Value))];
  // How many keys with each digit a warp has, and later the first slot for them.
  unsigned short digit_counts[warps][radix];
  unsigned warp_sums[radix / 32];

  // The position in the tile of this thread's item `k`. Each warp has a contiguous part of the
  // tile, and takes 32 neighbours at a time.
  static CUPRIC_INLINE unsigned place(int k) { return threadIdx.x / 32 * (32 * Items) + threadIdx.x % 32 + 32 * k; }

  // Visits this thread's items among the first `count`. A full tile needs no checks.
  template <class F> static CUPRIC_INLINE void each_of(unsigned count, F visit) {
    if (count == size) {
      CUPRIC_EACH_ITEM visit(k);
    } else {
      CUPRIC_EACH_ITEM if (place(k) < count) visit(k);
    }
  }

  // Loads this thread's keys. Positions past `count` get a key that a stable sort leaves at the
  // end.
  static CUPRIC_INLINE void load(Bits (&held)[Items], const Bits* __restrict__ keys, unsigned count) {
    keys += place(0);
    CUPRIC_EACH_ITEM held[k] = Order::last;
    each_of(count, [&](int k) { held[k] = keys[32 * k]; });
  }

  // The mask of the bytes in which some key of this thread differs from `other`, as far as sorting
  // goes. A byte in which no key differs needs no pass.
  static CUPRIC_INLINE unsigned varying_bytes(const Bits (&held)[Items], unsigned count, Bits other) {
    Bits differing = 0;
    each_of(count, [&](int k) { differing |= Order::folded(held[k]) ^ Order::folded(other); });
    unsigned bytes = 0;
#pragma unroll
    for (unsigned byte = 0; byte < sizeof(Bits); ++byte) bytes |= unsigned((differing >> 8 * byte & 0xff) != 0) << byte;
    return bytes;
  }

  // Replaces each item's digit with its slot in the sorted tile. Thread `d` gets the first slot
  // of digit `d`. A `move` must come before the next call.
  CUPRIC_INLINE unsigned find_slots(unsigned (&slots)[Items], unsigned count) {
    const unsigned lane = threadIdx.x % 32;
    unsigned short* own_counts = digit_counts[threadIdx.x / 32];
#pragma unroll
    for (unsigned digit = 0; digit < radix; digit += 32) own_counts[digit + lane] = 0;
    const bool has_keys = place(0) - lane < count;
    if (has_keys) {
      CUPRIC_EACH_ITEM {
        const unsigned digit = slots[k], peers = lanes_sharing(digit);
        __syncwarp();
        const unsigned rank = own_counts[digit] + count_bits(peers & ((1u << lane) - 1));
        __syncwarp();
        if (peers >> lane == 1) own_counts[digit] = rank + 1;
        slots[k] = rank * radix + digit;
      }
    }
    __syncthreads();

    unsigned first = 0;
    if (threadIdx.x < radix) {
#pragma unroll
      for (unsigned warp = 0; warp < warps; ++warp) first += digit_counts[warp][threadIdx.x];
      first = sum_in_warp(first, warp_sums);
    }
    __syncthreads();
    if (threadIdx.x < radix) {
      unsigned next = first += sum_of_earlier_warps(warp_sums);
#pragma unroll
      for (unsigned warp = 0; warp < warps; ++warp) {
        const unsigned found = digit_counts[warp][threadIdx.x];
        digit_counts[warp][threadIdx.x] = next;
        next += found;
      }
    }
    __syncthreads();
    if (has_keys) {
      CUPRIC_EACH_ITEM slots[k] = own_counts[slots[k] % radix] + slots[k] / radix;
    } else {
      CUPRIC_EACH_ITEM slots[k] = place(k);
    }
    return first;
  }

  // Sends each value to its slot, and takes those that arrive at this thread's places.
  template <class T> CUPRIC_INLINE void move(T (&values)[Items], const unsigned (&slots)[Items]) {
    CUPRIC_EACH_ITEM ((T*)staged)[slots[k]] = values[k];
    __syncthreads();
    CUPRIC_EACH_ITEM values[k] = ((T*)staged)[place(k)];
    __syncthreads();
  }
};

}  // namespace cupric
