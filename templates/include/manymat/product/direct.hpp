// C = alpha A B + beta C, for matrices that are small enough to read where they are.
#pragma once

#include <manymat/core/long_sum.hpp>
#include <manymat/core/masked.hpp>
#include <manymat/core/team.hpp>

namespace manymat {

// Groups take rows, and lanes columns. A thread sums ROWS x COLUMNS entries at a time.
template <int ROWS, int COLUMNS, class Team, class T, class A, class B, class C>
MANYMAT_FN void multiply_directly(const Team& team, T alpha, const Masked<A>& a, const Masked<B>& b,
                                  T beta, const C& c) {
  const auto each = [](auto body) {
    MANYMAT_UNROLL
    for (int r = 0; r < ROWS; r++) {
      MANYMAT_UNROLL
      for (int s = 0; s < COLUMNS; s++) body(r, s);
    }
  };
  for (int top = team.group(); top < c.rows; top += ROWS * Team::groups) {
    for (int left = team.lane(); left < c.columns; left += COLUMNS * Team::lanes) {
      const auto row = [&](int r) { return top + r * Team::groups; };
      const auto column = [&](int s) { return left + s * Team::lanes; };
      using Sums = Array<Array<T, COLUMNS>, ROWS>;
      const auto add = [&](Sums& sums, int k) {
        T x[ROWS], y[COLUMNS];
        each([&](int r, int s) {
          if (s == 0) x[r] = a.inside(min_of(row(r), c.rows - 1), k);
          if (r == 0) y[s] = b.inside(k, min_of(column(s), c.columns - 1));
          sums[r][s] = plus_product(sums[r][s], x[r], y[s]);
        });
      };
      Sums sums{};
      if constexpr (A::fixed_columns == DYNAMIC)
        sums = long_sum<Sums>(0, a.stored.columns, 1, add);
      else
        for (int k = 0; k < a.stored.columns; k++) add(sums, k);
      each([&](int r, int s) {
        if (row(r) >= c.rows || column(s) >= c.columns) return;
        T value = scaled(alpha, sums[r][s]);
        if (any(!is_zero(beta))) value = value + scaled(beta, T(c(row(r), column(s))));
        c(row(r), column(s)) = value;
      });
    }
  }
}

}  // namespace manymat
