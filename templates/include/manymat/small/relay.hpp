// Elimination on a tile that spans many waves, each of which holds a run of neighbouring columns.
// They take turns to lead. The leader finds the pivots of its own columns, and the others follow
// one step behind it, so that each search for a pivot overlaps the update from the one before.
#pragma once

#include <manymat/core/divisor.hpp>
#include <manymat/small/tile.hpp>

namespace manymat {

// What an elimination must leave in the tile.
enum class Goal {
  factors,  // L and U
  upper,    // U; and where that is not finite, no more than a sign of it on the diagonal
  inverse,  // as gauss_jordan does
};

template <bool PIVOTING, Goal GOAL, class Tile>
class Relay {
 public:
  MANYMAT_FN explicit Relay(Tile& a)
      : a_(a), rows_(a.rows), shared_(Team{}.template scratch<Shared>()) {}

  MANYMAT_FN void run() {
    MANYMAT_ROLLED
    for (int first = 0; first < N; first += width) {
      const int end = min_of(first + width, N);
      // The vote changes nothing, but tells the compiler that the wave stays together.
      if (platform::wave_any(a_.number(0) == first)) {
        MANYMAT_ROLLED
        for (int k = first; k < end; k++) {
          lead(k, first + width - k);
          platform::meet_block();
        }
        MANYMAT_ROLLED
        for (int k = end; k < first + width; k++) shift_in(Column(a_.columns[0]));
        platform::meet_block();
      } else {
        const bool is_finished = platform::wave_any(!inverts && a_.number(0) < first);
        platform::meet_block();
        MANYMAT_ROLLED
        for (int k = first; k < end; k++) {
          if (!is_finished) follow(k);
          platform::meet_block();
        }
      }
    }
    rows_.load(shared_.steps[(N - 1) % 2].numbering);
    rows_.finish();
  }

 private:
  using Team = typename Tile::Team;
  using T = typename Tile::Value;
  using Column = typename Tile::Column;
  using Rows = decltype(Tile::rows);
  static constexpr bool inverts = GOAL == Goal::inverse, keeps_all = GOAL == Goal::factors;
  static constexpr int N = Tile::order, width = Tile::width, full_width = Tile::full_width;

  struct alignas(16) alignas(T) Row : Array<T, full_width> {};
  struct Shared {
    struct {
      T multipliers[Rows::count][Team::lanes];
      typename Rows::Numbering numbering;
    } steps[2];
    Row pivot_rows[Team::groups];
  };

  const Team team_{};
  Tile& a_;
  Rows& rows_;
  Shared& shared_;

  // This group's part of row k. Shuffles would first have to select among each lane's rows.
  MANYMAT_FN const Row& pivot_row(int k) const {
    Row& row = shared_.pivot_rows[team_.group()];
    rows_.registers([&](int r) {
      if (!rows_.is_row(r, k)) return;
      MANYMAT_UNROLL
      for (int c = 0; c < full_width; c++) row[c] = a_.columns[c][r];
    });
    platform::sync_wave();
    return row;
  }

  // Rows that must not change have a multiplier of 0, which is enough unless u is infinite.
  MANYMAT_FN void subtract(int k, Column& x, const Column& l, T u) const {
    if constexpr (keeps_all)
      rows_.subtract_below(k, x, l, u);
    else
      rows_.registers([&](int r) { x[r] = minus_product(x[r], l[r], u); });
  }

  MANYMAT_FN void shift_in(const Column& last) {
    MANYMAT_UNROLL
    for (int c = 1; c < width; c++) a_.columns[c - 1] = a_.columns[c];
    a_.columns[width - 1] = last;
  }

  // The leader's columns rotate, so that column k is the first of its `open` unfinished ones.
  MANYMAT_FN void lead(int k, int open) {
    Column x = a_.columns[0], l;
    const auto pivot = rows_.template take_pivot<PIVOTING>(k, x, team_.lane() == 0);
    const auto divisor = pivot_divisor(rows_.entry(x, pivot));
    const Row& u = pivot_row(k);

    auto& step = shared_.steps[k % 2];
    rows_.save(step.numbering);
    rows_.registers([&](int r) {
      const bool changes = inverts ? !rows_.is_row(r, k) : rows_.is_below(r, k);
      step.multipliers[r][team_.lane()] = l[r] = select(changes, x[r] / divisor, T{});
      x[r] = inverts ? select(changes, -l[r], constant<T>(1)) : select(changes, l[r], x[r]);
    });
    MANYMAT_UNROLL
    for (int c = 1; c < full_width; c++)
      subtract(k, a_.columns[c], l, keeps_all && open <= c && c < width ? T{} : u[c]);
    shift_in(x);
  }

  MANYMAT_FN void follow(int k) {
    const auto& step = shared_.steps[k % 2];
    rows_.load(step.numbering);
    Column l;
    rows_.registers([&](int r) { l[r] = step.multipliers[r][team_.lane()]; });
    const Row& u = pivot_row(k);
    MANYMAT_UNROLL
    for (int c = 0; c < full_width; c++) subtract(k, a_.columns[c], l, u[c]);
  }
};

// y = inv(U) y, by the same turns in reverse. It takes y from the last group that has columns, and
// leaves it in the first.
template <class Tile, class Divisors>
MANYMAT_FN void substitute_in_relay(const Tile& a, const Divisors& diagonal,
                                    typename Tile::Column& y) {
  const typename Tile::Team team;
  const auto& rows = a.rows;
  auto& passed = team.template scratch<Array<typename Tile::Column, 32>>()[team.lane()];
  constexpr int last = (Tile::order - 1) / Tile::width * Tile::width;
  MANYMAT_ROLLED
  for (int first = last; first >= 0; first -= Tile::width) {
    if (platform::wave_any(a.number(0) == first)) {
      if (first < last) y = passed;
      MANYMAT_UNROLL
      for (int c = Tile::width - 1; c >= 0; c--) {
        const int k = first + c;
        if (last + c >= Tile::order && k >= Tile::order) continue;
        rows.subtract_above(k, y, a.columns[c], rows.entry(y, rows.row(k)) / diagonal[k]);
      }
      passed = y;
    }
    team.sync();
  }
  rows.each([&](int r) { y[r] = y[r] / diagonal[rows.number(r)]; });
}

}  // namespace manymat
