// A set of integers, for the CPU device's isin. src/routines/order/hash_set.rs uses it.
//
// The table has 2^bits slots, with linear probing, and then one more element: the member that marks a
// vacant slot. A probe for that member so finds it in the first vacant slot.
#pragma once
#include <cupric/base.cuh>

namespace cupric {

// The slot that has a value, or else the vacant one that would take it.
template <class S> CUPRIC_INLINE unsigned long long slot_for(const S* table, long long bits, S value) {
  const unsigned long long slots = 1ull << bits, golden_ratio = 0x9e3779b97f4a7c15, spread = value * golden_ratio;
  // One product would leave long clusters for some evenly spaced members.
  unsigned long long slot = (spread ^ spread >> 32) * golden_ratio >> (64 - bits);
  while ((table[slot] != value) & (table[slot] != table[slots])) slot = (slot + 1) & (slots - 1);
  return slot;
}

template <class S> __global__ void fill_set_serially(const S* members, S* table, long long len, long long bits) {
  const S vacant = members[0];
  for (long long slot = 0; slot <= 1ll << bits; ++slot) table[slot] = vacant;
  for (long long k = 1; k < len; ++k) table[slot_for(table, bits, members[k])] = members[k];
}

// `value` may be an integer of another type.
template <class, class S, class T> CUPRIC_INLINE bool is_in_set(const S* table, long long bits, T value) {
  const S wanted = S(value);
  if constexpr (!IsSame<S, T>::value) {
    if (T(wanted) != value || (wanted > 0) != (value > 0)) return false;
  }
  return table[slot_for(table, bits, wanted)] == wanted;
}

}  // namespace cupric
