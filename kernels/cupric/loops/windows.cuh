// The template of kernels that compute each element from a window of an array, as filters and stencils
// do. src/plan/schedule/windows.rs has an example.
//
// A block takes a tile of the outputs. It first stages each array's part of that tile in shared memory,
// with a halo around it. Each thread then takes a run of neighbouring outputs, whose windows overlap, so
// that the compiler loads once what they share. Besides what elementwise.cuh lists, the struct K supplies:
//   space, elements            the loops over tiles, and the loops over elements
//   Threads                    a Box of the runs in a tile, which on a GPU are the block's threads
//   run, run_axis              the length of a run, and the loop that it lies along
//   is_staged                  false if a tile does not fit in shared memory, so that arrays are read directly
//   halos(f)                   calls f(halo) for each array that is read by windows
//   apply(reader, results)     calls each window function, and fills its run of Results
//   each_result(results, v, f) calls f(run, vector) for each window function
#pragma once
#include <cupric/loops/elementwise.cuh>
#include <cupric/loops/halo.cuh>

namespace cupric {

// A footprint that is the whole of a window's box.
template <int Count> struct WholeBox {
  static constexpr int count = Count;
  static CUPRIC_INLINE int place(int k) { return k; }
};

// The windows of a run of outputs, as a window function sees them. docs/extending.md describes the members.
// `read(n, step, rest)` gives an element of window `n`, by its index along the box's first long axis, and
// its position among the other axes.
template <class T, class Lens, class Footprint, int Run, class Read> struct Windows {
  typedef T Element;
  static constexpr int run = Run, count = Footprint::count, box = Lens::size;
  static constexpr int steps = Lens::len(Lens::first_long_axis()), slice = box / steps;
  // Longer loops would take long to compile, and overflow the instruction cache.
  static constexpr int max_unrolled = 128, partial_unroll = 16;

  Read read;
  int outputs;

  CUPRIC_INLINE T at(int n, int place) const { return read(n, place / slice, place % slice); }
  CUPRIC_INLINE T operator()(int n, int k) const { return at(n, Footprint::place(k)); }
  CUPRIC_INLINE bool has(int n) const { return n < outputs; }

  template <class F> static CUPRIC_INLINE void each_window(F f) {
#ifdef CUPRIC_ON_CPU
#pragma GCC ivdep
#else
#pragma unroll
#endif
    for (int n = 0; n < Run; ++n) f(n);
  }

  // The inner loop is along the first long axis, as runs are, so few loaded elements are live at once.
  template <class F> CUPRIC_INLINE void each_place(F f) const {
    const auto visit = [&](int step, int rest) CUPRIC_INLINED {
      f(step * slice + rest, [&](int n) CUPRIC_INLINED { return read(n, step, rest); });
    };
    if constexpr (count < box) {
      CUPRIC_UNROLL_ON_GPU((count <= max_unrolled ? count : 4))
      for (int k = 0; k < count; ++k) visit(Footprint::place(k) / slice, Footprint::place(k) % slice);
    } else {
      CUPRIC_UNROLL_ON_GPU((box <= max_unrolled ? slice : 1))
      for (int rest = 0; rest < slice; ++rest) {
        CUPRIC_UNROLL_ON_GPU((steps <= max_unrolled ? steps : partial_unroll))
        for (int step = 0; step < steps; ++step) visit(step, rest);
      }
    }
  }
};

// The window functions that slices and reductions of sliding windows become.
template <class W, class T> CUPRIC_INLINE void take_element(const W& windows, T* results) {
  windows.each_window([&](int n) CUPRIC_INLINED { results[n] = windows(n, 0); });
}

template <class Accumulator, class W, class T> CUPRIC_INLINE void reduce_windows(const W& windows, T* results) {
  Accumulator totals[W::run];
  windows.each_place([&](int, auto element) CUPRIC_INLINED {
    windows.each_window([&](int n) CUPRIC_INLINED { totals[n].add(element(n)); });
  });
  windows.each_window([&](int n) CUPRIC_INLINED { results[n] = result(totals[n]); });
}

// Calls a user's function with a copy of each window. It may fault or print, so it gets only real outputs.
template <class W, class T, class F> CUPRIC_INLINE void call_with_copies(const W& windows, T* results, F f) {
  windows.each_window([&](int n) CUPRIC_INLINED {
    typename W::Element copy[W::count];
    CUPRIC_UNROLL_ON_GPU((W::count <= W::max_unrolled ? W::count : 1))
    for (int k = 0; k < W::count; ++k) copy[k] = windows(n, k);
    results[n] = windows.has(n) ? f(copy, W::count) : T();
  });
}

// How a run reads its windows: from shared memory, from the array if none of them crosses its boundary, or
// else with a check of each element.
enum class Reading { Staged, Inside, Checked };

template <class K, Reading How> struct WindowReader {
  typedef typename K::Index Index;
  typedef Position<Index, K::rank> Point;

  const char* shared;
  // The run's first output, within the tile and within the arrays.
  Point in_tile, first;
  int outputs;

  template <class Footprint, class H> CUPRIC_INLINE auto windows(const H& halo) const {
    typedef typename H::Element T;
    typedef typename H::Lens Lens;
    typedef Padded<typename K::Tile, Lens> Staged;
    // Calls f(axis, distance) with an element's distance from the run's first window, along each axis.
    const auto along_axes = [](int n, int step, int rest, auto f) CUPRIC_INLINED {
      for_axes<K::rank>([&](auto axis) CUPRIC_INLINED {
        constexpr int a = decltype(axis)::value, first_long = Lens::first_long_axis();
        f(axis, (a == K::run_axis ? n : 0) + (a == first_long ? step : a > first_long ? Lens::template index<a>(rest) : 0));
      });
    };
    const auto wrap = [&](auto read) CUPRIC_INLINED { return Windows<T, Lens, Footprint, K::run, decltype(read)>{read, outputs}; };

    if constexpr (How == Reading::Staged) {
      const T* origin = (const T*)(shared + H::shared_offset) + Staged::position(in_tile.at);
      return wrap([=](int n, int step, int rest) CUPRIC_INLINED {
        int offset = 0;
        along_axes(0, step, rest, [&](auto axis, int distance) CUPRIC_INLINED {
          constexpr int pitch = Staged::pitch(decltype(axis)::value);
          offset += distance * pitch;
        });
        // A host's compiler does not vectorise along a sum of `int`s, which might wrap.
        constexpr int run_pitch = Staged::pitch(K::run_axis);
        return (origin + offset)[n * run_pitch];
      });
    } else {
      const Point corner = halo.corner(first);
      return wrap([=](int n, int step, int rest) CUPRIC_INLINED {
        Point point = corner;
        along_axes(n, step, rest, [&](auto axis, int distance) CUPRIC_INLINED { point.at[decltype(axis)::value] += distance; });
        return How == Reading::Inside || halo.holds(point) ? halo.element(point) : halo.element_beyond(point);
      });
    }
  }
};

template <class K> struct WindowTile {
  typedef typename K::Index Index;
  typedef Position<Index, K::rank> Point;
  typedef typename K::Tile Tile;
  typedef typename K::Threads Threads;
  static constexpr int rank = K::rank, run = K::run, run_axis = K::run_axis;

  const K& k;
  char* shared;
  // This block's first output.
  Point corner;

  CUPRIC_INLINE WindowTile(const K& k, char* shared) : k(k), shared(shared), corner(k.space.position(blockIdx.x)) {
    for_axes<rank>([&](auto axis) CUPRIC_INLINED {
      constexpr int a = decltype(axis)::value, len = Tile::len(a);
      corner.at[a] *= len;
    });
  }

  CUPRIC_INLINE bool is_output(const Point& point) const {
    bool is_within = true;
    for_axes<rank>([&](auto axis) CUPRIC_INLINED {
      is_within &= point.at[decltype(axis)::value] < Index(k.elements.loops[decltype(axis)::value].extent);
    });
    return is_within;
  }

  // The first output of a run, within the tile.
  static CUPRIC_INLINE Point start_of(int number) {
    Point start = moved<Threads>(Point{}, number);
    start.at[run_axis] *= run;
    return start;
  }

  // How many of the outputs of the run from a point on exist.
  CUPRIC_INLINE int outputs_from(const Point& first) const {
    const Index left = Index(k.elements.loops[run_axis].extent) - first.at[run_axis];
    return !is_output(first) ? 0 : left < run ? int(left) : run;
  }

  CUPRIC_INLINE void apply(const Point& in_tile, const Point& first, typename K::Results& results) const {
    const int outputs = outputs_from(first);
    if constexpr (K::is_staged) {
      k.apply(WindowReader<K, Reading::Staged>{shared, in_tile, first, outputs}, results);
    } else if (outputs > 0) {
      bool is_inside = true;
      k.halos([&](const auto& halo) CUPRIC_INLINED { is_inside &= halo.template holds_windows<typename K::Run>(first); });
      if (is_inside) k.apply(WindowReader<K, Reading::Inside>{shared, in_tile, first, outputs}, results);
      else k.apply(WindowReader<K, Reading::Checked>{shared, in_tile, first, outputs}, results);
    }
  }
};

CUPRIC_INLINE int lowest_bit(unsigned bits) {
#ifdef CUPRIC_ON_CPU
  return __builtin_ctz(bits);
#else
  return __ffs(bits) - 1;
#endif
}

// How a block's threads cover a box, step by step. A step takes some whole layers of the inner axes, so each
// thread keeps its place among those, and its elements are constant distances apart.
template <class B, int Threads> struct Sweep {
  static __device__ constexpr int outermost_cut(int axis) { return B::pitch(axis) <= Threads ? axis : outermost_cut(axis + 1); }
  static constexpr int axis = outermost_cut(0), len = B::len(axis), pitch = B::pitch(axis);
  static constexpr int layers = Threads / pitch < len ? Threads / pitch : len, turns = (len + layers - 1) / layers;
  static constexpr int steps = B::size / (len * pitch) * turns;

  // The position of thread 0 in a step.
  static CUPRIC_INLINE int start(int step) { return (step / turns * len + step % turns * layers) * pitch; }
  static CUPRIC_INLINE bool has_element(int step) {
    return threadIdx.x < (step % turns == turns - 1 ? len - (turns - 1) * layers : layers) * pitch;
  }
};

// Copies a tile's windows to shared memory. Only a tile at the array's boundary checks any index.
template <class K, class H, class P> CUPRIC_INLINE void stage(const K& kernel, const H& halo, const P& tile_corner, char* shared) {
  typedef typename H::Element T;
  typedef Padded<typename K::Tile, typename H::Lens> Staged;
  typedef Sweep<Staged, K::Threads::size> S;
  // A thread has a batch of loads in flight.
  constexpr int most = sizeof(T) > 4 ? 12 : 24, batches = (S::steps + most - 1) / most, batch = (S::steps + batches - 1) / batches;
  T* const staged = (T*)(shared + H::shared_offset) + threadIdx.x;
  const P own = moved<Staged>(halo.corner(tile_corner), threadIdx.x);

  const auto copy = [&](auto is_inside) {
#pragma unroll
    for (int first = 0; first < S::steps; first += batch) {
      typename H::Stored loaded[batch] = {};
      // A bit for each of the batch's elements that lies beyond the boundary.
      unsigned missed = 0;
#pragma unroll
      for (int k = 0; k < batch; ++k) {
        const P point = moved<Staged>(own, S::start(first + k));
        const bool exists = first + k < S::steps && S::has_element(first + k), is_held = decltype(is_inside)::value || halo.holds(point);
        if (exists && is_held) loaded[k] = *halo.array.at(point);
        if (exists && !is_held) missed |= 1u << k;
      }
#pragma unroll
      for (int k = 0; k < batch; ++k) {
        if (first + k < S::steps && S::has_element(first + k)) staged[S::start(first + k)] = convert<T>(loaded[k]);
      }
      for (; missed != 0; missed &= missed - 1) {
        const int start = S::start(first + lowest_bit(missed));
        const P point = moved<Staged>(own, start);
        if (halo.is_in_a_window(point, kernel.elements)) staged[start] = halo.element_beyond(point);
      }
    }
  };
  if (!S::has_element(0)) return;
  if (halo.template holds_windows<typename K::Tile>(tile_corner)) copy(Number<true>());
  else copy(Number<false>());
}

template <class K> CUPRIC_INLINE void run_windows(const K& k, char* shared) {
  constexpr int run = K::run, threads = K::Threads::size;
#ifndef CUPRIC_ON_CPU
  __builtin_assume(threadIdx.x < threads);
#endif
  const WindowTile<K> tile(k, shared);
  if constexpr (K::is_staged) {
    k.halos([&](const auto& halo) { stage(k, halo, tile.corner, shared); });
    __syncthreads();
  }
  const auto in_tile = tile.start_of(threadIdx.x);
  auto first = moved(tile.corner, in_tile);
  typename K::Results results = {};
  tile.apply(in_tile, first, results);

  // Runs along the innermost loop would not be coalesced, so each row's results are dealt out anew.
  constexpr bool deals = K::run_axis == K::rank - 1 && run > 1;
  constexpr int spacing = deals ? K::Threads::len(K::rank - 1) : 1;
  const int column = threadIdx.x % spacing;
  if constexpr (deals) first.at[K::run_axis] -= column * (run - 1);
  typename K::template Values<1> values[run] = {};
  if constexpr (deals) {
    k.each_result(results, values[0], [&](auto& own, auto& vector) {
      const auto all = (decltype(&vector.element[0]))shared;
      __syncthreads();
#pragma unroll
      for (int n = 0; n < run; ++n) all[threadIdx.x * run + n] = own[n];
      __syncthreads();
#pragma unroll
      for (int n = 0; n < run; ++n) own[n] = all[(threadIdx.x - column) * run + n * spacing + column];
    });
  }
  const auto finish = [&](auto is_whole) {
    const auto each_output = [&](auto f) {
#pragma unroll
      for (int n = 0; n < run; ++n) {
        auto point = first;
        point.at[K::run_axis] += n * spacing;
        if (decltype(is_whole)::value || tile.is_output(point)) f(n, point);
      }
    };
    each_output([&](int n, const auto& point) { load_all<1>(k, point, values[n]); });
    each_output([&](int n, const auto& point) {
      k.each_result(results, values[n], [&](auto& own, auto& vector) { vector.element[0] = own[n]; });
      compute_and_store(k, point, values[n]);
    });
  };
  if (tile.is_output(moved<typename K::Tile>(tile.corner, K::Tile::size - 1))) finish(Number<true>());
  else finish(Number<false>());
}

}  // namespace cupric
