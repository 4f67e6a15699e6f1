// The templates of elementwise kernels. src/plan/schedule/vectors.rs and tiles.rs have examples.
//
// Each takes a generated struct K, which holds the kernel's arguments and supplies:
//   space                 the loops, of which one sweep of the innermost is a row
//   shifted_inputs        the number of inputs whose access is `Shifted`
//   Values<W>             a Vector of W elements for each input and output
//   inputs(values, f)     calls f(operand, vector) for each input
//   outputs(values, f)    calls f(operand, vector) for each output
//   compute(values)       fills the outputs' vectors from the inputs' vectors
// Throughout, W is the width of a vector, and U is the number of vectors that a thread takes.
//
// A thread issues all its loads before its first store. That keeps the loads in flight together, and
// lets an output be one of the inputs.
#pragma once
#include <cupric/math/arithmetic.cuh>
#include <cupric/loops/shifted.cuh>

namespace cupric {

template <int W, class K, class P, class V> CUPRIC_INLINE void load_all(const K& k, const P& position, V& values) {
  if constexpr (K::shifted_inputs > 0 && W > 1) {
    load_with_shifts<W, K::shifted_inputs>(k.space.last(), [&](auto f) {
      k.inputs(values, [&](const auto& operand, auto& vector) { f(operand, position, vector); });
    });
  } else {
    k.inputs(values, [&](const auto& operand, auto& vector) { load(operand, position, vector); });
  }
}

template <class K, class P, class V> CUPRIC_INLINE void store_all(const K& k, const P& position, V& values) {
  k.outputs(values, [&](const auto& operand, auto& vector) { store(operand, position, vector); });
}

template <class K, class P, class V>
CUPRIC_INLINE void compute_and_store(const K& k, const P& position, V& values) {
  k.compute(values);
  store_all(k, position, values);
}

// Loads vectors that run past the end of their row, by finding each element's position separately.
template <int W, class K, class Count, class V>
CUPRIC_INLINE void load_across_rows(const K& k, Count first, V& values) {
  k.inputs(values, [&](const auto& operand, auto& vector) {
    if constexpr (access_of<decltype(operand)> == Flat) {
      load(operand, k.space.position(first), vector);
    } else {
#pragma unroll
      for (int n = 0; n < W; ++n) vector.element[n] = operand.at(k.space.position(first + n))[0];
    }
  });
}

// Whether vectors run past the ends of rows. src/ir/kernel.rs explains each case.
enum RowCrossing { Never, Tail, Seldom, Often };

// Loads, computes and stores the W elements from `first` on, which are all in one row.
template <int W, class K, class Count> CUPRIC_INLINE void run_at(const K& k, Count first) {
  const auto position = k.space.position(first);
  typename K::template Values<W> values;
  load_all<W>(k, position, values);
  compute_and_store(k, position, values);
}

// Each thread takes one vector, which is within a row. This is the commonest case of
// `run_block_striped`, and it compiles a fifth sooner on its own.
template <int BlockSize, int W, class K> CUPRIC_INLINE void run_one_vector(const K& k) {
  const auto first = (decltype(k.space.size)(blockIdx.x) * BlockSize + threadIdx.x) * W;
  if (first < k.space.size) run_at<W>(k, first);
}

// Each block takes BlockSize * U consecutive vectors, and deals them out to its threads in turn.
template <int BlockSize, int W, int U, RowCrossing Crossing, class K>
CUPRIC_INLINE void run_block_striped(const K& k) {
  static_assert(Crossing != Seldom, "long rows are for run_warp_striped");
  typedef decltype(k.space.size) Count;
  const Count end_of_vectors = k.space.size / W * W;
  Count start = (Count(blockIdx.x) * (BlockSize * U) + threadIdx.x) * W;

  typename K::template Values<W> values[U];
  // Stores of parts of sectors are slow, so warps are shifted back to where the output is aligned. The
  // first few threads then wrap around, and have nothing to do at first.
  constexpr bool is_shifted = W == 1 && U > 1 && K::rank == 1;
  if constexpr (is_shifted) {
    unsigned shift = 0;
    k.outputs(values[0], [&](const auto& operand, auto& vector) {
      shift = operand.step() == 1 ? (unsigned long long)operand.data / sizeof vector : 0;
    });
    start -= shift % warp_size;
  }
#pragma unroll
  for (int u = 0; u < U; ++u) {
    const Count first = start + u * (BlockSize * W);
    if (is_shifted && u == 0 && first >= end_of_vectors) continue;
    if (first >= end_of_vectors) break;
    const auto position = k.space.position(first);
    if (Crossing != Often || k.space.row_holds(position, W)) load_all<W>(k, position, values[u]);
    else if constexpr (Crossing == Often) load_across_rows<W>(k, first, values[u]);
  }
#pragma unroll
  for (int u = 0; u < U; ++u) {
    const Count first = start + u * (BlockSize * W);
    if (is_shifted && u == 0 && first >= end_of_vectors) continue;
    if (first >= end_of_vectors) break;
    compute_and_store(k, k.space.position(first), values[u]);
  }

  // The first block also takes the few elements after the last whole vector.
  if constexpr (Crossing != Never) {
    if (blockIdx.x == 0 && end_of_vectors + threadIdx.x < k.space.size) run_at<1>(k, end_of_vectors + threadIdx.x);
  }
}

// For long rows. Each warp takes 32 * U consecutive vectors, and deals them out to its lanes in turn,
// so nearly every thread has all its vectors in one row. Such a thread finds its row once, and its
// vectors share whatever is constant along the row. The compiler shares values that are computed from
// the scalars only if `k` is a copy, and if all the stores come last.
template <int BlockSize, int W, int U, RowCrossing Crossing, class K>
CUPRIC_INLINE void run_warp_striped(const K k) {
  static_assert(Crossing == Never || Crossing == Seldom, "warp striping is for several long rows");
  typedef decltype(k.space.size) Count;
  // The elements from one of a thread's vectors to the next.
  constexpr int gap = warp_size * W;
  const Count start =
      ((Count(blockIdx.x) * BlockSize + threadIdx.x / warp_size * warp_size) * U + threadIdx.x % warp_size) * W;
  if (start >= k.space.size) return;
  const auto origin = k.space.position(start);
  if (k.space.row_holds(origin, (U - 1) * gap + W)) {
    const auto position = [&](int u) {
      auto position = origin;
      position.flat += u * gap, position.at[K::rank - 1] += u * gap;
      return position;
    };
    typename K::template Values<W> values[U];
#pragma unroll
    for (int u = 0; u < U; ++u) load_all<W>(k, position(u), values[u]);
#pragma unroll
    for (int u = 0; u < U; ++u) k.compute(values[u]);
#pragma unroll
    for (int u = 0; u < U; ++u) store_all(k, position(u), values[u]);
    return;
  }

  // The rare thread that meets the end of a row takes one vector at a time, and one element at a time
  // of a vector that crosses.
#pragma unroll 1
  for (Count first = start; first < start + U * gap && first < k.space.size; first += gap) {
    if (U > 1 && (Crossing == Never || k.space.row_holds(k.space.position(first), W))) {
      run_at<W>(k, first);
    } else if constexpr (Crossing == Seldom) {
#pragma unroll 1
      for (Count element = first; element < first + W && element < k.space.size; ++element) run_at<1>(k, element);
    }
  }
}

// Calls f(tile, element) for each staged input, where `tile` is that input's part of shared memory.
// The parts are laid out as `Tile::shared_bytes` in src/ir/kernel.rs counts them.
template <int Elements, class K, class V, class F>
CUPRIC_INLINE void for_staged(const K& k, V& values, char* shared, F f) {
  k.inputs(values, [&](const auto& operand, auto& vector) {
    if constexpr (access_of<decltype(operand)> == Staged) {
      f((decltype(&vector.element[0]))shared, vector.element[0]);
      shared += (Elements * sizeof vector + 15) / 16 * 16;
    }
  });
}

// Each block takes one tile of the last two loops. In `k.space` those loops count tiles, and `k.rows`
// and `k.columns` are their extents in elements. Threads run down the tile's columns to read staged
// inputs, and along its rows for everything else. In shared memory, columns are `Pitch` cells apart. A cell
// is one element, or the `Depth` elements of the loop before those two.
template <int BlockSize, int Rows, int Columns, int Depth, int Pitch, class K>
CUPRIC_INLINE void run_tile(const K& k, char* shared) {
  constexpr int steps = Rows * Columns * Depth / BlockSize, down = K::rank - 2, along = K::rank - 1;
  const auto corner = k.space.position(blockIdx.x);
  // Calls f(position) for an element of the tile, unless it is past the edge of the arrays.
  const auto visit = [&](int row, int column, int layer, auto f) {
    auto position = corner;
    if constexpr (Depth > 1) position.at[down - 1] = layer;
    position.at[down] = corner.at[down] * Rows + row;
    position.at[along] = corner.at[along] * Columns + column;
    if (position.at[down] < k.rows && position.at[along] < k.columns) f(position);
  };

  typename K::template Values<1> values[steps] = {};
#pragma unroll
  for (int step = 0; step < steps; ++step) {
    const unsigned n = (step * BlockSize + threadIdx.x) / Depth, layer = (step * BlockSize + threadIdx.x) % Depth;
    k.inputs(values[step], [&](const auto& operand, auto& vector) {
      const auto read = [&](const auto& position) { load(operand, position, vector); };
      if constexpr (access_of<decltype(operand)> == Staged) visit(n % Rows, n / Rows, layer, read);
      else visit(n / Columns, n % Columns, layer, read);
    });
  }
#pragma unroll
  for (int step = 0; step < steps; ++step) {
    const unsigned n = (step * BlockSize + threadIdx.x) / Depth, layer = (step * BlockSize + threadIdx.x) % Depth;
    for_staged<Columns * Pitch * Depth>(k, values[step], shared, [&](auto* tile, auto& element) {
      tile[(n / Rows * Pitch + n % Rows) * Depth + layer] = element;
    });
  }
  __syncthreads();
#pragma unroll
  for (int step = 0; step < steps; ++step) {
    const unsigned n = (step * BlockSize + threadIdx.x) / Depth, layer = (step * BlockSize + threadIdx.x) % Depth;
    for_staged<Columns * Pitch * Depth>(k, values[step], shared, [&](auto* tile, auto& element) {
      element = tile[(n % Columns * Pitch + n / Columns) * Depth + layer];
    });
    visit(n / Columns, n % Columns, layer, [&](const auto& position) { compute_and_store(k, position, values[step]); });
  }
}

}  // namespace cupric
