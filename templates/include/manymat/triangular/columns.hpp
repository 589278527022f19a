// A lower triangle applied to columns in registers. Lane l holds rows l, l + lanes, and so on.
#pragma once

#include <manymat/core/divisor.hpp>
#include <manymat/core/team.hpp>

namespace manymat {

// x = inv(t) x, in the first `order` rows. t must have an entry for every register.
template <class Team, class Triangle, class T, int ROWS, int COLUMNS>
MANYMAT_FN void substitute_in_lanes(const Team& team, const Triangle& t, int order,
                                    Array<Array<T, ROWS>, COLUMNS>& x) {
  constexpr int lanes = Team::lanes, run = COLUMNS == 1 ? min_of(lanes, 4) : 1;
  const int lane = team.lane();
  MANYMAT_UNROLL
  for (int r = 0; r < ROWS; r++) {
    const Divisor<T> divisor = t.divisor(r * lanes + lane);
    // Steps past the order, at the end of a run, change only rows past the order.
    MANYMAT_ROLLED
    for (int first = 0; first < min_of(lanes, order - r * lanes); first += run) {
      MANYMAT_UNROLL
      for (int k = first; k < first + run; k++) {
        MANYMAT_UNROLL
        for (auto& y : x.items) {
          const T solved = team.from_lane(y[r] / divisor, k);
          MANYMAT_UNROLL
          for (int s = r; s < ROWS; s++)
            subtract_product_if(s > r || lane > k, y[s], t.inside(s * lanes + lane, r * lanes + k),
                                solved);
        }
      }
    }
    MANYMAT_UNROLL
    for (auto& y : x.items) y[r] = y[r] / divisor;
  }
}

// x = inv(t) x, by one thread. Above row `first`, x must be 0.
template <class Triangle, class T, int N>
MANYMAT_FN void solve_column_alone(const Triangle& t, Array<T, N>& x, int first) {
  unrolled<N>([&](auto k) {
    if (k < first) return;
    x[k] = x[k] / t.divisor(k);
    MANYMAT_UNROLL
    for (int i = k + 1; i < N; i++) x[i] = minus_product(x[i], t.inside(i, k), x[k]);
  });
}

// The same for a t of fixed order.
template <class Team, class Triangle, class T, int ROWS>
MANYMAT_FN void solve_column(const Team& team, const Triangle& t, Array<T, ROWS>& x) {
  constexpr int last = decltype(t.stored)::fixed_rows - 1;
  struct Padded {
    const Triangle& t;
    MANYMAT_FN T inside(int i, int j) const { return t.inside(min_of(i, last), min_of(j, last)); }
    MANYMAT_FN Divisor<T> divisor(int k) const { return t.divisor(min_of(k, last)); }
  };
  if constexpr (Team::size == 1) {
    solve_column_alone(t, x, 0);
  } else {
    Array<Array<T, ROWS>, 1> columns = {{x}};
    substitute_in_lanes(team, Padded{t}, last + 1, columns);
    x = columns[0];
  }
}

// x = t x, by one thread.
template <class Triangle, class T, int N>
MANYMAT_FN void multiply_column(const Triangle& t, Array<T, N>& x) {
  unrolled<N>([&](auto nth) {
    const int k = N - 1 - nth;
    MANYMAT_UNROLL
    for (int i = k + 1; i < N; i++) x[i] = plus_product(x[i], t.inside(i, k), x[k]);
    x[k] = x[k] * t.diagonal(k);
  });
}

// Calls body(x) on each column of b, and stores x in `result`.
template <class Team, class B, class Result, class Body>
MANYMAT_FN void transform_columns(const Team& team, const B& b, const Result& result, Body body) {
  static_assert(Team::groups == 1);
  constexpr int N = B::fixed_rows, rows = ceil_div(N, Team::lanes);
  const auto each = [&](auto action) {
    MANYMAT_UNROLL
    for (int r = 0; r < rows; r++)
      if (const int i = r * Team::lanes + team.lane(); i < N) action(r, i);
  };
  MANYMAT_ROLLED
  for (int j = 0; j < b.columns; j++) {
    Array<typename B::Value, rows> x{};
    each([&](int r, int i) { x[r] = b(i, j); });
    body(x);
    each([&](int r, int i) { result(i, j) = x[r]; });
  }
}

}  // namespace manymat
