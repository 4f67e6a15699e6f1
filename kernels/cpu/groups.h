// Stands in for cooperative_groups.h and cooperative_groups/reduce.h on the CPU device: grids, blocks,
// and tiles of up to a warp.
#pragma once
#include <cpu/cooperation.h>

namespace cooperative_groups {

struct thread_block {
  static void sync(unsigned line = __builtin_LINE()) { __syncthreads(line); }
  static unsigned thread_rank() { return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z); }
  static unsigned num_threads() { return blockDim.x * blockDim.y * blockDim.z; }
  static unsigned size() { return num_threads(); }
  static dim3 group_index() { return blockIdx; }
  static dim3 thread_index() { return threadIdx; }
  static dim3 dim_threads() { return blockDim; }
  static dim3 group_dim() { return blockDim; }
};

struct grid_group {
  // Blocks run one after another, so none can wait for another.
  static void sync(unsigned line = __builtin_LINE()) {
    if (num_blocks() > 1) cupric::fail("a grid-wide barrier needs a grid of one block on the CPU device", line);
    __syncthreads(line);
  }
  static bool is_valid() { return num_blocks() == 1; }
  static unsigned long long block_rank() { return blockIdx.x + gridDim.x * (blockIdx.y + 1ull * gridDim.y * blockIdx.z); }
  static unsigned long long num_blocks() { return 1ull * gridDim.x * gridDim.y * gridDim.z; }
  static unsigned long long thread_rank() { return block_rank() * thread_block::size() + thread_block::thread_rank(); }
  static unsigned long long num_threads() { return num_blocks() * thread_block::size(); }
  static unsigned long long size() { return num_threads(); }
  static dim3 block_index() { return blockIdx; }
  static dim3 dim_blocks() { return gridDim; }
  static dim3 group_dim() { return gridDim; }
};

template <unsigned N, class Parent = void> struct thread_block_tile {
  static_assert(N <= 32 && (N & (N - 1)) == 0, "on the CPU device, a tile's size is a power of two up to 32");
  unsigned parent_rank, parent_size;

  static unsigned first_lane() { return cupric::lane() / N * N; }
  static unsigned mask() { return ~0u >> (32 - N) << first_lane(); }

  static void sync(unsigned = 0) { __syncwarp(mask()); }
  static unsigned thread_rank() { return cupric::lane() % N; }
  static constexpr unsigned num_threads() { return N; }
  static constexpr unsigned size() { return N; }
  unsigned meta_group_rank() const { return parent_rank / N; }
  unsigned meta_group_size() const { return (parent_size + N - 1) / N; }

  template <class T> static T shfl(T value, int source) { return __shfl_sync(mask(), value, source, N); }
  template <class T> static T shfl_up(T value, unsigned delta) { return __shfl_up_sync(mask(), value, delta, N); }
  template <class T> static T shfl_down(T value, unsigned delta) { return __shfl_down_sync(mask(), value, delta, N); }
  template <class T> static T shfl_xor(T value, unsigned flip) { return __shfl_xor_sync(mask(), value, flip, N); }
  static int any(int vote) { return __any_sync(mask(), vote); }
  static int all(int vote) { return __all_sync(mask(), vote); }
  static unsigned ballot(int vote) { return __ballot_sync(mask(), vote) >> first_lane(); }

  template <class Other> operator thread_block_tile<N, Other>() const { return {parent_rank, parent_size}; }
};

inline thread_block this_thread_block() { return {}; }
inline grid_group this_grid() { return {}; }
template <unsigned N, class Parent> inline thread_block_tile<N> tiled_partition(const Parent& parent) {
  return {parent.thread_rank(), parent.size()};
}
template <class Group> inline void sync(const Group& group, unsigned line = __builtin_LINE()) { group.sync(line); }

#define CUPRIC_GROUP_OPERATION(name, result) \
  template <class T> struct name { T operator()(T a, T b) const { return result; } };
CUPRIC_GROUP_OPERATION(plus, a + b)
CUPRIC_GROUP_OPERATION(less, b < a ? b : a)
CUPRIC_GROUP_OPERATION(greater, a < b ? b : a)
CUPRIC_GROUP_OPERATION(bit_and, a & b)
CUPRIC_GROUP_OPERATION(bit_or, a | b)
CUPRIC_GROUP_OPERATION(bit_xor, a ^ b)

template <unsigned N, class Parent, class T, class Operation>
inline T reduce(const thread_block_tile<N, Parent>& tile, T value, Operation operation) {
  for (unsigned flip = N / 2; flip > 0; flip /= 2) value = operation(value, tile.shfl_xor(value, flip));
  return value;
}

}  // namespace cooperative_groups
