// Householder's QR factorization of a Matrix, and products with Q, in LAPACK's storage.
#pragma once

#include <manymat/matrix/sides.hpp>
#include <manymat/matrix/steps.hpp>
#include <manymat/qr/reflector.hpp>

namespace manymat {

// Where a team keeps up to COUNT taus between a factorization and its use.
template <class T, int COUNT>
struct Taus : Array<T, COUNT> {};
template <class T, int COUNT, class Team>
MANYMAT_FN decltype(auto) scratch_taus(const Team& team) {
  return team.template own_scratch<Taus<T, COUNT>>();
}

namespace detail {
// x -= tau v (v^H x), in the rows from `top` on, for the register columns from `first` on that
// `changes`. Sums come first, so that their shuffles overlap.
template <class Matrix, class Vector, class T, class Changes>
MANYMAT_FN void reflect(Matrix& a, const Vector& v, T tau, int top, int first, Changes changes) {
  Array<T, Matrix::width> weights;
  a.each_column(first, [&](int c) {
    weights[c] = tau * a.rows.template sum<T>(top, [&](T sum, int r) {
      return plus_product(sum, conjugate(v[r]), a.columns[c][r]);
    });
  });
  a.each_column(first, [&](int c) {
    auto& x = a.columns[c];
    if (changes(c)) a.rows.each(top, [&](int r) { x[r] = minus_product(x[r], v[r], weights[c]); });
  });
}

// The v of a step's reflector, in every group.
template <class Matrix, class Step>
MANYMAT_FN auto shared_reflector(const Matrix& h, Posts<Matrix>& posts, Step step) {
  using T = typename Matrix::Value;
  auto& post = posts.line(step);
  if (step.is_own()) {
    h.rows.each(step.top(), [&](int r) {
      post[r] = select(step.is_below(r), h.columns[step.c][r], constant<T>(step.is_diagonal(r)));
    });
  }
  posts.sync();
  typename Matrix::Column v;
  h.rows.each(step.top(), [&](int r) { v[r] = post[r]; });
  return v;
}
}  // namespace detail

// Leaves R, and the reflectors below it. One thread sets each tau[k].
template <bool GUARDED = true, class Matrix, class Tau>
MANYMAT_FN void factor_qr(Matrix& a, Tau& tau) {
  using T = typename Matrix::Value;
  const typename Matrix::Team team;
  Posts<Matrix> posts;
  each_column_step(a, min_of(a.rows.count, a.column_count), [&](auto step) {
    auto& post = posts.line(step);
    if (step.is_own_wave()) {
      auto& x = a.columns[step.c];
      const auto sum = [&](auto add) {
        return a.rows.template sum<Real<T>>(step.top(), [&](Real<T> total, int r) {
          return select(step.is_below(r), add(total, x[r]), total);
        });
      };
      const auto vote = [&](Mask<T> condition) {
        return team.in_wave(step.is_own() && any(condition));
      };
      const Reflector<T, GUARDED> h(step.diagonal(a), sum, vote);
      if (step.is_own()) {
        a.rows.each(step.top(), [&](int r) {
          post[r] = select(step.is_below(r), h.v(x[r]), constant<T>(step.is_diagonal(r)));
          x[r] = select(step.is_below(r), post[r],
                        select(step.is_diagonal(r), from_real<T>(h.beta), x[r]));
        });
        post.extra() = conjugate(h.tau);
        if (team.lane() == 0) tau[step.k] = h.tau;
      }
    }
    posts.sync();
    typename Matrix::Column v;
    a.rows.each(step.top(), [&](int r) { v[r] = post[r]; });
    detail::reflect(a, v, post.extra(), step.top(), step.c + (Matrix::groups == 1),
                    [&](int c) { return step.is_later(c); });
  });
}

// x = Q x, or Q^H x, for the reflectors in h, which has as many rows.
template <bool ADJOINT, class Matrix, class Tau, class X>
MANYMAT_FN void apply_q(const Matrix& h, const Tau& tau, X& x) {
  using T = typename Matrix::Value;
  constexpr auto direction = ADJOINT ? Direction::forward : Direction::backward;
  Posts<Matrix> posts;
  each_column_step<direction>(h, h.column_count, [&](auto step) {
    const auto v = detail::shared_reflector(h, posts, step);
    detail::reflect(x, v, conjugate_if(ADJOINT, T(tau[step.k])), step.top(), 0,
                    [](int) { return true; });
  });
}

// Overwrites a, whose first `count` columns hold reflectors, with Q's leading columns. With
// KEEPS_SIGNS each is multiplied by the sign of R's diagonal entry.
template <bool KEEPS_SIGNS = false, class Matrix, class Tau>
MANYMAT_FN void form_q(Matrix& a, const Tau& tau, int count) {
  using T = typename Matrix::Value;
  a.each([&](int r, int c) {
    if (a.number(c) >= count) a.columns[c][r] = constant<T>(a.rows.number(r) == a.number(c));
  });
  // From the last reflector back, each meets only its own column of the identity and later ones.
  Posts<Matrix> posts;
  each_column_step<Direction::backward>(a, count, [&](auto step) {
    const auto v = detail::shared_reflector(a, posts, step);
    auto& x = a.columns[step.c];
    a.rows.each(0, [&](int r) {
      const Real<T> one = constant<Real<T>>(1);
      const T start = from_real<T>(KEEPS_SIGNS ? times_sign(one, real_part(x[r])) : one);
      x[r] = select(step.is_own(), select(step.is_diagonal(r), start, T{}), x[r]);
    });
    detail::reflect(a, v, T(tau[step.k]), step.top(), step.c,
                    [&](int c) { return step.is_later(c) || step.is_own(); });
  });
}

// ---- With reflectors that stay in memory, for a matrix that is too wide to hold beside them.

// x = Q x, or Q^H x, for the Q of the first `count` reflectors in h.
template <class Matrix, class Reflectors, class Tau>
MANYMAT_FN void apply_stored_q(Matrix& x, const Reflectors& h, const Tau& tau, int count,
                               bool adjoint) {
  using T = typename Matrix::Value;
  MANYMAT_ROLLED
  for (int nth = 0; nth < count; nth++) {
    const int k = adjoint ? nth : count - 1 - nth, top = platform::is_gpu ? 0 : k;
    typename Matrix::Column v;
    x.rows.each(top, [&](int r) {
      const int i = x.rows.number(r);
      v[r] = i > k && x.rows.exists(r) ? T(h(i, k)) : constant<T>(i == k);
    });
    detail::reflect(x, v, conjugate_if(adjoint, T(tau[k])), top, 0, [](int) { return true; });
  }
}

// form_q for a q that may have more columns than the registers hold. It gets finish(x) for each x.
template <bool KEEPS_SIGNS, class Matrix, class Tau, class Q, class Finish>
MANYMAT_FN void write_whole_q(Matrix& h, const Tau& tau, const Q& q, Finish finish) {
  using T = typename Matrix::Value;
  using Team = typename Matrix::Team;
  const Team team;
  const int count = h.column_count;
  if (q.columns > count) {
    h.store([&](int i, int j, T x) { q(i, j) = x; });
    team.sync();
    transform_sides<T, Matrix::most_rows, few_sides<Team>>(
        team, q.rows, q.columns - count, [&](int i, int j) { return constant<T>(i == count + j); },
        [&](auto& x) { apply_stored_q(x, q, tau, count, false); },
        [&](int i, int j, T x) { q(i, count + j) = finish(x); });
  }
  form_q<KEEPS_SIGNS>(h, tau, count);
  h.store([&](int i, int j, T x) { q(i, j) = finish(x); });
}

}  // namespace manymat
