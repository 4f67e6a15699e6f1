// The threads that share a small matrix, and where they keep it. src/routines/linalg/small launches
// the kernels of this folder.
//
// Each factorisation is written once, for any `Team`, and compiles to one of two forms:
// - Sides that are template arguments give a thread for each matrix, which it holds in registers.
//   Every loop is unrolled, and the team's exchanges vanish.
// - Sides of 0 stand for those that the launch passes. The matrix is then in shared memory.
//
// Every kernel reads and writes row-major stacks of `T`, and computes in `W`, which may be wider.
#pragma once
#include <cupric/routines/matrices/numbers.cuh>
#ifdef CUPRIC_ON_CPU
#include <cpu/cooperation.h>
#endif

// A loop that may index a matrix in registers, which only constants can.
#define CUPRIC_FOR _Pragma("unroll") for

namespace cupric::matrices {

// A matrix's sides. They are constants unless `Columns` is 0.
template <int Rows, int Columns> struct Shape {
  int given_rows, given_columns;

  CUPRIC_INLINE int rows() const { return Columns ? Rows : given_rows; }
  CUPRIC_INLINE int columns() const { return Columns ? Columns : given_columns; }
};

struct Place { int row, column; };

// A team has `Groups` groups of `Parts` consecutive threads, both powers of two. It is either within
// a warp or a whole block. All the teams of a warp must make the same calls, since those synchronise it.
// Without `InWarps`, which is for the CPU device, a team is one thread that never waits for another.
template <int Groups, int Parts, bool InWarps> struct Team {
  static constexpr int groups = Groups, parts = Parts, size = Groups * Parts;
  static constexpr unsigned whole_warp = ~0u;
  static_assert(Parts <= 32 && (InWarps || size == 1));

  // The number of matrices in the stack, and the position of this team's. A team beyond the stack's end
  // goes through the motions, and writes nothing.
  long long count, position;
  // The team's own shared memory, and how much of it has been taken.
  char* memory;
  int bytes, used_bytes = 0;

  CUPRIC_INLINE Team(long long count, int bytes) : count(count), bytes(bytes) {
    extern __shared__ __align__(16) char cupric_matrices[];
    position = (long long)blockIdx.x * (blockDim.x / size) + threadIdx.x / size;
    memory = cupric_matrices + threadIdx.x / size * bytes;
#ifdef CUPRIC_ON_CPU
    // No other thread waits for this one, so it is spared the motions.
    if (!InWarps && position >= count) exit_thread();
#endif
  }

  CUPRIC_INLINE int lane() const { return threadIdx.x % size; }
  CUPRIC_INLINE int group() const { return lane() / Parts; }
  CUPRIC_INLINE int part() const { return lane() % Parts; }
  // Whether this is the thread that writes what a matrix has only one of.
  CUPRIC_INLINE bool is_leader() const { return position < count && lane() == 0; }

  template <class T> CUPRIC_INLINE T* take(int len) {
    T* start = (T*)(memory + used_bytes);
    used_bytes += (len * int(sizeof(T)) + 15) & ~15;
    if constexpr (InWarps) {
      if (used_bytes > bytes) __trap();
    }
    return start;
  }

  CUPRIC_INLINE void sync() const {
    if constexpr (size > 32) __syncthreads();
    else if constexpr (size > 1) __syncwarp();
  }

  // Whether any thread of the team votes yes.
  CUPRIC_INLINE bool any(bool vote) const {
    if constexpr (size == 1 || size >= 32) return any_in_step(vote);
    else return __ballot_sync(whole_warp, vote) >> (threadIdx.x % 32 - lane()) & ((1u << size) - 1);
  }

  // The same among all the teams that must make the same calls.
  CUPRIC_INLINE bool any_in_step(bool vote) const {
    if constexpr (size == 1) return vote;
    else if constexpr (size > 32) return __syncthreads_or(vote);
    else return __any_sync(whole_warp, vote);
  }

  // Combines the values of each `Width` consecutive threads, and gives all of them the result.
  template <int Width, class V, class Combine> CUPRIC_INLINE static V combined(V value, Combine combine) {
    if constexpr (Width == 1) return value;
    else return combined<Width / 2>(combine(value, __shfl_xor_sync(whole_warp, value, Width / 2)), combine);
  }

  template <int Width, class R> CUPRIC_INLINE static R largest(R value) {
    return combined<Width>(value, [](R a, R b) { return larger(a, b); });
  }

  template <class T> CUPRIC_INLINE static T group_sum(T term) {
    if constexpr (is_complex<T>) return {group_sum(term.real()), group_sum(term.imag())};
    else return combined<Parts>(term, [](T a, T b) { return a + b; });
  }

  // Calls `visit(row, column)` for each element. Consecutive threads get consecutive elements.
  template <int Width = size, int Rows, int Columns, class Visit>
  CUPRIC_INLINE void for_each(Shape<Rows, Columns> shape, Visit visit) const {
    const int rows = shape.rows(), columns = shape.columns();
    if constexpr (Width == 1) {
      CUPRIC_FOR (int i = 0; i < rows; ++i)
        CUPRIC_FOR (int j = 0; j < columns; ++j) visit(i, j);
    } else {
      const int first = threadIdx.x % Width, down = Width / columns, across = Width % columns;
      int i = first / columns, j = first % columns;
#pragma unroll 4
      for (int k = first; k < rows * columns; k += Width) {
        visit(i, j);
        i += down, j += across;
        if (j >= columns) j -= columns, ++i;
      }
    }
  }

  // The size of a matrix's largest element, or NaN if it has one. Each warp of a block finds it alone.
  template <class M> CUPRIC_INLINE auto largest_in(M& a) const {
    constexpr int width = size < 32 ? size : 32;
    decltype(size_of(a(0, 0))) found = 0;
    for_each<width>(a, [&](int i, int j) { found = larger(found, size_of(a(i, j))); });
    return largest<width>(found);
  }

  // Calls `put(row, column, element)` for each element of the team's matrix in a stack.
  template <class T, int Rows, int Columns, class Put>
  CUPRIC_INLINE void load(const T* stack, Shape<Rows, Columns> shape, Put put) const {
    if constexpr (InWarps && Columns != 0) {
      const Tile<T, Rows * Columns> tile(*this);
      T loaded[Rows * Columns];
      CUPRIC_FOR (int k = 0; k < Rows * Columns; ++k) loaded[k] = tile.has(k) ? tile.in_stack(stack, k) : T(0);
      CUPRIC_FOR (int k = 0; k < Rows * Columns; ++k) tile.in_tile(k) = loaded[k];
      __syncwarp();
      for_each(shape, [&](int i, int j) { put(i, j, tile.own(i * Columns + j)); });
      __syncwarp();
    } else {
      const T* matrix = stack + (position < count ? position : count - 1) * shape.rows() * shape.columns();
      for_each(shape, [&](int i, int j) { put(i, j, matrix[i * shape.columns() + j]); });
      sync();
    }
  }

  // Writes each `element(row, column)` to `place(row, column)` of the team's matrix in a stack.
  template <class T, int Rows, int Columns, class Element, class Move>
  CUPRIC_INLINE void store(T* stack, Shape<Rows, Columns> shape, Element element, Move place) const {
    const auto offset = [&](int i, int j) {
      const Place to = place(i, j);
      return to.row * shape.columns() + to.column;
    };
    if constexpr (InWarps && Columns != 0) {
      const Tile<T, Rows * Columns> tile(*this);
      for_each(shape, [&](int i, int j) { tile.own(offset(i, j)) = T(element(i, j)); });
      __syncwarp();
      CUPRIC_FOR (int k = 0; k < Rows * Columns; ++k) {
        if (tile.has(k)) tile.in_stack(stack, k) = tile.in_tile(k);
      }
      __syncwarp();
    } else {
      sync();
      if (position < count) {
        T* matrix = stack + position * shape.rows() * shape.columns();
        for_each(shape, [&](int i, int j) { matrix[offset(i, j)] = T(element(i, j)); });
      }
      sync();
    }
  }

  template <class T, int Rows, int Columns, class Element>
  CUPRIC_INLINE void store(T* stack, Shape<Rows, Columns> shape, Element element) const {
    store(stack, shape, element, [](int i, int j) { return Place{i, j}; });
  }

 private:
  // The 32 matrices of a warp whose threads have one each. They pass through the warp's shared memory, so
  // that global accesses are coalesced: in step `k`, the warp moves the `k`th run of 32 elements.
  template <class T, int Len> struct Tile {
    // An odd distance between the matrices puts their elements in different banks.
    static constexpr unsigned pitch = Len | 1;
    unsigned lane, len;
    long long start;
    T* elements;

    CUPRIC_INLINE Tile(const Team& team) : lane(threadIdx.x % 32) {
      const long long first = team.position - lane, left = team.count - first;
      len = (left < 0 ? 0 : left < 32 ? left : 32) * Len;
      start = first * Len;
      elements = (T*)(team.memory - lane * team.bytes);
      if (pitch * sizeof(T) > team.bytes) __trap();
    }

    CUPRIC_INLINE unsigned index(int k) const { return 32 * k + lane; }
    CUPRIC_INLINE bool has(int k) const { return index(k) < len; }
    template <class U> CUPRIC_INLINE U& in_stack(U* stack, int k) const { return (stack + start + lane)[32 * k]; }
    CUPRIC_INLINE T& in_tile(int k) const { return elements[index(k) + index(k) / Len * (pitch - Len)]; }
    CUPRIC_INLINE T& own(int offset) const { return elements[lane * pitch + offset]; }
  };
};

// A matrix in one thread's registers.
template <class T, int Rows, int Columns> struct Matrix : Shape<Rows, Columns> {
  T elements[Rows][Columns];

  template <class Team> CUPRIC_INLINE Matrix(Team&, int, int) : Shape<Rows, Columns>{Rows, Columns} {}
  CUPRIC_INLINE T& operator()(int i, int j) { return elements[i][j]; }

  // Swaps row `k`, which is a constant, with a row that is not above it.
  template <class Team> CUPRIC_INLINE void swap_rows(const Team&, int k, int other) {
    CUPRIC_FOR (int i = k + 1; i < Rows; ++i) {
      CUPRIC_FOR (int j = 0; j < Columns; ++j) {
        const T upper = elements[k][j], lower = elements[i][j];
        elements[k][j] = either(i == other, lower, upper);
        elements[i][j] = either(i == other, upper, lower);
      }
    }
  }
};

// A matrix in a team's shared memory. An odd distance between its rows avoids bank conflicts.
template <class T, int Rows> struct Matrix<T, Rows, 0> : Shape<Rows, 0> {
  T* elements;

  template <class Team>
  CUPRIC_INLINE Matrix(Team& team, int rows, int columns)
      : Shape<Rows, 0>{rows, columns}, elements(team.template take<T>(rows * (columns | 1))) {}
  CUPRIC_INLINE T& operator()(int i, int j) { return elements[i * (this->columns() | 1) + j]; }

  template <class Team> CUPRIC_INLINE void swap_rows(const Team& team, int k, int other) {
    for (int j = team.lane(); j < this->columns(); j += Team::size) {
      const T upper = (*this)(k, j);
      (*this)(k, j) = (*this)(other, j);
      (*this)(other, j) = upper;
    }
  }
};

template <class T, int Len> struct Vector : Matrix<T, 1, Len> {
  template <class Team> CUPRIC_INLINE Vector(Team& team, int len) : Matrix<T, 1, Len>(team, 1, len) {}
  CUPRIC_INLINE T& operator[](int k) { return (*this)(0, k); }
};

// Tells the host that some matrix of the stack needs its attention.
CUPRIC_INLINE void raise_flag(int* flag) { atomicOr(flag, 1); }

}  // namespace cupric::matrices
