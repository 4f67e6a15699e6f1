// What the elementwise kernels of `sparse` do with rows whose indices ascend.

// The first position in [low, high) whose index is at least `column`, or else `high`.
template <class Indices>
__device__ long long lower_bound(const Indices& indices, long long low, long long high, long long column) {
  while (low < high) {
    const long long middle = (low + high) / 2;
    if (indices[middle] < column) low = middle + 1;
    else high = middle;
  }
  return low;
}

// The run that an item lies in, given where each run starts. `hints` has the run of every 32nd item.
template <class Starts, class Hints>
__device__ long long run_of(const Starts& starts, const Hints& hints, long long item) {
  return lower_bound(starts, hints[item >> 5] + 1, hints[(item >> 5) + 1] + 1, item + 1) - 1;
}

// These two read a `Subset` of src/sparse/subset.rs.
template <class Words> __device__ bool is_kept(const Words& words, long long entry) {
  return words[entry >> 5] >> (entry & 31) & 1;
}

template <class Words, class Counts>
__device__ long long kept_before(const Words& words, const Counts& earlier, long long entry) {
  return earlier[entry >> 5] + __popc(words[entry >> 5] & ~(~0u << (entry & 31)));
}

// Computes one row of the product of `a` and `b`, and calls `emit(column, value)` for each value that is not 0,
// in the columns' order. The row of `a` has at most `Ways` entries, and the rows of `b` that they name are
// merged in registers.
template <int Ways, class J, class T, class A, class B, class Values, class Emit>
__device__ void merge_rows(long long row, const A& a_indptr, const A& a_indices, const Values& a_values,
                           const B& b_indptr, const B& b_indices, const Values& b_values, Emit emit) {
  // No column has the greatest index, since a side fits the type of the indices.
  constexpr J none = J(~0ull >> (65 - 8 * sizeof(J)));
  J next[Ways], end[Ways], head[Ways];
  const long long first = a_indptr[row], ways = a_indptr[row + 1] - first;
#pragma unroll
  for (int way = 0; way < Ways; ++way) {
    next[way] = way < ways ? b_indptr[a_indices[first + way]] : 0;
    end[way] = way < ways ? b_indptr[a_indices[first + way] + 1] : 0;
    head[way] = next[way] < end[way] ? b_indices[next[way]] : none;
  }
  for (;;) {
    J column = none;
#pragma unroll
    for (int way = 0; way < Ways; ++way) column = head[way] < column ? head[way] : column;
    if (column == none) return;
    T sum = T(0);
#pragma unroll
    for (int way = 0; way < Ways; ++way) {
      if (head[way] != column) continue;
      sum += a_values[first + way] * b_values[next[way]++];
      head[way] = next[way] < end[way] ? b_indices[next[way]] : none;
    }
    if (sum != T(0)) emit(column, sum);
  }
}
