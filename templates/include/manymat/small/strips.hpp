// Lets a team read or write a square matrix in any order, at the speed of coalesced accesses.
// The schedule has staged a small one in shared memory. A larger one passes through it in strips.
#pragma once

#include <manymat/general/entries.hpp>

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
        for_entries(team, part, [&](int i, int j) {
          platform::start_copy<sizeof(T)>(&staged(i, j), &part(i, j));
        });
        platform::finish_copies();
        team.sync();
      }
      body(Strip<View<T>, false>{staged, top});
      if constexpr (WRITES) {
        team.sync();
        for_entries(team, part, [&](int i, int j) { part(i, j) = staged(i, j); });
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
