// Work on each entry of a matrix of any size in memory, by a team or a crew.
#pragma once

#include <manymat/core/crew.hpp>
#include <manymat/core/view.hpp>

namespace manymat {

// to(i, j) = function(i, j, from(i, j)). The two may be the same matrix.
template <class Team, class From, class T, class Function>
MANYMAT_FN void transform(const Team& team, const From& from, const View<T>& to,
                          Function function) {
  // Work goes down the columns of these.
  const bool down = walks_down(to);
  const auto source = transposed_if(!down, from.block(0, 0, to.rows, to.columns));
  const auto sink = transposed_if(!down, to);
  const auto result = [&](int i, int j, T x) { return function(down ? i : j, down ? j : i, x); };
  if constexpr (!platform::is_gpu) {
    for (int j = 0; j < sink.columns; j++) {
      MANYMAT_INDEPENDENT
      for (int i = 0; i < sink.rows; i++) sink(i, j) = result(i, j, source(i, j));
    }
  } else {
    // A load cannot pass a store that it might alias, so a thread loads a batch before it stores:
    // from several columns, or from further down a lone one, which the whole team then shares.
    constexpr int batch = 4;
    const bool lone = sink.columns == 1;
    const int di = lone ? Team::size : 0, dj = lone ? 0 : Team::groups;
    const int64 source_step = di * source.row_stride + dj * source.column_stride;
    const int64 sink_step = di * sink.row_stride + dj * sink.column_stride;
    MANYMAT_ROLLED
    for (int j = lone ? 0 : team.group(); j < sink.columns; j += batch * Team::groups) {
      MANYMAT_ROLLED
      for (int i = lone ? team.rank() : team.lane(); i < sink.rows;
           i += lone ? batch * di : Team::lanes) {
        const int left = lone ? sink.rows - i : sink.columns - j;
        T values[batch];
        MANYMAT_UNROLL
        for (int n = 0; n < batch; n++)
          if (n * (di + dj) < left)
            values[n] = result(i + n * di, j + n * dj, (&source(i, j))[n * source_step]);
        MANYMAT_UNROLL
        for (int n = 0; n < batch; n++)
          if (n * (di + dj) < left) (&sink(i, j))[n * sink_step] = values[n];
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

template <class Team, class From, class T, class Function>
MANYMAT_FN void transform(Crew<Team>& crew, const From& from, const View<T>& to,
                          Function function) {
  share_pieces<128, 128>(crew, to, [&](int top, int left, int height, int width) {
    transform(crew.team, from.block(top, left, height, width), to.block(top, left, height, width),
              [&](int i, int j, T x) { return function(top + i, left + j, x); });
  });
}

template <class Workers, class From, class T>
MANYMAT_FN void copy(Workers& workers, const From& from, const View<T>& to) {
  transform(workers, from, to, [](int, int, T x) { return x; });
}

template <class Workers, class From, class T>
MANYMAT_FN void copy_or_nan(Workers& workers, const From& from, const View<T>& to, bool is_nan) {
  transform(workers, from, to, [&](int, int, T x) { return is_nan ? not_a_number<T>() : x; });
}

template <class Workers, class T>
MANYMAT_FN void fill(Workers& workers, const View<T>& a, T value) {
  transform(workers, a, a, [&](int, int, T) { return value; });
}

// Has one thread of the crew write a scalar result.
template <class Team, class Result, class Value>
MANYMAT_FN void report(Crew<Team>& crew, const Result& result, Value value) {
  crew.once([&] {
    if (crew.team.leads()) *result = value;
  });
}

}  // namespace manymat
