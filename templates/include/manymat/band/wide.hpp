// Solves a system with a band of any width, in workspace. The team is one thread or a whole block.
#pragma once

#include <manymat/band/elimination.hpp>
#include <manymat/core/scaling.hpp>
#include <manymat/core/team.hpp>

namespace manymat {

// entry(i, j) is that of the matrix, inside the band. Returns `info`.
//
// At any time a row has as many columns as the band is wide. Column j is in cell j modulo that
// width, so the cell that a step clears is the one that its exchange may fill later.
template <class Team, class Entry, class B, class X, class Rows>
MANYMAT_FN int solve_wide_band(const Team& team, int below, Entry entry, const B& b, const X& x,
                               const Rows& rows) {
  static_assert(Team::size == 1 || Team::per_block == 1, "it branches on values");
  using T = typename B::Value;
  const int n = rows.rows, width = rows.columns;
  const auto each_own = [&](int first, int end, auto body) {
    for (int k = first + team.rank(); k < end; k += Team::size) body(k);
  };
  const auto wrapped = [&](int cell) { return cell < width ? cell : cell - width; };

  Bits<T> peak = 0;
  for (int i = 0, first_cell = (width - below) % width; i < n; i++) {
    each_own(0, width, [&](int e) {
      const int j = i - below + e;
      const T found = 0 <= j && j < n ? entry(i, j) : T{};
      rows(i, wrapped(first_cell + e)) = found;
      peak = larger(peak, magnitude_bits(found));
    });
    each_own(0, b.columns, [&](int c) { x(i, c) = b(i, c); });
    first_cell = wrapped(first_cell + 1);
  }
  const bool is_sound = is_finite<T>(team.largest_of_all(peak));

  int first_zero = 0;
  for (int k = 0, cell = 0; k < n && is_sound && !first_zero; k++, cell = wrapped(cell + 1)) {
    const int end = min_of(k + below + 1, n);
    team.sync();
    int p = k;
    for (int i = k + 1; i < end; i++)
      if (pivot_key(rows(i, cell)) > pivot_key(rows(p, cell))) p = i;
    if (is_zero(rows(p, cell))) first_zero = k + 1;
    const Divisor<T> pivot(rows(p, cell));
    team.sync();
    if (p != k) {
      each_own(0, width, [&](int e) { exchange(rows(k, e), rows(p, e)); });
      each_own(0, b.columns, [&](int c) { exchange(x(k, c), x(p, c)); });
    }
    team.sync();
    const T* const upper = &rows(k, 0);
    for (int i = k + 1; i < end; i++) {
      T* const lower = &rows(i, 0);
      const T multiplier = lower[cell] / pivot;
      each_own(0, width, [&](int e) {
        if (Team::size == 1 || e != cell) lower[e] = eliminated(lower[e], multiplier, upper[e]);
      });
      each_own(0, b.columns, [&](int c) { x(i, c) = minus_product(x(i, c), multiplier, x(k, c)); });
    }
    team.sync();
    each_own(k + 1, end, [&](int i) { rows(i, cell) = T{}; });
  }

  for (int i = n - 1; i >= 0; i--) {
    const int cell = i % width, reach = min_of(width, n - i);
    team.sync();
    const Divisor<T> pivot(rows(i, cell));
    for (int c = 0; c < b.columns; c++) {
      T sum{};
      each_own(1, reach, [&](int e) {
        sum = plus_product(sum, rows(i, wrapped(cell + reach - e)), x(i + reach - e, c));
      });
      sum = team.sum_of_all(sum);
      if (team.leads())
        x(i, c) = is_sound && !first_zero ? (x(i, c) - sum) / pivot : not_a_number<T>();
    }
  }
  return first_zero;
}

}  // namespace manymat
