// Evaluates a B-spline of an image at one point, for src/ndimage/interpolation/sample.rs.

enum Mode { Reflect, Constant, Nearest, Mirror, Wrap, GridConstant, GridWrap };

// The coordinate, within a step of an axis of `len` samples, that stands for one outside it. A point halfway
// between two samples goes to the side that it does in SciPy.
__device__ __noinline__ double folded(double at, double len, int mode) {
  if (len == 1) return at * 0;
  const double period = mode == Reflect ? 2 * len : mode == Mirror ? 2 * len - 2 : mode == Wrap ? len - 1 : len;
  const double rest = fmod(at, period);
  if (mode == Wrap) return at < 0 ? rest + period : rest;
  if (mode == GridWrap) return rest <= -1 ? rest + period : rest;
  if (mode == Mirror) return at < 0 ? (rest <= 1 - len ? rest + period : -rest) : rest >= len ? period - rest : rest;
  if (at < 0) return rest == 0 ? 0 : rest < -len ? rest + period : -1 - rest;
  return rest >= len ? period - 1 - rest : rest;
}

// The index of the sample that stands at one outside the axis, or -1 for the constant.
__device__ __noinline__ long long folded_index(long long index, long long len, int mode) {
  if (index >= 0 && index < len) return index;
  if (mode == GridConstant) return -1;
  if (mode == Nearest || len == 1) return index < 0 ? 0 : len - 1;
  const long long period = mode == Reflect ? 2 * len : mode == GridWrap ? len : 2 * len - 2;
  index %= period;
  index += index < 0 ? period : 0;
  return index < len ? index : period - index - (mode == Reflect);
}

// A coordinate's floor, in two's complement, and the rest. Past 2^51, and for NaN, `whole` is in no axis.
// A GPU adds doubles four times as fast as it rounds or converts them, so this takes the floor by an addition.
struct Split {
  unsigned long long whole;
  double fraction;

  __device__ __forceinline__ explicit Split(double at) {
    constexpr double bias = 0x1.8p52;
#ifdef CUPRIC_ON_CPU
    const double biased = floor(at) + bias;
#else
    const double biased = __dadd_rd(at, bias);
#endif
    whole = (unsigned long long)__double_as_longlong(biased) - __double_as_longlong(bias);
    fraction = at - (biased - bias);
  }
};

// The type in which values of type V are summed, and that of their weights.
template <class V, char = cupric::Kind<V>::value> struct Working { typedef double Sum, Weight; };
template <class V> struct Working<V, 'c'> { typedef V Sum; typedef typename V::value_type Weight; };
template <> struct Working<float> { typedef float Sum, Weight; };
template <> struct Working<float16> : Working<float> {};
template <> struct Working<bfloat16> : Working<float> {};
// A weighted mean of bytes needs no more, and many cards are slow in double.
template <> struct Working<unsigned char> : Working<float> {};
template <> struct Working<signed char> : Working<float> {};

// An integer is rounded to the nearest, away from zero if it is halfway, and saturates.
template <class Result, class V> __device__ Result finished(V value) {
  if constexpr (cupric::Kind<Result>::value == 'b') return fabs(value) >= 1;
  else if constexpr (cupric::IsInteger<Result>::value) return cupric::convert<Result>(value + (value < 0 ? V(-0.5) : V(0.5)));
  else return cupric::convert<Result>(value);
}

// An array of Rank axes with elements of type Stored, and how it goes on past its edges. With `BlendsCval`
// the mode is GridConstant.
template <class Stored, class Result, class Index, int Rank, bool BlendsCval> struct Image {
  typedef typename Working<Stored>::Sum Sum;
  typedef typename Working<Stored>::Weight Weight;

  // The samples along one axis that a point needs. An offset is negative for the constant.
  template <int Count> struct Taps {
    Index offsets[Count];
    Weight weights[Count];
    bool is_outside;
  };

  const Stored* data;
  Index lens[Rank], pitches[Rank];
  int mode;
  complex<double> cval;

  template <class Array> __device__ __forceinline__ Image(const Array& array, int mode, complex<double> cval)
      : data(array.begin()), mode(mode), cval(cval) {
    Index pitch = 1;
#pragma unroll
    for (int axis = Rank - 1; axis >= 0; pitch *= lens[axis--]) lens[axis] = array.shape()[axis], pitches[axis] = pitch;
  }

  __device__ __forceinline__ Taps<1> own_index(int axis, long long index) const { return {{Index(index) * pitches[axis]}, {1}, false}; }

  template <int Order> __device__ __forceinline__ Taps<Order + 1> taps(int axis, double at) const {
    Taps<Order + 1> taps = {};
    const Index len = lens[axis];
    // The knots of a spline of even order lie halfway between the samples.
    constexpr double shift = Order % 2 ? 0 : 0.5;
    Split knot(at + shift);
    const bool is_inside = knot.whole - Order / 2 < (unsigned long long)(len > Order ? len - Order : 0);
    if (is_inside && (Order > 0 || (at >= 0 && at <= double(len - 1)))) {
#pragma unroll
      for (int k = 0; k <= Order; ++k) taps.offsets[k] = (Index(knot.whole) + (k - Order / 2)) * pitches[axis];
    } else {
      if (!(at >= 0 && at <= double(len - 1))) {
        // Nothing changes further out than the widest spline reaches.
        if (BlendsCval || mode == Nearest) at = at < -4 ? -4 : at > len + 4.0 ? len + 4.0 : at;
        else if (mode != Constant) at = folded(at, len, mode);
        taps.is_outside = mode == Constant || at != at;
        if (taps.is_outside) return taps;
        knot = Split(at + shift);
      }
#pragma unroll
      for (int k = 0; k <= Order; ++k) taps.offsets[k] = folded_index(knot.whole + (k - Order / 2), len, mode) * pitches[axis];
    }
    const Weight fraction = knot.fraction;
    // De Boor's recurrence raises the order one step at a time.
    taps.weights[0] = 1;
#pragma unroll
    for (int order = 1; order <= Order; ++order) {
#pragma unroll
      for (int k = order; k >= 0; --k) {
        const Weight rising = k > 0 ? (fraction + (order - k)) * taps.weights[k > 0 ? k - 1 : 0] : 0;
        const Weight sum = k == order ? rising : fma((k + 1) - fraction, taps.weights[k], rising);
        taps.weights[k] = order == 1 ? sum : sum * Weight(1.0 / order);
      }
    }
    return taps;
  }

  __device__ __forceinline__ Sum constant() const { return cupric::convert<Sum>(cval); }

  __device__ __forceinline__ Sum weighted(Index offset, bool is_constant) const {
    return BlendsCval && is_constant ? constant() : cupric::convert<Sum>(data[offset]);
  }

  template <int Count, class... Rest>
  __device__ __forceinline__ Sum weighted(Index offset, bool is_constant, const Taps<Count>& own, const Rest&... rest) const {
    const auto term = [&](int k) { return weighted(offset + own.offsets[k], is_constant | (own.offsets[k] < 0), rest...); };
    if constexpr (Count == 1) return term(0);
    Sum sum = 0;
    // Only the innermost axes are unrolled, so that the code stays short.
    constexpr int unroll = (Count * ... * (sizeof rest.offsets / sizeof(Index))) <= 64 ? Count : 1;
#pragma unroll unroll
    for (int k = 0; k < Count; ++k) {
      if constexpr (cupric::Kind<Sum>::value == 'c') sum += term(k) * own.weights[k];
      else sum = fma(term(k), own.weights[k], sum);
    }
    return sum;
  }

  template <int... Counts> __device__ __forceinline__ Result sample(const Taps<Counts>&... taps) const {
    constexpr bool picks_one = (Counts * ...) == 1;
    if ((taps.is_outside | ...) || picks_one && BlendsCval && ((taps.offsets[0] < 0) | ...)) {
      if constexpr (cupric::Kind<Result>::value == 'c') return Result(cval);
      else return finished<Result>(cval.real());
    }
    // The nearest sample is copied as it is, however many bits it has.
    if constexpr (picks_one) return cupric::convert<Result>(data[(taps.offsets[0] + ...)]);
    else return finished<Result>(weighted(0, false, taps...));
  }
};
