// A stable radix sort of rows that are longer than a tile. It takes three kernels for each digit,
// least significant first. `Index` holds a position in a row, and `counts` has the shape
// (rows, radix, tiles). src/routines/order/passes.rs launches them.
#pragma once
#include <cupric/routines/order/sort_tile.cuh>

namespace cupric {

// The part of a long row that a block works on.
struct RowTile {
  unsigned row, tile, count;
  long long row_start, offset;

  CUPRIC_INLINE RowTile(long long len, unsigned tiles, unsigned size)
      : row(blockIdx.x / tiles), tile(blockIdx.x % tiles), row_start(row * len), offset((long long)tile * size) {
    count = len - offset < size ? len - offset : size;
  }

  // The index of this thread's digit in this row, among the digits of all rows.
  CUPRIC_INLINE long long bucket() const { return (long long)row * radix + threadIdx.x; }
};

// What a pass does in a sort that skips. The first pass always runs, and its count fills in `varying`,
// the mask of the bytes that need a pass. The host never learns it, so every pass is launched with the
// same arrays. Those that run write to a main array and a spare one by turns, ending with the main one.
struct Turn {
  int pass;
  // This pass's bit of the mask, and above it those of the later passes.
  unsigned remaining;

  CUPRIC_INLINE Turn(const unsigned* varying, int pass) : pass(pass), remaining((*varying | 1) >> pass) {}
  CUPRIC_INLINE bool is_skipped() const { return !(remaining & 1); }
  CUPRIC_INLINE bool is_last() const { return remaining == 1; }
  template <class T> CUPRIC_INLINE T* target(T* main, T* spare) const { return count_bits(remaining) % 2 ? main : spare; }
  template <class T> CUPRIC_INLINE const T* source(const T* input, const T* main, const T* spare) const {
    return pass == 0 ? input : target(spare, main);
  }
};

// Counts each digit in each tile. `moved`, `spare` and `varying` are null unless `Skips`.
template <class Order, class Index, int Threads, int Items, bool Skips>
__global__ void __launch_bounds__(Threads)
sort_count(const typename Order::Bits* __restrict__ keys, const typename Order::Bits* moved,
           const typename Order::Bits* spare, Index* counts, unsigned* varying, long long len, unsigned tiles,
           int pass) {
  typedef Tile<Order, char, Threads, Items> Work;
  __shared__ unsigned seen[radix], varying_in_tile;
  if (Skips && pass > 0) {
    const Turn turn(varying, pass);
    if (turn.is_skipped()) return;
    keys = turn.source(keys, moved, spare);
  }
  const RowTile own(len, tiles, Work::size);
  typename Order::Bits held[Items];
  Work::load(held, keys + own.row_start + own.offset, own.count);
  if (threadIdx.x < radix) seen[threadIdx.x] = 0;
  if (Skips && threadIdx.x == 0) varying_in_tile = 0;
  __syncthreads();
  CUPRIC_EACH_ITEM atomicAdd(seen + Order::digit(held[k], pass), 1u);
  if (Skips && pass == 0) {
    const unsigned bytes = combine_in_warp<Combine::bit_or>(Work::varying_bytes(held, own.count, keys[own.row_start]));
    if (threadIdx.x % 32 == 0) atomicOr(&varying_in_tile, bytes);
  }
  __syncthreads();
  if (Skips && pass == 0 && threadIdx.x == 0) atomicOr(varying, varying_in_tile);
  const unsigned padding = threadIdx.x == radix - 1 ? Work::size - own.count : 0;
  if (threadIdx.x < radix) counts[own.bucket() * tiles + own.tile] = seen[threadIdx.x] - padding;
}

// An exclusive prefix sum. Each block scans the counts of one digit of one row across its tiles,
// and writes their total.
template <class Index, int Items>
__global__ void sort_scan(Index* counts, Index* totals, const unsigned* varying, unsigned tiles, int pass) {
  __shared__ Index warp_sums[32];
  if (varying && Turn(varying, pass).is_skipped()) return;
  counts += (long long)blockIdx.x * tiles;
  Index carried = 0;
  for (unsigned start = 0; start < tiles; start += blockDim.x * Items) {
    const unsigned first = start + threadIdx.x * Items;
    Index held[Items], sum = 0;
    CUPRIC_EACH_ITEM sum += held[k] = first + k < tiles ? counts[first + k] : 0;
    Index before = carried + sum_in_warp(sum, warp_sums);
    __syncthreads();
    for (unsigned warp = 0; warp < blockDim.x / 32; ++warp) {
      if (warp < threadIdx.x / 32) before += warp_sums[warp];
      carried += warp_sums[warp];
    }
    CUPRIC_EACH_ITEM {
      if (first + k < tiles) counts[first + k] = before;
      before += held[k];
    }
    __syncthreads();
  }
  if (threadIdx.x == 0) totals[blockIdx.x] = carried;
}

// Moves each key of a tile to its position by one digit. If `totals` is null, the counts have not
// been scanned, and the block sums them itself. If `Tracks`, each key's original position moves
// with it. That is read from `origins`, except in the first pass. It is written to `moved_origins`,
// or in the last pass to `indices`, and the keys are then not written. The launch bounds cap a
// thread's registers, so that one block's loads overlap another's ranking.
template <class Order, class Index, int Threads, int Items, bool Skips, bool Tracks>
__global__ void __launch_bounds__(Threads, Threads == 256 ? 3 : 2)
sort_scatter(const typename Order::Bits* __restrict__ keys, typename Order::Bits* moved, typename Order::Bits* spare,
             const Index* __restrict__ origins, Index* moved_origins, long long* indices,
             const Index* __restrict__ counts, const Index* __restrict__ totals,
             const unsigned* __restrict__ varying, long long len, unsigned tiles, int pass) {
  typedef Tile<Order, Index, Threads, Items> Work;
  __shared__ Work tile;
  // From a slot in the sorted tile to a position in the row, for each digit.
  __shared__ Index shifts[radix];
  __shared__ Index warp_sums[radix / 32];
  if constexpr (Skips) {
    const Turn turn(varying, pass);
    if (turn.is_skipped()) return;
    keys = turn.source(keys, moved, spare);
    moved = Tracks && turn.is_last() ? nullptr : turn.target(moved, spare);
    // Until the last pass, the memory of `indices` is the main array for the origins.
    origins = turn.source<Index>(nullptr, (Index*)indices, moved_origins);
    moved_origins = turn.target((Index*)indices, moved_origins);
  }
  const RowTile own(len, tiles, Work::size);
  typename Order::Bits held[Items];
  Work::load(held, keys + own.row_start + own.offset, own.count);

  Index earlier = 0;
  if (threadIdx.x < radix) {
    const Index* of_digit = counts + own.bucket() * tiles;
    Index total = 0;
    if (totals) {
      earlier = of_digit[own.tile], total = totals[own.bucket()];
    } else {
#pragma unroll 1
      for (unsigned other = 0; other < tiles; total += of_digit[other++]) {
        if (other == own.tile) earlier = total;
      }
    }
    earlier += sum_in_warp(total, warp_sums);
  }

  unsigned slots[Items];
  CUPRIC_EACH_ITEM slots[k] = Order::digit(held[k], pass);
  const unsigned first_slot = tile.find_slots(slots, own.count);
  if (threadIdx.x < radix) shifts[threadIdx.x] = earlier + sum_of_earlier_warps(warp_sums) - first_slot;
  tile.move(held, slots);

  const auto write = [&](auto* to, const auto& values) {
    to += own.row_start;
    Work::each_of(own.count, [&](int k) {
      to[Index(shifts[Order::digit(held[k], pass)] + Work::place(k))] = values[k];
    });
  };
  if (!Tracks || moved) write(moved, held);
  if constexpr (Tracks) {
    Index carried[Items];
    CUPRIC_EACH_ITEM carried[k] = own.offset + Work::place(k);
    if (origins) {
      origins += own.row_start + own.offset + Work::place(0);
      Work::each_of(own.count, [&](int k) { carried[k] = origins[32 * k]; });
    }
    tile.move(carried, slots);
    moved ? write(moved_origins, carried) : write(indices, carried);
  }
}

// Completes the argsort of one row whose keys are in order by their bits from `shift` up. Each thread
// ranks one key among the neighbours that share those bits, so there should be few of them.
template <class Order, class Index>
__global__ void sort_ties(const typename Order::Bits* __restrict__ keys, const Index* __restrict__ origins,
                          long long* indices, long long len, int shift) {
  const long long own = (long long)blockIdx.x * blockDim.x + threadIdx.x;
  if (own >= len) return;
  const Index origin = origins[own];
  const auto rank = Order::rank(keys[own]);
  const auto ties = [=](long long other) { return (Order::rank(keys[other]) ^ rank) >> shift == 0; };
  long long place = own;
  for (long long other = own - 1; other >= 0 && ties(other); --other) place -= Order::rank(keys[other]) > rank;
  for (long long other = own + 1; other < len && ties(other); ++other) place += Order::rank(keys[other]) < rank;
  indices[place] = origin;
}

}  // namespace cupric
