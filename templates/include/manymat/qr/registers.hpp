// Householder's QR factorization of a Panel, and products with Q, in LAPACK's storage.
#pragma once

#include <manymat/matrix/panel.hpp>
#include <manymat/qr/reflector.hpp>

namespace manymat {

// Where a team keeps up to COUNT taus between a factorization and its use.
template <class T, int COUNT, class Team>
MANYMAT_FN auto& scratch_taus(const Team& team) {
  struct Taus : Array<T, COUNT> {};
  return team.template spread_scratch<Taus>();
}

namespace detail {
// x -= tau v (v^H x), in the rows from `top` on, for the register columns from `first` on that
// `changes`. Sums come first, so that their shuffles overlap.
template <class Panel, class Vector, class T, class Changes>
MANYMAT_FN void reflect(Panel& a, const Vector& v, T tau, int top, int first, Changes changes) {
  Array<T, Panel::width> weights;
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
}  // namespace detail

// Leaves R, and the reflectors below it. One thread sets each tau[k].
template <class Panel, class Taus>
MANYMAT_FN void factor_qr(Panel& a, Taus& tau) {
  using T = typename Panel::Value;
  const auto& team = a.team;
  a.each_step([&](auto step) {
    auto& post = a.post(step, team.lane());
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
      const Reflector<T> h(a.diagonal(step), sum, vote);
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
    team.sync();
    typename Panel::Column v;
    a.rows.each(step.top(), [&](int r) { v[r] = post[r]; });
    detail::reflect(a, v, post.extra(), step.top(), step.c + (Panel::groups == 1),
                    [&](int c) { return step.is_later(c); });
  });
}

// x = Q x, or Q^H x, for the Q of the first `count` reflectors in h.
template <class Panel, class Reflectors, class Taus>
MANYMAT_FN void apply_q(Panel& x, const Reflectors& h, const Taus& tau, int count, bool adjoint) {
  using T = typename Panel::Value;
  MANYMAT_ROLLED
  for (int nth = 0; nth < count; nth++) {
    const int k = adjoint ? nth : count - 1 - nth, top = platform::is_gpu ? 0 : k;
    typename Panel::Column v;
    x.rows.each(top, [&](int r) {
      const int i = x.rows.number(r);
      v[r] = i > k && x.rows.exists(r) ? T(h(i, k)) : constant<T>(i == k);
    });
    detail::reflect(x, v, conjugate_if(adjoint, T(tau[k])), top, 0, [](int) { return true; });
  }
}

// Overwrites q, whose first `count` columns hold reflectors, with Q's leading columns, WIDTH at a
// time. Column j is multiplied by factor(j), which may read q(j, j).
template <int M, int WIDTH, class Team, class Q, class Taus, class Factor>
MANYMAT_FN void form_q(const Team& team, const Q& q, const Taus& tau, int count, Factor factor) {
  using T = typename Q::Value;
  team.sync();
  // Later reflectors leave a column of the identity as it is, so they can be overwritten first.
  MANYMAT_ROLLED
  for (int left = (q.columns - 1) / WIDTH * WIDTH; left >= 0; left -= WIDTH) {
    Panel<T, M, WIDTH, Team> x(q.rows, min_of(WIDTH, q.columns - left),
                               [&](int i, int j) { return i == left + j ? factor(i) : T{}; });
    apply_q(x, q, tau, min_of(count, left + WIDTH), false);
    team.sync();
    x.store([&](int i, int j, T value) { q(i, left + j) = value; });
  }
}
template <int M, int WIDTH, class Team, class Q, class Taus>
MANYMAT_FN void form_q(const Team& team, const Q& q, const Taus& tau, int count) {
  form_q<M, WIDTH>(team, q, tau, count, [](int) { return constant<typename Q::Value>(1); });
}

}  // namespace manymat
