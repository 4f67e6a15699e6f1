// The window function of src/signal/convolution.rs. Integers wrap, and bools give whether any product is true.
template <class W, class T> CUPRIC_INLINE void convolve(const W& windows, T* results, const T* weights) {
  T sums[W::run] = {};
  windows.each_place([&](int place, auto element) CUPRIC_INLINED {
    const T weight = weights[W::box - 1 - place];
    windows.each_window([&](int n) CUPRIC_INLINED {
      if constexpr (IsInteger<T>::value) sums[n] = wide(sums[n]) + wide(element(n)) * wide(weight);
      else if constexpr (Kind<T>::value == 'c') sums[n] += element(n) * weight;
      else sums[n] = fma(element(n), weight, sums[n]);
    });
  });
  windows.each_window([&](int n) CUPRIC_INLINED { results[n] = sums[n]; });
}
