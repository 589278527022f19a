// The pseudo-inverse and least-squares solutions by QR, for a matrix whose rank is beyond doubt.
// These return whether it is. If not, they have written nothing of use.
#pragma once

#include <manymat/matrix/outputs.hpp>
#include <manymat/qr/full_rank.hpp>
#include <manymat/qr/streamed.hpp>
#include <manymat/svd/jacobi.hpp>

namespace manymat {

namespace detail {
// What follows a fit of full rank, with up to N columns. s may be Discarded.
template <class T, int N, class Team>
struct FullRank {
  using Columns = ColumnsInRegisters<T, N, N, JacobiTeam<Team, N>, false>;

  // Smaller singular values would need more sweeps than those of finish().
  static MANYMAT_FN Real<T> cutoff(T rcond) {
    return larger(absolute(real_part(rcond)), 8 * JacobiSvd<Columns>::resolution());
  }

  // Returns whether it has found the singular values.
  template <class Upper, class Rank, class S, class Info>
  static MANYMAT_FN Mask<T> finish(const Upper& r, const Rank& rank, const S& s, const Info& info) {
    if (Team{}.leads()) {
      *rank = index<T>(r.columns);
      *info = Index<T>{};
    }
    if constexpr (is_same<S, Discarded>) {
      return !Mask<T>{};
    } else {
      Columns columns(r.columns, r.columns);
      const JacobiSvd svd(columns, r, NoCutoff{});
      svd.write_values(s);
      return svd.is_usable;
    }
  }
};
}  // namespace detail

// In this and the next, M x N bounds the shape of A or of its transpose, whichever is upright.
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
  using Fit = detail::FullRank<T, N, Team>;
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
  Mask<T> is_done =
      qr.has_full_rank(qr.template inverse_adjoint<N>(n), Fit::cutoff(rcond), is_wide);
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
  return is_done & Fit::finish(qr.r, rank, s, info);
}

// For up to M rows. A wide A is left to the caller, and each right-hand side takes a pass over A.
template <class T, int M, int N, class Team>
using FitInBlocks = StreamedFit<T, min_of(ceil_div(M, 4) * 4, sizeof(T) == 16 ? 16 : 32), N, Team>;
template <int M, int N, class Team, class T, class A, class B, class X, class Residuals, class Rank,
          class S, class Info>
MANYMAT_FN bool lstsq_by_streaming(const Team& team,
                                   typename FitInBlocks<T, M, N, Team>::Room& room, T rcond,
                                   const A& a, const B& b, const X& x, const Residuals& residuals,
                                   const Rank& rank, const S& s, const Info& info) {
  using Fit = detail::FullRank<T, N, Team>;
  if (a.rows < a.columns || a.columns == 0 || b.columns == 0) return false;
  bool is_done = true;
  MANYMAT_ROLLED
  for (int k = 0; k < b.columns; k++) {
    const FitInBlocks<T, M, N, Team> fit(room, a.block(0, 0, a.rows, a.columns), b.column(k));
    is_done &= fit.solve(Fit::cutoff(rcond), x.column(k), residuals[k]);
  }
  if (!team.in_wave(is_done)) return false;
  const typename FitInBlocks<T, M, N, Team>::Upper r = {a.columns, room};
  return is_done & Fit::finish(r, rank, s, info);
}

}  // namespace manymat
