// The Guard for a tile that has just been loaded from A.
#pragma once

#include <manymat/core/guard.hpp>
#include <manymat/small/tile.hpp>

namespace manymat {

template <class Team, class A, class Tile>
MANYMAT_FN Guard<Team, A> guard_of(const Team& team, const A& a, const Tile& tile) {
  using T = typename A::Value;
  Index<T> bound{};
  tile.rows.each([&](int r) {
    Real<T> sum = absolute_sum(tile.columns[0][r]);
    MANYMAT_UNROLL
    for (int c = 1; c < Tile::width; c++) sum += absolute_sum(tile.columns[c][r]);
    bound = larger(bound, Guard<Team, A>::bound_for(sum));
  });
  return {a, team.largest_of_all(bound)};
}

// The same, once it has balanced the tile's rows, with their extra columns.
template <class Team, class A, class Tile>
MANYMAT_FN Guard<Team, A> balance(const Team& team, const A& a, Tile& tile) {
  auto guard = guard_of(team, a, tile);
  if (guard.balance()) {
    tile.rows.each([&](int r) {
      const auto scale = guard.scale(index<typename A::Value>(tile.rows.origin(r)));
      MANYMAT_UNROLL
      for (auto& column : tile.columns.items) column[r] = column[r] * scale;
    });
  }
  return guard;
}

// After the elimination, and before anything is written over A.
template <class Team, class A, class Tile>
MANYMAT_FN auto diagnose_tile(const Guard<Team, A>& guard, const Tile& tile) {
  return guard.diagnosis_by_cycles([&](int k) { return tile.diagonal(k); },
                                   [&](int k) { return tile.rows.origin_of(k); });
}

}  // namespace manymat
