// Maps and reductions of a Matrix. Every thread of its team gets a scalar result.
#pragma once

#include <manymat/matrix.hpp>

namespace manymat {

// function(a(i, j), b(i, j), ...) for each entry. It is also called on zeros, for nothing.
template <class Function, class... T, int M, int N, class Team>
MANYMAT_FN auto map(Function function, const Matrix<T, M, N, Team>&... a) {
  return Matrix<decltype(function(T{}...)), M, N, Team>::of_registers(
      [&](int r, int c) { return function(a.columns[c][r]...); });
}

namespace detail {
// This thread's part of a reduction, over the entries (i, j) that are `chosen`.
template <class T, int M, int N, class Team, class Combine, class Chosen>
MANYMAT_FN T fold(const Matrix<T, M, N, Team>& a, T neutral, Combine combine, Chosen chosen) {
  T total = neutral;
  a.each([&](int r, int c) {
    if (a.holds(r, c) && chosen(a.rows.number(r), a.number(c)))
      total = combine(total, a.columns[c][r]);
  });
  return Team{}.across_groups(Team{}.across_lanes(total, combine), combine);
}

struct Plus {
  template <class T>
  MANYMAT_FN T operator()(T a, T b) const {
    return a + b;
  }
};
}  // namespace detail

// Combines all entries, in an order that only the shape and the team decide.
template <class T, int M, int N, class Team, class Combine>
MANYMAT_FN T reduce(const Matrix<T, M, N, Team>& a, T neutral, Combine combine) {
  return detail::fold(a, neutral, combine, [](int, int) { return true; });
}
template <class T, int M, int N, class Team>
MANYMAT_FN T sum(const Matrix<T, M, N, Team>& a) {
  return reduce(a, T{}, detail::Plus{});
}
template <class T, int M, int N, class Team>
MANYMAT_FN T trace(const Matrix<T, M, N, Team>& a) {
  return detail::fold(a, T{}, detail::Plus{}, [](int i, int j) { return i == j; });
}
template <class T, int M, int N, class Team>
MANYMAT_FN T entry(const Matrix<T, M, N, Team>& a, int i, int j) {
  const auto own = select_among<Matrix<T, M, N, Team>::width>(
      j / Team::groups, [&](int c) { return a.entry(a.columns[c], i); });
  return Team{}.from_group(own, j % Team::groups);
}

// A row.
template <class T, int M, int N, class Team>
MANYMAT_FN auto column_sums(const Matrix<T, M, N, Team>& a) {
  return Matrix<T, 1, N, Team>::of_registers([&](int, int c) {
    return a.rows.template sum<T>(0, [&](T total, int r) { return total + a.columns[c][r]; });
  });
}
// A column.
template <class T, int M, int N, class Team>
MANYMAT_FN auto row_sums(const Matrix<T, M, N, Team>& a) {
  return Matrix<T, M, 1, Team>::of_registers([&](int r, int) {
    T total{};
    a.each_column(0, [&](int c) { total = total + a.columns[c][r]; });
    return Team{}.across_groups(total, detail::Plus{});
  });
}

// As a column.
template <class T, int N, class Team>
MANYMAT_FN auto diagonal(const Matrix<T, N, N, Team>& a) {
  return row_sums(a.of_registers(
      [&](int r, int c) { return a.rows.number(r) == a.number(c) ? a.columns[c][r] : T{}; }));
}
template <class T, int N, class Team>
MANYMAT_FN auto diagonal_matrix(const Matrix<T, N, 1, Team>& x) {
  using Square = Matrix<T, N, N, Team>;
  const auto entries = Team{}.from_group(x.columns[0], 0);
  return Square::of_registers(
      [&](int r, int c) { return x.rows.number(r) == Square::number(c) ? entries[r] : T{}; });
}

}  // namespace manymat
