// What the strings of an ElementwiseKernel or a ReductionKernel can use.
#pragma once
#include <cupric/complex.cuh>
#include <cupric/math/constants.cuh>
#include <cupric/half.cuh>
#include <cupy/atomics.cuh>
#include <cupy/floor_divide.cuh>
#include <cupy/thrust_names.cuh>
#include <cupy/type_traits.cuh>

// `i` and int64 are `long long`, and `ptrdiff_t` is `long`. CUDA has no overloads for the two together.
CUPRIC_INLINE long long min(long a, long long b) { return min((long long)a, b); }
CUPRIC_INLINE long long min(long long a, long b) { return min(a, (long long)b); }
CUPRIC_INLINE long long max(long a, long long b) { return max((long long)a, b); }
CUPRIC_INLINE long long max(long long a, long b) { return max(a, (long long)b); }

namespace cupric {

// One number for each of N axes. An array cannot be empty, so with no axes there is a spare one.
template <int N> using PerAxis = ptrdiff_t[N == 0 ? 1 : N];

template <int N> CUPRIC_INLINE long long count_elements(const ptrdiff_t* extents) {
  long long count = 1;
  for (int axis = 0; axis < N; ++axis) count *= extents[axis];
  return count;
}

// Turns a row-major position into an index for each axis.
template <int N, class Position>
CUPRIC_INLINE void unravel_in(Position position, const ptrdiff_t* extents, ptrdiff_t* index) {
  for (int axis = N - 1; axis > 0; --axis) {
    // The spare lanes of a fused kernel, and a loop over no elements, must not divide by 0.
    const Position extent = extents[axis] > 0 ? extents[axis] : 1;
    index[axis] = position % extent;
    position /= extent;
  }
  index[0] = position;
}

template <int N> CUPRIC_INLINE void unravel(long long position, const ptrdiff_t* extents, ptrdiff_t* index) {
  // A GPU divides 32 bits several times faster than 64.
  if (N > 1 && count_elements<N>(extents) >> 32 == 0) unravel_in<N>(unsigned(position), extents, index);
  else unravel_in<N>(position, extents, index);
}

// The type of `_ind`: a shape, and one element's place in it.
template <int N> struct Indexer {
  static constexpr int ndim = N;
  PerAxis<N> extents, index;

  CUPRIC_INLINE long long size() const { return count_elements<N>(extents); }
  CUPRIC_INLINE const ptrdiff_t* shape() const { return extents; }
  CUPRIC_INLINE const PerAxis<N>& get() const { return index; }
  CUPRIC_INLINE void set(long long position) { unravel<N>(position, extents, index); }
};

template <class... Extents> CUPRIC_INLINE Indexer<sizeof...(Extents)> indexer_at(long long position, Extents... extents) {
  Indexer<sizeof...(Extents)> indexer = {{ptrdiff_t(extents)...}};
  indexer.set(position);
  return indexer;
}

// The type of a `raw` parameter, and of `_raw_x` for any other array `x`.
// src/kernel/cuda_c/direct.rs fills in its fields.
template <class T, int N, bool is_row_major = true> struct RawArray {
  static constexpr int ndim = N;
  typedef T value_type;
  T* elements;
  PerAxis<N> extents, byte_strides;

  CUPRIC_INLINE long long size() const { return count_elements<N>(extents); }
  CUPRIC_INLINE const ptrdiff_t* shape() const { return extents; }
  CUPRIC_INLINE const ptrdiff_t* strides() const { return byte_strides; }
  CUPRIC_INLINE T* begin() const { static_assert(is_row_major, "only a `raw` array has iterators"); return elements; }
  CUPRIC_INLINE T* end() const { return begin() + size(); }

  template <class Index> CUPRIC_INLINE T& operator[](const Index (&index)[N == 0 ? 1 : N]) const {
    ptrdiff_t offset = 0;
    for (int axis = 0; axis < N; ++axis) offset += index[axis] * byte_strides[axis];
    return *(T*)((const char*)elements + offset);
  }

  CUPRIC_INLINE T& operator[](long long position) const {
    if (is_row_major) return elements[position];
    PerAxis<N> index;
    unravel<N>(position, extents, index);
    return (*this)[index];
  }
};

template <class T, class... Extents> CUPRIC_INLINE RawArray<T, sizeof...(Extents)> row_major_array(T* elements, Extents... extents) {
  RawArray<T, sizeof...(Extents)> array = {elements, {ptrdiff_t(extents)...}};
  ptrdiff_t stride = sizeof(T);
  for (int axis = int(sizeof...(Extents)) - 1; axis >= 0; --axis) {
    array.byte_strides[axis] = stride;
    stride *= array.extents[axis];
  }
  return array;
}

// A reduction's total that is a struct travels between the steps as plain words. These convert it.
template <class Total, class Words> CUPRIC_INLINE Total unpack_total(const Words& words) {
  static_assert(sizeof(Total) <= sizeof(Words), "the reduce type has more than 32 bytes");
  // Bytes, since the struct may have no default constructor.
  alignas(Total) char bytes[sizeof(Total)];
  memcpy(bytes, &words, sizeof bytes);
  return *(const Total*)bytes;
}

template <class Words, class Total> CUPRIC_INLINE Words pack_total(const Total& total) {
  static_assert(sizeof(Total) <= sizeof(Words), "the reduce type has more than 32 bytes");
  Words words = {};
  memcpy(&words, &total, sizeof total);
  return words;
}

}  // namespace cupric
