// Elimination with row exchanges in a narrow band, a row at a time. Only the rows that may still
// give a pivot are kept, in registers.
#pragma once

#include <manymat/core/divisor.hpp>
#include <manymat/core/root.hpp>

namespace manymat {

// x - a b, or 0 if that is only the rounding of a b. So proportional rows leave a zero pivot.
template <class T>
MANYMAT_FN T eliminated(T x, T a, T b) {
  const T rest = minus_product(x, a, b);
  const Real<T> noise = epsilon<T>() * (Traits<T>::is_complex ? 3.0f : 0.75f);
  return select(absolute_sum(rest) < absolute_sum(x) * noise, T{}, rest);
}

// For HALF diagonals on each side of the main one. A row is `width` entries of A, or of U from its
// diagonal on, and then SIDES of B.
template <class T, int HALF, int SIDES>
struct BandElimination {
  static constexpr int width = 2 * HALF + 1, length = width + SIDES;
  using Row = Array<T, length>;

  // Before row 0 come rows of the identity.
  MANYMAT_FN BandElimination() {
    each_kept([&](T& x, int r, int e) { x = constant<T>(r == e); });
  }

  // Takes row i of A, and gives row i - HALF of U.
  MANYMAT_FN Row take(const Row& incoming) {
    Row pivot = waiting_[0];
    Array<Row, HALF> others;
    unrolled<HALF>([&](int r) {
      const Row& other = r + 1 < HALF ? waiting_[min_of(r + 1, HALF - 1)] : incoming;
      const Mask<T> wins = absolute_sum(other[0]) > absolute_sum(pivot[0]);
      each_place([&](int e) {
        others[r][e] = select(wins, pivot[e], other[e]);
        pivot[e] = select(wins, other[e], pivot[e]);
      });
    });
    const Divisor<T> divisor(pivot[0]);
    unrolled<HALF>([&](int r) {
      const T multiplier = others[r][0] / divisor;
      each_place([&](int e) {
        if (e >= width)
          waiting_[r][e] = minus_product(others[r][e], multiplier, pivot[e]);
        else if (e > 0)
          waiting_[r][e - 1] = eliminated(others[r][e], multiplier, pivot[e]);
      });
      waiting_[r][width - 1] = T{};
    });
    return pivot;
  }

  // body(x, r, e) for all that the next step takes from the earlier ones.
  template <class Body>
  MANYMAT_FN void each_kept(Body body) {
    unrolled<HALF>([&](int r) { each_place([&](int e) { body(waiting_[r][e], r, e); }); });
  }
  template <class Body>
  static MANYMAT_FN void each_place(Body body) {
    detail::expand<0, length>(body);
  }

 private:
  Array<Row, HALF> waiting_;
};

// Takes the rows of U, from the last one upwards.
template <class T, int HALF, int SIDES>
class BandSubstitution {
  using Elimination = BandElimination<T, HALF, SIDES>;

 public:
  // For the row that row i of A gave, this gives row i of X.
  MANYMAT_FN Array<T, SIDES> take(const typename Elimination::Row& row) {
    const Array<T, SIDES> finished = known_[HALF - 1];
    const Divisor<T> divisor(row[0]);
    unrolled<SIDES>([&](int c) {
      T sum = row[Elimination::width + c];
      unrolled<2 * HALF>([&](int nth) {
        const int j = 2 * HALF - 1 - nth;  // the newest last, as the next row waits for it
        sum = minus_product(sum, row[j + 1], known_[j][c]);
        if (j > 0) known_[j][c] = known_[j - 1][c];
      });
      known_[0][c] = sum / divisor;
    });
    return finished;
  }

 private:
  Array<Array<T, SIDES>, 2 * HALF> known_ = {};
};

}  // namespace manymat
