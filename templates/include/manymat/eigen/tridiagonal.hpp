// Reduces a Hermitian matrix in memory to a real tridiagonal one, T = Q^H A Q.
#pragma once

#include <manymat/qr/unblocked.hpp>

namespace manymat {

namespace detail {
// The part of a Hermitian matrix from row and column `first` on, by its lower triangle. Threads
// take rows, except that one alone does better to go down the columns.
template <class Team, class Lower, class T>
struct Trailing {
  const Lower& a;
  int first, n;

  template <class Body>
  MANYMAT_FN void each_row(Body body) const {
    MANYMAT_ROLLED
    for (int i = first + Team{}.rank(); i < n; i += Team::size) body(i);
  }

  // p = A v. Each thread writes the entries of its own rows.
  template <class Vector>
  MANYMAT_FN void multiply(Vector v, T* p) const {
    each_row([&](int i) { p[i] = v(i) * real_part(a(i, i)); });
    each_row([&](int i) {
      const T own = v(i);
      T left{}, below{};
      if constexpr (Team::size > 1)
        for (int j = first; j < i; j++) left = plus_product(left, a(i, j), v(j));
      for (int j = i + 1; j < n; j++) {
        below = plus_product(below, conjugate(a(j, i)), v(j));
        if constexpr (Team::size == 1) p[j] = plus_product(p[j], a(j, i), own);
      }
      p[i] = p[i] + left + below;
    });
  }

  // A -= v w^H + w v^H.
  template <class Vector>
  MANYMAT_FN void subtract(Vector v, const T* w) const {
    each_row([&](int k) {
      const T own_v = v(k), own_w = w[k];
      const auto updated = [&](T x, T other_v, T other_w) {
        return minus_product(minus_product(x, own_v, conjugate(other_w)), own_w,
                             conjugate(other_v));
      };
      if constexpr (Team::size == 1) {
        MANYMAT_INDEPENDENT
        for (int i = k; i < n; i++) a(i, k) = conjugate(updated(conjugate(a(i, k)), v(i), w[i]));
      } else {
        for (int j = first; j <= k; j++) a(k, j) = updated(a(k, j), v(j), w[j]);
      }
    });
  }
};
}  // namespace detail

// a(i, j) is a reference to an entry of the lower triangle. T's diagonal goes to d, and the one
// below it to e; w is scratch for n entries. Reflector k is left in column k from row k + 1 on, and
// its tau on the diagonal above it.
template <class Team, class Lower, class T>
MANYMAT_FN void tridiagonalise(const Team& team, int n, const Lower& a, Real<T>* d, Real<T>* e,
                               T* w) {
  // The last reflector has only a phase to take out.
  const int steps = Traits<T>::is_complex ? n - 1 : n - 2;
  MANYMAT_ROLLED
  for (int k = 0; k < steps; k++) {
    const int next = k + 1;
    const auto v = [&](int i) -> T& { return a(i, k); };
    const auto h = make_reflector<T>(team, n - next, [&](int i) -> T& { return v(next + i); });
    if (team.leads()) {
      d[k] = real_part(a(k, k));
      e[k] = h.beta;
      a(k, k) = h.tau;
      v(next) = constant<T>(1);
    }
    team.sync();

    // H^H A22 H = A22 - v w^H - w v^H, where p = tau A22 v and w = p - tau (p^H v) v / 2.
    const detail::Trailing<Team, Lower, T> A22 = {a, next, n};
    A22.multiply(v, w);
    T product{};
    A22.each_row([&](int i) { product = plus_product(product, conjugate(h.tau * w[i]), v(i)); });
    const T half = team.sum_of_all(product) * Real<T>(0.5);
    A22.each_row([&](int i) { w[i] = h.tau * minus_product(w[i], half, v(i)); });
    team.sync();
    A22.subtract(v, w);
    team.sync();
  }
  for (int k = max_of(steps, 0); k < n && team.leads(); k++) {
    d[k] = real_part(a(k, k));
    e[k] = k + 1 < n ? real_part(a(k + 1, k)) : 0;
    a(k, k) = T{};
  }
  team.sync();
}

// Overwrites what tridiagonalise left with Q.
template <class Team, class T>
MANYMAT_FN void form_tridiagonal_q(const Team& team, const View<T>& a) {
  const int rest = a.rows - 1;
  if (rest < 0) return;
  form_q_by_reflections(team, a.block(1, 0, rest, rest), a.diagonal(), a.block(1, 1, rest, rest),
                        [](int) { return constant<T>(1); });
  for (int i = team.rank(); i < a.rows; i += Team::size) a(i, 0) = a(0, i) = constant<T>(i == 0);
}

}  // namespace manymat
