// The inner products of each vector of a Krylov basis with its last vector and with `w`, in one pass.

template <class T> __device__ T conjugate(T x) { return T(x.real(), -x.imag()); }
__device__ inline float conjugate(float x) { return x; }
__device__ inline double conjugate(double x) { return x; }

// A block takes `chunk` elements of `Rows` vectors, and `partials` has the shape (chunks, 2, rows). Blocks of
// one chunk are neighbours, so that they find `w` and the last vector in the cache.
template <int Rows, int Threads, class T>
__global__ void __launch_bounds__(Threads)
    project(const T* basis, const T* w, T* partials, long long rows, long long len, long long chunk) {
  __shared__ T sums[2 * Rows][Threads + 1];
  const unsigned groups = (rows + Rows - 1) / Rows;
  const long long first_row = blockIdx.x % groups * Rows, part = blockIdx.x / groups;
  const long long end = min(len, (part + 1) * chunk);

  T own[2 * Rows];
#pragma unroll
  for (int k = 0; k < 2 * Rows; ++k) own[k] = T(0);
  for (long long i = part * chunk + threadIdx.x; i < end; i += Threads) {
    const T of_w = w[i], of_last = basis[(rows - 1) * len + i];
#pragma unroll
    for (int k = 0; k < Rows; ++k) {
      const T element = conjugate(basis[min(first_row + k, rows - 1) * len + i]);
      own[k] += element * of_w;
      own[Rows + k] += element * of_last;
    }
  }
#pragma unroll
  for (int k = 0; k < 2 * Rows; ++k) sums[k][threadIdx.x] = own[k];
  __syncthreads();

  const int k = threadIdx.x;
  if (k >= 2 * Rows || first_row + k % Rows >= rows) return;
  T total = T(0);
  for (int thread = 0; thread < Threads; ++thread) total += sums[k][thread];
  partials[(2 * part + k / Rows) * rows + first_row + k % Rows] = total;
}
