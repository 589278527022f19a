// B = alpha op(A) B, or alpha B op(A), for a triangular A. The whole team or crew calls these.
// From the right, b is the transpose of B. The other triangle, and a unit diagonal, are not used.
// The *_outofplace forms give the product to c, which may be b.
#pragma once

#include <manymat/triangular/blocked.hpp>
#include <manymat/triangular/columns.hpp>

namespace manymat {

// A fixed order, by one thread.
template <class Team, class T, class A, class B, class C>
MANYMAT_FN void trmm_outofplace_small(const Team& team, char side, char uplo, char trans, char diag,
                                      T alpha, const A& a, const B& b, const C& c) {
  static_assert(Team::size == 1);
  const TriangleCase kind(side, uplo, trans, diag);
  const auto t = kind.triangle(a);
  transform_columns(
      team, kind.rows_of(b), kind.rows_of(c), [](T entry) { return entry; },
      [&](auto& column) { multiply_column(t, column); },
      [&](T entry) { return scaled(alpha, entry); });
}
template <class Team, class T, class A, class B>
MANYMAT_FN void trmm_small(const Team& team, char side, char uplo, char trans, char diag, T alpha,
                           const A& a, const B& b) {
  trmm_outofplace_small(team, side, uplo, trans, diag, alpha, a, b, b);
}

// An order up to the number of lanes, which each take whole columns of b.
template <class Team, class T, class A, class B>
MANYMAT_FN void trmm_lanes(const Team& team, char side, char uplo, char trans, char diag, T alpha,
                           const A& a, const B& b) {
  const TriangleCase kind(side, uplo, trans, diag);
  const DiagonalBlock<Team::size, Team, T> t(team, kind.triangle(a).dynamic());
  t.multiply(alpha, kind.rows_of(b));
}
template <class Team, class T, class A, class B, class C>
MANYMAT_FN void trmm_outofplace_lanes(const Team& team, char side, char uplo, char trans, char diag,
                                      T alpha, const A& a, const B& b, const C& c) {
  if (b.data != c.data) copy(team, b, c);
  team.sync();
  trmm_lanes(team, side, uplo, trans, diag, alpha, a, c);
}

template <class Team, class T, class A, class B>
MANYMAT_FN void trmm_blocked(Crew<Team>& crew, char side, char uplo, char trans, char diag, T alpha,
                             const A& a, const B& b) {
  const TriangleCase kind(side, uplo, trans, diag);
  multiply_lower(crew, alpha, kind.triangle(a).dynamic(), kind.rows_of(b));
}
template <class Team, class T, class A, class B, class C>
MANYMAT_FN void trmm_outofplace_blocked(Crew<Team>& crew, char side, char uplo, char trans,
                                        char diag, T alpha, const A& a, const B& b, const C& c) {
  if (b.data != c.data) copy(crew, b, c);
  trmm_blocked(crew, side, uplo, trans, diag, alpha, a, c);
}

}  // namespace manymat
