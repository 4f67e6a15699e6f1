// The kernels of the matmul, nbody and histogram examples, and a row filter, as a CUDA programmer would write them.

extern "C" __global__ void multiply(const float* __restrict__ a, const float* __restrict__ b, float* c,
                                    int rows, int inner, int columns) {
  constexpr int tile = 32;
  __shared__ float left[tile][tile], right[tile][tile];
  const int x = threadIdx.x, y = threadIdx.y;
  const int column = blockIdx.x * blockDim.x + x, row = blockIdx.y * blockDim.y + y;
  float sum = 0;
  for (int start = 0; start < inner; start += tile) {
    left[y][x] = row < rows && start + x < inner ? a[row * inner + start + x] : 0;
    right[y][x] = start + y < inner && column < columns ? b[(start + y) * columns + column] : 0;
    __syncthreads();
    for (int k = 0; k < tile; ++k) sum = fmaf(left[y][k], right[k][x], sum);
    __syncthreads();
  }
  if (row < rows && column < columns) c[row * columns + column] = sum;
}

struct Body { float position[3], mass; };

extern "C" __global__ void step(float dt, const Body* __restrict__ bodies, float* velocities, Body* moved, int count) {
  constexpr int threads = 256;
  __shared__ Body tile[threads];
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  Body own = i < count ? bodies[i] : Body{};
  float sum[3] = {};
  for (int start = 0; start < count; start += threads) {
    tile[threadIdx.x] = start + threadIdx.x < count ? bodies[start + threadIdx.x] : Body{};
    __syncthreads();
    for (int k = 0; k < threads; ++k) {
      float gap[3];
      for (int axis = 0; axis < 3; ++axis) gap[axis] = tile[k].position[axis] - own.position[axis];
      const float squared = fmaf(gap[0], gap[0], fmaf(gap[1], gap[1], fmaf(gap[2], gap[2], 0.01f)));
      const float strength = tile[k].mass / (squared * sqrtf(squared));
      for (int axis = 0; axis < 3; ++axis) sum[axis] = fmaf(gap[axis], strength, sum[axis]);
    }
    __syncthreads();
  }
  if (i < count) {
    for (int axis = 0; axis < 3; ++axis) {
      velocities[3 * i + axis] += dt * sum[axis];
      own.position[axis] += dt * velocities[3 * i + axis];
    }
    moved[i] = own;
  }
}

extern "C" __global__ void count_bytes(const unsigned char* __restrict__ bytes, unsigned long long* counts, int len) {
  __shared__ unsigned own[256];
  own[threadIdx.x] = 0;
  __syncthreads();
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < len; i += gridDim.x * blockDim.x) atomicAdd(&own[bytes[i]], 1);
  __syncthreads();
  atomicAdd(&counts[threadIdx.x], (unsigned long long)own[threadIdx.x]);
}

extern "C" __global__ void smooth(const float* __restrict__ x, float keep, float* out, int columns) {
  const long long start = (long long)(blockIdx.x * blockDim.x + threadIdx.x) * columns;
  float level = 0;
  for (int k = 0; k < columns; ++k) out[start + k] = level = keep * level + (1 - keep) * x[start + k];
}
