// The decomposition of a large matrix, for its pseudo-inverse. The bidiagonal method serves if the
// columns are of like size and no rank is in doubt. Else it takes Jacobi's method, whose error in
// each column is relative to that column.
#pragma once

#include <manymat/svd/bidiagonal.hpp>
#include <manymat/svd/jacobi.hpp>

namespace manymat {

namespace detail {
// Whether their largest entries are within a factor of about 16.
template <class Team, class A>
MANYMAT_FN bool has_even_columns(const Team& team, const A& a) {
  using T = typename A::Value;
  constexpr int top = 2 * Traits<T>::bias + 1;
  int highest = 0, deepest = 0;  // exponents, the second from the top down
  MANYMAT_ROLLED
  for (int j = team.rank(); j < a.columns; j += Team::size) {
    const Bits<T> peak = peak_of<T>(Solo{}, a.rows, 1, [&](int i, int) { return a(i, j); });
    highest = max_of(highest, peak >> Traits<T>::fraction_bits);
    deepest = max_of(deepest, top - (peak >> Traits<T>::fraction_bits));
  }
  return team.largest_of_all(highest) + team.largest_of_all(deepest) - top <= 4;
}

// Whether each value is far above the rounding, or far below a cutoff that is.
template <class Svd, class R>
MANYMAT_FN bool has_clear_rank(const Svd& svd, int n, R cutoff) {
  R largest = 0;
  for (int j = 0; j < n; j++) largest = larger(largest, svd.value(j));
  const R low = cutoff >= 16 * epsilon<R>() ? largest * cutoff / 2 : 0;
  for (int j = 0; j < n; j++)
    if (low <= svd.value(j) && svd.value(j) <= 256 * epsilon<R>() * largest) return false;
  return svd.info == 0;
}
}  // namespace detail

template <class Team, class A, class T, class Body>
MANYMAT_LARGE void decompose_for_inverse(const Team& team, const A& a, const View<T>& wt,
                                         const View<T>& vt, Real<T>* spare, Body body,
                                         Real<T> cutoff) {
  using Columns = ColumnsInMemory<T, most_singular_values, Team, true>;
  Columns columns(wt, vt);
  body([&]() -> SvdFactors<Columns> {
    if constexpr (Team::per_block == 1) {  // it branches on values
      // The scale of a row matters to a fit, but not to an exact solution.
      if (detail::has_even_columns(team, a) &&
          (a.rows > a.columns || detail::has_even_columns(team, a.transposed()))) {
        const BidiagonalSvd svd(columns, upright(a), spare, true, true);
        if (detail::has_clear_rank(svd, wt.rows, cutoff)) return svd;
      }
    }
    return JacobiSvd(columns, upright(a), cutoff);
  }());
}

}  // namespace manymat
