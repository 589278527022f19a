// The inverse of A, which is only read. The whole team or crew calls these; one thread writes
// `info`. X may be A. It is NaN if A is singular or not finite.
#pragma once

#include <manymat/getri.hpp>
#include <manymat/lu/blocked_guard.hpp>
#include <manymat/lu/elimination.hpp>
#include <manymat/lu/slabs.hpp>
#include <manymat/lu/tile_guard.hpp>

namespace manymat {

template <class Team, class A, class X, class Info>
MANYMAT_FN void inv_small(const Team& team, const A& a, const X& x, const Info& info) {
  using T = typename A::Value;
  auto guard = guard_for(team, a);
  TileFor<Team, A> tile(team, a);
  balance(guard, tile);
  const auto diagnosis = diagnosis_after(guard, tile, [&] { gauss_jordan(tile); });
  const auto& rows = tile.rows;
  rows.each([&](int r) {
    const T pivot = tile.diagonal(rows.number(r));
    const Reciprocal<T> divisor(select(diagnosis.unusable(), not_a_number<T>(), pivot));
    MANYMAT_UNROLL
    for (auto& column : tile.columns.items) column[r] = column[r] / divisor;
  });
  if (__builtin_expect(any(guard.is_balanced()), false)) {
    // inv(A) = inv(S A) S.
    MANYMAT_ROLLED
    for (int k = 0; k < A::fixed_rows; k++) {
      const Real<T> scale = guard.scale(rows.origin_of(k));
      MANYMAT_UNROLL
      for (int c = 0; c < tile.width; c++) {
        const Real<T> factor = select(tile.number(c) == k, scale, constant<Real<T>>(1));
        rows.each([&](int r) { tile.columns[c][r] = tile.columns[c][r] * factor; });
      }
    }
  }
  team.sync();  // X may be A, which the guard has read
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
  Guard<Team, A> guard(a);
  SlabLu<T, N, Team> factors(a, lu, guard);
  const auto diagnosis = factors.diagnosis(guard);
  if (team.leads()) *info = diagnosis.info_unless_nan();
  if (team.in_wave(diagnosis.unusable()))  // the vote tells the compiler that no wave diverges
    fill(team, x, not_a_number<T>());
  else
    factors.invert(x);
}

template <class Team, class A, class X, class Info, class Lu, class Piv>
MANYMAT_FN void inv_blocked(Crew<Team>& crew, const A& a, const X& x, const Info& info,
                            const Lu& lu, const Piv& piv) {
  using T = typename A::Value;
  const auto guard = agree_on_guard(crew, a);
  const auto diagnosis = factor_guarded(crew, guard, a, lu, pivots_from<0>(piv));
  report(crew, info, diagnosis.info_unless_nan());
  // Two calls, since strides that depend on the case would take the products' registers.
  if (guard.is_balanced() && !diagnosis.unusable()) {  // S A X = S
    scale_rows(crew, guard, x, [](int i, int j) { return constant<T>(i == j); });
    solve_factored(crew, 'N', lu, pivots_from<0>(piv), x);
  } else {
    detail::start_inverse(crew, lu, diagnosis, x);
    if (!diagnosis.unusable())
      solve_factored(crew, 'T', lu, pivots_from<0>(piv), x.transposed(), Sides::identity);
  }
}

}  // namespace manymat
