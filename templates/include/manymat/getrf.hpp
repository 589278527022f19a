// LU factorization, A = P L U. The whole team or crew calls these; one thread writes `info`.
//   *_small    a square view of fixed order, in registers
//   *_tall     up to N columns, in registers, and no more rows than the team has threads
//   *_slabs    up to M rows, a few columns at a time
//   *_blocked  any shape
#pragma once

#include <manymat/lu/blocked_guard.hpp>
#include <manymat/lu/elimination.hpp>
#include <manymat/lu/slabs.hpp>
#include <manymat/lu/tile_guard.hpp>

namespace manymat {

// These give the factors to lu, which may be a, and call conclude(team, diagnosis) in one team.
namespace detail {
template <class Team, class A, class Lu, class Exchanges, class Conclude>
MANYMAT_FN void factor_small(const Team& team, const A& a, const Lu& lu, const Exchanges& pivots,
                             Conclude conclude) {
  TileFor<Team, A> tile(team, a);
  factor<Exchanges::exist, Goal::factors>(tile);
  store_factors(team, tile, lu, pivots);
  conclude(team, tile.diagnosis());
}

template <int N, class Team, class A, class Lu, class Exchanges, class Conclude>
MANYMAT_FN void factor_rows(const Team& team, const A& a, const Lu& lu, const Exchanges& pivots,
                            Conclude conclude) {
  factor_tall<1, N>(team, a, lu, pivots);
  conclude(team, diagnose_diagonal(team, lu));
}

template <int M, class Team, class T, class Exchanges, class Conclude>
MANYMAT_FN void factor_slabs(const Team& team, const View<T>& a, const Exchanges& pivots,
                             Conclude conclude) {
  const SlabLu<T, M, Team, Exchanges::exist> factors(a, a);
  factors.put_in_order(pivots);
  conclude(team, factors.diagnosis());
}

template <class Team, class Lu, class Exchanges, class Conclude>
MANYMAT_FN void factor_in_place(Crew<Team>& crew, const Lu& lu, const Exchanges& pivots,
                                Conclude conclude) {
  factor_blocked(crew, lu, pivots);
  crew.once([&] { conclude(crew.team, diagnose_diagonal(crew.team, lu)); });
}

template <class Info>
MANYMAT_FN auto into(const Info& info) {
  return [&info](const auto& team, const auto& diagnosis) {
    if (team.leads()) *info = diagnosis.info;
  };
}

template <class Team, class Piv>
MANYMAT_FN void number_rows(const Team& team, const Piv& piv) {
  for (int k = team.rank(); k < piv.rows; k += Team::size) piv[k] = typename Piv::Value{} + k;
}
}  // namespace detail

// ---- LAPACK's conventions: in place, pivots from 1.

template <class Team, class A, class Ipiv, class Info>
MANYMAT_FN void getrf_small(const Team& team, const A& a, const Ipiv& ipiv, const Info& info) {
  detail::factor_small(team, a, a, pivots_from<1>(ipiv), detail::into(info));
}
template <int N, class Team, class A, class Ipiv, class Info>
MANYMAT_FN void getrf_tall(const Team& team, const A& a, const Ipiv& ipiv, const Info& info) {
  detail::factor_rows<N>(team, a, a, pivots_from<1>(ipiv), detail::into(info));
}
template <int M, class Team, class A, class Ipiv, class Info>
MANYMAT_FN void getrf_slabs(const Team& team, const A& a, const Ipiv& ipiv, const Info& info) {
  detail::factor_slabs<M>(team, a, pivots_from<1>(ipiv), detail::into(info));
}
template <class Team, class A, class Ipiv, class Info>
MANYMAT_FN void getrf_blocked(Crew<Team>& crew, const A& a, const Ipiv& ipiv, const Info& info) {
  detail::factor_in_place(crew, a, pivots_from<1>(ipiv), detail::into(info));
}

template <class Team, class A, class Info>
MANYMAT_FN void getrf_npvt_small(const Team& team, const A& a, const Info& info) {
  detail::factor_small(team, a, a, NoPivots{}, detail::into(info));
}
template <int N, class Team, class A, class Info>
MANYMAT_FN void getrf_npvt_tall(const Team& team, const A& a, const Info& info) {
  detail::factor_rows<N>(team, a, a, NoPivots{}, detail::into(info));
}
template <int M, class Team, class A, class Info>
MANYMAT_FN void getrf_npvt_slabs(const Team& team, const A& a, const Info& info) {
  detail::factor_slabs<M>(team, a, NoPivots{}, detail::into(info));
}
template <class Team, class A, class Info>
MANYMAT_FN void getrf_npvt_blocked(Crew<Team>& crew, const A& a, const Info& info) {
  detail::factor_in_place(crew, a, NoPivots{}, detail::into(info));
}

// ---- SciPy's conventions: out of place, pivots from 0. In a square matrix, the first negligible
// pivot becomes a zero. Only a small one is still there to judge by if lu is a.

namespace detail {
template <class Team, class A, class Lu, class Exchanges, class Info>
MANYMAT_FN void factor_small_guarded(const Team& team, const A& a, const Lu& lu,
                                     const Exchanges& pivots, const Info& info) {
  auto guard = guard_for(team, a);
  TileFor<Team, A> tile(team, a);
  measure(guard, tile);
  const auto diagnosis =
      diagnosis_after(guard, tile, [&] { factor<Exchanges::exist, Goal::factors>(tile); });
  team.sync();
  store_factors(team, tile, lu, pivots);
  zero_failed_pivot(team, lu, diagnosis);
  into(info)(team, diagnosis);
}

template <class A, class T>
MANYMAT_FN bool can_guard(const A& a, const View<T>& lu) {
  return a.rows == a.columns && a.data != lu.data;
}

template <int M, class Team, class A, class T, class Exchanges, class Info>
MANYMAT_FN void factor_slabs_guarded(const Team& team, const A& a, const View<T>& lu,
                                     const Exchanges& pivots, const Info& info) {
  const SlabLu<T, M, Team, Exchanges::exist> factors(a, lu);
  factors.put_in_order(pivots);
  const auto diagnosis =
      can_guard(a, lu) ? factors.diagnosis(Guard<Team, A>(a)) : factors.diagnosis();
  zero_failed_pivot(team, lu, diagnosis);
  into(info)(team, diagnosis);
}

template <class Team, class A, class T, class Exchanges, class Info>
MANYMAT_FN void factor_blocked_guarded(Crew<Team>& crew, const A& a, const View<T>& lu,
                                       const Exchanges& pivots, const Info& info) {
  copy(crew, a, lu);
  factor_in_place(crew, lu, pivots, [&](const Team& team, Diagnosis<T> diagnosis) {
    if (can_guard(a, lu)) diagnosis = diagnose_blocked(Guard<Team, A>(a), lu, pivots);
    zero_failed_pivot(team, lu, diagnosis);
    into(info)(team, diagnosis);
  });
}
}  // namespace detail

template <class Team, class A, class Lu, class Piv, class Info>
MANYMAT_FN void lu_factor_small(const Team& team, const A& a, const Lu& lu, const Piv& piv,
                                const Info& info) {
  detail::factor_small_guarded(team, a, lu, pivots_from<0>(piv), info);
}
template <int N, class Team, class A, class Lu, class Piv, class Info>
MANYMAT_FN void lu_factor_tall(const Team& team, const A& a, const Lu& lu, const Piv& piv,
                               const Info& info) {
  detail::factor_rows<N>(team, a, lu, pivots_from<0>(piv), detail::into(info));
}
template <int M, class Team, class A, class Lu, class Piv, class Info>
MANYMAT_FN void lu_factor_slabs(const Team& team, const A& a, const Lu& lu, const Piv& piv,
                                const Info& info) {
  detail::factor_slabs_guarded<M>(team, a, lu, pivots_from<0>(piv), info);
}
template <class Team, class A, class Lu, class Piv, class Info>
MANYMAT_FN void lu_factor_blocked(Crew<Team>& crew, const A& a, const Lu& lu, const Piv& piv,
                                  const Info& info) {
  detail::factor_blocked_guarded(crew, a, lu, pivots_from<0>(piv), info);
}

template <class Team, class A, class Lu, class Piv, class Info>
MANYMAT_FN void lu_factor_npvt_small(const Team& team, const A& a, const Lu& lu, const Piv& piv,
                                     const Info& info) {
  detail::number_rows(team, piv);
  detail::factor_small_guarded(team, a, lu, NoPivots{}, info);
}
template <int N, class Team, class A, class Lu, class Piv, class Info>
MANYMAT_FN void lu_factor_npvt_tall(const Team& team, const A& a, const Lu& lu, const Piv& piv,
                                    const Info& info) {
  detail::number_rows(team, piv);
  detail::factor_rows<N>(team, a, lu, NoPivots{}, detail::into(info));
}
template <int M, class Team, class A, class Lu, class Piv, class Info>
MANYMAT_FN void lu_factor_npvt_slabs(const Team& team, const A& a, const Lu& lu, const Piv& piv,
                                     const Info& info) {
  detail::number_rows(team, piv);
  detail::factor_slabs_guarded<M>(team, a, lu, NoPivots{}, info);
}
template <class Team, class A, class Lu, class Piv, class Info>
MANYMAT_FN void lu_factor_npvt_blocked(Crew<Team>& crew, const A& a, const Lu& lu, const Piv& piv,
                                       const Info& info) {
  crew.once([&] { detail::number_rows(crew.team, piv); });
  detail::factor_blocked_guarded(crew, a, lu, NoPivots{}, info);
}

}  // namespace manymat
