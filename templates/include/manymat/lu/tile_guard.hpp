// The Guard for a matrix that is eliminated as a tile.
#pragma once

#include <manymat/lu/guard.hpp>
#include <manymat/lu/tile.hpp>

namespace manymat {

// Each group decides for itself, which takes no barrier. One that will hold only a part of A
// samples it, before the tile fills the registers.
template <class Team, class A>
MANYMAT_FN Guard<typename Team::Group, A> guard_for(const Team&, const A& a) {
  if constexpr (Team::groups > 1)
    return Guard<typename Team::Group, A>(a);
  else
    return {a, Index<typename A::Value>{}};
}

// A team of one group takes its bound from the tile, once that is loaded.
template <class Guard, class Tile>
MANYMAT_FN void measure(Guard& guard, const Tile& tile) {
  using T = typename Tile::Value;
  if constexpr (Tile::Team::groups == 1) {
    Index<T> least = index<T>(0x7fffffff), most{};
    tile.rows.each([&](int r) {
      Real<T> sum = absolute_sum(tile.columns[0][r]);
      MANYMAT_UNROLL
      for (int c = 1; c < Tile::order; c++) sum += absolute_sum(tile.columns[c][r]);
      const Index<T> size = LogSize<Real<T>>::at_most(sum);
      least = smaller(least, size);
      most = larger(most, size);
    });
    guard.bound = typename Tile::Team{}.largest(Guard::bound_for(least, most));
  }
}

// The same, and then balances the tile's rows, with their extra columns.
template <class Guard, class Tile>
MANYMAT_FN void balance(Guard& guard, Tile& tile) {
  measure(guard, tile);
  if (!guard.balance()) return;
  tile.rows.each([&](int r) {
    const auto scale = guard.scale(index<typename Tile::Value>(tile.rows.origin(r)));
    MANYMAT_UNROLL
    for (auto& column : tile.columns.items) column[r] = column[r] * scale;
  });
}

// Scales right-hand sides as A's rows were. Their row i goes with A's row origin(i).
template <class Guard, class X, class Origin>
MANYMAT_FN void balance_sides(const Guard& guard, X& x, Origin origin) {
  if (__builtin_expect(!guard.is_balanced(), true)) return;
  x.rows.each(0, [&](int r) {
    const auto scale = guard.scale(origin(min_of(x.rows.number(r), X::most_rows - 1)));
    x.each_column(0, [&](int c) { x.columns[c][r] = x.columns[c][r] * scale; });
  });
}

// Calls eliminate(), and judges the pivots. Nothing may have been written over A.
template <class Guard, class Tile, class Eliminate>
MANYMAT_FN auto diagnosis_after(Guard& guard, const Tile& tile, Eliminate eliminate) {
  using Team = typename Tile::Team;
  if constexpr (Team::size == 1) {
    eliminate();
  } else {
    // Many eliminations have no register to spare.
    struct Parked {
      int bound;
    };
    Parked& parked = Team{}.template scratch<Parked>();
    if (Team{}.leads()) parked.bound = guard.bound;
    eliminate();
    guard.bound = parked.bound;
  }
  return guard.diagnosis_by_cycles([&](int k) { return tile.diagonal(k); },
                                   [&](int k) { return tile.rows.origin_of(k); });
}

}  // namespace manymat
