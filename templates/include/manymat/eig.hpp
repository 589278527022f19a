// Eigenvalues and right eigenvectors of a general matrix. The whole team calls these, and is one
// thread or a whole block; one thread writes `info`. Results are NaN if the matrix is not finite,
// or if `info` says that the iteration ran out.
//   *_padded   any order up to N, in shared memory
//   *_large    any order up to largest_general, in workspace
#pragma once

#include <manymat/general/schur.hpp>
#include <manymat/general/vectors.hpp>
#include <manymat/matrix/outputs.hpp>

namespace manymat {

// A few vectors of this length are in shared memory. The specs' limit must be the same.
constexpr int largest_general = 512;

template <int N, class Team, class T, bool WITH_VECTORS>
class GeneralProblem {
  static_assert(Team::size == 1 || Team::per_block == 1, "it branches on values");

 public:
  // h and z are room for two matrices.
  template <class A>
  MANYMAT_FN GeneralProblem(const A& a, const View<T>& h, const View<T>& z)
      : n_(a.rows), h_(h), z_(z) {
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
    even_out(team_, h_, rest, shared_.scales);
    info = SchurForm<Team, T, WITH_VECTORS>(h_, z_).reduce(rest);
    is_usable_ = is_usable_ && info == 0;
  }

  int info;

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

 private:
  using R = Real<T>;
  using C = Complex<R>;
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

namespace detail {
template <int N, bool WITH_VECTORS, class Team, class A, class W, class V, class Info>
MANYMAT_FN void eig_on_chip(const Team& team, const A& a, const W& w, const V& v,
                            const Info& info) {
  using T = typename A::Value;
  // Columns are an odd distance apart, which spreads both rows and columns over the banks.
  struct Cells : Array<T, (1 + WITH_VECTORS) * N*(N | 1)> {};
  const View<T> h = {team.template spread_scratch<Cells>().items, a.rows, a.rows, 1, N | 1};
  const View<T> z = h.block(0, WITH_VECTORS * N, a.rows, a.rows);
  const GeneralProblem<N, Team, T, WITH_VECTORS> problem(a, h, z);
  problem.write(w, v);
  if (team.leads()) *info = problem.info;
}
}  // namespace detail

template <int N, class Team, class A, class W, class V, class Info>
MANYMAT_FN void eig_padded(const Team& team, const A& a, const W& w, const V& v, const Info& info) {
  detail::eig_on_chip<N, true>(team, a, w, v, info);
}
template <class Team, class A, class W, class V, class Info, class T>
MANYMAT_FN void eig_large(const Team& team, const A& a, const W& w, const V& v, const Info& info,
                          const View<T>& ht, const View<T>& zt) {
  const GeneralProblem<largest_general, Team, T, true> problem(a, ht.transposed(), zt.transposed());
  problem.write(w, v);
  if (team.leads()) *info = problem.info;
}

template <int N, class Team, class A, class W, class Info>
MANYMAT_FN void eigvals_padded(const Team& team, const A& a, const W& w, const Info& info) {
  detail::eig_on_chip<N, false>(team, a, w, Discarded{}, info);
}
template <class Team, class A, class W, class Info, class T>
MANYMAT_FN void eigvals_large(const Team& team, const A& a, const W& w, const Info& info,
                              const View<T>& ht) {
  const GeneralProblem<largest_general, Team, T, false> problem(a, ht.transposed(), ht);
  problem.write(w, Discarded{});
  if (team.leads()) *info = problem.info;
}

}  // namespace manymat
