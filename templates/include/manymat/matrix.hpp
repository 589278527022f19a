// Small matrices as values, for a thread that has a problem to itself; and views of plain pointers.
#pragma once

#include <manymat/core/team.hpp>
#include <manymat/core/view.hpp>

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

// The view of a Matrix, whose entries stay in registers even where an index is not a constant.
template <class T, int M, int N>
struct RegisterView : View<T, M, N> {
  MANYMAT_FN RegisterView(const View<T, M, N>& view) : View<T, M, N>(view) {}

  template <class Row>
  MANYMAT_FN Mutable<T> gather(Row i, int j) const {
    if constexpr (platform::is_gpu)
      return select_among<M * N>(i * N + j,
                                 [&](int e) -> Mutable<T> { return (*this)(e / N, e % N); });
    else
      return View<T, M, N>::gather(i, j);
  }
};

// It stays in registers for as long as every index is known at compile time. A vector is a column.
template <class T, int M, int N>
struct Matrix {
  T entries[M * N];

  MANYMAT_FN T& operator()(int i, int j) { return entries[i * N + j]; }
  MANYMAT_FN const T& operator()(int i, int j) const { return entries[i * N + j]; }
  // For the library's algorithms.
  MANYMAT_FN RegisterView<T, M, N> view() { return row_major<M, N>(entries); }
  MANYMAT_FN RegisterView<const T, M, N> view() const { return row_major<M, N>(entries); }
};

// The matrix whose entry (i, j) is entry(i, j).
template <int M, int N, class Entry>
MANYMAT_FN auto matrix_of(Entry entry) {
  Matrix<decltype(entry(0, 0)), M, N> a;
  MANYMAT_UNROLL
  for (int e = 0; e < M * N; e++) a.entries[e] = entry(e / N, e % N);
  return a;
}

template <class Source>
MANYMAT_FN auto load(const Source& a) {
  static_assert(Source::fixed_rows != DYNAMIC && Source::fixed_columns != DYNAMIC,
                "load needs a view of fixed size: list its dims under the kernel's `dim`");
  return matrix_of<Source::fixed_rows, Source::fixed_columns>(
      [&](int i, int j) -> typename Source::Value { return a(i, j); });
}
template <class Sink, class T, int M, int N>
MANYMAT_FN void store(const Sink& to, const Matrix<T, M, N>& a) {
  static_assert(Sink::fixed_rows == M && Sink::fixed_columns == N, "the shapes differ");
  MANYMAT_UNROLL
  for (int e = 0; e < M * N; e++) to(e / N, e % N) = a.entries[e];
}

template <class T, int N>
MANYMAT_FN auto identity() {
  return matrix_of<N, N>([](int i, int j) { return constant<T>(i == j); });
}
// The conjugate transpose.
template <class T, int M, int N>
MANYMAT_FN auto adjoint(const Matrix<T, M, N>& a) {
  return matrix_of<N, M>([&](int i, int j) { return conjugate(a(j, i)); });
}

template <class T, int M, int N>
MANYMAT_FN auto operator+(const Matrix<T, M, N>& a, const Matrix<T, M, N>& b) {
  return matrix_of<M, N>([&](int i, int j) { return a(i, j) + b(i, j); });
}
template <class T, int M, int N>
MANYMAT_FN auto operator-(const Matrix<T, M, N>& a, const Matrix<T, M, N>& b) {
  return matrix_of<M, N>([&](int i, int j) { return a(i, j) - b(i, j); });
}
template <class T, int M, int N>
MANYMAT_FN auto operator*(T factor, const Matrix<T, M, N>& a) {
  return matrix_of<M, N>([&](int i, int j) { return factor * a(i, j); });
}
template <class T, int M, int K, int N>
MANYMAT_FN auto operator*(const Matrix<T, M, K>& a, const Matrix<T, K, N>& b) {
  return matrix_of<M, N>([&](int i, int j) {
    T sum = a(i, 0) * b(0, j);
    MANYMAT_UNROLL
    for (int k = 1; k < K; k++) sum = plus_product(sum, a(i, k), b(k, j));
    return sum;
  });
}

}  // namespace manymat
