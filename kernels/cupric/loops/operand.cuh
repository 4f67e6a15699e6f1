// A kernel's arrays, and how vectors of consecutive elements move between them and registers.
// src/codegen/arguments.rs lists the fields of Operand.
#pragma once
#include <cupric/loops/arguments.cuh>
#include <cupric/loops/index_space.cuh>

namespace cupric {

// How an operand's vectors are read or written. src/ir/kernel.rs explains each way.
enum Access { Flat, Uniform, Row, Shifted, Splat, Strided, Staged };

// W elements in registers, aligned so that one instruction can load or store up to 16 bytes of them.
template <class T, int W> struct alignas(W == 1 ? alignof(T) : sizeof(T) * W < 16 ? sizeof(T) * W : 16) Vector {
  T element[W];
};

// Stands in for the address of an array with no memory, whose elements are their own positions.
struct Counter {
  long long first;
  CUPRIC_INLINE long long operator[](long long offset) const { return first + offset; }
  CUPRIC_INLINE Counter operator+(long long offset) const { return {first + offset}; }
};

// An input or output. `Data` is a pointer or a Counter, and strides count elements.
template <class Data, Access A, class Index, int Rank, bool HasStrides = A != Flat && A != Uniform>
struct Operand {
  static constexpr Access access = A;
  Data data;
  Index strides[Rank];

  // The stride along the innermost loop, as a constant wherever the access implies it.
  CUPRIC_INLINE Index step() const { return A == Row || A == Shifted ? 1 : A == Splat ? 0 : strides[Rank - 1]; }

  // The address of the element at a position.
  CUPRIC_INLINE Data at(const Position<Index, Rank>& position) const {
    Index offset = position.at[Rank - 1] * step();
#pragma unroll
    for (int axis = 0; axis < Rank - 1; ++axis) offset += position.at[axis] * strides[axis];
    return data + offset;
  }

  // This operand, which is known to lie `distance` elements past `base`. It is rebuilt from the
  // fields of `base`, so that the compiler sees that the two share their index arithmetic.
  template <class Base> CUPRIC_INLINE Operand offset_from(const Base& base, int distance) const {
    Operand same = {base.data + distance};
#pragma unroll
    for (int axis = 0; axis < Rank; ++axis) same.strides[axis] = base.strides[axis];
    return same;
  }
};

// A Flat or Uniform operand needs no strides.
template <class Data, Access A, class Index, int Rank> struct Operand<Data, A, Index, Rank, false> {
  static constexpr Access access = A;
  Data data;

  CUPRIC_INLINE Index step() const { return A == Flat; }
  CUPRIC_INLINE Data at(const Position<Index, Rank>& position) const { return data + position.flat * step(); }
};

// The access of an operand's type, or of a reference to it, as `decltype` gives in a lambda.
template <class O> constexpr Access access_of = O::access;
template <class O> constexpr Access access_of<const O&> = O::access;

// An unsigned type of this size. Moving a vector as one makes the compiler use one wide access,
// whatever the element type is.
template <int Bytes> struct Words { typedef Vector<unsigned, Bytes / 4> type; };
#ifndef CUPRIC_ON_CPU
template <> struct Words<16> { typedef uint4 type; };
template <> struct Words<8> { typedef uint2 type; };
#endif
template <> struct Words<4> { typedef unsigned type; };
template <> struct Words<2> { typedef unsigned short type; };
template <> struct Words<1> { typedef unsigned char type; };

// Vectors of floats get wide accesses without `Words`, and compile sooner that way.
template <class Data>
constexpr bool moves_as_vector = IsSame<Data, const float*>::value || IsSame<Data, const double*>::value;

// A string or a record, which a generated kernel knows only by its size and alignment.
template <int Bytes, int Alignment> struct Opaque {
  typename Words<Alignment>::type words[Bytes / Alignment];

  // The record's field of type T at an offset in bytes.
  template <class T> CUPRIC_INLINE T field(int offset) const {
    // In a record, a complex number is only as aligned as its parts.
    constexpr int unit = Kind<T>::value == 'c' ? sizeof(T) / 2 : alignof(T);
    return reinterpret<T>(*(const Opaque<sizeof(T), unit>*)((const char*)words + offset));
  }
};

template <class T, int W> CUPRIC_INLINE void load_aligned(const T* from, Vector<T, W>& vector) {
  vector = reinterpret<Vector<T, W>>(*(const typename Words<sizeof vector>::type*)from);
}

template <int W> CUPRIC_INLINE void load_aligned(Counter from, Vector<long long, W>& vector) {
#pragma unroll
  for (int n = 0; n < W; ++n) vector.element[n] = from[n];
}

// Element `n` of such a vector, whose first is a multiple of W. Showing that to the compiler lets
// elements share what depends only on their positions' upper bits, as a block of random words does.
template <int W> CUPRIC_INLINE long long aligned_position(const Vector<long long, W>& vector, int n) {
  return (vector.element[0] & -W) | n;
}

// Loads the W elements from a position on, in one access if the operand allows it.
template <class O, class P, class T, int W>
CUPRIC_INLINE void load(const O& operand, const P& position, Vector<T, W>& vector) {
  auto first = operand.at(position);
  if constexpr (W > 1 && (O::access == Flat || O::access == Row)) {
    if constexpr (moves_as_vector<decltype(first)>) vector = *(const Vector<T, W>*)first;
    else load_aligned(first, vector);
  } else {
#pragma unroll
    for (int n = 0; n < W; ++n) vector.element[n] = first[n * operand.step()];
  }
}

// Takes the place of a Vector of one string or record that is too large to copy into a thread. The
// kernel reads such an input where it lies in memory.
template <class T> struct InPlace { const T* element; };

template <class O, class P, class T>
CUPRIC_INLINE void load(const O& operand, const P& position, InPlace<T>& vector) {
  vector.element = operand.at(position);
}

// Stores the W elements from a position on, in one access if the operand allows it.
template <class O, class P, class T, int W>
CUPRIC_INLINE void store(const O& operand, const P& position, const Vector<T, W>& vector) {
  if constexpr (W == 1 || (O::access != Flat && O::access != Row)) {
#pragma unroll
    for (int n = 0; n < W; ++n) operand.at(position)[n * operand.step()] = vector.element[n];
  } else if constexpr (moves_as_vector<const T*>) {
    *(Vector<T, W>*)operand.at(position) = vector;
  } else {
    typedef typename Words<sizeof vector>::type Whole;
    *(Whole*)operand.at(position) = reinterpret<Whole>(vector);
  }
}

}  // namespace cupric
