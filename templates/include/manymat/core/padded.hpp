// A view that makes a problem look larger, so that a kernel of fixed order can take a smaller one.
//
// The padding goes in front: a square matrix A becomes diag(I, A), and other operands get leading
// zeros. Elimination is then done with the padding before it meets A, so no padded row can become
// a pivot, and no NaN that reaches the padding can come back.
#pragma once

#include <manymat/core/number.hpp>
#include <manymat/core/view.hpp>

namespace manymat {

// What the entries are, and so what the padding holds.
enum class Filling {
  zeros,
  identity,
  positions,  // row numbers from 1, such as pivots and `info`, which move with the rows
  indices,    // the same from 0
};
MANYMAT_CONSTEXPR bool counts_rows(Filling filling) { return filling >= Filling::positions; }

// `inner` is a View or a PackView, with the real extents. Writes to the padding are dropped.
template <class Inner, Filling FILLING>
struct PaddedView {
  using Value = typename Inner::Value;
  static constexpr int fixed_rows = Inner::fixed_rows, fixed_columns = Inner::fixed_columns;
  static constexpr int base = FILLING == Filling::positions;

  Inner inner;
  int rows, columns;
  int top, left;  // where `inner` starts
  int shift;      // of positions

  MANYMAT_FN bool has(int i, int j) const {
    return (unsigned(i - top) < unsigned(inner.rows)) &
           (unsigned(j - left) < unsigned(inner.columns));
  }
  MANYMAT_FN Value padding(int i, int j) const {
    if constexpr (counts_rows(FILLING))
      return Value{} + (i + base);
    else
      return constant<Value>(FILLING == Filling::identity && i == j);
  }

  struct Reference {
    const PaddedView& view;
    int i, j;

    MANYMAT_FN operator Value() const {
      if (!view.has(i, j)) return view.padding(i, j);
      const Value x = view.inner(i - view.top, j - view.left);
      if constexpr (counts_rows(FILLING))  // one out of range stays so
        return x + select((x >= base) & (x < view.rows + base), Value{} + view.shift, Value{});
      else
        return x;
    }
    MANYMAT_FN void operator=(Value x) const {
      if constexpr (counts_rows(FILLING)) x = select(x >= base, x - view.shift, x);
      if (view.has(i, j)) view.inner(i - view.top, j - view.left) = x;
    }
  };

  MANYMAT_FN Reference operator()(int i, int j) const { return {*this, i, j}; }
  MANYMAT_FN Reference operator[](int i) const { return {*this, i, 0}; }
  MANYMAT_FN Reference operator*() const { return {*this, 0, 0}; }

  MANYMAT_FN auto transposed() const {
    using Turned = PaddedView<decltype(inner.transposed()), FILLING>;
    return Turned{inner.transposed(), columns, rows, left, top, shift};
  }
  // An identity is right again once both axes have been turned.
  MANYMAT_FN PaddedView upside_down() const {
    return {inner.upside_down(), rows, columns, rows - top - inner.rows, left, shift};
  }
};

// Starts a copy of entry (i, j) to shared memory.
template <class T, class Matrix>
MANYMAT_FN void start_copy(T& staged, const Matrix& a, int i, int j) {
  platform::start_copy<sizeof(T)>(&staged, &a(i, j));
}
template <class T, class Inner, Filling FILLING>
MANYMAT_FN void start_copy(T& staged, const PaddedView<Inner, FILLING>& a, int i, int j) {
  if constexpr (counts_rows(FILLING))
    staged = a(i, j);
  else if (a.has(i, j))
    start_copy(staged, a.inner, i - a.top, j - a.left);
  else
    staged = a.padding(i, j);
}

}  // namespace manymat
