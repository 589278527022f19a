// A singular value decomposition A = U S V^H, of a matrix with no more columns than rows, as either
// method leaves it: U's columns in the store's w and V's in its v, in no order.
#pragma once

#include <manymat/core/root.hpp>
#include <manymat/core/scaling.hpp>
#include <manymat/svd/columns.hpp>

namespace manymat {

// Each has a value and a weight in shared memory. The specs' limit must be the same.
constexpr int most_singular_values = 1024;

template <class Columns>
class SvdFactors {
 public:
  using Team = typename Columns::Team;
  using T = typename Columns::Value;
  using R = Real<T>;
  // Below this, the sine of a rotation would underflow.
  static MANYMAT_FN R least_cutoff() {
    return two_to_the<T, Scaling<R>::target - Traits<T>::bias>();
  }

  Columns& columns;
  Scaling<R> scaling;  // what A was multiplied by
  Index<T> info;       // not 0 if the sweeps ran out
  Mask<T> is_usable;   // A is finite, and `info` is 0

  // Column j's singular value, of the scaled matrix.
  MANYMAT_FN R value(int j) const { return values_[j]; }

  MANYMAT_FN R largest() const {
    R found{};
    for (int j = 0; j < n_; j++) found = larger(found, value(j));
    return found;
  }

  // Where column j belongs, in decreasing order of the values.
  MANYMAT_FN Index<T> place(int j) const {
    Index<T> before = index<T>(0);
    for (int i = 0; i < n_; i++)
      before = select(i < j ? value(i) >= value(j) : value(i) > value(j), before + 1, before);
    return before;
  }

  // After a method whose error is relative to the largest value, values up to this may be that
  // error alone. They give way to u^H A v, which has only the rounding of A's entries.
  template <class A>
  MANYMAT_FN void refine_up_to(R small, const A& a) {
    columns.each([&](int j, auto x) {
      const bool is_small = j < n_ && value(j) <= small;
      const T sum = columns.short_rows.only_if(is_small).template sum<T>(0, [&](T total, int k) {
        const T of_column = long_sum<T>(0, a.rows, 1, [&](T& part, int i) {
          part = plus_product(part, conjugate(x.w[i]), scaling(T(a(i, k))));
        });
        return plus_product(total, of_column, x.v[k]);
      });
      team_.sync();
      if (is_small && team_.lane() == 0) values_[j] = larger(real_part(sum), R{});
    });
    team_.sync();
  }

  template <class S>
  MANYMAT_FN void write_values(const S& s) const {
    for (int j = team_.rank(); j < n_; j += Team::size)
      s.transposed().scatter(0, place(j),
                             select(is_usable, scaling.inverse()(value(j)), not_a_number<R>()));
  }
  // U, and the conjugate of V.
  template <class Left>
  MANYMAT_FN void write_left(const Left& left) const {
    write_vectors(columns.long_rows, left, [](auto x, int r) { return x.w[r]; });
  }
  template <class Right>
  MANYMAT_FN void write_right(const Right& right) const {
    write_vectors(columns.short_rows, right, [&](auto x, int r) {
      return select(is_usable, conjugate(x.v[r]), not_a_number<T>());
    });
  }

 protected:
  const Team team_{};
  const int n_;
  decltype(for_each_column<R, 0>(columns)) values_;

  MANYMAT_FN SvdFactors(Columns& store, int n)
      : columns(store), n_(n), values_(for_each_column<R, 0>(store)) {}

  // Sets W to A, scaled, and V to the identity.
  template <class A>
  MANYMAT_FN void load(const A& a) {
    Bits<T> peak{};
    columns.each([&](int j, auto x) {
      const auto rows = columns.long_rows.only_if(j < n_);
      const auto short_rows = columns.short_rows.only_if(j < n_);
      rows.each(0, [&](int r) {
        x.w[r] = rows.exists(r) ? T(a(rows.number(r), j)) : T{};
        peak = larger(peak, magnitude_bits(x.w[r]));
      });
      if constexpr (Columns::has_v)
        short_rows.each(0, [&](int r) { x.v[r] = constant<T>(short_rows.number(r) == j); });
    });
    peak = team_.largest_of_all(peak);
    is_usable = is_finite<T>(peak);
    scaling = Scaling<R>::of_peak(peak);
    columns.each([&](int j, auto x) {
      columns.long_rows.only_if(j < n_).each(
          0, [&](int r) { x.w[r] = select(is_usable, scaling(x.w[r]), T{}); });
    });
  }

 private:
  template <class Rows, class Vectors, class Entry>
  MANYMAT_FN void write_vectors(const Rows& rows, const Vectors& vectors, Entry entry) const {
    columns.each([&](int j, auto x) {
      if (j >= n_) return;
      const Index<T> column = place(j);
      rows.each(0, [&](int r) {
        if (rows.exists(r)) vectors.scatter(rows.number(r), column, entry(x, r));
      });
    });
  }
};

}  // namespace manymat
