// The template of kernels that reduce over pairs. src/plan/schedule/rows/pairs.rs has an example.
//
// The generated struct K is as for rows.cuh, with one pass, and with two more visitors:
//   left_inputs, right_inputs    the inputs of that pass which do not vary along the other side's loop
// The left and right loops are the last two from row to row.
#pragma once
#include <cupric/loops/accumulators.cuh>
#include <cupric/loops/operand.cuh>
#ifdef CUPRIC_ON_CPU
#include <cpu/cooperation.h>
#endif

namespace cupric {

// Names the type of a vector's elements, under `decltype`.
template <class T, int W> __device__ T element_of(const Vector<T, W>&);

// One thread's work. Its block takes a tile of Left x Right rows, `Depth` columns at a time, and it
// takes Square x Square of those rows.
template <int Left, int Right, int Depth, int Square, class K> struct PairTraversal {
  typedef typename K::Index Index;
  typedef typename Unsigned<Index>::type Count;
  typedef Position<Index, K::rank> Point;
  static constexpr int left_loop = K::row_rank - 2, right_loop = K::row_rank - 1;

  const K& k;
  char* const shared;
  // The tile's first row.
  Point corner = {};
  // This thread's first row within the tile. Its others follow at steps of a side's length over
  // `Square`, so that neighbouring threads write neighbouring outputs.
  const unsigned left = threadIdx.x / (Right / Square), right = threadIdx.x % (Right / Square);

  CUPRIC_INLINE PairTraversal(const K& k, char* shared) : k(k), shared(shared) {
    Count block = blockIdx.x;
#pragma unroll
    for (int loop = right_loop; loop >= 0; --loop) {
      const Count side = loop == right_loop ? Right : loop == left_loop ? Left : 1;
      const Count tiles = (k.rows.loops[loop].extent + side - 1) / side;
      corner.at[loop] = (loop == 0 ? block : block % tiles) * side;
      block /= tiles;
    }
  }

  // Calls f(operand, vector, panel) for each input of one side. A panel is an input's part of shared
  // memory. For each column it has a vector for each thread along that side, and a spare one.
  template <int Side, class Visit, class F> static CUPRIC_INLINE void for_panels(char*& next, Visit visit, F f) {
    visit([&](const auto& operand, auto& vector) {
      typedef Vector<decltype(element_of(vector)), Square> Column[Side / Square + 1];
      f(operand, vector, (Column*)next);
      next += Depth * sizeof(Column);
    });
  }

  // Copies one input's part of the columns from `start` on. Past the ends of loops, it repeats their
  // last elements. Neighbouring threads run along the row only if the input is contiguous that way.
  template <int Side, int Loop, class O, class Column>
  CUPRIC_INLINE void stage(const O& operand, Column* panel, Count start) const {
    constexpr int elements = Side * Depth, threads = Side / Square;
    const auto clamped = [](Count index, Count extent) { return index < extent ? index : extent - 1; };
#pragma unroll
    for (int step = 0; step < (elements + K::block_size - 1) / K::block_size; ++step) {
      const unsigned n = step * K::block_size + threadIdx.x;
      if (elements % K::block_size != 0 && n >= elements) break;
      const unsigned row = O::access == Row ? n / Depth : n % Side, column = O::access == Row ? n % Depth : n / Side;
      const auto along = k.columns.position(clamped(start + column, k.columns.size));
      Point point = corner;
      point.at[Loop] = clamped(corner.at[Loop] + row, k.rows.loops[Loop].extent);
#pragma unroll
      for (int loop = K::row_rank; loop < K::rank; ++loop) point.at[loop] = along.at[loop - K::row_rank];
      panel[column][row % threads].element[row / threads] = operand.at(point)[0];
    }
  }

  CUPRIC_INLINE void stage_all(Count start) const {
    typename K::template Values<1> unused;
    char* next = shared;
    for_panels<Left>(next, [&](auto f) { k.left_inputs(unused, f); },
                     [&](const auto& operand, auto&, auto* panel) { stage<Left, left_loop>(operand, panel, start); });
    for_panels<Right>(next, [&](auto f) { k.right_inputs(unused, f); },
                      [&](const auto& operand, auto&, auto* panel) { stage<Right, right_loop>(operand, panel, start); });
  }

  // Adds one staged column to each of this thread's rows.
  CUPRIC_INLINE void add_column(unsigned column, typename K::State (&states)[Square][Square]) const {
#pragma unroll
    for (int i = 0; i < Square; ++i) {
      typename K::template Values<Square> values;
      char* next = shared;
      for_panels<Left>(next, [&](auto f) { k.left_inputs(values, f); }, [&](const auto&, auto& vector, auto* panel) {
        const auto all = panel[column][left];
#pragma unroll
        for (int j = 0; j < Square; ++j) vector.element[j] = all.element[i];
      });
      for_panels<Right>(next, [&](auto f) { k.right_inputs(values, f); },
                        [&](const auto&, auto& vector, auto* panel) { vector = panel[column][right]; });
#pragma unroll
      for (int j = 0; j < Square; ++j) k.add(Pass<0>(), values, j, states[i][j], true);
    }
  }

  CUPRIC_INLINE void write(int i, int j, typename K::State& state) const {
    Point point = corner;
    point.at[left_loop] += left + i * (Left / Square), point.at[right_loop] += right + j * (Right / Square);
    const auto is_inside = [&](int loop) { return Count(point.at[loop]) < k.rows.loops[loop].extent; };
    if (!(is_inside(left_loop) && is_inside(right_loop))) return;
    typename K::template Values<1> values;
    k.invariant_inputs(values, [&](const auto& operand, auto& vector) { load(operand, point, vector); });
    k.compute(values, &state);
    k.outputs(values, [&](const auto& operand, auto& vector) { store(operand, point, vector); });
  }

  CUPRIC_INLINE void run() const {
    typename K::State totals[Square][Square];
#pragma unroll 1
    for (Count start = 0; start < k.columns.size; start += Depth) {
      stage_all(start);
      __syncthreads();
      // Each run of columns has sums of its own, which keeps rounding errors small.
      typename K::State of_run[Square][Square];
      const unsigned count = k.columns.size - start < Depth ? k.columns.size - start : Depth;
#pragma unroll 2
      for (unsigned column = 0; column < count; ++column) add_column(column, of_run);
#pragma unroll
      for (int n = 0; n < Square * Square; ++n) {
        k.merge(K::part(totals[n / Square][n % Square], Pass<0>()), K::part(of_run[n / Square][n % Square], Pass<0>()));
      }
      __syncthreads();
    }
#pragma unroll
    for (int n = 0; n < Square * Square; ++n) write(n / Square, n % Square, totals[n / Square][n % Square]);
  }
};

}  // namespace cupric
