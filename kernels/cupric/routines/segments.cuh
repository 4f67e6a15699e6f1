// Reductions of segments of any lengths, for src/routines/reduce/segments.rs.
//
// Each level is an array of shape (outer, len, inner). Level 0 has the elements, and each element of the next
// level combines 2^segment_bits whole ones of the level below. So a segment takes only its ends from a level.
#pragma once
#include <cupric/math/arithmetic.cuh>

namespace cupric {

constexpr int segment_bits = 4;

// Combines `total` with the elements from `start` up to `end` of one row.
template <class T, class Combine, class Element, class... Upper>
CUPRIC_INLINE T reduce_segment(Combine combine, T total, long long start, long long end, long long outer, long long len,
                               long long within, long long inner, const Element* level, const Upper*... upper) {
  const Element* const row = level + outer * len * inner + within;
  long long head_end = end, tail_start = end;
  if constexpr (sizeof...(Upper) != 0) {
    const long long first_whole = (start + (1 << segment_bits) - 1) >> segment_bits, end_of_whole = end >> segment_bits;
    if (first_whole < end_of_whole) head_end = first_whole << segment_bits, tail_start = end_of_whole << segment_bits;
  }
  for (long long k = start; k < head_end; ++k) total = combine(total, convert<T>(row[k * inner]));
  if constexpr (sizeof...(Upper) != 0) {
    if (head_end < tail_start) {
      total = reduce_segment(combine, total, head_end >> segment_bits, tail_start >> segment_bits, outer,
                             len >> segment_bits, within, inner, upper...);
    }
    for (long long k = tail_start; k < end; ++k) total = combine(total, convert<T>(row[k * inner]));
  }
  return total;
}

// A segment has at least its first element, which so starts the total.
#define CUPRIC_SEGMENT(name, formula) \
  template <class T, class Element, class... Upper> \
  CUPRIC_INLINE T name(long long start, long long end, long long outer, long long len, long long within, long long inner, \
                       const Element* elements, const Upper*... upper) { \
    const T first = convert<T>(elements[(outer * len + start) * inner + within]); \
    return reduce_segment([](T a, T b) -> T { formula; }, first, start + 1, end, outer, len, within, inner, elements, upper...); \
  }
CUPRIC_SEGMENT(segment_sum, if constexpr (IsInteger<T>::value) return wide(a) + wide(b); else return a + b)
CUPRIC_SEGMENT(segment_product, if constexpr (IsInteger<T>::value) return wide(a) * wide(b); else return a * b)
CUPRIC_SEGMENT(segment_max, return a != a || a > b ? a : b)
CUPRIC_SEGMENT(segment_min, return a != a || a < b ? a : b)
#undef CUPRIC_SEGMENT

}  // namespace cupric
