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
// Writes the results, and calls complete(left) on the longer of the singular vectors.
//
// Where a singular value is negligible its vector is noise or zero, and a full U has columns with
// no value at all. So `complete` replaces the vectors with the Q of their QR factorization, which
// is orthonormal whatever they were, and gives back the signs that R's diagonal took.
template <class Svd, class A, class U, class S, class Vh, class Info, class Complete>
MANYMAT_FN void write_decomposition(const Svd& svd, const A& a, const U& u, const S& s,
                                    const Vh& vh, const Info& info, Complete complete) {
  const typename Svd::Team team;
  // From A^T = U S V^H follows A = conj(V) S U^T.
  const auto left = if_wide(a, vh.transposed(), u);
  svd.write_left(left);
  svd.write_right(if_wide(a, u, vh.transposed()));
  svd.write_values(s);
  if (team.leads()) *info = svd.info;
  team.sync();
  complete(left);
}
}  // namespace detail

// u and vh are the thin factors, or the square ones.
template <int M, int N, class Team, class A, class U, class S, class Vh, class Info>
MANYMAT_FN void svd_padded(const Team& team, const A& a, const U& u, const S& s, const Vh& vh,
                           const Info& info) {
  using T = typename A::Value;
  constexpr int longer = max_of(M, N), shorter = min_of(M, N);
  decompose_in_registers<M, N, true>(team, a, [&](const auto& svd) {
    detail::write_decomposition(svd, a, u, s, vh, info, [&](const auto& left) {
      auto&& tau = scratch_taus<T, shorter>(team);
      PaddedMatrix<T, longer, shorter, Team> h(left.rows, s.rows, left);
      factor_qr(h, tau);
      write_whole_q<true>(h, tau, left,
                          [&](T x) { return select(svd.is_usable, x, not_a_number<T>()); });
    });
  });
}
template <class Team, class A, class U, class S, class Vh, class Info, class T>
MANYMAT_FN void svd_large(const Team& team, const A& a, const U& u, const S& s, const Vh& vh,
                          const Info& info, const View<T>& wt, const View<T>& vt) {
  decompose_in_memory<true>(team, a, wt, vt, [&](const auto& svd) {
    detail::write_decomposition(svd, a, u, s, vh, info, [&](const View<T>& left) {
      const View<T> h = left.block(0, 0, left.rows, s.rows), tau = vt.column(0);
      factor_by_reflections(team, h, tau);
      // The first reflector spreads a NaN over its whole column.
      form_q_by_reflections(team, h, tau, left, [&](int j) {
        const Real<T> one = 1, sign = j < s.rows ? times_sign(one, real_part(left(j, j))) : one;
        return select(svd.is_usable, from_real<T>(sign), not_a_number<T>());
      });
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
