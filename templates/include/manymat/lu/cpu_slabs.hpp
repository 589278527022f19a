// Left-looking LU factorization by one CPU thread.
#pragma once

#include <manymat/core/search.hpp>
#include <manymat/lu/exchange.hpp>
#include <manymat/matrix/cpu_slab.hpp>

namespace manymat {

template <class T, class Exchanges>
MANYMAT_OUTLINED void factor_in_cpu_slabs(View<T> a, Exchanges pivots) {
  auto& slab = Solo{}.scratch<CpuSlab<T>>();
  const int m = a.rows;
  for (int left = 0; left < a.columns; left += slab.width) {
    const int width = min_of(slab.width, a.columns - left), done = min_of(left, m);
    const View<T> own = a.block(0, left, m, width);
    slab.load(0, m, width, own);
    slab.substitute(0, done, a, true);
    slab.subtract(done, m, a, 0, done);
    for (int i = 0; i < done; i++)
      for (int j = 0; j < width; j++) own(i, j) = slab[i].get(j);

    // Results go straight to a, so it does no harm that a step spoils the slab's finished columns.
    for (int k = left; k < min_of(left + width, m); k++) {
      const int c = k - left;
      if constexpr (Exchanges::exist) {
        Search<T> search;
        for (int i = k; i < m; i++) search.offer(slab[i].get(c), i);
        const int p = search.winner(Solo{});
        pivots.set(k, p);
        exchange(slab[k], slab[p]);
        exchange_two_rows(Solo{}, a, k, p);
      }
      const auto u = slab[k];
      for (int j = c; j < width; j++) own(k, j) = u.get(j);
      const auto divisor = pivot_divisor(u.get(c));
      for (int i = k + 1; i < m; i++) slab[i].subtract(own(i, c) = slab[i].get(c) / divisor, u);
    }
  }
}

}  // namespace manymat
