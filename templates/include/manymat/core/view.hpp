// One matrix, vector or scalar in memory that somebody else owns.
#pragma once

#include <manymat/core/meta.hpp>

namespace manymat {

// In place of an extent that is known only at run time. Negative, so it survives min_of.
constexpr int DYNAMIC = -1;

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

  MANYMAT_FN View<T, N, M> transposed() const {
    return {data, columns, rows, column_stride, row_stride};
  }
  MANYMAT_FN View<T> block(int i, int j, int height, int width) const {
    return {data + i * row_stride + j * column_stride, height, width, row_stride, column_stride};
  }
};

// The view of a square matrix, or of its transpose.
template <class Matrix>
MANYMAT_FN Matrix transposed_if(bool condition, const Matrix& a) {
  return condition ? a.transposed() : a;
}

}  // namespace manymat
