// Balancing, after Parlett and Reinsch: a permutation and a diagonal scaling that leave the
// eigenvalues as they are, and make them easier to find.
#pragma once

#include <manymat/core/scaling.hpp>
#include <manymat/core/view.hpp>

namespace manymat {

// Rows and columns first..last. Outside them the matrix is upper triangular.
struct Unsolved {
  int first, last;
};

// One thread calls it. Row i ends as what was row origin[i].
template <class T>
MANYMAT_FN Unsolved isolate_eigenvalues(const View<T>& h, int* origin) {
  const int n = h.rows;
  Unsolved rest = {0, n - 1};
  const auto is_bare = [&](const View<T>& rows, int i) {
    for (int j = rest.first; j <= rest.last; j++)
      if (j != i && !is_zero(rows(i, j))) return false;
    return true;
  };
  for (int i = 0; i < n; i++) origin[i] = i;
  MANYMAT_ROLLED
  for (int i = rest.last; i >= rest.first && rest.first < rest.last; i--) {
    const bool goes_down = is_bare(h, i);
    if (!goes_down && !is_bare(h.transposed(), i)) continue;
    const int k = select(goes_down, rest.last, rest.first);
    rest = {rest.first + !goes_down, rest.last - goes_down};
    for (int j = 0; j < n; j++) exchange(h(i, j), h(k, j));
    for (int j = 0; j < n; j++) exchange(h(j, i), h(j, k));
    exchange(origin[i], origin[k]);
    i = rest.last + 1;
  }
  return rest;
}

// Multiplies column i by scales[i], a power of two, and divides row i by it. The diagonal counts in
// their lengths, or a nearly triangular matrix would lose its vectors (James, Langou and Lowery).
template <class Team, class T>
MANYMAT_FN void even_out(const Team& team, const View<T>& h, Unsolved rest, Real<T>* scales) {
  using R = Real<T>;
  constexpr int most_passes = 1000, reach = Traits<R>::bias - Traits<R>::fraction_bits;
  const R most = two_to_the<R, reach>();
  for (int i = team.rank(); i < h.rows; i += Team::size) scales[i] = 1;
  team.sync();
  bool has_changed = true;
  MANYMAT_ROLLED
  for (int pass = 0; pass < most_passes && team.in_wave(has_changed); pass++) {
    has_changed = false;
    MANYMAT_ROLLED
    for (int next = rest.first; team.in_wave(next <= rest.last); next++) {
      const int i = min_of(next, h.rows - 1);
      R column = 0, row = 0, column_peak = 0, row_peak = 0;
      for (int j = team.rank(); j < h.rows; j += Team::size) {
        const R down = absolute_sum(h(j, i)), across = absolute_sum(h(i, j));
        column_peak = larger(column_peak, down), row_peak = larger(row_peak, across);
        if (rest.first <= j && j <= rest.last) column += down, row += across;
      }
      column = team.sum_of_all(column), row = team.sum_of_all(row);
      const auto exponent = (normalising_exponent(column) - normalising_exponent(row)) / 2;
      const R up = power_of_two<R>(exponent), down = power_of_two<R>(-exponent);
      const bool gains = next <= rest.last && column * up + row * down < R(0.95) * (column + row);
      if (!team.in_wave(gains)) continue;

      const R grown = exponent > 0 ? column_peak * up : row_peak * down, scale = scales[i] * up;
      const bool is_safe =
          !team.largest_of_all(int(!(grown < most))) && scale < most && scale * most > 1;
      const bool changes = gains && is_safe;
      has_changed |= changes;
      team.sync();
      for (int j = team.rank(); changes && j < h.rows; j += Team::size)
        if (j != i) h(j, i) = h(j, i) * up, h(i, j) = h(i, j) * down;
      if (changes && team.leads()) scales[i] = scale;
      team.sync();
    }
  }
}

}  // namespace manymat
