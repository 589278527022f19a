// An eigenvector of a block upper triangular matrix, by back substitution.
#pragma once

#include <manymat/core/root.hpp>
#include <manymat/core/view.hpp>
#include <manymat/general/pair.hpp>

namespace manymat {

// Solves (H - value I) x = b in the rows above `top`, which hold b. Rows top..last have their x.
// No entry is over 1: it scales x down wherever a quotient would be over 1, so nothing overflows. A
// pivot of zero, as a defective matrix has, counts as rounding error.
template <class Team, class T, class C>
MANYMAT_FN void substitute_upwards(const Team& team, const View<T>& h, C value, int top, int last,
                                   C* x) {
  using R = Real<T>;
  const R least = larger(epsilon<R>() * absolute_sum(value), two_to_the<R, 2 - Traits<R>::bias>());
  const auto as_pivot = [&](C d) { return select(absolute_sum(d) < least, C{least, 0}, d); };
  const auto shifted = [&](int i, int j) {
    return as_complex(h(i, j)) - select(i == j, value, C{});
  };
  const auto to_fit = [](C dividend, C pivot) {
    const R over = absolute_sum(dividend), under = absolute_sum(pivot);
    return over > under ? under / over : R(1);
  };

  MANYMAT_ROLLED
  for (int bottom = last; top > 0;) {
    for (int i = team.rank(); i < top; i += Team::size)
      for (int j = top; j <= bottom; j++) x[i] = minus_product(x[i], as_complex(h(i, j)), x[j]);
    team.sync();
    bottom = top - 1;
    top = bottom - (bottom > 0 && !is_zero(h(bottom, bottom - 1)));

    // With complete pivoting: (p, q) is the largest entry, and (r, s) is opposite.
    int p = top, q = top;
    for (int i = top; i <= bottom; i++)
      for (int j = top; j <= bottom; j++)
        if (absolute_sum(shifted(i, j)) > absolute_sum(shifted(p, q))) p = i, q = j;
    const int r = top + bottom - p, s = top + bottom - q;
    const C pivot = as_pivot(shifted(p, q));
    const Reciprocal<C> by_pivot(pivot);
    R scale = to_fit(x[p], pivot);
    C major = x[p] * scale, minor{};
    if (top < bottom) {
      const C multiplier = shifted(r, q) / by_pivot;
      const C second = as_pivot(minus_product(shifted(r, s), multiplier, shifted(p, s)));
      minor = minus_product(x[r], multiplier, x[p]);
      scale = smaller(scale, to_fit(minor, second));
      minor = minor * scale / Reciprocal<C>(second);
      major = minus_product(x[p] * scale, shifted(p, s), minor);
    }
    major = major / by_pivot;
    team.sync();
    // Not one loop that selects by i: for AVX-512, GCC 12 vectorises that wrongly.
    for (int i = team.rank(); scale < 1 && i <= last; i += Team::size) x[i] = x[i] * scale;
    team.sync();
    if (team.leads()) x[s] = minor, x[q] = major;
    team.sync();
  }
}

}  // namespace manymat
