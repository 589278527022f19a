// The decomposition of a large matrix, for its pseudo-inverse. The bidiagonal method serves if the
// columns are of like size, unless values under the rounding are to count. Else it takes Jacobi's
// method, whose error in each column is relative to that column.
#pragma once

#include <manymat/qr/full_rank.hpp>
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

}  // namespace detail

// The scale of a row matters to a fit, but not to an exact solution.
template <class Team, class A>
MANYMAT_FN bool suits_bidiagonal(const Team& team, const A& a) {
  return detail::has_even_columns(team, a) &&
         (a.rows > a.columns || detail::has_even_columns(team, a.transposed()));
}

// bidiagonal() gives that method's SvdFactors, in the store. lstsq.hpp says what rcond means.
template <class Columns, class A, class R, class Bidiagonal>
MANYMAT_FN SvdFactors<Columns> factors_for_inverse(Columns& columns, const A& a, R rcond,
                                                   bool is_suited, Bidiagonal bidiagonal) {
  if (is_suited) {
    SvdFactors<Columns> svd = bidiagonal();
    const R small = rank_noise<R>() * svd.largest();
    bool has_small = false;
    for (int j = 0; j < columns.short_rows.count; j++) has_small |= svd.value(j) <= small;
    typename Columns::Team{}.sync();
    if (svd.is_usable && (!has_small || rcond < 0 || rcond >= epsilon<R>())) {
      if (has_small) svd.refine_up_to(small, upright(a));
      return svd;
    }
  }
  return JacobiSvd(columns, upright(a), absolute(rcond));
}

template <class Team, class A, class T, class Body>
MANYMAT_LARGE void decompose_for_inverse(const Team& team, const A& a, const View<T>& wt,
                                         const View<T>& vt, Real<T>* spare, Body body,
                                         Real<T> rcond) {
  ColumnsInMemory<T, most_singular_values, Team, true> columns(wt, vt);
  if constexpr (Team::per_block == 1)  // it branches on values
    body(factors_for_inverse(columns, a, rcond, suits_bidiagonal(team, a), [&] {
      return BidiagonalSvd(columns, upright(a), spare, true, true);
    }));
  else
    body(JacobiSvd(columns, upright(a), absolute(rcond)));
}

}  // namespace manymat
