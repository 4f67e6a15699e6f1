// The template of kernels that reduce or scan, together with whatever feeds and follows that.
// src/plan/schedule/rows has examples.
//
// A row is the set of elements that one reduction or scan combines, and a column is an index within
// a row. A thread group makes one pass over its row for each round of reductions, and a last one to
// write. In each pass it goes through the row in tiles, of `unroll` vectors for each thread.
//
// A generated struct K holds the kernel's arguments and supplies:
//   the constants of `RowTraversal` in src/ir/kernel.rs, and `block_size`
//   passes, scans            the number of rounds of reductions, and whether scans follow them
//   is_pure                  whether computing an element touches nothing but that element
//   rows, columns            the loops from row to row, and the loops along a row
//   Values<W>, outputs       as in elementwise.cuh, and so is `shifted_inputs`
//   invariant_inputs         visits the inputs that are loaded once for a row
//   early_inputs             visits the inputs that are loaded with each tile
//   late_inputs              visits the inputs that are loaded just before a vector is written
//   State                    the accumulators of all passes, of which the scans count as the last
//   part(state, pass)        the accumulators of one pass
//   add(pass, ...)           adds one element of a vector to the accumulators of a pass
//   merge(into, other)       merges two sets of accumulators of one pass
//   compute(values, states)  fills the outputs' vectors
//
// If `has_tail`, a row ends with a few columns that do not fill a vector, or without `partial_tile` a
// tile. They are taken one by one, after the tiles.
//
// If rows are split, `split_count` blocks take `split_len` columns each. The kernel is then launched
// once for each pass, as `current_pass` says, and leaves each block's accumulators in `partials`.
#pragma once
#include <cupric/loops/accumulators.cuh>
#include <cupric/loops/shifted.cuh>
#include <cupric/loops/thread_group.cuh>

namespace cupric {

// One thread's work.
template <class K> struct RowTraversal {
  typedef ThreadGroup<K::group_size, K::block_size / K::group_size, K::interleaved> Group;
  typedef typename K::Index Index;
  typedef typename Unsigned<Index>::type Count;
  typedef typename K::State State;
  // In each tile, a thread takes U vectors of W elements.
  static constexpr int W = K::width, U = K::unroll;
  // A vector holds C columns of R rows, and one of those two numbers is 1.
  static constexpr int R = K::interleaved ? W : 1, C = W / R;
  static constexpr int tile_columns = K::group_size * U * C;

  // The column at which a vector starts, and whether the row reaches that far.
  struct Column { Count number; bool in_bounds; };

  const K& k;
  // The first of this thread's R rows, and the range of columns that its block takes in tiles.
  Count row, begin, end;
  bool has_row;
  State state[R];
  typename K::template Values<W> values[U];

  // Spare threads repeat the last row or the last vector, so that no barrier is under a branch. They
  // may see that data half written, so they compute on it only in a pure kernel. There, computing
  // without a branch lets the compiler share work between passes.
  CUPRIC_INLINE RowTraversal(const K& k) : k(k), begin(0), end(k.columns.size) {
    if constexpr (K::has_tail) end -= end % (K::partial_tile ? C : tile_columns);
    row = (Count(blockIdx.x) * (K::block_size / K::group_size) + Group::index()) * R;
    has_row = row < k.rows.size;
    if (!has_row) row = k.rows.size - R;
    if constexpr (K::split) {
      begin = blockIdx.y * k.split_len;
      if (end - begin > k.split_len) end = begin + k.split_len;
    }
  }

  // The column of this thread's vector `u`, in the tile that begins at column `start`. Usually each
  // subgroup takes a run of consecutive vectors and deals them out to its threads in turn, which
  // keeps more of a scan within one warp. With unchecked vectors the whole group deals them out, so
  // that every thread's first vectors come before any thread's last.
  CUPRIC_INLINE Column column(Count start, int u) const {
    constexpr unsigned sharers = K::unchecked_vectors > 0 ? K::group_size : Group::subgroup_size;
    const unsigned rank = Group::thread_rank();
    const Count number = start + ((rank / sharers * U + u) * sharers + rank % sharers) * C;
    return {number, !K::partial_tile || u < K::unchecked_vectors || number < end};
  }

  // Joins a position among the rows and a position along a row into a position in all the loops. The
  // loop that vectors run along comes last.
  template <class Row, class Along>
  static CUPRIC_INLINE Position<Index, K::rank> join(const Row& of_row, const Along& of_column) {
    constexpr int column_rank = K::rank - K::row_rank;
    Position<Index, K::rank> both = {};
#pragma unroll
    for (int n = 0; n < K::row_rank; ++n) both.at[n + (K::interleaved ? column_rank : 0)] = of_row.at[n];
#pragma unroll
    for (int n = 0; n < column_rank; ++n) both.at[n + (K::interleaved ? 0 : K::row_rank)] = of_column.at[n];
    return both;
  }

  // The position of a column of this thread's row, or of the last vector if it is out of bounds.
  CUPRIC_INLINE Position<Index, K::rank> position(Column column) const {
    return join(k.rows.position(row), k.columns.position(column.in_bounds ? column.number : end - C));
  }

  // A function for an input visitor, which loads each input's vector at a column.
  CUPRIC_INLINE auto loader(Column column) const {
    return [at = position(column)](const auto& operand, auto& vector) { load(operand, at, vector); };
  }

  // Loads the early or the late inputs of `Vectors` of this thread's vectors, from number `first` on.
  template <bool Early, int Vectors> CUPRIC_INLINE void load_vectors(Count start, int first) {
    if constexpr (K::shifted_inputs > 0) {
      load_with_shifts<W, K::shifted_inputs * Vectors>(join(k.rows.last(), k.columns.last()), [&](auto f) {
#pragma unroll
        for (int u = first; u < first + Vectors; ++u) {
          const auto at = position(column(start, u));
          visit_inputs<Early>(u, [&](const auto& operand, auto& vector) { f(operand, at, vector); });
        }
      });
    } else {
#pragma unroll
      for (int u = first; u < first + Vectors; ++u) visit_inputs<Early>(u, loader(column(start, u)));
    }
  }

  template <bool Early, class F> CUPRIC_INLINE void visit_inputs(int u, F f) {
    if constexpr (Early) k.early_inputs(values[u], f);
    else k.late_inputs(values[u], f);
  }

  CUPRIC_INLINE void load_early(Count start) { load_vectors<true, U>(start, 0); }

  // Calls f(start) for each tile, with its early inputs in `values`. A resident row is loaded already.
  template <class F> CUPRIC_INLINE void for_tiles(F f) {
    if constexpr (K::resident) {
      f(0);
    } else {
#pragma unroll 1
      for (Count start = begin; start < end; start += tile_columns) {
        load_early(start);
        f(start);
      }
    }
  }

  // Calls f(column, values) for each column of the tail that this thread takes. In a scan, the group's
  // first thread takes them all.
  template <class F> CUPRIC_INLINE void for_tail(F f) {
    if constexpr (K::split) {
      if (blockIdx.y + 1 != k.split_count) return;
    }
    if (!has_row || (K::scans && Group::thread_rank() != 0)) return;
#pragma unroll 1
    for (Count number = end + Group::thread_rank(); number < k.columns.size; number += K::scans ? 1 : K::group_size) {
      const Column column = {number, true};
      typename K::template Values<1> one;
      k.invariant_inputs(one, loader(column)), k.early_inputs(one, loader(column)), k.late_inputs(one, loader(column));
      f(column, one);
    }
  }

  // Adds each element of vector `u` to the accumulators of its row.
  template <int P> CUPRIC_INLINE void add_vector(Pass<P> pass, Count start, int u, State (&into)[R]) {
    const bool in_bounds = column(start, u).in_bounds;
    if (!K::is_pure && !(has_row && in_bounds)) return;
#pragma unroll
    for (int n = 0; n < W; ++n) k.add(pass, values[u], n, into[n % R], in_bounds);
  }

  // Gives every thread of the group the merged accumulators of a pass.
  template <int P> CUPRIC_INLINE void all_reduce(Pass<P> pass) {
#pragma unroll
    for (int r = 0; r < R; ++r) Group::all_reduce(k, K::part(state[r], pass));
  }

  // Makes one pass over this block's columns, and leaves the group's totals in `state`.
  template <int P> CUPRIC_INLINE void reduce(Pass<P> pass) {
    for_tiles([&](Count start) {
#pragma unroll
      for (int u = 0; u < U; ++u) add_vector(pass, start, u, state);
    });
    if constexpr (K::has_tail) for_tail([&](Column, auto& one) { k.add(pass, one, 0, state[0], true); });
    all_reduce(pass);
  }

  // The accumulators of a pass that block number `split` leaves in memory for this thread's row `r`.
  template <int P> CUPRIC_INLINE auto& partial(Pass<P> pass, Count split, int r) const {
    return K::part(k.partials[split * k.rows.size + row + r], pass);
  }

  // Runs the passes from P on, and returns whether this launch goes on to write the outputs. A launch
  // of a split kernel merges the partial results of earlier passes, makes its own pass, and stops.
  template <int P> CUPRIC_INLINE bool run_passes(Pass<P> pass) {
    if constexpr (P == K::passes + (K::scans && K::split)) {
      return true;
    } else if constexpr (!K::split) {
      reduce(pass);
      return run_passes(Pass<P + 1>());
    } else {
      if (k.current_pass == P) {
        reduce(pass);
#pragma unroll
        for (int r = 0; r < R; ++r) {
          if (has_row && Group::thread_rank() == 0) partial(pass, blockIdx.y, r) = K::part(state[r], pass);
        }
        return false;
      }
      // A reduction needs the totals of all the row's blocks, and a scan only of those before this.
      const Count splits = P == K::passes ? blockIdx.y : k.split_count;
#pragma unroll 4
      for (Count split = Group::thread_rank(); split < splits; split += K::group_size) {
#pragma unroll
        for (int r = 0; r < R; ++r) k.merge(K::part(state[r], pass), partial(pass, split, r));
      }
      all_reduce(pass);
      return run_passes(Pass<P + 1>());
    }
  }

  // An exclusive scan of one tile. It finds the state of the scans before each of this thread's
  // vectors, and advances `state` past the tile.
  CUPRIC_INLINE void scan(Count start, State (&before)[U][R]) {
    constexpr Pass<K::passes> pass;
    State of_subgroup[R];
#pragma unroll
    for (int u = 0; u < U; ++u) {
#pragma unroll
      for (int r = 0; r < R; ++r) before[u][r] = state[r], K::part(before[u][r], pass) = {};
      add_vector(pass, start, u, before[u]);
#pragma unroll
      for (int r = 0; r < R; ++r) {
        auto& own = K::part(before[u][r], pass);
        own = Group::scan_in_subgroup(k, own, K::part(of_subgroup[r], pass));
      }
    }
#pragma unroll
    for (int r = 0; r < R; ++r) {
      const auto before_subgroup = Group::scan_of_subgroups(k, K::part(of_subgroup[r], pass), K::part(state[r], pass));
#pragma unroll
      for (int u = 0; u < U; ++u) {
        auto total = before_subgroup;
        k.merge(total, K::part(before[u][r], pass));
        K::part(before[u][r], pass) = total;
      }
    }
  }

  // Computes the outputs at a column, given the accumulators `from`, and stores or stages them.
  template <class V> CUPRIC_INLINE void write_vector(Column column, V& vectors, State (&from)[R]) {
    const bool in_bounds = has_row && column.in_bounds;
    // Computing advances a scan, which a tail would then continue.
    if ((!K::is_pure || (K::scans && K::has_tail)) && !in_bounds) return;
    k.compute(vectors, from);
    const auto at = position(column);
    if (!in_bounds) return;
    k.outputs(vectors, [&](const auto& operand, auto& vector) {
      if constexpr (K::staged_size == 0) store(operand, at, vector);
      else ((decltype(&vector))staging())[(Group::index() * end + column.number) / W] = vector;
    });
  }

  // The shared memory in which a block collects its rows of a staged output.
  static CUPRIC_INLINE char* staging() {
    __shared__ __align__(16) char memory[K::block_size * U * W * K::staged_size];
    return memory;
  }

  // Copies the block's rows from shared memory to the output, with coalesced stores.
  CUPRIC_INLINE void write_staged() {
    __syncthreads();
    constexpr unsigned rows = K::block_size / K::group_size;
    const Count first = Count(blockIdx.x) * rows, left = k.rows.size - first;
    const Count count = (left < rows ? left : rows) * end;
    k.outputs(values[0], [&](const auto& operand, auto& vector) {
#pragma unroll
      for (unsigned step = 0; step < U * W; ++step) {
        const unsigned n = step * K::block_size + threadIdx.x;
        if (n < count) operand.data[first * end + n] = ((decltype(&vector.element[0]))staging())[n];
      }
    });
  }

  CUPRIC_INLINE void write_tile(Count start) {
    // A thread that has a row to itself needs no separate scan: `compute` advances its state.
    constexpr bool shares_scan = K::scans && K::group_size > 1;
    State before[U][R];
    if constexpr (shares_scan) scan(start, before);
#pragma unroll
    for (int u = 0; u < U; ++u) {
      load_vectors<false, 1>(start, u);
      if constexpr (shares_scan) write_vector(column(start, u), values[u], before[u]);
      else write_vector(column(start, u), values[u], state);
    }
  }

  CUPRIC_INLINE void run() {
#pragma unroll
    for (int u = 0; u < U; ++u) k.invariant_inputs(values[u], loader({0, true}));
    if constexpr (K::resident) load_early(0);
    if (!run_passes(Pass<0>())) return;
    if constexpr (!K::per_row) {
      for_tiles([&](Count start) { write_tile(start); });
      if constexpr (K::has_tail) for_tail([&](Column column, auto& one) { write_vector(column, one, state); });
      if constexpr (K::staged_size != 0) write_staged();
    } else if (Group::thread_rank() == 0) {
      typename K::template Values<R> of_row;
      k.invariant_inputs(of_row, loader({0, true}));
      write_vector({0, true}, of_row, state);
    }
  }
};

}  // namespace cupric
