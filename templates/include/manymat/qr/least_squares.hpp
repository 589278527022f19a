// The pseudo-inverse and least-squares solutions by QR, for a matrix whose rank is beyond doubt.
// These return whether it is. If not, they have written nothing of use.
#pragma once

#include <manymat/matrix/outputs.hpp>
#include <manymat/qr/full_rank.hpp>
#include <manymat/svd/jacobi.hpp>

namespace manymat {

// In both, M x N bounds the shape of A or of its transpose, whichever is upright.
template <int M, int N, class Team, class T, class A, class Out, class Info>
MANYMAT_FN Mask<T> pinv_by_qr(const Team& team, T rcond, const A& a, const Out& out,
                              const Info& info) {
  const auto tall = upright(a);
  const TallQr<T, M, N, Team> qr(tall);
  auto y = qr.template inverse_adjoint<M>(tall.rows);
  const Mask<T> is_done = qr.has_full_rank(y, absolute(real_part(rcond)), a.rows < a.columns);
  if (!team.in_wave(is_done)) return is_done;

  qr.multiply_by_q(y);
  const auto wide = if_wide(a, out.transposed(), out);
  y.store([&](int i, int j, T x) { wide(j, i) = conjugate(x); });
  if (team.leads()) *info = Index<T>{};
  return is_done;
}

// s may be Discarded. Unless A MAY_BE_WIDE, it is left to the caller if it is.
template <int M, int N, bool MAY_BE_WIDE, class Team, class T, class A, class B, class X,
          class Residuals, class Rank, class S, class Info>
MANYMAT_FN Mask<T> lstsq_by_qr(const Team& team, T rcond, const A& a, const B& b, const X& x,
                               const Residuals& residuals, const Rank& rank, const S& s,
                               const Info& info) {
  using Columns = ColumnsInRegisters<T, N, N, JacobiTeam<Team, N>, false>;
  if (!MAY_BE_WIDE && a.rows < a.columns) return Mask<T>{};
  const bool is_wide = MAY_BE_WIDE && a.rows < a.columns;
  const auto tall = [&] {
    if constexpr (MAY_BE_WIDE)
      return upright(a);
    else
      return a;
  }();
  const int m = tall.rows, n = tall.columns;
  const TallQr<T, M, N, Team> qr(tall);
  // Smaller singular values would need more sweeps than those below.
  const Real<T> cutoff = larger(absolute(real_part(rcond)), 8 * JacobiSvd<Columns>::resolution());
  Mask<T> is_done = qr.has_full_rank(qr.template inverse_adjoint<N>(n), cutoff, is_wide);
  if (!team.in_wave(is_done)) return is_done;

  // With A^T = Q R, the solution of least norm is conj(Q inv(R^H) conj(B)).
  const auto read = [&](int i, int j) {
    return !is_wide || i < n ? conjugate_if(is_wide, T(b(i, j))) : T{};
  };
  is_done = is_done & qr.each_safe_sides(m, b.columns, read, [&](auto& y, int left) {
    decltype(qr.project(y)) squares{};
    if (is_wide) {
      qr.template solve_with_r<true>(y);
      qr.multiply_by_q(y);
    } else {
      squares = qr.project(y);
      qr.template solve_with_r<false>(y);
    }
    y.store([&](int i, int j, T value) {
      if (is_wide || (i < N && i < n)) x(i, left + j) = conjugate_if(is_wide, value);
    });
    y.each_column(0, [&](int c) {
      if (team.lane() == 0 && y.holds(0, c)) residuals[left + y.number(c)] = squares[c];
    });
  });
  if constexpr (!is_same<S, Discarded>) {
    Columns columns(n, n);
    const JacobiSvd svd(columns, qr.r, NoCutoff{});
    svd.write_values(s);
    is_done = is_done & svd.is_usable;
  }
  if (team.leads()) {
    *rank = index<T>(n);
    *info = Index<T>{};
  }
  return is_done;
}

}  // namespace manymat
