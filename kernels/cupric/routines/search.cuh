// Binary searches of sorted arrays, and what is built on them. None reads outside its array,
// sorted or not.
#pragma once
#include <cupric/math/arithmetic.cuh>

namespace cupric {

// Whether `a` sorts before `b` in NumPy's order, in which NaNs go last.
template <class T> CUPRIC_INLINE bool goes_before(T a, T b) {
  if constexpr (Kind<T>::value == 'c') {
    const auto group = [](T z) { return 2 * (z.real() != z.real()) + (z.imag() != z.imag()); };
    if (group(a) != group(b)) return group(a) < group(b);
    return a.real() < b.real() || (!(b.real() < a.real()) && a.imag() < b.imag());
  } else {
    return a < b || (b != b && a == a);
  }
}

// The number of leading elements that pass a test, as `partition_point` gives. Every lane takes the
// same number of steps.
template <class S, class F> CUPRIC_INLINE long long count_leading(const S* sorted, long long len, F passes) {
  if (len == 0) return 0;
  const S* from = sorted;
#ifdef CUPRIC_ON_CPU
  // Exact halves of a round length would all fall in the same few sets of a host's caches.
  while (len > 1) {
    const long long step = (len >> 1) - (len >> 6);
    if (passes(from[step])) from += step;
    len -= step;
  }
#else
  for (; len > 1; len -= len >> 1) {
    if (passes(from[len >> 1])) from += len >> 1;
  }
#endif
  return from - sorted + passes(*from);
}

template <class I, class S, class T> CUPRIC_INLINE I search_left(const S* sorted, long long len, T value) {
  return count_leading(sorted, len, [=](S element) { return goes_before(convert<T>(element), value); });
}

template <class I, class S, class T> CUPRIC_INLINE I search_right(const S* sorted, long long len, T value) {
  return count_leading(sorted, len, [=](S element) { return !goes_before(value, convert<T>(element)); });
}

// Whether `value` is in the array, for isin. It has the type of the elements, or both types are
// integers.
template <class, class S, class T> CUPRIC_INLINE bool is_among(const S* sorted, long long len, T value) {
  const S wanted = S(value);
  if constexpr (!IsSame<S, T>::value) {
    if (T(wanted) != value || (wanted > 0) != (value > 0)) return false;
  }
  const long long at = search_left<long long>(sorted, len, wanted);
  return at < len && sorted[at] == wanted;
}

// The line through two points, at `x`. Where an infinity makes it NaN, the other end is tried.
CUPRIC_INLINE double on_line(double x, double slope, const double* xs, double y0, double y1) {
  double y = slope * (x - xs[0]) + y0;
  if (y != y) y = slope * (x - xs[1]) + y1;
  return y != y && y0 == y1 ? y0 : y;
}

// NumPy's interp at one point. `len` is at least 1. The roundings are NumPy's, which differ for
// complex numbers.
template <class T>
CUPRIC_INLINE T interp(double x, const double* xs, const T* ys, long long len, T left, T right) {
  if (x < xs[0]) return left;
  if (x > xs[len - 1]) return right;
  if (x != x && len > 1) return T(x);
  const long long at = count_leading(xs + 1, len - 1, [=](double point) { return point <= x; });
  if (at == len - 1 || xs[at] == x) return ys[at];
  const double run = xs[at + 1] - xs[at];
  const T y0 = ys[at], y1 = ys[at + 1];
  if constexpr (Kind<T>::value == 'c') {
    const auto part = [=](double a, double b) { return on_line(x, (b - a) * (1 / run), xs + at, a, b); };
    return T(part(y0.real(), y1.real()), part(y0.imag(), y1.imag()));
  } else {
    return on_line(x, (y1 - y0) / run, xs + at, y0, y1);
  }
}

}  // namespace cupric
