// The template of kernels that reduce or scan on the CPU device. Each block is one thread, which takes
// `block_rows` consecutive rows. cupric/loops/rows.cuh says what the struct K supplies, and here it also has
//   accumulators(state, f)   calls f(pass, accumulator) for each accumulator
//
// One accumulator would make each addition wait for the last. So the innermost loop deals its elements
// out to lanes, each with accumulators of its own, and the host's compiler can vectorise it. If rows are
// interleaved, each lane is a row. Otherwise the lanes share one row, and are merged at its end.
//
// Rows are split as in rows.cuh, but whether they are is an argument: `split_count` may be 1.
#pragma once
#include <cpu/chunks.h>
#include <cupric/loops/accumulators.cuh>

namespace cupric {

// Calls `f` with each field of an accumulator. The first form serves any, but seldom vectorises.
template <class A, class F> CUPRIC_INLINE void each_field(A& a, F f) { f(a); }
template <class T, bool Wide, char K, class F> CUPRIC_INLINE void each_field(Sum<T, Wide, K>& a, F f) {
  if constexpr (K == 'c') each_field(a.re, f), each_field(a.im, f);
  else if constexpr (Wide && IsSame<T, double>::value) f(a.total), f(a.lost);
  else f(a.total);
}
template <class T, bool Greatest, bool SkipsNan, class F>
CUPRIC_INLINE void each_field(Extreme<T, Greatest, SkipsNan>& a, F f) { f(a.best); }
template <class T, class Index, bool Greatest, bool Ascending, class F>
CUPRIC_INLINE void each_field(FirstExtreme<T, Index, Greatest, Ascending>& a, F f) { f(a.best), f(a.index); }
template <class T, class F> CUPRIC_INLINE void each_field(ExpSum<T>& a, F f) { f(a.top), f(a.sum); }
template <class T, class F> CUPRIC_INLINE void each_field(Deviation<T>& a, F f) {
  f(a.pivot), f(a.sum), f(a.squares), f(a.count);
  if constexpr (Deviation<T>::is_double) f(a.shrunk);
}

// The `State` of each of `Count` lanes, with an array for each field.
template <class K, int Count> struct LaneStates {
  typedef typename K::State State;
  // Even one lane's arrays must be aligned for any field.
  static constexpr int pitch = Count == 1 ? 16 : Count;
  alignas(64) char memory[sizeof(State) * pitch];

  // Calls f(pass, field, place) for each field of a state, with that field's place in a lane.
  template <class F> CUPRIC_INLINE void visit(State& state, long long lane, F f) {
    char* array = memory;
    K::accumulators(state, [&](int pass, auto& accumulator) CUPRIC_INLINED {
      each_field(accumulator, [&](auto& field) CUPRIC_INLINED {
        f(pass, field, (decltype(&field))array + lane);
        array += sizeof field * pitch;
      });
    });
  }

  CUPRIC_INLINE State get(long long lane) {
    State state;
    visit(state, lane, [](int, auto& field, auto* place) CUPRIC_INLINED { field = read(place); });
    return state;
  }

  CUPRIC_INLINE void set(long long lane, State state, int pass) {
    visit(state, lane, [=](int own_pass, auto& field, auto* place) CUPRIC_INLINED {
      if (own_pass == pass) *place = field;
    });
  }

  CUPRIC_INLINE void clear(long long lanes, int pass) {
    for (long long lane = 0; lane < lanes; ++lane) set(lane, State(), pass);
  }
};

// A block's work on one row, or on a run of interleaved rows.
template <class K, int Lanes> struct LaneTraversal {
  typedef typename K::Index Index;
  typedef typename Unsigned<Index>::type Count;
  typedef typename K::State State;
  typedef typename K::template Values<1> Values;
  typedef Position<Index, K::rank> Origin;
  static constexpr int column_rank = K::rank - K::row_rank;
  // If it can, a row has this many elements for each lane, so that merging the lanes costs little, and its
  // lanes have at most this many bytes, so that they stay in the first cache.
  static constexpr int terms_per_lane = 16, max_lane_bytes = 8 << 10;

  const K& k;
  LaneStates<K, Lanes>& lanes;
  // This block's range of columns.
  Count begin, end;
  // The rows in hand: the first one's number and position, and how many there are.
  Count row;
  Position<Index, K::row_rank> row_position;
  long long rows;
  // The accumulators of the one row in hand, unless rows are interleaved.
  State state;

  CUPRIC_INLINE State state_of(long long n) { return K::interleaved ? lanes.get(n) : state; }

  CUPRIC_INLINE void set_state(long long n, const State& to, int pass) {
    if constexpr (K::interleaved) lanes.set(n, to, pass);
    else state = to;
  }

  // The position in all the loops of a column of the first row in hand.
  CUPRIC_INLINE Origin origin_at(const Position<Index, column_rank>& column) const {
    Origin both = {};
    for (int n = 0; n < K::row_rank; ++n) both.at[n + (K::interleaved ? column_rank : 0)] = row_position.at[n];
    for (int n = 0; n < column_rank; ++n) both.at[n + (K::interleaved ? 0 : K::row_rank)] = column.at[n];
    return both;
  }

  // Calls f(origin, count) for runs of the innermost loop that cover this block's part of the rows in
  // hand. A run along a row has at most `most` elements.
  template <class F> CUPRIC_INLINE void each_run(Count most, F f) const {
    if constexpr (K::interleaved) {
      for (Count column = begin; column < end; ++column) f(origin_at(k.columns.position(column)), rows);
    } else {
      for (Count column = begin; column < end;) {
        const auto position = k.columns.position(column);
        const Count count = run_length(k.columns, position, end, most);
        f(origin_at(position), count);
        column += count;
      }
    }
  }

  CUPRIC_INLINE Values load(const Origin& origin, long long n) const {
    Values values;
    k.invariant_inputs(values, loader(origin, n)), k.early_inputs(values, loader(origin, n));
    return values;
  }

  // A power of two that fills at least one of the host's widest vectors with any input.
  CUPRIC_INLINE Count lanes_for_a_row() const {
    Count used = 16;
    Values values;
    k.early_inputs(values, [&](const auto&, auto& vector) { used = sizeof vector * used < 64 ? 64 / sizeof vector : used; });
    while (used < Lanes && used * sizeof(State) < max_lane_bytes && 2 * used * terms_per_lane <= end - begin) used *= 2;
    return used;
  }

  // Adds this block's columns to the accumulators of a pass.
  template <int P> CUPRIC_INLINE void reduce(Pass<P> pass) {
    if constexpr (!K::interleaved && Lanes == 1) {
      each_run(end, [&](const Origin& origin, long long count) CUPRIC_INLINED {
        for (long long n = 0; n < count; ++n) {
          Values values = load(origin, n);
          k.add(pass, values, 0, state, true);
        }
      });
    } else {
      const Count used = K::interleaved ? rows : lanes_for_a_row();
      if constexpr (!K::interleaved) lanes.clear(used, P);
      each_run(used, [&](const Origin& origin, long long count) CUPRIC_INLINED {
        repeat<K::is_pure>(count, [&](long long n) CUPRIC_INLINED {
          Values values = load(origin, n);
          State own = state_of(n), of_lane = lanes.get(n);
          K::part(own, pass) = K::part(of_lane, pass);
          k.add(pass, values, 0, own, true);
          lanes.set(n, own, P);
        });
      });
      if constexpr (!K::interleaved) merge_lanes(pass, used);
    }
  }

  template <int P> CUPRIC_INLINE void merge_lanes(Pass<P> pass, long long used) {
    for (long long half = used / 2; half > 0; half /= 2) {
      repeat<K::is_pure>(half, [&](long long n) CUPRIC_INLINED {
        State own = lanes.get(n), other = lanes.get(half + n);
        k.merge(K::part(own, pass), K::part(other, pass));
        lanes.set(n, own, P);
      });
    }
    State total = lanes.get(0);
    K::part(state, pass) = K::part(total, pass);
  }

  // Runs the passes from P on, and returns whether this launch goes on to write the outputs. The scans
  // count as the last pass, which only a split row needs to make before it writes.
  template <int P> CUPRIC_INLINE bool run_passes(Pass<P> pass) {
    if constexpr (P == K::passes + K::scans) {
      return true;
    } else {
      const bool is_split = k.split_count > 1;
      const auto partial = [&](Count split, long long n) -> auto& {
        return K::part(k.partials[split * k.rows.size + row + n], pass);
      };
      if constexpr (K::interleaved) lanes.clear(rows, P);
      if (is_split ? k.current_pass == P : P < K::passes) reduce(pass);
      for (long long n = 0; is_split && n < rows; ++n) {
        State own = state_of(n);
        if (k.current_pass == P) {
          partial(blockIdx.y, n) = K::part(own, pass);
          continue;
        }
        // A reduction needs the totals of all the row's blocks, and a scan only of those before this.
        const Count splits = P == K::passes ? blockIdx.y : k.split_count;
        for (Count split = 0; split < splits; ++split) k.merge(K::part(own, pass), partial(split, n));
        set_state(n, own, P);
      }
      return !(is_split && k.current_pass == P) && run_passes(Pass<P + 1>());
    }
  }

  CUPRIC_INLINE void write(const Origin& origin, long long n, Values values) {
    State own = state_of(n);
    k.compute(values, &own);
    if constexpr (K::scans) set_state(n, own, K::passes);
    k.outputs(values, storer(origin, n));
  }

  CUPRIC_INLINE void run_rows() {
    if (!run_passes(Pass<0>())) return;
    if constexpr (K::per_row) {
      const Origin origin = origin_at({});
      repeat<K::is_pure>(K::interleaved ? rows : 1, [&](long long n) CUPRIC_INLINED {
        Values values;
        k.invariant_inputs(values, loader(origin, n));
        write(origin, n, values);
      });
    } else {
      each_run(end, [&](const Origin& origin, long long count) CUPRIC_INLINED {
        constexpr bool is_pure = K::is_pure && (K::interleaved || !K::scans);
        repeat<is_pure>(count, [&](long long n) CUPRIC_INLINED { write(origin, n, load(origin, n)); });
      });
    }
  }
};

template <int Lanes, class K> CUPRIC_INLINE void run_in_lanes(const K& arguments) {
  // With a copy, the compiler can see that no store changes the arguments.
  const K k = arguments;
  typedef decltype(k.rows.size) Count;
  LaneStates<K, Lanes> lanes;
  const Count begin = blockIdx.y * k.split_len, first = blockIdx.x * k.block_rows;
  const Count end = k.columns.size - begin < k.split_len ? k.columns.size : begin + k.split_len;
  for (Count row = first; row < first + k.block_rows && row < k.rows.size;) {
    const auto position = k.rows.position(row);
    const Count rows = K::interleaved ? run_length(k.rows, position, first + k.block_rows, Lanes) : 1;
    LaneTraversal<K, Lanes>{k, lanes, begin, end, row, position, (long long)rows, {}}.run_rows();
    row += rows;
  }
}

}  // namespace cupric
