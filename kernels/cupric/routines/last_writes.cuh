// Finds, for each write of a scatter, whether no later write names the same cell.
// src/routines/index/last_writes.rs explains the method and launches the kernels.
#pragma once
#include <cupric/atomics.cuh>
#include <cupric/loops/index_space.cuh>

namespace cupric {

// Threads take the writes from the last to the first, so that a cell's winner tends to come early.
// The number is negative for a spare thread.
CUPRIC_INLINE long long own_write(long long writes) { return writes - 1 - ((long long)blockIdx.x * blockDim.x + threadIdx.x); }

// Fibonacci hashing, to a number below `count`.
CUPRIC_INLINE unsigned long long hash_below(unsigned long long cell, unsigned long long count) {
  return high_product(cell * 0x9e3779b97f4a7c15, count);
}

// A cell's two bits in the filter: whether a write has named it, and whether two have.
struct FilterBits {
  unsigned long long word;
  unsigned named, contested;

  CUPRIC_INLINE FilterBits(long long cell, long long hashed_buckets) {
    const unsigned long long bucket = hashed_buckets == 0 ? cell : hash_below(cell, hashed_buckets);
    word = bucket / 16, named = 1u << bucket % 16 * 2, contested = 2 * named;
  }
};

// Dropping these writes at once keeps a run of equal indices from contending for one word.
template <class Cell> CUPRIC_INLINE bool is_repeated_at_once(const Cell* cells, long long write, long long writes) {
  return write + 1 < writes && cells[write + 1] == cells[write];
}

template <class Cell>
__global__ void compare_all_writes(const Cell* __restrict__ cells, bool* is_last, long long writes) {
  const int write = own_write(writes);
  if (write < 0) return;
  bool is_repeated = false;
#pragma unroll 8
  for (int later = write + 1; later < writes; ++later) is_repeated |= cells[later] == cells[write];
  is_last[write] = !is_repeated;
}

// The filter's words have the type of the table's slots, and use their low 32 bits.
template <class Cell, class Slot>
__global__ void mark_cells(const Cell* __restrict__ cells, Slot* filter, long long hashed_buckets, long long writes) {
  const long long write = own_write(writes);
  if (write < 0 || is_repeated_at_once(cells, write, writes)) return;
  const FilterBits bits(cells[write], hashed_buckets);
  const unsigned before = atomicOr(filter + bits.word, Slot(bits.named));
  if ((before & (bits.named | bits.contested)) == bits.named) atomicOr(filter + bits.word, Slot(bits.contested));
}

// A write that is not contested is the last. The others meet in a hash table with linear probing,
// where a slot holds one more than the number of its cell's last write, or 0 if it is free.
template <class Cell, class Slot>
__global__ void enter_contested_writes(const Cell* __restrict__ cells, const Slot* __restrict__ filter,
                                       long long hashed_buckets, Slot* table, long long slots, bool* is_last,
                                       long long writes) {
  const long long write = own_write(writes);
  if (write < 0) return;
  const Cell cell = cells[write];
  const FilterBits bits(cell, hashed_buckets);
  const bool is_dropped = is_repeated_at_once(cells, write, writes), is_contested = filter[bits.word] & bits.contested;
  is_last[write] = !is_dropped && !is_contested;
  if (is_dropped || !is_contested) return;
  const Slot own = write + 1;
  for (long long slot = hash_below(cell, slots);; slot = slot + 1 == slots ? 0 : slot + 1) {
    const Slot holder = atomicCAS(table + slot, Slot(0), own);
    if (holder != 0 && cells[holder - 1] != cell) continue;
    if (holder != 0 && holder < own) atomicMax(table + slot, own);
    return;
  }
}

template <class Slot, int Items> __global__ void mark_winners(const Slot* __restrict__ table, long long slots, bool* is_last) {
  const long long first = (long long)blockIdx.x * blockDim.x * Items + threadIdx.x;
  Slot winners[Items];
#pragma unroll
  for (int k = 0; k < Items; ++k) winners[k] = first + k * blockDim.x < slots ? table[first + k * blockDim.x] : 0;
#pragma unroll
  for (int k = 0; k < Items; ++k) {
    if (winners[k] != 0) is_last[winners[k] - 1] = true;
  }
}

// For the CPU device, as one thread. `seen` has a clear bit for each cell.
template <class Cell>
__global__ void walk_writes_serially(const Cell* cells, unsigned* seen, bool* is_last, long long writes) {
  for (long long write = writes - 1; write >= 0; --write) {
    const unsigned long long cell = cells[write];
    const unsigned word = seen[cell / 32], bit = 1u << cell % 32;
    seen[cell / 32] = word | bit;
    is_last[write] = !(word & bit);
  }
}

}  // namespace cupric
