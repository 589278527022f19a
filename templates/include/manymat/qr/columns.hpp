// Householder's reflectors on a large matrix whose columns are contiguous. A group takes several
// columns at once, which share each load of the reflector. Each function ends with a sync.
#pragma once

#include <manymat/qr/cpu_reflector.hpp>
#include <manymat/qr/unblocked.hpp>

namespace manymat {

// a -= tau v (v^H a). The first entry of v counts as 1.
template <class Team, class T>
MANYMAT_OUTLINED void reflect_columns(Team team, const T* v, T tau, View<T> a) {
  constexpr int count = 4;
  if constexpr (!platform::is_gpu) {
    using Vectors = VectorReflector<T>;
    if (a.rows < Vectors::width) return reflect(team, View<const T>{v, a.rows, 1, 1, 0}, tau, a);
    const Vectors h(v, tau, a.rows);
    int j = 0;
    for (; j + count <= a.columns; j += count) h.template apply<count>(&a(0, j), a.column_stride);
    for (; j < a.columns; j++) h.template apply<1>(&a(0, j), 0);
    return;
  }
  MANYMAT_ROLLED
  for (int round = 0; round < a.columns; round += count * Team::groups) {
    // Past the last column a group repeats it, and stores the same values again.
    const int left = round + count * team.group(), rows = left < a.columns ? a.rows : 0;
    T* x[count];
    unrolled<count>(
        [&](int c) { x[c] = a.data + min_of(left + c, a.columns - 1) * a.column_stride; });
    const auto entry_of_v = [&](int i) { return i == 0 ? constant<T>(1) : v[i]; };
    auto weights =
        long_sum<Array<T, count>>(team.lane(), rows, Team::lanes, [&](auto& sums, int i) {
          const T own = conjugate(entry_of_v(i));
          unrolled<count>([&](int c) { sums[c] = plus_product(sums[c], own, x[c][i]); });
        });
    unrolled<count>([&](int c) { weights[c] = tau * team.sum_of_lanes(weights[c]); });
    MANYMAT_ROLLED
    for (int i = team.lane(); i < rows; i += Team::lanes) {
      const T own = entry_of_v(i);
      T updated[count];
      unrolled<count>([&](int c) { updated[c] = minus_product(x[c][i], own, weights[c]); });
      unrolled<count>([&](int c) { x[c][i] = updated[c]; });
    }
  }
  team.sync();
}

// q = the leading columns of the Q of the reflectors in h, with a tau for each. q may be h, or lie
// one column to the right of it.
template <class Team, class T>
MANYMAT_OUTLINED void form_q_in_columns(Team team, View<T> h, View<T> tau, View<T> q) {
  const int m = q.rows, n = q.columns;
  MANYMAT_ROLLED
  for (int k = n - 1; k >= 0; k--) {
    const T own_tau = tau[k], *const v = h.data + k * h.column_stride;
    T* const column = q.data + k * q.column_stride;
    reflect_columns(team, v + k, own_tau, q.block(k, k + 1, m - k, n - k - 1));
    for (int i = team.rank(); i <= k; i += Team::size)
      column[i] = i < k ? T{} : constant<T>(1) - own_tau;
    MANYMAT_INDEPENDENT
    for (int i = k + 1 + team.rank(); i < m; i += Team::size) column[i] = -(v[i] * own_tau);
    team.sync();
  }
}

}  // namespace manymat
