// One spelling for real and complex numbers, and exact scaling, for the factorisations of small matrices.
#pragma once
#include <cupric/complex.cuh>
#include <cupric/math/float_parts.cuh>

namespace cupric::matrices {

template <class T> struct Parts { typedef T type; };
template <class R> struct Parts<complex<R>> { typedef R type; };
template <class T> using Real = typename Parts<T>::type;

template <class T> constexpr bool is_complex = !IsSame<T, Real<T>>::value;

template <class R> struct Limits;
template <> struct Limits<float> {
  static constexpr int fraction_bits = 23, bias = 127;
  static constexpr float epsilon = 0x1p-23f;
  // What underflow takes from a sum is negligible if the sum is at least `tiny`.
  static constexpr float tiny = 0x1p-100f, root_of_tiny = 0x1p-50f;
};
template <> struct Limits<double> {
  static constexpr int fraction_bits = 52, bias = 1023;
  static constexpr double epsilon = 0x1p-52;
  static constexpr double tiny = 0x1p-960, root_of_tiny = 0x1p-480;
};

template <class T> CUPRIC_INLINE T not_a_number() { return T(Real<T>(reinterpret<float>(0x7fc00000))); }

// The greater of two numbers, or NaN if either is.
template <class R> CUPRIC_INLINE R larger(R a, R b) { return a > b || a != a ? a : b; }

// `?:` on values. On complex numbers, the operator would choose between addresses, which takes them out of registers.
template <class R> CUPRIC_INLINE R either(bool condition, R yes, R no) { return condition ? yes : no; }
template <class R> CUPRIC_INLINE complex<R> either(bool condition, complex<R> yes, complex<R> no) {
  return {either(condition, yes.real(), no.real()), either(condition, yes.imag(), no.imag())};
}

template <class R> CUPRIC_INLINE R real_part(R x) { return x; }
template <class R> CUPRIC_INLINE R real_part(complex<R> z) { return z.real(); }

template <class R> CUPRIC_INLINE R imaginary_part(R) { return 0; }
template <class R> CUPRIC_INLINE R imaginary_part(complex<R> z) { return z.imag(); }

template <class R> CUPRIC_INLINE R conjugate(R x) { return x; }
template <class R> CUPRIC_INLINE complex<R> conjugate(complex<R> z) { return conj(z); }

template <class R> CUPRIC_INLINE R absolute(R x) { return ::fabs(x); }
template <class R> CUPRIC_INLINE R absolute(complex<R> z) { return magnitude(z.real(), z.imag()); }

template <class R> CUPRIC_INLINE R absolute_square(R x) { return x * x; }
template <class R> CUPRIC_INLINE R absolute_square(complex<R> z) { return norm(z); }

// The magnitude of the larger part. It is cheap, cannot overflow, and is NaN if either part is.
template <class R> CUPRIC_INLINE R size_of(R x) { return ::fabs(x); }
template <class R> CUPRIC_INLINE R size_of(complex<R> z) { return larger(::fabs(z.real()), ::fabs(z.imag())); }

// x / |x|, which is 1 or -1 for a zero.
template <class R> CUPRIC_INLINE R phase(R x) { return x != x ? x : ::copysign(R(1), x); }
template <class R> CUPRIC_INLINE complex<R> phase(complex<R> z) { return z ? unit(z) : complex<R>(1); }

// The exponent that is stored in a number with no sign. Subnormals and zero have the same one.
template <class R> CUPRIC_INLINE int exponent_of(R size) {
  const auto bits = reinterpret<typename FloatFormat<sizeof(R)>::Bits>(size);
  return (int(bits >> Limits<R>::fraction_bits) & (2 * Limits<R>::bias + 1)) - Limits<R>::bias;
}

// x * 2^shift. The power is applied in two halves, so it may be nearly twice what the type can hold.
template <class T> CUPRIC_INLINE T shifted(T x, int shift) {
  typedef Real<T> R;
  const auto power_of_two = [](int exponent) {
    typedef typename FloatFormat<sizeof(R)>::Bits Bits;
    return reinterpret<R>(Bits(exponent + Limits<R>::bias) << Limits<R>::fraction_bits);
  };
  return x * power_of_two(shift >> 1) * power_of_two(shift - (shift >> 1));
}

}  // namespace cupric::matrices
