// The inverse of A, which is only read. The whole team or crew calls these; one thread writes
// `info`. X may be A. It is NaN if A is singular or not finite.
#pragma once

#include <manymat/getri.hpp>
#include <manymat/slabs/lu.hpp>
#include <manymat/small/elimination.hpp>

namespace manymat {

template <class Team, class A, class X, class Info>
MANYMAT_FN void inv_small(const Team& team, const A& a, const X& x, const Info& info) {
  using T = typename A::Value;
  TileFor<Team, A> tile(team, a);
  gauss_jordan(tile);
  const auto diagnosis = tile.diagnosis();
  const auto& rows = tile.rows;
  rows.each([&](int r) {
    const T pivot = tile.diagonal(rows.number(r));
    const Divisor<T> divisor(select(diagnosis.unusable(), not_a_number<T>(), pivot));
    MANYMAT_UNROLL
    for (auto& column : tile.columns.items) column[r] = column[r] / divisor;
  });
  write_strips(team, x, [&](const auto& strip) {
    rows.write_to_original_columns(tile, [&](int i, int j, T value) {
      if (strip.has(i)) strip(i, j) = value;
    });
  });
  if (team.leads()) *info = diagnosis.info_unless_nan();
}

template <int N, class Team, class A, class T, class Info>
MANYMAT_FN void inv_slabs(const Team& team, const A& a, const View<T>& x, const Info& info,
                          const View<T>& lu) {
  SlabLu<T, N, Team> factors(a, lu);
  const auto diagnosis = factors.diagnosis();
  if (diagnosis.unusable())
    fill(team, x, not_a_number<T>());
  else
    factors.invert(x);
  if (team.leads()) *info = diagnosis.info_unless_nan();
}

template <class Team, class A, class X, class Info, class Lu, class Piv>
MANYMAT_FN void inv_blocked(Crew<Team>& crew, const A& a, const X& x, const Info& info,
                            const Lu& lu, const Piv& piv) {
  copy(crew, a, lu);
  factor_blocked(crew, lu, pivots_from<0>(piv));
  const auto diagnosis = diagnose_factors(crew, lu);
  detail::invert_factored(crew, lu, pivots_from<0>(piv), diagnosis, x);
  report(crew, info, diagnosis.info_unless_nan());
}

}  // namespace manymat
