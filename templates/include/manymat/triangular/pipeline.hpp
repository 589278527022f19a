// Solves with one large lower triangle, by a chain of blocks that each own a block row. After Hogg,
// "A fast dense triangular solve in CUDA" (2013).
#pragma once

#include <manymat/core/crew.hpp>
#include <manymat/matrix/block_copy.hpp>
#include <manymat/triangular/substitution.hpp>

namespace manymat {

template <class Team, class T>
class BlockRow {
 public:
  static constexpr int order = sizeof(T) == 16 ? 32 : 64;

  MANYMAT_FN BlockRow(const Team& team, const Source<T>& t, int nth)
      : team_(team),
        t_(t),
        nth_(nth),
        top_(nth * order),
        height_(min_of(order, t.stored.rows - top_)),
        block_(team.template scratch<Square<T, order>>()) {}

  // Writes its rows of x = alpha inv(t) b. after(j) returns once block row j has done so.
  template <class B, class After>
  MANYMAT_FN void solve(T alpha, const B& b, const View<T>& x, bool has_to_wait, After after) {
    Inverse inverse;
    const bool multiplies = has_to_wait && height_ == order && invert_diagonal_block(inverse);

    Column rest{};
    each_row([&](int r, int i) { rest[r] = alpha * b[top_ + i]; });
    load(0);
    for (int earlier = 0; earlier < nth_; earlier++) {
      // The next block, in the end the diagonal one, is on chip before this one's x is due.
      const Piece piece = own_piece();
      load(earlier + 1);
      after(earlier);
      each_entry([&](int r, int c, int, int j) {
        rest[r] = minus_product(rest[r], piece.columns[c][r], x[earlier * order + j]);
      });
    }

    Matrix<T, order, 1, typename Team::Group> solution;
    Column& y = solution.columns[0] = team_.sum_of_groups(rest);
    if (multiplies) {
      Column low;
      MANYMAT_UNROLL
      for (int r = 0; r < rows; r++) low[r] = inverse.low[r] * y[r];
      y = times(inverse.piece, y, [](T entry) { return entry; }, low);
    } else {
      substitute<Triangle::lower>(block_, height_, solution);
    }
    each_row([&](int r, int i) { x[top_ + i] = is_zero(alpha) ? T{} : y[r]; });
  }

 private:
  static constexpr int rows = order / Team::lanes, columns = order / Team::groups;
  using Piece = Matrix<T, order, order, Team, Form::exact, columns>;  // a block in registers
  using Column = typename Piece::Column;

  // Of the diagonal block. Its own diagonal has a second word, so that an exact quotient stays so.
  struct Inverse {
    Piece piece;
    Column low{};  // in the thread that has the first
  };

  // A product with the inverse can have this many times the residual that substitution has.
  static constexpr int worst_condition = 16;

  Team team_;
  Source<T> t_;
  int nth_, top_, height_;
  Square<T, order>& block_;

  template <class Body>
  MANYMAT_FN void each_row(Body body) const {
    MANYMAT_UNROLL
    for (int r = 0; r < rows; r++)
      if (const int i = r * Team::lanes + team_.lane(); team_.group() == 0 && i < height_)
        body(r, i);
  }
  template <class Body>
  MANYMAT_FN void each_entry(Body body) const {
    Piece{}.each(
        [&](int r, int c) { body(r, c, r * Team::lanes + team_.lane(), Piece::number(c)); });
  }

  static MANYMAT_OUTLINED void load_into(Source<T> source) {
    Team{}.template scratch<Square<T, order>>().load(Team{}, source);
  }
  MANYMAT_FN void load(int nth_column) {
    const int width = nth_column == nth_ ? height_ : order;
    load_into(t_.block(top_, nth_column * order, height_, width));
  }
  MANYMAT_FN Piece own_piece() const {
    Piece piece;
    each_entry([&](int r, int c, int i, int j) { piece.columns[c][r] = block_.inside(i, j); });
    return piece;
  }

  // sums + L x, where every group holds x, and L is a lower triangle with of(entry) for each entry.
  template <class Number, class Of>
  MANYMAT_FN Array<Number, rows> times(const Piece& piece, const Array<Number, rows>& x, Of of,
                                       Array<Number, rows> sums = {}) const {
    Number own = x[0];
    MANYMAT_UNROLL
    for (int r = 1; r < rows; r++) own = team_.group() * columns / Team::lanes == r ? x[r] : own;
    each_entry([&](int r, int c, int i, int j) {
      const Number term = plus_product(sums[r], of(piece.columns[c][r]), team_.from_lane(own, j));
      sums[r] = j <= i ? term : sums[r];
    });
    return team_.sum_of_groups(sums);
  }

  // The largest row sum; NaN if there is any.
  MANYMAT_FN Real<T> norm(const Piece& piece) const {
    Array<Real<T>, rows> ones;
    for (auto& one : ones.items) one = 1;
    Bits<T> peak = 0;
    for (const auto sum : times(piece, ones, [](T entry) { return absolute_sum(entry); }).items)
      peak = larger(peak, magnitude_bits(sum));
    return bit_cast<Real<T>>(team_.largest(peak));
  }

  // Returns whether the inverse is safe to use: well conditioned, and far from underflow.
  MANYMAT_FN bool invert_diagonal_block(Inverse& inverse) {
    load(nth_);
    const Real<T> size = norm(own_piece());
    each_entry(
        [&](int r, int c, int i, int j) { inverse.piece.columns[c][r] = constant<T>(i == j); });
    substitute<Triangle::lower>(block_, order, inverse.piece);
    each_entry([&](int r, int c, int i, int j) {
      const T high = inverse.piece.columns[c][r];
      if (i == j) inverse.low[r] = minus_product(constant<T>(1), block_.inside(i, i), high) * high;
    });
    return size * norm(inverse.piece) <= worst_condition &&
           size < power_of_two<T>(Traits<T>::bias / 2);
  }
};

// x = alpha inv(t) b. x may be b.
template <class Team, class T, class B>
MANYMAT_FN void pipe_solution(Crew<Team>& crew, T alpha, const Source<T>& t, const B& b,
                              const View<T>& x) {
  // From this block row on, the wait is long enough to invert the diagonal block in. A block that
  // is alone does the same, so that the bits do not depend on the batch.
  constexpr int first_to_wait = 5;
  crew.chain(ceil_div(x.rows, BlockRow<Team, T>::order), [&](int nth, auto after) {
    BlockRow<Team, T>(crew.team, t, nth).solve(alpha, b, x, nth >= first_to_wait, after);
  });
}

}  // namespace manymat
