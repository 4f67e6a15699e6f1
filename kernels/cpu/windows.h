// The template of kernels with windows on the CPU device. Each block is one thread, which stages its tile
// row by row, and then takes one run after another. The host's compiler vectorises along a run.
// cupric/loops/windows.cuh says what the struct K supplies.
#pragma once
#include <cpu/chunks.h>
#include <cupric/loops/windows.cuh>

namespace cupric {

template <class K, class H, class P> CUPRIC_INLINE void stage_rows(const K& k, const H& halo, const P& tile_corner, char* shared) {
  typedef typename H::Element T;
  typedef typename K::Index Index;
  typedef Padded<typename K::Tile, typename H::Lens> Staged;
  constexpr int last = K::rank - 1, width = Staged::len(last);
  const P corner = halo.corner(tile_corner);
  const auto& edge = halo.edges.along[last];
  // The columns that lie within the array, and those that some window has.
  const auto column = [&](Index index) { return index < corner.at[last] ? 0 : index - corner.at[last] < width ? int(index - corner.at[last]) : width; };
  const int begin = column(0), end = column(edge.extent);
  const int needed = column(Index(k.elements.loops[last].extent) + edge.start + (H::Lens::len(last) - 1));

  for (int row = 0; row < Staged::size; row += width) {
    T* const staged = (T*)(shared + H::shared_offset) + row;
    P point = moved<Staged>(corner, row);
    if (!halo.is_in_a_window(point, k.elements)) continue;
    bool is_constant = false;
    for (int axis = 0; axis < last; ++axis) {
      point.at[axis] = halo.edges.along[axis].source_of(point.at[axis]);
      is_constant |= point.at[axis] < 0;
    }
    if (is_constant) {
      for (int n = 0; n < width; ++n) staged[n] = halo.fill;
      continue;
    }
    point.at[last] = 0;
    const auto from = halo.array.at(point);
    const long long step = halo.array.step(), first = corner.at[last];
    repeat<true>(end - begin, [&](long long n) CUPRIC_INLINED { staged[begin + n] = convert<T>(read(from + (first + begin + n) * step)); });
    for (int n = begin == 0 ? end : 0; n < needed; n = n + 1 == begin ? end : n + 1) {
      const Index source = edge.source_of(first + n);
      staged[n] = source < 0 ? halo.fill : convert<T>(read(from + source * step));
    }
  }
}

template <bool IsPure, class K> CUPRIC_INLINE void run_windows_serially(const K& arguments, char* shared) {
  // With a copy, the compiler can see that no store changes the arguments.
  const K k = arguments;
  const WindowTile<K> tile(k, shared);
  if constexpr (K::is_staged) k.halos([&](const auto& halo) CUPRIC_INLINED { stage_rows(k, halo, tile.corner, shared); });
  for (int number = 0; number < K::Threads::size; ++number) {
    const auto in_tile = tile.start_of(number), first = moved(tile.corner, in_tile);
    const int outputs = tile.outputs_from(first);
    if (outputs == 0) continue;
    typename K::Results results;
    tile.apply(in_tile, first, results);
    const auto at = [&](const auto& operand, long long n) CUPRIC_INLINED {
      if constexpr (K::run_axis == K::rank - 1 || access_of<decltype(operand)> == Uniform) return operand.at(first) + n * operand.step();
      else return operand.at(first) + n * operand.strides[K::run_axis];
    };
    repeat<IsPure>(outputs, [&](long long n) CUPRIC_INLINED {
      typename K::template Values<1> values;
      k.inputs(values, [&](const auto& operand, auto& vector) CUPRIC_INLINED { load_one(at(operand, n), vector); });
      k.each_result(results, values, [&](auto& own, auto& vector) CUPRIC_INLINED { load_one(own + n, vector); });
      k.compute(values);
      k.outputs(values, [&](const auto& operand, auto& vector) CUPRIC_INLINED { *at(operand, n) = vector.element[0]; });
    });
  }
}

}  // namespace cupric
