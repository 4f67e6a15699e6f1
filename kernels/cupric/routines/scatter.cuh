// Scatters: writing at computed positions. Each function returns a dummy value, because every step
// of a tape has a result.
#pragma once
#include <cupric/math/arithmetic.cuh>
#include <cupric/atomics.cuh>

namespace cupric {

template <class T> CUPRIC_INLINE void add_atomically(T* to, T value) {
  if constexpr (Kind<T>::value == 'c') {
    add_atomically((typename T::value_type*)to, value.real());
    add_atomically((typename T::value_type*)to + 1, value.imag());
#if __CUDA_ARCH__ >= 700 && !defined(CUPRIC_ON_CPU)
  } else if constexpr (sizeof(T) == 2 && Kind<T>::value == 'f') {
    asm volatile("red.add.noftz.f16 [%0], %1;" : : "l"(to), "h"(value.bits) : "memory");
#endif
#if __CUDA_ARCH__ >= 900 && !defined(CUPRIC_ON_CPU)
  } else if constexpr (Kind<T>::value == 'E') {
    asm volatile("red.add.noftz.bf16 [%0], %1;" : : "l"(to), "h"(value.bits) : "memory");
#endif
  } else if constexpr (sizeof(T) < 4) {
    // The hardware swaps only whole 32-bit words. Buffers are rounded up to whole words, so this
    // stays inside the allocation.
    const unsigned skipped = (unsigned long long)to % 4;
    unsigned* const word = (unsigned*)((char*)to - skipped);
    for (unsigned expected = 0;;) {
      union { unsigned word; T parts[4 / sizeof(T)]; } next = {expected};
      next.parts[skipped / sizeof(T)] = T(next.parts[skipped / sizeof(T)] + value);
      const unsigned found = atomicCAS(word, expected, next.word);
      if (found == expected) return;
      expected = found;
    }
  } else if constexpr (IsInteger<T>::value) {
    atomicAdd((decltype(wide(value))*)to, wide(value));
  } else {
    atomicAdd(to, value);
  }
}

template <class R, class T, class I> CUPRIC_INLINE R put(const T* array, I position, const T& value, bool wanted) {
  if (wanted) const_cast<T*>(array)[position] = value;
  return {};
}

template <class R, class T> CUPRIC_INLINE R add_at(const T* array, long long position, T value) {
  add_atomically(const_cast<T*>(array) + position, value);
  return {};
}

// The block that computes an element. The argument only makes it a value of each element.
template <class R, class I> CUPRIC_INLINE R block_number(I) { return blockIdx.x; }

// Whether `value` replaces `old` as the maximum or the minimum. NaN replaces any number.
template <bool IsMax, class T> CUPRIC_INLINE bool displaces(T value, T old) {
  return old == old && (value != value || (IsMax ? value > old : value < old));
}

template <int Bytes> struct AtomicWords { typedef int Signed; typedef unsigned Unsigned; };
template <> struct AtomicWords<8> { typedef long long Signed; typedef unsigned long long Unsigned; };

// A value that the element has had during this launch. A GPU reads it from the multiprocessor's own cache, since
// reads of one address in the shared cache would take turns.
template <class T> CUPRIC_INLINE T recent(const T* address) {
#ifdef CUPRIC_ON_CPU
  return *(const volatile T*)address;
#else
  return __ldca(address);
#endif
}

// It reads the element first. Most values leave it as it is, and then need no atomic, however hot it is.
template <bool IsMax, class T> CUPRIC_INLINE void keep_extreme(T* to, T value) {
  typedef typename AtomicWords<sizeof(T)>::Signed Signed;
  typedef typename AtomicWords<sizeof(T)>::Unsigned Unsigned;
  if constexpr (sizeof(T) < 4) {
    const unsigned skipped = (unsigned long long)to % 4;
    unsigned* const word = (unsigned*)((char*)to - skipped);
    for (unsigned expected = recent(word);;) {
      union { unsigned word; T parts[4 / sizeof(T)]; } next = {expected};
      if (!displaces<IsMax>(value, next.parts[skipped / sizeof(T)])) return;
      next.parts[skipped / sizeof(T)] = value;
      const unsigned found = atomicCAS(word, expected, next.word);
      if (found == expected) return;
      expected = found;
    }
  } else {
    if (!displaces<IsMax>(value, recent(to)) || !displaces<IsMax>(value, T(*(volatile T*)to))) return;
    // Floats with no sign bit rise as signed integers do, and those with one fall as unsigned ones rise. A NaN
    // gets the bits that no later value can replace.
    const Signed bits = value == value ? reinterpret<Signed>(value) : Signed(~Unsigned(0) >> IsMax);
    const bool is_reversed = Kind<T>::value == 'f' && bits < 0;
    if (Kind<T>::value != 'u' && !is_reversed) IsMax ? atomicMax((Signed*)to, bits) : atomicMin((Signed*)to, bits);
    else IsMax != is_reversed ? atomicMax((Unsigned*)to, Unsigned(bits)) : atomicMin((Unsigned*)to, Unsigned(bits));
  }
}

template <class R, class T> CUPRIC_INLINE R maximum_at(const T* array, long long position, T value) {
  keep_extreme<true>(const_cast<T*>(array) + position, value);
  return {};
}

template <class R, class T> CUPRIC_INLINE R minimum_at(const T* array, long long position, T value) {
  keep_extreme<false>(const_cast<T*>(array) + position, value);
  return {};
}

#ifdef CUPRIC_ON_CPU
// These two are for a kernel of one thread, which goes in row-major order.
template <class R, class T, class I> CUPRIC_INLINE R put_serially(const T* array, I position, const T& value) {
  const_cast<T*>(array)[position] = value;
  return {};
}

template <class R, class T> CUPRIC_INLINE R add_at_serially(const T* array, long long position, T value) {
  const_cast<T*>(array)[position] = T(array[position] + value);
  return {};
}
#endif

// A block's own sums, in a direct-mapped cache. The first position to ask for a slot keeps it, and a
// much-named position is likely to be that one.
template <class Pointer> struct BlockSums;
template <class T> struct BlockSums<const T*> {
  static constexpr unsigned slots = 256, nobody = ~0u;
  struct Table { T sums[slots]; unsigned owners[slots]; };

  static CUPRIC_INLINE Table& table() {
    __shared__ __align__(16) char memory[sizeof(Table)];
    return *(Table*)memory;
  }

  // Sums start from -0, which changes no term.
  static CUPRIC_INLINE void clear() {
    for (unsigned slot = threadIdx.x; slot < slots; slot += blockDim.x) {
      table().sums[slot] = -T(0), table().owners[slot] = nobody;
    }
    __syncthreads();
  }

  // The position's sum, or null if another position has its slot.
  static CUPRIC_INLINE T* sum_at(unsigned long long wide_position) {
    if (wide_position >= nobody) return nullptr;
    const unsigned position = wide_position, slot = (position ^ position >> 8 ^ position >> 16) % slots;
    const unsigned owner = atomicCAS(table().owners + slot, nobody, position);
    return owner == nobody || owner == position ? table().sums + slot : nullptr;
  }

  static CUPRIC_INLINE void flush(const T* array) {
    __syncthreads();
    for (unsigned slot = threadIdx.x; slot < slots; slot += blockDim.x) {
      const unsigned owner = table().owners[slot];
      if (owner != nobody) add_atomically(const_cast<T*>(array) + owner, table().sums[slot]);
    }
  }
};

// If a warp's threads name few runs of equal positions, as they do in an image of labels, it sums each run
// into its first thread. It gives false to the others, which have nothing left to add.
template <class T> CUPRIC_INLINE bool merge_runs(long long position, T& value) {
#ifndef CUPRIC_ON_CPU
  if constexpr (Kind<T>::value == 'f' && sizeof(T) >= 4) {
    constexpr int most_runs = 16;
    if (__activemask() != ~0u) return true;
    const unsigned lane = threadIdx.x % 32;
    const unsigned firsts = __ballot_sync(~0u, __shfl_up_sync(~0u, position, 1) != position) | 1;
    if (__popc(firsts) > most_runs) return true;
    const unsigned later_firsts = firsts >> lane >> 1, rest = later_firsts ? __ffs(later_firsts) - 1 : 31 - lane;
#pragma unroll
    for (unsigned distance = 1; distance < 32; distance *= 2) {
      const T later = __shfl_down_sync(~0u, value, distance);
      if (distance <= rest) value += later;
    }
    return firsts >> lane & 1;
  }
#endif
  return true;
}

template <class R, class T> CUPRIC_INLINE R add_at_cached(const T* array, long long position, T value) {
  if (!merge_runs(position, value)) return {};
  if (T* const sum = BlockSums<const T*>::sum_at(position)) add_atomically(sum, value);
  else add_atomically(const_cast<T*>(array) + position, value);
  return {};
}

}  // namespace cupric
