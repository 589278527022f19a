// Householder's reflectors, one at a time, on a matrix of any size in memory. Groups take columns,
// and lanes rows. Each function ends with a sync.
#pragma once

#include <manymat/matrix/lane_rows.hpp>
#include <manymat/qr/reflector.hpp>

namespace manymat {

// The reflector for the column x(0), ..., x(length - 1), whose entries from 1 on become v's.
template <class T, class Team, class Column>
MANYMAT_FN Reflector<T> make_reflector(const Team& team, int length, Column x) {
  const auto sum = [&](auto add) {
    return team.sum_of_all(long_sum<Real<T>>(1 + team.rank(), length, Team::size,
                                             [&](auto& part, int i) { part = add(part, x(i)); }));
  };
  const Reflector<T> h(x(0), sum, [&](bool condition) { return team.in_wave(condition); });
  for (int i = 1 + team.rank(); i < length; i += Team::size) x(i) = h.v(x(i));
  team.sync();
  return h;
}

// a -= tau v (v^H a). The first entry of v counts as 1.
template <class Team, class V, class T>
MANYMAT_FN void reflect(const Team& team, const View<V>& v, T tau, const View<T>& a) {
  MANYMAT_ROLLED
  for (int left = 0; left < a.columns; left += Team::groups) {
    const int j = left + team.group();
    const auto rows = LaneRows<DYNAMIC, Team>{a.rows}.only_if(j < a.columns);
    const View<T> x = a.column(j);
    const bool has_first = team.lane() == 0 && j < a.columns;
    const T first = team.from_lane(has_first ? x[0] : T{}, 0);
    const T weight = tau * (first + rows.template sum<T>(1, [&](T sum, int i) {
                       return plus_product(sum, conjugate(v[i]), x[i]);
                     }));
    rows.update(
        1, [&](int i) { return minus_product(x[i], v[i], weight); },
        [&](int i, T value) { x[i] = value; });
    if (has_first) x[0] = first - weight;
  }
  team.sync();
}

// Leaves R, and the reflectors below it.
template <class Team, class T>
MANYMAT_OUTLINED void factor_by_reflections(Team team, View<T> a, View<T> tau) {
  const int m = a.rows, n = a.columns;
  MANYMAT_ROLLED
  for (int k = 0; k < min_of(m, n); k++) {
    const View<T> v = a.block(k, k, m - k, 1);
    const auto h = make_reflector<T>(team, m - k, [&](int i) -> T& { return v[i]; });
    if (team.leads()) {
      v[0] = from_real<T>(h.beta);
      tau[k] = h.tau;
    }
    reflect(team, v, conjugate(h.tau), a.block(k, k + 1, m - k, n - k - 1));
  }
}

}  // namespace manymat
