// The singular value decomposition of a large matrix with no more columns than rows: reflectors
// from both sides make it bidiagonal, and the QR iteration makes that diagonal. It is accurate
// relative to the largest value, and takes a tenth of the arithmetic of Jacobi's method.
#pragma once

#include <manymat/eigen/tridiagonal.hpp>
#include <manymat/eigen/turns.hpp>
#include <manymat/matrix/entries.hpp>
#include <manymat/svd/factors.hpp>
#include <manymat/svd/golub_kahan.hpp>

namespace manymat {

// Columns is a ColumnsInMemory. `info` counts the entries that are left beside the diagonal.
template <class Columns>
class BidiagonalSvd : public SvdFactors<Columns> {
 public:
  using Team = typename Columns::Team;
  using T = typename Columns::Value;
  using R = Real<T>;

  // spare has 32 reals for each column. `beyond` gets the columns that complete U.
  template <class A>
  MANYMAT_FN BidiagonalSvd(Columns& store, const A& a, R* spare, bool has_u, bool has_v,
                           const View<T>& beyond = {})
      : SvdFactors<Columns>(store, a.columns), u_(store.w()), v_(store.v()), room_(spare) {
    has_u &= Columns::has_v;
    has_v &= Columns::has_v;
    this->load(a);
    team_.sync();
    reduce(has_v);
    if (has_u && beyond.columns) complete(beyond);
    if (has_u) form_q_in_columns(team_, u_, u_.diagonal(), u_);
    if (has_v) form_tridiagonal_q(team_, v_);
    iterate(u_.block(0, 0, has_u * u_.rows, n_), v_.block(0, 0, has_v * n_, n_));

    this->is_usable = this->is_usable && this->info == 0;
    if (has_u && !this->is_usable) fill(team_, u_, not_a_number<T>());
    for (int j = team_.group(); has_v && j < n_; j += Team::groups)
      for (int i = team_.lane(); d_[j] < 0 && i < n_; i += Team::lanes) v_(i, j) = -v_(i, j);
    team_.sync();
    for (int j = team_.rank(); j < n_; j += Team::size) d_[j] = absolute(d_[j]);
    team_.sync();
  }

 private:
  using SvdFactors<Columns>::team_;
  using SvdFactors<Columns>::n_;

  const View<T> u_, v_;
  R *const room_, *const d_ = &this->values_[0];
  R* const e_ = &for_each_column<R, 1>(this->columns)[0];

  // Leaves the reflectors from the left in u_, with their taus on its diagonal, and those from the
  // right in v_, as tridiagonalise() would.
  MANYMAT_FN void reduce(bool has_v) const {
    const int m = u_.rows;
    MANYMAT_ROLLED
    for (int k = 0; k < n_; k++) {
      const int next = k + 1, rest = n_ - next;
      const View<T> column = u_.block(k, k, m - k, 1);
      const auto left = make_reflector<T>(team_, m - k, [&](int i) -> T& { return column[i]; });
      if (team_.leads()) {
        d_[k] = left.beta;
        column[0] = left.tau;
      }
      reflect_columns(team_, column.data, conjugate(left.tau), u_.block(k, next, m - k, rest));
      if (rest == 0) break;

      T* const row = has_v ? &v_(next, k) : reinterpret_cast<T*>(room_);
      for (int j = team_.rank(); j < rest; j += Team::size) row[j] = conjugate(u_(k, next + j));
      team_.sync();
      const auto right = make_reflector<T>(team_, rest, [&](int j) -> T& { return row[j]; });
      if (team_.leads()) {
        e_[k] = right.beta;
        row[0] = constant<T>(1);
        if (has_v) v_(k, k) = right.tau;
      }
      team_.sync();
      reflect_rows(row, right.tau, u_.block(next, next, m - next, rest));
    }
  }

  // a -= (a v) tau v^H.
  MANYMAT_FN void reflect_rows(const T* v, T tau, const View<T>& a) const {
    each_band(team_, a, [&](const RowBand<T>& band) {
      typename RowBand<T>::Values sums;
      band.each_row([&](int i) { sums[i] = T{}; });
      band.template walk<false>([&](int j) { return v[j]; },
                                [&](T& x, int i, T y) { sums[i] = plus_product(sums[i], x, y); });
      band.template walk<true>([&](int j) { return tau * conjugate(v[j]); },
                               [&](T& x, int i, T y) { x = minus_product(x, sums[i], y); });
    });
    team_.sync();
  }

  MANYMAT_FN void complete(const View<T>& q) const {
    const int m = q.rows;
    transform(team_, q, q, [&](int i, int j, T) { return constant<T>(i == n_ + j); });
    team_.sync();
    MANYMAT_ROLLED
    for (int k = n_ - 1; k >= 0; k--)
      reflect(team_, u_.block(k, k, m - k, 1), u_(k, k), q.block(k, 0, m - k, q.columns));
  }

  // A factor that is not wanted has no rows.
  MANYMAT_FN void iterate(const View<T>& u, const View<T>& v) {
    BidiagonalIteration<R> iteration(n_, d_, e_);
    if constexpr (Columns::has_v) {
      const Turns<R> across(n_, room_), down(n_, room_ + n_ * Turns<R>::reals_per_column);
      in_rounds_of_sweeps<R>(
          team_, iteration, [&] { across.clear(team_), down.clear(team_); },
          [&](int nth, SweptBlock block) {
            iteration.sweep(block, across.recorder(nth, block), down.recorder(nth, block));
          },
          [&](SweptBlock block) {
            MANYMAT_COMPACT
            for (int side = 0; side < 2; side++)
              (side ? down : across).apply(team_, block, side == (block.step > 0) ? u : v);
          });
    } else if (team_.leads()) {
      const auto forget = [](R, R) {};
      for (SweptBlock block; (block = iteration.next_block()).count();)
        iteration.sweep(block, forget, forget);
    }
    this->info = team_.from_leader([&] { return iteration.unconverged(); });
  }
};

}  // namespace manymat
