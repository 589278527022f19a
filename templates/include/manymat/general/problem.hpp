// Takes a general matrix from balancing to its normalised eigenvectors.
#pragma once

#include <manymat/general/schur.hpp>
#include <manymat/general/vectors.hpp>

namespace manymat {

template <int N, class Team, class T, bool WITH_VECTORS>
class GeneralProblem {
  static_assert(Team::size == 1 || Team::per_block == 1, "it branches on values");

 public:
  // h and z are room for two matrices.
  MANYMAT_FN GeneralProblem(const View<T>& h, const View<T>& z) : n_(h.rows), h_(h), z_(z) {}

  // Balancing makes the values more accurate, but undoing it can ruin a vector (Watkins, 2006).
  // Such a vector is found again, from the matrix as it was given.
  template <class A, class W, class V, class Info>
  MANYMAT_FN void solve(const A& a, const W& w, const V& v, const Info& info) {
    bool has_wrong = false;
    MANYMAT_COMPACT
    for (int pass = 0; pass <= has_wrong; pass++) {
      const bool balances = pass == 0;
      const int unsolved = reduce(a, balances);
      if (team_.leads()) *info = unsolved;
      if (balances) write(w, v);
      if constexpr (WITH_VECTORS) {
        if (balances && !(is_usable_ && has_scales())) break;
        MANYMAT_COMPACT
        for (int j = 0; j < n_; j++) {
          MANYMAT_COMPACT
          for (int start = 0; start < most_starts; start++) {
            team_.sync();
            const C value = scaling_(C(w[j]));
            if (is_eigenvector(a, value, v.column(j))) break;
            has_wrong = true;
            if (balances) break;
            iterate_inversely(value, start, v, j);
          }
        }
      }
    }
  }

 private:
  using R = Real<T>;
  using C = Complex<R>;
  static constexpr int most_starts = 4;
  struct Shared {
    C x[WITH_VECTORS ? N : 1], y[WITH_VECTORS ? N : 1];
    R scales[N];
    int origin[N];
  };

  const Team team_{};
  const int n_;
  const View<T> h_, z_;
  Shared& shared_ = team_.template spread_scratch<Shared>();
  Scaling<R> scaling_;
  bool is_usable_;

  template <class A>
  MANYMAT_FN int reduce(const A& a, bool balances) {
    const Bits<T> peak = peak_of<T>(team_, n_, n_, a);
    is_usable_ = is_finite<T>(peak);
    scaling_ = Scaling<R>::if_extreme(peak);
    for (int j = team_.group(); j < n_; j += Team::groups) {
      for (int i = team_.lane(); i < n_; i += Team::lanes) {
        h_(i, j) = is_usable_ ? scaling_(T(a(i, j))) : T{};
        if constexpr (WITH_VECTORS) z_(i, j) = constant<T>(i == j);
      }
    }
    const Unsolved rest =
        team_.from_leader([&] { return isolate_eigenvalues(h_, shared_.origin); });
    even_out(team_, h_, balances ? rest : Unsolved{0, -1}, shared_.scales);
    const int unsolved = SchurForm<Team, T, WITH_VECTORS>(h_, z_).reduce(rest);
    is_usable_ = is_usable_ && unsolved == 0;
    return unsolved;
  }

  template <class W, class V>
  MANYMAT_FN void write(const W& w, const V& v) const {
    MANYMAT_ROLLED
    for (int top = 0, last; top < n_; top = last + 1) {
      last = top + (top + 1 < n_ && !is_zero(h_(top + 1, top)));
      const auto write_one = [&](int j, C value, C first, C second, bool has_conjugate) {
        for (int k = team_.rank(); k <= has_conjugate; k += Team::size)
          w[j + k] = or_nan(scaling_.inverse()(conjugate_if(k, value)));
        if constexpr (WITH_VECTORS) {
          const R scale = safe_scale(absolute_sum(first) + absolute_sum(second));
          for (int i = team_.rank(); i < top; i += Team::size) shared_.x[i] = C{};
          if (team_.leads()) shared_.x[last] = second * scale, shared_.x[top] = first * scale;
          team_.sync();
          substitute_upwards(team_, h_, value, top, last, shared_.x);
          write_vector(v, j, last, has_conjugate);
        }
      };
      const bool is_pair = top < last;
      const T one = constant<T>(1);
      const GeneralPair<T> pair(h_(top, top), select(is_pair, h_(top, last), T{}),
                                select(is_pair, h_(last, top), one), h_(last, last));
      MANYMAT_COMPACT
      for (int j = top; j <= last - pair.are_conjugates; j++) {
        const auto own = [&](C first, C second) { return select(j == top, first, second); };
        write_one(j, select(is_pair, own(pair.values[0], pair.values[1]), as_complex(h_(j, j))),
                  select(is_pair, own(pair.vectors[0][0], pair.vectors[1][0]), as_complex(one)),
                  own(pair.vectors[0][1], pair.vectors[1][1]), pair.are_conjugates);
      }
    }
  }

  MANYMAT_FN bool has_scales() const {
    bool has_any = false;
    for (int i = 0; i < n_; i++) has_any |= shared_.scales[i] != 1;
    return has_any;
  }

  // Within 8 n epsilon of a's largest column sum.
  template <class A, class X>
  MANYMAT_FN bool is_eigenvector(const A& a, C value, const X& x) const {
    R errors = 0, norm = 0;
    for (int i = team_.rank(); i < n_; i += Team::size) {
      C error = -value * x[i];
      R column = 0;
      for (int k = 0; k < n_; k++) {
        error = error + x[k] * scaling_(T(a(i, k)));
        column += absolute_sum(scaling_(T(a(k, i))));
      }
      errors += absolute_sum(error);
      norm = larger(norm, column);
    }
    norm = bit_cast<R>(team_.largest_of_all(magnitude_bits(norm)));
    return team_.sum_of_all(errors) <= 8 * n_ * epsilon<R>() * norm;
  }

  // One step, with the Schur form. A start fails only if it is nearly orthogonal to the left
  // vector.
  template <class V>
  MANYMAT_FN void iterate_inversely(C value, int start, const V& v, int j) const {
    for (int i = team_.rank(); i < n_; i += Team::size)
      shared_.x[i] = {R((i + 1) * (5 * start + 7) % 23 * 2 - 23) / 23, 0};
    team_.sync();
    substitute_upwards(team_, h_, value, n_, n_ - 1, shared_.x);
    write_vector(v, j, n_ - 1, false);
  }

  MANYMAT_FN C or_nan(C x) const { return is_usable_ ? x + C{} : not_a_number<C>(); }

  // Z x, unbalanced. Its length is 1, and its largest entry is real and positive.
  template <class V>
  MANYMAT_FN void write_vector(const V& v, int j, int last, bool has_conjugate) const {
    C* const y = shared_.y;
    for (int i = team_.rank(); i < n_; i += Team::size) {
      C sum{};
      for (int k = 0; k <= last; k++) sum = sum + shared_.x[k] * z_(i, k);
      y[i] = sum * shared_.scales[i];
    }
    team_.sync();
    const R scale =
        safe_scale(bit_cast<R>(peak_of<C>(Solo{}, n_, 1, [&](int i, int) { return y[i]; })));
    R squares = 0, most = 0;
    int largest = 0;
    for (int i = 0; i < n_; i++) {
      const R own = square(y[i] * scale);
      squares += own;
      if (own > most) most = own, largest = i;
    }
    const C factor = conjugate(y[largest] * scale) * Root<R>(squares * most).inverse;
    for (int i = team_.rank(); i < n_; i += Team::size) {
      C entry = y[i] * scale * factor;
      if (i == largest) entry.im = 0;
      for (int k = 0; k <= has_conjugate; k++)
        v(shared_.origin[i], j + k) = or_nan(conjugate_if(k, entry));
    }
    team_.sync();
  }
};

}  // namespace manymat
