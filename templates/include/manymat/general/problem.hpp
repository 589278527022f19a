// Takes a general matrix from balancing to its normalised eigenvectors.
#pragma once

#include <manymat/general/schur.hpp>
#include <manymat/general/vectors.hpp>

namespace manymat {

template <int N, class Team, class T, bool WITH_VECTORS>
class GeneralProblem {
 public:
  // h and z are room for two matrices.
  MANYMAT_FN GeneralProblem(const View<T>& h, const View<T>& z) : n_(h.rows), h_(h), z_(z) {}

  // Balancing makes the values more accurate, but undoing it can ruin a vector (Watkins, 2006).
  // Such a vector is found again, from the matrix as it was given.
  template <class A, class W, class V, class Info>
  MANYMAT_FN void solve(const A& a, const W& w, const V& v, const Info& info) {
    bool is_open = true;
    MANYMAT_COMPACT
    for (int pass = 0; pass <= WITH_VECTORS && team_.in_wave(is_open); pass++) {
      const bool balances = pass == 0;
      const int unsolved = reduce(a, balances);
      if (is_open && team_.leads()) *info = unsolved;
      if (balances) write(w, v);
      if constexpr (WITH_VECTORS) {
        if (balances) is_open = is_usable_ && has_scales();
        team_.sync();
        bool has_wrong = false;
        MANYMAT_COMPACT
        for (int j = first_vector(); is_open && j < n_; j += finders) {
          MANYMAT_COMPACT
          for (int start = 0; start < most_starts; start++) {
            const C value = scaling_(C(w[j]));
            if (is_eigenvector(a, value, v.column(j))) break;
            has_wrong = true;
            if (balances) break;
            iterate_inversely(value, start, v, j);
          }
        }
        is_open = team_.largest_of_all(int(has_wrong));
      }
    }
  }

 private:
  using R = Real<T>;
  using C = Complex<R>;
  // Who finds a vector. That branches on values, so where teams share a wave, each thread does.
  using Finder = Conditional<Team::per_block == 1, Team, Solo>;
  static constexpr int finders = Team::size / Finder::size, most_starts = 4;
  struct Shared {
    C x[WITH_VECTORS ? finders : 1][WITH_VECTORS ? N | (finders > 1) : 1];
    R scales[N];
    int origin[N];
  };

  const Team team_{};
  const Finder finder_{};
  const int n_;
  const View<T> h_, z_;
  Shared& shared_ = team_.template spread_scratch<Shared>();
  C* const x_ = shared_.x[WITH_VECTORS * first_vector()];
  Scaling<R> scaling_;
  bool is_usable_;

  MANYMAT_FN int first_vector() const { return team_.rank() / Finder::size; }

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
    const auto ends_pair = [&](int i) {
      return is_usable_ && 0 < i && i < n_ && !is_zero(h_(i, i - 1));
    };
    MANYMAT_ROLLED
    for (int j = first_vector(); j < n_; j += finders) {
      const int top = j - ends_pair(j), last = top + ends_pair(top + 1);
      C value = as_complex(h_(j, j)), first = {1, 0}, second{};
      bool has_conjugate = false;
      if (top < last) {
        const GeneralPair<T> pair(h_(top, top), h_(top, last), h_(last, top), h_(last, last));
        value = select(j == top, pair.values[0], pair.values[1]);
        first = select(j == top, pair.vectors[0][0], pair.vectors[1][0]);
        second = select(j == top, pair.vectors[0][1], pair.vectors[1][1]);
        has_conjugate = pair.are_conjugates;
      }
      if (has_conjugate && j > top) continue;
      for (int k = finder_.rank(); k <= has_conjugate; k += Finder::size)
        w[j + k] = or_nan(scaling_.inverse()(conjugate_if(k, value)));
      if constexpr (WITH_VECTORS) {
        const R scale = safe_scale(absolute_sum(first) + absolute_sum(second));
        for (int i = finder_.rank(); i < top; i += Finder::size) x_[i] = C{};
        if (finder_.leads()) x_[last] = second * scale, x_[top] = first * scale;
        finder_.sync();
        substitute_upwards(finder_, h_, value, top, last, x_);
        write_vector(v, j, last, has_conjugate);
      }
      j += has_conjugate && finders == 1;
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
    for (int i = finder_.rank(); i < n_; i += Finder::size) {
      C error = -value * x[i];
      R column = 0;
      for (int k = 0; k < n_; k++) {
        error = error + x[k] * scaling_(T(a(i, k)));
        column += absolute_sum(scaling_(T(a(k, i))));
      }
      errors += absolute_sum(error);
      norm = larger(norm, column);
    }
    norm = bit_cast<R>(finder_.largest_of_all(magnitude_bits(norm)));
    return finder_.sum_of_all(errors) <= 8 * n_ * epsilon<R>() * norm;
  }

  // One step, with the Schur form. A start fails only if it is nearly orthogonal to the left
  // vector.
  template <class V>
  MANYMAT_FN void iterate_inversely(C value, int start, const V& v, int j) const {
    for (int i = finder_.rank(); i < n_; i += Finder::size)
      x_[i] = {R((i + 1) * (5 * start + 7) % 23 * 2 - 23) / 23, 0};
    finder_.sync();
    substitute_upwards(finder_, h_, value, n_, n_ - 1, x_);
    write_vector(v, j, n_ - 1, false);
  }

  MANYMAT_FN C or_nan(C x) const { return is_usable_ ? x + C{} : not_a_number<C>(); }

  // Z x, unbalanced. Its length is 1, and its largest entry is real and positive.
  template <class V>
  MANYMAT_FN void write_vector(const V& v, int j, int last, bool has_conjugate) const {
    constexpr int share = ceil_div(N, Finder::size);
    Array<C, share> y;
    const auto each_row = [&](auto body) {
      const auto one = [&](int nth) {
        if (const int i = finder_.rank() + nth * Finder::size; i < n_) body(y[nth], i);
      };
      if constexpr (platform::is_gpu && share <= 24)
        unrolled<share>(one);
      else
        for (int nth = 0; nth < ceil_div(n_, Finder::size); nth++) one(nth);
    };
    each_row([](C& entry, int) { entry = C{}; });
    MANYMAT_ROLLED
    for (int k = 0; k <= last; k++)
      each_row([&, weight = x_[k]](C& entry, int i) { entry = entry + weight * z_(i, k); });

    Bits<R> peak{};
    each_row([&](C& entry, int i) {
      entry = entry * shared_.scales[i];
      peak = larger(peak, magnitude_bits(entry));
    });
    const R scale = safe_scale(bit_cast<R>(finder_.largest_of_all(peak)));
    R squares = 0;
    C own{};
    int own_row = 0;
    each_row([&](C& entry, int i) {
      entry = entry * scale;
      squares += square(entry);
      if (square(entry) > square(own)) own = entry, own_row = i;
    });
    const Bits<R> size = magnitude_bits(square(own)), most = finder_.largest_of_all(size);
    const int row = N - finder_.largest_of_all(size == most ? N - own_row : 0);
    const C largest = finder_.sum_of_all(select(size == most && row == own_row, own, C{}));
    const C factor =
        conjugate(largest) * Root<R>(finder_.sum_of_all(squares) * bit_cast<R>(most)).inverse;
    each_row([&](C entry, int i) {
      entry = entry * factor;
      if (i == row) entry.im = 0;
      for (int k = 0; k <= has_conjugate; k++)
        v(shared_.origin[i], j + k) = or_nan(conjugate_if(k, entry));
    });
    finder_.sync();
  }
};

}  // namespace manymat
