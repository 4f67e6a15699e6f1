// The kernels of src/signal/recursion.rs, which describes the method and the arrays' shapes.
#include <cupric/atomics.cuh>
#include <cupric/math/arithmetic.cuh>

using cupric::Strided;

// The samples that a thread takes.
struct Chunk {
  long long outer, inner, start, end;
  // The number of chunks from this one to the end of its line.
  unsigned left;
  bool exists;

  __device__ Chunk(const long long* shape, long long chunk) {
    const long long thread = (long long)blockIdx.x * blockDim.x + threadIdx.x;
    const long long chunks = shape[1] == 0 ? 1 : (shape[1] + chunk - 1) / chunk, number = thread / shape[2] % chunks;
    inner = thread % shape[2], outer = thread / shape[2] / chunks;
    start = number * chunk, end = start + chunk < shape[1] ? start + chunk : shape[1];
    left = chunks - number, exists = outer < shape[0];
  }
};

template <int Sections, int Order, class X, class Y, class State>
__global__ void filter(Strided<const X, 3> x, const double* coefficients, Strided<const State, 4> first, Strided<Y, 3> y,
                       Strided<State, 4> last, long long chunk, long long warm_up, unsigned* spoilt) {
  const Chunk own(x.shape, chunk);
  if (!own.exists) return;
  double b[Sections][Order + 1], a[Sections][Order + 1];
  State delays[Sections][Order];
#pragma unroll
  for (int section = 0; section < Sections; ++section) {
#pragma unroll
    for (int k = 0; k <= Order; ++k) {
      b[section][k] = coefficients[2 * section * (Order + 1) + k];
      a[section][k] = coefficients[(2 * section + 1) * (Order + 1) + k];
      if (k < Order) delays[section][k] = own.start == 0 ? first(section, own.outer, k, own.inner) : State(0);
    }
  }

  const auto step = [&](State value) {
#pragma unroll
    for (int section = 0; section < Sections; ++section) {
      const State output = delays[section][0] + value * b[section][0];
#pragma unroll
      for (int k = 0; k < Order; ++k) {
        const State fed = k + 1 < Order ? delays[section][k + 1 < Order ? k + 1 : 0] + value * b[section][k + 1] : value * b[section][k + 1];
        delays[section][k] = fed - output * a[section][k + 1];
      }
      value = output;
    }
    return value;
  };
  // Samples are loaded a batch at a time, so that the recursion seldom waits for memory.
  constexpr int batch = Sections * Order <= 16 ? 8 : 1;
  const X* from = &x(own.outer, 0, own.inner);
  Y* to = &y(own.outer, 0, own.inner);
  for (long long n = own.start == 0 ? 0 : own.start - warm_up; n < own.end; n += batch) {
    X samples[batch];
#pragma unroll
    for (int k = 0; k < batch; ++k) samples[k] = from[(n + k < own.end ? n + k : n) * x.strides[1]];
#pragma unroll
    for (int k = 0; k < batch; ++k) {
      if (n + k >= own.end) break;
      const State output = step(cupric::convert<State>(samples[k]));
      if (n + k >= own.start) to[(n + k) * y.strides[1]] = cupric::convert<Y>(output);
    }
  }

  bool is_finite = true;
#pragma unroll
  for (int k = 0; k < Sections * Order; ++k) {
    const State delay = delays[k / Order][k % Order];
    is_finite &= delay * 0.0 == 0.0;
    if (own.left == 1) last(k / Order, own.outer, k % Order, own.inner) = delay;
  }
  if (!is_finite) atomicMax(spoilt + (own.outer * x.shape[2] + own.inner), own.left);
}

// No filter forgets a NaN or an infinity, so it spoils all the later chunks of its line.
template <class Y, class State>
__global__ void spread_nan(Strided<Y, 3> y, Strided<State, 4> last, long long chunk, const unsigned* spoilt) {
  const Chunk own(y.shape, chunk);
  if (!own.exists || own.left >= spoilt[own.outer * y.shape[2] + own.inner]) return;
  const State nan = State(1) * __longlong_as_double(0x7ff8ll << 48);
  for (long long n = own.start; n < own.end; ++n) y(own.outer, n, own.inner) = cupric::convert<Y>(nan);
  for (long long k = 0; own.left == 1 && k < last.shape[0] * last.shape[2]; ++k) {
    last(k / last.shape[2], own.outer, k % last.shape[2], own.inner) = nan;
  }
}
