// Triangular solves on the columns of a Panel, with a triangle that stays in memory.
#pragma once

#include <manymat/core/divisor.hpp>
#include <manymat/matrix/panel.hpp>

namespace manymat {

// x = inv(S) x in the first `order` rows. S is the upper triangle t(i, j), or else its adjoint.
template <class Panel, class Upper>
MANYMAT_FN void solve_upper(Panel& x, int order, Upper t, bool adjoint) {
  using T = typename Panel::Value;
  const auto& rows = x.rows;
  MANYMAT_ROLLED
  for (int nth = 0; nth < order; nth++) {
    const int k = adjoint ? nth : order - 1 - nth;
    const int first = adjoint ? k + 1 : 0, end = adjoint ? order : k;
    const Divisor<T> divisor(conjugate_if(adjoint, T(t(k, k))));
    Array<T, Panel::width> solved;
    x.each_column(0, [&](int c) { solved[c] = x.entry(x.columns[c], k) / divisor; });
    rows.each(0, [&](int r) {
      const int i = rows.number(r);
      if (i == k) x.each_column(0, [&](int c) { x.columns[c][r] = solved[c]; });
      if (i < first || i >= end) return;
      const T s = conjugate_if(adjoint, T(t(min_of(i, k), max_of(i, k))));
      x.each_column(0,
                    [&](int c) { x.columns[c][r] = minus_product(x.columns[c][r], s, solved[c]); });
    });
  }
}

}  // namespace manymat
