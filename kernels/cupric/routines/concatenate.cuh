// Copies many pieces to their places in one launch. src/routines/shape/copy_pieces.rs launches it.
//
// The result is a matrix of words, and each piece is a range of its columns. A piece's two numbers are
// the column at which it ends, counted from the first piece's start, and the words between its rows.
#pragma once
#include <cupric/primitive.cuh>
#include <cupric/routines/words.cuh>

namespace cupric {

// Each thread copies `Items` words. If `Down`, they are in one column, so that one search serves them
// all. Otherwise they are in one row, a block's width apart.
template <int Bytes, int Len, int Threads, int Items, bool Down>
__global__ void __launch_bounds__(Threads)
copy_pieces(const CUPRIC_GRID_CONSTANT ArrayTable<Len> pieces, int count, void* result, long long rows, long long pitch) {
  typedef WordOf<Bytes> Word;
  const auto end_of = [&](int piece) { return pieces.numbers[piece][0]; };
  const long long width = end_of(count - 1);
  long long row, column;
  if constexpr (Down) {
    const unsigned long long thread = (unsigned long long)blockIdx.x * Threads + threadIdx.x;
    row = thread / width * Items, column = thread % width;
  } else {
    const unsigned blocks_in_row = gridDim.x / unsigned(rows);
    row = blockIdx.x / blocks_in_row, column = (long long)(blockIdx.x % blocks_in_row) * (Threads * Items) + threadIdx.x;
  }
  constexpr int row_step = Down, column_step = Down ? 0 : Threads;
  const auto is_inside = [&](int k) { return row + k * row_step < rows && column + k * column_step < width; };
  if (!is_inside(0)) return;

  int piece = 0;
  for (int len = count; len > 1; len -= len / 2) piece += end_of(piece + len / 2 - 1) <= column ? len / 2 : 0;
  Word words[Items];
#pragma unroll
  for (int k = 0; k < Items; ++k) {
    if (!is_inside(k)) break;
    const long long own_column = column + k * column_step;
    while (!Down && end_of(piece) <= own_column) ++piece;
    const long long start = piece == 0 ? 0 : end_of(piece - 1);
    words[k] = ((const Word*)pieces.data[piece])[(row + k * row_step) * pieces.numbers[piece][1] + own_column - start];
  }
#pragma unroll
  for (int k = 0; k < Items; ++k) {
    if (is_inside(k)) ((Word*)result)[(row + k * row_step) * pitch + column + k * column_step] = words[k];
  }
}

}  // namespace cupric
