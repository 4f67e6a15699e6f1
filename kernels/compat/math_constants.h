// Stands in for the toolkit's header where there is none.
#pragma once
#include <cupric/base.cuh>

#define CUDART_INF_F (cupric::reinterpret<float>(0x7f800000))
#define CUDART_NAN_F (cupric::reinterpret<float>(0x7fffffff))
#define CUDART_INF (double(CUDART_INF_F))
#define CUDART_NAN (double(CUDART_NAN_F))
#define CUDART_PI 3.14159265358979323846
#define CUDART_PI_F (float(CUDART_PI))
#define CUDART_SQRT_TWO 1.41421356237309504880
#define CUDART_SQRT_TWO_F (float(CUDART_SQRT_TWO))
