// Special functions that take a fixed few steps, in the precision of their argument. The polynomials are
// Chebyshev fits, to half an ulp.
#pragma once
#include <cupric/math/trigonometry.cuh>
#include <cupric/special/stirling.cuh>

namespace cupric::special {

template <class T> CUPRIC_INLINE T expit(T x) { return 1 / (1 + exp(-x)); }

template <class T> CUPRIC_INLINE T logit(T p) {
  // The distance to the nearer end is exact.
  const T near = p < T(0.5) ? p : 1 - p;
  const T size = near < T(1e-30) ? -log(near) : log1p((1 - 2 * near) / near);
  return p < T(0.5) ? -size : size;
}

template <class T> CUPRIC_INLINE T xlogy(T x, T y) { return x == 0 && y == y ? 0 : x * log(y); }

// For x from 1 to 2. Its zero is a factor, which keeps the relative error small beside it.
template <class T> CUPRIC_INLINE T digamma_near_zero(T x) {
  const T t = 2 * x - 3;
  if constexpr (sizeof(T) == 4) {
    return (x - 1.4616321f - 1.243815e-8f) / x *
           horner(t, 1.42658382, 0.157807371, -0.0157035449, 0.00224191117, -3.69512664e-4, 6.5679857e-5, -1.31489359e-5, 2.50674e-6);
  } else {
    return (x - 1.4616321449683622 - 9.549995429965697e-17) / x *
           horner(t, 1.4265838140477493, 0.157807372054821, -0.015703423730070018, 0.0022418874574920252, -3.7011477340971507e-4,
                  6.5797641997881126e-5, -1.2201286932106264e-5, 2.3213961999733085e-6, -4.4892264827286237e-7, 8.774407805381927e-8,
                  -1.7272678876794057e-8, 3.418385129736416e-9, -6.7842164971132158e-10, 1.33062018979386e-10,
                  -2.6509672268215263e-11, 6.3665007047909609e-12, -1.2710598395012553e-12);
  }
}

template <class T> __device__ T digamma(T x) {
  if (x == 0) return -1 / x;
  T sum = 0;
  if (x < 0) {
    const T rest = x - rint(x);
    if (!(fabs(rest) > 0)) return NAN;
    sum = -pi(x) / tan_of(pi(x) * rest), x = 1 - x;
  }
  if (!(x < T(sizeof(T) == 4 ? 5 : least_for_stirling))) {
    const T inverse = 1 / x, square = inverse * inverse;
    const T series = horner(square, 1. / 12, -1. / 120, 1. / 252, -1. / 240, 1. / 132, -691. / 32760, 1. / 12);
    return sum + (log(x) - fma(series, square, inverse / 2));
  }
  if (x < 1) sum -= 1 / x, x += 1;
  while (x > 2) sum += 1 / (x -= 1);
  return sum + digamma_near_zero(x);
}

// K of order 0 or 1, for x up to 1: a series in x^2 / 4, whose terms have harmonic numbers and log(x).
template <int Order, class T> CUPRIC_INLINE T small_bessel_k(T x) {
  const T square = x * x / 4, logarithm = log(x) + T(0.57721566490153286061 - M_LN2);
  T term = 1, sum = 0;
  double harmonic = 0;
  CUPRIC_UNROLL
  for (int k = 1; k <= (sizeof(T) == 4 ? 6 : 10); ++k) {
    sum = fma(term, T(harmonic + Order * 0.5 / k) - logarithm, sum);
    term *= square * T(1.0 / (k * (k + Order))), harmonic += 1.0 / k;
  }
  return Order == 0 ? sum : 1 / x - x / 2 * sum;
}

// Beyond 1, K is exp(-x) / sqrt(x) times a polynomial in (3 - x) / (1 + x).
template <int Order, class T> __device__ T bessel_k(T x) {
  if (x <= 1) return x == 0 ? T(INFINITY) : small_bessel_k<Order>(x);
  const T t = 4 / (1 + x) - 1;
  T fit;
  if constexpr (sizeof(T) == 4 && Order == 0) {
    fit = horner(t, 1.20855854, -0.0519040929, -0.00904784096, -0.0023450039, -5.74796864e-4, -1.60487342e-4, -4.2900213e-5,
                 -1.59385781e-5, -4.39116648e-6);
  } else if constexpr (sizeof(T) == 4) {
    fit = horner(t, 1.39700894, 0.177537737, 0.0436501891, 0.01263527, 0.00369622294, 0.00112802721, 3.34896298e-4, 1.04732361e-4,
                 4.35582999e-5, 1.39051871e-5);
  } else if constexpr (Order == 0) {
    fit = horner(t, 1.2085585393824038, -0.05190414200069995, -0.0090478543037024607, -0.0023443540383616026, -5.7462004061647721e-4,
                 -1.6278282384305603e-4, -4.3525610248723521e-5, -1.301058149043755e-5, -3.5911464513557477e-6, -1.1249553709307916e-6,
                 -3.1009517086887543e-7, -1.0309182076384597e-7, -2.7097521529616173e-8, -1.0079741023170382e-8, -2.4515872223003683e-9,
                 -9.7591904808750309e-10, -8.3226967706298917e-12, -2.2505673175835275e-10, -1.0201554588342103e-10,
                 4.0965280034734459e-11, 3.4430680000803386e-11, -2.2964349455115335e-11);
  } else {
    fit = horner(t, 1.3970089271126295, 0.17753773382085038, 0.043650615637501658, 0.012635408079178474, 0.0036928469287954967,
                 0.0011269348876062794, 3.4412685076360942e-4, 1.0771774063493306e-4, 3.3556311143128016e-5, 1.0673196869277312e-5,
                 3.3583861432545087e-6, 1.082019380340721e-6, 3.415040974037129e-7, 1.1167069809574695e-7, 3.5090626882967956e-8,
                 1.1570500594379251e-8, 3.5487580403351838e-9, 1.3945125935283777e-9, 3.8542665498193402e-10, 4.5740937445996739e-11,
                 3.3493658034046631e-11, 4.7907080232940307e-11);
  }
  return fit / sqrt(x) * exp(-x);
}

template <class T> CUPRIC_INLINE T k0(T x) { return bessel_k<0>(x); }
template <class T> CUPRIC_INLINE T k1(T x) { return bessel_k<1>(x); }

}  // namespace cupric::special
