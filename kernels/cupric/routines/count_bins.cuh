// Counting values into bins, for bincount and histogram. src/routines/stats/count_bins.rs launches it.
#pragma once
#include <cupric/atomics.cuh>
#include <cupric/half.cuh>
#include <cupric/math/arithmetic.cuh>

namespace cupric {

// A `Rule` maps each value to its bin. A result that is not below `bins` means that the value is in
// no bin. `Given` is the element type of the array that the rule is made from.

// The rule for bincount: a value is the number of its own bin.
struct OwnBin {
  typedef void Given;
  CUPRIC_INLINE OwnBin(const void*, long long) {}
  template <class T> CUPRIC_INLINE unsigned long long operator()(T value) const { return value; }
};

// Edges that are read from an array.
template <class E> struct ListedEdges {
  typedef E Edge, Given;
  const E* edges;

  CUPRIC_INLINE ListedEdges(const E* edges, long long) : edges(edges) {}
  template <class I> CUPRIC_INLINE E operator[](I k) const { return edges[k]; }
};

// Equally spaced edges, with the roundings of src/routines/stats/equal_bins.rs.
template <class E, class Working> struct SpacedEdges {
  typedef E Edge;
  typedef double Given;
  Working low, step, high;
  long long bins;

  CUPRIC_INLINE SpacedEdges(const double* spacing, long long bins)
      : low(spacing[0]), step(spacing[1]), high(spacing[2]), bins(bins) {}
  template <class I> CUPRIC_INLINE E operator[](I k) const {
    return convert<E>(k == bins ? high : Working(Working(Working(k) * step) + low));
  }
};

// The rule for histogram. Values are compared with the edges in the edges' type. `Real` is used only
// for a first guess at the bin. If the bins are equally wide, that guess is right or next to the
// right one, which saves the binary search.
template <class Edges, class Real> struct BetweenEdges {
  typedef typename Edges::Edge Edge;
  typedef typename Edges::Given Given;
  Edges edges;
  long long bins;
  Edge first, last;
  Real scale, last_guess;

  CUPRIC_INLINE BetweenEdges(const Given* given, long long bins)
      : edges(given, bins), bins(bins), first(edges[0]), last(edges[bins]),
        scale(bins / (Real(last) - Real(first))),
        // Any such number is exact as a `Real`, and fits an `int`.
        last_guess(bins <= 1 << (sizeof(Real) == 8 ? 30 : 24) ? bins - 1 : 0) {}

  template <class T> CUPRIC_INLINE unsigned long long operator()(T given) const {
    const Edge value = convert<Edge>(given);
    if (!(first <= value && value <= last)) return bins;
    const Real estimate = (Real(value) - Real(first)) * scale;
    unsigned guess = estimate >= 0 && estimate < last_guess ? estimate : last_guess;
#pragma unroll 1
    for (int tries = 0; tries < 2; ++tries) {
      const Edge left = edges[guess], right = edges[guess + 1];
      if (value < left) --guess;
      else if (right <= value && guess + 1 < bins) ++guess;
      else return guess;
    }
    long long bin = 0;
    for (long long len = bins; len > 1; len -= len >> 1) bin += edges[bin + (len >> 1)] <= value ? len >> 1 : 0;
    return bin;
  }
};

// The type of a bin's sum over all blocks. With `void` weights, values are counted.
template <class Weight> struct TotalOf { typedef double type; };
template <> struct TotalOf<void> { typedef unsigned long long type; };

// A `Table` is a block's own sums, in shared memory, so that blocks do not contend for the totals of
// a few bins. `slot_of` gives a bin's place there, or `no_slot`.
constexpr unsigned no_slot = ~0u;

// A slot for every bin.
template <class P> struct AllBins {
  typedef P Partial;
  Partial* partials;
  unsigned slots;

  CUPRIC_INLINE AllBins(char* memory, long long bins) : partials((Partial*)memory), slots(bins) {}
  CUPRIC_INLINE void clear(unsigned slot) const { partials[slot] = 0; }
  CUPRIC_INLINE unsigned slot_of(unsigned long long bin) const { return bin; }
  CUPRIC_INLINE unsigned bin_in(unsigned slot) const { return slot; }
};

// A direct-mapped cache, in which the first bin to ask for a slot keeps it. A hot bin is likely to be
// that first one, so on average no bin sends more than 1 / `Slots` of the values to its total.
template <class P, unsigned Slots> struct CachedBins {
  typedef P Partial;
  static constexpr unsigned slots = Slots, nobody = ~0u;
  Partial* partials;
  unsigned* owners;

  CUPRIC_INLINE CachedBins(char* memory, long long) : partials((Partial*)memory), owners((unsigned*)(partials + Slots)) {}
  CUPRIC_INLINE void clear(unsigned slot) const { partials[slot] = 0, owners[slot] = nobody; }
  CUPRIC_INLINE unsigned slot_of(unsigned long long wide_bin) const {
    if (Slots == 0 || wide_bin >= nobody) return no_slot;
    // The high bits are mixed in, or a column of a flattened grid would share one slot.
    const unsigned bin = wide_bin, slot = (bin ^ bin >> 10 ^ bin >> 20) & (Slots - 1);
    const unsigned owner = atomicCAS(owners + slot, nobody, bin);
    return owner == nobody || owner == bin ? slot : no_slot;
  }
  CUPRIC_INLINE unsigned bin_in(unsigned slot) const { return owners[slot]; }
};

// Each block adds `share` values to the totals, which must be under 2^32 of them. Its table is in
// dynamic shared memory.
template <class T, class Rule, class Weight, class Table, int Threads, int Items>
__global__ void __launch_bounds__(Threads)
count_bins(const T* __restrict__ values, const typename Rule::Given* __restrict__ edges,
           const Weight* __restrict__ weights, typename TotalOf<Weight>::type* totals, long long len,
           long long bins, unsigned share) {
  typedef typename TotalOf<Weight>::type Total;
  constexpr bool has_weights = !IsSame<Weight, void>::value;
  extern __shared__ __align__(8) char cupric_table[];
  const Table table(cupric_table, bins);
  for (unsigned slot = threadIdx.x; slot < table.slots; slot += Threads) table.clear(slot);
  __syncthreads();

  const auto add = [&](unsigned long long bin, typename Table::Partial amount) {
    if (bin >= (unsigned long long)bins) return;
    const unsigned slot = table.slot_of(bin);
    if (slot != no_slot) atomicAdd(table.partials + slot, amount);
    else atomicAdd(totals + bin, Total(amount));
  };
  // Adding a double in shared memory is a compare-and-swap loop, which is slow if threads contend. So
  // a thread sums its weights itself for as long as they fall in one bin.
  unsigned long long pending_bin = bins;
  double pending_sum = 0;

  const Rule bin_of(edges, bins);
  const long long start = (long long)blockIdx.x * share;
  const unsigned count = len - start < share ? len - start : share;
  for (unsigned first = threadIdx.x; first < count; first += Threads * Items) {
    T held[Items];
    double amounts[Items];
#pragma unroll
    for (int k = 0; k < Items; ++k) {
      const unsigned place = first + k * Threads < count ? first + k * Threads : 0;
      held[k] = (values + start)[place];
      if constexpr (has_weights) amounts[k] = convert<double>((weights + start)[place]);
    }
#pragma unroll
    for (int k = 0; k < Items; ++k) {
      if (first + k * Threads >= count) continue;
      const unsigned long long bin = bin_of(held[k]);
      if constexpr (!has_weights) {
        add(bin, 1);
      } else if (bin == pending_bin) {
        pending_sum += amounts[k];
      } else {
        add(pending_bin, pending_sum);
        pending_bin = bin, pending_sum = amounts[k];
      }
    }
  }
  if constexpr (has_weights) add(pending_bin, pending_sum);

  __syncthreads();
  for (unsigned slot = threadIdx.x; slot < table.slots; slot += Threads) {
    if (table.partials[slot] != 0) atomicAdd(totals + table.bin_in(slot), Total(table.partials[slot]));
  }
}

// A rule as the CPU device applies it.
template <class Rule> struct HostRule : Rule {
  using Rule::Rule;
};

// With uneven edges, a host would mispredict each guess and then wait for each step of the search. So
// it cuts their range into equal cells, and notes which edges lie in each. Most cells have none.
template <class Edge, class Real> struct HostRule<BetweenEdges<ListedEdges<Edge>, Real>> {
  static constexpr int max_cells = 4096, cells_per_bin = 16;
  const Edge* edges;
  long long bins;
  int cells;
  Real scale;
  // The number of inner edges in earlier cells.
  long long before[max_cells + 1];

  CUPRIC_INLINE HostRule(const Edge* edges, long long bins)
      : edges(edges), bins(bins), cells(bins < max_cells / cells_per_bin ? bins * cells_per_bin : max_cells),
        scale(cells / (Real(edges[bins]) - Real(edges[0]))) {
    for (int cell = 0; cell <= cells; ++cell) before[cell] = 0;
    for (long long edge = 1; edge < bins; ++edge) ++before[cell_of(edges[edge]) + 1];
    for (int cell = 0; cell < cells; ++cell) before[cell + 1] += before[cell];
  }

  // It never falls as the value rises, however it rounds, which is all that the search needs.
  CUPRIC_INLINE int cell_of(Edge value) const {
    const Real estimate = (Real(value) - Real(edges[0])) * scale;
    return estimate >= 0 && estimate < cells ? int(estimate) : cells - 1;
  }

  template <class T> CUPRIC_INLINE unsigned long long operator()(T given) const {
    const Edge value = convert<Edge>(given);
    if (!(edges[0] <= value && value <= edges[bins])) return bins;
    const int cell = cell_of(value);
    long long bin = before[cell];
    for (long long len = before[cell + 1] - bin + 1; len > 1; len -= len >> 1) {
      bin += edges[bin + (len >> 1)] <= value ? len >> 1 : 0;
    }
    return bin;
  }
};

// The CPU device's form: one thread adds all the values, with no atomics.
template <class T, class Rule, class Weight>
__global__ void count_bins_serially(const T* __restrict__ values, const typename Rule::Given* __restrict__ edges,
                                    const Weight* __restrict__ weights,
                                    typename TotalOf<Weight>::type* __restrict__ totals, long long len,
                                    long long bins) {
  const HostRule<Rule> bin_of(edges, bins);
  for (long long k = 0; k < len; ++k) {
    const unsigned long long bin = bin_of(values[k]);
    if (bin >= (unsigned long long)bins) continue;
    if constexpr (IsSame<Weight, void>::value) ++totals[bin];
    else totals[bin] += convert<double>(weights[k]);
  }
}

}  // namespace cupric
