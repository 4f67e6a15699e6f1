// Rust's types, for functions that are translated from Rust. src/lang/c/types.rs picks
// among them.
#pragma once
#include <cupric/math/arithmetic.cuh>
#include <cupric/half.cuh>
#ifdef CUPRIC_ON_CPU
#include <cpu/intrinsics.h>
#endif

// Stands before each loop that is cheap to unroll.
#if defined CUPRIC_UNROLL_SHORT_LOOPS && !defined CUPRIC_ON_CPU
#define CUPRIC_SHORT_LOOP _Pragma("unroll 16")
#else
#define CUPRIC_SHORT_LOOP
#endif

namespace cupric::rust {

typedef unsigned long long Size;
// Rust's bool. It is not C's `bool`, since memory may hold any byte, and the compiler must not
// assume 0 or 1.
typedef unsigned char Bool;

// Returns an index that the compiler cannot load again. Threads may race, so a host compiler must
// not check one load of an index and use another.
CUPRIC_INLINE Size pinned(Size index) {
#ifdef CUPRIC_ON_CPU
  if (!__builtin_constant_p(index)) asm("" : "+r"(index));
#endif
  return index;
}

struct Unit {};

template <class T, Size N> struct Array {
  T at[N ? N : 1];
};

template <class T> struct Option {
  Bool is_some;
  T value;
};

#ifdef CUPRIC_STRIDED_SLICES
// A generalised ufunc can be given a column as a slice.
template <class T> struct Items {
  T* first;
  long long stride;

  Items() = default;
  CUPRIC_INLINE Items(T* first, long long stride = 1) : first(first), stride(stride) {}
  CUPRIC_INLINE T& operator[](Size k) const { return first[(long long)k * stride]; }
  CUPRIC_INLINE Items operator+(Size k) const { return {&(*this)[k], stride}; }
};
#else
template <class T> using Items = T*;
#endif

template <class T> struct Slice {
  Items<T> data;
  Size len;
};

template <class T, Size N> struct Nd {
  T* data;
  Array<Size, N> shape;
  Array<long long, N> strides;

  static CUPRIC_INLINE Nd row_major(T* data, Array<Size, N> shape) {
    Nd view = {data, shape};
    long long stride = 1;
#pragma unroll
    for (Size k = N; k-- > 0; stride *= shape.at[k]) view.strides.at[k] = stride;
    return view;
  }

  CUPRIC_INLINE Size len() const {
    Size product = 1;
#pragma unroll
    for (Size k = 0; k < N; ++k) product *= shape.at[k];
    return product;
  }

  CUPRIC_INLINE Option<T*> get(Array<Size, N> index) const {
    bool is_inside = true;
#pragma unroll
    for (Size k = 0; k < N; ++k) is_inside &= (index.at[k] = pinned(index.at[k])) < shape.at[k];
    return {is_inside, data + offset(index)};
  }

  CUPRIC_INLINE long long offset(Array<Size, N> index) const {
    long long sum = 0;
#pragma unroll
    for (Size k = 0; k < N; ++k) sum += index.at[k] * strides.at[k];
    return sum;
  }
};

// A Str or a Bytes.
template <class U, Size N> struct String {
  U at[N];

  // Builds a string from characters or bytes, which the caller has checked to fit.
  static CUPRIC_INLINE String from(Slice<U> units) {
    String string = {};
    for (Size k = 0; k < N && k < units.len; ++k) string.at[k] = units.data[k];
    return string;
  }

  CUPRIC_INLINE Size len() const {
    Size len = N;
    while (len > 0 && at[len - 1] == 0) --len;
    return len;
  }
};

template <class T> CUPRIC_INLINE Slice<T> as_slice(Slice<T> slice) { return slice; }
template <class T, Size N> CUPRIC_INLINE Slice<T> as_slice(Array<T, N>* array) { return {array->at, N}; }
template <class U, Size N> CUPRIC_INLINE Slice<const U> units(const String<U, N>& string) { return {string.at, N}; }
template <class U, Size N> CUPRIC_INLINE Slice<const U> units(const Array<U, N>& bytes) { return {bytes.at, N}; }
template <class U> CUPRIC_INLINE Slice<U> units(Slice<U> text) { return text; }

// Compares two strings as `strcmp` does, as if both were padded with zeros for ever.
template <class A, class B> CUPRIC_INLINE int order(const A& first, const B& second) {
  const auto a = units(first);
  const auto b = units(second);
  for (Size k = 0; k < a.len || k < b.len; ++k) {
    const unsigned x = k < a.len ? a.data[k] : 0, y = k < b.len ? b.data[k] : 0;
    if (x != y) return x < y ? -1 : 1;
  }
  return 0;
}

// Whether two `str`s are equal, for which zeros at the end count.
CUPRIC_INLINE bool is_same_text(Slice<unsigned> a, Slice<unsigned> b) { return a.len == b.len && order(a, b) == 0; }

template <class T> CUPRIC_INLINE T replace(T* place, T value) {
  T old = *place;
  *place = value;
  return old;
}

template <class T> CUPRIC_INLINE void swap(T* a, T* b) { *b = replace(a, *b); }

template <class T> CUPRIC_INLINE void fill(Slice<T> slice, T value) {
  for (Size k = 0; k < slice.len; ++k) slice.data[k] = value;
}

template <class T> CUPRIC_INLINE void copy(Slice<T> to, Slice<T> from) {
  for (Size k = 0; k < to.len; ++k) to.data[k] = from.data[k];
}

template <class T> CUPRIC_INLINE void reverse(Slice<T> slice) {
  for (Size k = 0; k < slice.len / 2; ++k) swap(&slice.data[k], &slice.data[slice.len - 1 - k]);
}

template <class T> CUPRIC_INLINE void rotate_items(Slice<T> slice, Size first) {
  reverse(Slice<T>{slice.data, first});
  reverse(Slice<T>{slice.data + first, slice.len - first});
  reverse(slice);
}

// Zeroes a record's padding. `Bounds` has the start and the end of each range of padding bytes.
template <int... Bounds, class T> CUPRIC_INLINE T zero_gaps(T record) {
  constexpr int bounds[] = {Bounds...};
#pragma unroll
  for (int k = 0; k < sizeof...(Bounds); k += 2) {
#pragma unroll
    for (int byte = bounds[k]; byte < bounds[k + 1]; ++byte) ((unsigned char*)&record)[byte] = 0;
  }
  return record;
}

}  // namespace cupric::rust
