// The pseudo-inverse of a large matrix, and least-squares solutions, by a crew: from a blocked QR
// factorization if that proves the rank full, and else from the SVD.
#pragma once

#include <manymat/matrix/outputs.hpp>
#include <manymat/svd/blocked.hpp>
#include <manymat/svd/for_inverse.hpp>
#include <manymat/svd/pseudo_inverse.hpp>

namespace manymat {

namespace detail {
// The factors that a crew has left in a store.
template <class Columns>
struct ConqueredSvd : SvdFactors<Columns> {
  MANYMAT_FN ConqueredSvd(Columns& store, const Conquered<typename Columns::Value, true>& found)
      : SvdFactors<Columns>(store, found.room.n) {
    this->scaling = found.scaling;
    this->info = found.info;
    this->is_usable = found.is_usable();
    for (int j = this->team_.rank(); j < this->n_; j += Columns::Team::size)
      this->values_[j] = found.is_usable() ? found.value(j) : 0;
    this->team_.sync();
  }
};
}  // namespace detail

// It works on H, which is A or its transpose, whichever is upright.
template <class Team, class T>
class BlockedInverse {
  using R = Real<T>;

 public:
  // conquer_singular's workspace; then the transposes of U and V, and a BidiagonalSvd's spare
  // reals.
  struct Room {
    View<T> wt, lines;
    View<R> reals;
    View<T> left_parts, right_parts, vt, mix, panel, gram, products, left, right;
    View<R> spare;
    View<T> sides{},
        weights{};  // for solutions: a row for each right-hand side, of H's two lengths
  };

  template <class... Workspace>
  MANYMAT_FN BlockedInverse(Crew<Team>& crew, const View<const T>& a, R rcond,
                            const Workspace&... each)
      : crew_(crew), a_(a), rcond_(rcond), room_{each.block(0, 0, each.rows, each.columns)...} {}

  template <class Info>
  MANYMAT_FN void write_inverse(const View<T>& out, const Info& info) {
    const View<T> y = if_wide(a_, out, out.transposed());  // it gets the adjoint of H's inverse
    if (factor_with_full_rank(false)) {
      transform(crew_, y, y, [&](int i, int j, T) { return i < n_ ? room_.mix(i, j) : T{}; });
      reflectors().apply(h().read_only(), tau().read_only(), false, y);
      report(crew_, info, 0);
    } else {
      decompose(Discarded{}, Discarded{}, info);
      multiply<true>(crew_, constant<T>(1), whole(room_.left.transposed()).dynamic(),
                     whole(room_.right, true).dynamic(), T{}, y);
    }
    transform(crew_, y, y, [&](int, int, T x) {
      return outcome_.is_usable ? outcome_.scaling(conjugate(x)) : not_a_number<T>();
    });
  }

  // s may be Discarded.
  template <class Rank, class S, class Info>
  MANYMAT_FN void write_solutions(const View<const T>& b, const View<T>& x,
                                  const View<R>& residuals, const Rank& rank, const S& s,
                                  const Info& info) {
    const View<T> sides = room_.sides.transposed(), weights = room_.weights.transposed();
    // The pseudo-inverse of a transpose is the conjugate of the adjoint.
    const bool is_wide = a_.rows < a_.columns;
    const View<T> given = sides.block(0, 0, b.rows, b.columns),
                  found = sides.block(0, 0, x.rows, x.columns);
    crew_.share(b.columns, [&](int k) {  // the peaks wait in the residuals' place
      const Bits<T> peak = peak_of<T>(crew_.team, b.rows, 1, b.column(k));
      if (crew_.team.leads()) residuals[k] = bit_cast<R>(peak);
    });
    const auto peak = [&](int k) { return bit_cast<Bits<T>>(residuals[k]); };
    transform(crew_, sides, sides, [&](int i, int k, T) {
      return i < b.rows ? conjugate_if(is_wide, Scaling<R>::of_peak(peak(k))(b(i, k))) : T{};
    });

    const bool is_full = factor_with_full_rank(!is_same<S, Discarded>);
    if (is_full) {
      reflectors().solve(h(), tau(), is_wide, sides);
      report(crew_, rank, n_);
      report(crew_, info, 0);
    }
    if (!is_full || !is_same<S, Discarded>) decompose(rank, s, info);
    if (!is_full) {
      const View<T> from = is_wide ? room_.right : room_.left,
                    to = is_wide ? room_.left : room_.right;
      multiply<true>(crew_, constant<T>(1), whole(from, true).dynamic(), whole(given).dynamic(),
                     T{}, weights);
      multiply<true>(crew_, constant<T>(1), whole(to.transposed()).dynamic(),
                     whole(weights).dynamic(), T{}, found);
    }
    transform(crew_, found, x, [&](int, int k, T value) {
      const Scaling<R> back = {outcome_.scaling.exponent - Scaling<R>::of_peak(peak(k)).exponent};
      return outcome_.is_usable && is_finite<T>(peak(k)) ? back(conjugate_if(is_wide, value))
                                                         : not_a_number<T>();
    });
    write_residuals(b, x.read_only(), residuals, given);
  }

 private:
  struct Outcome {
    Scaling<R> scaling;  // what H was multiplied by
    bool is_usable;
  };

  Crew<Team>& crew_;
  const View<const T> a_;
  const R rcond_;
  const Room room_;
  const int n_ = min_of(a_.rows, a_.columns);
  Outcome outcome_{};
  bool is_full_ = false;

  MANYMAT_FN View<T> h() const { return room_.wt.transposed(); }
  MANYMAT_FN View<T> tau() const { return room_.lines.transposed().block(0, 0, n_, 1); }
  MANYMAT_FN BlockReflector<Team, T> reflectors() const {
    return {crew_, room_.panel, room_.gram, room_.products};
  }

  // Leaves the factors in h(), and inv(R)^H in `mix`. Singular values that are to be found from R
  // must be well over its rounding.
  MANYMAT_FN bool factor_with_full_rank(bool wants_values) {
    const auto loaded = load_scaled(crew_, h(), upright(a_));
    outcome_ = {loaded.scaling, loaded.is_finite};
    if (!loaded.is_finite) return false;
    reflectors().template factor<false>(h(), tau());
    const View<T> r = h().block(0, 0, n_, n_), y = room_.mix;
    transform(crew_, y, y, [](int i, int j, T) { return constant<T>(i == j); });
    solve_lower(crew_, whole(r.transposed(), true).dynamic(), y, true);

    // It is the columns of A that may have any scale, and not those of its transpose.
    const R least = wants_values || a_.rows < a_.columns ? rank_noise<R>() : 0;
    return is_full_ = crew_.agree([&] {
      R size{}, inverse_size{}, balanced{};
      MANYMAT_ROLLED
      for (int j = crew_.team.rank(); j < n_; j += Team::size) {
        R of_r{}, of_y{};
        for (int i = 0; i <= j; i++) of_r = plus_square(of_r, r(i, j));
        for (int i = j; i < n_; i++) of_y = plus_square(of_y, y(i, j));
        size += of_r;
        inverse_size += of_y;
        balanced += of_r * of_y;
      }
      size = crew_.team.sum_of_all(size);
      inverse_size = crew_.team.sum_of_all(inverse_size);
      return is_rank_surely_full(size, inverse_size, crew_.team.sum_of_all(balanced),
                                 larger(absolute(rcond_), least));
    });
  }

  // With full rank, finds only the singular values. Else `left` and `right` get U and V inv(S).
  template <class Rank, class S, class Info>
  MANYMAT_FN void decompose(const Rank& rank, const S& s, const Info& info) {
    const bool is_full = !is_same<S, Discarded> && is_full_;
    if (is_full)
      transform(crew_, h(), room_.mix, [](int i, int j, T x) { return i <= j ? x : T{}; });
    const View<const T> source = is_full ? room_.mix.read_only() : upright(a_);
    const bool is_suited = is_full || crew_.agree([&] { return suits_bidiagonal(crew_.team, a_); });

    // For one thread, the QR iteration takes half the time of divide and conquer.
    constexpr bool conquers = Team::size > 1;
    Conquered<T, true> found{};
    if constexpr (conquers) {
      const auto vectors = [&](const View<T>& rows) {
        return is_full ? View<T>{} : rows.transposed();
      };
      if (is_suited)
        found = conquer_singular(crew_, source, room_.wt.block(0, 0, n_, source.rows), room_.lines,
                                 room_.reals.data, {vectors(room_.left), room_.left_parts},
                                 {vectors(room_.right), room_.right_parts}, room_.vt, room_.mix,
                                 room_.panel, room_.gram, room_.products);
    }

    outcome_ = crew_.agree([&]() -> Outcome {
      using Columns = ColumnsInMemory<T, conquers ? DYNAMIC : most_singular_values, Team, true>;
      Columns columns(room_.left.block(0, 0, n_, source.rows), room_.right, room_.spare.data);
      const auto bidiagonal = [&]() -> SvdFactors<Columns> {
        if constexpr (conquers)
          return detail::ConqueredSvd(columns, found);
        else
          return BidiagonalSvd(columns, source, room_.spare.data, !is_full, !is_full);
      };
      auto svd =
          is_full ? bidiagonal() : factors_for_inverse(columns, a_, rcond_, is_suited, bidiagonal);
      if (is_full) {
        svd.scaling.exponent += outcome_.scaling.exponent;
      } else {
        const PseudoInverse inverse(svd, a_, rcond_);
        inverse.divide_v();
        if (crew_.team.leads()) *rank = inverse.rank();
      }
      svd.write_values(s);
      if (crew_.team.leads()) *info = svd.info;
      return {is_full ? outcome_.scaling : svd.scaling, svd.is_usable};
    });
  }

  MANYMAT_FN void write_residuals(const View<const T>& b, const View<const T>& x,
                                  const View<R>& residuals, const View<T>& misfit) const {
    copy(crew_, b, misfit);
    multiply<true>(crew_, constant<T>(-1), whole(a_).dynamic(), whole(x).dynamic(), constant<T>(1),
                   misfit);
    crew_.share(b.columns, [&](int k) {
      const R squares = crew_.team.sum_of_all(
          long_sum<R>(crew_.team.rank(), b.rows, Team::size,
                      [&](R& sum, int i) { sum = plus_square(sum, misfit(i, k)); }));
      if (crew_.team.leads()) residuals[k] = squares;
    });
  }
};

}  // namespace manymat
