// QR of matrices with a short side, by Householder reflections with LAPACK's signs. Each of a team's groups
// takes a column, and the group's threads share its rows.
#pragma once
#include <cupric/routines/matrices/team.cuh>

namespace cupric::matrices {

// Calls `visit(column, rows)` for the columns from `first` to `end`. A group that is left without a column
// must still take part in shuffles, so it is called with no rows.
template <class Team, class Visit>
CUPRIC_INLINE void for_columns(const Team& team, int first, int end, int rows, Visit visit) {
  CUPRIC_FOR (int start = first; start < end; start += Team::groups) {
    const int column = start + team.group();
    visit(column, column < end ? rows : 0);
  }
}

// Multiplies the columns after `k`, up to `end`, by I - tau v v'. The vector v starts in row `k` with a 1,
// below which it is `scale` times column `k`.
template <class Team, class M, class W> CUPRIC_INLINE void reflect(const Team& team, M& a, int k, int end, W tau, W scale) {
  for_columns(team, k + 1, end, a.rows(), [&](int j, int rows) {
    const bool has_head = team.part() == 0 && rows != 0;
    W dot(0);
    CUPRIC_FOR (int i = k + 1 + team.part(); i < rows; i += Team::parts) dot += conjugate(a(i, k)) * a(i, j);
    dot *= conjugate(scale);
    if (has_head) dot += a(k, j);
    const W change = tau * Team::group_sum(dot), scaled_change = scale * change;
    if (has_head) a(k, j) -= change;
    CUPRIC_FOR (int i = k + 1 + team.part(); i < rows; i += Team::parts) a(i, j) -= scaled_change * a(i, k);
  });
  team.sync();
}

// Writes R, which has `inner` rows, and unless `all_q` is null Q, which has `inner` columns. Both are NaN for
// a matrix that is not finite.
template <class T, class W, class Team, int Rows, int Columns, int Inner>
__global__ void qr(long long count, int bytes, int rows, int columns, int inner, const T* stack, T* all_q, T* all_r) {
  typedef Real<W> R;
  const Shape<Rows, Columns> given{rows, columns};
  const Shape<Rows, Inner> q{rows, inner};
  const Shape<Inner, Columns> r{inner, columns};
  const int steps = given.rows() < given.columns() ? given.rows() : given.columns();

  Team team(count, bytes);
  // The matrix turns into R and the reflections, and then into Q.
  Matrix<W, Rows, (Columns > Inner ? Columns : Inner)> a(team, rows, columns > inner ? columns : inner);
  Vector<W, Columns> taus(team, columns), scales(team, columns);
  Vector<R, Columns> diagonal(team, columns);
  Vector<int, Columns> shifts(team, columns);
  team.load(stack, given, [&](int i, int j, T x) { a(i, j) = W(x); });

  // Scaling a column scales that column of R, and leaves Q as it is. Its largest element becomes as large as
  // a sum of squares allows, which leaves the most room for the squares of its small elements.
  bool is_flawed = false;
  for_columns(team, 0, given.columns(), a.rows(), [&](int j, int rows) {
    R largest = 0;
    CUPRIC_FOR (int i = team.part(); i < rows; i += Team::parts) largest = larger(largest, size_of(a(i, j)));
    largest = Team::template largest<Team::parts>(largest);
    is_flawed |= !::isfinite(largest);
    const int shift = (sizeof(R) == 4 ? 40 : 480) - exponent_of(largest);
    CUPRIC_FOR (int i = team.part(); i < rows; i += Team::parts) a(i, j) = shifted(a(i, j), shift);
    if (team.part() == 0 && rows != 0) shifts[j] = shift;
  });
  is_flawed = team.any(is_flawed);
  team.sync();

  CUPRIC_FOR (int k = 0; k < steps; ++k) {
    // Every group finds the reflection for itself, which is quicker than waiting for one of them.
    R squares = 0;
    CUPRIC_FOR (int i = k + 1 + team.part(); i < a.rows(); i += Team::parts) squares += absolute_square(a(i, k));
    const W head = a(k, k);
    squares = Team::group_sum(squares) + absolute_square(imaginary_part(head));
    R beta = real_part(head);
    W tau(0), scale(0);
    if (squares >= Limits<R>::tiny) {
      beta = -::copysign(::sqrt(beta * beta + squares), beta);
      tau = (beta - head) / beta;
      scale = R(1) / (head - beta);
    }
    if (team.lane() == 0) diagonal[k] = beta, taus[k] = tau, scales[k] = scale;
    reflect(team, a, k, given.columns(), conjugate(tau), scale);
  }
  const auto unless_flawed = [&](W x) { return either(is_flawed, not_a_number<W>(), x); };
  team.store(all_r, r, [&](int i, int j) {
    return i > j ? W(0) : unless_flawed(shifted(either(i == j, W(diagonal[j]), a(i, j)), -shifts[j]));
  });
  if (!all_q) return;

  // Q is the product of the reflections. Taken from the last, each column of it can replace a reflection.
  team.for_each(q, [&](int i, int j) {
    if (i <= j || j >= steps) a(i, j) = W(R(i == j));
  });
  team.sync();
  CUPRIC_FOR (int k = steps - 1; k >= 0; --k) {
    const W tau = taus[k], scale = scales[k];
    reflect(team, a, k, q.columns(), tau, scale);
    CUPRIC_FOR (int i = k + team.lane(); i < a.rows(); i += Team::size) {
      a(i, k) = either(i == k, W(1), W(0)) - tau * either(i == k, W(1), scale * a(i, k));
    }
    team.sync();
  }
  team.store(all_q, q, [&](int i, int j) { return unless_flawed(a(i, j)); });
}

}  // namespace cupric::matrices
