// The frame of a right-looking factorization that exchanges no rows. In step k, the group that
// holds column k makes something of it and posts that; then all update their later columns from it.
#pragma once

#include <manymat/matrix/registers.hpp>

namespace manymat {

template <class Team>
struct Step {
  static constexpr int lanes = Team::lanes, groups = Team::groups;
  int k;
  int c;  // the register that holds column k

  // No row before this one matters in the step.
  MANYMAT_FN int top() const { return c * groups; }
  MANYMAT_FN int row(int r) const { return r * lanes + Team{}.lane(); }
  MANYMAT_FN bool is_below(int r) const { return r * lanes >= top() + groups || row(r) > k; }
  MANYMAT_FN bool is_diagonal(int r) const { return r * lanes < top() + groups && row(r) == k; }
  MANYMAT_FN bool is_later(int other) const { return other > c || Team{}.group() > k - top(); }
  MANYMAT_FN bool is_own() const { return groups == 1 || Team{}.group() == k - top(); }
  // Making the post may take shuffles, so the other groups of the owner's wave run along.
  MANYMAT_FN bool is_own_wave() const { return Team::size <= 32 || platform::wave_any(is_own()); }

  // Entry (k, k), in every lane of the owner.
  template <class Matrix>
  MANYMAT_FN auto diagonal(const Matrix& a) const {
    return a.entry(a.columns[c], k, top(), top() + groups - 1);
  }
};

// body(step) for the first `count` columns. Each register column has a copy of the body, which
// leaves out the rows and columns before it.
template <Direction DIRECTION = Direction::forward, class Matrix, class Body>
MANYMAT_FN void each_column_step(const Matrix&, int count, Body body) {
  using Team = typename Matrix::Team;
  static_assert(Matrix::run == 1);
  constexpr bool forward = DIRECTION == Direction::forward;
  constexpr int groups = Team::groups;
  constexpr int copies = ceil_div(min_of(Matrix::most_rows, Matrix::most_columns), groups);
  Team{}.sync();
  unrolled<copies>([&](auto nth) {
    const int c = forward ? nth : copies - 1 - nth;
    if constexpr (groups == 1) {
      if (c < count) body(Step<Team>{c, c});
    } else if constexpr (forward) {
      MANYMAT_ROLLED
      for (int k = c * groups; k < min_of((c + 1) * groups, count); k++) body(Step<Team>{k, c});
    } else {
      MANYMAT_ROLLED
      for (int k = min_of((c + 1) * groups, count) - 1; k >= c * groups; k--)
        body(Step<Team>{k, c});
    }
  });
}

// Where steps post a column, with a line for each lane.
template <class Matrix>
class Posts {
  using Team = typename Matrix::Team;
  using T = typename Matrix::Value;
  static constexpr int lanes = Team::lanes, per_vector = ceil_div(16, sizeof(T));
  // A lower triangle's update also reads the post as a row, and so reads other lanes' lines.
  static constexpr bool is_lower = Matrix::form == Form::lower;
  static constexpr bool is_private = Team::groups == 1 && (lanes == 1 || !is_lower);
  static constexpr int length =
      max_of(Matrix::height, is_lower ? ceil_div(Matrix::width * Team::groups, lanes) : 0);

 public:
  // A lane's rows, and one number more. An odd number of 16-byte vectors avoids bank conflicts.
  struct alignas(16) alignas(T) Line
      : Array<T, (ceil_div(length + 1, per_vector) | 1) * per_vector> {
    MANYMAT_FN T& extra() { return this->items[length]; }
  };

  // Steps take two buffers in turn, which saves a second sync.
  MANYMAT_FN Line& line(Step<Team> step, int lane = Team{}.lane()) {
    if constexpr (is_private)
      return own_;
    else
      return Team{}.template spread_scratch<Array<Line, 2 * lanes>>()[step.k % 2 * lanes + lane];
  }
  // Between a step's writes and its reads.
  MANYMAT_FN void sync() const {
    if constexpr (!is_private) Team{}.sync();
  }

 private:
  Conditional<is_private, Line, char> own_;
};

}  // namespace manymat
