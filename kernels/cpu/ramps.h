// The template of elementwise kernels on the CPU device that shift, pad, join or cut rows.
//
// The indices of such a kernel are piecewise linear along a row. So the index arithmetic is done once
// for each piece, on a first value and a step, and the loop over the piece reads consecutive elements,
// which vectorises. The struct K supplies `compute(run)` for that, which src/codegen/ramps.rs writes.
#pragma once
#include <cpu/chunks.h>
#include <cupric/routines/gather.cuh>

namespace cupric {

// An integer that is `first + n * step` at element `n` of a run.
struct Ramp {
  long long first, step;
  CUPRIC_INLINE Ramp(long long first, long long step = 0) : first(first), step(step) {}
};

// Evenly spaced elements in memory, or one value that stands for them all.
template <class T> struct Spaced {
  const T* first;
  long long step;
  CUPRIC_INLINE Spaced(const T* first, long long step) : first(first), step(step) {}
  CUPRIC_INLINE explicit Spaced(const T& only) : first(&only), step(0) {}
};

template <int Bytes> struct BitsOf : Words<Bytes> {};
template <> struct BitsOf<8> { typedef unsigned long long type; };

// `?:` for a condition that is the same throughout a loop, with which g++ 12 would not vectorise that.
template <class T> CUPRIC_INLINE T blend(bool condition, T yes, T no) {
  if constexpr (!IsBuiltin<T>::value) {
    return condition ? yes : no;
  } else {
    typedef typename BitsOf<sizeof(T)>::type Bits;
    const Bits mask = -Bits(condition);
    return reinterpret<T>(Bits((reinterpret<Bits>(yes) & mask) | (reinterpret<Bits>(no) & ~mask)));
  }
}

// A run of elements, which the index maps cut short wherever their results would bend or jump.
template <class K> struct Run {
  const K& k;
  Position<typename K::Index, K::rank> origin;
  long long count;
  // Where the last search of this chunk ended.
  long long& last_found;

  // The inputs of the run's first element.
  CUPRIC_INLINE auto first_values() const {
    typename K::template Values<1> values;
    k.inputs(values, loader(origin, 0));
    return values;
  }

  template <class O> CUPRIC_INLINE Ramp counter(const O& operand) const { return {operand.at(origin)[0], operand.step()}; }

  // Whether an index is below a bound. The run ends before the answer changes.
  CUPRIC_INLINE bool is_below(Ramp index, __int128 bound) {
    const bool is_now = index.first < bound;
    if (is_now != (index.first + (count - 1) * index.step < bound)) {
      const long long distance = is_now ? bound - 1 - index.first : bound - index.first;
      count = (index.step == 1 ? distance : distance / index.step) + 1;
    }
    return is_now;
  }

  CUPRIC_INLINE bool le(Ramp index, __int128 bound) { return is_below(index, bound + 1); }
  CUPRIC_INLINE bool ge(Ramp index, long long bound) { return !is_below(index, bound); }
  CUPRIC_INLINE bool equal(Ramp index, long long bound) { return ge(index, bound) && le(index, bound); }

  // A difference that wraps around is no ramp, so the run then ends after one element.
  CUPRIC_INLINE Ramp subtract(long long from, Ramp index) {
    long long first, last;
    const bool wraps = __builtin_sub_overflow(from, index.first, &first) |
                       __builtin_sub_overflow(from, index.first + (count - 1) * index.step, &last);
    count = wraps ? 1 : count;
    return {first, -index.step};
  }

  // As in cupric/routines/search.cuh. A rising index usually ends up just after the last one.
  CUPRIC_INLINE long long search_right(const long long* sorted, long long len, Ramp index) {
    long long low = last_found > 0 && last_found <= len && sorted[last_found - 1] <= index.first ? last_found : 0, high = low;
    for (long long stride = 1; high < len && sorted[high] <= index.first; stride *= 2) low = high + 1, high += stride;
    for (high = high < len ? high : len; low < high;) {
      const long long middle = low + (high - low) / 2;
      if (sorted[middle] <= index.first) low = middle + 1;
      else high = middle;
    }
    if (index.step > 0 && low < len) is_below(index, sorted[low]);
    if (index.step < 0 && low > 0) is_below(index, sorted[low - 1]);
    return last_found = low;
  }

  // These are the maps of cupric/routines/gather.cuh.
  CUPRIC_INLINE Ramp advance(Ramp position, Ramp index, long long stride) const {
    return {position.first + index.first * stride, position.step + index.step * stride};
  }

  template <class First> CUPRIC_INLINE Ramp after(const First&, Ramp second) const { return second; }

  CUPRIC_INLINE bool index_within(Ramp index, long long start, long long len) {
    return !is_below(index, start) && is_below(index, start + len);
  }

  CUPRIC_INLINE Ramp clamp_index(Ramp index, long long start, long long len) {
    index.first -= start;
    return is_below(index, 0) ? Ramp(0) : is_below(index, len) ? index : Ramp(len - 1);
  }

  CUPRIC_INLINE Ramp wrap_index(Ramp index, long long start, long long len) {
    index.first -= start;
    return {index.first + (is_below(index, 0) ? len : is_below(index, len) ? 0 : -len), index.step};
  }

  CUPRIC_INLINE Ramp mirror_index(Ramp index, long long turn) {
    return is_below({2 * index.first, 2 * index.step}, turn) ? index : Ramp(turn - index.first, -index.step);
  }

  // A divisor is at most 2^shift. With a small one, pieces would take longer to find than to compute.
  CUPRIC_INLINE bool has_short_quotients(long long shift) const { return shift < 7; }

  template <class I> CUPRIC_INLINE I divide_index(Ramp index, unsigned long long multiplier, unsigned shift) {
    const auto at = [&](long long n) { return cupric::divide_index<I>(index.first + n * index.step, multiplier, shift); };
    const I quotient = at(0);
    if (at(count - 1) == quotient) return quotient;
    long long last = 0;
    for (long long len = count; len > 1; len -= len / 2) last += at(last + len / 2) == quotient ? len / 2 : 0;
    count = last + 1;
    return quotient;
  }

  CUPRIC_INLINE long long row_of_entry(long long first_len, long long growing, long long full_len, Ramp entry) {
    const long long row = cupric::row_of_entry(first_len, growing, full_len, entry.first);
    is_below(entry, start_of_row(first_len, growing, full_len, row + (entry.step > 0)));
    return row;
  }

  template <class T> CUPRIC_INLINE Spaced<T> gather(const T* elements, Ramp position) const {
    return {elements + position.first, position.step};
  }

  // The address of the elements if they are consecutive, and otherwise of a copy in `spare`.
  template <class T, int Room> CUPRIC_INLINE const T* side_by_side(Spaced<T> from, T (&spare)[Room]) {
    if (from.step == 1) return from.first;
    count = count < Room ? count : Room;
    if (from.step == 0) repeat<true>(count, [&, only = *from.first](long long n) { spare[n] = only; });
    else repeat<true>(count, [&](long long n) { spare[n] = from.first[n * from.step]; });
    return spare;
  }

  // Calls f(values, n) for each element, to fill the outputs' vectors from the inputs' vectors.
  template <bool IsPure, class F> CUPRIC_INLINE void each(F f) const {
    repeat<IsPure>(count, [&](long long n) CUPRIC_INLINED {
      typename K::template Values<1> values;
      k.inputs(values, loader(origin, n));
      f(values, n);
      k.outputs(values, storer(origin, n));
    });
  }

  // Computes the run as if it had no pieces.
  CUPRIC_INLINE void one_by_one() const { compute_run<false>(k, origin, count); }
};

template <int Length, int Rows, class K> CUPRIC_INLINE void run_chunk_in_pieces(const K& arguments) {
  long long last_found = 0;
  each_run_of_chunk<Length, Rows>(arguments, [&](const K& k, const auto& origin, long long count) CUPRIC_INLINED {
    Run<K> run = {k, origin, count, last_found};
    k.compute(run);
    return run.count;
  });
}

}  // namespace cupric
