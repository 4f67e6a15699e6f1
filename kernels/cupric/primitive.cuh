// What the kernels of a primitive can use, and the compile-time checks of their arguments.
// src/primitive/source.rs writes the checks, from the same list that gives the arguments' bytes.
#pragma once
#include <cupric/base.cuh>

namespace cupric {

// An array of any rank and layout. Strides count elements, and may be negative or 0.
template <class T, int Rank> struct Strided {
  static constexpr int rank = Rank;

  T* data;
  // C++ has no empty arrays, so rank 0 has one unused entry.
  long long shape[Rank ? Rank : 1];
  long long strides[Rank ? Rank : 1];

  // The number of elements.
  CUPRIC_INLINE long long size() const {
    long long size = 1;
    for (int axis = 0; axis < Rank; ++axis) size *= shape[axis];
    return size;
  }

  // The element at a position in row-major order.
  CUPRIC_INLINE T& operator[](long long position) const {
    long long offset = 0;
    for (int axis = Rank - 1; axis > 0; --axis) {
      offset += position % shape[axis] * strides[axis];
      position /= shape[axis];
    }
    return data[offset + position * strides[0]];
  }

  // The element at one index for each axis.
  template <class... Index> CUPRIC_INLINE T& operator()(Index... indices) const {
    static_assert(sizeof...(Index) == Rank, "give one index for each axis");
    const long long index[] = {(long long)indices..., 0};
    long long offset = 0;
    for (int axis = 0; axis < Rank; ++axis) offset += index[axis] * strides[axis];
    return data[offset];
  }
};

// Up to `Len` arrays of any type, each with two numbers whose meaning is the kernel's.
template <int Len> struct ArrayTable {
  const void* data[Len];
  long long numbers[Len][2];
};

namespace checks {

// Whether T can stand for a number of NumPy's kind `Letter`, or for a record if that is 0.
// Integers may differ in sign.
template <class T, char Letter, int Size> struct IsElement {
  static constexpr char own = Kind<T>::value;
  static constexpr bool are_integers = (own == 'i' || own == 'u') && (Letter == 'i' || Letter == 'u');
  static constexpr bool value = sizeof(T) == Size && (own == Letter || are_integers);
};
template <char Letter, int Size> struct IsElement<void, Letter, Size> { static constexpr bool value = true; };
template <char Letter, int Size> struct IsElement<const void, Letter, Size> { static constexpr bool value = true; };

// The ranks that stand for arguments that are not `Strided`. A table's is `number - Len`.
constexpr int number = -2, pointer = -1;

// Whether a parameter of type P takes an argument.
template <class P, int Rank, char Letter, int Size, bool Writable> struct Takes {
  static constexpr bool value = Rank == number && IsElement<P, Letter, Size>::value;
};
template <class T, int Rank, char Letter, int Size, bool Writable> struct Takes<T*, Rank, Letter, Size, Writable> {
  static constexpr bool value =
      Rank == pointer && IsElement<T, Letter, Size>::value && (Writable || IsSame<T, const T>::value);
};
template <class T, int Own, int Rank, char Letter, int Size, bool Writable>
struct Takes<Strided<T, Own>, Rank, Letter, Size, Writable> {
  static constexpr bool value = Rank == Own && Takes<T*, pointer, Letter, Size, Writable>::value;
};

template <int Len, int Rank, char Letter, int Size, bool Writable>
struct Takes<ArrayTable<Len>, Rank, Letter, Size, Writable> {
  static constexpr bool value = Rank == number - Len;
};

struct Missing {};
template <int N, class... P> struct Nth { typedef Missing type; };
template <int N, class First, class... Rest> struct Nth<N, First, Rest...> : Nth<N - 1, Rest...> {};
template <class First, class... Rest> struct Nth<0, First, Rest...> { typedef First type; };

template <class Kernel> struct Parameters;
template <class... P> struct Parameters<void (*)(P...)> {
  static constexpr int count = sizeof...(P);
  template <int N, int Rank, char Letter, int Size, bool Writable>
  struct Take : Takes<typename Nth<N, P...>::type, Rank, Letter, Size, Writable> {};
};

}  // namespace checks
}  // namespace cupric
