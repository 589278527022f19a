// Factors A and solves A X = B. The whole team or crew calls these; one thread writes `info`.
#pragma once

#include <manymat/general/lu.hpp>
#include <manymat/slabs/lu.hpp>
#include <manymat/small/elimination.hpp>
#include <manymat/small/substitution.hpp>

namespace manymat {

namespace detail {
// keep(tile) gets the factors, and write(i, j, x, diagnosis) each entry of X.
template <Goal GOAL, class Team, class A, class B, class Keep, class Write>
MANYMAT_FN auto factor_and_solve(const Team& team, const A& a, const B& b, Keep keep, Write write) {
  using T = typename A::Value;
  // A lone right-hand side rides along with the factorization, which saves the forward sweep.
  constexpr bool rides = B::fixed_columns == 1;
  TileFor<Team, A, rides> tile(team, a);
  auto& rows = tile.rows;
  if constexpr (rides) {
    auto& y = tile.columns[tile.width];
    y = {};
    rows.each([&](int r) { y[r] = b(rows.origin(r), 0); });
  }
  factor<true, rides ? GOAL : Goal::factors>(tile);
  keep(tile);
  const auto diagnosis = tile.diagnosis();
  if constexpr (rides) {
    Array<typename decltype(tile)::Column, 1> x = {{tile.columns[tile.width]}};
    if constexpr (Team::size > 1)
      substitute_in_turns(tile, divisors_of(tile), x[0]);
    else
      substitute<Triangle::upper>(tile, divisors_of(tile), false, x);
    if (team.group() == 0) rows.each([&](int r) { write(rows.number(r), 0, x[0][r], diagnosis); });
  } else {
    solve_columns(
        team, tile, false, b.columns, [&](int i, int j) -> T { return b(i, j); },
        [&](int i, int j, T value) { write(i, j, value, diagnosis); });
  }
  return diagnosis;
}
}  // namespace detail

// ---- LAPACK's conventions: A becomes its factors and B becomes X, unless A is singular.

template <class Team, class A, class Ipiv, class B, class Info>
MANYMAT_FN void gesv_small(const Team& team, const A& a, const Ipiv& ipiv, const B& b,
                           const Info& info) {
  using T = typename A::Value;
  const auto diagnosis = detail::factor_and_solve<Goal::factors>(
      team, a, b, [&](const auto& tile) { store_factors(team, tile, a, pivots_from<1>(ipiv)); },
      [&](int i, int j, T x, auto diagnosis) {
        x = select(diagnosis.unusable(), not_a_number<T>(), x);
        store_unless(diagnosis.failed(), b(i, j), x);
      });
  if (team.leads()) *info = diagnosis.info;
}
template <int N, class Team, class T, class Ipiv, class Info>
MANYMAT_FN void gesv_slabs(const Team& team, const View<T>& a, const Ipiv& ipiv, const View<T>& b,
                           const Info& info) {
  SlabLu<T, N, Team> factors(a, a);
  const auto diagnosis = factors.diagnosis();
  if (!diagnosis.unusable())
    factors.solve(b, b);
  else if (!diagnosis.failed())
    fill(team, b, not_a_number<T>());
  factors.put_in_order(pivots_from<1>(ipiv));
  if (team.leads()) *info = diagnosis.info;
}
template <class Team, class A, class Ipiv, class B, class Info>
MANYMAT_FN void gesv_blocked(Crew<Team>& crew, const A& a, const Ipiv& ipiv, const B& b,
                             const Info& info) {
  factor_blocked(crew, a, pivots_from<1>(ipiv));
  const auto diagnosis = diagnose_factors(crew, a);
  if (!diagnosis.unusable())
    solve_factored(crew, 'N', a, pivots_from<1>(ipiv), b);
  else if (!diagnosis.failed())
    fill(crew, b, not_a_number<typename A::Value>());
  report(crew, info, diagnosis.info);
}

// ---- NumPy's conventions: A and B are only read. X is NaN if A is singular or not finite.

template <class Team, class A, class B, class X, class Info>
MANYMAT_FN void solve_small(const Team& team, const A& a, const B& b, const X& x,
                            const Info& info) {
  using T = typename A::Value;
  const auto diagnosis = detail::factor_and_solve<Goal::upper>(
      team, a, b, [](const auto&) {},
      [&](int i, int j, T value, auto diagnosis) {
        x(i, j) = select(diagnosis.unusable(), not_a_number<T>(), value);
      });
  if (team.leads()) *info = diagnosis.info_unless_nan();
}
template <int N, class Team, class A, class B, class T, class Info>
MANYMAT_FN void solve_slabs(const Team& team, const A& a, const B& b, const View<T>& x,
                            const Info& info, const View<T>& lu) {
  SlabLu<T, N, Team> factors(a, lu);
  const auto diagnosis = factors.diagnosis();
  if (diagnosis.unusable())
    fill(team, x, not_a_number<T>());
  else
    factors.solve(b, x);
  if (team.leads()) *info = diagnosis.info_unless_nan();
}
template <class Team, class A, class B, class X, class Info, class Lu, class Piv>
MANYMAT_FN void solve_blocked(Crew<Team>& crew, const A& a, const B& b, const X& x,
                              const Info& info, const Lu& lu, const Piv& piv) {
  copy(crew, a, lu);
  factor_blocked(crew, lu, pivots_from<0>(piv));
  const auto diagnosis = diagnose_factors(crew, lu);
  solve_or_fail(crew, 'N', lu, pivots_from<0>(piv), diagnosis, b, x);
  report(crew, info, diagnosis.info_unless_nan());
}

}  // namespace manymat
