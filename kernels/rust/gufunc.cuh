// How the kernel of a generalised ufunc reaches its cores. src/kernel/rust/gufunc/primitive.rs writes it.
//
// An operand's last `Core` axes are its core, and the others are the loops. A block makes a run of the calls,
// one in each of its first threads.
#pragma once
#include <cupric/primitive.cuh>
#include <rust/threads.cuh>

namespace cupric::rust {

template <class T> CUPRIC_INLINE Slice<T> as_slice(Nd<T, 1> core) {
#ifdef CUPRIC_STRIDED_SLICES
  return {{core.data, core.strides.at[0]}, core.shape.at[0]};
#else
  return {core.data, core.shape.at[0]};
#endif
}

// The offset of a position in row-major order over the axes from `First` up to `End`.
template <int First, int End, class Index, class T, int Rank>
CUPRIC_INLINE long long offset_over(const Strided<T, Rank>& array, Index position) {
  if constexpr (First == End) return 0;
  long long offset = 0;
#pragma unroll
  for (int axis = End - 1; axis > First; --axis) {
    offset += position % Index(array.shape[axis]) * array.strides[axis];
    position /= Index(array.shape[axis]);
  }
  return offset + position * array.strides[First < Rank ? First : 0];
}

// This thread's core of one operand.
template <class T, int Core> struct InPlace {
  Nd<T, Core> own;
};

// A block's cores of one operand, in shared memory.
template <class T, int Core> struct Staged {
  Nd<T, Core> own;
  T* tile;
  // Where each core starts in the array.
  long long* starts;
  unsigned count, len, pitch;

  // Finds an element in the array and in the tile. Those with consecutive numbers are neighbours in the array.
  template <bool Interleaved, int Rank>
  CUPRIC_INLINE void locate(const Strided<T, Rank>& array, unsigned number, T*& outer, T*& inner) const {
    const unsigned core = Interleaved ? number % count : number / len, at = Interleaved ? number / count : number % len;
    outer = array.data + starts[core] + offset_over<Rank - Core, Rank>(array, at);
    inner = tile + core * pitch + at;
  }

  template <bool Interleaved, int Rank> CUPRIC_INLINE void load(const Strided<T, Rank>& array) const {
    // A thread starts several loads before it waits for any.
    constexpr int batch = sizeof(T) <= 16 ? 8 : 1;
    for (unsigned first = threadIdx.x; first < count * len; first += batch * blockDim.x) {
      T held[batch], *outer, *inner[batch];
#pragma unroll
      for (int k = 0; k < batch; ++k) {
        if (first + k * blockDim.x >= count * len) continue;
        locate<Interleaved>(array, first + k * blockDim.x, outer, inner[k]);
        held[k] = *outer;
      }
#pragma unroll
      for (int k = 0; k < batch; ++k) {
        if (first + k * blockDim.x < count * len) *inner[k] = held[k];
      }
    }
  }

  template <bool Interleaved, int Rank> CUPRIC_INLINE void store(const Strided<T, Rank>& array) const {
#pragma unroll 4
    for (unsigned number = threadIdx.x; number < count * len; number += blockDim.x) {
      T *outer, *inner;
      locate<Interleaved>(array, number, outer, inner);
      *outer = *inner;
    }
  }

  CUPRIC_INLINE void zero() const {
    struct alignas(16) Zeros { unsigned words[4]; };
    for (unsigned k = threadIdx.x; k * sizeof(Zeros) < count * pitch * sizeof(T); k += blockDim.x) ((Zeros*)tile)[k] = {};
  }
};

// The calls of this block.
struct Calls {
  long long first;
  unsigned count, used_bytes = 0;

  CUPRIC_INLINE Calls(long long all, long long per_block)
      : first(blockIdx.x * per_block), count(all - first < per_block ? all - first : per_block) {}

  CUPRIC_INLINE bool has_own() const { return threadIdx.x < count; }

  template <int Core, class T, int Rank> CUPRIC_INLINE InPlace<T, Core> in_place(const Strided<T, Rank>& array) const {
    Nd<T, Core> own = {array.data + offset_over<0, Rank - Core>(array, first + threadIdx.x)};
#pragma unroll
    for (int axis = 0; axis < Core; ++axis) {
      own.shape.at[axis] = array.shape[Rank - Core + axis], own.strides.at[axis] = array.strides[Rank - Core + axis];
    }
    return {own};
  }

  // The block must synchronise before it copies.
  template <int Core, class T, int Rank> CUPRIC_INLINE Staged<T, Core> staged(const Strided<T, Rank>& array) {
    const Nd<T, Core> outer = in_place<Core>(array).own;
    const unsigned len = outer.len(), pitch = len | 1;
    long long* starts = reserve<long long>(count);
    T* tile = reserve<T>(count * pitch);
    if (has_own()) starts[threadIdx.x] = outer.data - array.data;
    return {Nd<T, Core>::row_major(tile + threadIdx.x * pitch, outer.shape), tile, starts, count, len, pitch};
  }

 private:
  template <class T> CUPRIC_INLINE T* reserve(unsigned len) {
    T* const reserved = (T*)(cupric_dynamic + used_bytes);
    used_bytes += (len * unsigned(sizeof(T)) + 15) / 16 * 16;
    return reserved;
  }
};

}  // namespace cupric::rust
