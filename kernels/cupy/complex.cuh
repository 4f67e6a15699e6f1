// Gives cupric's complex numbers the names that kernels written for CuPy use.
#pragma once
#include <cupric/complex.cuh>

using cupric_complex::complex;

namespace thrust {
using namespace cupric_complex;
}
