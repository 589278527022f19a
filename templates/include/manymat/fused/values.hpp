// The values of a fused function: see fused.hpp. The whole team calls these.
#pragma once

#include <manymat/matrix.hpp>

// A lazy value, from an expression in `at`.
#define MANYMAT_LAZY(...) \
  [&]([[maybe_unused]] At at) __attribute__((always_inline)) { return __VA_ARGS__; }

namespace manymat::fused {

// Entry (i, j). A team that holds it has it in register (r, c) of the thread that asks.
struct At {
  int i = 0, j = 0, r = 0, c = 0;
};
// Entry e of a value with N columns, counting row by row.
template <int N>
MANYMAT_FN At nth(int e) {
  return {e / N, e % N};
}

template <class Value>
using EntryOf = Mutable<decltype((*static_cast<const Value*>(nullptr))(At{}))>;

// ---- Held

// The lanes that give each of so many threads the fewest entries, and then the squarest tile.
MANYMAT_CONSTEXPR int lanes_for(int m, int n, int threads) {
  int best = 1, least = 0x7fffffff;
  for (int lanes = 1; lanes <= 32 && threads % lanes == 0; lanes *= 2) {
    const int height = ceil_div(m, lanes), width = ceil_div(n, threads / lanes);
    if (const int cost = height * width + height + width; cost < least) best = lanes, least = cost;
  }
  return best;
}
// Every thread has a number for itself.
template <class Threads, int M, int N, int LANES = lanes_for(M, N, Threads::size)>
using Holder = Conditional<Threads::size == 1 || M * N == 1, Solo,
                           Team<LANES, Threads::size / LANES, Threads::block>>;

template <class T, int M, int N, class Team>
struct Held {
  static constexpr int fixed_rows = M, fixed_columns = N;
  Matrix<T, M, N, Team> matrix;

  MANYMAT_FN T operator()(At at) const {
    if constexpr (M * N == 1)
      return matrix.columns[0][0];
    else
      return Team::size == 1 ? matrix.columns[at.j][at.i] : matrix.columns[at.c][at.r];
  }
  // Registers beyond the edges repeat the last row or column.
  MANYMAT_FN At place(int r, int c) const {
    return {min_of(matrix.rows.number(r), M - 1), min_of(matrix.number(c), N - 1), r, c};
  }
};

// A CPU's compiler would take seconds to unroll a large value's loops, for no gain.
template <class T, int M, int N, class Team, class Body>
MANYMAT_FN void each_register(const Held<T, M, N, Team>& value, Body body) {
  if constexpr (platform::is_gpu || M * N <= 64) {
    value.matrix.each(body);
  } else {
    MANYMAT_COMPACT
    for (int c = 0; c < N; c++) {
      MANYMAT_COMPACT
      for (int r = 0; r < M; r++) body(r, c);
    }
  }
}

template <int M, int N, class Team, class Value>
MANYMAT_FN auto held(const Team&, const Value& value) {
  Held<EntryOf<Value>, M, N, Holder<Team, M, N>> found;
  each_register(found,
                [&](int r, int c) { found.matrix.columns[c][r] = value(found.place(r, c)); });
  return found;
}

// write(i, j, x) once for each entry.
template <class Team, class T, int M, int N, class Holders, class Write>
MANYMAT_FN void each_entry(const Team& team, const Held<T, M, N, Holders>& value, Write write) {
  if constexpr (!platform::is_gpu)
    each_register(value, [&](int i, int j) { write(i, j, value.matrix(i, j)); });
  else if (Holders::size == Team::size || team.leads())
    value.matrix.store(write);
}

// A loop's next state, for the problems that go on.
template <class Condition, class State>
MANYMAT_FN void advance(Condition goes_on, State& state, const State& next) {
  auto& x = state.matrix.columns;
  each_register(
      state, [&](int r, int c) { x[c][r] = select(goes_on, next.matrix.columns[c][r], x[c][r]); });
}

// ---- Kept

template <class Cells>
struct Kept {
  static constexpr int fixed_rows = Cells::fixed_rows, fixed_columns = Cells::fixed_columns;
  Cells cells;

  MANYMAT_FN typename Cells::Value operator()(At at) const { return cells(at.i, at.j); }
};

// An operand, where it lies.
template <class Cells>
MANYMAT_FN Kept<Cells> in_place(const Cells& cells) {
  return {cells};
}
template <class T, int M, int N>
struct ByRows {
  static constexpr int fixed_rows = M, fixed_columns = N;
  T entries[M * N];

  MANYMAT_FN T operator()(At at) const { return entries[at.i * N + at.j]; }
};
// An input. A lone thread reads it only once.
template <class Team, class Cells>
MANYMAT_FN auto given(const Team& team, const Cells& cells) {
  constexpr int M = Cells::fixed_rows, N = Cells::fixed_columns;
  using T = typename Cells::Value;
  if constexpr (Team::size > 1) {
    return in_place(cells);
  } else if constexpr (pack_width<T> > 1 && M * N >= 16) {
    ByRows<T, M, N> found;
    cells.copy_to(found.entries);
    return found;
  } else {
    return held<M, N>(team, in_place(cells));
  }
}

// An input's transpose, which a call can take without a copy.
template <class Cells>
MANYMAT_FN auto turned(const Kept<Cells>& input) {
  return in_place(input.cells.transposed());
}
template <class Value>
MANYMAT_FN auto turned(const Value& input) {
  return MANYMAT_LAZY(input({at.j, at.i}));
}

// Room for kept values, in shared memory. A lone thread needs none.
template <class Team, class R, int SIZE>
struct Near {
  struct alignas(16) Room : Array<R, SIZE> {};
};
// Room for what is too large for that: on a GPU, a workspace. A team that has no problem of its
// own gets one with a step of 0.
template <class R>
struct Far {
  R* first;
  int64 step;
};
template <class R, int SIZE, class Team, class Workspace>
MANYMAT_FN Far<R> far_room(const Team& team, const Workspace& workspace) {
  if constexpr (platform::is_gpu)
    return {workspace.data, workspace.row_stride};
  else
    return {team.template scratch<Array<R, SIZE>>().items, 1};
}

// START counts real numbers, and STRIDE entries.
template <class T, int M, int N, int START, int STRIDE, class Team, class R, int SIZE>
MANYMAT_FN auto cells(Near<Team, R, SIZE>) {
  if constexpr (Team::size == 1) {
    return Held<T, M, N, Solo>{};
  } else {
    R* const first = Team{}.template spread_scratch<typename Near<Team, R, SIZE>::Room>().items;
    return in_place(row_major<M, N>(reinterpret_cast<T*>(first + START), STRIDE));
  }
}
template <class T, int M, int N, int START, int STRIDE, class R>
MANYMAT_FN auto cells(Far<R> room) {
  T* const first = reinterpret_cast<T*>(room.first + START * room.step);
  return in_place(View<T, M, N>{first, M, N, STRIDE * room.step, room.step});
}

template <class Cells, class T>
MANYMAT_FN void write(Kept<Cells>& to, int i, int j, T x) {
  to.cells(i, j) = x;
}
template <class T, int M, int N>
MANYMAT_FN void write(Held<T, M, N, Solo>& to, int i, int j, T x) {
  to.matrix(i, j) = x;
}

// The value may be made from what the cells hold now.
template <class Team, class Target, class Value>
MANYMAT_FN Target kept(const Team& team, Target to, const Value& value) {
  const auto found = held<Target::fixed_rows, Target::fixed_columns>(team, value);
  team.sync();
  each_entry(team, found, [&](int i, int j, auto x) { write(to, i, j, x); });
  team.sync();
  return to;
}
template <class Team, class T, int M, int N, class Value>
MANYMAT_FN auto kept(const Team& team, const Held<T, M, N, Solo>&, const Value& value) {
  return held<M, N>(team, value);
}

// For one that is too large for the registers, and does not depend on what the cells hold now.
template <class Team, class Target, class Value>
MANYMAT_FN Target streamed(const Team& team, Target to, const Value& value) {
  team.sync();
  MANYMAT_ROLLED
  for (int e = team.rank(); e < Target::fixed_rows * Target::fixed_columns; e += Team::size) {
    const At at = nth<Target::fixed_columns>(e);
    write(to, at.i, at.j, value(at));
  }
  team.sync();
  return to;
}

// As row `step` of a sequence.
template <int M, int N, class Team, class Target, class Value>
MANYMAT_FN void append(const Team& team, Target& to, int step, const Value& value) {
  each_entry(team, held<M, N>(team, value),
             [&](int i, int j, auto x) { write(to, step, i * N + j, x); });
}

// ---- Results

// All of a failed problem's are NaN.
template <class Condition, class Value>
MANYMAT_FN auto unless(Condition failed, const Value& value) {
  return [failed, &value](At at) __attribute__((always_inline)) {
    return select(failed, not_a_number<EntryOf<Value>>(), value(at));
  };
}

template <class Team, class Output, class Value>
MANYMAT_FN void give(const Team& team, const Output& output, const Value& value) {
  each_entry(team, held<Output::fixed_rows, Output::fixed_columns>(team, value),
             [&](int i, int j, auto x) { output(i, j) = x; });
}

}  // namespace manymat::fused
