// Left-looking Cholesky factorization of a lower triangle of order N or less, by one block.
#pragma once

#include <manymat/core/root.hpp>
#include <manymat/matrix/slab.hpp>

namespace manymat {

template <class T, int N, class Team>
class SlabCholesky {
 public:
  // LAPACK's, in every thread. Columns from that one on are NaN.
  int info;

  // Factors a into l, which may be a. Of a's diagonal only the real part counts. The rest of l gets
  // zeros if it `clears`, and else is not touched.
  template <class A>
  MANYMAT_FN SlabCholesky(const A& a, const View<T>& l, bool clears) : n_(a.rows) {
    // Short pieces of unaligned rows cost up to twice their bytes, so there zeros go by whole rows.
    const bool clears_rows = clears && !walks_down(l) && l.row_stride * sizeof(T) % 64 != 0;
    MANYMAT_ROLLED
    for (int left = 0; left < n_; left += x_.most_columns) {
      const View<T> result = x_.part(l, left);
      x_.load(x_.part(a, left), left, x_.part(a, left));
      MANYMAT_ROLLED
      for (int done = 0; done < left; done += depth) {
        const View<T> finished = x_.template part<depth>(l, done);
        x_.window.load(finished, left, finished);
        subtract_window(left, 0, depth);
      }
      factor_slab(left);
      if (clears_rows) clear_beside(l, left);
      x_.store(result, clears && !clears_rows ? 0 : left, [&](int i, int j, T x) {
        if (clears || left + j <= i) result(i, j) = select(left + j <= i, x, T{});
      });
    }
    const int from_end = team_.largest_of_all(failed_from_end_);
    info = from_end ? n_ + 1 - from_end : 0;
  }

 private:
  using Columns = Slab<T, N, Team>;
  static constexpr int run = Columns::run, height = Columns::height, depth = Columns::depth;

  const Team team_{};
  const int n_;
  Columns x_;
  int failed_from_end_ = 0;

  // To the right of the slab's diagonal block.
  MANYMAT_FN void clear_beside(const View<T>& l, int left) const {
    const int right = min_of(left + x_.most_columns, n_);
    MANYMAT_ROLLED
    for (int i = left + team_.group(); i < right; i += Team::groups) {
      MANYMAT_ROLLED
      for (int j = right + team_.lane(); j < n_; j += Team::lanes) l(i, j) = T{};
    }
  }

  // x -= l l^H, for each l among the window's columns `first` to before `end`.
  MANYMAT_FN void subtract_window(int left, int first, int end) {
    const int top = left + x_.number(0);
    if (top >= n_) return;
    x_.at_row(top, [&](auto own) {
      MANYMAT_ROLLED
      for (int j = first; j < end; j++) {
        Array<T, run> u;
        x_.each_column(0, [&](int c) { u[c] = conjugate(x_.window(top + c, j)); });
        x_.each_row(own, height, [&](int r) {
          const T l = x_.window(x_.row(r), j);
          x_.each_column(
              0, [&](int c) { x_.columns[c][r] = minus_product(x_.columns[c][r], l, u[c]); });
        });
      }
    });
  }

  // The groups take turns to factor their runs, and post them in two parts of the window in turn.
  MANYMAT_FN void factor_slab(int left) {
    team_.sync();
    MANYMAT_ROLLED
    for (int leader = 0; leader < Team::groups && left + leader * run < n_; leader++) {
      const int post = leader % 2 * run;
      x_.in_groups(team_.group() == leader,
                   [&](bool acts) { lead(left + leader * run, post, acts); });
      team_.sync();
      if (team_.group() > leader) subtract_window(left, post, post + run);
    }
  }

  MANYMAT_FN void lead(int first, int post, bool acts) {
    const auto entry = [&](const auto& column, int i) {
      T value = column[0];
      x_.each_row(1, height,
                  [&](int r) { value = select(first / Team::lanes == r, column[r], value); });
      return team_.from_lane(value, i);
    };
    unrolled<run>([&](auto c) {
      const int k = first + c;
      auto& l = x_.columns[c];
      const PivotRoot<T> root(real_part(entry(l, k)));
      if (acts && k < n_ && !root.is_good) failed_from_end_ = max_of(failed_from_end_, n_ - k);
      x_.each_row([&](int r) {
        if (acts) x_.window(x_.row(r), post + c) = l[r] = root.scale(l[r], x_.row(r) == k);
      });
      x_.each_column(c + 1, [&](int later) {
        const T u = conjugate(entry(l, first + later));
        x_.each_row([&](int r) { subtract_product_if(acts, x_.columns[later][r], l[r], u); });
      });
    });
  }
};

}  // namespace manymat
