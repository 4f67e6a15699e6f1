// Determinants, solutions and inverses of small matrices, by LU with partial pivoting. A team is within a
// warp. Its threads take a row each to eliminate, and a right-hand side each to substitute.
#pragma once
#include <cupric/routines/matrices/team.cuh>

namespace cupric::matrices {

// src/routines/linalg/elimination has the same numbers, and says what becomes of each.
enum Outcome : unsigned char { Solved, NotFinite, Singular, OutOfRange };

// Follows an elimination, to tell whether its result can be trusted. The tests are those that
// src/routines/linalg/elimination applies to the libraries' factors.
template <class W> struct Pivots {
  typedef Real<W> R;
  static constexpr bool is_single = sizeof(R) == 4;
  static constexpr R limit = is_single ? 0x1p100 : 0x1p1000;

  // The size of the matrix's largest element.
  R largest;
  bool are_safe, has_zero = false;

  CUPRIC_INLINE Pivots(R largest) : largest(largest), are_safe(largest <= limit) {}

  // The least size that underflows elsewhere cannot spoil.
  CUPRIC_INLINE R least_safe_size() const { return larger(largest, R(1)) * (1 / limit); }

  CUPRIC_INLINE void add(R size) {
    if (has_zero) return;
    has_zero = size == 0;
    const bool is_in_range = size >= least_safe_size() && size <= limit;
    if constexpr (is_single) are_safe &= is_in_range && size > 8 * Limits<R>::epsilon * largest;
    else are_safe &= has_zero ? largest <= 0x1p500 : is_in_range;
  }

  CUPRIC_INLINE Outcome outcome() const {
    if (::isfinite(largest)) return !are_safe ? OutOfRange : has_zero ? Singular : Solved;
    return ::isnan(largest) || is_complex<W> || has_zero ? NotFinite : Solved;
  }
};

// The first row from `k` down whose element in column `k` is the largest.
template <class Team, class W, int Side> CUPRIC_INLINE int pivot_row(const Team& team, Matrix<W, Side, Side>& a, int k) {
  Real<W> best = -1;
  int row = k;
  CUPRIC_FOR (int i = k + team.lane(); i < a.rows(); i += Team::size) {
    const Real<W> size = size_of(a(i, k));
    if (size > best) best = size, row = i;
  }
  const bool is_best = Team::template largest<Team::size>(best) == best;
  return Team::template combined<Team::size>(is_best ? row : a.rows(), [](int a, int b) { return a < b ? a : b; });
}

// Replaces `a` by L and U. Each step calls `on_step(k, row, pivot)`, where `row` is swapped with row `k`.
// The multipliers are true quotients, so that two equal rows leave an exact zero.
template <class Team, class W, int Side, class OnStep>
CUPRIC_INLINE Pivots<W> eliminate(const Team& team, Matrix<W, Side, Side>& a, OnStep on_step) {
  static_assert(Team::size <= 32);
  const int side = a.rows();
  Pivots<W> pivots(team.largest_in(a));
  CUPRIC_FOR (int k = 0; k < side; ++k) {
    const int row = pivot_row(team, a, k);
    team.sync();
    a.swap_rows(team, k, row);
    team.sync();
    const W pivot = a(k, k);
    pivots.add(size_of(pivot));
    on_step(k, row, pivot);
    CUPRIC_FOR (int i = k + 1 + team.lane(); i < side; i += Team::size) {
      const W multiplier = a(i, k) / pivot;
      a(i, k) = multiplier;
      CUPRIC_FOR (int j = k + 1; j < side; ++j) a(i, j) -= multiplier * a(k, j);
    }
    team.sync();
  }
  return pivots;
}

// Writes the determinants, or if `logarithms` is not null, their signs and the logarithms of their
// magnitudes. The flag is raised if a matrix is out of range.
template <class T, class W, class Team, int Side>
__global__ void determinant(long long count, int bytes, int side, const T* stack, T* values, Real<T>* logarithms,
                            unsigned char* outcomes, int* flag) {
  Team team(count, bytes);
  Matrix<W, Side, Side> a(team, side, side);
  team.load(stack, a, [&](int i, int j, T x) { a(i, j) = W(x); });

  // The determinant is `fraction * 2^exponent`, so a running product cannot overflow.
  W fraction(1);
  int exponent = 0;
  const Outcome outcome = eliminate(team, a, [&](int k, int row, W pivot) {
    const int own = exponent_of(size_of(pivot));
    fraction *= shifted(either(row == k, pivot, -pivot), -own);
    exponent += own;
  }).outcome();
  if (!team.is_leader()) return;

  outcomes[team.position] = outcome;
  if (outcome == OutOfRange) raise_flag(flag);
  if (outcome == NotFinite) fraction = not_a_number<W>();
  if (outcome == Singular) fraction = W(0);
  if (logarithms) {
    // Only what a double cannot hold is left in the exponent, since the two terms could cancel.
    const int held = exponent < -900 ? -900 : exponent > 900 ? 900 : exponent;
    const double logarithm = ::log(shifted(double(absolute(fraction)), held));
    logarithms[team.position] = logarithm + (exponent - held) * 0.6931471805599453;
    values[team.position] = T(either(outcome == Singular, W(0), phase(fraction)));
  } else if constexpr (is_complex<W>) {
    values[team.position] = T(times_power_of_two(fraction.real(), exponent), times_power_of_two(fraction.imag(), exponent));
  } else {
    values[team.position] = times_power_of_two(fraction, exponent);
  }
}

// Solves for `columns` right-hand sides, which are the identity if `given` is null. The solutions are NaN
// unless the outcome is `Solved`. The flag is raised if a matrix is singular or out of range.
template <class T, class W, class Team, int Side, int Columns>
__global__ void solve(long long count, int bytes, int side, int columns, const T* stack, const T* given, T* solutions,
                      unsigned char* outcomes, int* flag) {
  typedef Real<W> R;
  Team team(count, bytes);
  Matrix<W, Side, Side> a(team, side, side);
  Matrix<W, Side, Columns> b(team, side, columns);
  if (given) team.load(given, b, [&](int i, int j, T x) { b(i, j) = W(x); });
  else team.for_each(b, [&](int i, int j) { b(i, j) = W(R(i == j)); });
  team.load(stack, a, [&](int i, int j, T x) { a(i, j) = W(x); });

  const Pivots<W> pivots = eliminate(team, a, [&](int k, int row, W) { b.swap_rows(team, k, row); });
  bool is_lost = false;
  CUPRIC_FOR (int column = team.lane(); column < b.columns(); column += Team::size) {
    R largest_given = 0;
    CUPRIC_FOR (int i = 0; i < a.rows(); ++i) {
      W x = b(i, column);
      largest_given = larger(largest_given, size_of(x));
      CUPRIC_FOR (int j = 0; j < i; ++j) x -= a(i, j) * b(j, column);
      b(i, column) = x;
    }
    CUPRIC_FOR (int i = a.rows() - 1; i >= 0; --i) {
      W x = b(i, column);
      CUPRIC_FOR (int j = i + 1; j < a.rows(); ++j) x -= a(i, j) * b(j, column);
      b(i, column) = x / a(i, i);
    }
    // An overflow in any row spreads to the first.
    is_lost |= ::isfinite(largest_given) && !::isfinite(size_of(b(0, column)));
    is_lost |= pivots.is_single && largest_given > 0 && largest_given < pivots.least_safe_size();
  }

  Outcome outcome = pivots.outcome();
  if (team.any(is_lost) && outcome == Solved && ::isfinite(pivots.largest)) outcome = OutOfRange;
  team.store(solutions, b, [&](int i, int j) { return either(outcome == Solved, b(i, j), not_a_number<W>()); });
  if (team.is_leader()) {
    outcomes[team.position] = outcome;
    if (outcome == Singular || outcome == OutOfRange) raise_flag(flag);
  }
}

}  // namespace cupric::matrices
