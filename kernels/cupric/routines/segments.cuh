// Reductions of segments of any lengths, for src/routines/reduce/segments.rs.
//
// Each level is an array of shape (outer, len, inner). Level 0 has the elements, and each element of the next
// level combines 2^bits whole ones of the level below. So a segment takes only its ends from a level.
#pragma once
#include <cupric/math/arithmetic.cuh>

namespace cupric {

// Combines `total` with the elements from `start` up to `end` of a row whose elements are `inner` apart.
template <class T, class Combine, class Element>
CUPRIC_INLINE T reduce_range(Combine combine, T total, const Element* row, long long start, long long end, long long inner) {
#ifdef CUPRIC_ON_CPU
  constexpr int lanes = 16;
  if (inner == 1 && end - start >= 3 * lanes) {
    T partial[lanes];
    for (int lane = 0; lane < lanes; ++lane) partial[lane] = convert<T>(row[start + lane]);
    for (start += lanes; end - start >= lanes; start += lanes) {
#pragma GCC unroll 1
      for (int lane = 0; lane < lanes; ++lane) partial[lane] = combine(partial[lane], convert<T>(row[start + lane]));
    }
    for (int lane = 0; lane < lanes; ++lane) total = combine(total, partial[lane]);
  }
#endif
  for (long long k = start; k < end; ++k) total = combine(total, convert<T>(row[k * inner]));
  return total;
}

// The same for one row of a level, with the levels above it.
template <class T, class Combine, class Element, class... Upper>
CUPRIC_INLINE T reduce_segment(Combine combine, T total, long long start, long long end, long long outer, long long len,
                               long long within, long long inner, int bits, const Element* level, const Upper*... upper) {
  const Element* const row = level + outer * len * inner + within;
  long long head_end = end, tail_start = end;
  if constexpr (sizeof...(Upper) != 0) {
    const long long first_whole = (start + (1 << bits) - 1) >> bits, end_of_whole = end >> bits;
    if (first_whole < end_of_whole) head_end = first_whole << bits, tail_start = end_of_whole << bits;
  }
  total = reduce_range(combine, total, row, start, head_end, inner);
  if constexpr (sizeof...(Upper) != 0) {
    if (head_end < tail_start) {
      total = reduce_segment(combine, total, head_end >> bits, tail_start >> bits, outer,
                             len >> bits, within, inner, bits, upper...);
    }
    total = reduce_range(combine, total, row, tail_start, end, inner);
  }
  return total;
}

// A segment has at least its first element, which so starts the total.
#define CUPRIC_SEGMENT(name, formula) \
  template <class T, class Element, class... Upper> \
  CUPRIC_INLINE T name(long long start, long long end, long long outer, long long len, long long within, long long inner, \
                       long long bits, const Element* elements, const Upper*... upper) { \
    const T first = convert<T>(elements[(outer * len + start) * inner + within]); \
    return reduce_segment([](T a, T b) -> T { formula; }, first, start + 1, end, outer, len, within, inner, bits, elements, upper...); \
  }
CUPRIC_SEGMENT(segment_sum, if constexpr (IsInteger<T>::value) return wide(a) + wide(b); else return a + b)
CUPRIC_SEGMENT(segment_product, if constexpr (IsInteger<T>::value) return wide(a) * wide(b); else return a * b)
CUPRIC_SEGMENT(segment_max, const T greater = a > b ? a : b; return a != a ? a : greater)
CUPRIC_SEGMENT(segment_min, const T lesser = a < b ? a : b; return a != a ? a : lesser)
#undef CUPRIC_SEGMENT

}  // namespace cupric
