// Triangular solves: op(A) X = alpha B, or X op(A) = alpha B. The whole team or crew calls these.
// From the right, b is the transpose of B. The other triangle, and a unit diagonal, are not used.
//   *_small      a fixed order, by one thread or a few lanes
//   *_lanes      an order up to the number of lanes, which each take whole right-hand sides
//   *_sides      an order up to N, with many right-hand sides in registers
//   *_streamed   any order, by one group of lanes, a right-hand side at a time
//   *_pipelined  the same by a crew
//   *_blocked    any order, for many right-hand sides
#pragma once

#include <manymat/core/diagnosis.hpp>
#include <manymat/triangular/blocked.hpp>
#include <manymat/triangular/columns.hpp>
#include <manymat/triangular/pipeline.hpp>
#include <manymat/triangular/sides.hpp>
#include <manymat/triangular/streamed.hpp>

namespace manymat {

// x = alpha inv(op(a)) b, where x may be b.
namespace detail {
template <class Team, class T, class A, class B, class X>
MANYMAT_FN void solve_small(const Team& team, TriangleCase kind, T alpha, const A& a, const B& b,
                            const X& x, Mask<T> is_unusable = Mask<T>{}) {
  const auto t = kind.triangle(a);
  transform_columns(
      team, kind.rows_of(b), kind.rows_of(x), [&](T entry) { return alpha * entry; },
      [&](auto& column) { solve_column(t, column); },
      [&](T entry) {
        return select(is_unusable, not_a_number<T>(), select(is_zero(alpha), T{}, entry));
      });
}

template <int N, class Team, class T, class A, class B, class X>
MANYMAT_FN void solve_sides(const Team& team, TriangleCase kind, T alpha, const A& a, const B& b,
                            const X& x, bool is_unusable = false) {
  const auto from = kind.rows_of(b);
  const auto to = kind.rows_of(x);
  solve_lower_sides<N>(
      team, kind.triangle(a).dynamic(), b.columns, [&](int i, int j) { return alpha * from(i, j); },
      [&](int i, int j, T value) {
        to(i, j) = is_unusable ? not_a_number<T>() : is_zero(alpha) ? T{} : value;
      });
}

template <class Team, class T, class A, class B, class X>
MANYMAT_FN void solve_in_lanes(const Team& team, TriangleCase kind, T alpha, const A& a, const B& b,
                               const X& x, bool is_unusable = false) {
  const DiagonalBlock<Team::size, Team, T> t(team, kind.triangle(a).dynamic());
  const auto rows = kind.rows_of(x);
  t.solve(alpha, kind.rows_of(b), [&](int i, int j, T value) {
    rows(i, j) = is_unusable ? not_a_number<T>() : is_zero(alpha) ? T{} : value;
  });
}

// Returns whether the diagonal needs a look.
template <class Team, class T, class A, class B, class X>
MANYMAT_FN bool solve_streamed(const Team& team, TriangleCase kind, T alpha, const A& a, const B& b,
                               const X& x) {
  bool is_suspect = true;
  MANYMAT_ROLLED
  for (int j = 0; j < b.columns; j++)
    is_suspect = stream_solution(team, alpha, kind.triangle(a).dynamic(), kind.rows_of(b.column(j)),
                                 kind.rows_of(x.column(j)));
  return is_suspect;
}

template <class Team, class T, class A, class B, class X>
MANYMAT_FN void solve_pipelined(Crew<Team>& crew, TriangleCase kind, T alpha, const A& a,
                                const B& b, const X& x) {
  MANYMAT_ROLLED
  for (int j = 0; j < b.columns; j++)
    pipe_solution(crew, alpha, kind.triangle(a).dynamic(), kind.rows_of(b.column(j)),
                  kind.rows_of(x.column(j)));
}

template <class Team, class T, class A, class B, class X>
MANYMAT_FN void solve_blocked(Crew<Team>& crew, TriangleCase kind, T alpha, const A& a, const B& b,
                              const X& x) {
  transform(crew, b, x, [&](int, int, T entry) { return scaled(alpha, entry); });
  if (!is_zero(alpha)) solve_lower(crew, kind.triangle(a).dynamic(), kind.rows_of(x));
}

template <class Team, class A>
MANYMAT_FN auto diagnose_triangle(const Team& team, char diag, const A& a) {
  return diag == 'U' ? Diagnosis<typename A::Value>{} : diagnose_diagonal(team, a);
}
}  // namespace detail

// ---- BLAS's conventions: in place, and a zero on the diagonal gives infinities or NaN.

template <class Team, class T, class A, class B>
MANYMAT_FN void trsm_small(const Team& team, char side, char uplo, char trans, char diag, T alpha,
                           const A& a, const B& b) {
  detail::solve_small(team, {side, uplo, trans, diag}, alpha, a, b, b);
}
template <class Team, class T, class A, class B>
MANYMAT_FN void trsm_lanes(const Team& team, char side, char uplo, char trans, char diag, T alpha,
                           const A& a, const B& b) {
  detail::solve_in_lanes(team, {side, uplo, trans, diag}, alpha, a, b, b);
}
template <int N, class Team, class T, class A, class B>
MANYMAT_FN void trsm_sides(const Team& team, char side, char uplo, char trans, char diag, T alpha,
                           const A& a, const B& b) {
  detail::solve_sides<N>(team, {side, uplo, trans, diag}, alpha, a, b, b);
}
template <class Team, class T, class A, class B>
MANYMAT_FN void trsm_streamed(const Team& team, char side, char uplo, char trans, char diag,
                              T alpha, const A& a, const B& b) {
  detail::solve_streamed(team, {side, uplo, trans, diag}, alpha, a, b, b);
}
template <class Team, class T, class A, class B>
MANYMAT_FN void trsm_pipelined(Crew<Team>& crew, char side, char uplo, char trans, char diag,
                               T alpha, const A& a, const B& b) {
  detail::solve_pipelined(crew, {side, uplo, trans, diag}, alpha, a, b, b);
}
template <class Team, class T, class A, class B>
MANYMAT_FN void trsm_blocked(Crew<Team>& crew, char side, char uplo, char trans, char diag, T alpha,
                             const A& a, const B& b) {
  detail::solve_blocked(crew, {side, uplo, trans, diag}, alpha, a, b, b);
}

template <class Team, class T, class A, class X>
MANYMAT_FN void trsv_small(const Team& team, char uplo, char trans, char diag, T alpha, const A& a,
                           const X& x) {
  trsm_small(team, 'L', uplo, trans, diag, alpha, a, x);
}
template <class Team, class T, class A, class X>
MANYMAT_FN void trsv_streamed(const Team& team, char uplo, char trans, char diag, T alpha,
                              const A& a, const X& x) {
  trsm_streamed(team, 'L', uplo, trans, diag, alpha, a, x);
}
template <class Team, class T, class A, class X>
MANYMAT_FN void trsv_pipelined(Crew<Team>& crew, char uplo, char trans, char diag, T alpha,
                               const A& a, const X& x) {
  trsm_pipelined(crew, 'L', uplo, trans, diag, alpha, a, x);
}

// ---- SciPy's conventions: out of place. X is NaN if the diagonal holds a zero or is not finite.

template <class Team, class A, class B, class X, class Info>
MANYMAT_FN void solve_triangular_small(const Team& team, char uplo, char trans, char diag,
                                       const A& a, const B& b, const X& x, const Info& info) {
  const auto diagnosis = detail::diagnose_triangle(team, diag, a);
  detail::solve_small(team, {'L', uplo, trans, diag}, constant<typename A::Value>(1), a, b, x,
                      diagnosis.unusable());
  if (team.leads()) *info = diagnosis.info_unless_nan();
}
template <class Team, class A, class B, class X, class Info>
MANYMAT_FN void solve_triangular_lanes(const Team& team, char uplo, char trans, char diag,
                                       const A& a, const B& b, const X& x, const Info& info) {
  const auto diagnosis = detail::diagnose_triangle(team, diag, a);
  detail::solve_in_lanes(team, {'L', uplo, trans, diag}, constant<typename A::Value>(1), a, b, x,
                         diagnosis.unusable());
  if (team.leads()) *info = diagnosis.info_unless_nan();
}
template <int N, class Team, class A, class B, class X, class Info>
MANYMAT_FN void solve_triangular_sides(const Team& team, char uplo, char trans, char diag,
                                       const A& a, const B& b, const X& x, const Info& info) {
  const auto diagnosis = detail::diagnose_triangle(team, diag, a);
  detail::solve_sides<N>(team, {'L', uplo, trans, diag}, constant<typename A::Value>(1), a, b, x,
                         diagnosis.unusable());
  if (team.leads()) *info = diagnosis.info_unless_nan();
}
template <class Team, class A, class B, class X, class Info>
MANYMAT_FN void solve_triangular_streamed(const Team& team, char uplo, char trans, char diag,
                                          const A& a, const B& b, const X& x, const Info& info) {
  using T = typename A::Value;
  Diagnosis<T> diagnosis{};
  if (detail::solve_streamed(team, {'L', uplo, trans, diag}, constant<T>(1), a, b, x)) {
    diagnosis = detail::diagnose_triangle(team, diag, a);
    team.sync();
    if (diagnosis.unusable()) fill(team, x.block(0, 0, x.rows, x.columns), not_a_number<T>());
  }
  if (team.leads()) *info = diagnosis.info_unless_nan();
}

namespace detail {
template <class Team, class A, class X, class Info, class Solve>
MANYMAT_FN void solve_if_usable(Crew<Team>& crew, char diag, const A& a, const X& x,
                                const Info& info, Solve solve) {
  using T = typename A::Value;
  const auto diagnosis = crew.agree([&] { return diagnose_triangle(crew.team, diag, a); });
  if (diagnosis.unusable())
    fill(crew, x, not_a_number<T>());
  else
    solve(constant<T>(1));
  report(crew, info, diagnosis.info_unless_nan());
}
}  // namespace detail

template <class Team, class A, class B, class X, class Info>
MANYMAT_FN void solve_triangular_pipelined(Crew<Team>& crew, char uplo, char trans, char diag,
                                           const A& a, const B& b, const X& x, const Info& info) {
  detail::solve_if_usable(crew, diag, a, x, info, [&](auto one) {
    detail::solve_pipelined(crew, {'L', uplo, trans, diag}, one, a, b, x);
  });
}
template <class Team, class A, class B, class X, class Info>
MANYMAT_FN void solve_triangular_blocked(Crew<Team>& crew, char uplo, char trans, char diag,
                                         const A& a, const B& b, const X& x, const Info& info) {
  detail::solve_if_usable(crew, diag, a, x, info, [&](auto one) {
    detail::solve_blocked(crew, {'L', uplo, trans, diag}, one, a, b, x);
  });
}

}  // namespace manymat
