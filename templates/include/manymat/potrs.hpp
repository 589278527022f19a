// Solves A X = B with A's Cholesky factor. The whole team or crew calls these; one thread writes
// `info`. X is NaN if the factor's diagonal holds a zero or is not finite.
#pragma once

#include <manymat/trsm.hpp>

namespace manymat {

namespace detail {
// Calls solve(triangle, from, to) with L and then L^H, or with U^H and then U.
template <class B, class X, class Solve>
MANYMAT_FN void each_half(char uplo, const B& b, const X& x, Solve solve) {
  solve(TriangleCase('L', uplo, uplo == 'L' ? 'N' : 'C', 'N'), b, x);
  solve(TriangleCase('L', uplo, uplo == 'L' ? 'C' : 'N', 'N'), x, x);
}

template <class Team, class A, class B, class X>
MANYMAT_FN auto solve_definite_small(const Team& team, char uplo, const A& a, const B& b,
                                     const X& x) {
  const auto diagnosis = diagnose_diagonal(team, a);
  each_half(uplo, b, x, [&](TriangleCase kind, const auto& from, const X& to) {
    team.sync();
    solve_small(team, kind, constant<typename A::Value>(1), a, from, to, diagnosis.unusable());
  });
  return diagnosis;
}

template <int N, class Team, class A, class B, class X>
MANYMAT_FN auto solve_definite_sides(const Team& team, char uplo, const A& a, const B& b,
                                     const X& x) {
  const auto diagnosis = diagnose_diagonal(team, a);
  MANYMAT_ROLLED
  for (int half = 0; half < 2; half++) {
    const TriangleCase kind('L', uplo, (uplo == 'L') == half ? 'C' : 'N', 'N');
    team.sync();
    solve_sides<N>(team, kind, constant<typename A::Value>(1), a,
                   half ? x.read_only() : b.read_only(), x, diagnosis.unusable());
  }
  return diagnosis;
}

template <class Team, class A, class B, class X>
MANYMAT_FN auto solve_definite_streamed(const Team& team, char uplo, const A& a, const B& b,
                                        const X& x) {
  using T = typename A::Value;
  const auto diagnosis = diagnose_diagonal(team, a);
  each_half(uplo, b, x, [&](TriangleCase kind, const auto& from, const X& to) {
    solve_streamed(team, kind, constant<T>(1), a, from, to);
    team.sync();
  });
  if (diagnosis.unusable()) fill(team, x, not_a_number<T>());
  return diagnosis;
}
}  // namespace detail

// Overwrites b with X. The factor must be usable.
template <class Team, class A, class T>
MANYMAT_FN void solve_with_factor(Crew<Team>& crew, char uplo, const A& a, const View<T>& b) {
  detail::each_half(uplo, b, b, [&](TriangleCase kind, const View<T>&, const View<T>& x) {
    solve_lower(crew, kind.triangle(a).dynamic(), kind.rows_of(x));
  });
}

namespace detail {
template <class Team, class A, class B, class T>
MANYMAT_FN auto solve_definite_blocked(Crew<Team>& crew, char uplo, const A& a, const B& b,
                                       const View<T>& x) {
  const auto diagnosis = crew.agree([&] { return diagnose_diagonal(crew.team, a); });
  copy_or_nan(crew, b, x, diagnosis.unusable());
  if (!diagnosis.unusable()) solve_with_factor(crew, uplo, a, x);
  return diagnosis;
}
}  // namespace detail

// ---- LAPACK's conventions: in place.

template <class Team, class A, class B>
MANYMAT_FN void potrs_small(const Team& team, char uplo, const A& a, const B& b) {
  detail::solve_definite_small(team, uplo, a, b, b);
}
template <int N, class Team, class A, class B>
MANYMAT_FN void potrs_sides(const Team& team, char uplo, const A& a, const B& b) {
  detail::solve_definite_sides<N>(team, uplo, a, b, b);
}
template <class Team, class A, class B>
MANYMAT_FN void potrs_streamed(const Team& team, char uplo, const A& a, const B& b) {
  detail::solve_definite_streamed(team, uplo, a, b, b);
}
template <class Team, class A, class B>
MANYMAT_FN void potrs_blocked(Crew<Team>& crew, char uplo, const A& a, const B& b) {
  detail::solve_definite_blocked(crew, uplo, a, b, b);
}

// ---- SciPy's conventions: out of place.

template <class Team, class A, class B, class X, class Info>
MANYMAT_FN void cho_solve_small(const Team& team, char uplo, const A& a, const B& b, const X& x,
                                const Info& info) {
  const auto diagnosis = detail::solve_definite_small(team, uplo, a, b, x);
  if (team.leads()) *info = diagnosis.info_unless_nan();
}
template <int N, class Team, class A, class B, class X, class Info>
MANYMAT_FN void cho_solve_sides(const Team& team, char uplo, const A& a, const B& b, const X& x,
                                const Info& info) {
  const auto diagnosis = detail::solve_definite_sides<N>(team, uplo, a, b, x);
  if (team.leads()) *info = diagnosis.info_unless_nan();
}
template <class Team, class A, class B, class X, class Info>
MANYMAT_FN void cho_solve_streamed(const Team& team, char uplo, const A& a, const B& b, const X& x,
                                   const Info& info) {
  const auto diagnosis = detail::solve_definite_streamed(team, uplo, a, b, x);
  if (team.leads()) *info = diagnosis.info_unless_nan();
}
template <class Team, class A, class B, class X, class Info>
MANYMAT_FN void cho_solve_blocked(Crew<Team>& crew, char uplo, const A& a, const B& b, const X& x,
                                  const Info& info) {
  report(crew, info, detail::solve_definite_blocked(crew, uplo, a, b, x).info_unless_nan());
}

}  // namespace manymat
