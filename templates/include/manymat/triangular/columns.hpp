// A lower triangle of fixed order, applied to one column at a time by a team of one group.
#pragma once

#include <manymat/triangular/substitution.hpp>

namespace manymat {

// x = inv(t) x. Above row `first`, x must be 0.
template <class Stored, class T, int N, class Team>
MANYMAT_FN void solve_column(const Stored& t, Matrix<T, N, 1, Team>& x, int first = 0) {
  const auto clamped =
      triangle_of([&](int i, int j) { return t.inside(min_of(i, N - 1), min_of(j, N - 1)); },
                  [&](int k) { return t.divisor(min_of(k, N - 1)); });
  substitute<Triangle::lower>(clamped, N, x, first);
}

// x = t x, by one thread.
template <class Stored, class T, int N, class Team>
MANYMAT_FN void multiply_column(const Stored& t, Matrix<T, N, 1, Team>& x) {
  unrolled<N>([&](auto nth) {
    const int k = N - 1 - nth;
    MANYMAT_UNROLL
    for (int i = k + 1; i < N; i++) x(i, 0) = plus_product(x(i, 0), t.inside(i, k), x(k, 0));
    x(k, 0) = x(k, 0) * t.diagonal(k);
  });
}

// Calls body(x) on each column of before(b), and stores after(x) in `result`.
template <class Team, class B, class Result, class Before, class Body, class After>
MANYMAT_FN void transform_columns(const Team&, const B& b, const Result& result, Before before,
                                  Body body, After after) {
  static_assert(Team::groups == 1);
  using T = typename B::Value;
  const auto transform = [&](int j) {
    Matrix<T, B::fixed_rows, 1, Team> x({}, {}, [&](int i, int) { return before(T(b(i, j))); });
    body(x);
    x.store([&](int i, int, T value) { result(i, j) = after(value); });
  };
  if constexpr (is_same<decltype(columns_in(b)), int>) {
    MANYMAT_ROLLED
    for (int j = 0; j < b.columns; j++) transform(j);
  } else {
    unrolled<B::fixed_columns>(transform);
  }
}

}  // namespace manymat
