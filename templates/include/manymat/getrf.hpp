// LU factorization, A = P L U. The whole team calls these; the leader writes `info`.
// *_small takes a square view of fixed order and works in registers; *_general takes any shape.
#pragma once

#include <manymat/general/lu.hpp>
#include <manymat/small/elimination.hpp>

namespace manymat {

namespace detail {
template <bool PIVOTING, class Team, class A, class Lu, class Exchanges, class Info>
MANYMAT_FN void factor_small(const Team& team, const A& a, const Lu& lu, const Exchanges& pivots,
                             const Info& info) {
  TileFor<Team, A> tile(team, a);
  factor<PIVOTING>(tile);
  store_factors(team, tile, lu, pivots);
  const auto diagnosis = tile.diagnosis();
  if (team.leads()) *info = diagnosis.info;
}

template <class Team, class A, class Exchanges, class Info>
MANYMAT_FN void factor_general(const Team& team, const A& a, const Exchanges& pivots,
                               const Info& info) {
  const auto diagnosis = factor_in_place(team, a, pivots);
  if (team.leads()) *info = diagnosis.info;
}
}  // namespace detail

// ---- LAPACK's conventions: in place, pivots from 1.

template <class Team, class A, class Ipiv, class Info>
MANYMAT_FN void getrf_small(const Team& team, const A& a, const Ipiv& ipiv, const Info& info) {
  detail::factor_small<true>(team, a, a, pivots_from<1>(ipiv), info);
}
template <class Team, class A, class Ipiv, class Info>
MANYMAT_FN void getrf_general(const Team& team, const A& a, const Ipiv& ipiv, const Info& info) {
  detail::factor_general(team, a, pivots_from<1>(ipiv), info);
}

template <class Team, class A, class Info>
MANYMAT_FN void getrf_npvt_small(const Team& team, const A& a, const Info& info) {
  detail::factor_small<false>(team, a, a, NoPivots{}, info);
}
template <class Team, class A, class Info>
MANYMAT_FN void getrf_npvt_general(const Team& team, const A& a, const Info& info) {
  detail::factor_general(team, a, NoPivots{}, info);
}

// ---- SciPy's conventions: out of place, pivots from 0.

template <class Team, class A, class Lu, class Piv, class Info>
MANYMAT_FN void lu_factor_small(const Team& team, const A& a, const Lu& lu, const Piv& piv,
                                const Info& info) {
  detail::factor_small<true>(team, a, lu, pivots_from<0>(piv), info);
}
template <class Team, class A, class Lu, class Piv, class Info>
MANYMAT_FN void lu_factor_general(const Team& team, const A& a, const Lu& lu, const Piv& piv,
                                  const Info& info) {
  copy(team, a, lu);
  detail::factor_general(team, lu, pivots_from<0>(piv), info);
}

template <class Team, class A, class Lu, class Piv, class Info>
MANYMAT_FN void lu_factor_npvt_small(const Team& team, const A& a, const Lu& lu, const Piv& piv,
                                     const Info& info) {
  detail::factor_small<false>(team, a, lu, pivots_from<0>(piv), info);
}
template <class Team, class A, class Lu, class Piv, class Info>
MANYMAT_FN void lu_factor_npvt_general(const Team& team, const A& a, const Lu& lu, const Piv& piv,
                                       const Info& info) {
  copy(team, a, lu);
  for_entries(team, piv, [&](int k, int) { piv[k] = k; });
  detail::factor_general(team, lu, NoPivots{}, info);
}

}  // namespace manymat
