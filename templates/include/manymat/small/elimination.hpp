// Gaussian elimination on a tile.
#pragma once

#include <manymat/core/divisor.hpp>
#include <manymat/small/relay.hpp>
#include <manymat/small/tile.hpp>

namespace manymat {

// In these two, every group finds each pivot for itself.
template <bool PIVOTING, int WINDOWS, class Tile>
MANYMAT_FN void factor_in_step(Tile& a) {
  auto& rows = a.rows;
  a.template sweep<Direction::forward, WINDOWS>([&](auto step, auto l) {
    const int k = step.k;
    const auto pivot = rows.template choose_pivot<PIVOTING>(k, l, a.columns);
    const auto divisor = pivot_divisor(rows.entry(l, pivot));
    rows.registers([&](int r) { l[r] = l[r] / divisor; });

    // One register holds column k in one group, finished columns before it and open ones after.
    auto& mixed = a.columns[step.c];
    const auto top = rows.entry(mixed, pivot);
    rows.registers([&](int r) {
      const auto next = select(step.ahead == 0, l[r], minus_product(mixed[r], l[r], top));
      mixed[r] = select((step.ahead >= 0) & rows.is_below(r, k), next, mixed[r]);
    });
    MANYMAT_UNROLL
    for (int c = step.c + 1; c < Tile::full_width; c++)
      if (step.is_open(c)) rows.subtract_below(k, a.columns[c], l, rows.entry(a.columns[c], pivot));
  });
  rows.finish();
}

template <class Tile>
MANYMAT_FN void gauss_jordan_in_step(Tile& a) {
  using T = typename Tile::Value;
  auto& rows = a.rows;
  a.template sweep<Direction::forward, 1>([&](auto step, auto l) {
    const int k = step.k;
    const auto pivot = rows.template choose_pivot<true>(k, l, a.columns);
    const auto divisor = pivot_divisor(rows.entry(l, pivot));
    rows.registers([&](int r) { l[r] = l[r] / divisor; });

    MANYMAT_UNROLL
    for (auto& x : a.columns.items) rows.subtract_elsewhere(k, x, l, rows.entry(x, pivot));
    auto& mixed = a.columns[step.c];
    rows.registers([&](int r) {
      const T of_inverse = select(rows.is_row(r, k), constant<T>(1), -l[r]);
      mixed[r] = select(step.ahead == 0, of_inverse, mixed[r]);
    });
  });
  rows.finish();
}

// Overwrites the tile with L and U, or with what the goal needs of them.
template <bool PIVOTING, Goal GOAL, class Tile, int WINDOWS = Tile::windows>
MANYMAT_FN void factor(Tile& a) {
  if constexpr (Tile::relays)
    Relay<PIVOTING, GOAL, Tile>(a).run();
  else
    factor_in_step<PIVOTING, WINDOWS>(a);
}

// Gauss-Jordan elimination with partial pivoting. It leaves D inv(P A), where D holds the pivots:
// each finished column of A makes room for a column of the inverse.
template <class Tile>
MANYMAT_FN void gauss_jordan(Tile& a) {
  if constexpr (Tile::relays)
    Relay<true, Goal::inverse, Tile>(a).run();
  else
    gauss_jordan_in_step(a);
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
