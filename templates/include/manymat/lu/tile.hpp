// A square Matrix under elimination, with the record of its row exchanges. Its groups hold short
// runs of columns in turn, so the work stays even as the trailing matrix shrinks.
//
// SoloRows and TeamRows keep track of row exchanges, behind one interface:
//   origin(r), number(r)      the row that register r was loaded with, and that row's number now
//   each(body)                calls body(r) for this thread's rows
//   entry(column, row)        that row's entry, in every lane
//   subtract_below, _above    x -= l u, in the rows so placed relative to row k
//   replay(pivots)            takes over a stored factorization's exchanges
//   row, diagonal, exchanged, origin_of
//                             the record of step k, after that or after an elimination
//   divisors(diagonal)        a table of Divisors that every thread can read
//   read_original, write_original, write_to_original_columns
//                             apply the exchanges on the way in, or undo them on the way out
#pragma once

#include <manymat/core/diagnosis.hpp>
#include <manymat/lu/solo_rows.hpp>
#include <manymat/lu/team_rows.hpp>
#include <manymat/matrix/registers.hpp>
#include <manymat/matrix/strips.hpp>

namespace manymat {

template <class T, int N, class Team>
using Rows = Conditional<Team::size == 1, SoloRows<T, N>, TeamRows<T, N, Team>>;

// What an elimination must leave in the tile.
enum class Goal {
  factors,  // L and U
  upper,    // only U. If that is not finite, its diagonal shows so, and the rest is unspecified
  inverse,  // as gauss_jordan does
};

// body(0), ..., body(N - 1). Only a lone thread indexes its registers by the step.
template <class Team, int N, class Body>
MANYMAT_FN void each_step(Body body) {
  if constexpr (Team::size == 1) {
    unrolled<N>(body);
  } else {
    MANYMAT_ROLLED
    for (int step = 0; step < N; step++) body(step);
  }
}

template <class T, int N, class Team, int EXTRA>
struct TileLayout {
  // Whether it is eliminated as in relay.hpp, or else, by a team, as in passes.hpp.
  static constexpr bool relays = (N * N * sizeof(T) > (sizeof(T) < 16 ? 64 : 36) * 1024) &&
                                 (Team::lanes == platform::wave_size) && (Team::groups > 1);
  static constexpr int short_run = Team::size == 1 ? 1 : sizeof(T) < 16 ? 4 : 2;
  static constexpr int run = relays ? ceil_div(N, Team::groups) : short_run;
  template <int COLUMNS>
  using With = Matrix<T, N, COLUMNS, Team, Form::exact, run>;

  // A slot is the registers of one run. The last may be short, unless filling it up costs little:
  // alike slots take fewer registers, and let passes.hpp rotate them.
  static constexpr bool fills_up = Team::groups == 1 && (run - N % run) * 16 <= N;
  static constexpr int width = With < fills_up ? ceil_div(N, run) * run : N > ::width;
  using Registers = With<(width + EXTRA) / run * run * Team::groups + (width + EXTRA) % run>;
};

// Every group has EXTRA more register columns, for right-hand sides that take part in row
// operations.
template <class T, int N, class Threads, int EXTRA = 0>
class Tile : TileLayout<T, N, Threads, EXTRA>::Registers {
  using Layout = TileLayout<T, N, Threads, EXTRA>;
  using Base = typename Layout::Registers;

 public:
  using Team = Threads;
  using Value = T;
  using Column = typename Base::Column;
  using Base::columns, Base::number;
  static constexpr bool relays = Layout::relays;
  static constexpr int order = N, run = Base::run, round = Base::round;
  static constexpr int width = Layout::width, slots = ceil_div(width, run);
  static constexpr int full_width = Base::width, panel_width = run + EXTRA;
  using Panel = Array<Column, panel_width>;  // a copy of a run, and of the extra columns

  Rows<T, N, Team> rows;

  template <class A>
  MANYMAT_FN Tile(const Team& team, const A& a) : rows(team), team_(team) {
    MANYMAT_UNROLL
    for (int c = 0; c < width; c++) columns[c] = {};
    read_strips(team, a, [&](const auto& strip) {
      each_entry([&](int r, int c) {
        if (strip.has(rows.origin(r))) columns[c][r] = strip(rows.origin(r), number(c));
      });
    });
  }

  template <class A>
  MANYMAT_FN void store(const A& a) const {
    write_strips(team_, a, [&](const auto& strip) {
      each_entry([&](int r, int c) {
        if (strip.has(rows.number(r))) strip(rows.number(r), number(c)) = columns[c][r];
      });
    });
  }

  // body(r, c). It goes by rows, since another row's store might alias and so prevent vector
  // stores.
  template <class Body>
  MANYMAT_FN void each_entry(Body body) const {
    rows.each([&](int r) {
      MANYMAT_UNROLL
      for (int c = 0; c < width; c++)
        if (exists(c)) body(r, c);
    });
  }

  static MANYMAT_CONSTEXPR bool has(int slot, int j) { return slot * run + j < width; }

  // ---- For a team. A run goes by the number of its `first` column.

  static MANYMAT_FN bool is_column(int first, int j) { return j <= (N - 1) % run || first + j < N; }
  static MANYMAT_FN int holder(int first) { return unsigned(first) / run % Team::groups; }
  MANYMAT_FN bool holds(int first) const { return team_.group() == holder(first); }
  // Work on a run may take shuffles, so the other groups of its holder's wave run along.
  MANYMAT_FN bool is_held_in_wave(int first) const {
    return Team::size <= 32 || platform::wave_any(holds(first));
  }
  MANYMAT_FN int first_slot_after(int first) const {
    return unsigned(first) / round + (team_.group() <= holder(first));
  }

  // Groups that do not hold the run get another.
  MANYMAT_FN Panel panel(int first) const {
    Panel x;
    at_slot(unsigned(first) / round, [&](auto slot) {
      MANYMAT_UNROLL
      for (int j = 0; j < run; j++) x[j] = has(slot, j) ? columns[slot * run + j] : Column{};
    });
    MANYMAT_UNROLL
    for (int e = 0; e < EXTRA; e++) x[run + e] = columns[width + e];
    return x;
  }
  MANYMAT_FN void set_run(int first, const Panel& x) {
    at_slot(unsigned(first) / round, [&](auto slot) {
      MANYMAT_UNROLL
      for (int j = 0; j < run; j++)
        if (has(slot, j)) columns[slot * run + j] = x[j];
    });
  }
  MANYMAT_FN void set_extra(const Panel& x) {
    MANYMAT_UNROLL
    for (int e = 0; e < EXTRA; e++) columns[width + e] = x[run + e];
  }
  // Drops the first run, and makes x the last.
  MANYMAT_FN void shift_in(const Panel& x) {
    MANYMAT_UNROLL
    for (int c = 0; c < width; c++)
      columns[c] = c + run < width ? columns[c + run] : x[c + run - width];
  }
  // Gives every group the holder's panel and row numbers.
  MANYMAT_FN void hand_round(int first, Panel& x) {
    struct Parcel {
      Panel panel;
      decltype(rows.tags) tags;
    };
    const Parcel parcel = team_.from_group(Parcel{x, rows.tags}, holder(first));
    x = parcel.panel;
    rows.tags = parcel.tags;
  }

  // body(slot) for the slots from `least` on. One branch leaves out all before it.
  template <int SLOT = slots - 1, class Body>
  static MANYMAT_FN void each_slot_from(int least, Body body) {
    if (SLOT < least) return;
    body(Constant<SLOT>{});
    if constexpr (SLOT > 0) each_slot_from<SLOT - 1>(least, body);
  }

  // body(first) for each run. Up to three, a copy for each is a sixth faster.
  template <Direction DIRECTION, class Body>
  static MANYMAT_FN void each_run(Body body) {
    constexpr int runs = ceil_div(N, run), last = (runs - 1) * run;
    const auto visit = [&](int done) {
      body(DIRECTION == Direction::forward ? done : last - done);
    };
    if constexpr (runs <= 3 && !relays) {
      unrolled<runs>([&](int nth) { visit(nth * run); });
    } else {
      MANYMAT_ROLLED
      for (int done = 0; done < N; done += run) visit(done);
    }
  }
  // body(j) for the columns first + j of a run.
  template <Direction DIRECTION, class Body>
  static MANYMAT_FN void each_in_run(int first, Body body) {
    unrolled<run>([&](auto nth) {
      constexpr int j = DIRECTION == Direction::forward ? nth.value : run - 1 - nth.value;
      if (is_column(first, j)) body(Constant<j>{});
    });
  }

  // Calls body(k, column) in every thread, for column k = 0, 1, ... or the reverse.
  template <Direction DIRECTION, class Body>
  MANYMAT_FN void sweep(Body body) {
    if constexpr (Team::size == 1) {
      unrolled<N>([&](auto nth) {
        const int k = DIRECTION == Direction::forward ? nth : N - 1 - nth;
        body(k, Column(columns[k]));
      });
    } else {
      each_run<DIRECTION>([&](int first) {
        Panel x = panel(first);
        if constexpr (!relays) hand_round(first, x);  // a relay's run is too long for one parcel
        each_in_run<DIRECTION>(first, [&](auto j) {
          body(first + j, relays ? team_.from_group(x[j], holder(first)) : x[j]);
        });
      });
    }
  }

  MANYMAT_FN T diagonal(int k) const { return rows.diagonal(k); }
  MANYMAT_FN Diagnosis<T> diagnosis() const {
    return diagnose<T>(team_, N, [&](int k) { return diagonal(k); });
  }

 private:
  Team team_;

  MANYMAT_FN bool exists(int c) const { return c < N / round * run || number(c) < N; }

  // Registers cannot be indexed at run time, so this branches to a copy of the body for each slot.
  template <int FIRST = 0, int END = slots, class Body>
  static MANYMAT_FN void at_slot(int slot, Body body) {
    constexpr int middle = (FIRST + END) / 2;
    if constexpr (END - FIRST == 1) {
      body(Constant<FIRST>{});
      platform::keep_apart<FIRST>();
    } else if (slot < middle) {
      at_slot<FIRST, middle>(slot, body);
    } else {
      at_slot<middle, END>(slot, body);
    }
  }
};

// The tile for the matrix behind a view.
template <class Team, class A, int EXTRA = 0>
using TileFor = Tile<typename A::Value, A::fixed_rows, Team, EXTRA>;

}  // namespace manymat
