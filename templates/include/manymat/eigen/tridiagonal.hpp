// Reduces a Hermitian matrix in memory to a real tridiagonal one, T = Q^H A Q.
#pragma once

#include <manymat/eigen/cpu_update.hpp>
#include <manymat/matrix/row_walk.hpp>
#include <manymat/qr/columns.hpp>

namespace manymat {

// A -= v w^H + w v^H, and then p = A u. A thread finds the entries of p that have its rank.
template <class Team, class T>
MANYMAT_FN void update_and_multiply(const Team& team, const View<T>& a, const T* v, const T* w,
                                    const T* u, T* p) {
  if constexpr (platform::is_gpu) {
    each_band(team, a, [&](const RowBand<T>& row) {
      const T own_v = v[row.top], own_w = w[row.top];
      T sum{};
      row.template walk<true>(
          [&](int j) { return Array<T, 3>{{conjugate(v[j]), conjugate(w[j]), u[j]}}; },
          [&](T& x, int, const Array<T, 3>& other) {
            x = minus_product(minus_product(x, own_v, other[1]), own_w, other[0]);
            sum = plus_product(sum, x, other[2]);
          });
      p[row.top] = sum;
    });
  } else {
    HermitianUpdate<T>(a, v, w, u, p).run();
  }
}

// a has both triangles, in contiguous columns. T's diagonal goes to d, and the one below it to e;
// `room` has 2 n entries. Reflector k is left in column k from row k + 1 on, and its tau on the
// diagonal above it.
//
// H^H A H = A - v w^H - w v^H, where p = tau A v and w = p - tau (p^H v) v / 2. That update waits
// for the next step's product, so that one pass over the matrix does both.
template <class Team, class T>
MANYMAT_FN void tridiagonalise(const Team& team, const View<T>& a, Real<T>* d, Real<T>* e,
                               T* room) {
  const int n = a.rows;
  T *w = room, *p = room + n;
  const T* v = w;
  for (int i = team.rank(); i < n; i += Team::size) w[i] = T{};
  team.sync();
  MANYMAT_ROLLED
  for (int k = 0; k < n; k++) {
    const int next = k + 1, rest = n - next;
    T* const u = &a(0, k);
    const T first_v = conjugate(v[k]), first_w = conjugate(w[k]);
    MANYMAT_INDEPENDENT
    for (int i = k + team.rank(); i < n; i += Team::size)
      u[i] = minus_product(minus_product(u[i], v[i], first_w), w[i], first_v);
    team.sync();
    if (team.leads()) d[k] = real_part(u[k]);
    if (rest == 0) break;

    const auto h = make_reflector<T>(team, rest, [&](int i) -> T& { return u[next + i]; });
    if (team.leads()) {
      e[k] = h.beta;
      u[k] = h.tau;
      u[next] = constant<T>(1);
    }
    team.sync();

    update_and_multiply(team, a.block(next, next, rest, rest), v + next, w + next, u + next,
                        p + next);
    T product{};
    for (int i = next + team.rank(); i < n; i += Team::size)
      product = plus_product(product, conjugate(h.tau * p[i]), u[i]);
    const T half = team.sum_of_all(product) * Real<T>(0.5);
    for (int i = next + team.rank(); i < n; i += Team::size)
      p[i] = h.tau * minus_product(p[i], half, u[i]);
    exchange(w, p);
    v = u;
    team.sync();
  }
  team.sync();
}

// Overwrites what tridiagonalise left with Q.
template <class Team, class T>
MANYMAT_FN void form_tridiagonal_q(const Team& team, const View<T>& a) {
  const int rest = a.rows - 1;
  if (rest < 0) return;
  form_q_in_columns(team, a.block(1, 0, rest, rest), a.diagonal(), a.block(1, 1, rest, rest));
  for (int i = team.rank(); i < a.rows; i += Team::size) a(i, 0) = a(0, i) = constant<T>(i == 0);
  team.sync();
}

}  // namespace manymat
