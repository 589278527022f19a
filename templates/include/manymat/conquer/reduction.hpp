// A crew's reductions of a matrix to a real tridiagonal or bidiagonal one, by reflectors from both
// sides. They are bound by memory, so each step's update waits for the next step's product, and one
// pass does both. The matrices' columns are contiguous.
#pragma once

#include <manymat/core/crew.hpp>
#include <manymat/core/scaling.hpp>
#include <manymat/matrix/entries.hpp>
#include <manymat/qr/unblocked.hpp>

namespace manymat {

namespace detail {
// body(first, end) for pieces of these columns or rows. No result may depend on their size.
template <int PIECE, class Team, class Body>
MANYMAT_FN void share_span(Crew<Team>& crew, int first, int end, Body body) {
  const int piece = crew.is_alone() ? max_of(1, end - first) : PIECE;
  crew.share(ceil_div(end - first, piece),
             [&](int nth) { body(first + nth * piece, min_of(first + (nth + 1) * piece, end)); });
}

// From row `top` and column `left` on, subtracts p[i] x + q[i] y, where factors(j) has x and y.
// Then take(j, sum) gets u^H times each column.
template <class Team, class T, class Factors, class Take>
MANYMAT_FN void update_and_project(Crew<Team>& crew, const View<T>& a, int top, int left,
                                   const T* p, const T* q, Factors factors, const T* u, Take take) {
  // So many loads are in flight: they could not pass a store.
  constexpr int width = 32 / sizeof(T), height = 2, lanes = Team::lanes,
                round = width * Team::groups;
  const Team team;
  share_span<round>(crew, left, a.columns, [&](int first, int end) {
    MANYMAT_ROLLED
    for (; first < end; first += round) {
      const int own = first + team.group() * width, count = end - own;
      Array<Array<T, 2>, width> of_columns;
      unrolled<width>([&](int c) { of_columns[c] = factors(min_of(own + c, end - 1)); });
      const auto add = [&](Array<T, width>& sums, int row) {
        Array<Array<T, width>, height> x;
        const auto each = [&](auto body) {
          unrolled<height>([&](int r) {
            const int i = row + r * lanes;
            if (i < top || i >= a.rows) return;
            T* entry = a.data + i + own * a.column_stride;
            const T of_p = p[i], of_q = q[i], of_u = conjugate(u[i]);
            unrolled<width>([&](int c) {
              if (c < count) body(x[r][c], *entry, c, of_p, of_q, of_u);
              entry += a.column_stride;
            });
          });
        };
        each([&](T& y, const T& entry, int c, T of_p, T of_q, T) {
          y = minus_product(minus_product(entry, of_p, of_columns[c][0]), of_q, of_columns[c][1]);
        });
        each([&](const T& y, T& entry, int c, T, T, T of_u) {
          sums[c] = plus_product(sums[c], of_u, entry = y);
        });
      };
      auto sums = long_sum<Array<T, width>>(top / lanes * lanes + team.lane(),
                                            count > 0 ? a.rows : 0, height * lanes, add);
      unrolled<width>([&](int c) { sums[c] = team.sum_of_lanes(sums[c]); });
      unrolled<width>([&](int c) {
        if (team.lane() == 0 && c < count) take(own + c, sums[c]);
      });
    }
  });
}

// take(i, sum) gets each row's sum of term(i, j, entry), from row and column `corner` on.
template <class Team, class T, class Term, class Take>
MANYMAT_FN void sum_rows(Crew<Team>& crew, const View<T>& a, int corner, Term term, Take take) {
  constexpr int height = 16 / sizeof(T), lanes = Team::lanes;
  const Team team;
  share_span<height * lanes>(crew, corner / lanes * lanes, a.rows, [&](int first, int end) {
    MANYMAT_ROLLED
    for (; first < end; first += height * lanes) {
      const auto each = [&](auto body) {
        unrolled<height>([&](int r) {
          if (const int i = first + r * lanes + team.lane(); corner <= i && i < end) body(r, i);
        });
      };
      Array<T, height> sums{};
      MANYMAT_UNROLL_BY_4
      for (int j = corner + team.group(); j < a.columns; j += Team::groups)
        each(
            [&](int r, int i) { sums[r] = sums[r] + term(i, j, a.data[i + j * a.column_stride]); });
      unrolled<height>(
          [&](int r) { sums[r] = team.across_groups(sums[r], [](T x, T y) { return x + y; }); });
      if (team.group() == 0) each([&](int r, int i) { take(i, sums[r]); });
    }
  });
}

// The reflector for x[first], ..., x[end - 1], which become its v.
template <class Team, class T>
MANYMAT_FN void reflect_vector(const Team& team, T* x, int first, int end, Real<T>& beta, T& tau) {
  team.sync();
  const auto h = make_reflector<T>(team, end - first, [&](int i) -> T& { return x[first + i]; });
  if (team.leads()) beta = h.beta, tau = h.tau, x[first] = constant<T>(1);
}
}  // namespace detail

// a = read(i, j), with the Scaling that this returns. Unless that is finite, a is of no use.
template <class Team, class T, class Read>
MANYMAT_FN auto load_scaled(Crew<Team>& crew, const View<T>& a, Read read) {
  struct Loaded {
    Scaling<Real<T>> scaling;
    bool is_finite;
  };
  transform(crew, a, a, [&](int i, int j, T) { return read(i, j); });
  const Bits<T> peak = crew.agree([&] { return peak_of<T>(crew.team, a.rows, a.columns, a); });
  const auto scaling = Scaling<Real<T>>::of_peak(peak);
  transform(crew, a, a, [&](int, int, T x) { return scaling(x); });
  return Loaded{scaling, is_finite<T>(peak)};
}

// Q^H A Q has the diagonal d, and e beside it. a has both triangles, and is left with reflector k
// in column k from row k + 1 on. w and p are workspace.
//
// H^H A H = A - v w^H - w v^H, where p = A v and w = tau (p - conj(tau) (p^H v) v / 2).
template <class Team, class T>
MANYMAT_FN void make_tridiagonal(Crew<Team>& crew, const View<T>& a, Real<T>* d, Real<T>* e, T* tau,
                                 T* w, T* p) {
  const Team team;
  const int n = a.rows;
  MANYMAT_ROLLED
  for (int k = 0; k < n; k++) {
    T *const u = &a(0, k), *const v = k ? &a(0, k - 1) : w;
    const auto each_row = [&](auto body) {
      MANYMAT_ROLLED
      for (int i = k + team.rank(); i < n; i += Team::size) body(i);
    };
    crew.once([&] {
      if (k == 0) {
        each_row([&](int i) { w[i] = T{}; });
      } else {
        const T factor = tau[k - 1], first_p = p[k];
        T product{};
        each_row([&](int i) { product = plus_product(product, conjugate(p[i]), v[i]); });
        const T half = conjugate(factor) * team.sum_of_all(product) * Real<T>(0.5);
        const T first_w = conjugate(factor * (first_p - half));
        each_row([&](int i) {
          const T of_v = v[i], old = u[i], own = factor * minus_product(p[i], half, of_v);
          w[i] = own;
          u[i] = minus_product(old, of_v, first_w) - own;
        });
      }
      if (team.leads()) d[k] = real_part(u[k]);
      if (k + 1 < n) detail::reflect_vector(team, u, k + 1, n, e[k], tau[k]);
    });
    detail::update_and_project(
        crew, a, k + 1, k + 1, v, w,
        [&](int j) { return Array<T, 2>{{conjugate(w[j]), conjugate(v[j])}}; }, u,
        [&](int j, T sum) { p[j] = conjugate(sum); });
  }
}

// Q^H A P has the diagonal d, and e above it, for an A with no more columns than rows. Q's
// reflectors are left in a, and P's in the columns of `right` from row 1 on. x and y are workspace,
// for a column and for a row.
//
// The reflectors u and v of one step subtract u y + x v^H.
template <class Team, class T>
MANYMAT_FN void make_bidiagonal(Crew<Team>& crew, const View<T>& a, const View<T>& right,
                                Real<T>* d, Real<T>* e, T* left_tau, T* right_tau, T* x, T* y) {
  const Team team;
  const int m = a.rows, n = a.columns;
  MANYMAT_ROLLED
  for (int k = 0; k < n; k++) {
    T *const u = &a(0, k), *const v = &right(0, k);
    const T *const last_u = k ? &a(0, k - 1) : x, *const last_v = k ? &right(0, k - 1) : x;
    const auto factors = [&](int j) {
      return k ? Array<T, 2>{{y[j], conjugate(last_v[j])}} : Array<T, 2>{};
    };
    crew.once([&] {
      const auto own = factors(k);
      MANYMAT_ROLLED
      for (int i = k + team.rank(); i < m; i += Team::size) {
        if (k == 0) x[i] = T{};
        u[i] = minus_product(minus_product(u[i], last_u[i], own[0]), x[i], own[1]);
      }
      detail::reflect_vector(team, u, k, m, d[k], left_tau[k]);
    });
    if (k + 1 == n) break;
    detail::update_and_project(crew, a, k, k + 1, last_u, x, factors, u,
                               [&](int j, T sum) { y[j] = conjugate(left_tau[k]) * sum; });
    crew.once([&] {
      MANYMAT_ROLLED
      for (int j = k + 1 + team.rank(); j < n; j += Team::size) v[j] = conjugate(a(k, j) - y[j]);
      detail::reflect_vector(team, v, k + 1, n, e[k], right_tau[k]);
    });
    detail::sum_rows(
        crew, a, k + 1,
        [&](int i, int j, T entry) { return minus_product(entry, u[i], y[j]) * v[j]; },
        [&](int i, T sum) { x[i] = right_tau[k] * sum; });
  }
}

}  // namespace manymat
