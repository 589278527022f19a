// C = alpha A B + beta C, where B has few columns, or A few rows. The larger factor is read once.
#pragma once

#include <manymat/core/masked.hpp>
#include <manymat/matrix/registers.hpp>

namespace manymat {

namespace detail {
// Lanes lie along a's rows, which are at most K long, and each group takes several rows at a time,
// so that many loads are in flight.
template <int K, class Team, class T>
MANYMAT_FN void multiply_columns(const Team& team, T alpha, const Source<T>& a, const Source<T>& b,
                                 T beta, const View<T>& c) {
  using Column = PaddedMatrix<T, K, 1, typename Team::Group>;
  constexpr int in_flight = max_of(1, min_of(8, 128 / sizeof(T) / Column::height));
  constexpr int at_once = in_flight * Team::groups;
  const int inner = a.stored.columns;
  MANYMAT_ROLLED
  for (int top = 0; top < c.rows; top += at_once) {
    const PaddedMatrix<T, K, at_once, Team> rows(
        a.stored.block(top, 0, min_of(at_once, c.rows - top), inner).transposed());
    MANYMAT_ROLLED
    for (int j = 0; j < c.columns; j++) {
      const Column x(b.stored.column(j));
      // Lane l ends up with the sums of register columns l, l + lanes, and so on.
      Array<T, ceil_div(in_flight, Team::lanes)> own{};
      rows.each_column(0, [&](int s) {
        const T sum = rows.rows.template sum<T>(0, [&](T total, int r) {
          return plus_product(total, rows.columns[s][r],
                              conjugate_if(a.conjugated != b.conjugated, x.columns[0][r]));
        });
        own[s / Team::lanes] = select(s % Team::lanes == team.lane(), sum, own[s / Team::lanes]);
      });
      MANYMAT_UNROLL
      for (int first = 0; first < in_flight; first += Team::lanes) {
        const int s = first + team.lane(), i = top + rows.number(s);
        if (s >= in_flight || i >= c.rows) continue;
        const T value = scaled(alpha, conjugate_if(a.conjugated, own[first / Team::lanes]));
        c(i, j) = is_zero(beta) ? value : value + beta * c(i, j);
      }
    }
  }
}
}  // namespace detail

// A has at most K columns.
template <int K, class Team, class T>
MANYMAT_FN void multiply_vectors(const Team& team, T alpha, Source<T> a, Source<T> b, T beta,
                                 View<T> c) {
  if (c.rows < c.columns) {  // C^T = B^T A^T
    exchange(a, b);
    a.stored = a.stored.transposed();
    b.stored = b.stored.transposed();
    c = c.transposed();
  }
  detail::multiply_columns<K>(team, alpha, a, b, beta, c);
}

}  // namespace manymat
