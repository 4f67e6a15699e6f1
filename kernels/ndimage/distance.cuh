// One round of the search along a line that src/ndimage/morphology/distance.rs describes.

template <class Square> __device__ Square unreached() {
  return sizeof(Square) == 4 ? Square(1u << 31) : Square(__longlong_as_double(0x7ff0ll << 48));
}

// Before the first axis, an element's squared distance is 0 or infinite.
template <class Square> __device__ Square square_of(bool is_set) { return is_set ? unreached<Square>() : 0; }
template <class Square> __device__ Square square_of(Square square) { return square; }

// Gives the index that a point chooses, or -1 if the whole line is unreached, and sets `best` to its squared
// distance. Points are `spacing` apart, and those of the round before were 8 times as far apart.
// The last round has the most points and the shortest searches, so it spares the registers of a batch.
template <class Square, bool IsLast, class Lines, class Choices>
__device__ __forceinline__ int search(const Lines& so_far, const Choices& earlier, long long outer, int point,
                                      long long inner, int spacing, bool is_first, double step, Square& best) {
  const int len = so_far.shape()[1], own = point * spacing;
  const long long pitch = so_far.shape()[2];
  const auto* line = so_far.begin() + (outer * len * pitch + inner);
  best = square_of<Square>(line[own * pitch]);
  if (best == 0) return own;

  int choice = best < unreached<Square>() ? own : -1, low = 0, high = len - 1;
  if (!is_first) {
    const int count = earlier.shape()[1], before = point / 8;
    const int* bounds = earlier.begin() + ((outer * count + before) * pitch + inner);
    if (bounds[0] < 0) return choice;
    low = bounds[0];
    high = point % 8 == 0 ? low : before + 1 < count ? bounds[pitch] : high;
    // Rounding may put two choices that are as good in the wrong order.
    if (high < low) low = max(high, 0), high = bounds[0];
  }

  const auto cost = [&](int index) {
    const Square gap = sizeof(Square) == 4 ? Square(index - own) : Square((index - own) * step);
    return gap * gap;
  };
  const auto read = [&](int index) { return square_of<Square>(line[index * pitch]); };
  const auto consider = [&](int index, Square before) {
    const Square square = cost(index) + before;
    if (square < best) best = square, choice = index;
  };
  constexpr int batch = 8, longest_plain_search = 64;
  if (high - low > longest_plain_search && sizeof(*line) == 1 && !is_first) {
    // Along the first axis, no 0 lies between a point of the round before and its choice.
    consider(low, read(low)), consider(high, read(high));
    const long long left = point / 8 * 8ll * spacing;
    low = max(low, int(left)), high = min((long long)high, left + 8ll * spacing);
  }

  // Outwards on both sides, until the step alone is too long.
  int down = min(own - 1, high), up = max(own + 1, low);
  const auto goes_down = [&] { return down >= low && cost(down) < best; };
  const auto goes_up = [&] { return up <= high && cost(up) < best; };
  if (IsLast || high - low <= longest_plain_search) {
    for (;;) {
      const bool is_down = goes_down(), is_up = goes_up();
      if (!is_down && !is_up) return choice;
      if (is_down) consider(down, read(down)), --down;
      if (is_up) consider(up, read(up)), ++up;
    }
  }
  // A long search waits for several reads at once. At the end of its range, it reads one element again.
  while (goes_down() || goes_up()) {
    const int lower = max(down, low), upper = min(up, high), below = min(lower - low, batch - 1), above = min(high - upper, batch - 1);
    Square squares[2][batch];
#pragma unroll
    for (int k = 0; k < batch; ++k) squares[0][k] = read(lower - min(k, below)), squares[1][k] = read(upper + min(k, above));
#pragma unroll
    for (int k = 0; k < batch; ++k) consider(lower - min(k, below), squares[0][k]), consider(upper + min(k, above), squares[1][k]);
    down = lower - below - 1, up = upper + above + 1;
  }
  return choice;
}
