// The threads that share a row, and how they reduce and scan their accumulators together. In every
// function, `k` is the kernel, which supplies `merge`, and A is a struct of accumulators.
#pragma once
#include <cupric/loops/operand.cuh>
#ifdef CUPRIC_ON_CPU
#include <cpu/cooperation.h>
#endif

namespace cupric {

// A block has `Count` groups of `Size` threads. Consecutive threads belong to one group, or, if
// `Interleaved`, to consecutive groups. A subgroup is the part of a group that is in one warp. Its
// threads exchange values by shuffles, and subgroups exchange them through shared memory.
template <int Size, int Count, bool Interleaved> struct ThreadGroup {
  // The difference in threadIdx.x from one thread of a group to the next.
  static constexpr int gap = Interleaved ? Count : 1;
  static constexpr int subgroup_size = gap >= warp_size ? 1 : Size < warp_size / gap ? Size : warp_size / gap;
  static constexpr int subgroups = Size / subgroup_size;

  // The number of this thread's group within the block.
  static CUPRIC_INLINE unsigned index() { return Interleaved ? threadIdx.x % Count : threadIdx.x / Size; }
  // The number of this thread within its group.
  static CUPRIC_INLINE unsigned thread_rank() { return Interleaved ? threadIdx.x / Count : threadIdx.x % Size; }

  // Shuffles a struct of any size, by applying `shuffle` to each of its 32-bit words.
  template <class A, class F> static CUPRIC_INLINE A by_words(A value, F shuffle) {
    struct Raw { unsigned word[(sizeof(A) + 3) / 4]; };
    Raw raw = reinterpret<Raw>(value);
#pragma unroll
    for (unsigned& word : raw.word) word = shuffle(word);
    return reinterpret<A>(raw);
  }

  // A butterfly reduction over `Threads` threads of a subgroup. Both threads of a pair merge in the
  // same order, so all get the same bits.
  template <int Threads, class K, class A> static CUPRIC_INLINE void all_reduce_in_warp(const K& k, A& own) {
    if constexpr (Threads > 1) {
      all_reduce_in_warp<Threads / 2>(k, own);
      const A other = by_words(own, [](unsigned word) { return __shfl_xor_sync(~0u, word, Threads / 2 * gap); });
      const bool is_second = thread_rank() & Threads / 2;
      const A second = is_second ? own : other;
      own = is_second ? other : own;
      k.merge(own, second);
    }
  }

  // Puts each subgroup's total in shared memory, and calls read(total_of) between two barriers.
  // total_of(n) is the total of this group's subgroup n.
  template <class A, class F> static CUPRIC_INLINE void share_totals(const A& total, F read) {
    __shared__ __align__(16) char memory[sizeof(A) * subgroups * Count];
    A* const totals = (A*)memory + index();
    if (thread_rank() % subgroup_size == 0) totals[thread_rank() / subgroup_size * Count] = total;
    __syncthreads();
    read([=](unsigned subgroup) { return totals[subgroup * Count]; });
    __syncthreads();
  }

  // Replaces each thread's `own` with the group's total.
  template <class K, class A> static CUPRIC_INLINE void all_reduce(const K& k, A& own) {
    all_reduce_in_warp<subgroup_size>(k, own);
    if constexpr (subgroups > 1) {
      // If a subgroup has a thread for each total, they are merged by a second butterfly. Otherwise
      // every thread merges them all.
      share_totals(own, [&](auto total_of) {
        own = total_of(subgroups <= subgroup_size ? thread_rank() % subgroups : 0);
        if constexpr (subgroups > subgroup_size && sizeof(A) > 16) {
          // Large accumulators have long merges, each copy of which adds to the time to compile.
#pragma unroll 1
          for (int subgroup = 1; subgroup < subgroups; ++subgroup) k.merge(own, total_of(subgroup));
        } else if constexpr (subgroups > subgroup_size) {
#pragma unroll
          for (int subgroup = 1; subgroup < subgroups; ++subgroup) k.merge(own, total_of(subgroup));
        }
      });
      if constexpr (subgroups <= subgroup_size) all_reduce_in_warp<subgroups>(k, own);
    }
  }

  // An exclusive scan within a subgroup. Returns `running` merged with `own` of the earlier threads,
  // and then merges `own` of all the subgroup's threads into `running`.
  template <class K, class A> static CUPRIC_INLINE A scan_in_subgroup(const K& k, A own, A& running) {
    A before = running;
    if constexpr (subgroup_size > 1) {
      const unsigned rank = thread_rank() % subgroup_size;
      const auto from_below = [](const A& value, int distance) {
        return by_words(value, [=](unsigned word) { return __shfl_up_sync(~0u, word, distance * gap); });
      };
#pragma unroll
      for (int distance = 1; distance < subgroup_size; distance *= 2) {
        A earlier = from_below(own, distance);
        if (rank >= distance) k.merge(earlier, own), own = earlier;
      }
      const A earlier = from_below(own, 1);
      if (rank > 0) k.merge(before, earlier);
      // The subgroup's last thread now has its total.
      own = by_words(own, [](unsigned word) {
        return __shfl_sync(~0u, word, threadIdx.x % warp_size | (subgroup_size - 1) * gap);
      });
    }
    k.merge(running, own);
    return before;
  }

  // An exclusive scan over a group's subgroups. Returns `running` merged with `total` of the earlier
  // subgroups, and then merges `total` of all the subgroups into `running`.
  template <class K, class A> static CUPRIC_INLINE A scan_of_subgroups(const K& k, const A& total, A& running) {
    A before = running;
    if constexpr (subgroups == 1) {
      k.merge(running, total);
    } else {
      share_totals(total, [&](auto total_of) {
#pragma unroll
        for (int subgroup = 0; subgroup < subgroups; ++subgroup) {
          if (subgroup == thread_rank() / subgroup_size) before = running;
          k.merge(running, total_of(subgroup));
        }
      });
    }
    return before;
  }
};

}  // namespace cupric
