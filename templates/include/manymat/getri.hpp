// The inverse from LU factors. The whole team or crew calls these; one thread writes `info`.
// As in LAPACK, U is inverted, X L = inv(U) is solved, and X's columns are exchanged back. Those
// are the three steps of solving A^T X^T = I, so the solver's code does them.
#pragma once

#include <manymat/lu/blocked.hpp>
#include <manymat/lu/tile_solve.hpp>

namespace manymat {

namespace detail {
// Entry (i, j) of what the steps start from: the identity, or inv(U) if that is in U's place.
template <Sides SIDES, class Lu>
MANYMAT_FN typename Lu::Value start_of_inverse(const Lu& lu, int i, int j) {
  using T = typename Lu::Value;
  return SIDES == Sides::half_solved && i <= j ? T(lu(i, j)) : constant<T>(i == j);
}

// x may be lu, and then stays as it is where the factors fail. Other unusable factors give NaN.
template <bool IN_PLACE, Sides SIDES = Sides::identity, class Team, class Lu, class Exchanges,
          class X, class Info>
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
    rows.each([&](int r) { xt[c][r] = start_of_inverse<SIDES>(lu, row_of_x(c), rows.number(r)); });
  const auto& diagonal = divisors_of(factors);
  if constexpr (SIDES == Sides::identity)
    substitute_in_tile<Triangle::lower>(factors, diagonal, false, xt);
  substitute_in_tile<Triangle::upper>(factors, diagonal, true, xt);

  team.sync();
  if (team.leads()) *info = diagnosis.info;
  const Mask<T> keeps = IN_PLACE ? diagnosis.failed() : Mask<T>{};
  if constexpr (moves_in_strips<Team, X>)  // which are stored whole
    if (keeps) return;
  write_strips(team, x, [&](const auto& strip) {
    MANYMAT_UNROLL
    for (int c = 0; c < width; c++) {
      const int i = row_of_x(c);
      if (i >= N || !strip.has(i)) continue;
      rows.write_original(xt[c], [&](int j, T value) {
        store_unless(keeps, strip(i, j), select(diagnosis.unusable(), not_a_number<T>(), value));
      });
    }
  });
}

// x must not overlap lu. Unusable factors give NaN.
template <Sides SIDES = Sides::identity, class Team, class Lu, class T>
MANYMAT_FN void start_inverse(Crew<Team>& crew, const Lu& lu, const Diagnosis<T>& diagnosis,
                              const View<T>& x) {
  transform(crew, x, x, [&](int i, int j, T) {
    return diagnosis.unusable() ? not_a_number<T>() : start_of_inverse<SIDES>(lu, i, j);
  });
}

// By way of a copy in the workspace, so that x may be a.
template <bool IN_PLACE, Sides SIDES = Sides::identity, class Team, class A, class Exchanges,
          class X, class Info, class Lu>
MANYMAT_FN void invert_factored_blocked(Crew<Team>& crew, const A& a, const Exchanges& pivots,
                                        const X& x, const Info& info, const Lu& lu) {
  const auto diagnosis = crew.agree([&] { return diagnose_stored(crew.team, a, pivots); });
  report(crew, info, diagnosis.info);
  if (a.rows == 0 || (IN_PLACE && diagnosis.failed())) return;
  copy(crew, a, lu);
  start_inverse<SIDES>(crew, lu, diagnosis, x);
  if (!diagnosis.unusable()) solve_factored(crew, 'T', lu, pivots, x.transposed(), SIDES);
}
}  // namespace detail

template <class Team, class A, class Ipiv, class Info>
MANYMAT_FN void getri_small(const Team& team, const A& a, const Ipiv& ipiv, const Info& info) {
  detail::invert_factored_small<true>(team, a, pivots_from<1>(ipiv), a, info);
}
template <class Team, class A, class Ipiv, class Info, class Lu>
MANYMAT_FN void getri_blocked(Crew<Team>& crew, const A& a, const Ipiv& ipiv, const Info& info,
                              const Lu& lu) {
  detail::invert_factored_blocked<true>(crew, a, pivots_from<1>(ipiv), a, info, lu);
}

template <class Team, class A, class Info>
MANYMAT_FN void getri_npvt_small(const Team& team, const A& a, const Info& info) {
  detail::invert_factored_small<true>(team, a, NoPivots{}, a, info);
}
template <class Team, class A, class Info, class Lu>
MANYMAT_FN void getri_npvt_blocked(Crew<Team>& crew, const A& a, const Info& info, const Lu& lu) {
  detail::invert_factored_blocked<true>(crew, a, NoPivots{}, a, info, lu);
}

template <class Team, class A, class Ipiv, class C, class Info>
MANYMAT_FN void getri_outofplace_small(const Team& team, const A& a, const Ipiv& ipiv, const C& c,
                                       const Info& info) {
  detail::invert_factored_small<false>(team, a, pivots_from<1>(ipiv), c, info);
}
template <class Team, class A, class Ipiv, class C, class Info, class Lu>
MANYMAT_FN void getri_outofplace_blocked(Crew<Team>& crew, const A& a, const Ipiv& ipiv, const C& c,
                                         const Info& info, const Lu& lu) {
  detail::invert_factored_blocked<false>(crew, a, pivots_from<1>(ipiv), c, info, lu);
}

template <class Team, class A, class Ipiv, class Info>
MANYMAT_FN void getri_after_trtri_small(const Team& team, const A& a, const Ipiv& ipiv,
                                        const Info& info) {
  detail::invert_factored_small<true, Sides::half_solved>(team, a, pivots_from<1>(ipiv), a, info);
}
template <class Team, class A, class Ipiv, class Info, class Lu>
MANYMAT_FN void getri_after_trtri_blocked(Crew<Team>& crew, const A& a, const Ipiv& ipiv,
                                          const Info& info, const Lu& lu) {
  detail::invert_factored_blocked<true, Sides::half_solved>(crew, a, pivots_from<1>(ipiv), a, info,
                                                            lu);
}

}  // namespace manymat
