// What src/routines/fft does just before and after a library's transform.
#pragma once
#include <cupric/math/trigonometry.cuh>
#include <cupric/complex.cuh>

namespace cupric {

// Multiplies by a real factor. A complex number's parts are scaled separately, so that an infinite
// one does not spoil the other.
template <class T, class Real> CUPRIC_INLINE T scaled(T value, Real factor) { return value * factor; }

// Gives half spectra of shape (any, rows, columns, terms, inner) the Hermitian symmetry of a real
// signal's spectrum. That constrains only the first term and, where `edges` is 2, the last: each
// must be the conjugate of its mirror image in rows and columns. Both are set to their mean, which
// drops exactly what would have become the signal's imaginary part. There is a thread for each of
// the `count` constrained elements.
template <class Real>
__global__ void make_hermitian(complex<Real>* spectra, long long rows, long long columns, long long terms,
                               long long inner, long long edges, long long count) {
  long long rest = (long long)blockIdx.x * blockDim.x + threadIdx.x;
  if (rest >= count) return;
  const auto next = [&](long long extent) {
    const long long index = rest % extent;
    rest /= extent;
    return index;
  };
  const long long within = next(inner), term = next(edges) * (terms - 1);
  const long long column = next(columns), row = next(rows);
  const auto at = [&](long long row, long long column) {
    return spectra + (((rest * rows + row) * columns + column) * terms + term) * inner + within;
  };
  complex<Real>* own = at(row, column);
  complex<Real>* mirror = at(row ? rows - row : 0, column ? columns - column : 0);
  if (own == mirror) {
    own->imag(0);
  } else if (own < mirror) {
    const complex<Real> mean = *own * Real(0.5) + conj(*mirror) * Real(0.5);
    *own = mean;
    *mirror = conj(mean);
  }
}

// The complex number of magnitude 1 at an angle.
template <class C, class T> CUPRIC_INLINE C turn(T count, T step) { return C(cos_of(count * step), sin_of(count * step)); }

}  // namespace cupric
