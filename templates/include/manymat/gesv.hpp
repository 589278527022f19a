// Factors A and solves A X = B. The whole team or crew calls these; one thread writes `info`.
#pragma once

#include <manymat/lu/blocked_guard.hpp>
#include <manymat/lu/elimination.hpp>
#include <manymat/lu/slabs.hpp>
#include <manymat/lu/tile_guard.hpp>
#include <manymat/lu/tile_sides.hpp>
#include <manymat/lu/tile_solve.hpp>
#include <manymat/matrix.hpp>

namespace manymat {

namespace detail {
// The tile for A. A lone right-hand side rides along with its factorization, which saves the
// forward sweep.
template <class Team, class A, class B>
MANYMAT_FN auto tile_with_side(const Team& team, const A& a, const B& b) {
  constexpr bool rides = B::fixed_columns == 1;
  TileFor<Team, A, rides> tile(team, a);
  if constexpr (rides) {
    auto& y = tile.columns[tile.width];
    y = {};
    tile.rows.each([&](int r) { y[r] = b(tile.rows.origin(r), 0); });
  }
  return tile;
}

// With that tile's factors. read(i, j) gives an entry of B, and write(i, j, x) takes one of X.
template <class Team, class Tile, class Count, class Read, class Write>
MANYMAT_FN void solve_with_tile(const Team& team, Tile& tile, Count count, Read read, Write write) {
  if constexpr (Tile::full_width > Tile::width) {
    const auto& rows = tile.rows;
    Array<typename Tile::Column, 1> x = {{tile.columns[tile.width]}};
    if constexpr (Team::size > 1)
      substitute_in_turns(tile, divisors_of(tile), x[0]);
    else
      substitute_in_tile<Triangle::upper>(tile, divisors_of(tile), false, x);
    if (team.group() == 0) rows.each([&](int r) { write(rows.number(r), 0, x[0][r]); });
  } else {
    solve_columns(team, tile, false, count, read, write);
  }
}

// Leaves the factors of the balanced matrix.
template <class Guard, class Tile>
MANYMAT_FN auto factor_balanced(Guard& guard, Tile& tile) {
  constexpr Goal goal = Tile::full_width > Tile::width ? Goal::upper : Goal::factors;
  balance(guard, tile);
  return diagnosis_after(guard, tile, [&] { factor<true, goal>(tile); });
}
}  // namespace detail

// ---- LAPACK's conventions: A becomes its factors and B becomes X, unless A is singular.

template <class Team, class A, class Ipiv, class B, class Info>
MANYMAT_FN void gesv_small(const Team& team, const A& a, const Ipiv& ipiv, const B& b,
                           const Info& info) {
  using T = typename A::Value;
  auto tile = detail::tile_with_side(team, a, b);
  factor<true, Goal::factors>(tile);
  store_factors(team, tile, a, pivots_from<1>(ipiv));
  const auto diagnosis = tile.diagnosis();
  detail::solve_with_tile(
      team, tile, b.columns, [&](int i, int j) -> T { return b(i, j); },
      [&](int i, int j, T x) {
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
  const auto diagnosis = crew.agree([&] { return diagnose_diagonal(crew.team, a); });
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
  auto guard = guard_for(team, a);
  auto tile = detail::tile_with_side(team, a, b);
  const auto diagnosis = detail::factor_balanced(guard, tile);
  detail::solve_with_tile(
      team, tile, columns_in(b),
      [&](int i, int j) { return T(b(i, j)) * guard.scale(index<T>(i)); },
      [&](int i, int j, T value) {
        x(i, j) = select(diagnosis.unusable(), not_a_number<T>(), value);
      });
  if (team.leads()) *info = diagnosis.info_unless_nan();
}
// With B of a fixed size too, the schedule copies it on chip.
template <class Team, class A, class B, class X, class Info>
MANYMAT_FN void solve_square(const Team& team, const A& a, const B& b, const X& x,
                             const Info& info) {
  if constexpr (Team::size == 1 && A::fixed_rows == 4 && sizeof(typename A::Value) == 4) {
    // Read a column at a time, such short rows would have bank conflicts.
    auto y = load(b);
    solve_small(team, a, y.view(), y.view(), info);
    store(x, y);
  } else {
    solve_small(team, a, b, x, info);
  }
}
// For any number of right-hand sides, but fastest for up to NRHS.
template <int NRHS, class Team, class A, class B, class X, class Info>
MANYMAT_FN void solve_sides(const Team& team, const A& a, const B& b, const X& x,
                            const Info& info) {
  using T = typename A::Value;
  auto guard = guard_for(team, a);
  TileFor<Team, A> tile(team, a);
  const auto diagnosis = detail::factor_balanced(guard, tile);
  solve_sides_with_tile<min_of(NRHS, A::fixed_rows)>(
      tile, b.columns, b,
      [&](auto& y) { balance_sides(guard, y, [&](int i) { return tile.rows.origin_of(i); }); },
      [&](int i, int j, T value) {
        x(i, j) = select(diagnosis.unusable(), not_a_number<T>(), value);
      });
  if (team.leads()) *info = diagnosis.info_unless_nan();
}
template <int N, class Team, class A, class B, class T, class Info>
MANYMAT_FN void solve_slabs(const Team& team, const A& a, const B& b, const View<T>& x,
                            const Info& info, const View<T>& lu) {
  Guard<Team, A> guard(a);
  SlabLu<T, N, Team> factors(a, lu, guard);
  const auto diagnosis = factors.diagnosis(guard);
  if (team.leads()) *info = diagnosis.info_unless_nan();
  if (team.in_wave(diagnosis.unusable()))  // the vote tells the compiler that no wave diverges
    fill(team, x, not_a_number<T>());
  else
    factors.solve(b, x);
}
template <class Team, class A, class B, class X, class Info, class Lu, class Piv>
MANYMAT_FN void solve_blocked(Crew<Team>& crew, const A& a, const B& b, const X& x,
                              const Info& info, const Lu& lu, const Piv& piv) {
  const auto guard = agree_on_guard(crew, a);
  const auto diagnosis = factor_guarded(crew, guard, a, lu, pivots_from<0>(piv));
  copy_or_nan(crew, b, x, diagnosis.unusable());
  if (guard.is_balanced()) scale_rows(crew, guard, x, x);
  if (!diagnosis.unusable()) solve_factored(crew, 'N', lu, pivots_from<0>(piv), x);
  report(crew, info, diagnosis.info_unless_nan());
}

}  // namespace manymat
