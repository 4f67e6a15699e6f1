// Finds the elements that a sort would put at a few positions of each row, without sorting.
// src/routines/order/select.rs launches the kernels.
//
// `found` has the shape (positions, 2, rows). For each position it gets the element there and the next
// one, or the same one again at the end of the row. A row that has a NaN gives only NaNs.
#pragma once
#include <cupric/routines/gather.cuh>
#include <cupric/routines/order/warp.cuh>

namespace cupric {

// The narrowest type of a register that holds a key's exact rank.
template <class Order> using Rank = decltype(typename Order::Bits() + 0u);

// The threads that share a row: a warp, or else the whole block.
template <bool IsBlock> struct RowGroup {
  // Successive calls take turns between two buffers, so that each needs only one barrier.
  unsigned long long (*warp_results)[32];
  int turn = 0;

  template <Combine How, class T> CUPRIC_INLINE T combine(T value) {
    value = combine_in_warp<How>(value);
    if constexpr (IsBlock) {
      T* const results = (T*)warp_results[turn ^= 1];
      const unsigned lane = threadIdx.x % 32;
      if (lane == 0) results[threadIdx.x / 32] = value;
      __syncthreads();
      value = combine_in_warp<How>(lane < blockDim.x / 32 ? results[lane] : T(0));
    }
    return value;
  }

  template <class T> CUPRIC_INLINE T max(T value) { return combine<Combine::max>(value); }
  template <class T> CUPRIC_INLINE T min(T value) { return ~max(T(~value)); }
};

// For rows that fit in the registers of a group, which is `blockDim.x` threads. It bisects the range
// of the ranks until a bound lies between the two wanted elements, or the range is a single rank.
// `blockIdx.y` picks the position.
template <class Order, int Items, bool IsBlock, class... Position>
__global__ void __launch_bounds__(IsBlock ? 1024 : 128)
select_by_bisection(const typename Order::Bits* __restrict__ keys, typename Order::Bits* found, long long rows,
                    unsigned len, Position... positions) {
  __shared__ unsigned long long warp_results[2][32];
  RowGroup<IsBlock> group{warp_results};
  const long long row = (long long)blockIdx.x * blockDim.y + threadIdx.y;
  if (row >= rows) return;
  const unsigned position = nth(blockIdx.y, positions...);
  found += 2 * blockIdx.y * rows + row;

  // Places past the row's end get a rank that no bound reaches, unless a key has it too.
  constexpr Rank<Order> padding = Order::highest_rank;
  Rank<Order> held[Items], low = padding, high = 0;
  const auto place = [](int k) { return threadIdx.x + k * (IsBlock ? blockDim.x : 32); };
  CUPRIC_EACH_ITEM held[k] = (keys + row * len)[place(k) < len ? place(k) : 0];
  CUPRIC_EACH_ITEM {
    const Rank<Order> rank = Order::exact_rank(held[k]);
    low = rank < low ? rank : low, high = rank > high ? rank : high;
    held[k] = place(k) < len ? rank : padding;
  }
  low = group.min(low), high = group.max(high);
  if (Order::is_float && high == Order::highest_rank) {
    if (threadIdx.x == 0) found[0] = found[rows] = Order::last;
    return;
  }

  // The number of keys up to `high`, which stays above `position`.
  unsigned reached = len;
  while (low < high && reached > position + 1) {
    const Rank<Order> middle = low + (high - low) / 2;
    unsigned count = 0;
    CUPRIC_EACH_ITEM count += held[k] <= middle;
    count = group.template combine<Combine::sum>(count);
    if (count > position) high = middle, reached = count;
    else low = middle + 1;
  }

  Rank<Order> lower = 0, upper = padding;
  CUPRIC_EACH_ITEM {
    if (held[k] <= high) lower = held[k] > lower ? held[k] : lower;
    else upper = held[k] < upper ? held[k] : upper;
  }
  lower = group.max(lower), upper = group.min(upper);
  if (threadIdx.x == 0) {
    found[0] = Order::with_exact_rank(lower);
    found[rows] = Order::with_exact_rank(reached == position + 1 && reached < len ? upper : lower);
  }
}

// Longer rows take a radix select, with two kernels for each digit, most significant first. A digit is
// the bits of a rank from `shift` up to those that are known already.
constexpr int select_radix = 2048;

// The state of the search for one position in one row. It starts as zeros.
struct Search {
  // The known bits of the wanted rank, and the number of keys that are below all ranks with them.
  unsigned long long prefix, below;
  // From the last pass: the row's highest rank, and the complement of the lowest that is past the
  // prefix.
  unsigned long long highest, not_next;
  unsigned long long counts[select_radix];
};

// Counts the digits of the keys that have the prefix, which are those up to `span` above it. Each
// block takes `share` keys, for one of `searches_in_row`. Blocks with the same keys are neighbours, so
// that they meet in the L2 cache.
template <class Order, int Threads, int Items, bool IsLast>
__global__ void __launch_bounds__(Threads)
select_count(const typename Order::Bits* __restrict__ keys, unsigned long long* searches, long long len,
             unsigned searches_in_row, unsigned parts, unsigned share, unsigned long long span, int shift) {
  __shared__ unsigned seen[select_radix];
  __shared__ unsigned long long warp_results[2][32];
  const unsigned part = blockIdx.x / searches_in_row % parts, row = blockIdx.x / searches_in_row / parts;
  Search& search = ((Search*)searches)[(long long)row * searches_in_row + blockIdx.x % searches_in_row];
  const Rank<Order> prefix = search.prefix, last_with_prefix = prefix + span;
  const long long start = (long long)part * share;
  const unsigned count = len - start < share ? len - start : share;
  keys += row * len + start;
  for (int digit = threadIdx.x; digit < select_radix; digit += Threads) seen[digit] = 0;
  __syncthreads();

  Rank<Order> highest = 0, next = Order::highest_rank;
  for (unsigned first = threadIdx.x; first < count; first += Threads * Items) {
    typename Order::Bits held[Items];
    CUPRIC_EACH_ITEM held[k] = keys[first + k * Threads < count ? first + k * Threads : 0];
    CUPRIC_EACH_ITEM {
      const Rank<Order> rank = Order::exact_rank(held[k]), offset = rank - prefix;
      if (offset <= Rank<Order>(span) && first + k * Threads < count) atomicAdd(seen + (offset >> shift), 1u);
      if (IsLast && rank > highest) highest = rank;
      if (IsLast && rank > last_with_prefix && rank < next) next = rank;
    }
  }
  __syncthreads();
  for (int digit = threadIdx.x; digit < select_radix; digit += Threads) {
    if (seen[digit] != 0) atomicAdd(search.counts + digit, (unsigned long long)seen[digit]);
  }
  if constexpr (IsLast) {
    RowGroup<true> block{warp_results};
    highest = block.max(highest), next = block.min(next);
    if (threadIdx.x == 0) {
      atomicMax(&search.highest, (unsigned long long)highest);
      atomicMax(&search.not_next, ~(unsigned long long)next);
    }
  }
}

// Each block of `radix` threads adds to one search's prefix the digit that holds its position, and
// clears the counts. `found` is null until the last pass.
template <class Order, class... Position>
__global__ void __launch_bounds__(radix)
select_digit(unsigned long long* searches, typename Order::Bits* found, long long len, int shift, Position... positions) {
  constexpr int Items = select_radix / radix, searches_in_row = sizeof...(Position);
  __shared__ unsigned long long warp_sums[radix / 32];
  Search& search = ((Search*)searches)[blockIdx.x];
  const unsigned number = blockIdx.x % searches_in_row, rows = gridDim.x / searches_in_row;
  const unsigned long long position = nth(number, positions...), following = position + (position + 1 < len);
  const unsigned long long prefix = search.prefix;
  const auto write = [&](int which, unsigned long long rank) {
    if (Order::is_float && search.highest == Order::highest_rank) rank = Order::highest_rank;
    found[(2ll * number + which) * rows + blockIdx.x / searches_in_row] = Order::with_exact_rank(rank);
  };

  unsigned long long* const own_counts = search.counts + threadIdx.x * Items;
  unsigned long long counts[Items], sum = 0;
  CUPRIC_EACH_ITEM sum += counts[k] = own_counts[k], own_counts[k] = 0;
  unsigned long long below = search.below + sum_in_warp(sum, warp_sums);
  __syncthreads();
  below += sum_of_earlier_warps(warp_sums);
  CUPRIC_EACH_ITEM {
    const unsigned long long rank = prefix + ((unsigned long long)(threadIdx.x * Items + k) << shift);
    // A position before this digit's keys wraps around to a large number.
    if (position - below < counts[k]) {
      search.prefix = rank, search.below = below;
      if (found) write(0, rank);
    }
    if (found && following - below < counts[k]) write(1, rank);
    below += counts[k];
  }
  if (found && threadIdx.x == radix - 1 && following >= below) write(1, ~search.not_next);
}

}  // namespace cupric
