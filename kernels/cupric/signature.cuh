// Lets the compiler describe a raw kernel's parameters, through any typedef, macro or template.
// src/kernel/signature.rs reads the result.
#pragma once
#include <cupric/base.cuh>

namespace cupric {

// Of the value, or of what a pointer points to. An incomplete type has size 0.
template <class T, class = void> struct Measure {
  static constexpr unsigned size = 0, alignment = 1;
};
template <class T> struct Measure<T, decltype(void(sizeof(T[1])))> {
  static constexpr unsigned size = sizeof(T), alignment = alignof(T);
};

template <class T> struct Parameter : Measure<T> {
  static constexpr unsigned is_pointer = false, kind = Kind<T>::value;
};
template <class T> struct Parameter<T*> : Measure<T> {
  static constexpr unsigned is_pointer = true, kind = Kind<T>::value;
};

struct Description { unsigned is_pointer, kind, size, alignment; };

// One more entry than there are parameters, since an array cannot be empty.
template <class Kernel> struct Signature;
template <class... P> struct Signature<void (*)(P...)> {
  Description parameters[sizeof...(P) + 1];

  static __device__ constexpr Signature describe() {
    return {{{Parameter<P>::is_pointer, Parameter<P>::kind, Parameter<P>::size, Parameter<P>::alignment}...}};
  }
};

}  // namespace cupric

#define CUPRIC_SIGNATURE(name, ...) \
  __device__ cupric::Signature<decltype(&__VA_ARGS__)> name = \
      cupric::Signature<decltype(&__VA_ARGS__)>::describe();
