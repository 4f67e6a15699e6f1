// Reading at computed positions, and the arithmetic that finds them.
#pragma once
#include <cupric/loops/index_space.cuh>

namespace cupric {

#ifdef CUPRIC_GATHERS_IN_VECTORS
// For a kernel of the CPU device that vectorises around its gathers. Nothing writes the elements meanwhile.
template <class T> CUPRIC_FOR_EACH_LANE T element_at(unsigned long long address) { return *(const T*)address; }

template <class T, class I> CUPRIC_INLINE T gather(const T* elements, I position) {
  return element_at<T>((unsigned long long)elements + position * sizeof(T));
}
#else
template <class T, class I> CUPRIC_INLINE const T& gather(const T* elements, I position) { return elements[position]; }
#endif

template <class I> CUPRIC_INLINE I advance(I position, I index, I stride) { return position + index * stride; }

// The maps of src/graph/index_maps.rs. A source's `len` indices lie from `start` on.
template <class Bool, class Given, class I> CUPRIC_INLINE Bool index_within(Given index, I start, I len) {
  typedef typename Unsigned<I>::type Count;
  return Count(I(index) - start) < Count(len);
}

template <class I> CUPRIC_INLINE I clamp_index(I index, I start, I len) {
  index -= start;
  return index < 0 ? 0 : index < len ? index : len - 1;
}

// For an index at most `len` outside.
template <class I> CUPRIC_INLINE I wrap_index(I index, I start, I len) {
  index -= start;
  return index + (index < 0 ? len : index < len ? 0 : -len);
}

template <class I> CUPRIC_INLINE I mirror_index(I index, I turn) { return index < turn - index ? index : turn - index; }

template <class I> CUPRIC_INLINE I divide_index(I index, unsigned long long multiplier, unsigned shift) {
  typedef typename Unsigned<I>::type Count;
  return divide_by_reciprocal(Count(index), Count(multiplier), shift);
}

// These two number the entries of a trapezoid, row by row. Its first `growing` rows have `first_len`
// entries, one more, and so on. The others have `full_len`.
template <class I> CUPRIC_INLINE I start_of_row(I first_len, I growing, I full_len, I row) {
  const I grown = row < growing ? row : growing;
  return grown * first_len + (grown * (grown - 1) >> 1) + (row - grown) * full_len;
}

template <class I> CUPRIC_INLINE I row_of_entry(I first_len, I growing, I full_len, I entry) {
  const I in_growing = start_of_row(first_len, growing, full_len, growing);
  if (entry >= in_growing) return growing + (entry - in_growing) / full_len;
  // The root of the quadratic, in a form that does not cancel. Its rounding is then corrected.
  const float count = entry, middle = float(first_len) - 0.5f;
  I row = 2 * count / (middle + ::sqrt(middle * middle + 2 * count));
  row = row < growing ? row : growing - 1;
  I within = entry - start_of_row(first_len, growing, full_len, row);
  while (within < 0) within += first_len + --row;
  while (within >= first_len + row) within -= first_len + row++;
  return row;
}

// The value at a position among the other arguments. It selects, since indexing an array of them
// would move them out of registers.
template <class T, class... Rest> CUPRIC_INLINE T nth(long long position, T found, Rest... rest) {
  int number = 0;
  ((found = int(position) == ++number ? rest : found), ...);
  return found;
}

template <int Bytes, int Count> struct WordsOf { unsigned long long word[Count]; };
template <int Count> struct WordsOf<4, Count> { unsigned word[Count]; };
template <int Count> struct WordsOf<2, Count> { unsigned short word[Count]; };
template <int Count> struct WordsOf<1, Count> { unsigned char word[Count]; };

// The record, with a value in place of the field at an offset in bytes.
template <class Record, class T> CUPRIC_INLINE Record with_field(Record record, long long offset, const T& value) {
  // In a record, a complex number is only as aligned as its parts.
  constexpr int own = Kind<T>::value == 'c' ? sizeof(T) / 2 : alignof(T), unit = own < alignof(Record) ? own : alignof(Record);
  constexpr int words = sizeof(Record) / unit, new_words = sizeof(T) / unit;
  if constexpr (words * new_words <= 64 && unit <= 8) {
    // Selecting each word keeps the record in registers, which a store at a variable offset would not.
    auto all = reinterpret<WordsOf<unit, words>>(record);
    const auto field = reinterpret<WordsOf<unit, new_words>>(value);
#pragma unroll
    for (int k = 0; k < words * new_words; ++k) {
      const int to = k / new_words, from = k % new_words;
      all.word[to] = int(offset) == (to - from) * unit ? field.word[from] : all.word[to];
    }
    return reinterpret<Record>(all);
  } else {
    for (unsigned byte = 0; byte < sizeof(T); ++byte) ((char*)&record)[offset + byte] = ((const char*)&value)[byte];
    return record;
  }
}

template <class T, class First> CUPRIC_INLINE T after(First, T second) { return second; }

}  // namespace cupric
