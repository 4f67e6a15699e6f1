// The atomic functions that kernels written for CuPy expect, and that CUDA lacks. They are templates,
// so that a source's own definition of one is preferred. The CPU device's own take every type.
#pragma once
#include <cupric/half.cuh>

#ifndef CUPRIC_ON_CPU
#include <compat/small_float.h>

namespace cupric {

// Names a parameter's type without taking part in deduction.
template <bool condition, class T> using Only = typename Enable<condition, T>::type;

template <class T> struct Atomic {
  static constexpr bool is_half = IsSame<T, float16>::value || IsSame<T, bfloat16>::value;
  static constexpr bool is_float = is_half || IsSame<T, float>::value || IsSame<T, double>::value;
  static constexpr bool is_long = IsSame<T, long long>::value || IsSame<T, long>::value || IsSame<T, unsigned long>::value;
};

template <int bytes> struct SwapWord;
template <> struct SwapWord<2> { typedef unsigned short type; };
template <> struct SwapWord<4> { typedef unsigned type; };
template <> struct SwapWord<8> { typedef unsigned long long type; };

CUPRIC_INLINE unsigned short swap_word(unsigned short* place, unsigned short expected, unsigned short value) {
  return swap_short(place, expected, value);
}
template <class Word> CUPRIC_INLINE Word swap_word(Word* place, Word expected, Word value) {
  return atomicCAS(place, expected, value);
}

// Replaces a value by a function of it, and returns the old value.
template <class T, class Change> CUPRIC_INLINE T update(T* place, Change change) {
  typedef typename SwapWord<sizeof(T)>::type Word;
  for (Word expected = *(Word*)place;;) {
    const Word found = swap_word((Word*)place, expected, reinterpret<Word>(T(change(reinterpret<T>(expected)))));
    if (found == expected) return reinterpret<T>(found);
    expected = found;
  }
}

}  // namespace cupric

template <class T> CUPRIC_INLINE T atomicAdd(T* place, cupric::Only<cupric::Atomic<T>::is_long, T> value) {
  return atomicAdd((unsigned long long*)place, (unsigned long long)value);
}

#if __CUDA_ARCH__ >= 600
#define CUPRIC_ADDS_BY_SWAPPING(T) cupric::Atomic<T>::is_half
#else
#define CUPRIC_ADDS_BY_SWAPPING(T) (cupric::Atomic<T>::is_half || cupric::IsSame<T, double>::value)
#endif

template <class T> CUPRIC_INLINE T atomicAdd(T* place, cupric::Only<CUPRIC_ADDS_BY_SWAPPING(T), T> value) {
  return cupric::update(place, [=](T old) { return old + value; });
}

template <class T> CUPRIC_INLINE T atomicMin(T* place, cupric::Only<cupric::Atomic<T>::is_float, T> value) {
  return cupric::update(place, [=](T old) { return value < old ? value : old; });
}

template <class T> CUPRIC_INLINE T atomicMax(T* place, cupric::Only<cupric::Atomic<T>::is_float, T> value) {
  return cupric::update(place, [=](T old) { return value > old ? value : old; });
}
#endif
