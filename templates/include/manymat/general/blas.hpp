// Building blocks on matrices of any size in memory. The whole team calls each one, and the caller
// synchronises it between a write and another thread's read.
#pragma once

#include <manymat/core/divisor.hpp>
#include <manymat/core/team.hpp>
#include <manymat/core/view.hpp>

namespace manymat {

// Whether neighbouring threads, or SIMD lanes, do better to walk down the columns of a.
template <class Matrix>
MANYMAT_FN bool walks_down(const Matrix& a) {
  const int64 down = larger(a.row_stride, -a.row_stride);
  const int64 across = larger(a.column_stride, -a.column_stride);
  return a.columns == 1 || (a.rows > 1 && down < across);
}

// Calls body(i, j) once for each entry of a.
template <class Team, class Matrix, class Body>
MANYMAT_FN void for_entries(const Team& team, const Matrix& a, Body body) {
  // Callers branch on values, which would part teams that share a wave.
  static_assert(Team::size == 1 || Team::per_block == 1, "use one thread or a whole block");
  if (walks_down(a)) {
    for (int j = team.group(); j < a.columns; j += Team::groups)
      for (int i = team.lane(); i < a.rows; i += Team::lanes) body(i, j);
  } else {
    for (int i = team.group(); i < a.rows; i += Team::groups)
      for (int j = team.lane(); j < a.columns; j += Team::lanes) body(i, j);
  }
}

template <class Team, class From, class To>
MANYMAT_FN void copy(const Team& team, const From& from, const To& to) {
  for_entries(team, to, [&](int i, int j) { to(i, j) = from(i, j); });
}

template <class Team, class Matrix>
MANYMAT_FN void fill_with_nan(const Team& team, const Matrix& a) {
  for_entries(team, a, [&](int i, int j) { a(i, j) = not_a_number<typename Matrix::Value>(); });
}

template <class Team, class Matrix, class T>
MANYMAT_FN void divide(const Team& team, const Matrix& a, const Divisor<T>& divisor) {
  for_entries(team, a, [&](int i, int j) { a(i, j) = a(i, j) / divisor; });
}

// Each column stays with one thread, so a series of exchanges needs no barrier.
template <class Team, class Matrix>
MANYMAT_FN void exchange_rows(const Team& team, const Matrix& a, int k, int p) {
  if (k == p) return;
  MANYMAT_INDEPENDENT
  for (int j = team.rank(); j < a.columns; j += Team::size) {
    const auto old = a(k, j);
    a(k, j) = a(p, j);
    a(p, j) = old;
  }
}

// The first entry of largest |re| + |im| in a non-empty column, from 0, in every thread.
template <class Team, class Vector>
MANYMAT_FN int first_largest(const Team& team, const Vector& x) {
  Bits<typename Vector::Value> best = 0;
  int where = team.lane();
  for (int i = team.lane(); i < x.rows; i += Team::lanes) {
    const auto key = pivot_key(x[i]);
    where = key > best ? i : where;
    best = larger(key, best);
  }
  return team.smallest(team.largest(best) == best ? where : x.rows);
}

// a -= x y, for a column x and a row y that lie outside a.
template <class Team, class T, class X, class Y>
MANYMAT_FN void subtract_outer(const Team& team, const View<T>& a, const X& x, const Y& y) {
  const auto by_rows = [&](const auto& a, const auto& x, const auto& y) {
    for (int i = team.group(); i < a.rows; i += Team::groups) {
      const T multiplier = x[i];
      MANYMAT_INDEPENDENT
      for (int j = team.lane(); j < a.columns; j += Team::lanes)
        a(i, j) = minus_product(a(i, j), multiplier, y(0, j));
    }
  };
  if (walks_down(a))
    by_rows(a.transposed(), y.transposed(), x.transposed());
  else
    by_rows(a, x, y);
}

}  // namespace manymat
