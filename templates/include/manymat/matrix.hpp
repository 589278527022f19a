// Matrices as values, in the registers of one thread or of a team; and views of plain pointers.
// A team's threads all make the same calls. A vector is a column.
#pragma once

#include <manymat/matrix/on_chip.hpp>

namespace manymat {

template <int M, int N, class T>
MANYMAT_FN View<T, M, N> row_major(T* data, int64 row_stride = N) {
  return {data, M, N, row_stride, 1};
}
template <int M, int N, class T>
MANYMAT_FN View<T, M, N> column_major(T* data, int64 column_stride = M) {
  return {data, M, N, 1, column_stride};
}
// For a scalar result, such as `info`.
template <class T>
MANYMAT_FN View<T, 1, 1> view_of(T& value) {
  return {&value, 1, 1, 0, 0};
}

// ---- Making and keeping one. Without a team, a thread gets the whole matrix.

// The matrix whose entry (i, j) is entry(i, j).
template <int M, int N, class Team, class Entry>
MANYMAT_FN auto matrix_of(const Team&, Entry entry) {
  return Matrix<decltype(entry(0, 0)), M, N, Team>({}, {}, entry);
}
template <int M, int N, class Entry>
MANYMAT_FN auto matrix_of(Entry entry) {
  return matrix_of<M, N>(Solo{}, entry);
}

template <class T, int N, class Team = Solo>
MANYMAT_FN auto identity(const Team& team = {}) {
  return matrix_of<N, N>(team, [](int i, int j) { return constant<T>(i == j); });
}

template <class Team, class Source>
MANYMAT_FN auto load(const Team& team, const Source& a) {
  static_assert(Source::fixed_rows != DYNAMIC && Source::fixed_columns != DYNAMIC,
                "load needs a view of fixed size: list its dims under the kernel's `dim`");
  return matrix_of<Source::fixed_rows, Source::fixed_columns>(
      team, [&](int i, int j) -> typename Source::Value { return a(i, j); });
}
template <class Source>
MANYMAT_FN auto load(const Source& a) {
  return load(Solo{}, a);
}
template <class Sink, class T, int M, int N, class Team>
MANYMAT_FN void store(const Sink& to, const Matrix<T, M, N, Team>& a) {
  static_assert(Sink::fixed_rows == M && Sink::fixed_columns == N, "the shapes differ");
  a.store([&](int i, int j, T x) { to(i, j) = x; });
}

// ---- Changes of layout

// The same matrix for a team that has the same threads in other lanes and groups.
template <class Other, class T, int M, int N, class Team>
MANYMAT_FN auto regrouped(const Other& team, const Matrix<T, M, N, Team>& a) {
  static_assert(Other::size == Team::size, "the teams must have the same threads");
  OnChip<T, M, N, Team> room;
  return load(team, room.put(a));
}

template <class T, int M, int N, class Team>
MANYMAT_FN auto transposed(const Matrix<T, M, N, Team>& a) {
  if constexpr (Team::size == 1)
    return matrix_of<N, M>(Team{}, [&](int i, int j) { return a(j, i); });
  else
    return load(Team{}, OnChip<T, M, N, Team>().put(a).transposed());
}
// The conjugate transpose.
template <class T, int M, int N, class Team>
MANYMAT_FN auto adjoint(const Matrix<T, M, N, Team>& a) {
  return transposed(a.of_registers([&](int r, int c) { return conjugate(a.columns[c][r]); }));
}

// ---- Arithmetic

template <class T, int M, int N, class Team>
MANYMAT_FN auto operator+(const Matrix<T, M, N, Team>& a, const Matrix<T, M, N, Team>& b) {
  return a.of_registers([&](int r, int c) { return a.columns[c][r] + b.columns[c][r]; });
}
template <class T, int M, int N, class Team>
MANYMAT_FN auto operator-(const Matrix<T, M, N, Team>& a, const Matrix<T, M, N, Team>& b) {
  return a.of_registers([&](int r, int c) { return a.columns[c][r] - b.columns[c][r]; });
}
template <class T, int M, int N, class Team>
MANYMAT_FN auto operator-(const Matrix<T, M, N, Team>& a) {
  return a.of_registers([&](int r, int c) { return -a.columns[c][r]; });
}
template <class T, int M, int N, class Team>
MANYMAT_FN auto operator*(T factor, const Matrix<T, M, N, Team>& a) {
  return a.of_registers([&](int r, int c) { return factor * a.columns[c][r]; });
}

// A sum of outer products, as in SUMMA: column k of a goes to every group, and row k of b to every
// lane.
template <class T, int M, int K, int N, class Team>
MANYMAT_FN auto operator*(const Matrix<T, M, K, Team>& a, const Matrix<T, K, N, Team>& b) {
  using Product = Matrix<T, M, N, Team>;
  if constexpr (Team::size == 1) {
    return Product::of_registers([&](int i, int j) {
      T sum = a(i, 0) * b(0, j);
      MANYMAT_UNROLL
      for (int k = 1; k < K; k++) sum = plus_product(sum, a(i, k), b(k, j));
      return sum;
    });
  } else {
    const Team team;
    Product sums{};
    // So many neighbouring k share their registers, and so one copy of the code.
    constexpr int together = min_of(Team::lanes, Team::groups & -Team::groups);
    unrolled<ceil_div(K, together)>([&](auto nth) {
      constexpr int first = nth.value * together;
      MANYMAT_ROLLED
      for (int k = first; k < min_of(first + together, K); k++) {
        const auto left = team.from_group(a.columns[first / Team::groups], k % Team::groups);
        sums.each_column(0, [&](int c) {
          const T right = team.from_lane(b.columns[c][first / Team::lanes], k);
          auto& x = sums.columns[c];
          sums.rows.each(0, [&](int r) { x[r] = plus_product(x[r], left[r], right); });
        });
      }
    });
    return Product::of_registers([&](int r, int c) { return sums.columns[c][r]; });
  }
}

}  // namespace manymat
