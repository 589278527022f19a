// A QR factorization for least squares, which can prove that the rank is full.
#pragma once

#include <manymat/qr/registers.hpp>
#include <manymat/triangular/substitution.hpp>

namespace manymat {

// Far more than a factorization's own error, or the rounding of A.
template <class R>
MANYMAT_FN R rank_noise() {
  return 256 * epsilon<R>();
}

// Whether every singular value is surely over `cutoff` times the largest, and surely not rounding
// error. Given the squared Frobenius norms of R, of its inverse, and of that for an R with columns
// of length 1. An entry that is not finite, or near an end of the range, fails a comparison.
template <class R>
MANYMAT_FN Mask<R> is_rank_surely_full(R size, R inverse_size, R balanced, R cutoff) {
  return !(Rescue<R>::is_huge(size) | Rescue<R>::is_huge(inverse_size)) &
         !Rescue<R>::is_tiny(size) & (4 * (size * cutoff) * (inverse_size * cutoff) < 1) &
         (balanced * square(rank_noise<R>()) < 1);
}

// Whether a right-hand side of this size is safe from overflow and underflow.
template <class R>
MANYMAT_FN Mask<R> is_safe_side(R size) {
  constexpr int reach = Traits<R>::bias / 3;
  return (size == 0) | ((size > two_to_the<R, -reach>()) & (size < two_to_the<R, reach>()));
}

// A = Q R, for up to M x N, with no more columns than rows. Unless it is GUARDED, the factors are
// right only where has_full_rank() says so.
template <class T, int M, int N, class Team, bool GUARDED = false>
class TallQr {
  using R = Real<T>;
  struct Packed : Array<T, N*(N + 1) / 2> {};

 public:
  static constexpr int shared_bytes = sizeof(Packed);

  // R, which outlives the factorization.
  struct Upper {
    int columns;
    Packed& cells = Team{}.template spread_scratch<Packed>();

    MANYMAT_FN T& at(int i, int j) const { return cells[(j * (j + 1) >> 1) + i]; }
    MANYMAT_FN T operator()(int i, int j) const { return i <= j ? at(i, j) : T{}; }
  };
  const Upper r;

  template <class A>
  MANYMAT_FN explicit TallQr(const A& a) : r{a.columns}, h_(a) {
    factor_qr<GUARDED>(h_, tau_);
    h_.store([&](int i, int j, T x) {
      if (i < N && i <= j) r.at(i, j) = x;
    });
    team_.sync();
  }

  // inv(R)^H, and zeros below it up to `rows`.
  template <int ROWS>
  MANYMAT_FN auto inverse_adjoint(int rows) const {
    PaddedMatrix<T, ROWS, N, Team> y(rows, r.columns,
                                     [](int i, int j) { return constant<T>(i == j); });
    solve_with_r<true>(y);
    return y;
  }

  // Given that y.
  template <class Y>
  MANYMAT_FN Mask<T> has_full_rank(const Y& y, R cutoff, bool is_transpose) const {
    // It is the columns of the original that may have any scale, and not those of its transpose.
    if (is_transpose) cutoff = larger(cutoff, rank_noise<R>());
    R size{}, inverse_size{}, balanced{};  // squares, of this thread's part
    y.each_column(0, [&](int c) {
      R of_r{}, of_y{};
      y.rows.each(0, [&](int s) {
        if (s * Team::lanes >= N) return;
        if (y.rows.number(s) <= y.number(c)) of_r = plus_square(of_r, h_.columns[c][s]);
        of_y = plus_square(of_y, y.columns[c][s]);
      });
      size += of_r;
      inverse_size += of_y;
      balanced += team_.sum_of_lanes(of_r) * of_y;
    });
    size = team_.sum_of_all(size);
    inverse_size = team_.sum_of_all(inverse_size);
    return is_rank_surely_full(size, inverse_size, team_.sum_of_all(balanced), cutoff);
  }

  // body(x, left) for a few columns of read(i, j) at a time, which has so many rows and columns.
  // Returns whether all of them are safe from overflow and underflow.
  template <class Read, class Body>
  MANYMAT_FN Mask<T> each_safe_sides(int rows, int count, Read read, Body body) const {
    Index<T> strays{};
    each_sides<T, M, few_sides<Team>>(team_, rows, count, read, [&](auto& x, int left) {
      x.each_column(0, [&](int c) {
        const R size = x.rows.template sum<R>(
            0, [&](R total, int s) { return total + absolute_sum(x.columns[c][s]); });
        strays = select(is_safe_side(size), strays, index<T>(1));
      });
      body(x, left);
    });
    return team_.largest_of_all(strays) == 0;
  }

  // x = Q^H x. Returns, by register column, the squared norm of what lies below R's rows.
  template <class X>
  MANYMAT_FN auto project(X& x) const {
    apply_q<true>(h_, tau_, x);
    Array<R, X::width> squares;
    x.each_column(0, [&](int c) {
      squares[c] = x.rows.template sum<R>(0, [&](R total, int s) {
        const int i = x.rows.number(s);
        return i < N && i < r.columns ? total : plus_square(total, x.columns[c][s]);
      });
    });
    return squares;
  }

  template <bool ADJOINT, class X>
  MANYMAT_FN void solve_with_r(X& x) const {
    solve_upper<N, ADJOINT>([&](int i, int j) { return r.at(i, j); }, r.columns, x);
  }
  template <class X>
  MANYMAT_FN void multiply_by_q(X& x) const {
    apply_q<false>(h_, tau_, x);
  }

 private:
  const Team team_{};
  PaddedMatrix<T, M, N, Team> h_;
  Taus<T, N>& tau_ = team_.template spread_scratch<Taus<T, N>>();
};

}  // namespace manymat
