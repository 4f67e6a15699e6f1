// Stands in for the common parts of <cuda/std/type_traits> and <cuda/std/limits> where there is no toolkit.
#pragma once
#include <cupric/base.cuh>

namespace cuda {
namespace std {

template <class T, T constant> struct integral_constant {
  typedef T value_type;
  typedef integral_constant type;
  static constexpr T value = constant;
  __device__ constexpr operator T() const { return constant; }
};
template <bool constant> using bool_constant = integral_constant<bool, constant>;
typedef bool_constant<true> true_type;
typedef bool_constant<false> false_type;

template <bool condition, class T = void> struct enable_if : cupric::Enable<condition, T> {};
template <bool condition, class T = void> using enable_if_t = typename enable_if<condition, T>::type;

template <bool condition, class Then, class Else> struct conditional { typedef Then type; };
template <class Then, class Else> struct conditional<false, Then, Else> { typedef Else type; };
template <bool condition, class Then, class Else> using conditional_t = typename conditional<condition, Then, Else>::type;

#define CUPRIC_REMOVER(name, pattern) \
  template <class T> struct name { typedef T type; }; \
  template <class T> struct name<pattern> { typedef T type; }; \
  template <class T> using name##_t = typename name<T>::type;
CUPRIC_REMOVER(remove_const, const T)
CUPRIC_REMOVER(remove_volatile, volatile T)
CUPRIC_REMOVER(remove_pointer, T*)
CUPRIC_REMOVER(remove_reference, T&)
template <class T> struct remove_reference<T&&> { typedef T type; };
template <class T> struct remove_cv : remove_const<remove_volatile_t<T>> {};
template <class T> using remove_cv_t = typename remove_cv<T>::type;

template <class T> __device__ T&& declval();

// The `_v` forms are variable templates, which C++11 lacks.
#if __cplusplus >= 201402L
#define CUPRIC_TRAIT_VALUE(name) template <class... T> constexpr bool name##_v = name<T...>::value;
#else
#define CUPRIC_TRAIT_VALUE(name)
#endif
#define CUPRIC_TRAIT(name, ...) template <class T> struct name : bool_constant<(__VA_ARGS__)> {}; CUPRIC_TRAIT_VALUE(name)

template <class A, class B> struct is_same : bool_constant<cupric::IsSame<A, B>::value> {};
CUPRIC_TRAIT_VALUE(is_same)
CUPRIC_TRAIT(is_integral, cupric::IsInteger<T>::value)
CUPRIC_TRAIT(is_arithmetic, cupric::IsBuiltin<remove_cv_t<T>>::value)
CUPRIC_TRAIT(is_floating_point, is_arithmetic<T>::value && !is_integral<T>::value)
CUPRIC_TRAIT(is_signed, is_floating_point<T>::value || cupric::Kind<T>::value == 'i')
CUPRIC_TRAIT(is_unsigned, is_integral<T>::value && !is_signed<T>::value)
CUPRIC_TRAIT(is_pointer, !is_same<remove_cv_t<T>, remove_pointer_t<remove_cv_t<T>>>::value)
CUPRIC_TRAIT(is_const, is_same<T, const T>::value)
CUPRIC_TRAIT(is_enum, __is_enum(T))

#define CUPRIC_LIMIT(T, name, ...) static __device__ constexpr T name() { return __VA_ARGS__; }

template <class T> struct numeric_limits {
  static_assert(is_integral<T>::value, "without a toolkit, numeric_limits knows only the built-in types");
  static constexpr bool is_integer = true, is_signed = std::is_signed<T>::value, has_infinity = false, has_quiet_NaN = false;
  static constexpr int digits = is_same<T, bool>::value ? 1 : 8 * sizeof(T) - is_signed;
  CUPRIC_LIMIT(T, max, T(~0ull >> (64 - digits)))
  CUPRIC_LIMIT(T, min, is_signed ? T(-max() - 1) : T(0))
  CUPRIC_LIMIT(T, lowest, min())
  CUPRIC_LIMIT(T, epsilon, 0) CUPRIC_LIMIT(T, infinity, 0) CUPRIC_LIMIT(T, quiet_NaN, 0)
};

// NVRTC lacks the built-in functions that give these as constants.
#ifdef CUPRIC_ON_CPU
#define CUPRIC_NON_FINITE(T, name, constant, bits) CUPRIC_LIMIT(T, name, constant)
#else
#define CUPRIC_NON_FINITE(T, name, constant, bits) static __device__ T name() { return __int_as_float(bits); }
#endif

#define CUPRIC_FLOAT_LIMITS(T, precision, least, most) \
  template <> struct numeric_limits<T> { \
    static constexpr bool is_integer = false, is_signed = true, has_infinity = true, has_quiet_NaN = true; \
    static constexpr int digits = precision; \
    CUPRIC_LIMIT(T, min, least) CUPRIC_LIMIT(T, max, most) CUPRIC_LIMIT(T, lowest, -most) \
    CUPRIC_LIMIT(T, epsilon, T(2) / (1ll << digits)) \
    CUPRIC_NON_FINITE(T, infinity, __builtin_inff(), 0x7f800000) CUPRIC_NON_FINITE(T, quiet_NaN, __builtin_nanf(""), 0x7fc00000) \
  };
CUPRIC_FLOAT_LIMITS(float, 24, 1.1754943508222875e-38F, 3.4028234663852886e+38F)
CUPRIC_FLOAT_LIMITS(double, 53, 2.2250738585072014e-308, 1.7976931348623157e+308)

}  // namespace std
}  // namespace cuda
