// Solves and decompositions of a Matrix, with the results and the rules of the Python functions of
// the same names. The whole team calls these. A result that fails is NaN, and one thread writes the
// reason to the view `info`, if there is one.
#pragma once

#include <manymat/det.hpp>
#include <manymat/eigh.hpp>
#include <manymat/entrywise.hpp>
#include <manymat/gesv.hpp>
#include <manymat/inv.hpp>
#include <manymat/matrix/outputs.hpp>
#include <manymat/potrf.hpp>
#include <manymat/svd.hpp>

namespace manymat {

template <class T, int N, int K, class Team, class Info = Discarded>
MANYMAT_FN auto solve(const Matrix<T, N, N, Team>& a, const Matrix<T, N, K, Team>& b,
                      const Info& info = {}) {
  const Team team;
  if constexpr (Team::size == 1) {
    Matrix<T, N, K, Team> x;
    solve_small(team, a.view(), b.view(), x.view(), info);
    return x;
  } else {
    OnChip<T, N, max_of(N, K), Team> room;
    const auto original = room.put(a);
    auto guard = guard_for(team, original);
    TileFor<Team, decltype(original)> tile(team, original);
    const auto diagnosis = detail::factor_balanced(guard, tile);
    auto balanced = b;
    balance_sides(guard, balanced, [](int i) { return i; });
    const auto x = room.put(balanced);  // the guard needs A no more
    solve_sides_with_tile<K>(
        tile, K, x, [](auto&) {},
        [&](int i, int j, T value) {
          x(i, j) = select(diagnosis.unusable(), not_a_number<T>(), value);
        });
    if (team.leads()) *info = diagnosis.info_unless_nan();
    return room.template take<N, K>();
  }
}

template <class T, int N, class Team, class Info = Discarded>
MANYMAT_FN auto inv(const Matrix<T, N, N, Team>& a, const Info& info = {}) {
  OnChip<T, N, N, Team> room;
  const auto x = room.put(a);
  inv_small(Team{}, x, x, info);
  return room.take();
}

template <class T, int N, class Team>
MANYMAT_FN T det(const Matrix<T, N, N, Team>& a) {
  OnChip<T, N, N, Team> room;
  T found{};
  det_small(Team{}, room.put(a), view_of(found), Discarded{});
  if constexpr (Team::size == 1)
    return found;
  else
    return Team{}.from_leader([&] { return found; });
}

// The lower factor, from the lower triangle.
template <class T, int N, class Team, class Info = Discarded>
MANYMAT_FN auto cholesky(const Matrix<T, N, N, Team>& a, const Info& info = {}) {
  OnChip<T, N, N, Team> room;
  const auto l = room.put(a);
  cholesky_padded<N>(Team{}, 'L', l, l, info);
  return room.take();
}

template <class Q, class R>
struct Qr {
  Q q;
  R r;
};

// The reduced factors.
template <class T, int M, int N, class Team>
MANYMAT_FN auto qr(Matrix<T, M, N, Team> a) {
  constexpr int K = min_of(M, N);
  using Q = Matrix<T, M, K, Team>;
  using R = Matrix<T, K, N, Team>;
  auto&& tau = scratch_taus<T, K>(Team{});
  factor_qr(a, tau);
  const R r = R::of_registers(
      [&](int r, int c) { return a.rows.number(r) <= a.number(c) ? a.columns[c][r] : T{}; });
  Q q = Q::of_registers([&](int r, int c) { return a.columns[c][r]; });
  form_q(q, tau, K);
  return Qr<Q, R>{Q::of_registers([&](int r, int c) { return q.columns[c][r]; }), r};
}

template <class W, class V>
struct Eigh {
  W w;
  V v;
};

// From the lower triangle.
template <class T, int N, class Team, class Info = Discarded>
MANYMAT_FN auto eigh(const Matrix<T, N, N, Team>& a, const Info& info = {}) {
  const Team team;
  OnChip<T, N, N, Team> vectors;
  OnChip<Real<T>, N, 1, Team, 1> values;
  const auto v = vectors.put(a);
  eigh_small(team, 'L', v, values.view(), v, info);
  return Eigh<decltype(values.take()), decltype(vectors.take())>{values.take(), vectors.take()};
}

template <class U, class S, class Vh>
struct Svd {
  U u;
  S s;
  Vh vh;
};

// The thin factors.
template <class T, int M, int N, class Team, class Info = Discarded>
MANYMAT_FN auto svd(const Matrix<T, M, N, Team>& a, const Info& info = {}) {
  constexpr int K = min_of(M, N);
  Svd<Matrix<T, M, K, Team>, Matrix<Real<T>, K, 1, Team>, Matrix<T, K, N, Team>> found;
  if constexpr (M < N) {
    const auto turned = svd(transposed(a), info);
    found = {transposed(turned.vh), turned.s, transposed(turned.u)};
  } else {
    OnChip<T, M, N, Team> room;
    OnChip<Real<T>, N, 1, Team, 1> values;
    decompose_in_registers<M, N, true>(JacobiTeam<Team, N>{}, room.put(a), [&](const auto& jacobi) {
      jacobi.write_values(values.view());
      jacobi.write_right(room.template view<N, N>().transposed());
      found.vh = room.template take<N, N>();
      Team{}.sync();
      jacobi.write_left(room.view());
      auto u = room.take();
      auto&& tau = scratch_taus<T, N>(Team{});
      factor_qr(u, tau);  // svd.hpp says why
      form_q<true>(u, tau, N);
      found.u = map([&](T x) { return select(jacobi.is_usable, x, not_a_number<T>()); }, u);
      found.s = values.take();
      if (Team{}.leads()) *info = jacobi.info;
    });
  }
  return found;
}

}  // namespace manymat
