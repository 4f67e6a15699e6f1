// Labels connected parts by union-find, for src/ndimage/measurements/components.rs.
//
// The mask is packed into words of 32 elements, in row-major order, and most kernels have a thread for each
// word. A run is a sequence of set elements within one word and one row. Only the first element of each
// run has a parent, which is never after it. So a part's root is its first element, and counting the roots
// before that gives the part's number.
#include <cupric/atomics.cuh>

using cupric::Strided;
typedef unsigned long long Count;

// A neighbour, with a bit for each axis along which it is one step back, or one step ahead.
template <Count Back, Count Ahead> struct Step { static constexpr Count back = Back, ahead = Ahead; };

struct alignas(16) Words { unsigned at[4]; };

__device__ inline long long thread_number() { return (long long)blockIdx.x * blockDim.x + threadIdx.x; }

// The bits of the word from element `first` on whose index along an axis is `wanted`.
template <class Index> __device__ unsigned bits_at_index(Index first, Index pitch, Index len, Index wanted) {
  const Index period = pitch * len;
  unsigned bits = 0;
  for (long long start = (long long)(wanted * pitch) - (long long)(first % period); start < 32; start += period) {
    const long long low = start < 0 ? 0 : start, high = start + (long long)pitch < 32 ? start + (long long)pitch : 32;
    if (low < high) bits |= ~0u >> (32 - (high - low)) << low;
  }
  return bits;
}

template <class Index> __device__ Index run_of(const unsigned* starts, Index element) {
  return (element | 31) - __clz(starts[element / 32] & (~0u >> (31 - element % 32)));
}

// Calls f(element) for each bit of a word.
template <class Index, class F> __device__ void each_bit(Index word, unsigned bits, F f) {
  for (; bits != 0; bits &= bits - 1) f(word * 32 + (__ffs(bits) - 1));
}

// With `JoinsRows`, neighbours along the last axis are connected. Otherwise each run is one element.
template <class Index, int Rank, bool JoinsRows>
__global__ void find_runs(Strided<const bool, Rank> mask, unsigned* set, unsigned* starts, Index* parents) {
  const long long word = thread_number(), first = word * 32, len = mask.size();
  if (first >= len) return;
  unsigned bits = 0;
  if (first + 32 <= len) {
    const Words halves[] = {((const Words*)mask.data)[2 * word], ((const Words*)mask.data)[2 * word + 1]};
    // The product gathers the lowest bits of four bytes in its top four.
#pragma unroll
    for (int k = 0; k < 8; ++k) bits |= (halves[k / 4].at[k % 4] & 0x01010101u) * 0x10204080u >> 28 << 4 * k;
  } else {
    for (int k = 0; first + k < len; ++k) bits |= unsigned(mask.data[first + k]) << k;
  }
  const unsigned continued = JoinsRows ? bits << 1 & ~bits_at_index<Index>(first, 1, mask.shape[Rank - 1], 0) : 0;
  set[word] = bits;
  starts[word] = bits & ~continued;
  each_bit<Index>(word, bits & ~continued, [&](Index run) { parents[run] = run; });
}

// It halves the path as it goes.
template <class Index> __device__ Index root_of(volatile Index* parents, Index run) {
  for (Index parent = parents[run]; parent != run;) {
    const Index next = parents[parent];
    if (next != parent) parents[run] = next;
    run = parent, parent = next;
  }
  return run;
}

template <class Index> __device__ __noinline__ void join(Index* parents, Index a, Index b) {
  for (;;) {
    a = root_of<Index>(parents, a), b = root_of<Index>(parents, b);
    const Index low = a < b ? a : b, high = a < b ? b : a;
    if (low == high) return;
    const Index parent = atomicCAS(parents + high, high, low);
    if (parent == high) return;
    a = parent, b = low;
  }
}

template <class Index, int Rank, bool JoinsRows, class... Steps>
__global__ void join_runs(Strided<const bool, Rank> mask, const unsigned* set, const unsigned* starts, Index* parents) {
  const long long word = thread_number(), first = word * 32;
  if (first >= mask.size() || set[word] == 0) return;
  unsigned at_start[Rank], at_end[Rank];
  long long pitches[Rank], pitch = 1;
#pragma unroll
  for (int axis = Rank - 1; axis >= 0; pitch *= mask.shape[axis--]) {
    pitches[axis] = pitch;
    at_start[axis] = bits_at_index<Index>(first, pitch, mask.shape[axis], 0);
    at_end[axis] = bits_at_index<Index>(first, pitch, mask.shape[axis], mask.shape[axis] - 1);
  }
  const auto join_along = [&](Count back, Count ahead) {
    unsigned pairs = set[word];
    long long distance = 0;
#pragma unroll
    for (int axis = 0; axis < Rank; ++axis) {
      if (back >> axis & 1) pairs &= ~at_start[axis], distance += pitches[axis];
      if (ahead >> axis & 1) pairs &= ~at_end[axis], distance -= pitches[axis];
    }
    if (pairs == 0) return;
    // The neighbours' bits lie in two words, of which neither is after this one.
    const long long other = first - distance, low = other >> 5;
    const Count both = (low < 0 ? 0 : set[low]) | (low + 1 < 0 || low >= word ? 0 : Count(set[low + 1]) << 32);
    pairs &= unsigned(both >> (other & 31));
    // Two runs that lie side by side need only be joined where they first meet.
    if (back == Count(1) << (Rank - 1) && ahead == 0) pairs &= 1;
    else if (JoinsRows) pairs &= ~(pairs << 1) | at_start[Rank - 1];
    each_bit<Index>(word, pairs, [&](Index own) { join(parents, run_of(starts, own), run_of<Index>(starts, own - distance)); });
  };
  (join_along(Steps::back, Steps::ahead), ...);
}

// Makes each run's parent its root, and marks the roots.
template <class Index>
__global__ void find_roots(long long words, const unsigned* starts, Index* shared_parents, unsigned* roots) {
  const long long word = thread_number();
  if (word >= words) return;
  volatile Index* parents = shared_parents;
  unsigned bits = 0;
  each_bit<Index>(word, starts[word], [&](Index run) {
    Index root = parents[run];
    // Only a run's own thread writes its parent now. Each step shortens the paths of the others.
    for (Index next; (next = parents[root]) != root;) parents[run] = root = next;
    bits |= unsigned(root == run) << run % 32;
  });
  roots[word] = bits;
}

// Counts the roots in each span of words.
template <int Span> __global__ void count_roots(long long words, const unsigned* roots, Count* counts) {
  const long long span = thread_number(), first = span * Span;
  if (first >= words) return;
  int count = 0;
#pragma unroll
  for (int k = 0; k < Span; ++k) count += first + k < words ? __popc(roots[first + k]) : 0;
  counts[span] = count;
}

// Replaces each group of 32 counts by their exclusive prefix sums, and gives the group's total.
__global__ void sum_groups(long long len, Count* counts, Count* totals) {
  const long long group = thread_number(), first = group * 32;
  if (first >= len) return;
  Count own[32], total = 0;
#pragma unroll
  for (int k = 0; k < 32; ++k) own[k] = first + k < len ? counts[first + k] : 0;
#pragma unroll
  for (int k = 0; k < 32; total += own[k++]) {
    if (first + k < len) counts[first + k] = total;
  }
  totals[group] = total;
}

__global__ void add_earlier_groups(long long len, Count* counts, const Count* earlier) {
  const long long n = thread_number();
  if (n < len) counts[n] += earlier[n / 32];
}

// Replaces each run's parent by its label.
template <class Index, int Span>
__global__ void number_runs(long long words, const unsigned* starts, const unsigned* roots, const Count* earlier, Index* parents) {
  const long long word = thread_number();
  if (word >= words) return;
  each_bit<Index>(word, starts[word], [&](Index run) {
    const Index root = parents[run], last = root / 32;
    Count label = earlier[last / Span] + __popc(roots[last] << (31 - root % 32));
    for (Index before = last - last % Span; before < last; ++before) label += __popc(roots[before]);
    parents[run] = label;
  });
}

template <class Index>
__global__ void spread_labels(long long len, const bool* mask, const unsigned* starts, const Index* run_labels, int* labels) {
  const long long first = thread_number() * 4;
  if (first >= len) return;
  const auto label_of = [&](int k) { return run_labels[run_of<Index>(starts, first + k)]; };
  if (first + 4 <= len) {
    const unsigned flags = *(const unsigned*)(mask + first);
    Words own;
#pragma unroll
    for (int k = 0; k < 4; ++k) own.at[k] = flags >> 8 * k & 1 ? label_of(k) : 0;
    *(Words*)(labels + first) = own;
  } else {
    for (int k = 0; first + k < len; ++k) labels[first + k] = mask[first + k] ? label_of(k) : 0;
  }
}
