// LU factorization of a panel whose rows are in registers, ROWS to a thread.
#pragma once

#include <manymat/core/divisor.hpp>
#include <manymat/core/search.hpp>

namespace manymat {

// a has at most ROWS * Team::size rows and WIDTH columns. lu gets its factors, and may be a.
//
// Rows never move: an exchange swaps two row numbers. Each step shifts the rows one register to the
// left and puts the multiplier in the last, so that the loop over the steps can stay rolled.
template <int ROWS, int WIDTH, class Team, class A, class Lu, class Exchanges>
MANYMAT_FN void factor_tall(const Team& team, const A& a, const Lu& lu, const Exchanges& pivots) {
  using T = typename A::Value;
  struct alignas(16) alignas(T) Row : Array<T, WIDTH> {};
  const int m = a.rows, n = a.columns, steps = min_of(m, n);
  const auto each = [](auto count, auto body) {
    MANYMAT_UNROLL
    for (int i = 0; i < count.value; i++) body(i);
  };
  const Constant<ROWS> rows;
  const Constant<WIDTH> columns;

  T x[ROWS][WIDTH];
  int number[ROWS];
  each(rows, [&](int r) {
    const int i = number[r] = r * Team::size + team.rank();
    const T* entry = &a(min_of(i, m - 1), 0);
    each(columns, [&](int j) {
      x[r][j] = j < n ? *entry : T{};
      entry += a.column_stride;
    });
  });

  // Two buffers, used in turn, save a barrier in each step.
  auto& pivot_rows = team.template scratch<Array<Row, 2>>();
  team.sync();
  MANYMAT_ROLLED
  for (int k = 0; k < steps; k++) {
    int p = k;
    if constexpr (Exchanges::exist) {
      Search<T> search;
      each(rows, [&](int r) {
        if (k <= number[r] && number[r] < m) search.offer(x[r][0], number[r]);
      });
      p = search.winner(team);
    }
    Row& top = pivot_rows[k % 2];
    each(rows, [&](int r) {
      if (number[r] == p) each(columns, [&](int j) { top[j] = x[r][j]; });
      number[r] = number[r] == p ? k : number[r] == k ? p : number[r];
    });
    team.sync();

    // Row k is final. Once it is stored, what becomes of its registers does not matter.
    if (team.leads()) pivots.set(k, p);
    MANYMAT_ROLLED
    for (int j = team.rank(); j < n; j += Team::size) lu(k, j) = top[j < k ? j - k + WIDTH : j - k];

    const auto divisor = pivot_divisor(top[0]);
    T l[ROWS];
    each(rows, [&](int r) { l[r] = x[r][0] / divisor; });
    each(Constant<WIDTH - 1>{}, [&](int j) {
      const T u = top[j + 1];
      each(rows, [&](int r) {
        x[r][j] = select(j + 1 < WIDTH - k, minus_product(x[r][j + 1], l[r], u), x[r][j + 1]);
      });
    });
    each(rows, [&](int r) { x[r][WIDTH - 1] = l[r]; });
  }

  // Only with m > n are rows left, and then their n multipliers are in the last registers.
  each(rows, [&](int r) {
    if (number[r] < steps || number[r] >= m) return;
    T* entry = &lu(number[r], n - 1);
    each(columns, [&](int back) {
      if (back < n) *entry = x[r][WIDTH - 1 - back];
      entry -= lu.column_stride;
    });
  });
  team.sync();
}

}  // namespace manymat
