// Products with the pseudo-inverse of a decomposition's scaled matrix, or with its adjoint.
#pragma once

#include <manymat/svd/factors.hpp>

namespace manymat {

template <class Columns>
class PseudoInverse {
 public:
  using Team = typename Columns::Team;
  using T = typename Columns::Value;
  using R = Real<T>;

  // lstsq.hpp says what rcond means.
  template <class A>
  MANYMAT_FN PseudoInverse(const SvdFactors<Columns>& svd, const A& a, R rcond)
      : svd_(svd), n_(svd.columns.short_rows.count) {
    const R largest = svd.largest();
    const R cutoff = largest * larger(svd.least_cutoff(), absolute(rcond));

    // With columns of length 1, rounding can make a singular value this large, in any number of
    // rows.
    const R noise = 2 * epsilon<T>() * Root<R>(constant<R>(max_of(a.columns, 1))).value;
    const R doubtful = select(rcond < 0, largest * noise, R{});
    Mask<T> has_doubt{};
    for (int j = 0; j < n_; j++)
      has_doubt = has_doubt | ((cutoff < svd.value(j)) & (svd.value(j) <= doubtful));
    for (int j = team_.rank(); j < n_; j += Team::size)
      inverses_[j] = select(svd.value(j) > cutoff, platform::reciprocal(svd.value(j)), R{});
    team_.sync();
    if (team_.in_wave(has_doubt)) drop_noise(a, noise, doubtful);
  }

  MANYMAT_FN Index<T> rank() const {
    Index<T> count = index<T>(0);
    for (int j = 0; j < n_; j++) count = select(inverses_[j] > 0, count + 1, count);
    return count;
  }

  // write(i, x) for each entry of x = V inv(S) U^H b, where b(i) gives the entries of b.
  template <class B, class Write>
  MANYMAT_FN void apply(B b, Write write) const {
    product(svd_.columns.long_rows, OfW{}, svd_.columns.short_rows, OfV{}, b, write);
  }
  // The same for x = U inv(S) V^H b.
  template <class B, class Write>
  MANYMAT_FN void apply_adjoint(B b, Write write) const {
    product(svd_.columns.short_rows, OfV{}, svd_.columns.long_rows, OfW{}, b, write);
  }

  // Leaves V inv(S) in V's place.
  MANYMAT_FN void divide_v() const {
    svd_.columns.each([&](int j, auto x) {
      svd_.columns.short_rows.only_if(j < n_).each(0,
                                                   [&](int r) { x.v[r] = x.v[r] * inverses_[j]; });
    });
  }

 private:
  using Column = typename Columns::Column;
  struct OfW {
    MANYMAT_FN T& operator()(Column x, int r) const { return x.w[r]; }
  };
  struct OfV {
    MANYMAT_FN T& operator()(Column x, int r) const { return x.v[r]; }
  };

  const Team team_{};
  const SvdFactors<Columns>& svd_;
  const int n_;
  R* const inverses_ = &for_each_column<R, 1>(svd_.columns)[0];  // 0 for a value that is dropped
  T* const weights_ = &for_each_column<T, 2>(svd_.columns)[0];

  // Let D hold the lengths of A's columns. From A v = s u, A inv(D) has a singular value under
  // s / |D v| if it is tall, and under s |inv(D) v| if it is wide. Drops s if that is only noise.
  template <class A>
  MANYMAT_FN void drop_noise(const A& a, R noise, R doubtful) {
    const bool is_wide = a.rows < a.columns;
    const auto squared_length = [&](int j, int first, int step) {
      return long_sum<R>(first, a.rows, step,
                         [&](R& sum, int i) { sum = plus_square(sum, svd_.scaling(T(a(i, j)))); });
    };
    MANYMAT_ROLLED
    for (int j = 0; !is_wide && j < n_; j++) {
      const R sum = team_.sum_of_all(squared_length(j, team_.rank(), Team::size));
      if (team_.leads()) weights_[j] = from_real<T>(sum);
    }
    team_.sync();
    svd_.columns.each([&](int j, auto x) {
      const R value = svd_.value(min_of(j, n_ - 1));
      const bool is_doubtful = j < n_ && any(value <= doubtful);
      R bound;
      if (is_wide) {
        const auto rows = svd_.columns.long_rows.only_if(is_doubtful);
        bound = rows.template sum<R>(0, [&](R sum, int r) {
          if (!rows.exists(r)) return sum;
          const R squares = squared_length(rows.number(r), 0, 1);
          return sum + select(squares > 0, square(x.w[r] * value) / Reciprocal<R>(squares), R{});
        });
      } else {
        const auto rows = svd_.columns.short_rows.only_if(is_doubtful);
        bound = square(value) / Reciprocal<R>(rows.template sum<R>(0, [&](R sum, int r) {
                  return rows.exists(r) ? sum + square(x.v[r]) * real_part(weights_[rows.number(r)])
                                        : sum;
                }));
      }
      if (is_doubtful && team_.lane() == 0)
        store_unless(!((value <= doubtful) & (bound <= square(noise))), inverses_[j], R{});
    });
    team_.sync();
  }

  template <class InRows, class In, class OutRows, class Out, class B, class Write>
  MANYMAT_FN void product(const InRows& in_rows, In in, const OutRows& out_rows, Out out, B b,
                          Write write) const {
    team_.sync();
    svd_.columns.each([&](int j, auto x) {
      const auto rows = in_rows.only_if(j < n_);
      const T sum = rows.template sum<T>(0, [&](T total, int r) {
        return rows.exists(r) ? plus_product(total, conjugate(in(x, r)), b(rows.number(r))) : total;
      });
      if (j < n_ && team_.lane() == 0)
        weights_[j] = select(inverses_[j] > 0, sum * inverses_[j], T{});
    });
    team_.sync();
    svd_.columns.combine(out_rows, out, weights_, write);
  }
};

}  // namespace manymat
