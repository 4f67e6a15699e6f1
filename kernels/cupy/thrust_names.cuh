// Puts cupric's complex numbers in `thrust`, with the overloads that CuPy adds to them.
#pragma once
#include <cupric/complex.cuh>

namespace cupric_complex {

// As NumPy's `minimum` and `maximum` do, these give a NaN if either operand has one.
template <class Z, typename cupric::Enable<cupric::Kind<Z>::value == 'c'>::type = 0>
CUPRIC_INLINE Z min(Z a, Z b) { return isnan(a) || a <= b ? a : b; }
template <class Z, typename cupric::Enable<cupric::Kind<Z>::value == 'c'>::type = 0>
CUPRIC_INLINE Z max(Z a, Z b) { return isnan(a) || a >= b ? a : b; }

}  // namespace cupric_complex

namespace thrust {
using namespace cupric_complex;
}
