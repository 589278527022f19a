// Lets a team read or write a square matrix in any order, at the speed of coalesced accesses.
// The schedule has staged a small one in shared memory. A larger one passes through it in strips.
#pragma once

#include <manymat/core/padded.hpp>
#include <manymat/core/team.hpp>
#include <manymat/core/view.hpp>

namespace manymat {

template <class Team, class Matrix>
constexpr bool moves_in_strips =
    Team::size > 1 && Team::per_block == 1 &&
    Matrix::fixed_rows* Matrix::fixed_rows * sizeof(typename Matrix::Value) > largest_staged_bytes;

// The rows that are on chip.
template <class Matrix, bool IS_ALL>
struct Strip {
  Matrix rows;
  int top;

  MANYMAT_FN bool has(int i) const { return IS_ALL || unsigned(i - top) < unsigned(rows.rows); }
  MANYMAT_FN decltype(auto) operator()(int i, int j) const { return rows(i - top, j); }
};

namespace detail {
// Each group takes whole lines of the matrix's memory, which are at most LENGTH long.
template <int LENGTH, bool WRITES, class Team, class Part, class T>
MANYMAT_FN void move_strip(const Team& team, const Part& part, const View<T>& staged) {
  const bool down = walks_down(part);
  const auto far = transposed_if(down, part);
  const auto near = transposed_if(down, staged);
  if (!WRITES && !platform::can_start_copy(part.data)) {  // apart, to keep the loop below tight
    MANYMAT_ROLLED
    for (int i = team.group(); i < far.rows; i += Team::groups) {
      MANYMAT_ROLLED
      for (int j = team.lane(); j < far.columns; j += Team::lanes) near(i, j) = far(i, j);
    }
    return;
  }
  MANYMAT_ROLLED
  for (int i = team.group(); i < far.rows; i += Team::groups) {
    auto* there = &far(i, 0) + team.lane() * far.column_stride;
    T* here = &near(i, 0) + team.lane() * int(near.column_stride);
    MANYMAT_UNROLL
    for (int j = 0; j < LENGTH; j += Team::lanes) {
      if (j + team.lane() < far.columns) {
        if constexpr (WRITES)
          *there = *here;
        else
          platform::start_copy<sizeof(T)>(here, there);
      }
      there += Team::lanes * far.column_stride;
      here += Team::lanes * int(near.column_stride);
    }
  }
}

// Moves as many rows of a as `staged` has, from row `top` on.
template <bool WRITES, class Team, class Matrix, class T>
MANYMAT_FN void move_rows(const Team& team, const Matrix& a, int top, const View<T>& staged) {
  constexpr int N = Matrix::fixed_rows;
  move_strip<N, WRITES>(team, a.block(top, 0, staged.rows, N), staged);
}
template <bool WRITES, class Team, class Inner, Filling FILLING, class T>
MANYMAT_FN void move_rows(const Team& team, const PaddedView<Inner, FILLING>& a, int top,
                          const View<T>& staged) {
  constexpr int N = Inner::fixed_rows;
  if (!WRITES && a.left) {
    MANYMAT_ROLLED
    for (int i = team.group(); i < staged.rows; i += Team::groups) {
      MANYMAT_ROLLED
      for (int j = team.lane(); j < (top + i < a.top ? N : a.left); j += Team::lanes)
        staged(i, j) = a.padding(top + i, j);
    }
  }
  const int skipped = max_of(0, a.top - top), height = staged.rows - skipped;
  if (height > 0)
    move_strip<N, WRITES>(team, a.inner.block(top + skipped - a.top, 0, height, N - a.left),
                          staged.block(skipped, a.left, height, N - a.left));
}

template <bool WRITES, bool BACKWARD = false, class Team, class Matrix, class Body>
MANYMAT_FN void each_strip(const Team& team, const Matrix& a, Body body) {
  using T = typename Matrix::Value;
  constexpr int N = Matrix::fixed_rows, count = ceil_div(N * N * sizeof(T), largest_staged_bytes);
  if constexpr (!moves_in_strips<Team, Matrix>) {
    body(Strip<Matrix, true>{a, 0});
  } else {
    constexpr int height = ceil_div(N, count), stride = N | 1;
    auto& cells = team.template scratch<Array<T, height * stride>>();
    MANYMAT_ROLLED
    for (int nth = 0; nth < count; nth++) {
      const int top = (BACKWARD ? count - 1 - nth : nth) * height;
      const View<T> staged = {cells.items, min_of(height, N - top), N, stride, 1};
      team.sync();
      if constexpr (!WRITES) {
        move_rows<false>(team, a, top, staged);
        platform::finish_copies();
        team.sync();
      }
      body(Strip<View<T>, false>{staged, top});
      if constexpr (WRITES) {
        team.sync();
        move_rows<true>(team, a, top, staged);
      }
    }
  }
}
}  // namespace detail

// Calls body(strip) for strips that cover a. It reads, or writes, every entry that the strip has.
template <bool BACKWARD = false, class Team, class Matrix, class Body>
MANYMAT_FN void read_strips(const Team& team, const Matrix& a, Body body) {
  detail::each_strip<false, BACKWARD>(team, a, body);
}
template <class Team, class Matrix, class Body>
MANYMAT_FN void write_strips(const Team& team, const Matrix& a, Body body) {
  detail::each_strip<true>(team, a, body);
}

}  // namespace manymat
