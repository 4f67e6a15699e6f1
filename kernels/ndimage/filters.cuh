// The window functions of src/ndimage/filters. docs/extending.md says what each is called with.

#ifdef CUPRIC_ON_CPU
#define UNROLLED _Pragma("GCC unroll 128")
constexpr bool unrolls_runs = false;
#else
#define UNROLLED _Pragma("unroll")
constexpr bool unrolls_runs = true;
#endif

// sum + x * weight, with one rounding for each real product.
template <class T, class Weight> CUPRIC_INLINE T add_product(T sum, T x, Weight weight) {
  if constexpr (Kind<T>::value != 'c') return fma(x, weight, sum);
  else if constexpr (Kind<Weight>::value != 'c') return {fma(x.real(), weight, sum.real()), fma(x.imag(), weight, sum.imag())};
  else return add_product(add_product(sum, x, weight.real()), T(-x.imag(), x.real()), weight.imag());
}

template <bool IsReversed, bool SkipsZeros, class W, class T, class Weight>
CUPRIC_INLINE void correlate(const W& windows, T* results, const Weight* weights) {
  T sums[W::run] = {};
  windows.each_place([&](int place, auto element) CUPRIC_INLINED {
    const Weight weight = weights[IsReversed ? W::box - 1 - place : place];
    const bool counts = !SkipsZeros || weight != 0;
    windows.each_window([&](int n) CUPRIC_INLINED {
      const T sum = add_product(sums[n], element(n), weight);
      if (counts) sums[n] = sum;
    });
  });
  windows.each_window([&](int n) CUPRIC_INLINED { results[n] = sums[n]; });
}

// The weights 1, Middle, 1.
template <int Middle, class W, class T> CUPRIC_INLINE void symmetric(const W& windows, T* results) {
  windows.each_window([&](int n) CUPRIC_INLINED {
    // Differences between near values are exact.
    if constexpr (Middle == -2) results[n] = (windows(n, 0) - windows(n, 1)) + (windows(n, 2) - windows(n, 1));
    else results[n] = windows(n, 1) * Middle + (windows(n, 0) + windows(n, 2));
  });
}

// The weights -1, 0, 1 along the axis whose places are Pitch apart, times 1, Middle, 1 along the others.
template <int Pitch, int Middle, class W, class T> CUPRIC_INLINE void edge(const W& windows, T* results) {
  windows.each_window([&](int n) CUPRIC_INLINED {
    T sum = 0;
    UNROLLED
    for (int place = 0; place < W::box; ++place) {
      if (place / Pitch % 3 != 1) continue;
      const auto factor = [&](int pitch) CUPRIC_INLINED { return pitch != Pitch && place / pitch % 3 == 1 ? Middle : 1; };
      // The weight 0 lets a NaN in the middle through, as SciPy's does.
      const T difference = windows(n, place + Pitch) - windows(n, place - Pitch) + windows(n, place) * 0;
      sum += difference * (factor(1) * factor(3) * factor(9));
    }
    results[n] = sum;
  });
}

// Combines each window's elements. A small box is taken slice by slice, so that the windows of an unrolled run
// share the slices' results.
template <class W, class T, class Value, class F> CUPRIC_INLINE void fold(const W& windows, T* results, Value identity, F combine) {
  if constexpr (unrolls_runs && W::count == W::box && W::slice > 1 && W::box <= 64) {
    windows.each_window([&](int n) CUPRIC_INLINED {
      Value total;
      UNROLLED
      for (int first = 0; first < W::box; first += W::slice) {
        Value part = windows(n, first);
        UNROLLED
        for (int k = 1; k < W::slice; ++k) part = combine(part, Value(windows(n, first + k)));
        total = first == 0 ? part : combine(total, part);
      }
      results[n] = T(total);
    });
  } else {
    Value totals[W::run];
    windows.each_window([&](int n) CUPRIC_INLINED { totals[n] = identity; });
    windows.each_place([&](int, auto element) CUPRIC_INLINED {
      windows.each_window([&](int n) CUPRIC_INLINED { totals[n] = combine(totals[n], Value(element(n))); });
    });
    windows.each_window([&](int n) CUPRIC_INLINED { results[n] = T(totals[n]); });
  }
}

template <class W, class T> CUPRIC_INLINE void uniform(const W& windows, T* results) {
  fold(windows, results, T(0), [](T a, T b) CUPRIC_INLINED { return a + b; });
}

// The type in which elements are compared.
template <class T, bool = IsBuiltin<T>::value> struct Compared { typedef T type; };
template <class T> struct Compared<T, false> { typedef float type; };
template <> struct Compared<bool, true> { typedef unsigned char type; };

template <class T> CUPRIC_INLINE T top() {
  if constexpr (IsInteger<T>::value) return T(~0ull >> (64 - 8 * sizeof(T) + (Kind<T>::value == 'i')));
  else return reinterpret<float>(0x7f800000);
}

template <class T> CUPRIC_INLINE T bottom() {
  if constexpr (IsInteger<T>::value) return T(~top<T>());
  else return -top<T>();
}

// A host's compiler turns chains of `?:` into branches, and then does not vectorise them.
template <class T> CUPRIC_INLINE T either(bool takes_second, T first, T second) {
#ifdef CUPRIC_ON_CPU
  typedef decltype(wide(T())) Bits;
  const Bits mask = -Bits(takes_second);
  return reinterpret<T>((reinterpret<Bits>(second) & mask) | (reinterpret<Bits>(first) & ~mask));
#else
  return takes_second ? second : first;
#endif
}

// The greater or the lesser of two values, and NaN if either is.
template <bool Greater, class T> CUPRIC_INLINE T extreme(T a, T b) {
#if __CUDA_ARCH__ >= 800
  if constexpr (IsSame<T, float>::value) {
    if constexpr (Greater) asm("max.NaN.f32 %0, %1, %2;" : "=f"(a) : "f"(a), "f"(b));
    else asm("min.NaN.f32 %0, %1, %2;" : "=f"(a) : "f"(a), "f"(b));
    return a;
  }
#endif
  if constexpr (IsInteger<T>::value) return Greater ? (b > a ? b : a) : (b < a ? b : a);
  else return either((Greater ? b > a : b < a) | (b != b), a, b);
}

// The first of two values in an order that has NaN last.
template <class T> CUPRIC_INLINE T earlier(T a, T b) {
#ifndef CUPRIC_ON_CPU
  if constexpr (IsSame<T, float>::value) return fminf(a, b);
#endif
  if constexpr (IsInteger<T>::value) return extreme<false>(a, b);
  else return either((b < a) | (a != a), a, b);
}

template <class W, class T> CUPRIC_INLINE void minimum(const W& windows, T* results) {
  typedef typename Compared<T>::type Value;
  fold(windows, results, top<Value>(), [](Value a, Value b) CUPRIC_INLINED { return extreme<false>(a, b); });
}

template <class W, class T> CUPRIC_INLINE void maximum(const W& windows, T* results) {
  typedef typename Compared<T>::type Value;
  fold(windows, results, bottom<Value>(), [](Value a, Value b) CUPRIC_INLINED { return extreme<true>(a, b); });
}

template <bool Greatest, class W, class T> CUPRIC_INLINE void extreme_of_sums(const W& windows, T* results, const T* heights) {
  T best[W::run];
  windows.each_window([&](int n) CUPRIC_INLINED { best[n] = Greatest ? bottom<T>() : top<T>(); });
  windows.each_place([&](int place, auto element) CUPRIC_INLINED {
    const T height = heights[place];
    windows.each_window([&](int n) CUPRIC_INLINED { best[n] = extreme<Greatest>(best[n], element(n) + height); });
  });
  windows.each_window([&](int n) CUPRIC_INLINED { results[n] = best[n]; });
}

// Batcher's odd-even merge of two sorted lists of any lengths, whose elements are Step apart.
template <int M, int N, int Step = 1, class T> CUPRIC_INLINE void merge(const T* a, const T* b, T* merged) {
  if constexpr (M == 0 || N == 0) {
    UNROLLED
    for (int k = 0; k < M + N; ++k) merged[k] = (M == 0 ? b : a)[k * Step];
  } else if constexpr (M == 1 && N == 1) {
    merged[0] = earlier(a[0], b[0]), merged[1] = extreme<true>(a[0], b[0]);
  } else {
    constexpr int evens = (M + 1) / 2 + (N + 1) / 2, odds = M / 2 + N / 2, pairs = odds < evens ? odds : odds - 1;
    T even[evens], odd[odds];
    merge<(M + 1) / 2, (N + 1) / 2, 2 * Step>(a, b, even);
    merge<M / 2, N / 2, 2 * Step>(a + Step, b + Step, odd);
    merged[0] = even[0];
    UNROLLED
    for (int k = 0; k < pairs; ++k) merge<1, 1>(odd + k, even + k + 1, merged + 2 * k + 1);
    if constexpr (evens != odds + 1) merged[M + N - 1] = evens == odds ? odd[odds - 1] : even[evens - 1];
  }
}

// Where to cut a list that consists of slices. The first part has a power of two of them, so that
// neighbouring windows have parts in common, which the compiler then sorts once.
__device__ constexpr int first_part(int count, int slice) {
  const int unit = count > slice ? slice : 1;
  int part = unit;
  while (2 * part < count) part *= 2;
  return part;
}

template <int Count, int Slice, class T> CUPRIC_INLINE void sort(const T* values, T* sorted) {
  if constexpr (Count == 1) {
    sorted[0] = values[0];
  } else {
    constexpr int first = first_part(Count, Slice);
    T a[first], b[Count - first];
    sort<first, Slice>(values, a), sort<Count - first, Slice>(values + first, b);
    merge<first, Count - first>(a, b, sorted);
  }
}

// Sorts two parts of each window. Of all the ways to take Rank + 1 elements from their starts, the best one
// ends with the wanted element. The compiler drops the comparisons that this does not need.
template <int Rank, class W, class T> CUPRIC_INLINE void rank_by_merging(const W& windows, T* results) {
  typedef typename Compared<T>::type Value;
  constexpr int slice = W::count == W::box ? W::slice : 1, m = first_part(W::count, slice), rest = W::count - m;
  constexpr int least = Rank + 1 > rest ? Rank + 1 - rest : 0, most = Rank + 1 < m ? Rank + 1 : m;
  windows.each_window([&](int n) CUPRIC_INLINED {
    Value values[W::count], a[m], b[rest], best;
    UNROLLED
    for (int k = 0; k < W::count; ++k) values[k] = windows(n, k);
    sort<m, slice>(values, a), sort<rest, slice>(values + m, b);
    UNROLLED
    for (int k = least; k <= most; ++k) {
      const Value last = k == 0 ? b[Rank < rest ? Rank : 0] : k > Rank ? a[k - 1] : extreme<true>(a[k - 1], b[Rank - k]);
      best = k == least ? last : earlier(best, last);
    }
    results[n] = T(best);
  });
}

// Unsigned keys that are in the order of the values of T.
template <class T> struct Keys {
  typedef decltype(wide(T())) Key;
  static constexpr Key sign = Key(1) << (8 * sizeof(T) - 1);

  static CUPRIC_INLINE T value(Key key) {
    if constexpr (IsInteger<T>::value) return T(Kind<T>::value == 'i' ? key ^ sign : key);
    else return reinterpret<T>(key & sign ? key ^ sign : ~key);
  }
};

// Finds, bit by bit, the greatest key that has no more than Rank of the window's elements below it.
template <int Rank, class W, class T> CUPRIC_INLINE void rank_by_bisection(const W& windows, T* results) {
  typedef typename Compared<T>::type Value;
  typedef Keys<Value> K;
  typename K::Key keys[W::run] = {};
  Value limits[W::run];
  int counts[W::run];
  const auto count = [&](auto is_counted) CUPRIC_INLINED {
    windows.each_window([&](int n) CUPRIC_INLINED { counts[n] = 0; });
    windows.each_place([&](int, auto element) CUPRIC_INLINED {
      windows.each_window([&](int n) CUPRIC_INLINED { counts[n] += is_counted(Value(element(n)), limits[n]); });
    });
  };
#pragma unroll 1
  for (auto bit = K::sign; bit != 0; bit >>= 1) {
    windows.each_window([&](int n) CUPRIC_INLINED { limits[n] = K::value(keys[n] | bit); });
    count([](Value x, Value limit) CUPRIC_INLINED { return x < limit; });
    windows.each_window([&](int n) CUPRIC_INLINED {
      const bool is_past_infinity = (limits[n] != limits[n]) & ((keys[n] & K::sign) != 0);
      keys[n] |= (counts[n] <= Rank) & !is_past_infinity ? bit : 0;
    });
  }
  windows.each_window([&](int n) CUPRIC_INLINED { results[n] = T(K::value(keys[n])); });
  if constexpr (!IsInteger<T>::value) {
    // An infinity stands for NaN too, if the window has too few other elements.
    count([](Value x, Value) CUPRIC_INLINED { return x == x; });
    windows.each_window([&](int n) CUPRIC_INLINED {
      if (counts[n] <= Rank) results[n] = T(reinterpret<float>(0x7fc00000));
    });
  }
}

#undef UNROLLED
