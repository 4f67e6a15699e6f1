// The order of real numbers, as sorts and selections see it.
#pragma once
#include <cupric/base.cuh>

namespace cupric {

constexpr int radix = 256;

// The sort order of a real type, whose values are only ever moved as the unsigned integer `B`.
// `Infinity` is the bit pattern of a float type's infinity, or 0 for an integer type.
template <class B, bool Signed, B Infinity> struct SortOrder {
  typedef B Bits;
  static constexpr bool is_float = Infinity != 0;
  static constexpr B sign = B(Signed) << (8 * sizeof(B) - 1);
  // No value goes after this one. For a float type it is a NaN.
  static constexpr B last = B(~sign);
  static constexpr B highest_rank = B(~B(0));

  static CUPRIC_INLINE bool is_nan(B bits) { return is_float && B(bits & last) > Infinity; }

  // An unsigned key that rises with the value. Both zeros have one rank, and all NaNs have the
  // highest.
  static CUPRIC_INLINE B rank(B bits) {
    if constexpr (!is_float) return bits ^ sign;
    return is_nan(bits) ? highest_rank : B(bits & sign ? 0 - bits : bits | sign);
  }

  static CUPRIC_INLINE unsigned digit(B bits, int pass) { return unsigned(rank(bits) >> 8 * pass) & (radix - 1); }

  // As `rank`, but a negative integer's lower bytes are inverted. A byte that only extends the sign is
  // then the same in all keys, and it needs no pass, since the top byte's pass orders the signs.
  static CUPRIC_INLINE B folded(B bits) { return rank(bits) ^ (!is_float && bits & sign ? highest_rank >> 8 : 0); }

  // As `rank`, but -0 goes before 0, so that `with_exact_rank` can give the value back.
  static CUPRIC_INLINE B exact_rank(B bits) {
    return is_nan(bits) ? highest_rank : B(is_float && bits & sign ? ~bits : bits ^ sign);
  }

  static CUPRIC_INLINE B with_exact_rank(B rank) { return is_float && !(rank & sign) ? ~rank : rank ^ sign; }
};

// The same order, in which a selection takes NaN for the greatest number.
template <class Order> struct NanAsGreatest : Order {
  static constexpr bool is_float = false;
  static CUPRIC_INLINE bool is_nan(typename Order::Bits) { return false; }
};

}  // namespace cupric
