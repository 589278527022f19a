// Cholesky's factorization of a lower triangle in registers.
#pragma once

#include <manymat/core/root.hpp>
#include <manymat/matrix/panel.hpp>

namespace manymat {

// If GUARDED, a pivot also fails if it is only rounding error.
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
    const auto least_pivot = least_pivots(a);
    this->each_step([&](Step step) {
      if (step.is_own_wave()) {
        const R least = least_pivot(step.k), pivot = real_part(this->diagonal(step));
        if (step.is_own()) {
          const PivotRoot<T> root(pivot, least);
          scale_and_post(step, root);
          failed_from_end =
              select(root.is_good, failed_from_end, larger(failed_from_end, index<T>(N - step.k)));
        }
      }
      this->team.sync();
      update(step);
    });
    failed_from_end = this->team.largest_of_all(failed_from_end);
    info = select(failed_from_end == 0, failed_from_end, N + 1 - failed_from_end);
  }

 private:
  using Base = Panel<T, N, N, Team, true>;
  using Step = typename Base::Step;
  using R = Real<T>;

  // A function of k, for use after a sync.
  template <class Matrix>
  MANYMAT_FN auto least_pivots(const Matrix& a) const {
    const auto read = [&a](int k) { return negligible_pivot(real_part(T(a(k, k)))); };
    if constexpr (!GUARDED) {
      return [](int) { return R{}; };
    } else if constexpr (Team::size == 1) {
      return read;
    } else {
      struct Table : Array<R, N> {};
      Table& table = this->team.template spread_scratch<Table>();
      MANYMAT_UNROLL
      for (int first = 0; first < N; first += Team::size)
        if (const int k = first + this->team.rank(); k < a.rows) table[k] = read(k);
      return [&table](int k) { return table[k]; };
    }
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
