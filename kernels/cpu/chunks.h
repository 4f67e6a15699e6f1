// The template of elementwise kernels on the CPU device. Each block is one thread, which takes a chunk
// of `Length` consecutive elements. It runs a plain loop over each row's part of the chunk, which the
// host's compiler can vectorise. cupric/loops/elementwise.cuh says what the struct K supplies.
#pragma once
#include <cupric/loops/elementwise.cuh>

namespace cupric {

template <class Data, class T> CUPRIC_INLINE void load_one(Data from, Vector<T, 1>& to) { to.element[0] = from[0]; }
template <class T> CUPRIC_INLINE void load_one(const T* from, InPlace<T>& to) { to.element = from; }
// g++ vectorises no loop that loads a `bool` as such.
CUPRIC_INLINE void load_one(const bool* from, Vector<bool, 1>& to) { to.element[0] = *(const char*)from != 0; }

// `IsPure` says that computing an element touches nothing but that element.
template <int Length, bool IsPure, class K> CUPRIC_INLINE void run_chunk(const K& arguments) {
  // With a copy, the compiler can see that no store changes the arguments.
  const K k = arguments;
  typedef decltype(k.space.size) Count;
  constexpr int last = K::rank - 1;
  const Count start = Count(blockIdx.x) * Length, end = k.space.size - start < Length ? k.space.size : start + Length;
  for (Count first = start; first < end;) {
    const auto origin = k.space.position(first);
    const Count left_in_row = k.space.loops[last].extent - origin.at[last];
    const long long count = left_in_row < end - first ? left_in_row : end - first;
    const auto compute = [&](long long n) __attribute__((always_inline)) {
      typename K::template Values<1> values;
      k.inputs(values, [&](const auto& operand, auto& vector) {
        load_one(operand.at(origin) + n * operand.step(), vector);
      });
      k.compute(values);
      k.outputs(values, [&](const auto& operand, auto& vector) {
        operand.at(origin)[n * operand.step()] = vector.element[0];
      });
    };
    if constexpr (IsPure) {
      // An output can overlap an input only at the same element, so iterations are independent.
#pragma GCC ivdep
      for (long long n = 0; n < count; ++n) compute(n);
    } else {
      for (long long n = 0; n < count; ++n) compute(n);
    }
    first += count;
  }
}

}  // namespace cupric
