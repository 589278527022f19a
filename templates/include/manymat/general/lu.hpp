// Unblocked LU factorization and solves, on matrices of any size in memory.
// The team is one thread or a whole block. Each function synchronises it first and last.
#pragma once

#include <manymat/core/diagnosis.hpp>
#include <manymat/general/blas.hpp>

namespace manymat {

template <class Team, class Matrix, class Exchanges>
MANYMAT_FN auto factor_in_place(const Team& team, const Matrix& a, const Exchanges& pivots) {
  const int m = a.rows, n = a.columns, steps = min_of(m, n);
  team.sync();
  for (int k = 0; k < steps; k++) {
    if constexpr (Exchanges::exist) {
      const int p = k + first_largest(team, a.block(k, k, m - k, 1));
      if (team.leads()) pivots.set(k, p);
      team.sync();
      exchange_rows(team, a, k, p);
      team.sync();
    }
    const auto a21 = a.block(k + 1, k, m - k - 1, 1);
    const auto a12 = a.block(k, k + 1, 1, n - k - 1);
    const auto A22 = a.block(k + 1, k + 1, m - k - 1, n - k - 1);
    divide(team, a21, pivot_divisor(a(k, k)));
    team.sync();
    subtract_outer(team, A22, a21, a12);
    team.sync();
  }
  const auto diagnosis =
      diagnose<typename Matrix::Value>(team, steps, [&](int k) { return a(k, k); });
  team.sync();
  return diagnosis;
}

// Overwrites b with inv(the triangle of t) b. With `unit` the diagonal counts as 1.
template <class Team, class Triangular, class Matrix>
MANYMAT_FN void solve_triangle(const Team& team, const Triangular& t, bool lower, bool unit,
                               const Matrix& b) {
  const int n = t.rows;
  team.sync();
  for (int step = 0; step < n; step++) {
    const int k = lower ? step : n - 1 - step;
    const auto solved = b.block(k, 0, 1, b.columns);
    if (!unit) {
      divide(team, solved, Divisor<typename Matrix::Value>(t(k, k)));
      team.sync();
    }
    const int first = lower ? k + 1 : 0, open = n - 1 - step;
    subtract_outer(team, b.block(first, 0, open, b.columns), t.block(first, k, open, 1), solved);
    team.sync();
  }
}

// Overwrites b with the solution of op(A) X = B. The factors must be usable.
template <class Team, class Factors, class Exchanges, class Matrix>
MANYMAT_FN void solve_in_place(const Team& team, char trans, const Factors& lu,
                               const Exchanges& pivots, const Matrix& b) {
  const int n = lu.rows;
  const bool transposed = trans != 'N';
  // A^H X = B is A^T conj(X) = conj(B).
  const auto conjugate_if_asked = [&] {
    team.sync();
    if (!Traits<typename Matrix::Value>::is_complex || trans != 'C') return;
    for_entries(team, b, [&](int i, int j) { b(i, j) = conjugate(b(i, j)); });
    team.sync();
  };
  conjugate_if_asked();
  if (!transposed)
    for (int k = 0; k < n; k++) exchange_rows(team, b, k, pivots[k]);
  solve_triangle(team, transposed_if(transposed, lu), true, !transposed, b);
  solve_triangle(team, transposed_if(transposed, lu), false, transposed, b);
  if (transposed)
    for (int k = n - 1; k >= 0; k--) exchange_rows(team, b, k, pivots[k]);
  conjugate_if_asked();
}

}  // namespace manymat
