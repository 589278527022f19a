// Solves op(A) X = B for a band matrix, by elimination with row exchanges. One thread calls it.
//
// Row j of `band` has column j of A, from `band.columns / 2` rows above the diagonal downwards.
// What would lie outside A is not used. X is NaN if A is singular or not finite.
#pragma once

#include <manymat/core/scaling.hpp>
#include <manymat/core/view.hpp>

namespace manymat {

template <class Team, class Band, class B, class X, class Info, class Rows>
MANYMAT_FN void solve_banded_alone(const Team&, char trans, const Band& band, const B& b,
                                   const X& x, const Info& info, const Rows& near,
                                   const Rows& fill) {
  static_assert(Team::size == 1);
  using T = typename Band::Value;
  const int n = band.rows, width = band.columns, middle = width / 2;
  const int above = trans == 'N' ? middle : width - 1 - middle, below = width - 1 - above;
  // Exchanges give each row `below` more entries.
  const auto a = [&](int i, int j) -> T& {
    const int place = j - i + below;
    return place < width ? near(i, place) : fill(i, place - width);
  };
  const auto each_side = [&](auto body) {
    for (int c = 0; c < b.columns; c++) body(c);
  };

  Bits<T> peak = 0;
  for (int i = 0; i < n; i++) {
    for (int j = i - below; j <= i + above + below; j++) {
      T entry{};
      if (0 <= j && j < n && j <= i + above)
        entry = trans == 'N' ? band(j, i - j + middle) : band(i, j - i + middle);
      a(i, j) = conjugate_if(trans == 'C', entry);
      peak = larger(peak, magnitude_bits(entry));
    }
    each_side([&](int c) { x(i, c) = b(i, c); });
  }

  int first_zero = 0;
  for (int k = 0; k < n && !first_zero; k++) {
    const int bottom = min_of(k + below, n - 1), right = min_of(k + above + below, n - 1);
    int p = k;
    for (int i = k + 1; i <= bottom; i++)
      if (pivot_key(a(i, k)) > pivot_key(a(p, k))) p = i;
    if (p != k) {
      for (int j = k; j <= right; j++) exchange(a(k, j), a(p, j));
      each_side([&](int c) { exchange(x(k, c), x(p, c)); });
    }
    if (is_zero(a(k, k))) first_zero = k + 1;
    const Divisor<T> pivot(a(k, k));
    for (int i = k + 1; i <= bottom; i++) {
      const T multiplier = a(i, k) / pivot;
      for (int j = k + 1; j <= right; j++) a(i, j) = minus_product(a(i, j), multiplier, a(k, j));
      each_side([&](int c) { x(i, c) = minus_product(x(i, c), multiplier, x(k, c)); });
    }
  }

  const bool is_usable = is_finite<T>(peak) && !first_zero;
  for (int i = n - 1; i >= 0; i--) {
    const Divisor<T> pivot(a(i, i));
    each_side([&](int c) {
      T sum = x(i, c);
      for (int j = min_of(i + above + below, n - 1); j > i; j--)
        sum = minus_product(sum, a(i, j), x(j, c));
      x(i, c) = is_usable ? sum / pivot : not_a_number<T>();
    });
  }
  *info = is_finite<T>(peak) ? first_zero : 0;
}

}  // namespace manymat
