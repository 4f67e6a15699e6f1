// The three traits that CuPy gives every source, in its own namespace.
#pragma once
#include <cupric/base.cuh>

namespace cupy {
namespace type_traits {

template <class A, class B> using is_same = cupric::IsSame<A, B>;
template <bool condition, class T = void> using enable_if = cupric::Enable<condition, T>;
template <bool condition, class Then, class Else> struct conditional : enable_if<true, Then> {};
template <class Then, class Else> struct conditional<false, Then, Else> : enable_if<true, Else> {};

}  // namespace type_traits
}  // namespace cupy
