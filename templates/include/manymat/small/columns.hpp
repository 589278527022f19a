// A lower triangle of fixed order applied to columns in registers, by one thread.
#pragma once

#include <manymat/core/divisor.hpp>

namespace manymat {

// x = inv(t) x. Above row `first`, x must be 0.
template <class Triangle, class T, int N>
MANYMAT_FN void solve_column(const Triangle& t, Array<T, N>& x, int first = 0) {
  unrolled<N>([&](auto k) {
    if (k < first) return;
    x[k] = x[k] / t.divisor(k);
    MANYMAT_UNROLL
    for (int i = k + 1; i < N; i++) x[i] = minus_product(x[i], t.inside(i, k), x[k]);
  });
}

// x = t x.
template <class Triangle, class T, int N>
MANYMAT_FN void multiply_column(const Triangle& t, Array<T, N>& x) {
  unrolled<N>([&](auto nth) {
    const int k = N - 1 - nth;
    MANYMAT_UNROLL
    for (int i = k + 1; i < N; i++) x[i] = plus_product(x[i], t.inside(i, k), x[k]);
    x[k] = x[k] * t.diagonal(k);
  });
}

// Calls body(x) on each column of b, and stores x in `result`.
template <class B, class Result, class Body>
MANYMAT_FN void transform_columns(const B& b, const Result& result, Body body) {
  constexpr int N = B::fixed_rows;
  MANYMAT_ROLLED
  for (int j = 0; j < b.columns; j++) {
    Array<typename B::Value, N> x;
    MANYMAT_UNROLL
    for (int i = 0; i < N; i++) x[i] = b(i, j);
    body(x);
    MANYMAT_UNROLL
    for (int i = 0; i < N; i++) result(i, j) = x[i];
  }
}

}  // namespace manymat
