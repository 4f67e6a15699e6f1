// An array that a kernel reads by windows, which may reach past its boundary, and the boxes of indices
// that windows and tiles are. src/codegen/arguments.rs lists the fields of Edges.
#pragma once
#include <cupric/loops/operand.cuh>
#include <cupric/math/arithmetic.cuh>

// The host's compiler vectorises along a run instead, and compiles short loops far sooner.
#ifdef CUPRIC_ON_CPU
#define CUPRIC_UNROLL_ON_GPU(times)
#else
#define CUPRIC_PRAGMA(text) _Pragma(#text)
#define CUPRIC_UNROLL_ON_GPU(times) CUPRIC_PRAGMA(unroll times)
#endif

namespace cupric {

template <int N> struct Number { static constexpr int value = N; };

// Calls f(Number<axis>()) for each axis.
template <int Rank, class F> CUPRIC_INLINE void for_axes(F f) {
  if constexpr (Rank > 0) for_axes<Rank - 1>(f), f(Number<Rank - 1>());
}

// A shape that is known at compile time. Its positions are in row-major order.
template <int... Lens> struct Box {
  static constexpr int rank = sizeof...(Lens), size = (Lens * ...);

  static __device__ constexpr int len(int axis) {
    const int lens[] = {Lens...};
    return lens[axis];
  }
  static __device__ constexpr int pitch(int axis) { return axis == rank - 1 ? 1 : len(axis + 1) * pitch(axis + 1); }
  static __device__ constexpr int first_long_axis(int from = 0) {
    return from == rank - 1 || len(from) > 1 ? from : first_long_axis(from + 1);
  }

  // A position's index along an axis.
  template <int Axis> static CUPRIC_INLINE int index(unsigned position) {
    constexpr unsigned inner = pitch(Axis), own = len(Axis);
    return own == 1 ? 0 : inner * own == size ? position / inner : position / inner % own;
  }

  template <class Index> static CUPRIC_INLINE int position(const Index* indices) {
    int sum = 0;
    for_axes<rank>([&](auto axis) CUPRIC_INLINED {
      constexpr int inner = pitch(decltype(axis)::value);
      sum += int(indices[decltype(axis)::value]) * inner;
    });
    return sum;
  }
};

// The box that the windows of a box of outputs cover.
template <int... Outputs, int... Lens> __device__ Box<(Outputs + Lens - 1)...> pad(Box<Outputs...>, Box<Lens...>);
template <class Outputs, class Lens> using Padded = decltype(pad(Outputs(), Lens()));

// The point at a position of the box that starts at `corner`.
template <class B, class P> CUPRIC_INLINE P moved(P corner, unsigned position) {
  for_axes<B::rank>([&](auto axis) CUPRIC_INLINED {
    corner.at[decltype(axis)::value] += B::template index<decltype(axis)::value>(position);
  });
  return corner;
}

template <class Index, int Rank> CUPRIC_INLINE Position<Index, Rank> moved(Position<Index, Rank> from, const Position<Index, Rank>& by) {
  for_axes<Rank>([&](auto axis) CUPRIC_INLINED { from.at[decltype(axis)::value] += by.at[decltype(axis)::value]; });
  return from;
}

// How an array goes on past its ends. src/ir/window.rs has the same list.
enum class Boundary { Reflect, Constant, Nearest, Mirror, Wrap };

template <class Index> struct Edge {
  // The window of output 0 begins at index `start`. `boundary` is a Boundary.
  Index extent, start, boundary;

  CUPRIC_INLINE bool holds(Index index) const { return typename Unsigned<Index>::type(index) < typename Unsigned<Index>::type(extent); }

  // The index of the element that stands at another, or -1 for the constant.
  CUPRIC_INLINE Index source_of(Index index) const {
    const auto how = Boundary(boundary);
    if (holds(index)) return index;
    if (how == Boundary::Constant) return -1;
    if (how == Boundary::Nearest || extent == 1) return index < 0 ? 0 : extent - 1;
    const Index period = how == Boundary::Wrap ? extent : how == Boundary::Reflect ? 2 * extent : 2 * extent - 2;
    // Only a window that is wider than the array needs the division.
    if (index < -period || index >= 2 * period) index %= period;
    index += index < 0 ? period : index >= period ? -period : 0;
    return index < extent ? index : period - index - (how == Boundary::Reflect);
  }
};

template <class Index, int Rank> struct Edges {
  Edge<Index> along[Rank];
  Index span[2];
};

// An operand, whose elements are converted to T, with windows of shape `WindowLens`. Its tile lies
// `SharedOffset` bytes into shared memory. With `HasSpan`, it has only the elements at the positions of
// `edges.span`, and its boundaries are constant.
template <class WindowLens, int SharedOffset, bool HasSpan, class From, class T, class O, class Index> struct Halo {
  typedef WindowLens Lens;
  typedef From Stored;
  typedef T Element;
  static constexpr int rank = Lens::rank, shared_offset = SharedOffset;
  typedef Position<Index, rank> Point;

  const O& array;
  const Edges<Index, rank>& edges;
  const T& fill;

  // The first element of an output's window.
  CUPRIC_INLINE Point corner(Point output) const {
    for_axes<rank>([&](auto axis) CUPRIC_INLINED { output.at[decltype(axis)::value] += edges.along[decltype(axis)::value].start; });
    return output;
  }

  CUPRIC_INLINE bool holds(const Point& point) const {
    bool is_inside = true;
    for_axes<rank>([&](auto axis) CUPRIC_INLINED {
      is_inside &= edges.along[decltype(axis)::value].holds(point.at[decltype(axis)::value]);
    });
    if constexpr (HasSpan) is_inside = is_inside && array.at(point) >= array.data + edges.span[0] && array.at(point) <= array.data + edges.span[1];
    return is_inside;
  }

  // Whether the array has all the windows of the box of outputs that starts at `first`.
  template <class Outputs> CUPRIC_INLINE bool holds_windows(const Point& first) const {
    typedef Padded<Outputs, Lens> Covered;
    return holds(corner(first)) && holds(moved<Covered>(corner(first), Covered::size - 1));
  }

  // False for a point that only the windows of a partial tile's missing outputs have.
  template <class Space> CUPRIC_INLINE bool is_in_a_window(const Point& point, const Space& outputs) const {
    bool is_needed = true;
    for_axes<rank>([&](auto axis) CUPRIC_INLINED {
      constexpr int a = decltype(axis)::value, len = Lens::len(a);
      is_needed &= point.at[a] - edges.along[a].start < Index(outputs.loops[a].extent) + (len - 1);
    });
    return is_needed;
  }

  CUPRIC_INLINE T element(const Point& point) const { return convert<T>(*array.at(point)); }

  // It is not inlined, since a loop that is unrolled over a window would have a copy for each element.
  CUPRIC_INLINE T element_beyond(const Point& point) const { return HasSpan ? fill : beyond(&array, &edges, fill, point); }
  static __device__ __noinline__ T beyond(const O* array, const Edges<Index, rank>* edges, T fill, Point point) {
    for (int axis = 0; axis < rank; ++axis) {
      point.at[axis] = edges->along[axis].source_of(point.at[axis]);
      if (point.at[axis] < 0) return fill;
    }
    return convert<T>(*array->at(point));
  }
};

template <class Lens, int SharedOffset, bool HasSpan, class From, Access A, class Index, int Rank, class T>
CUPRIC_INLINE auto halo(const Operand<const From*, A, Index, Rank>& array, const Edges<Index, Rank>& edges, const T& fill) {
  return Halo<Lens, SharedOffset, HasSpan, From, T, Operand<const From*, A, Index, Rank>, Index>{array, edges, fill};
}

}  // namespace cupric
