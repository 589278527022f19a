// Elimination on a tile that spans many waves. One search for a pivot takes as long as the update
// that follows it, so here they overlap: while the other groups apply step k - 1, the one that holds
// column k updates only that column, and finds step k from it. It catches up in the next round.
#pragma once

#include <manymat/core/divisor.hpp>
#include <manymat/small/tile.hpp>

#ifndef RUN_BYTES
#define RUN_BYTES 64
#endif
namespace manymat {

// With INVERTS it does the work of gauss_jordan, and otherwise that of factor.
template <bool PIVOTING, bool INVERTS, class Tile>
class Relay {
 public:
  MANYMAT_FN explicit Relay(Tile& a)
      : a_(a), rows_(a.rows), steps_(Team{}.template scratch<Array<Step, buffers>>()) {}

  MANYMAT_FN void run() {
    MANYMAT_ROLLED
    for (int k = 0, applied = 0; k <= Tile::order; k++) {
      const bool is_owner = k < Tile::order && team_.group() == int(unsigned(k) % Team::groups);
      const bool looks_ahead = platform::wave_any(is_owner);  // shuffles need the whole wave
      MANYMAT_ROLLED
      while (applied < k - looks_ahead) apply(applied++);
      if (looks_ahead) find(k, is_owner);
      team_.sync();
    }
    rows_.finish();
  }

 private:
  using Team = typename Tile::Team;
  using T = typename Tile::Value;
  using Column = typename Tile::Column;
  using Rows = decltype(Tile::rows);

  struct Step {
    T multipliers[Rows::count][Team::lanes];
    typename Rows::Numbering numbering;
  };
  static constexpr unsigned buffers = 3;  // one is written while the two before it are read

  const Team team_{};
  Tile& a_;
  Rows& rows_;
  Array<Step, buffers>& steps_;

  MANYMAT_FN Column multipliers(int k) const {
    Column l;
    rows_.registers([&](int r) { l[r] = steps_[k % buffers].multipliers[r][team_.lane()]; });
    return l;
  }

  MANYMAT_FN void subtract(int k, Column& x, const Column& l, T u) const {
    if constexpr (INVERTS)
      rows_.subtract_elsewhere(k, x, l, u);
    else
      rows_.subtract_below(k, x, l, u);
  }

  MANYMAT_FN void find(int k, bool is_owner) {
    Column x;
    with_constant<Tile::width>(unsigned(k) / Team::groups, [&](auto c) { x = a_.columns[c]; });
    if (k > 0) {
      const auto earlier = rows_.load(steps_[(k - 1) % buffers].numbering, k - 1);
      subtract(k - 1, x, multipliers(k - 1), rows_.entry(x, earlier));
    }
    const auto pivot = rows_.template take_pivot<PIVOTING>(k, x, is_owner && team_.lane() == 0);
    const auto divisor = pivot_divisor(rows_.entry(x, pivot));
    if (!is_owner) return;
    Step& step = steps_[k % buffers];
    rows_.save(step.numbering, k);
    rows_.registers([&](int r) { step.multipliers[r][team_.lane()] = x[r] / divisor; });
  }

  MANYMAT_FN void apply(int k) {
    const auto pivot = rows_.load(steps_[k % buffers].numbering, k);
    const Column l = multipliers(k);
    const int turn = unsigned(k) / Team::groups, owner = unsigned(k) % Team::groups;
    const int first_open = turn + (team_.group() <= owner);

    constexpr int run = RUN_BYTES / sizeof(T);
    unrolled<ceil_div(Tile::width, run)>([&](auto nth) {
      constexpr int first = nth.value * run;
      constexpr int count = first + run < Tile::width ? run : Tile::full_width - first;
      if (!INVERTS && first + count <= turn) return;
      // All lanes know which register holds the pivot row, so a branch takes the place of selects.
      T u[count];
      with_constant<Rows::count>(unsigned(pivot.lane) / Team::lanes, [&](auto r) {
        MANYMAT_UNROLL
        for (int i = 0; i < count; i++) u[i] = team_.from_lane(a_.columns[first + i][r], pivot.lane);
      });
      MANYMAT_UNROLL
      for (int i = 0; i < count; i++)
        subtract(k, a_.columns[first + i], l, INVERTS || first + i >= first_open ? u[i] : T{});
    });

    if (team_.group() != owner) return;
    with_constant<Tile::width>(turn, [&](auto c) {
      Column& x = a_.columns[c];
      rows_.registers([&](int r) {
        if constexpr (INVERTS)
          x[r] = rows_.is_row(r, k) ? constant<T>(1) : -l[r];
        else
          x[r] = rows_.is_below(r, k) ? l[r] : x[r];
      });
    });
  }
};

}  // namespace manymat
