// Reading at computed positions, and the arithmetic that finds them.
#pragma once
#include <cupric/base.cuh>

namespace cupric {

template <class T> CUPRIC_INLINE T gather(const T* elements, long long position) { return elements[position]; }

template <class I> CUPRIC_INLINE I advance(I position, I index, I stride) { return position + index * stride; }

template <class T, class First> CUPRIC_INLINE T after(First, T second) { return second; }

}  // namespace cupric
