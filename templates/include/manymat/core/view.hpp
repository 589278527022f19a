// One matrix, vector or scalar in memory that somebody else owns.
#pragma once

#include <manymat/core/number.hpp>

namespace manymat {

// In place of an extent that is known only at run time. Negative, so it survives min_of.
constexpr int DYNAMIC = -1;
MANYMAT_CONSTEXPR int longer_extent(int a, int b) {
  return a == DYNAMIC || b == DYNAMIC ? DYNAMIC : max_of(a, b);
}

// On a GPU, an operand of fixed size up to this is in shared memory while its kernel runs. Of the
// 48 KiB that any GPU gives a block, that leaves a third for gaps, vectors and scratch.
constexpr int largest_staged_bytes = 32 * 1024;

// entry(k), for entries in registers, which only constants can index.
template <int COUNT, class Entry>
MANYMAT_FN auto select_among(int k, Entry entry) {
  auto found = entry(0);
  unrolled<COUNT>([&](auto other) {
    const auto candidate = entry(other);
    found = select(k == other, candidate, found);
  });
  return found;
}

// Strides count elements, and may be zero or negative. A vector is one column.
template <class T, int M = DYNAMIC, int N = DYNAMIC>
struct View {
  using Value = Mutable<T>;
  static constexpr int fixed_rows = M, fixed_columns = N;

  T* data;
  int rows, columns;
  int64 row_stride, column_stride;

  MANYMAT_FN T& operator()(int i, int j) const { return data[i * row_stride + j * column_stride]; }
  MANYMAT_FN T& operator[](int i) const { return data[i * row_stride]; }
  MANYMAT_FN T& operator*() const { return *data; }
  // For code that also runs on SIMD packs, where each matrix has its own j, or its own i.
  template <class Column>
  MANYMAT_FN void scatter(int i, Column j, Value x) const {
    if constexpr (is_same<Column, int>)
      (*this)(i, j) = x;
    else
      for (int c = 0; c < columns; c++) (*this)(i, c) = select(j == c, x, (*this)(i, c));
  }
  template <class Row>
  MANYMAT_FN Value gather(Row i, int j) const {
    if constexpr (is_same<Row, int>) {
      return (*this)(i, j);
    } else {
      Value found{};
      for (int r = 0; r < rows; r++) found = select(i == r, Value((*this)(r, j)), found);
      return found;
    }
  }

  MANYMAT_FN View<T, N, M> transposed() const {
    return {data, columns, rows, column_stride, row_stride};
  }
  MANYMAT_FN View<T> block(int i, int j, int height, int width) const {
    return {data + i * row_stride + j * column_stride, height, width, row_stride, column_stride};
  }
  MANYMAT_FN View<T> column(int j) const { return block(0, j, rows, 1); }
  MANYMAT_FN View<T> diagonal() const {
    return {data, min_of(rows, columns), 1, row_stride + column_stride, 0};
  }
  MANYMAT_FN View upside_down() const {
    return {data + (rows - 1) * row_stride, rows, columns, -row_stride, column_stride};
  }
  MANYMAT_FN View<const T> read_only() const {
    return {data, rows, columns, row_stride, column_stride};
  }
};

// The view of a square matrix, or of its transpose.
template <class Matrix>
MANYMAT_FN Matrix transposed_if(bool condition, const Matrix& a) {
  return condition ? a.transposed() : a;
}
template <class Matrix>
MANYMAT_FN Matrix upside_down_if(bool condition, const Matrix& a) {
  return condition ? a.upside_down() : a;
}

// One of two views, by the shape of a. For a fixed shape their types may differ.
template <class Matrix, class IfWide, class Otherwise>
MANYMAT_FN auto if_wide(const Matrix& a, const IfWide& wide, const Otherwise& otherwise) {
  if constexpr (Matrix::fixed_rows == DYNAMIC)
    return a.rows < a.columns ? wide : otherwise;
  else if constexpr (Matrix::fixed_rows < Matrix::fixed_columns)
    return wide;
  else
    return otherwise;
}
// a or its transpose: the one that has no more columns than rows.
template <class Matrix>
MANYMAT_FN auto upright(const Matrix& a) {
  return if_wide(a, a.transposed(), a);
}

// Whether neighbouring threads, or SIMD lanes, do better to walk down the columns of a.
template <class Matrix>
MANYMAT_FN bool walks_down(const Matrix& a) {
  const int64 down = a.row_stride < 0 ? -a.row_stride : a.row_stride;
  const int64 across = a.column_stride < 0 ? -a.column_stride : a.column_stride;
  return a.columns == 1 || (a.rows > 1 && down < across);
}

}  // namespace manymat
