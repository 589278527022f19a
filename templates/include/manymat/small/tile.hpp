// A square matrix in registers. Lane l of group g holds rows l, l + lanes, ... of columns
// g, g + groups, ..., so a step of elimination moves only a column across the groups and a row
// across the lanes, and the work stays even as the matrix shrinks. Past order 64, where a group is
// a whole wave, it holds a run of neighbouring columns instead: see relay.hpp.
//
// `k`, `i` and `j` number the rows and columns of the matrix; `r` and `c` number a thread's
// registers, and are compile-time constants wherever they index them.
//
// SoloRows and TeamRows keep track of row exchanges, behind one interface:
//   origin(r), number(r)      the row that register r was loaded with, and that row's number now
//   is_row, is_below          where that is, relative to row k
//   each, registers           call body(r) for this thread's rows, without or with the padding
//   entry(column, row)        that row's entry, in every lane
//   subtract_below, _above, _elsewhere
//                             x -= l u, in the rows so placed relative to row k
//   choose_pivot(k, ...)      picks the pivot of a column, makes it row k, and records both
//   finish(), replay(pivots)  end a factorization, or take over a stored one's exchanges
//   row, diagonal, exchanged  the record of step k, after that
//   divisors(diagonal)        a table of Divisors that every thread can read
//   read_original, write_original, write_to_original_columns
//                             apply the exchanges on the way in, or undo them on the way out
#pragma once

#include <manymat/core/diagnosis.hpp>
#include <manymat/small/solo_rows.hpp>
#include <manymat/small/strips.hpp>
#include <manymat/small/team_rows.hpp>

namespace manymat {

template <class T, int N, class Team>
using Rows = Conditional<Team::size == 1, SoloRows<T, N>, TeamRows<T, N, Team>>;

enum class Direction { forward, backward };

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

// Where a sweep over the columns stands.
template <int EDGE, int END>
struct WindowStep {
  static constexpr int c = EDGE;  // the register that holds column k, in one group
  int k;
  int ahead;  // in this thread's group, register c holds column k + ahead
  int turn;

  // In a forward sweep: whether a register after c holds a column that is still to come.
  MANYMAT_FN bool is_open(int later) const { return later >= END || later < END - turn; }
};
// For a column that has a register of its own.
struct SoloStep {
  int k, c;
  static constexpr int ahead = 0;
  MANYMAT_FN bool is_open(int) const { return true; }
};

// EXTRA further register columns take part in row operations, for right-hand sides.
template <class T, int N, class Threads, int EXTRA = 0>
class Tile {
 public:
  using Team = Threads;
  using Value = T;
  using Column = typename Rows<T, N, Team>::Column;
  static constexpr int order = N, width = ceil_div(N, Team::groups), full_width = width + EXTRA;
  // For sweep(): as many as compile in about a second. Each doubling gains 5 to 10 percent.
  static constexpr int windows = Traits<T>::is_complex || N > 64         ? 4
                                 : width * ceil_div(N, Team::lanes) > 64 ? 6
                                                                         : 8;
  static constexpr bool relays = N > 64 && Team::lanes == platform::wave_size&& Team::groups > 1;

  Rows<T, N, Team> rows;
  Array<Column, full_width> columns;

  template <class Matrix>
  MANYMAT_FN Tile(const Team& team, const Matrix& a) : rows(team), team_(team) {
    MANYMAT_UNROLL
    for (int c = 0; c < width; c++) columns[c] = {};
    read_strips(team, a, [&](const auto& strip) {
      each_entry([&](int r, int c) {
        if (strip.has(rows.origin(r))) columns[c][r] = strip(rows.origin(r), number(c));
      });
    });
  }

  template <class Matrix>
  MANYMAT_FN void store(const Matrix& a) const {
    write_strips(team_, a, [&](const auto& strip) {
      each_entry([&](int r, int c) {
        if (strip.has(rows.number(r))) strip(rows.number(r), number(c)) = columns[c][r];
      });
    });
  }

  MANYMAT_FN int number(int c) const {
    return relays ? team_.group() * width + c : c * Team::groups + team_.group();
  }

  // Calls body(step, column) in every thread, for column k = 0, 1, ... or the reverse.
  //
  // Registers cannot be indexed at run time, yet a copy of the body for each would take many
  // seconds to compile. So there is one copy for each of WINDOWS runs of registers. A window
  // rotates, to bring each column to its edge, and ends as it began.
  template <Direction DIRECTION, int WINDOWS, class Body>
  MANYMAT_FN void sweep(Body body) {
    constexpr bool forward = DIRECTION == Direction::forward;
    if constexpr (Team::size == 1) {
      unrolled<N>([&](auto nth) {
        const int k = forward ? nth : N - 1 - nth;
        body(SoloStep{k, k}, Column(columns[k]));
      });
    } else if constexpr (relays) {
      MANYMAT_ROLLED
      for (int nth_group = 0; nth_group < Team::groups; nth_group++) {
        unrolled<width>([&](auto nth) {
          constexpr int c = forward ? nth.value : width - 1 - nth.value;
          const int g = forward ? nth_group : Team::groups - 1 - nth_group, k = g * width + c;
          if (k < N) body(SoloStep{k, c}, team_.from_group(columns[c], g, mailbox_ ^= 1));
        });
      }
    } else {
      constexpr int window = ceil_div(width, WINDOWS), count = ceil_div(width, window);
      unrolled<count>([&](auto nth) {
        constexpr int first = (forward ? nth.value : count - 1 - nth.value) * window;
        sweep_window<forward, first, min_of(first + window, width)>(body);
      });
    }
  }

  MANYMAT_FN T diagonal(int k) const { return rows.diagonal(k); }
  MANYMAT_FN Diagnosis<T> diagnosis() const {
    return diagnose<T>(team_, N, [&](int k) { return diagonal(k); });
  }

 private:
  Team team_;
  int mailbox_ = 0;

  static MANYMAT_CONSTEXPR int groups_with(int c) {
    return N % Team::groups == 0 ? Team::groups : min_of(Team::groups, N - c * Team::groups);
  }
  MANYMAT_FN bool exists(int c) const {
    return (!relays && groups_with(c) == Team::groups) || number(c) < N;
  }

  template <class Body>
  MANYMAT_FN void each_entry(Body body) const {
    MANYMAT_UNROLL
    for (int c = 0; c < width; c++)
      if (exists(c)) rows.each([&](int r) { body(r, c); });
  }

  template <bool FORWARD, int FIRST, int END, class Body>
  MANYMAT_FN void sweep_window(Body& body) {
    constexpr int edge = FORWARD ? FIRST : END - 1, sign = FORWARD ? 1 : -1;
    const auto visit = [&](int turn, int nth_group) {
      const int c = edge + sign * turn, g = FORWARD ? nth_group : groups_with(c) - 1 - nth_group;
      const WindowStep<edge, END> step = {c * Team::groups + g, team_.group() - g, turn};
      body(step, team_.from_group(columns[edge], g, mailbox_ ^= 1));
    };
    // With one window, a last visit of its own can write each result straight to its rotated place.
    constexpr bool last_apart = END - FIRST == width || Team::groups == 1;
    MANYMAT_ROLLED
    for (int turn = 0; turn < END - FIRST; turn++) {
      const int groups = groups_with(edge + sign * turn);
      if constexpr (Team::groups > 1) {
        MANYMAT_ROLLED
        for (int nth_group = 0; nth_group < groups - last_apart; nth_group++)
          visit(turn, nth_group);
      }
      if constexpr (last_apart) visit(turn, groups - 1);
      const Column passed = columns[edge];
      MANYMAT_UNROLL
      for (int i = 0; i < END - FIRST - 1; i++)
        columns[edge + sign * i] = columns[edge + sign * (i + 1)];
      columns[FORWARD ? END - 1 : FIRST] = passed;
    }
  }
};

// The tile for the matrix behind a view.
template <class Team, class Matrix, int EXTRA = 0>
using TileFor = Tile<typename Matrix::Value, Matrix::fixed_rows, Team, EXTRA>;

}  // namespace manymat
