// Gives cupric's complex numbers the names that kernels written for CuPy use.
#pragma once
#include <cupy/thrust_names.cuh>

using cupric_complex::complex;
