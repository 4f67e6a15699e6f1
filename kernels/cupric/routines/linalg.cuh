// What the calls to cuSOLVER and cuBLAS need besides the matrices. src/routines/linalg/lapack launches it.
#pragma once
#include <cupric/base.cuh>
#include <cupric/routines/words.cuh>

namespace cupric {

// The batched routines take an array with the address of each matrix.
template <class Address>
__global__ void list_addresses(const void* first, long long step_bytes, long long count, Address* addresses) {
  const long long matrix = (long long)blockIdx.x * blockDim.x + threadIdx.x;
  if (matrix < count) addresses[matrix] = (Address)first + matrix * step_bytes;
}

// Turns column-major lower triangles into row-major ones, in place, with zeros above them. `len` counts
// the elements of all the matrices.
template <int Bytes>
__global__ void lower_to_row_major(void* matrices, long long side, long long len) {
  const long long position = (long long)blockIdx.x * blockDim.x + threadIdx.x;
  const long long row = position / side % side, column = position % side;
  if (position >= len || row <= column) return;
  WordOf<Bytes>* const below = (WordOf<Bytes>*)matrices + position;
  WordOf<Bytes>* const above = below - (row - column) * (side - 1);
  *below = *above;
  *above = {};
}

}  // namespace cupric
