// Forms the Q of geqrf's reflectors, or multiplies by it. The whole team or crew calls these.
//   *_padded   up to M rows, in registers
//   *_blocked  any shape; BlockReflector describes the workspace
#pragma once

#include <manymat/qr/blocked.hpp>
#include <manymat/qr/registers.hpp>

namespace manymat {

template <int M, int N, class Team, class A, class Tau>
MANYMAT_FN void orgqr_padded(const Team&, const A& a, const Tau& tau) {
  PaddedMatrix<typename A::Value, M, N, Team> q(a);
  form_q(q, tau, tau.rows);
  q.store_in(a);
}
template <class Team, class T, class Tau>
MANYMAT_FN void orgqr_blocked(Crew<Team>& crew, const View<T>& a, const Tau& tau, const View<T>& vt,
                              const View<T>& gram, const View<T>& w) {
  BlockReflector(crew, vt, gram, w).form(a, tau.column(0));
}

// From the right, c is the transpose of C, and C op(Q) is op(Q)^T c. Every case is then Q c or
// Q^H c, perhaps with c conjugated before and after.
struct QCase {
  bool adjoint, conjugated;
  MANYMAT_FN QCase(bool transposes, char trans)
      : adjoint((trans != 'N') != transposes), conjugated(adjoint != (trans == 'C')) {}
};

template <int M, class Team, class A, class Tau, class C>
MANYMAT_FN void ormqr_padded(const Team& team, char side, char trans, const A& a, const Tau& tau,
                             const C& c) {
  using T = typename A::Value;
  const QCase kind(side == 'R', trans);
  transform_sides<T, M, few_sides<Team>>(
      team, c.rows, c.columns,
      [&](int i, int j) { return conjugate_if(kind.conjugated, T(c(i, j))); },
      [&](auto& x) { apply_stored_q(x, a, tau, tau.rows, kind.adjoint); },
      [&](int i, int j, T x) { c(i, j) = conjugate_if(kind.conjugated, x); });
}
template <class Team, class A, class Tau, class T>
MANYMAT_FN void ormqr_blocked(Crew<Team>& crew, char side, char trans, const A& a, const Tau& tau,
                              const View<T>& c, const View<T>& vt, const View<T>& gram,
                              const View<T>& w) {
  const QCase kind(side == 'R', trans);
  const auto conjugate_c = [&] {
    if (Traits<T>::is_complex && kind.conjugated)
      transform(crew, c, c, [](int, int, T x) { return conjugate(x); });
  };
  conjugate_c();
  BlockReflector(crew, vt, gram, w)
      .apply(a.block(0, 0, a.rows, tau.rows), tau.column(0), kind.adjoint, c);
  conjugate_c();
}

}  // namespace manymat
