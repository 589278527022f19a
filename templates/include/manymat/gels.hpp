// Least-squares and minimum-norm solutions for a matrix of full rank. The whole team or crew calls
// these; one thread writes `info`. B becomes NaN if R's diagonal holds a zero or is not finite.
//
// A wide matrix is factored as its transpose, which is LAPACK's LQ. Then op(A), or its conjugate,
// is either Q R, for a least-squares problem, or R^H Q^H, for a minimum-norm one.
#pragma once

#include <manymat/core/diagnosis.hpp>
#include <manymat/geqrf.hpp>
#include <manymat/orgqr.hpp>
#include <manymat/small/panel_solve.hpp>

namespace manymat {

template <int M, int N, class Team, class A, class B, class Info>
MANYMAT_FN void gels_padded(const Team& team, char trans, const A& a, const B& b,
                            const Info& info) {
  using T = typename A::Value;
  constexpr int longer = max_of(M, N), shorter = min_of(M, N);
  const QCase kind(a.rows < a.columns, trans);
  const auto h = upright(a);
  const int order = h.columns, given = kind.adjoint ? order : h.rows;
  auto& tau = scratch_taus<T, shorter>(team);
  Panel<T, longer, shorter, Team> panel(h);
  factor_qr(panel, tau);
  panel.store([&](int i, int j, T x) { h(i, j) = x; });
  team.sync();

  const auto diagnosis = diagnose_diagonal(team, h);
  transform_sides<T, longer>(
      team, b.rows, b.columns,
      [&](int i, int j) { return i < given ? conjugate_if(kind.conjugated, T(b(i, j))) : T{}; },
      [&](auto& x) {
        if (kind.adjoint) solve_upper(x, order, h, true);
        apply_q(x, h, tau, order, !kind.adjoint);
        if (!kind.adjoint) solve_upper(x, order, h, false);
      },
      [&](int i, int j, T x) {
        b(i, j) = select(diagnosis.unusable(), not_a_number<T>(), conjugate_if(kind.conjugated, x));
      });
  if (team.leads()) *info = diagnosis.info;
}

template <class Team, class T, class Info, class Tau>
MANYMAT_FN void gels_blocked(Crew<Team>& crew, char trans, const View<T>& a, const View<T>& b,
                             const Info& info, const Tau& tau, const View<T>& vt,
                             const View<T>& gram, const View<T>& w) {
  const QCase kind(a.rows < a.columns, trans);
  const View<T> h = upright(a);
  const int order = h.columns, given = kind.adjoint ? order : h.rows;
  const BlockReflector q(crew, vt, gram, w);
  q.factor(h, tau.column(0));

  const auto diagnosis = crew.agree([&] { return diagnose_diagonal(crew.team, h); });
  transform(crew, b, b, [&](int i, int, T x) {
    return diagnosis.unusable() ? not_a_number<T>()
           : i < given          ? conjugate_if(kind.conjugated, x)
                                : T{};
  });
  report(crew, info, diagnosis.info);
  if (diagnosis.unusable()) return;

  const TriangleCase r('L', 'U', kind.adjoint ? 'C' : 'N', 'N');
  MANYMAT_ROLLED
  for (int pass = 0; pass < 2; pass++) {
    if (pass == kind.adjoint)
      q.apply(h.read_only(), tau.column(0).read_only(), !kind.adjoint, b);
    else
      solve_lower(crew, r.triangle(h.block(0, 0, order, order)).dynamic(),
                  r.rows_of(b.block(0, 0, order, b.columns)));
  }
  conjugate_if(kind.conjugated, crew, b);
}

}  // namespace manymat
