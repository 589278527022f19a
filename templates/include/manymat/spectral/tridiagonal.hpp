// Reduces a Hermitian matrix in memory to a real tridiagonal one, T = Q^H A Q.
#pragma once

#include <manymat/general/reflections.hpp>

namespace manymat {

// a(i, j) is a reference to an entry of the lower triangle. T's diagonal goes to d, and the one
// below it to e; w is scratch for n entries. Reflector k is left in column k from row k + 1 on, and
// its tau on the diagonal above it.
template <class Team, class Lower, class T>
MANYMAT_FN void tridiagonalise(const Team& team, int n, const Lower& a, Real<T>* d, Real<T>* e,
                               T* w) {
  MANYMAT_ROLLED
  for (int k = 0; k < n - 1; k++) {
    const int next = k + 1;
    const auto each_row = [&](auto body) {
      MANYMAT_ROLLED
      for (int i = next + team.rank(); i < n; i += Team::size) body(i);
    };
    const auto h = make_reflector<T>(team, n - next, [&](int i) -> T& { return a(next + i, k); });
    if (team.leads()) {
      d[k] = real_part(a(k, k));
      e[k] = h.beta;
      a(k, k) = h.tau;
      a(next, k) = constant<T>(1);
    }
    team.sync();

    // H^H A22 H = A22 - v w^H - w v^H, where p = tau A22 v and w = p - tau (p^H v) v / 2.
    T product{};
    each_row([&](int i) {
      T left = a(i, k) * real_part(a(i, i)), below{};
      for (int j = next; j < i; j++) left = plus_product(left, a(i, j), a(j, k));
      for (int j = i + 1; j < n; j++) below = plus_product(below, conjugate(a(j, i)), a(j, k));
      w[i] = h.tau * (left + below);
      product = plus_product(product, conjugate(w[i]), a(i, k));
    });
    const T weight = h.tau * team.sum_of_all(product) * Real<T>(0.5);
    each_row([&](int i) { w[i] = minus_product(w[i], weight, a(i, k)); });
    team.sync();
    each_row([&](int i) {
      const T own_v = a(i, k), own_w = w[i];
      MANYMAT_INDEPENDENT
      for (int j = next; j <= i; j++)
        a(i, j) = minus_product(minus_product(a(i, j), own_v, conjugate(w[j])), own_w,
                                conjugate(a(j, k)));
    });
    team.sync();
  }
  if (n > 0 && team.leads()) d[n - 1] = real_part(a(n - 1, n - 1));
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
