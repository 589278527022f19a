// Least squares with one right-hand side, in one pass over A. Its rows stream past R in blocks, and
// a reflector for each column folds a block into R. A thread holds one column of the block, so no
// sum crosses threads; b takes the place of the first, which is needed only as a reflector.
#pragma once

#include <manymat/qr/full_rank.hpp>

namespace manymat {

// For up to N columns, and blocks of HEIGHT rows.
template <class T, int HEIGHT, int N, class Threads>
class StreamedFit {
  using R = Real<T>;
  using Team = manymat::Team<Threads::size, 1, Threads::block>;
  static_assert(N <= Team::size, "this kernel needs a thread for each column");
  static constexpr int vector = 16 / sizeof(T);

 public:
  struct alignas(16) Room {
    Array<Array<T, HEIGHT>, 2> posts;                 // steps take them in turn, which saves a sync
    Array<Array<T, (N / vector + 1) * vector>, N> r;  // by rows, with Q^H b in column N
    Array<R, N> inverses,
        sizes;  // of R's diagonal entries; and the squares of its columns' lengths
  };

  // R, which stays in the room.
  struct Upper {
    int columns;
    const Room& room;
    MANYMAT_FN T operator()(int i, int j) const { return i <= j ? room.r[i][j] : T{}; }
  };

  // b has as many rows as a, which has no fewer than columns.
  MANYMAT_FN StreamedFit(Room& room, const View<const T>& a, const View<const T>& b)
      : room_(room), n_(a.columns), has_b_(team_.lane() == 0), own_(has_b_ ? N : team_.lane()) {
    team_.sync();
    for (int k = 0; k < N && team_.lane() < N; k++) room_.r[k][own_] = T{};
    const View<const T> column = has_b_ ? b : a.column(own_ < n_ ? own_ : 0);
    MANYMAT_ROLLED
    for (int top = 0; top < a.rows; top += HEIGHT) fold(a, column, top);

    if (team_.lane() < N) {
      const R diagonal = has_b_ ? first_diagonal_ : diagonal_;
      room_.r[team_.lane()][team_.lane()] = from_real<T>(diagonal);
      room_.inverses[team_.lane()] = platform::reciprocal(diagonal);
      R size = 0;
      for (int k = 0; k <= team_.lane(); k++) size = plus_square(size, room_.r[k][team_.lane()]);
      room_.sizes[team_.lane()] = size;
    }
    team_.sync();
  }

  // Returns whether the rank is surely full, and b safe from overflow and underflow. If not, what
  // it writes is of no use. The threads without b find inv(R) meanwhile, to bound the condition.
  template <class X>
  MANYMAT_FN bool solve(R cutoff, const X& x, R& residual) const {
    Array<T, N> y;
    R inverse_size = 0, balanced = 0;
    unrolled<N>([&](int nth) {
      const int i = N - 1 - nth;
      T sum = has_b_ ? room_.r[i][N] : constant<T>(i == own_);
      unrolled<N>([&](int back) {
        const int k = N - 1 - back;  // the newest last, as this row waits for it
        if (k > i) sum = minus_product(sum, room_.r[i][k], y[k]);
      });
      y[i] = i < n_ ? sum * room_.inverses[i] : T{};
      inverse_size = plus_square(inverse_size, y[i]);
      balanced += square(y[i]) * room_.sizes[i];
    });
    if (has_b_) {
      unrolled<N>([&](int i) {
        if (i < n_) x[i] = y[i];
      });
      residual = squares_;
      const bool is_safe = is_safe_side(peak_) && !(squares_ != squares_);
      inverse_size = is_safe ? square(room_.inverses[0]) : not_a_number<R>();
      balanced = 1;
    }
    const auto total = [&](R own) { return team_.sum_of_lanes(team_.lane() < n_ ? own : 0); };
    inverse_size = total(inverse_size);
    return is_rank_surely_full(total(room_.sizes[min_of(team_.lane(), N - 1)]), inverse_size,
                               total(balanced), cutoff) &&
           !Rescue<R>::is_tiny(platform::reciprocal(inverse_size));  // as what fold() skips is
  }

 private:
  const Team team_{};
  Room& room_;
  const int n_;
  const bool has_b_;
  const int own_;  // this thread's column of the room's r
  R first_diagonal_ = 0, diagonal_ = 0;
  R squares_ = 0, peak_ = 0;  // of what is left of this thread's column; and of what it was

  MANYMAT_FN void fold(const View<const T>& a, const View<const T>& column, int top) {
    Array<T, HEIGHT> x;
    const int rows = has_b_ || own_ < n_ ? a.rows - top : 0;
    const T* entry = column.data + top * column.row_stride;
    unrolled<HEIGHT>([&](int r) {
      x[r] = r < rows ? *entry : T{};
      entry += column.row_stride;
    });
    R below = 0;
    team_.sync();
    unrolled<ceil_div(HEIGHT, Team::size)>([&](int nth) {
      const int r = nth * Team::size + team_.lane();
      if (r < HEIGHT)
        below = plus_square(below, room_.posts[0][r] = top + r < a.rows ? a(top + r, 0) : T{});
    });
    below = team_.sum_of_lanes(below);
    unrolled<HEIGHT>([&](int r) { peak_ = larger(absolute_sum(x[r]), peak_); });

    MANYMAT_ROLLED
    for (int k = 0; k < n_; k++) {
      struct alignas(16) Post : Array<T, HEIGHT> {};
      auto& post = reinterpret_cast<Post&>(room_.posts[k % 2]);
      if (own_ == k) unrolled<HEIGHT>([&](int r) { post[r] = x[r]; });
      team_.sync();
      const Post v = post;
      Array<T, 4> sums{};  // several, so that the additions overlap
      unrolled<HEIGHT>(
          [&](int r) { sums[r % 4] = plus_product(sums[r % 4], conjugate(v[r]), x[r]); });
      const T product = sums[0] + sums[1] + (sums[2] + sums[3]);

      // The reflector is (alpha + norm, v). Its row is negated, so R's diagonal stays positive.
      const auto told = team_.from_lane(Array<R, 2>{{diagonal_, real_part(product)}}, k);
      const R alpha = k ? told[0] : first_diagonal_,
              squares = plus_square(k ? told[1] : below, alpha);
      const Root<R> norm(squares);
      const bool reflects = !(squares < two_to_the<R, 1 - Traits<R>::bias>());
      if (reflects && k == 0) first_diagonal_ = norm.value;
      if (reflects && k == own_) diagonal_ = norm.value;
      T weight{};
      if (reflects && k < own_ && team_.lane() < N) {
        T& in_r = room_.r[k][own_];
        const T old = in_r;
        in_r = (old * alpha + product) * norm.inverse;
        weight = (old + in_r) * platform::reciprocal(alpha + norm.value);
      }
      unrolled<HEIGHT>([&](int r) { x[r] = minus_product(x[r], v[r], weight); });
    }
    R squares = 0;
    unrolled<HEIGHT>([&](int r) { squares = plus_square(squares, x[r]); });
    squares_ += squares;
  }
};

}  // namespace manymat
