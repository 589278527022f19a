// Work on each entry of a matrix of any size in memory, by a team or a crew.
#pragma once

#include <manymat/core/crew.hpp>
#include <manymat/core/view.hpp>

namespace manymat {

// Calls body(i, j) once for each entry of a.
template <class Team, class Matrix, class Body>
MANYMAT_FN void for_entries(const Team& team, const Matrix& a, Body body) {
  if (walks_down(a)) {
    for (int j = team.group(); j < a.columns; j += Team::groups)
      for (int i = team.lane(); i < a.rows; i += Team::lanes) body(i, j);
  } else {
    for (int i = team.group(); i < a.rows; i += Team::groups)
      for (int j = team.lane(); j < a.columns; j += Team::lanes) body(i, j);
  }
}

// a(i, j) = value(i, j), which may read that entry of a but no other.
template <class Team, class Matrix, class Value>
MANYMAT_FN void assign(const Team& team, const Matrix& a, Value value) {
  const bool down = walks_down(a);
  const int length = down ? a.rows : a.columns, lines = down ? a.columns : a.rows;
  if constexpr (!platform::is_gpu) {
    for (int line = 0; line < lines; line++) {
      if (down) {
        MANYMAT_INDEPENDENT
        for (int i = 0; i < length; i++) a(i, line) = value(i, line);
      } else {
        MANYMAT_INDEPENDENT
        for (int j = 0; j < length; j++) a(line, j) = value(line, j);
      }
    }
  } else {
    // A load cannot pass a store that it might alias, so loads are gathered ahead of the stores.
    // A lone line, such as a vector, is spread over the whole team.
    constexpr int batch = 4;
    const bool lone = lines == 1;
    const int step_along = lone ? Team::size : 0, step_across = lone ? 0 : Team::groups;
    MANYMAT_ROLLED
    for (int line = lone ? 0 : team.group(); line < lines; line += batch * Team::groups) {
      MANYMAT_ROLLED
      for (int along = lone ? team.rank() : team.lane(); along < length;
           along += lone ? batch * Team::size : Team::lanes) {
        const auto each = [&](auto body) {
          MANYMAT_UNROLL
          for (int nth = 0; nth < batch; nth++) {
            const int x = along + nth * step_along, y = line + nth * step_across;
            if (x < length && y < lines) body(nth, down ? x : y, down ? y : x);
          }
        };
        typename Matrix::Value values[batch];
        each([&](int nth, int i, int j) { values[nth] = value(i, j); });
        each([&](int nth, int i, int j) { a(i, j) = values[nth]; });
      }
    }
  }
}

// A phase with a task(i, j, height, width) for each piece of a, of HEIGHT x WIDTH or less.
template <int HEIGHT, int WIDTH, class Team, class Matrix, class Task>
MANYMAT_FN void share_pieces(Crew<Team>& crew, const Matrix& a, Task task) {
  const int across = ceil_div(a.columns, WIDTH);
  crew.share(ceil_div(a.rows, HEIGHT) * across, [&](int piece) {
    const int i = piece / across * HEIGHT, j = piece % across * WIDTH;
    task(i, j, min_of(HEIGHT, a.rows - i), min_of(WIDTH, a.columns - j));
  });
}

template <class Team, class Matrix, class Value>
MANYMAT_FN void assign(Crew<Team>& crew, const Matrix& a, Value value) {
  share_pieces<128, 128>(crew, a, [&](int top, int left, int height, int width) {
    assign(crew.team, a.block(top, left, height, width),
           [&](int i, int j) { return value(top + i, left + j); });
  });
}

template <class Workers, class From, class To>
MANYMAT_FN void copy(Workers& workers, const From& from, const To& to) {
  assign(workers, to, [&](int i, int j) { return from(i, j); });
}

template <class Workers, class Matrix>
MANYMAT_FN void fill(Workers& workers, const Matrix& a, typename Matrix::Value value) {
  assign(workers, a, [&](int, int) { return value; });
}

// Has one thread of the crew write a scalar result.
template <class Team, class Result, class Value>
MANYMAT_FN void report(Crew<Team>& crew, const Result& result, Value value) {
  crew.once([&] {
    if (crew.team.leads()) *result = value;
  });
}

}  // namespace manymat
