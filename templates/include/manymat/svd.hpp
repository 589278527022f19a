// The singular value decomposition A = U S Vh, with the values in decreasing order. The whole team
// calls these; one thread writes `info`. Results are NaN if A is not finite or `info` is not 0.
//   *_padded   any shape up to M x N, in registers
//   *_large    k = min(m, n) up to most_singular_values, in workspace wt[k, max(m, n)], vt[k, k]
#pragma once

#include <manymat/qr/registers.hpp>
#include <manymat/qr/unblocked.hpp>
#include <manymat/svd/jacobi.hpp>

namespace manymat {

template <int M, int N, class Team, class A, class S, class Info>
MANYMAT_FN void svdvals_padded(const Team& team, const A& a, const S& s, const Info& info) {
  decompose_in_registers<M, N, false>(team, a, [&](const auto& svd) {
    svd.write_values(s);
    if (team.leads()) *info = svd.info;
  });
}
template <class Team, class A, class S, class Info, class T>
MANYMAT_FN void svdvals_large(const Team& team, const A& a, const S& s, const Info& info,
                              const View<T>& wt) {
  decompose_in_memory<false>(team, a, wt, wt, [&](const auto& svd) {
    svd.write_values(s);
    if (team.leads()) *info = svd.info;
  });
}

namespace detail {
// Writes the results, and calls complete(left, factor) on the longer of the singular vectors.
//
// Where a singular value is negligible its vector is noise or zero, and a full U has columns with
// no value at all. So `complete` replaces the vectors with the Q of their QR factorization, which
// is orthonormal whatever they were. factor(r) gives back the sign that R's diagonal took.
template <class Svd, class A, class U, class S, class Vh, class Info, class Complete>
MANYMAT_FN void write_decomposition(const Svd& svd, const A& a, const U& u, const S& s,
                                    const Vh& vh, const Info& info, Complete complete) {
  using T = typename A::Value;
  const typename Svd::Team team;
  // From A^T = U S V^H follows A = conj(V) S U^T.
  const auto left = if_wide(a, vh.transposed(), u);
  const auto right = if_wide(a, u, vh.transposed());
  auto& columns = svd.columns;
  columns.each([&](int j, auto& x) {
    if (j >= s.rows) return;
    const Index<T> place = svd.place(j);
    const auto& long_rows = columns.long_rows;
    const auto& short_rows = columns.short_rows;
    long_rows.each(0, [&](int r) {
      if (long_rows.exists(r)) left.scatter(long_rows.number(r), place, x.w[r]);
    });
    short_rows.each(0, [&](int r) {
      if (short_rows.exists(r))
        right.scatter(short_rows.number(r), place,
                      select(svd.is_usable, conjugate(x.v[r]), not_a_number<T>()));
    });
  });
  svd.write_values(s);
  if (team.leads()) *info = svd.info;
  team.sync();

  // The first reflector spreads a NaN over its whole column.
  complete(left, [&](int j) {
    const Real<T> one = constant<Real<T>>(1);
    return select(svd.is_usable,
                  from_real<T>(j < s.rows ? times_sign(one, real_part(T(left(j, j)))) : one),
                  not_a_number<T>());
  });
}
}  // namespace detail

// u and vh are the thin factors, or the square ones.
template <int M, int N, class Team, class A, class U, class S, class Vh, class Info>
MANYMAT_FN void svd_padded(const Team& team, const A& a, const U& u, const S& s, const Vh& vh,
                           const Info& info) {
  using T = typename A::Value;
  constexpr int longer = max_of(M, N), shorter = min_of(M, N);
  decompose_in_registers<M, N, true>(team, a, [&](const auto& svd) {
    detail::write_decomposition(svd, a, u, s, vh, info, [&](const auto& left, auto factor) {
      auto& tau = scratch_taus<T, shorter>(team);
      Panel<T, longer, shorter, Team> panel(left.rows, s.rows, left);
      factor_qr(panel, tau);
      panel.store([&](int i, int j, T x) {
        if (i >= j) left(i, j) = x;
      });
      form_q<longer, shorter>(team, left, tau, s.rows, factor);
    });
  });
}
template <class Team, class A, class U, class S, class Vh, class Info, class T>
MANYMAT_FN void svd_large(const Team& team, const A& a, const U& u, const S& s, const Vh& vh,
                          const Info& info, const View<T>& wt, const View<T>& vt) {
  decompose_in_memory<true>(team, a, wt, vt, [&](const auto& svd) {
    detail::write_decomposition(svd, a, u, s, vh, info, [&](const View<T>& left, auto factor) {
      const View<T> h = left.block(0, 0, left.rows, s.rows), tau = vt.column(0);
      factor_by_reflections(team, h, tau);
      form_q_by_reflections(team, h, tau, left, factor);
    });
  });
}

template <int M, int N, class Team, class... Operands>
MANYMAT_FN void svd_full_padded(const Team& team, const Operands&... operands) {
  svd_padded<M, N>(team, operands...);
}
template <class Team, class... Operands>
MANYMAT_FN void svd_full_large(const Team& team, const Operands&... operands) {
  svd_large(team, operands...);
}

}  // namespace manymat
