// The Cholesky factors of small matrices. A team's threads take a row each.
#pragma once
#include <cupric/routines/matrices/team.cuh>

namespace cupric::matrices {

// Uses only the lower triangles. The flag is raised if a matrix does not seem positive definite, or is not
// finite, or is so small that underflow may spoil its factor.
template <class T, class W, class Team, int Side>
__global__ void cholesky(long long count, int bytes, int side, const T* stack, T* factors, int* flag) {
  typedef Real<W> R;
  Team team(count, bytes);
  Matrix<W, Side, Side> a(team, side, side);
  team.load(stack, a, [&](int i, int j, T x) { a(i, j) = W(x); });

  bool is_sound = true;
  CUPRIC_FOR (int k = 0; k < a.rows(); ++k) {
    CUPRIC_FOR (int i = k + team.lane(); i < a.rows(); i += Team::size) {
      W x = a(i, k);
      CUPRIC_FOR (int j = 0; j < k; ++j) x -= a(i, j) * conjugate(a(k, j));
      a(i, k) = x;
    }
    team.sync();
    // NaN or an infinity anywhere in a row ends up in its pivot.
    const R pivot = real_part(a(k, k)), root = ::sqrt(pivot);
    is_sound &= pivot >= Limits<R>::tiny && ::isfinite(pivot);
    team.sync();
    CUPRIC_FOR (int i = k + team.lane(); i < a.rows(); i += Team::size) a(i, k) = either(i == k, W(root), a(i, k) / root);
    team.sync();
  }

  team.store(factors, a, [&](int i, int j) { return either(j <= i, a(i, j), W(0)); });
  if (team.is_leader() && !is_sound) raise_flag(flag);
}

}  // namespace cupric::matrices
