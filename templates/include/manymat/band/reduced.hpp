// What is left of a band's part once its inner unknowns are gone: EDGE equations in the EDGE
// unknowns at either end of it. Rotations join these in a tree, which is stable whatever the matrix
// (Wright, 1992). With exchanges in their place, the entries could grow exponentially.
#pragma once

#include <manymat/core/root.hpp>
#include <manymat/core/team.hpp>

namespace manymat {

// Turns two rows, of entries that are not much over 1, so that the second has 0 in column k.
template <class T, int LENGTH>
MANYMAT_FN void annihilate(Array<T, LENGTH>& pivot, Array<T, LENGTH>& other, int k) {
  const Real<T> squares = plus_square(square(pivot[k]), other[k]);
  const bool turns = squares > two_to_the<T, 1 - Traits<T>::bias>();
  const Real<T> inverse = platform::inverse_root(squares);
  const T c = select(turns, pivot[k] * inverse, constant<T>(1));
  const T s = select(turns, other[k] * inverse, T{});
  unrolled<LENGTH>([&](int e) {
    if (e < k) return;
    const T x = pivot[e];
    pivot[e] = plus_product(conjugate(c) * x, conjugate(s), other[e]);
    other[e] = minus_product(c * other[e], s, x);
  });
}

// Each of a power of two of threads has one, in the order of their parts.
template <class T, int EDGE, class Threads>
class ReducedBand {
 public:
  using Unknowns = Array<T, EDGE>;
  using Equation = Array<T, 2 * EDGE + 1>;  // for those on the left and on the right, and its side
  Array<Equation, EDGE> equations;
  Unknowns left, right;  // the solution

  // Returns the least pivot's square. Beyond the matrix, half of either end's unknowns are 0.
  MANYMAT_FN Real<T> solve() {
    MANYMAT_ROLLED
    for (int span = 1; span < Team::size; span *= 2) join(span);
    solve_ends();
    MANYMAT_ROLLED
    for (int span = Team::size / 2; span > 0; span /= 2) {
      Unknowns middle = substituted(kept_);
      team_.take_from_group(middle, team_.rank() / span * span | span);
      unrolled<EDGE>([&](int e) {
        left[e] = select(team_.rank() & span, middle[e], left[e]);
        right[e] = select(team_.rank() & span, right[e], middle[e]);
      });
    }
    return least_;
  }

 private:
  using Team = manymat::Team<1, Threads::size, Threads::block>;
  static_assert((Team::size & (Team::size - 1)) == 0,
                "this kernel takes a power of two of threads");
  using Row =
      Array<T, 3 * EDGE + 1>;  // for the unknowns in the middle, on the left and on the right

  const Team team_{};
  Array<Row, EDGE> kept_ = {};  // from the join at which this thread's part began
  Real<T> least_ = 1;

  template <int COUNT>
  MANYMAT_FN void make_triangular(Array<Row, COUNT>& rows) {
    unrolled<EDGE>([&](int k) {
      unrolled<COUNT>([&](int r) {
        if (r > k) annihilate(rows[k], rows[r], k);
      });
      least_ = smaller(least_, square(rows[k][k]));
    });
  }

  // The threads of both parts all do the same.
  MANYMAT_FN void join(int span) {
    const bool is_second = team_.rank() & span;
    Array<Row, 2 * EDGE> rows = {};
    unrolled<EDGE>([&](int r) {
      const Equation& own = equations[r];
      Equation other = own;
      team_.take_from_group(other, team_.rank() ^ span);
      const auto first = [&](int e) { return select(is_second, other[e], own[e]); };
      const auto second = [&](int e) { return select(is_second, own[e], other[e]); };
      unrolled<EDGE>([&](int e) {
        rows[r][e] = first(EDGE + e), rows[r][EDGE + e] = first(e);
        rows[EDGE + r][e] = second(e), rows[EDGE + r][2 * EDGE + e] = second(EDGE + e);
      });
      rows[r][3 * EDGE] = first(2 * EDGE), rows[EDGE + r][3 * EDGE] = second(2 * EDGE);
    });
    make_triangular(rows);
    unrolled<EDGE>([&](int r) {
      if (team_.rank() % (2 * span) == span) kept_[r] = rows[r];
      unrolled<2 * EDGE + 1>([&](int e) { equations[r][e] = rows[EDGE + r][EDGE + e]; });
    });
  }

  MANYMAT_FN void solve_ends() {
    constexpr int half = EDGE / 2;
    Array<Row, EDGE> rows = {};
    unrolled<EDGE>([&](int r) {
      unrolled<EDGE>([&](int e) { rows[r][e] = equations[r][half + e]; });
      rows[r][3 * EDGE] = equations[r][2 * EDGE];
    });
    make_triangular(rows);
    left = right = {};
    const Unknowns found = substituted(rows);
    unrolled<half>([&](int e) { left[half + e] = found[e], right[e] = found[half + e]; });
  }

  MANYMAT_FN Unknowns substituted(const Array<Row, EDGE>& rows) const {
    Unknowns x;
    unrolled<EDGE>([&](int nth) {
      const int k = EDGE - 1 - nth;
      T sum = rows[k][3 * EDGE];
      unrolled<EDGE>([&](int e) {
        sum = minus_product(sum, rows[k][EDGE + e], left[e]);
        sum = minus_product(sum, rows[k][2 * EDGE + e], right[e]);
        if (e > k) sum = minus_product(sum, rows[k][e], x[e]);
      });
      x[k] = sum * platform::reciprocal(real_part(rows[k][k]));
    });
    return x;
  }
};

}  // namespace manymat
