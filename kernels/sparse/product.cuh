// Multiplies a CSR matrix by a row-major dense operand, with the same work for each block however the
// entries are spread over the rows.
//
// The *merge path* lists each row's entries and then an item that ends the row, so the end of row r is item
// indptr[r + 1] + r. A block takes a *tile* of `Tile` items, and `first_rows[t]` is the number of rows that
// end before tile t. It writes the sum within the tile of each row that ends there. What it has of a row that ends
// later goes to `carries`, which has a row for each tile, and a second kernel adds those. No sum is atomic, so the
// result has the same bits in every run.

// Reads a value that will not be needed again. CUDA has that hint only for its own types.
template <class V> __device__ V streamed(const V* address) { return *address; }
__device__ inline float streamed(const float* address) { return __ldcs(address); }
__device__ inline double streamed(const double* address) { return __ldcs(address); }

template <class T> __device__ T exchanged(T value, int distance) {
  return T(__shfl_xor_sync(~0u, value.real(), distance), __shfl_xor_sync(~0u, value.imag(), distance));
}
__device__ inline float exchanged(float value, int distance) { return __shfl_xor_sync(~0u, value, distance); }
__device__ inline double exchanged(double value, int distance) { return __shfl_xor_sync(~0u, value, distance); }

// Keeps threads whose rows have a round length on different banks of shared memory.
__device__ constexpr int padded(int index) { return index + index / 16; }

// For a vector, the block stages the tile's products. Then a thread sums each row, or its warp does if it is long.
// `IsOnes` stands for a vector of ones, so neither `x` nor the indices are read.
template <int Tile, int Threads, bool IsOnes, class I, class V, class T>
__global__ void __launch_bounds__(Threads)
    multiply_vector(const I* indptr, const I* indices, const V* values, const long long* first_rows, const T* x, T* y,
                    T* carries, long long path_len) {
  constexpr int each = Tile / Threads, max_serial_len = 64;
  __shared__ T terms[padded(Tile)];
  const long long tile = blockIdx.x, top = first_rows[tile], start = tile * Tile - top;
  const int rows = first_rows[tile + 1] - top, entries = min((long long)Tile, path_len - tile * Tile) - rows;
  // Where a row of the tile starts. Row `rows` is the one that goes on, and any later one is empty.
  const auto edge = [&](int row) -> int { return row == 0 ? 0 : row <= rows ? indptr[top + row] - start : entries; };

  // Every load is issued before any is used. The matrix is streamed, which leaves the cache to `x`.
  I columns[each];
  T products[each];
#pragma unroll
  for (int k = 0; k < each; ++k) {
    const int entry = k * Threads + threadIdx.x;
    columns[k] = !IsOnes && entry < entries ? __ldcs(indices + start + entry) : 0;
    products[k] = entry < entries ? T(streamed(values + start + entry)) : T(0);
  }
  int from = edge(threadIdx.x), to = edge(threadIdx.x + 1);
#pragma unroll
  for (int k = 0; k < each && !IsOnes; ++k) products[k] *= x[columns[k]];
#pragma unroll
  for (int k = 0; k < each; ++k) terms[padded(k * Threads + threadIdx.x)] = products[k];
  __syncthreads();

  const int lane = threadIdx.x % 32;
  for (int row = threadIdx.x; row - lane <= rows; row += Threads) {
    const int next_from = edge(row + Threads), next_to = edge(row + Threads + 1);
    const bool is_long = to - from > max_serial_len;
    T sum = T(0);
    if (!is_long) {
      for (int entry = from; entry < to; ++entry) sum += terms[padded(entry)];
    }
    for (unsigned waiting = __ballot_sync(~0u, is_long); waiting; waiting &= waiting - 1) {
      const int owner = __ffs(waiting) - 1, end = __shfl_sync(~0u, to, owner);
      T part = T(0);
      for (int entry = __shfl_sync(~0u, from, owner) + lane; entry < end; entry += 32) part += terms[padded(entry)];
      for (int distance = 16; distance; distance /= 2) part += exchanged(part, distance);
      if (lane == owner) sum = part;
    }
    if (row < rows) y[top + row] = sum;
    if (row == rows) carries[tile] = sum;
    from = next_from;
    to = next_to;
  }
}

// For a matrix, the threads form *slots* of `Width`, one thread for each column, and each slot walks an equal share
// of the tile.
template <int Tile, int Threads, int Width, class I, class V, class T>
__global__ void __launch_bounds__(Threads)
    multiply_matrix(const I* indptr, const I* indices, const V* values, const long long* first_rows, const T* x, T* y,
                    T* carries, long long path_len, long long width) {
  constexpr int slots = Threads / Width, share = Tile / slots, batch = 8;
  __shared__ V weights[padded(Tile)];
  __shared__ I columns[padded(Tile)];
  // Where each row's entries end. The last is for the row that goes on.
  __shared__ short ends[Tile + 1];
  __shared__ T tails[Threads];
  __shared__ short tail_rows[slots];

  const unsigned tiles = (path_len + Tile - 1) / Tile;
  const long long tile = blockIdx.x % tiles, top = first_rows[tile], start = tile * Tile - top;
  const int items = min((long long)Tile, path_len - tile * Tile), rows = first_rows[tile + 1] - top;
#pragma unroll
  for (int k = 0; k < Tile / Threads; ++k) {
    const int entry = k * Threads + threadIdx.x;
    columns[padded(entry)] = entry < items - rows ? __ldcs(indices + start + entry) : 0;
    weights[padded(entry)] = entry < items - rows ? streamed(values + start + entry) : V(0);
  }
  for (int row = threadIdx.x; row <= rows; row += Threads) ends[row] = row < rows ? indptr[top + row + 1] - start : Tile;
  __syncthreads();

  const auto rows_before = [&](int item) {
    int low = 0;
    for (int high = rows; low < high;) {
      const int middle = (low + high) / 2;
      if (ends[middle] + middle < item) low = middle + 1;
      else high = middle;
    }
    return low;
  };
  const int slot = threadIdx.x / Width, lane = threadIdx.x % Width;
  const long long column = (long long)(blockIdx.x / tiles) * Width + lane;
  const bool is_inside = column < width;
  const int first_item = min(slot * share, items), last_item = min(first_item + share, items);
  const int first_row = rows_before(first_item), last_row = rows_before(last_item);
  const int last_entry = is_inside ? last_item - last_row : 0;

  // Earlier slots may have a part of the first row, so its sum waits for theirs.
  T sum = T(0), first_sum = T(0);
  int row = first_row;
  const auto end_row = [&] {
    if (row == first_row) first_sum = sum;
    else y[(top + row) * width + column] = sum;
    sum = T(0);
    ++row;
  };
  for (int entry = first_item - first_row; entry < last_entry; entry += batch) {
    T products[batch];
#pragma unroll
    for (int k = 0; k < batch; ++k) {
      const int at = padded(min(entry + k, last_entry - 1));
      products[k] = T(weights[at]) * x[columns[at] * width + column];
    }
#pragma unroll
    for (int k = 0; k < batch; ++k) {
      if (entry + k >= last_entry) continue;
      while (entry + k >= ends[row]) end_row();
      sum += products[k];
    }
  }
  while (is_inside && row < last_row) end_row();
  tails[threadIdx.x] = sum;
  if (lane == 0) tail_rows[slot] = last_row;
  __syncthreads();

  const auto with_earlier_slots = [&](T total, int of_row) {
    for (int other = slot - 1; other >= 0 && tail_rows[other] == of_row; --other) total += tails[other * Width + lane];
    return total;
  };
  if (!is_inside) return;
  if (first_row < last_row) y[(top + first_row) * width + column] = with_earlier_slots(first_sum, first_row);
  if (slot == slots - 1) carries[tile * width + column] = with_earlier_slots(sum, last_row);
}

// Adds to the first row that ends in each tile what earlier tiles have of it. A slot serves one tile, and the
// whole block helps with a row of many.
template <int Tile, int Threads, int Width, class I, class T>
__global__ void __launch_bounds__(Threads)
    add_carries(const I* indptr, const long long* first_rows, const T* carries, T* y, long long tiles, long long width) {
  constexpr int slots = Threads / Width, max_serial_span = 64;
  __shared__ long long spans[slots];
  __shared__ T parts[Threads];

  const unsigned blocks = (tiles + slots - 1) / slots;
  const int slot = threadIdx.x / Width, lane = threadIdx.x % Width;
  const long long first_tile = (long long)(blockIdx.x % blocks) * slots, tile = first_tile + slot;
  const long long column = (long long)(blockIdx.x / blocks) * Width + lane;
  const auto sum_of = [&](long long from, long long to, int step) {
    T sum = T(0);
    if (column >= width) return sum;
#pragma unroll 8
    for (long long other = from; other < to; other += step) sum += carries[other * width + column];
    return sum;
  };

  const long long row = first_rows[min(tile, tiles)];
  const bool ends_here = tile < tiles && first_rows[tile + 1] > row;
  const long long span = ends_here ? tile - (indptr[row] + row) / Tile : 0;
  T sum = span <= max_serial_span ? sum_of(tile - span, tile, 1) : T(0);
  if (lane == 0) spans[slot] = span;
  if (__syncthreads_or(span > max_serial_span)) {
    for (int helped = 0; helped < slots; ++helped) {
      if (spans[helped] <= max_serial_span) continue;
      parts[threadIdx.x] = sum_of(first_tile + helped - spans[helped] + slot, first_tile + helped, slots);
      __syncthreads();
      for (int other = 0; slot == helped && other < slots; ++other) sum += parts[other * Width + lane];
      __syncthreads();
    }
  }
  if (span > 0 && column < width) y[row * width + column] += sum;
}
