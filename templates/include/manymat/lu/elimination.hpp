// Gaussian elimination on a tile.
#pragma once

#include <manymat/core/divisor.hpp>
#include <manymat/lu/passes.hpp>
#include <manymat/lu/relay.hpp>
#include <manymat/lu/tile.hpp>

namespace manymat {

// A lone thread takes one pivot at a time, in a copy of the step for each.
template <bool PIVOTING, class Tile>
MANYMAT_FN void factor_alone(Tile& a) {
  auto& rows = a.rows;
  a.template sweep<Direction::forward>([&](int k, auto l) {
    const auto divisor = pivot_divisor(rows.template choose_pivot<PIVOTING>(k, l, a.columns));
    rows.each([&](int r) { l[r] = l[r] / divisor; });
    rows.each([&](int r) { a.columns[k][r] = select(r > k, l[r], a.columns[k][r]); });
    MANYMAT_UNROLL
    for (int j = k + 1; j < Tile::full_width; j++)
      rows.subtract_below(k, a.columns[j], l, a.columns[j][k]);
  });
}

template <class Tile>
MANYMAT_FN void gauss_jordan_alone(Tile& a) {
  using T = typename Tile::Value;
  auto& rows = a.rows;
  a.template sweep<Direction::forward>([&](int k, auto l) {
    const auto divisor = pivot_divisor(rows.template choose_pivot<true>(k, l, a.columns));
    rows.each([&](int r) { l[r] = l[r] / divisor; });
    MANYMAT_UNROLL
    for (auto& x : a.columns.items) rows.subtract_elsewhere(k, x, l, x[k]);
    rows.each([&](int r) { a.columns[k][r] = select(r == k, constant<T>(1), -l[r]); });
  });
}

template <bool PIVOTING, Goal GOAL, class Tile>
using TeamElimination =
    Conditional<Tile::relays, Relay<PIVOTING, GOAL, Tile>, Passes<PIVOTING, GOAL, Tile>>;

// Overwrites the tile with L and U, or with what the goal needs of them.
template <bool PIVOTING, Goal GOAL, class Tile>
MANYMAT_FN void factor(Tile& a) {
  if constexpr (Tile::Team::size == 1)
    factor_alone<PIVOTING>(a);
  else
    TeamElimination<PIVOTING, GOAL, Tile>(a).eliminate();
}

// Gauss-Jordan elimination with partial pivoting. It leaves D inv(P A), where D holds the pivots:
// each finished column of A makes room for a column of the inverse.
template <class Tile>
MANYMAT_FN void gauss_jordan(Tile& a) {
  if constexpr (Tile::Team::size == 1)
    gauss_jordan_alone(a);
  else
    TeamElimination<true, Goal::inverse, Tile>(a).eliminate();
}

// Stores the tile's L and U, and its exchanges.
template <class Team, class Tile, class Matrix, class Exchanges>
MANYMAT_FN void store_factors(const Team& team, const Tile& a, const Matrix& lu,
                              const Exchanges& pivots) {
  a.store(lu);
  MANYMAT_UNROLL
  for (int first = 0; first < Matrix::fixed_rows; first += Team::size) {
    const int k = first + team.rank();
    if (k < Matrix::fixed_rows) pivots.set(k, a.rows.exchanged(k));
  }
}

}  // namespace manymat
