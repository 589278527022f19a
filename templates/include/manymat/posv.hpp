// potrf and then potrs, in one kernel. B stays as it was unless `info` is 0.
// The whole team or crew calls these; one thread writes `info`.
#pragma once

#include <manymat/matrix/sides.hpp>
#include <manymat/potrf.hpp>
#include <manymat/potrs.hpp>

namespace manymat {

template <int N, class Team, class A, class B, class Info>
MANYMAT_FN void posv_padded(const Team& team, char uplo, const A& a, const B& b, const Info& info) {
  using T = typename A::Value;
  const auto found = factor_in_place<N>(team, uplo, a);
  team.sync();
  const A upper = transposed_if(uplo == 'L', a);
  const auto u = [&](int i, int j) { return conjugate_if(uplo == 'L', T(upper(i, j))); };
  transform_sides<T, N, few_sides<Team>>(
      team, b.rows, b.columns, b,
      [&](auto& x) {
        solve_upper<N, true>(u, a.rows, x);
        solve_upper<N, false>(u, a.rows, x);
      },
      [&](int i, int j, T x) { store_unless(found != 0, b(i, j), x); });
  if (team.leads()) *info = found;
}

template <class Team, class A, class B, class Info>
MANYMAT_FN void posv_blocked(Crew<Team>& crew, char uplo, const A& a, const B& b,
                             const Info& info) {
  const int found = factor_lower_blocked(crew, transposed_if(uplo == 'U', a));
  if (!found) solve_with_factor(crew, uplo, a, b);
  report(crew, info, found);
}

}  // namespace manymat
