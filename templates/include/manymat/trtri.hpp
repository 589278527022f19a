// The inverse of a triangle, in place. The whole team or crew calls these; one thread writes
// `info`. The other triangle, a unit diagonal, and a matrix with a zero on its diagonal stay as
// they are.
#pragma once

#include <manymat/trsm.hpp>

namespace manymat {

// A fixed order, by one thread. No column of the inverse needs an earlier column of a.
template <class Team, class A, class Info>
MANYMAT_FN void trtri_small(const Team& team, char uplo, char diag, const A& a, const Info& info) {
  static_assert(Team::size == 1);
  using T = typename A::Value;
  constexpr int N = A::fixed_rows;
  const auto diagnosis = detail::diagnose_triangle(team, diag, a);
  const auto t = TriangleCase('L', uplo, 'N', diag).triangle(a);
  unrolled<N>([&](auto j) {
    Matrix<T, N, 1> x{};
    x(j, 0) = constant<T>(1);
    solve_column(t, x, j);
    MANYMAT_UNROLL
    for (int i = j; i < N; i++)
      if (i > j || !t.unit) store_unless(diagnosis.failed(), t.stored(i, j), x(i, 0));
  });
  *info = diagnosis.info;
}

// An order up to the number of lanes, which each take a column.
template <class Team, class A, class Info>
MANYMAT_FN void trtri_lanes(const Team& team, char uplo, char diag, const A& a, const Info& info) {
  const auto diagnosis = detail::diagnose_triangle(team, diag, a);
  const auto t = TriangleCase('L', uplo, 'N', diag).triangle(a);
  invert_block<Team::size>(team, t.dynamic(), t.stored, !diagnosis.failed());
  if (team.leads()) *info = diagnosis.info;
}

template <class Team, class A, class Info>
MANYMAT_FN void trtri_blocked(Crew<Team>& crew, char uplo, char diag, const A& a,
                              const Info& info) {
  const auto diagnosis = crew.agree([&] { return detail::diagnose_triangle(crew.team, diag, a); });
  const auto t = TriangleCase('L', uplo, 'N', diag).triangle(a);
  if (!diagnosis.failed()) invert_lower(crew, t.dynamic(), t.stored);
  report(crew, info, diagnosis.info);
}

}  // namespace manymat
