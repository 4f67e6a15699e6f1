// The running state of each reduction in src/ir/reducer.rs. An accumulator starts empty, takes
// elements with `add` and other accumulators with `merge`, and gives `value`. Halves arrive as float.
//
// Threads take a row's elements in any grouping and order, so `merge` must be associative and
// commutative, up to rounding, and merging an empty accumulator must change nothing. An accumulator
// is copied as plain bytes, and must be no larger than `Reducer::bytes` says.
#pragma once
#include <cupric/math/arithmetic.cuh>

namespace cupric {

// A tag that selects a kernel's functions for one pass over a row, by overloading.
template <int Number> struct Pass {};

template <class T> CUPRIC_INLINE T highest() {
  if constexpr (Kind<T>::value == 'c') return {highest<typename T::value_type>(), highest<typename T::value_type>()};
  else if constexpr (Kind<T>::value == 'f') return reinterpret<float>(0x7f800000);
  else return T(~0ull >> (64 - 8 * sizeof(T) + (Kind<T>::value == 'i')));
}

template <class T> CUPRIC_INLINE T lowest() {
  if constexpr (IsInteger<T>::value) return Kind<T>::value == 'i' ? T(~highest<T>()) : T(0);
  else return -highest<T>();
}

template <class T> CUPRIC_INLINE T not_a_number() { return T(reinterpret<float>(0x7fc00000)); }

// A wide sum has about twice the precision of its terms.
template <class T, bool Wide, char = Kind<T>::value> struct Sum {
  T total = 0;
  CUPRIC_INLINE void add(T x) { total = wide(total) + wide(x); }
  CUPRIC_INLINE void merge(const Sum& other) { add(other.total); }
  CUPRIC_INLINE T value() const { return total; }
};

// A sum of floats starts from -0, which changes no term, not even another -0.
template <class T> struct Sum<T, false, 'f'> {
  T total = -T(0);
  CUPRIC_INLINE void add(T x) { total += x; }
  CUPRIC_INLINE void merge(const Sum& other) { total += other.total; }
  CUPRIC_INLINE T value() const { return total; }
};

template <> struct Sum<float, true, 'f'> : Sum<double, false> {
  CUPRIC_INLINE float value() const { return total; }
};

// Knuth's two-sum finds what each addition rounds away.
template <> struct Sum<double, true, 'f'> {
  double total = -0.0, lost = 0;
  CUPRIC_INLINE void add(double x) {
    const double sum = total + x, taken = sum - total;
    lost += (total - (sum - taken)) + (x - taken);
    total = sum;
  }
  CUPRIC_INLINE void merge(const Sum& other) {
    add(other.total);
    lost += other.lost;
  }
  // `lost` is NaN once the total is not finite.
  CUPRIC_INLINE double value() const { return fabs(lost) > 0 ? total + lost : total; }
};

template <class T, class Part> struct ComplexSum {
  Part re, im;
  CUPRIC_INLINE void add(T x) { re.add(x.real()), im.add(x.imag()); }
  CUPRIC_INLINE void merge(const ComplexSum& other) { re.merge(other.re), im.merge(other.im); }
  CUPRIC_INLINE T value() const { return {re.value(), im.value()}; }
};

template <class T, bool Wide> struct Sum<T, Wide, 'c'> : ComplexSum<T, Sum<typename T::value_type, Wide>> {};

// The accumulator of a function that has no identity, such as a user's.
template <class T> struct Combined {
  T so_far = {};
  bool started = false;
  template <class F> CUPRIC_INLINE void add(T x, F combine) {
    so_far = started ? combine(so_far, x) : x;
    started = true;
  }
  template <class F> CUPRIC_INLINE void merge(const Combined& other, F combine) {
    if (other.started) add(other.so_far, combine);
  }
  CUPRIC_INLINE T value() const { return so_far; }
};

template <class T, char = Kind<T>::value> struct Product {
  T product = 1;
  CUPRIC_INLINE void add(T x) {
    if constexpr (IsInteger<T>::value) product = wide(product) * wide(x);
    else product *= x;
  }
  CUPRIC_INLINE void merge(const Product& other) { add(other.product); }
  CUPRIC_INLINE T value() const { return product; }
};

// A complex product starts from its first element, since multiplying an infinity by 1 + 0i gives NaN.
template <class T> struct Product<T, 'c'> : Combined<T> {
  CUPRIC_INLINE void add(T x) { Combined<T>::add(x, [](T a, T b) { return a * b; }); }
  CUPRIC_INLINE void merge(const Product& other) {
    if (other.started) add(other.so_far);
  }
};

template <bool Greatest, class T> CUPRIC_INLINE bool beats(T a, T b) { return Greatest ? a > b : a < b; }

template <class T, bool Greatest, bool SkipsNan> struct Extreme {
  T best = SkipsNan ? not_a_number<T>() : Greatest ? lowest<T>() : highest<T>();
  CUPRIC_INLINE void add(T x) {
#ifdef CUPRIC_ON_CPU
    // g++ vectorises no comparison of two bools, and makes a tangle of masks out of several `||`.
    if constexpr (Kind<T>::value == 'b') return void(best = Greatest ? best | x : best & x);
    if constexpr (Kind<T>::value == 'f') {
      return void(best = beats<Greatest>(x, best) | (SkipsNan ? best != best : x != x) ? x : best);
    }
#endif
    // Complex numbers that hold a NaN can be told apart, so the first one stays.
    const bool keeps_nan = !SkipsNan && Kind<T>::value == 'c' && best != best;
    best = !keeps_nan && (beats<Greatest>(x, best) || (SkipsNan ? best != best : x != x)) ? x : best;
  }
  CUPRIC_INLINE void merge(const Extreme& other) { add(other.best); }
  CUPRIC_INLINE T value() const { return best; }
};

// The accumulator of argmin and argmax. If `add` sees indices in `Ascending` order, a tie need not
// compare them. No element then wins in a row that holds only the worst value, so the answer is 0.
template <class T, class Index, bool Greatest, bool Ascending> struct FirstExtreme {
  T best = Greatest ? lowest<T>() : highest<T>();
  Index index = highest<Index>();
  CUPRIC_INLINE void take(T x, Index at, bool is_earlier) {
    const bool is_nan = x != x;
#ifdef CUPRIC_ON_CPU
    // The same, with no branch to keep a loop from vectorising.
    const bool wins = beats<Greatest>(x, best) | (x == best & is_earlier) | (is_nan & (best == best | is_earlier));
#else
    const bool wins = best != best ? is_nan & is_earlier : is_nan | beats<Greatest>(x, best) | (x == best & is_earlier);
#endif
    best = wins ? x : best;
    index = wins ? at : index;
  }
  CUPRIC_INLINE void add(T x, Index at) { take(x, at, !Ascending && at < index); }
  CUPRIC_INLINE void merge(const FirstExtreme& other) { take(other.best, other.index, other.index < index); }
  CUPRIC_INLINE Index value() const { return Ascending && index == highest<Index>() ? 0 : index; }
};

// Squares of distances from an outlier can overflow where those from the mean do not. So doubles
// keep a second sum of them, times `shrink`.
template <class T> struct SpareSquares {};
template <> struct SpareSquares<double> {
  static constexpr double shrink = 0x1p-128;
  double shrunk = 0;
};

// Reads the exponent as an integer, since many cards are slow to compare doubles.
CUPRIC_INLINE bool has_finite_exponent(double x) {
  return (unsigned(reinterpret<unsigned long long>(x) >> 32) & 0x7ff00000) != 0x7ff00000;
}

// The accumulator of a variance. It sums distances from a pivot near the mean, so that little cancels.
// For doubles, the pivot is finite exactly when all the elements are, which tells an overflow from an
// infinity or a NaN among them.
template <class T> struct Deviation : SpareSquares<T> {
  static constexpr bool is_double = IsSame<T, double>::value;
  double pivot = 0, sum = 0, squares = 0;
  long long count = 0;
  CUPRIC_INLINE void add(double x) {
    if ((count++ == 0) | (is_double && !has_finite_exponent(x))) pivot = x;
    const double distance = x - pivot;
    sum += distance;
    squares = fma(distance, distance, squares);
    if constexpr (is_double) this->shrunk = fma(distance * this->shrink, distance, this->shrunk);
  }
  CUPRIC_INLINE void move_pivot(double to) {
    const double shift = pivot - to, moved = sum + count * shift;
    squares += shift * (sum + moved);
    if constexpr (is_double) this->shrunk += shift * this->shrink * (sum + moved);
    sum = moved;
    pivot = to;
  }
  CUPRIC_INLINE void merge(Deviation other) {
    if (other.count == 0) return;
    if ((count == 0) | (is_double && !has_finite_exponent(other.pivot))) pivot = other.pivot;
    other.move_pivot(pivot);
    sum += other.sum, squares += other.squares, count += other.count;
    // Floats have precision to spare, even if the pivot is an outlier.
    if constexpr (is_double) {
      this->shrunk += other.shrunk;
      const double mean = pivot + sum / count;
      move_pivot(has_finite_exponent(mean) ? mean : pivot);
    }
  }
  CUPRIC_INLINE T value() const {
    const double mean = sum / count;
    double spread = squares - sum * mean;
    if constexpr (is_double) {
      if (!(fabs(spread) < highest<T>())) spread = (this->shrunk - sum * this->shrink * mean) * (1 / this->shrink);
      // Finite elements have a spread, however large.
      if (!(fabs(spread) < highest<T>()) && has_finite_exponent(pivot)) return highest<T>();
    }
    return spread < 0 ? 0 : spread;
  }
};

// The sum of exp(x - max(x)), in one pass. It is rescaled whenever the greatest element changes.
template <class T> struct ExpSum {
  T top = sizeof(T) == 4 ? -0x1.fffffep127 : -0x1.fffffffffffffp1023;
  double sum = 0;
  CUPRIC_INLINE void take(T x, double weight) {
    const double scale = exp(-fabs(x - top));
    sum = x > top ? sum * scale + weight : sum + weight * scale;
    top = x > top ? x : top;
  }
  CUPRIC_INLINE void add(T x) { take(x, 1); }
  CUPRIC_INLINE void merge(const ExpSum& other) { take(other.top, other.sum); }
  // An infinite maximum minus itself is NaN.
  CUPRIC_INLINE T value() const { return sum == 0 || top == highest<T>() ? not_a_number<T>() : T(sum); }
};

// NumPy starts a whole sum from +0, and a running one from its first element.
template <class A> CUPRIC_INLINE auto result(const A& accumulator) { return accumulator.value(); }
template <class T, bool Wide, char K> CUPRIC_INLINE T result(const Sum<T, Wide, K>& sum) { return sum.value() + T(0); }

}  // namespace cupric
