// The inverse from LU factors. The whole team calls these; the leader writes `info`.
// As in LAPACK, U is inverted, X L = inv(U) is solved, and X's columns are exchanged back. Those
// are the three steps of solving A^T X^T = I, so the solver's code does them.
#pragma once

#include <manymat/general/lu.hpp>
#include <manymat/small/substitution.hpp>

namespace manymat {

namespace detail {
// x may be lu, and then stays as it is where the factors fail. Other unusable factors give NaN.
template <bool IN_PLACE, class Team, class Lu, class Exchanges, class X, class Info>
MANYMAT_FN void invert_factored_small(const Team& team, const Lu& lu, const Exchanges& pivots,
                                      const X& x, const Info& info) {
  using T = typename Lu::Value;
  constexpr int N = Lu::fixed_rows, width = ceil_div(N, Team::groups);
  const auto diagnosis = diagnose_stored(team, lu, pivots);
  StoredFactors<Team, Lu> factors(team, lu.transposed(), pivots);
  const auto& rows = factors.rows;
  const auto row_of_x = [&](int c) { return c * Team::groups + team.group(); };

  Array<typename decltype(factors)::Column, width> xt{};
  MANYMAT_UNROLL
  for (int c = 0; c < width; c++)
    rows.each([&](int r) { xt[c][r] = constant<T>(rows.number(r) == row_of_x(c)); });
  const auto& diagonal = divisors_of(factors);
  substitute<Triangle::lower>(factors, diagonal, false, xt);
  substitute<Triangle::upper>(factors, diagonal, true, xt);

  team.sync();
  MANYMAT_UNROLL
  for (int c = 0; c < width; c++) {
    const int i = row_of_x(c);
    if (i >= N) continue;
    rows.write_original(xt[c], [&](int j, T value) {
      value = select(diagnosis.unusable(), not_a_number<T>(), value);
      store_unless(IN_PLACE ? diagnosis.failed() : Mask<T>{}, x(i, j), value);
    });
  }
  if (team.leads()) *info = diagnosis.info;
}

// x must not overlap lu.
template <class Team, class Lu, class Exchanges, class T, class X>
MANYMAT_FN void invert_factored_general(const Team& team, const Lu& lu, const Exchanges& pivots,
                                        const Diagnosis<T>& diagnosis, const X& x) {
  if (diagnosis.unusable()) return fill_with_nan(team, x);
  for_entries(team, x, [&](int i, int j) { x(i, j) = constant<T>(i == j); });
  solve_in_place(team, 'T', lu, pivots, x.transposed());
}

template <class Team, class A, class Exchanges, class Info, class Lu>
MANYMAT_FN void invert_in_place_general(const Team& team, const A& a, const Exchanges& pivots,
                                        const Info& info, const Lu& lu) {
  const auto diagnosis = diagnose_stored(team, a, pivots);
  if (team.leads()) *info = diagnosis.info;
  if (diagnosis.failed()) return;
  copy(team, a, lu);
  team.sync();
  invert_factored_general(team, lu, pivots, diagnosis, a);
}
}  // namespace detail

template <class Team, class A, class Ipiv, class Info>
MANYMAT_FN void getri_small(const Team& team, const A& a, const Ipiv& ipiv, const Info& info) {
  detail::invert_factored_small<true>(team, a, pivots_from<1>(ipiv), a, info);
}
template <class Team, class A, class Ipiv, class Info, class Lu>
MANYMAT_FN void getri_general(const Team& team, const A& a, const Ipiv& ipiv, const Info& info,
                              const Lu& lu) {
  detail::invert_in_place_general(team, a, pivots_from<1>(ipiv), info, lu);
}

template <class Team, class A, class Info>
MANYMAT_FN void getri_npvt_small(const Team& team, const A& a, const Info& info) {
  detail::invert_factored_small<true>(team, a, NoPivots{}, a, info);
}
template <class Team, class A, class Info, class Lu>
MANYMAT_FN void getri_npvt_general(const Team& team, const A& a, const Info& info, const Lu& lu) {
  detail::invert_in_place_general(team, a, NoPivots{}, info, lu);
}

template <class Team, class A, class Ipiv, class C, class Info>
MANYMAT_FN void getri_outofplace_small(const Team& team, const A& a, const Ipiv& ipiv, const C& c,
                                       const Info& info) {
  detail::invert_factored_small<false>(team, a, pivots_from<1>(ipiv), c, info);
}
template <class Team, class A, class Ipiv, class C, class Info, class Lu>
MANYMAT_FN void getri_outofplace_general(const Team& team, const A& a, const Ipiv& ipiv, const C& c,
                                         const Info& info, const Lu& lu) {
  const auto diagnosis = diagnose_stored(team, a, pivots_from<1>(ipiv));
  copy(team, a, lu);  // c may be a
  team.sync();
  detail::invert_factored_general(team, lu, pivots_from<1>(ipiv), diagnosis, c);
  if (team.leads()) *info = diagnosis.info;
}

}  // namespace manymat
