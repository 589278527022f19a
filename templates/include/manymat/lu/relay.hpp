// Elimination on a tile so large that a multiprocessor holds only one, and has no other to work on
// while a pass's panel is factored. Each wave holds one long run, and they take turns to lead. The
// leader finds the pivots of its own columns, and the others follow one step behind it.
#pragma once

#include <manymat/core/divisor.hpp>
#include <manymat/lu/tile.hpp>

namespace manymat {

template <bool PIVOTING, Goal GOAL, class Tile>
class Relay {
 public:
  MANYMAT_FN explicit Relay(Tile& a)
      : a_(a), rows_(a.rows), shared_(Team{}.template scratch<Shared>()) {}

  MANYMAT_FN void eliminate() {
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
    rows_.registers(
        [&](int r) { rows_.tags[r] = shared_.steps[(N - 1) % 2].tags[r][team_.lane()]; });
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
      unsigned tags[Rows::count][Team::lanes];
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
    unsigned closest = 0, chosen = PIVOTING ? rows_.seeming_largest(x, closest) : rows_.in_place(k);
    if (__builtin_expect(platform::wave_any(rows_.is_too_close(closest)), false))
      chosen = rows_.first_largest(x);
    const auto divisor = pivot_divisor(rows_.take_pivot(k, chosen, x, team_.lane() == 0).value);
    const Row& u = pivot_row(k);

    auto& step = shared_.steps[k % 2];
    rows_.registers([&](int r) {
      step.tags[r][team_.lane()] = rows_.tags[r];
      const bool changes = inverts ? !rows_.is_row(r, k) : rows_.is_below(r, k);
      step.multipliers[r][team_.lane()] = l[r] = select(changes, x[r] / divisor, T{});
      x[r] = inverts ? select(changes, -l[r], constant<T>(1)) : select(changes, l[r], x[r]);
    });
    // A u of 0 keeps the leader's finished columns as they are, unless l is not finite.
    MANYMAT_UNROLL
    for (int c = 1; c < full_width; c++)
      subtract(k, a_.columns[c], l, keeps_all && open <= c && c < width ? T{} : u[c]);
    shift_in(x);
  }

  MANYMAT_FN void follow(int k) {
    const auto& step = shared_.steps[k % 2];
    Column l;
    rows_.registers([&](int r) {
      rows_.tags[r] = step.tags[r][team_.lane()];
      l[r] = step.multipliers[r][team_.lane()];
    });
    const Row& u = pivot_row(k);
    MANYMAT_UNROLL
    for (int c = 0; c < full_width; c++) subtract(k, a_.columns[c], l, u[c]);
  }
};

}  // namespace manymat
