// The vector work of one step of conjugate gradients, given q = A p. Each block leaves its part of a sum for the
// next kernel, whose blocks all add the parts up. So a sum needs no launch of its own, and has a fixed order.

// The real part of conj(a) * b.
template <class T> __device__ auto real_product(T a, T b) { return a.real() * b.real() + a.imag() * b.imag(); }
__device__ inline float real_product(float a, float b) { return a * b; }
__device__ inline double real_product(double a, double b) { return a * b; }

// Gives every thread the sum of the block's values. Each call in a kernel has its own `Call`.
template <int Threads, int Call, class R> __device__ R block_sum(R value) {
  __shared__ R of_warps[Threads / 32];
  for (int distance = 16; distance; distance /= 2) value += __shfl_xor_sync(~0u, value, distance);
  if (threadIdx.x % 32 == 0) of_warps[threadIdx.x / 32] = value;
  __syncthreads();
  R sum = 0;
  for (int warp = 0; warp < Threads / 32; ++warp) sum += of_warps[warp];
  return sum;
}

// The sum of the parts that the blocks of an earlier kernel left.
template <int Threads, int Call, class R> __device__ R total_of(const R* parts) {
  R own = 0;
  for (unsigned block = threadIdx.x; block < gridDim.x; block += Threads) own += parts[block];
  return block_sum<Threads, Call>(own);
}

template <int Threads, class Body> __device__ void each_element(long long len, Body body) {
#pragma unroll 4
  for (long long i = blockIdx.x * Threads + threadIdx.x; i < len; i += gridDim.x * Threads) body(i);
}

template <int Threads, class T, class R>
__global__ void __launch_bounds__(Threads) curvature(const T* p, const T* q, R* curvatures, long long len) {
  R own = 0;
  each_element<Threads>(len, [&](long long i) { own += real_product(p[i], q[i]); });
  own = block_sum<Threads, 0>(own);
  if (threadIdx.x == 0) curvatures[blockIdx.x] = own;
}

// `rho` is the squared norm of `r`.
template <int Threads, class T, class R>
__global__ void __launch_bounds__(Threads)
    update_residual(const T* __restrict__ r, const T* __restrict__ q, const R* rho, const R* curvatures,
                    T* __restrict__ next_r, R* squares, long long len) {
  const R alpha = *rho / total_of<Threads, 0>(curvatures);
  R own = 0;
  each_element<Threads>(len, [&](long long i) {
    const T rest = r[i] - alpha * q[i];
    next_r[i] = rest;
    own += real_product(rest, rest);
  });
  own = block_sum<Threads, 1>(own);
  if (threadIdx.x == 0) squares[blockIdx.x] = own;
}

// It applies the rules of `Gate`, in src/sparse/solvers/monitor.rs.
template <int Threads, class T, class R>
__global__ void __launch_bounds__(Threads)
    update_solution(const T* __restrict__ x, const T* __restrict__ p, const T* __restrict__ next_r, const R* rho,
                    const R* target, const R* curvatures, const R* squares, T* __restrict__ next_x,
                    T* __restrict__ next_p, R* next_rho, long long len) {
  const R alpha = *rho / total_of<Threads, 0>(curvatures), squared = total_of<Threads, 1>(squares);
  const R beta = squared / *rho;
  const bool is_open = *rho > *target && isfinite(*rho), counts = is_open && isfinite(squared);
  if (blockIdx.x == 0 && threadIdx.x == 0) *next_rho = is_open ? squared : *rho;
  each_element<Threads>(len, [&](long long i) {
    const T old = x[i], direction = p[i];
    next_x[i] = counts ? old + alpha * direction : old;
    next_p[i] = next_r[i] + beta * direction;
  });
}
