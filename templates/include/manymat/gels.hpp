// Least-squares and minimum-norm solutions for a matrix of full rank. The whole team or crew calls
// these; one thread writes `info`. B becomes NaN if R's diagonal holds a zero or is not finite.
//
// A wide matrix is factored as its transpose, which is LAPACK's LQ. Then op(A), or its conjugate,
// is either Q R, for a least-squares problem, or R^H Q^H, for a minimum-norm one.
#pragma once

#include <manymat/core/diagnosis.hpp>
#include <manymat/core/scaling.hpp>
#include <manymat/orgqr.hpp>
#include <manymat/qr/blocked.hpp>
#include <manymat/triangular/substitution.hpp>

namespace manymat {

namespace detail {
// Takes B to the problem with Q R, and its solution back. As in LAPACK, an A or a B near the end of
// the range is scaled.
template <class T>
struct LeastSquaresCase : QCase {
  int equations, unknowns;
  Scaling<Real<T>> of_a, of_b;

  // scaling(m, n, matrix) finds one for the first m x n entries.
  template <class A, class B, class Find>
  MANYMAT_FN LeastSquaresCase(char trans, const A& a, const B& b, Find scaling)
      : QCase(a.rows < a.columns, trans),
        equations(trans == 'N' ? a.rows : a.columns),
        unknowns(trans == 'N' ? a.columns : a.rows),
        of_a(scaling(a.rows, a.columns, a)),
        of_b(scaling(equations, b.columns, b)) {}

  MANYMAT_FN T before(int i, T x) const {
    return i < equations ? of_b(conjugate_if(conjugated, x)) : T{};
  }
  MANYMAT_FN T after(int i, T x) const {
    const Scaling<Real<T>> back = {(i < unknowns ? of_a.exponent : Bits<T>{}) - of_b.exponent};
    return back(conjugate_if(conjugated, x));
  }
};

template <class Team, class Matrix>
MANYMAT_FN auto scaling_if_extreme(const Team& team, int m, int n, const Matrix& a) {
  using T = typename Matrix::Value;
  return Scaling<Real<T>>::if_extreme(peak_of<T>(team, m, n, a));
}
}  // namespace detail

template <int M, int N, class Team, class A, class B, class Info>
MANYMAT_FN void gels_padded(const Team& team, char trans, const A& a, const B& b,
                            const Info& info) {
  using T = typename A::Value;
  constexpr int longer = max_of(M, N), shorter = min_of(M, N);
  const detail::LeastSquaresCase<T> kind(trans, a, b, [&](int m, int n, const auto& x) {
    return detail::scaling_if_extreme(team, m, n, x);
  });
  const auto h = upright(a);
  auto&& tau = scratch_taus<T, shorter>(team);
  PaddedMatrix<T, longer, shorter, Team> panel(h.rows, h.columns,
                                               [&](int i, int j) { return kind.of_a(T(h(i, j))); });
  factor_qr(panel, tau);
  panel.store([&](int i, int j, T x) { h(i, j) = x; });
  team.sync();

  const auto diagnosis = diagnose_diagonal(team, h);
  transform_sides<T, longer, few_sides<Team>>(
      team, b.rows, b.columns, [&](int i, int j) { return kind.before(i, b(i, j)); },
      [&](auto& x) {
        const int order = platform::afresh(h.columns);  // or R's addresses would fill the registers
        if (kind.adjoint) solve_upper<shorter, true>(h, order, x);
        apply_stored_q(x, h, tau, order, !kind.adjoint);
        if (!kind.adjoint) solve_upper<shorter, false>(h, order, x);
      },
      [&](int i, int j, T x) {
        b(i, j) = select(diagnosis.unusable(), not_a_number<T>(), kind.after(i, x));
      });
  if (team.leads()) *info = diagnosis.info;
}

template <class Team, class T, class Info, class Tau>
MANYMAT_FN void gels_blocked(Crew<Team>& crew, char trans, const View<T>& a, const View<T>& b,
                             const Info& info, const Tau& tau, const View<T>& vt,
                             const View<T>& gram, const View<T>& w) {
  const detail::LeastSquaresCase<T> kind(trans, a, b, [&](int m, int n, const View<T>& x) {
    return crew.agree([&] { return detail::scaling_if_extreme(crew.team, m, n, x); });
  });
  if (kind.of_a.exponent) transform(crew, a, a, [&](int, int, T x) { return kind.of_a(x); });
  const View<T> h = upright(a);
  const BlockReflector q(crew, vt, gram, w);
  q.template factor<false>(h, tau.column(0));  // the solves need the rest of the shared memory

  const auto diagnosis = crew.agree([&] { return diagnose_diagonal(crew.team, h); });
  transform(crew, b, b, [&](int i, int, T x) {
    return diagnosis.unusable() ? not_a_number<T>() : kind.before(i, x);
  });
  report(crew, info, diagnosis.info);
  if (diagnosis.unusable()) return;

  q.solve(h, tau.column(0), kind.adjoint, b);
  transform(crew, b, b, [&](int i, int, T x) { return kind.after(i, x); });
}

}  // namespace manymat
