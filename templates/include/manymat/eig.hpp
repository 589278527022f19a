// Eigenvalues and right eigenvectors of a general matrix. The whole team calls these, and one
// thread writes `info`. Results are NaN if the matrix is not finite,
// or if `info` says that the iteration ran out.
//   *_padded   any order up to N, in shared memory
//   *_large    any order up to largest_general, in workspace
#pragma once

#include <manymat/general/problem.hpp>
#include <manymat/matrix/outputs.hpp>

namespace manymat {

// A few vectors of this length are in shared memory. The specs' limit must be the same.
constexpr int largest_general = 512;

namespace detail {
template <int N, bool WITH_VECTORS, class Team, class A, class W, class V, class Info>
MANYMAT_FN void eig_on_chip(const Team& team, const A& a, const W& w, const V& v,
                            const Info& info) {
  using T = typename A::Value;
  // A team's columns are an odd distance apart, which spreads rows and columns over the banks.
  constexpr int stride = N | (Team::size > 1);
  struct Cells : Array<T, (1 + WITH_VECTORS) * N * stride> {};
  const View<T> h = {team.template spread_scratch<Cells>().items, a.rows, a.rows, 1, stride};
  const View<T> z = h.block(0, WITH_VECTORS * N, a.rows, a.rows);
  GeneralProblem<N, Team, T, WITH_VECTORS>(h, z).solve(a, w, v, info);
}
}  // namespace detail

template <int N, class Team, class A, class W, class V, class Info>
MANYMAT_FN void eig_padded(const Team& team, const A& a, const W& w, const V& v, const Info& info) {
  detail::eig_on_chip<N, true>(team, a, w, v, info);
}
template <class Team, class A, class W, class V, class Info, class T>
MANYMAT_FN void eig_large(const Team&, const A& a, const W& w, const V& v, const Info& info,
                          const View<T>& ht, const View<T>& zt) {
  GeneralProblem<largest_general, Team, T, true>(ht.transposed(), zt.transposed())
      .solve(a, w, v, info);
}

template <int N, class Team, class A, class W, class Info>
MANYMAT_FN void eigvals_padded(const Team& team, const A& a, const W& w, const Info& info) {
  detail::eig_on_chip<N, false>(team, a, w, Discarded{}, info);
}
template <class Team, class A, class W, class Info, class T>
MANYMAT_FN void eigvals_large(const Team&, const A& a, const W& w, const Info& info,
                              const View<T>& ht) {
  GeneralProblem<largest_general, Team, T, false>(ht.transposed(), ht)
      .solve(a, w, Discarded{}, info);
}

}  // namespace manymat
