// Accumulators of floats for cards whose f64 is slow. Where those of accumulators.cuh keep a double,
// these keep two floats.
#pragma once
#include <cupric/loops/accumulators.cuh>

namespace cupric {

template <class T> struct PairSum;

// The total is `high + low`, and `high` is the float nearest to it.
template <> struct PairSum<float> {
  float high = -0.0f, low = 0;
  // Knuth's two-sum finds what the addition rounds away, which then joins the low parts.
  CUPRIC_INLINE void add(float x, float x_low = -0.0f) {
    const float sum = high + x, taken = sum - high;
    float lost = (high - (sum - taken)) + (x - taken) + (low + x_low);
    // Adding -0 changes no sum. `lost` is NaN once the sum is not finite.
    lost = (fabs(lost) > 0) & (fabs(lost) < highest<float>()) ? lost : -0.0f;
    high = sum + lost;
    low = lost - (high - sum);
  }
  CUPRIC_INLINE void merge(const PairSum& other) { add(other.high, other.low); }
  CUPRIC_INLINE float value() const { return high; }
};

template <class T> struct PairSum : ComplexSum<T, PairSum<float>> {};

template <class T> CUPRIC_INLINE T result(const PairSum<T>& sum) { return sum.value() + T(0); }

// The accumulator of a variance. A float has no precision to spare for cancellation, so the pivot moves
// to the mean whenever the count doubles. The squares then stay under four times the true spread. The
// elements are halved, so that those overflow no sooner than it does.
struct PairDeviation {
  // `fault` is 0 while every element is finite, and then NaN.
  float pivot = 0, fault = 0;
  PairSum<float> sum, squares;
  long long count = 0;

  CUPRIC_INLINE void add(float x) {
    if (count == 0) pivot = x / 2;
    const float distance = fma(x, 0.5f, -pivot);
    fault = fma(x, 0.0f, fault);
    sum.add(distance), squares.add(distance * distance);
    ++count;
    if ((count & (count - 1)) == 0) move_pivot(pivot + sum.high / count);
  }
  CUPRIC_INLINE void move_pivot(float to) {
    const float shift = pivot - to, before = sum.high;
    sum.add(count * shift);
    squares.add(shift * (before + sum.high));
    pivot = to;
  }
  CUPRIC_INLINE void merge(PairDeviation other) {
    if (other.count == 0) return;
    if (count == 0) pivot = other.pivot;
    const float mean = pivot + (sum.high + other.sum.high + other.count * (other.pivot - pivot)) / (count + other.count);
    move_pivot(mean), other.move_pivot(mean);
    sum.merge(other.sum), squares.merge(other.squares);
    count += other.count, fault += other.fault;
  }
  CUPRIC_INLINE float value() const {
    const float spread = 4 * (fma(-sum.high, sum.high / count, squares.high) + squares.low);
    // Finite elements have a spread, however large.
    return (!(fabs(spread) < highest<float>()) ? highest<float>() : spread < 0 ? 0 : spread) + fault;
  }
};

// As `ExpSum`.
struct PairExpSum {
  float top = -0x1.fffffep127f;
  PairSum<float> sum;
  CUPRIC_INLINE void take(float x, float high, float low) {
    const float scale = exp(-fabs(x - top));
    const float own = x > top ? scale : 1, other = x > top ? 1 : scale;
    sum.high *= own, sum.low *= own;
    sum.add(high * other, low * other);
    top = x > top ? x : top;
  }
  CUPRIC_INLINE void add(float x) { take(x, 1, 0); }
  CUPRIC_INLINE void merge(const PairExpSum& other) { take(other.top, other.sum.high, other.sum.low); }
  CUPRIC_INLINE float value() const { return sum.high == 0 || top == highest<float>() ? not_a_number<float>() : sum.high; }
};

}  // namespace cupric
