// What every other header builds on. Raw kernels may ask for C++11, so this and the other
// headers that they can include keep to it.
#pragma once

#define CUPRIC_INLINE __device__ __forceinline__

// These mark a loop that a host's compiler must unroll, and a lambda that it must inline, to vectorise the
// loop around them. g++ ignores `#pragma unroll`.
#ifdef CUPRIC_ON_CPU
#define CUPRIC_INLINED __attribute__((always_inline))
#define CUPRIC_UNROLL _Pragma("GCC unroll 16")
#else
#define CUPRIC_INLINED
#define CUPRIC_UNROLL _Pragma("unroll")
#endif

#if __CUDA_ARCH__ >= 700
#define CUPRIC_GRID_CONSTANT __grid_constant__
#else
#define CUPRIC_GRID_CONSTANT
#endif

// The toolkit's 16-bit floats. They are only declared, since a source may include their definitions.
struct __half;
struct __nv_bfloat16;

namespace cupric {

template <bool condition, class T = int> struct Enable {};
template <class T> struct Enable<true, T> { typedef T type; };

template <class A, class B> struct IsSame { static constexpr bool value = false; };
template <class T> struct IsSame<T, T> { static constexpr bool value = true; };

// NumPy's letter for a type's family, or 0 for a type that is not a number.
template <class T> struct Kind { static constexpr char value = 0; };
template <class T> struct Kind<const T> : Kind<T> {};
template <class T> struct Kind<volatile T> : Kind<T> {};
template <class T> struct Kind<const volatile T> : Kind<T> {};

#define CUPRIC_KIND(type, letter) \
  template <> struct Kind<type> { static constexpr char value = letter; };
CUPRIC_KIND(bool, 'b')
CUPRIC_KIND(char, char(-1) < char(1) ? 'i' : 'u')
CUPRIC_KIND(signed char, 'i')
CUPRIC_KIND(short, 'i')
CUPRIC_KIND(int, 'i')
CUPRIC_KIND(long, 'i')
CUPRIC_KIND(long long, 'i')
CUPRIC_KIND(unsigned char, 'u')
CUPRIC_KIND(unsigned short, 'u')
CUPRIC_KIND(unsigned int, 'u')
CUPRIC_KIND(unsigned long, 'u')
CUPRIC_KIND(unsigned long long, 'u')
CUPRIC_KIND(float, 'f')
CUPRIC_KIND(double, 'f')
CUPRIC_KIND(::__half, 'f')
CUPRIC_KIND(::__nv_bfloat16, 'E')

template <class T> struct IsInteger {
  static constexpr bool value =
      Kind<T>::value == 'b' || Kind<T>::value == 'i' || Kind<T>::value == 'u';
};

// Whether T is one of C++'s built-in numeric types.
template <class T> struct IsBuiltin {
  static constexpr bool value = IsInteger<T>::value || IsSame<const T, const float>::value ||
                                IsSame<const T, const double>::value;
};

// Waits for the kernel before this one. From Hopper on, a kernel that begins with this call can be
// launched while that kernel still runs, which is CUDA's programmatic dependent launch. No kernel lets
// the next one start before its own last blocks end, since blocks that wait would keep other streams
// off the GPU.
CUPRIC_INLINE void await_earlier_work() {
#if __CUDA_ARCH__ >= 900 && !defined(CUPRIC_ON_CPU)
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

template <class To, class From> CUPRIC_INLINE To reinterpret(From from) {
  union { From from; To to; } both = {from};
  return both.to;
}

}  // namespace cupric
