// The singular value decomposition A = U S Vh, with the values in decreasing order. The whole team
// calls these; one thread writes `info`. Results are NaN if A is not finite or `info` is not 0.
//   *_padded   any shape up to M x N, in registers, by Jacobi's method
//   *_large    min(m, n) up to most_singular_values, in workspace, through a bidiagonal matrix
//   *_blocked  the same by a crew, with divide and conquer in place of the QR iteration
#pragma once

#include <manymat/qr/registers.hpp>
#include <manymat/svd/bidiagonal.hpp>
#include <manymat/svd/blocked.hpp>
#include <manymat/svd/jacobi.hpp>

namespace manymat {

template <int M, int N, class Team, class A, class S, class Info>
MANYMAT_FN void svdvals_padded(const Team& team, const A& a, const S& s, const Info& info) {
  decompose_in_registers<M, N, false>(team, a, [&](const auto& svd) {
    svd.write_values(s);
    if (team.leads()) *info = svd.info;
  });
}
template <class Team, class A, class S, class Info, class T, class Spare>
MANYMAT_LARGE void svdvals_large(const Team& team, const A& a, const S& s, const Info& info,
                                 const View<T>& wt, const Spare& spare) {
  ColumnsInMemory<T, most_singular_values, Team, false> columns(wt, wt);
  const BidiagonalSvd svd(columns, upright(a), spare.data, false, false);
  svd.write_values(s);
  if (team.leads()) *info = svd.info;
}
template <class Team, class A, class S, class Info, class T, class Lines, class Reals>
MANYMAT_FN void svdvals_blocked(Crew<Team>& crew, const A& a, const S& s, const Info& info,
                                const View<T>& wt, const Lines& lines, const Reals& reals) {
  conquer_singular(crew, upright(a), wt, lines, reals.data, {}, {}, {}, {}).write(crew, s, info);
}

namespace detail {
// From A^T = U S V^H follows A = conj(V) S U^T. A factor that is not wanted has no rows.
template <class Svd, class A, class U, class S, class Vh, class Info>
MANYMAT_FN void write_decomposition(const Svd& svd, const A& a, const U& u, const S& s,
                                    const Vh& vh, const Info& info) {
  const auto left = if_wide(a, vh.transposed(), u);
  const auto right = if_wide(a, u, vh.transposed());
  if (left.rows) svd.write_left(left);
  if (right.rows) svd.write_right(right);
  svd.write_values(s);
  if (typename Svd::Team{}.leads()) *info = svd.info;
}

// Where a singular value is negligible, Jacobi's method leaves noise or zero as its vector, and a
// full U has columns with no value at all. So the vectors give way to the Q of their QR
// factorization, which is orthonormal whatever they were, with the signs that R's diagonal took.
template <int M, int N, class Team, class A, class U, class S, class Vh, class Info>
MANYMAT_FN void svd_turning_v(const Team& team, const A& a, const U& u, const S& s, const Vh& vh,
                              const Info& info) {
  using T = typename A::Value;
  constexpr int longer = max_of(M, N), shorter = min_of(M, N);
  decompose_in_registers<M, N, true>(team, a, [&](const auto& svd) {
    detail::write_decomposition(svd, a, u, s, vh, info);
    const auto left = if_wide(a, vh.transposed(), u);
    if (!left.rows) return;
    team.sync();
    auto&& tau = scratch_taus<T, shorter>(team);
    PaddedMatrix<T, longer, shorter, Team> h(left.rows, s.rows, left);
    factor_qr(h, tau);
    write_whole_q<true>(h, tau, left,
                        [&](T x) { return select(svd.is_usable, x, not_a_number<T>()); });
  });
}

// The same with half the rotations. V is the Q of A^H U, whose columns are in decreasing order, and
// orthogonal but for the rounding of the first. That needs both factors, and A as it was.
template <int N, class Team, class A, class U, class S, class Vh, class Info>
MANYMAT_FN void svd_deriving_v(const Team& team, const A& a, const U& u, const S& s, const Vh& vh,
                               const Info& info) {
  using T = typename A::Value;
  const auto tall = upright(a);
  const auto left = if_wide(a, vh.transposed(), u), right = if_wide(a, u, vh.transposed());
  Mask<T> is_usable;
  decompose_in_registers<N, N, false>(team, a, [&](const auto& svd) {
    svd.write_left(left);
    svd.write_values(s);
    if (team.leads()) *info = svd.info;
    is_usable = svd.is_usable;
  });
  auto&& tau = scratch_taus<T, N>(team);
  MANYMAT_COMPACT
  for (int is_right = 0; is_right < 2; is_right++) {
    team.sync();
    PaddedMatrix<T, N, N, Team> h(is_right ? s.rows : left.rows, s.rows,
                                  [&](int i, int j) { return is_right ? T{} : T(left(i, j)); });
    MANYMAT_ROLLED
    for (int k = 0; k < is_right * tall.rows; k++) {
      typename decltype(h)::Column row;
      h.rows.each(0,
                  [&](int r) { row[r] = h.rows.exists(r) ? T(tall(k, h.rows.number(r))) : T{}; });
      h.each_column(0, [&](int c) {
        const T weight = h.number(c) < s.rows ? conjugate(T(left(k, h.number(c)))) : T{};
        h.rows.each(
            0, [&](int r) { h.columns[c][r] = plus_product(h.columns[c][r], row[r], weight); });
      });
    }
    factor_qr(h, tau);
    write_whole_q<true>(h, tau, select(is_right, right, left),
                        [&](T x) { return select(is_usable, x, not_a_number<T>()); });
  }
}
}  // namespace detail

// u and vh are the thin factors, or the square ones.
template <int M, int N, class Team, class A, class... Results>
MANYMAT_FN void svd_padded(const Team& team, const A& a, const Results&... results) {
  if constexpr (M == N && N > 24 && A::fixed_rows == DYNAMIC)
    detail::svd_deriving_v<N>(team, a, results...);
  else
    detail::svd_turning_v<M, N>(team, a, results...);
}
template <class Team, class A, class U, class S, class Vh, class Info, class T, class Spare>
MANYMAT_LARGE void svd_large(const Team& team, const A& a, const U& u, const S& s, const Vh& vh,
                             const Info& info, const View<T>& wt, const View<T>& vt,
                             const Spare& spare) {
  const View<T> left = if_wide(a, vh.transposed(), u), right = if_wide(a, u, vh.transposed());
  const int thin = min_of(s.rows, left.columns);
  const View<T> beyond = left.block(0, thin, left.rows, left.columns - thin);
  ColumnsInMemory<T, most_singular_values, Team, true> columns(wt, vt);
  const BidiagonalSvd svd(columns, upright(a), spare.data, left.rows > 0, right.rows > 0, beyond);
  detail::write_decomposition(svd, a, u, s, vh, info);
  if (!svd.is_usable) fill(team, beyond, not_a_number<T>());
}
template <class Team, class A, class S, class Info, class T, class Lines, class Reals,
          class... Others>
MANYMAT_FN void svd_blocked(Crew<Team>& crew, const A& a, const View<T>& u, const S& s,
                            const View<T>& vh, const Info& info, const View<T>& wt,
                            const Lines& lines, const Reals& reals, const View<T>& left_parts,
                            const View<T>& right_parts, const Others&... others) {
  const View<T> left = if_wide(a, vh.transposed(), u), right = if_wide(a, u, vh.transposed());
  conquer_singular(crew, upright(a), wt, lines, reals.data, {left, left_parts},
                   {right, right_parts}, others...)
      .write(crew, s, info);
  if constexpr (Traits<T>::is_complex)
    transform(crew, right, right, [](int, int, T x) { return conjugate(x); });
}

template <int M, int N, class Team, class... Operands>
MANYMAT_FN void svd_full_padded(const Team& team, const Operands&... operands) {
  svd_padded<M, N>(team, operands...);
}
template <class Team, class... Operands>
MANYMAT_FN void svd_full_large(const Team& team, const Operands&... operands) {
  svd_large(team, operands...);
}
template <class Team, class... Operands>
MANYMAT_FN void svd_full_blocked(Crew<Team>& crew, const Operands&... operands) {
  svd_blocked(crew, operands...);
}

// ---- LAPACK's conventions: with 'O' a thin factor overwrites a, and with 'N' it is not found.

namespace detail {
template <class Factor>
MANYMAT_FN Factor place_of_factor(char svect, const Factor& own, Factor a, int rows, int columns) {
  a.rows = rows;
  a.columns = columns;
  return svect == 'O' ? a : own;
}
}  // namespace detail

template <int M, int N, class Team, class A, class S, class Info>
MANYMAT_FN void gesvd_padded(const Team& team, char left_svect, char right_svect, const A& a,
                             const S& s, const A& u, const A& vh, const Info& info) {
  detail::svd_turning_v<M, N>(team, a, detail::place_of_factor(left_svect, u, a, a.rows, s.rows), s,
                              detail::place_of_factor(right_svect, vh, a, s.rows, a.columns), info);
}
template <class Team, class A, class S, class... Others>
MANYMAT_FN void gesvd_large(const Team& team, char left_svect, char right_svect, const A& a,
                            const S& s, const A& u, const A& vh, const Others&... others) {
  svd_large(team, a, detail::place_of_factor(left_svect, u, a, a.rows, s.rows), s,
            detail::place_of_factor(right_svect, vh, a, s.rows, a.columns), others...);
}
template <class Team, class A, class S, class... Others>
MANYMAT_FN void gesvd_blocked(Crew<Team>& crew, char left_svect, char right_svect, const A& a,
                              const S& s, const A& u, const A& vh, const Others&... others) {
  svd_blocked(crew, a, detail::place_of_factor(left_svect, u, a, a.rows, s.rows), s,
              detail::place_of_factor(right_svect, vh, a, s.rows, a.columns), others...);
}

}  // namespace manymat
