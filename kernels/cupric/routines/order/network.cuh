// Selection among a few values that one thread holds, by a sorting network.
#pragma once
#include <cupric/base.cuh>

namespace cupric {

// Batcher's odd-even merge sort of `Len` values. It is the network for a power of two, without the
// comparisons that reach past the last value.
template <class T, int Len> struct Network {
  T values[Len];

  template <int Low, int High> CUPRIC_INLINE void order() {
    if constexpr (High < Len) {
      const T a = values[Low], b = values[High];
#ifndef CUPRIC_ON_CPU
      // On a GPU these are one instruction each.
      if constexpr (IsSame<T, float>::value) {
        values[Low] = fminf(a, b), values[High] = fmaxf(a, b);
        return;
      }
#endif
      values[Low] = b < a ? b : a, values[High] = a < b ? b : a;
    }
  }

  // Orders each value from `First` on, in steps of twice `Gap`, with the one `Gap` after it.
  template <int First, int End, int Gap> CUPRIC_INLINE void order_pairs() {
    if constexpr (First + Gap < End) order<First, First + Gap>(), order_pairs<First + 2 * Gap, End, Gap>();
  }

  // Merges the two sorted halves of the values that are `Gap` apart, from `First` on.
  template <int First, int Size, int Gap> CUPRIC_INLINE void merge() {
    if constexpr (2 * Gap < Size) {
      merge<First, Size, 2 * Gap>(), merge<First + Gap, Size, 2 * Gap>();
      order_pairs<First + Gap, First + Size, Gap>();
    } else {
      order<First, First + Gap>();
    }
  }

  template <int First = 0, int Size = 32> CUPRIC_INLINE void sort() {
    static_assert(Len <= 32, "the network is too small");
    if constexpr (Size > 1 && First + 1 < Len) {
      sort<First, Size / 2>(), sort<First + Size / 2, Size / 2>();
      if constexpr (First + Size / 2 < Len) merge<First, Size, 1>();
    }
  }
};

// The type in which values are compared. For a 16-bit float it is `float`.
template <class T, bool = IsBuiltin<T>::value> struct Compared { typedef T type; };
template <class T> struct Compared<T, false> { typedef float type; };

// The value that a sort would put at `position`, or a NaN if there is one. Calls that differ only in
// the position share one network, once they are inlined.
template <class T, class... Given> CUPRIC_INLINE T nth_smallest(long long position, Given... given) {
  typedef typename Compared<T>::type Value;
  constexpr int len = sizeof...(Given);
  Network<Value, len> network{{Value(given)...}};
  network.sort();
  Value found = network.values[0];
#pragma unroll
  for (int k = 1; k < len; ++k) found = int(position) == k ? network.values[k] : found;
  const bool has_nan = ((Value(given) != Value(given)) | ...);
  if constexpr (!IsInteger<T>::value) found = has_nan ? reinterpret<float>(0x7fc00000) : found;
  return T(found);
}

}  // namespace cupric
