// Eigenvalues and singular values of small square matrices, by two-sided Jacobi methods. The vectors are
// products of rotations, so they are orthonormal whatever a matrix's rank.
//
// A sweep diagonalises the 2 by 2 submatrix of each pair of indices once. It is a round-robin tournament, so
// the pairs of a round share no index. Each of a team's groups takes a pair, and the group's threads share
// that pair's rows and columns.
#pragma once
#include <cupric/routines/matrices/rotations.cuh>
#include <cupric/routines/matrices/team.cuh>

namespace cupric::matrices {

// Convergence is quadratic, and a side of 32 takes about ten sweeps.
constexpr int max_sweeps = 40;
// Up to this sweep, an element is negligible only beside its own pair's diagonal, which keeps the digits of
// small values where it can. After it, the matrix's largest element is the measure.
constexpr int careful_sweeps = 12;

// The indices of one pair in a round. If the side is odd, index `round` sits out.
CUPRIC_INLINE Place pair_of(int side, int round, int pair) {
  const int rounds = (side - 1) | 1, distance = pair + side % 2;
  const int ahead = round + distance, behind = round - distance;
  return {ahead < rounds ? ahead : ahead - rounds, distance == 0 ? side - 1 : behind < 0 ? behind + rounds : behind};
}

// A matrix that is rotated until it is diagonal. It always equals `2^shift u' given vh'`, where `vh` is `u'`
// for a Hermitian matrix.
template <class W, class Team, int Side, bool IsHermitian> struct Jacobi {
  typedef Real<W> R;

  Team& team;
  const bool wants_vectors;
  Matrix<W, Side, Side> a, u, vh;
  // Each value, and its place in the sorted order.
  Vector<R, Side> values;
  Vector<int, Side> places;
  int shift = 0;

  CUPRIC_INLINE Jacobi(Team& team, int side, bool wants_vectors)
      : team(team), wants_vectors(wants_vectors), a(team, side, side), u(team, wants_vectors ? side : 0, side),
        vh(team, wants_vectors && !IsHermitian ? side : 0, side), values(team, side), places(team, side) {}

  // Diagonalises `a`, and fills `values` and `places`. The flag is raised if the matrix is not finite, or
  // does not converge.
  CUPRIC_INLINE void run(int* flag) {
    const R largest = team.largest_in(a);
    const bool is_finite = ::isfinite(largest);
    shift = -exponent_of(largest);
    team.sync();
    team.for_each(a, [&](int i, int j) {
      a(i, j) = either(is_finite, shifted(a(i, j), shift), W(0));
      if (wants_vectors) u(i, j) = W(R(i == j));
      if (wants_vectors && !IsHermitian) vh(i, j) = W(R(i == j));
    });
    team.sync();

    // A matrix that has converged is left as it is while its neighbours go on.
    bool has_rotated = true;
#pragma unroll 1
    for (int number = 0; number < max_sweeps && has_rotated; ++number) {
      const R negligible = number < careful_sweeps ? Limits<R>::root_of_tiny : shifted(largest, shift) * (Limits<R>::epsilon / 8);
      has_rotated = team.any_in_step(sweep(negligible));
    }
    if (team.is_leader() && (has_rotated || !is_finite)) raise_flag(flag);
    sort();
  }

  template <class T> CUPRIC_INLINE void store_values(T* stack, int shift) {
    team.store(stack, values, [&](int, int k) { return shifted(values[k], shift); },
               [&](int, int k) { return Place{0, places[k]}; });
  }

  template <class T, class Element> CUPRIC_INLINE void store_columns(T* stack, Element element) {
    team.store(stack, u, element, [&](int i, int j) { return Place{i, places[j]}; });
  }

 private:
  // Returns whether this thread's group has rotated anything.
  CUPRIC_INLINE bool sweep(R negligible) {
    const int side = a.rows();
    bool has_rotated = false;
    CUPRIC_FOR (int round = 0; round < ((side - 1) | 1); ++round) {
      CUPRIC_FOR (int start = 0; start < side / 2; start += Team::groups) {
        const int pair = start + team.group();
        const auto [p, q] = pair_of(side, round, pair);
        const bool is_needed = pair < side / 2 && needs_rotation(p, q, negligible);
        rotate(p, q, is_needed);
        has_rotated |= is_needed;
      }
    }
    return has_rotated;
  }

  CUPRIC_INLINE bool needs_rotation(int p, int q, R negligible) {
    const R off = IsHermitian ? size_of(a(p, q)) : ::fmax(size_of(a(p, q)), size_of(a(q, p)));
    return off > negligible && off > ::fmax(size_of(a(p, p)), size_of(a(q, q))) * (Limits<R>::epsilon / 2);
  }

  CUPRIC_INLINE void rotate(int p, int q, bool is_needed) {
    // Each thread takes a run of the indices, so that neighbouring groups use different banks.
    const int share = (a.rows() + Team::parts - 1) / Team::parts, first = team.part() * share;
    const int end = first + share < a.rows() ? first + share : a.rows();

    Diagonalised<W> block;
    if (is_needed) {
      if constexpr (IsHermitian) block = diagonalise_hermitian(real_part(a(p, p)), a(p, q), real_part(a(q, q)));
      else block = diagonalise_general(a(p, p), a(p, q), a(q, p), a(q, q));
    }
    team.sync();
    if (is_needed) {
      CUPRIC_FOR (int i = first; i < end; ++i) {
        block.right.turn_columns(a(i, p), a(i, q));
        if (wants_vectors) block.left.turn_columns(u(i, p), u(i, q));
      }
    }
    team.sync();
    if (is_needed) {
      CUPRIC_FOR (int j = first; j < end; ++j) {
        block.left.turn_rows(a(p, j), a(q, j));
        if (wants_vectors && !IsHermitian) block.right.turn_rows(vh(p, j), vh(q, j));
      }
      if (first <= p && p < end) a(p, p) = block.first, a(q, p) = W(0);
      if (first <= q && q < end) a(q, q) = block.second, a(p, q) = W(0);
    }
    team.sync();
  }

  // Eigenvalues ascend, and singular values descend.
  CUPRIC_INLINE void sort() {
    team.for_each(values, [&](int, int k) { values[k] = IsHermitian ? real_part(a(k, k)) : absolute(a(k, k)); });
    team.sync();
    team.for_each(values, [&](int, int k) {
      int place = 0;
      CUPRIC_FOR (int other = 0; other < a.rows(); ++other) {
        place += values[other] == values[k] ? other < k : (values[other] < values[k]) == IsHermitian;
      }
      places[k] = place;
    });
  }
};

// Uses only the lower triangles. `vectors` may be null.
template <class T, class W, class Team, int Side>
__global__ void eigh(long long count, int bytes, int side, const T* stack, Real<T>* values, T* vectors, int* flag) {
  Team team(count, bytes);
  Jacobi<W, Team, Side, true> jacobi(team, side, vectors != nullptr);
  auto& a = jacobi.a;
  team.load(stack, a, [&](int i, int j, T x) {
    if (j < i) a(i, j) = W(x), a(j, i) = W(conjugate(x));
    if (j == i) a(i, i) = W(real_part(x));
  });
  jacobi.run(flag);
  jacobi.store_values(values, -jacobi.shift);
  if (vectors) jacobi.store_columns(vectors, [&](int i, int j) { return jacobi.u(i, j); });
}

// The values are those of each matrix times 2^shift. `all_u` and `all_vh` may both be null.
template <class T, class W, class Team, int Side>
__global__ void svd(long long count, int bytes, int side, const T* stack, Real<T>* values, int* shifts, T* all_u,
                    T* all_vh, int* flag) {
  Team team(count, bytes);
  Jacobi<W, Team, Side, false> jacobi(team, side, all_u != nullptr);
  auto& a = jacobi.a;
  team.load(stack, a, [&](int i, int j, T x) { a(i, j) = W(x); });
  jacobi.run(flag);
  jacobi.store_values(values, 0);
  if (team.is_leader()) shifts[team.position] = jacobi.shift;
  if (!all_u) return;

  // The diagonal's signs or phases go into U.
  team.for_each(jacobi.values, [&](int, int k) { a(k, k) = phase(a(k, k)); });
  jacobi.store_columns(all_u, [&](int i, int j) { return jacobi.u(i, j) * a(j, j); });
  team.store(all_vh, jacobi.vh, [&](int i, int j) { return jacobi.vh(i, j); },
             [&](int i, int j) { return Place{jacobi.places[i], j}; });
}

}  // namespace cupric::matrices
