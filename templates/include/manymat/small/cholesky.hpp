// Cholesky's factorization of a lower triangle in registers.
#pragma once

#include <manymat/core/root.hpp>
#include <manymat/small/panel.hpp>

namespace manymat {

// If GUARDED, a pivot also fails if it is only rounding error. Its column then stays finite.
template <int N, class Team, class T, bool GUARDED = false>
class LowerFactor : public Panel<T, N, N, Team, true> {
 public:
  // LAPACK's, in every thread. Columns from that one on are NaN.
  Index<T> info;

  // Reads the lower triangle of a, and of its diagonal only the real part.
  template <class Matrix>
  MANYMAT_FN explicit LowerFactor(const Matrix& a)
      : Base(a.rows, a.rows, [&](int i, int j) {
          const T x = a(i, j);
          return select(i == j, from_real<T>(real_part(x)), x);
        }) {
    Index<T> failed_from_end = index<T>(0);
    this->each_step([&](Step step) {
      if (step.is_own_wave()) {
        const R pivot = real_part(this->diagonal(step));
        if (step.is_own()) {
          const PivotRoot<T> root(pivot);
          scale_and_post(step, root);
          failed_from_end =
              select(root.is_good, failed_from_end, larger(failed_from_end, index<T>(N - step.k)));
        }
      }
      this->team.sync();
      update(step);
    });
    if constexpr (GUARDED) failed_from_end = larger(failed_from_end, negligible_from_end(a));
    failed_from_end = this->team.largest_of_all(failed_from_end);
    info = select(failed_from_end == 0, failed_from_end, N + 1 - failed_from_end);
  }

 private:
  using Base = Panel<T, N, N, Team, true>;
  using Step = typename Base::Step;
  using R = Real<T>;

  // N - k for the first such pivot k in this thread's registers, or 0.
  template <class Matrix>
  MANYMAT_FN Index<T> negligible_from_end(const Matrix& a) const {
    Index<T> found = index<T>(0);
    this->each_column(0, [&](int c) {
      const int k = this->number(c), top = c * Team::groups;
      if (k >= a.rows || k % Team::lanes != this->team.lane()) return;
      const R root = real_part(this->own_entry(this->columns[c], k, top, top + Team::groups - 1));
      found = larger(found, select(is_negligible_root(root, real_part(T(a(k, k)))), index<T>(N - k),
                                   index<T>(0)));
    });
    return found;
  }

  MANYMAT_FN void scale_and_post(Step step, const PivotRoot<T>& root) {
    auto& x = this->columns[step.c];
    auto& post = this->post(step, this->team.lane());
    this->rows.each(step.top(),
                    [&](int r) { post[r] = x[r] = root.scale(x[r], step.is_diagonal(r)); });
  }

  // A22 -= l21 l21^H.
  MANYMAT_FN void update(Step step) {
    typename Base::Column l;
    const auto& post = this->post(step, this->team.lane());
    this->rows.each(step.top(), [&](int r) { l[r] = post[r]; });
    this->each_column(step.c, [&](int c) {
      const unsigned j = this->number(c);
      const T u = conjugate(this->post(step, j % Team::lanes)[j / Team::lanes]);
      auto& x = this->columns[c];
      if (step.is_later(c))
        this->rows.each(this->top_of(c), [&](int r) { x[r] = minus_product(x[r], l[r], u); });
    });
  }
};

}  // namespace manymat
