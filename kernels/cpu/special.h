// The special functions of CUDA's math library. Those that libm lacks are computed in long
// double, whose spare bits let plain formulas serve. For floats, double has enough.
#pragma once
#include <cpu/grid.h>

#define CUPRIC_DERIVED_EACH(name, of_double, of_float) \
  inline double name(double x) { return of_double; } \
  CUPRIC_INLINE float name(float x) { return cupric_float::rounded(of_float); } \
  CUPRIC_INLINE float name##f(float x) { return name(x); }
#define CUPRIC_DERIVED(name, formula) CUPRIC_DERIVED_EACH(name, formula, name(double(x)))

namespace cupric_special {

typedef long double Long;
constexpr Long pi = 3.14159265358979323846264338328L, root_pi = 1.77245385090551602729816748334L;
constexpr Long root_two = 1.41421356237309504880168872421L;

inline Long scaled_erfc(double x) {
  if (x > 25) {
    Long term = 1, sum = 1;
    for (int k = 1; k < 12; ++k) sum += term *= (1 - 2 * k) / (2 * Long(x) * x);
    return sum / (root_pi * x);
  }
  if (x < -27) return __builtin_infl();
  // exp would magnify the rounding error of x * x.
  double square = x * x;
  return __builtin_expl(square) * (1 + Long(fma(x, x, -square))) * __builtin_erfcl(x);
}

// The x >= 0 at which erf is `inside` and erfc is `outside`. Only the smaller need be accurate.
// Newton's method runs on erf or on log(erfc): both are concave, so it cannot overshoot twice.
inline Long erf_root(Long inside, Long outside) {
  if (!(outside > 0)) return outside == 0 ? __builtin_infl() : __builtin_nanl("");
  bool is_tail = outside < inside;
  Long x = is_tail ? __builtin_sqrtl(-__builtin_logl(outside)) : 0;
  for (int round = 0; round < 20; ++round) {
    Long slope = 2 / root_pi * __builtin_expl(-x * x);
    Long area = is_tail ? __builtin_erfcl(x) : __builtin_erfl(x);
    Long step = (is_tail ? __builtin_logl(area / outside) * area : inside - area) / slope;
    x += step;
    if (__builtin_fabsl(step) <= 1e-10L * x) break;
  }
  return x;
}

// The same root, to a float's precision and with no branch. With w = -log(1 - inside^2), it grows like
// sqrt(w). The polynomial is a Chebyshev fit of what is left of it, within a relative 6e-10 up to the w of the
// smallest float.
CUPRIC_INLINE double float_erf_root(double inside, double outside) {
  using namespace cupric_float;
  const double growth = root(5 - cupric_double::log(outside * (1 + inside)));
  const double fit = polynomial(1 / growth - 0.271,
      0.7502027790139, -1.872087932192, -4.088410566947, 0.5986221003692, 80.47361022886, 734.7672646582,
      1099.329318543, -33554.54508885, -204159.9577147, 1013995.594872, 12101885.89441, -21301916.51846,
      -503508810.1994, 253125686.2029, 15864893302.78, 709760941.3468, -370952211934.2, -87160095872.77,
      6030912672433.0, 1421035221858.0, -60330557805730.0, -8444758252530.0, 277619523008800.0);
  return choose(outside == 0, infinity, inside * growth * fit);
}

CUPRIC_INLINE double float_inverse_erfc(double y) {
  return copysign(float_erf_root(fabs(1 - y), cupric_float::choose(y > 1, 2 - y, y)), 1 - y);
}

inline Long inverse_erfc(Long y) { return y > 1 ? -erf_root(y - 1, 2 - y) : erf_root(1 - y, y); }

// Sums the power series, whose terms have one sign. Past x = 720 the sum is too large for a double.
template <class T> inline T bessel_i(int order, double x, T precision) {
  if (!(fabs(x) < 720)) return (order == 0 ? fabs(x) : x) * __builtin_infl();
  T half = T(fabs(x)) / 2, term = order == 0 ? 1 : half, sum = term;
  for (int k = 1; term > precision * sum; ++k) {
    sum += term = term * half * half / (k * (k + order));
  }
  return order == 1 && signbit(x) ? -sum : sum;
}

// Reducing by whole half-turns first is exact, so whole numbers give 0.
inline Long sin_pi(double x) {
  return (fmod(rint(x), 2.0) == 0 ? 1 : -1) * __builtin_sinl((x - rint(x)) * pi);
}

CUPRIC_INLINE double float_sin_pi(double x) {
  const double turns = x / 2;
  return cupric_float::choose(x == 0, x, cupric_float::sine({turns - rint(turns), 0}, 0));
}

// A seed's normal draws depend on the last bit of this. So it has all of a double's precision, with
// which it rounds to the same float as `sin_pi` does for every angle that they use.
CUPRIC_INLINE double float_cos_pi(double x) {
  using namespace cupric_float;
  const double half_turns = 0.5 - (size_of(x) - 2 * cupric_float::floor(size_of(x) / 2));
  const double shifted = half_turns + rounder, rest = (half_turns - (shifted - rounder)) * cupric_float::pi;
  const double series = polynomial(rest * rest, 1, -1. / 6, 1. / 120, -1. / 5040, 1. / 362880, -1. / 39916800, 1. / 6227020800,
                                   -1. / 1307674368000, 1. / 355687428096000, -1. / 121645100408832000);
  return reinterpret<double>(reinterpret<Bits>(rest * series) ^ reinterpret<Bits>(shifted) << 63);
}

}  // namespace cupric_special

CUPRIC_UNARY(tgamma) CUPRIC_UNARY(lgamma)
CUPRIC_UNARY_IN_LIBM(j0) CUPRIC_UNARY_IN_LIBM(j1) CUPRIC_UNARY_IN_LIBM(y0) CUPRIC_UNARY_IN_LIBM(y1)
CUPRIC_LIBM(double, jn, int, double) CUPRIC_LIBM(double, yn, int, double)

inline double jn(int order, double x) { return cupric_libm_jn(order, x); }
inline double yn(int order, double x) { return cupric_libm_yn(order, x); }
inline float jnf(int order, float x) { return jn(order, x); }
inline float ynf(int order, float x) { return yn(order, x); }

CUPRIC_DERIVED_EACH(sinpi, cupric_special::sin_pi(x), cupric_special::float_sin_pi(x))
CUPRIC_DERIVED_EACH(erfcx, cupric_special::scaled_erfc(x),
                    x < 25 ? exp(double(x) * x) * erfc(double(x)) : erfcx(double(x)))
CUPRIC_DERIVED_EACH(erfinv, __builtin_copysignl(cupric_special::erf_root(fabs(x), 1.0L - fabs(x)), x),
                    copysign(cupric_special::float_erf_root(fabs(x), 1.0 - fabs(x)), x))
CUPRIC_DERIVED_EACH(erfcinv, cupric_special::inverse_erfc(x), cupric_special::float_inverse_erfc(x))
CUPRIC_DERIVED_EACH(normcdf, __builtin_erfcl(-x / cupric_special::root_two) / 2,
                    erfc(-x / double(cupric_special::root_two)) / 2)
CUPRIC_DERIVED_EACH(normcdfinv, 0 - cupric_special::root_two * cupric_special::inverse_erfc(2.0L * x),
                    0 - double(cupric_special::root_two) * cupric_special::float_inverse_erfc(2.0 * x))
CUPRIC_DERIVED_EACH(cyl_bessel_i0, cupric_special::bessel_i(0, x, 1e-20L), cupric_special::bessel_i(0, x, 1e-10))
CUPRIC_DERIVED_EACH(cyl_bessel_i1, cupric_special::bessel_i(1, x, 1e-20L), cupric_special::bessel_i(1, x, 1e-10))
