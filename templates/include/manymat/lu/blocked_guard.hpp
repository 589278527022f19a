// Blocked LU factorization of a copy of A, under a Guard.
#pragma once

#include <manymat/lu/blocked.hpp>
#include <manymat/lu/guard.hpp>

namespace manymat {

// A guard that has decided whether to balance.
template <class Team, class A>
MANYMAT_FN Guard<Team, A> agree_on_guard(Crew<Team>& crew, const A& a) {
  const int bound = crew.agree([&] {
    Guard<Team, A> guard(a);
    guard.balance();
    return guard.bound;
  });
  return {a, bound};
}

// x(i, j) = entry(i, j) times row i's scale, for a balanced matrix. x may be that matrix.
template <class Team, class A, class T, class Entry>
MANYMAT_FN void scale_rows(Crew<Team>& crew, const Guard<Team, A>& guard, const View<T>& x,
                           Entry entry) {
  crew.share(ceil_div(x.rows, Team::size), [&](int nth) {
    const int i = nth * Team::size + crew.team.rank();
    if (i >= x.rows) return;
    const Real<T> scale = guard.scale(i);
    MANYMAT_ROLLED
    for (int j = 0; j < x.columns; j++) x(i, j) = entry(i, j) * scale;
  });
}

template <class Team, class A, class T, class Exchanges>
MANYMAT_FN Diagnosis<T> diagnose_blocked(const Guard<Team, A>& guard, const View<T>& lu,
                                         const Exchanges& pivots) {
  // l_km u_mk; but a multiplier may itself be what is left of a larger a_km / u_mm.
  const auto terms = [&](int k) {
    using Log = LogSize<T>;
    int origin = pivots[k];
    MANYMAT_ROLLED
    for (int step = k - 1; step >= 0; step--) origin = origin == pivots[step] ? step : origin;
    const auto row = guard.row(origin);
    int most = row[k];
    MANYMAT_ROLLED
    for (int m = 0; m < k; m++) {
      const int multiplier = larger(Log::of(lu(k, m)) - Log::one, row[m] - Log::at_most(lu(m, m)));
      most = larger(most, multiplier + Log::of(lu(m, k)));
    }
    return most;
  };
  return guard.diagnosis([&](int k) { return lu(k, k); }, terms);
}

// Every team gets the diagnosis. lu must not be a.
template <class Team, class A, class T, class Exchanges>
MANYMAT_FN Diagnosis<T> factor_guarded(Crew<Team>& crew, const Guard<Team, A>& guard, const A& a,
                                       const View<T>& lu, const Exchanges& pivots) {
  copy(crew, a, lu);
  if (guard.is_balanced()) scale_rows(crew, guard, lu, lu);
  factor_blocked(crew, lu, pivots);
  return crew.agree([&] { return diagnose_blocked(guard, lu, pivots); });
}

}  // namespace manymat
