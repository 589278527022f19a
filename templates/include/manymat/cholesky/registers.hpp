// Cholesky's factorization of a lower triangle in registers.
#pragma once

#include <manymat/core/root.hpp>
#include <manymat/matrix/steps.hpp>

namespace manymat {

// If GUARDED, a pivot also fails if it is only rounding error.
template <int N, class Team, class T, bool GUARDED = false>
class LowerFactor : public Matrix<T, N, N, Team, Form::lower> {
 public:
  // LAPACK's, in every thread. Columns from that one on are NaN.
  Index<T> info;

  // Reads the lower triangle of a, and of its diagonal only the real part.
  template <class A>
  MANYMAT_FN explicit LowerFactor(const A& a)
      : Base(a.rows, a.rows, [&](int i, int j) {
          const T x = a(i, j);
          return select(i == j, from_real<T>(real_part(x)), x);
        }) {
    Index<T> failed_from_end = index<T>(0);
    const auto least_pivot = least_pivots(a);
    each_column_step(*this, a.rows, [&](Step<Team> step) {
      if (step.is_own_wave()) {
        const R least = least_pivot(step.k), pivot = real_part(step.diagonal(*this));
        if (step.is_own()) {
          const PivotRoot<T> root(pivot, least);
          scale_and_post(step, root);
          failed_from_end =
              select(root.is_good, failed_from_end, larger(failed_from_end, index<T>(N - step.k)));
        }
      }
      posts_.sync();
      update(step);
    });
    failed_from_end = team_.largest_of_all(failed_from_end);
    info = select(failed_from_end == 0, failed_from_end, N + 1 - failed_from_end);
  }

 private:
  using Base = Matrix<T, N, N, Team, Form::lower>;
  using R = Real<T>;

  const Team team_{};
  Posts<Base> posts_;

  // A function of k, for use after a sync.
  template <class A>
  MANYMAT_FN auto least_pivots(const A& a) const {
    const auto read = [&a](int k) { return negligible_pivot(real_part(T(a(k, k)))); };
    if constexpr (!GUARDED) {
      return [](int) { return R{}; };
    } else if constexpr (Team::size == 1) {
      return read;
    } else {
      struct Table : Array<R, N> {};
      Table& table = team_.template spread_scratch<Table>();
      if constexpr (A::fixed_rows == DYNAMIC) {  // a second read would wait for global memory
        this->each([&](int r, int c) {
          const int k = this->number(c);
          if (r * Team::lanes < (c + 1) * Team::groups && this->rows.number(r) == k && k < N)
            table[k] = negligible_pivot(real_part(this->columns[c][r]));
        });
      } else {
        MANYMAT_UNROLL
        for (int first = 0; first < N; first += Team::size)
          if (const int k = first + team_.rank(); k < a.rows) table[k] = read(k);
      }
      return [&table](int k) { return table[k]; };
    }
  }

  MANYMAT_FN void scale_and_post(Step<Team> step, const PivotRoot<T>& root) {
    auto& x = this->columns[step.c];
    auto& post = posts_.line(step);
    this->rows.each(step.top(),
                    [&](int r) { post[r] = x[r] = root.scale(x[r], step.is_diagonal(r)); });
  }

  // A22 -= l21 l21^H.
  MANYMAT_FN void update(Step<Team> step) {
    typename Base::Column l;
    const auto& post = posts_.line(step);
    this->rows.each(step.top(), [&](int r) { l[r] = post[r]; });
    this->each_column(step.c, [&](int c) {
      const unsigned j = this->number(c);
      const T u = conjugate(posts_.line(step, j % Team::lanes)[j / Team::lanes]);
      auto& x = this->columns[c];
      if (step.is_later(c))
        this->rows.each(this->top_of(c), [&](int r) { x[r] = minus_product(x[r], l[r], u); });
    });
  }
};

}  // namespace manymat
