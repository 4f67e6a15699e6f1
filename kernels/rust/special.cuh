// The device's side of cupric::gpu::special. The functions here are CUDA's own, under SciPy's names.
#pragma once
#include <cupric/special/elementary.cuh>
#include <cupric/special/incomplete.cuh>

namespace cupric::special {

#define CUPRIC_RENAMED(name, cuda_name) template <class T> CUPRIC_INLINE T name(T x) { return ::cuda_name(x); }
CUPRIC_RENAMED(erfcx, erfcx) CUPRIC_RENAMED(erfinv, erfinv) CUPRIC_RENAMED(erfcinv, erfcinv)
CUPRIC_RENAMED(ndtr, normcdf) CUPRIC_RENAMED(ndtri, normcdfinv) CUPRIC_RENAMED(gamma, tgamma) CUPRIC_RENAMED(gammaln, lgamma)
CUPRIC_RENAMED(j0, j0) CUPRIC_RENAMED(j1, j1) CUPRIC_RENAMED(y0, y0) CUPRIC_RENAMED(y1, y1)
CUPRIC_RENAMED(i0, cyl_bessel_i0) CUPRIC_RENAMED(i1, cyl_bessel_i1)
#undef CUPRIC_RENAMED

template <class T> CUPRIC_INLINE T sinc(T x) { return cupric::sinc(x); }
template <class T> CUPRIC_INLINE T jn(int order, T x) { return bessel_j(order, x); }
template <class T> CUPRIC_INLINE T yn(int order, T x) { return bessel_y(order, x); }

}  // namespace cupric::special
