// Left-looking Cholesky factorization of a lower triangle, by one CPU thread.
#pragma once

#include <manymat/core/root.hpp>
#include <manymat/matrix/cpu_slab.hpp>

namespace manymat {

// Columns from the first that fails are NaN.
template <class T>
MANYMAT_OUTLINED void factor_lower_in_cpu_slabs(View<T> a) {
  auto& slab = Solo{}.scratch<CpuSlab<T>>();
  const int n = a.rows;
  for (int left = 0; left < n; left += slab.width) {
    const int width = min_of(slab.width, n - left), right = left + width;
    // Above the diagonal block goes the adjoint of the finished rows beside it.
    slab.load(0, left, width, [&](int i, int j) { return conjugate(a(left + j, i)); });
    slab.load(left, right, width,
              [&](int i, int j) { return left + j <= i ? a(i, left + j) : T{}; });
    slab.load(right, n, width, a.block(0, left, n, width));
    slab.subtract(left, n, a, 0, left);

    for (int k = left; k < right; k++) {
      const PivotRoot<T> root(real_part(slab[k].get(k - left)));
      for (int i = k; i < n; i++) a(i, k) = root.scale(slab[i].get(k - left), i == k);
      typename CpuSlab<T>::Row u{};
      for (int j = k + 1; j < right; j++) u.set(j - left, conjugate(a(j, k)));
      for (int i = k + 1; i < n; i++) slab[i].subtract(a(i, k), u);
    }
  }
}

}  // namespace manymat
