// The template of elementwise kernels on the CPU device. Each block is one thread, which takes a chunk
// of consecutive elements. It runs a plain loop over each run, which is a row's part of the chunk, and the
// host's compiler can vectorise that. cupric/loops/elementwise.cuh says what the struct K supplies.
#pragma once
#include <cupric/loops/elementwise.cuh>

namespace cupric {

template <class T> CUPRIC_INLINE T read(const T* from) { return *from; }
CUPRIC_INLINE long long read(Counter from) { return from[0]; }
// g++ vectorises no loop that loads a `bool` as such.
CUPRIC_INLINE bool read(const bool* from) { return *(const char*)from != 0; }

template <class Data, class T> CUPRIC_INLINE void load_one(Data from, Vector<T, 1>& to) { to.element[0] = read(from); }
template <class T> CUPRIC_INLINE void load_one(const T* from, InPlace<T>& to) { to.element = from; }

// Functions for the visitors of inputs and outputs, which move element `n` of the run at `origin`.
template <class P> CUPRIC_INLINE auto loader(const P& origin, long long n) {
  return [&origin, n](const auto& operand, auto& vector) CUPRIC_INLINED {
    load_one(operand.at(origin) + n * operand.step(), vector);
  };
}

template <class P> CUPRIC_INLINE auto storer(const P& origin, long long n) {
  return [&origin, n](const auto& operand, auto& vector) CUPRIC_INLINED {
    operand.at(origin)[n * operand.step()] = vector.element[0];
  };
}

// Calls `f` with each number below `count`. `IsPure` says that computing an element touches nothing but
// that element. An output can overlap an input only at the same element, so no call then reads what
// another has stored.
template <bool IsPure, class F> CUPRIC_INLINE void repeat(long long count, F f) {
  if constexpr (IsPure) {
#pragma GCC ivdep
    for (long long n = 0; n < count; ++n) f(n);
  } else {
    for (long long n = 0; n < count; ++n) f(n);
  }
}

// The length of the run from a position on: at most `most` elements of its row, all before number `end`.
template <class Space, class P>
CUPRIC_INLINE auto run_length(const Space& space, const P& from, typename Space::Count end, typename Space::Count most) {
  constexpr int last = sizeof from.at / sizeof from.at[0] - 1;
  const typename Space::Count in_row = space.loops[last].extent - from.at[last], left = end - from.flat;
  most = in_row < most ? in_row : most;
  return left < most ? left : most;
}

// Calls f(k, origin, count) for each run of this block's chunk, which has `Length` elements, or for 0
// all of them. If `Rows` is above 1, the chunk is instead the same `Length` columns of that many rows. `f`
// returns how many of the run's first elements it has computed.
template <int Length, int Rows, class K, class F> CUPRIC_INLINE void each_run_of_chunk(const K& arguments, F f) {
  // With a copy, the compiler can see that no store changes the arguments.
  const K k = arguments;
  typedef decltype(k.space.size) Count;
  // Without rows, all the elements count as one.
  const Count width = Rows == 1 ? k.space.size : k.space.loops[K::rank - 1].extent;
  const Count across = Rows == 1 ? ~Count(0) : (width + Length - 1) / Length, column = blockIdx.x % across * Length;
  const Count len = Length == 0 || width - column < Length ? width - column : Length;
  Count start = blockIdx.x / across * Rows * width + column;
  for (int row = 0; row < Rows && start < k.space.size; ++row, start += width) {
    for (Count first = start, end = start + len; first < end;) {
      const auto origin = k.space.position(first);
      first += f(k, origin, (long long)run_length(k.space, origin, end, end));
    }
  }
}

template <bool IsPure, bool Stores = true, class K, class P>
CUPRIC_INLINE long long compute_run(const K& k, const P& origin, long long count) {
  repeat<IsPure>(count, [&](long long n) CUPRIC_INLINED {
    typename K::template Values<1> values;
    k.inputs(values, loader(origin, n));
    k.compute(values);
    if constexpr (Stores) k.outputs(values, storer(origin, n));
  });
  return count;
}

template <int Length, int Rows, bool IsPure, class K> CUPRIC_INLINE void run_chunk(const K& arguments) {
  each_run_of_chunk<Length, Rows>(arguments, [](const K& k, const auto& origin, long long count) CUPRIC_INLINED {
    return compute_run<IsPure>(k, origin, count);
  });
}

// For a kernel that is pure but for `require`, which would keep its loop from vectorising. A first loop
// stores nothing, so that only the checks are left of it. A second has no report, and so no checks.
template <int Length, int Rows, class K> CUPRIC_INLINE void run_checked_chunk(const K& arguments) {
  each_run_of_chunk<Length, Rows>(arguments, [](const K& k, const auto& origin, long long count) CUPRIC_INLINED {
    compute_run<false, false>(k, origin, count);
    K unchecked = k;
    unchecked.report = {};
    return compute_run<true>(unchecked, origin, count);
  });
}

}  // namespace cupric
