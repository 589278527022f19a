// Lets a team read or write a square matrix in any order, at the speed of coalesced accesses.
// The schedule has staged a small one in shared memory. A larger one passes through it in strips.
#pragma once

#include <manymat/core/team.hpp>
#include <manymat/core/view.hpp>

namespace manymat {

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
template <int LENGTH, bool WRITES = false, class Team, class Part, class T>
MANYMAT_FN void move_strip(const Team& team, const Part& part, const View<T>& staged) {
  const bool down = walks_down(part);
  const auto far = transposed_if(down, part);
  const auto near = transposed_if(down, staged);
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

template <bool WRITES, class Team, class Matrix, class Body>
MANYMAT_FN void each_strip(const Team& team, const Matrix& a, Body body) {
  using T = typename Matrix::Value;
  constexpr int N = Matrix::fixed_rows, count = ceil_div(N * N * sizeof(T), largest_staged_bytes);
  if constexpr (count == 1 || Team::size == 1 || Team::per_block > 1) {
    body(Strip<Matrix, true>{a, 0});
  } else {
    constexpr int height = ceil_div(N, count), stride = N | 1;
    auto& cells = team.template scratch<Array<T, height * stride>>();
    MANYMAT_ROLLED
    for (int top = 0; top < N; top += height) {
      const View<T> staged = {cells.items, min_of(height, N - top), N, stride, 1};
      const auto part = a.block(top, 0, staged.rows, N);
      team.sync();
      if constexpr (!WRITES) {
        move_strip<N>(team, part, staged);
        platform::finish_copies();
        team.sync();
      }
      body(Strip<View<T>, false>{staged, top});
      if constexpr (WRITES) {
        team.sync();
        move_strip<N, true>(team, part, staged);
      }
    }
  }
}
}  // namespace detail

// Calls body(strip) for strips that cover a. It reads, or writes, every entry that the strip has.
template <class Team, class Matrix, class Body>
MANYMAT_FN void read_strips(const Team& team, const Matrix& a, Body body) {
  detail::each_strip<false>(team, a, body);
}
template <class Team, class Matrix, class Body>
MANYMAT_FN void write_strips(const Team& team, const Matrix& a, Body body) {
  detail::each_strip<true>(team, a, body);
}

}  // namespace manymat
