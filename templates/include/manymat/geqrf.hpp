// QR factorization by Householder's reflectors. The whole team or crew calls these.
//   *_padded   any shape up to M x N, in registers
//   *_blocked  any shape; BlockReflector describes the workspace
#pragma once

#include <manymat/qr/blocked.hpp>
#include <manymat/qr/registers.hpp>

namespace manymat {

// ---- LAPACK's storage: R, and the reflectors below it. h may be a.

template <int M, int N, class Team, class A, class H, class Tau>
MANYMAT_FN void qr_raw_padded(const Team&, const A& a, const H& h, const Tau& tau) {
  using T = typename A::Value;
  PaddedMatrix<T, M, N, Team> panel(a);
  factor_qr(panel, tau);
  panel.store_in(h);
}
template <class Team, class A, class T>
MANYMAT_FN void qr_raw_blocked(Crew<Team>& crew, const A& a, const View<T>& h,
                               const View<T, DYNAMIC, 1>& tau, const View<T>& vt,
                               const View<T>& gram, const View<T>& w) {
  copy(crew, a, h);
  BlockReflector(crew, vt, gram, w).factor(h, tau.column(0));
}

template <int M, int N, class Team, class A, class Tau>
MANYMAT_FN void geqrf_padded(const Team& team, const A& a, const Tau& tau) {
  qr_raw_padded<M, N>(team, a, a, tau);
}
template <class Team, class T, class Tau>
MANYMAT_FN void geqrf_blocked(Crew<Team>& crew, const View<T>& a, const Tau& tau, const View<T>& vt,
                              const View<T>& gram, const View<T>& w) {
  BlockReflector(crew, vt, gram, w).factor(a, tau.column(0));
}

// ---- NumPy's modes: as many columns of Q, and rows of R, as the outputs have.

namespace detail {
template <class Team, class T>
MANYMAT_FN void copy_upper(Crew<Team>& crew, const View<T>& from, const View<T>& r) {
  transform(crew, from, r, [](int i, int j, T x) { return i <= j ? x : T{}; });
}
template <class H, class R>
MANYMAT_FN void store_upper(const H& h, const R& r) {
  using T = typename H::Value;
  h.store([&](int i, int j, T x) {
    if (i < r.rows) r(i, j) = select(i <= j, x, T{});
  });
}
}  // namespace detail

template <int M, int N, class Team, class A, class R>
MANYMAT_FN void qr_r_padded(const Team& team, const A& a, const R& r) {
  using T = typename A::Value;
  auto&& tau = scratch_taus<T, min_of(M, N)>(team);
  PaddedMatrix<T, M, N, Team> h(a);
  factor_qr(h, tau);
  detail::store_upper(h, r);
}
template <class Team, class A, class T, class Tau>
MANYMAT_FN void qr_r_blocked(Crew<Team>& crew, const A& a, const View<T>& r, const View<T>& h,
                             const Tau& tau, const View<T>& vt, const View<T>& gram,
                             const View<T>& w) {
  qr_raw_blocked(crew, a, h, tau, vt, gram, w);
  detail::copy_upper(crew, h, r);
}

// Q takes the place of the reflectors, in the same registers.
template <int M, int N, class Team, class A, class Q, class R>
MANYMAT_FN void qr_reduced_padded(const Team& team, const A& a, const Q& q, const R& r) {
  using T = typename A::Value;
  auto&& tau = scratch_taus<T, min_of(M, N)>(team);
  PaddedMatrix<T, M, N, Team> h(a);
  factor_qr(h, tau);
  detail::store_upper(h, r);
  h.column_count = q.columns;
  form_q(h, tau, min_of(a.rows, a.columns));
  h.store_in(q);
}
template <class Team, class A, class T, class Tau>
MANYMAT_FN void qr_reduced_blocked(Crew<Team>& crew, const A& a, const View<T>& q, const View<T>& r,
                                   const Tau& tau, const View<T>& vt, const View<T>& gram,
                                   const View<T>& w) {
  const int m = a.rows, n = a.columns;
  const View<T> h = m < n ? r : q.block(0, 0, m, n);
  qr_raw_blocked(crew, a, h, tau, vt, gram, w);
  if (m < n) copy(crew, h, q);
  detail::copy_upper(crew, h, r);
  BlockReflector(crew, vt, gram, w).form(q, tau.column(0).read_only());
}

template <int M, int N, class Team, class A, class Q, class R>
MANYMAT_FN void qr_complete_padded(const Team& team, const A& a, const Q& q, const R& r) {
  using T = typename A::Value;
  if constexpr (M <= N) {
    qr_reduced_padded<M, N>(team, a, q, r);
  } else {
    auto&& tau = scratch_taus<T, N>(team);
    PaddedMatrix<T, M, N, Team> h(a);
    factor_qr(h, tau);
    detail::store_upper(h, r);
    h.column_count = min_of(a.rows, a.columns);
    write_whole_q<false>(h, tau, q, [](T x) { return x; });
  }
}
template <class Team, class... Operands>
MANYMAT_FN void qr_complete_blocked(Crew<Team>& crew, const Operands&... operands) {
  qr_reduced_blocked(crew, operands...);
}

}  // namespace manymat
