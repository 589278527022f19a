// Stand-ins for the view of a result.
#pragma once

#include <manymat/core/view.hpp>

namespace manymat {

// For one that nobody wants.
struct Discarded {
  struct Reference {
    template <class T>
    MANYMAT_FN void operator=(T) const {}
  };
  MANYMAT_FN Reference operator*() const { return {}; }
  MANYMAT_FN Discarded transposed() const { return {}; }
  template <class Column, class T>
  MANYMAT_FN void scatter(int, Column, T) const {}
};

// For one that some matrices of a wave or pack already have, and keep. So the bits of a result do
// not depend on whether a neighbour needed a second algorithm.
template <class Inner, class Condition>
struct KeptIf {
  using Value = typename Inner::Value;
  Inner inner;
  Condition keeps;
  int rows, columns;

  struct Reference {
    const KeptIf& view;
    int i, j;

    MANYMAT_FN operator Value() const { return view.inner(i, j); }
    MANYMAT_FN void operator=(Value x) const {
      if constexpr (sizeof(Condition) > sizeof(int))
        view.inner(i, j) = select(view.keeps, Value(view.inner(i, j)), x);
      else if (!view.keeps)
        view.inner(i, j) = x;
    }
  };

  MANYMAT_FN Reference operator()(int i, int j) const { return {*this, i, j}; }
  MANYMAT_FN Reference operator[](int i) const { return {*this, i, 0}; }
  MANYMAT_FN Reference operator*() const { return {*this, 0, 0}; }
  MANYMAT_FN auto transposed() const {
    return KeptIf<decltype(inner.transposed()), Condition>{inner.transposed(), keeps, columns,
                                                           rows};
  }
  template <class Column>
  MANYMAT_FN void scatter(int i, Column j, Value x) const {
    if constexpr (is_same<Column, int>)
      (*this)(i, j) = x;
    else
      for (int c = 0; c < columns; c++) (*this)(i, c) = select(j == c, x, Value(inner(i, c)));
  }
};

template <class Condition, class Inner>
MANYMAT_FN auto kept_if(Condition keeps, const Inner& inner) {
  if constexpr (is_same<Inner, Discarded>)
    return inner;
  else
    return KeptIf<Inner, Condition>{inner, keeps, inner.rows, inner.columns};
}

}  // namespace manymat
