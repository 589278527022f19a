// Solves with a lower triangle of any order and one right-hand side, reading the triangle once.
#pragma once

#include <manymat/matrix/block_copy.hpp>
#include <manymat/triangular/substitution.hpp>

namespace manymat {

// x = alpha inv(t) b, by one group of lanes, each on a row of the block row. x may be b.
// Returns false if it has seen that no diagonal entry is zero or not finite; alike in a whole wave.
template <class Team, class T, class B>
MANYMAT_FN bool stream_solution(const Team& team, T alpha, const Source<T>& t, const B& b,
                                const View<T>& x) {
  static_assert(Team::groups == 1);
  constexpr int lanes = Team::lanes;
  const int n = x.rows, lane = team.lane();
  auto& block = team.template scratch<Square<T, lanes>>();
  bool is_suspect = false;
  MANYMAT_ROLLED
  for (int top = 0; top < n; top += lanes) {
    const int height = min_of(lanes, n - top);
    Matrix<T, lanes, 1, Team> y;
    T& own = y.columns[0][0] = lane < height ? alpha * b[top + lane] : T{};
    MANYMAT_ROLLED
    for (int left = 0;; left += lanes) {
      const T known = left < top ? x[left + lane] : T{};  // which this lane wrote itself
      block.load(team, t.block(top, left, height, min_of(lanes, n - left)), false);
      if (left == top) break;
      MANYMAT_UNROLL
      for (int j = 0; j < lanes; j++)
        own = minus_product(own, block.inside(lane, j), team.from_lane(known, j));
    }
    substitute<Triangle::lower>(block, height, y);
    if (lane >= height) continue;
    x[top + lane] = is_zero(alpha) ? T{} : own;
    const Bits<T> size = magnitude_bits(block.inside(lane, lane));
    is_suspect |= size == 0 || size >= Traits<T>::exponent_mask;
  }
  return platform::wave_any(is_suspect);
}

// The same by one thread, which follows the triangle's memory.
template <class T, class B>
MANYMAT_FN bool stream_solution(const Solo&, T alpha, const Source<T>& t, const B& b,
                                const View<T>& x) {
  const int n = x.rows;
  for (int i = 0; i < n; i++) x[i] = scaled(alpha, T(b[i]));
  if (is_zero(alpha)) return true;
  if (walks_down(t.stored)) {
    for (int k = 0; k < n; k++) {
      const T solved = x[k] = x[k] / t.divisor(k);
      MANYMAT_INDEPENDENT
      for (int i = k + 1; i < n; i++) x[i] = minus_product(x[i], t.inside(i, k), solved);
    }
  } else {
    for (int i = 0; i < n; i++) {
      T sums[4] = {x[i]};  // several, so that the additions overlap
      int k = 0;
      for (; k + 4 <= i; k += 4)
        for (int s = 0; s < 4; s++) sums[s] = minus_product(sums[s], t.inside(i, k + s), x[k + s]);
      for (; k < i; k++) sums[0] = minus_product(sums[0], t.inside(i, k), x[k]);
      x[i] = (sums[0] + sums[1] + (sums[2] + sums[3])) / t.divisor(i);
    }
  }
  return true;
}

}  // namespace manymat
