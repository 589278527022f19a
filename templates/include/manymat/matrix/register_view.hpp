// A view of one thread's own variables. They stay in registers even where an index is not a
// constant, since such an access becomes a chain of selects.
#pragma once

#include <manymat/core/view.hpp>

namespace manymat {

template <class T, int M, int N>
struct RegisterView : View<T, M, N> {
  using Base = View<T, M, N>;
  MANYMAT_FN RegisterView(const Base& view) : Base(view) {}

  MANYMAT_FN RegisterView<T, N, M> transposed() const { return Base::transposed(); }
  MANYMAT_FN RegisterView upside_down() const { return Base::upside_down(); }

  template <class Row>
  MANYMAT_FN Mutable<T> gather(Row i, int j) const {
    if constexpr (platform::is_gpu)
      return select_among<M * N>(i * N + j,
                                 [&](int e) -> Mutable<T> { return (*this)(e / N, e % N); });
    else
      return Base::gather(i, j);
  }
  template <class Column>
  MANYMAT_FN void scatter(int i, Column j, Mutable<T> x) const {
    unrolled<N>([&](int c) { (*this)(i, c) = select(j == c, x, (*this)(i, c)); });
  }
};

// How many columns a view has. In a GPU's registers that is a Constant, over which loops unroll.
template <class Other>
MANYMAT_FN int columns_in(const Other& a) {
  return a.columns;
}
template <class T, int M, int N>
MANYMAT_FN auto columns_in(const RegisterView<T, M, N>&) {
  return Conditional<platform::is_gpu, Constant<N>, int>(Constant<N>{});
}

}  // namespace manymat
