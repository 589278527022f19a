// Forward and back substitution, column-oriented, on right-hand sides that are a Matrix.
//
// The triangle stays in memory. It has inside(i, j) for an entry off its diagonal, and divisor(k)
// for one on it. Both are also asked for rows past the order and across the diagonal, as far as the
// registers reach, and what they give there affects only rows past the order.
#pragma once

#include <manymat/core/divisor.hpp>
#include <manymat/matrix/registers.hpp>

namespace manymat {

enum class Triangle { lower, upper };

// x = inv(t) x, in the first `order` rows, of which there are at most MOST. Only t's columns from
// `first` to before `end` are applied; both are multiples of the lanes.
template <Triangle SHAPE, int MOST = DYNAMIC, class Stored, class X>
MANYMAT_FN void substitute(const Stored& t, int order, X& x, int first = 0,
                           int end = X::most_rows) {
  using T = typename X::Value;
  constexpr bool is_lower = SHAPE == Triangle::lower;
  constexpr int lanes = X::lanes, height = MOST == DYNAMIC ? X::height : ceil_div(MOST, lanes);
  // A single column has too little work in a step to pay for the loop.
  constexpr int together = is_lower && X::width == 1 ? min_of(lanes, 4) : 1;
  const typename X::Team team;
  const int lane = team.lane(), last = platform::is_gpu ? height - 1 : order - 1;

  unrolled<height>([&](auto nth) {
    const int own = is_lower ? nth : height - 1 - nth;  // the register on the diagonal
    const int top = own * lanes, steps = min_of(lanes, order - top);
    if (top < first || top >= end || (lanes == 1 && steps <= 0)) return;
    const auto divisor = t.divisor(top + lane);
    const auto step = [&](int k) {
      x.each_column(0, [&](int c) {
        auto& y = x.columns[c];
        const T solved = team.from_lane(y[own] / divisor, k);
        if constexpr (lanes > 1)
          subtract_product_if(is_lower ? lane > k : lane < k, y[own], t.inside(top + lane, top + k),
                              solved);
        MANYMAT_UNROLL
        for (int r = is_lower ? own + 1 : 0; r <= (is_lower ? last : own - 1); r++)
          y[r] = minus_product(y[r], t.inside(r * lanes + lane, top + k), solved);
      });
    };
    if constexpr (lanes == 1) {
      step(0);
    } else {
      MANYMAT_ROLLED
      for (int done = 0; done < steps; done += together) {
        MANYMAT_UNROLL
        for (int k = done; k < done + together; k++) step(is_lower ? k : steps - 1 - k);
      }
    }
    // Dividing every row now is cheaper than finding the one to overwrite at each step.
    x.each_column(0, [&](int c) { x.columns[c][own] = x.columns[c][own] / divisor; });
  });
}

// A triangle from two functions.
template <class Inside, class Diagonal>
struct TriangleOf {
  Inside inside;
  Diagonal divisor;
};
template <class Inside, class Diagonal>
MANYMAT_FN TriangleOf<Inside, Diagonal> triangle_of(Inside inside, Diagonal divisor) {
  return {inside, divisor};
}

// The divisor of a unit diagonal.
struct Unit {
  template <class T>
  friend MANYMAT_FN T operator/(T x, Unit) {
    return x;
  }
};

// The same with the upper triangle u(i, j), or with its adjoint. Rows past the order stay as they
// are, and u is read only on and above its diagonal.
template <int MOST, bool ADJOINT, class Upper, class X>
MANYMAT_FN void solve_upper(const Upper& u, int order, X& x) {
  using T = typename X::Value;
  const auto entry = [&](int i, int j) {
    const int far = min_of(max_of(i, j), order - 1);
    return conjugate_if(ADJOINT, T(u(min_of(min_of(i, j), far), far)));
  };
  const auto t = triangle_of(
      [&](int i, int j) { return select(!ADJOINT || i < order, entry(i, j), T{}); },
      [&](int k) { return Divisor<T>(select(k < order, entry(k, k), constant<T>(1))); });
  substitute<ADJOINT ? Triangle::lower : Triangle::upper, MOST>(t, order, x);
}

}  // namespace manymat
