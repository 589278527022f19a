// A matrix as BLAS's options present it.
#pragma once

#include <manymat/core/divisor.hpp>
#include <manymat/core/view.hpp>

namespace manymat {

// Entries right of diagonal `last`, and outside the matrix, count as 0 and are not read.
template <class Matrix>
struct Masked {
  using Value = typename Matrix::Value;

  Matrix stored;
  int last;   // the greatest j - i that is read
  bool unit;  // whether the diagonal after it counts as 1
  bool conjugated;

  MANYMAT_FN Value operator()(int i, int j) const {
    if (i < stored.rows && j < stored.columns && j - i <= last) return inside(i, j);
    return constant<Value>(unit && j - i == last + 1);
  }
  // For an entry that is known to be stored.
  MANYMAT_FN Value inside(int i, int j) const {
    const Value x = stored(i, j);
    return conjugate_if(conjugated, x);
  }
  MANYMAT_FN Value diagonal(int k) const { return unit ? constant<Value>(1) : inside(k, k); }
  MANYMAT_FN Divisor<Value> divisor(int k) const { return Divisor<Value>(diagonal(k)); }

  MANYMAT_FN auto block(int i, int j, int height, int width) const {
    const auto part = stored.block(i, j, height, width).read_only();
    return Masked<Mutable<decltype(part)>>{part, last + i - j, unit, conjugated};
  }
  MANYMAT_FN auto dynamic() const { return block(0, 0, stored.rows, stored.columns); }
};

// What the functions for matrices of any size take.
template <class T>
using Source = Masked<View<const T>>;

template <class Matrix>
MANYMAT_FN Masked<Matrix> whole(const Matrix& a, bool conjugated = false) {
  return {a, a.columns, false, conjugated};
}

// Reduces every triangular case to a lower triangle, applied from the left. Transposing swaps the
// strides; and an upper triangle is a lower one with its rows and columns in reverse order.
struct TriangleCase {
  bool lower, transposed, conjugated, unit;

  // From the right, X op(A) = B is op(A)^T X^T = B^T. The caller transposes X and B.
  MANYMAT_FN TriangleCase(char side, char uplo, char trans, char diag)
      : lower(uplo == 'L'),
        transposed((trans != 'N') != (side == 'R')),
        conjugated(trans == 'C'),
        unit(diag == 'U') {}

  // The square matrix whose lower triangle is the one that is meant.
  template <class Matrix>
  MANYMAT_FN Matrix square(const Matrix& a) const {
    return rows_of(rows_of(transposed_if(transposed, a)).transposed()).transposed();
  }
  template <class Matrix>
  MANYMAT_FN Masked<Matrix> triangle(const Matrix& a) const {
    return {square(a), unit ? -1 : 0, unit, conjugated};
  }
  // X or B, to go with that triangle.
  template <class Matrix>
  MANYMAT_FN Matrix rows_of(const Matrix& x) const {
    return upside_down_if(lower == transposed, x);
  }
};

}  // namespace manymat
