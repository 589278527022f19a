// Eigenvalues, in increasing order, and eigenvectors of a Hermitian matrix: tridiagonal reduction,
// and then the implicit QR iteration. The whole team calls these; one thread writes `info`. v may
// be a. Results are NaN if the matrix is not finite, or if `info` says that the iteration ran out.
//   *_small    a fixed order, in one thread's registers. The least orders take Jacobi's method
//   *_padded   any order up to N, in registers
//   *_large    any order up to largest_hermitian, in workspace, by one team
//   *_blocked  the same by a crew, with divide and conquer in place of the iteration
#pragma once

#include <manymat/eigen/blocked.hpp>
#include <manymat/eigen/jacobi.hpp>
#include <manymat/eigen/memory.hpp>
#include <manymat/eigen/registers.hpp>

namespace manymat {

namespace detail {
template <class T, int N, bool MAY_HAVE_VECTORS, class Team, class A>
MANYMAT_FN auto hermitian_on_chip(const Team&, char uplo, const A& a, bool has_vectors) {
  if constexpr (Team::size == 1 && A::fixed_rows != DYNAMIC && N <= 6)
    return SmallHermitian<T, N, MAY_HAVE_VECTORS>(uplo, a);
  else
    return HermitianInRegisters<T, N, Team, MAY_HAVE_VECTORS>(uplo, a, has_vectors);
}

template <int N, class Team, class A, class W, class V, class Info>
MANYMAT_FN void eigh_on_chip(const Team& team, char uplo, const A& a, const W& w, const V& v,
                             const Info& info, bool has_vectors) {
  const auto problem = hermitian_on_chip<typename A::Value, N, true>(team, uplo, a, has_vectors);
  problem.write_values(w);
  if (has_vectors) problem.write_vectors(v);
  if (team.leads()) *info = problem.info;
}
}  // namespace detail

template <int N, class Team, class A, class W, class Info>
MANYMAT_FN void eigvalsh_padded(const Team& team, char uplo, const A& a, const W& w,
                                const Info& info) {
  const auto problem = detail::hermitian_on_chip<typename A::Value, N, false>(team, uplo, a, false);
  problem.write_values(w);
  if (team.leads()) *info = problem.info;
}
template <class Team, class A, class W, class Info>
MANYMAT_FN void eigvalsh_small(const Team& team, char uplo, const A& a, const W& w,
                               const Info& info) {
  eigvalsh_padded<A::fixed_rows>(team, uplo, a, w, info);
}
template <class Team, class A, class W, class Info, class T, class Spare>
MANYMAT_LARGE void eigvalsh_large(const Team&, char uplo, const A& a, const W& w, const Info& info,
                                  const View<T>& zt, const Spare& spare) {
  HermitianInMemory<Team, T>(uplo, a, zt, spare.data).find_values(w, info);
}
template <class Team, class A, class W, class Info, class T, class Lines, class Reals>
MANYMAT_FN void eigvalsh_blocked(Crew<Team>& crew, char uplo, const A& a, const W& w,
                                 const Info& info, const View<T>& zt, const Lines& lines,
                                 const Reals& reals) {
  conquer_hermitian(crew, uplo, a, w, info, zt, lines, reals.data, {}, {});
}

template <int N, class Team, class A, class W, class V, class Info>
MANYMAT_FN void eigh_padded(const Team& team, char uplo, const A& a, const W& w, const V& v,
                            const Info& info) {
  detail::eigh_on_chip<N>(team, uplo, a, w, v, info, true);
}
template <class Team, class A, class W, class V, class Info>
MANYMAT_FN void eigh_small(const Team& team, char uplo, const A& a, const W& w, const V& v,
                           const Info& info) {
  eigh_padded<A::fixed_rows>(team, uplo, a, w, v, info);
}
template <class Team, class A, class W, class V, class Info, class T, class Spare>
MANYMAT_LARGE void eigh_large(const Team&, char uplo, const A& a, const W& w, const V& v,
                              const Info& info, const View<T>& zt, const Spare& spare) {
  HermitianInMemory<Team, T>(uplo, a, zt, spare.data).find_vectors(w, v, info);
}
template <class Team, class A, class W, class Info, class T, class Lines, class Reals,
          class... Others>
MANYMAT_FN void eigh_blocked(Crew<Team>& crew, char uplo, const A& a, const W& w, const View<T>& v,
                             const Info& info, const View<T>& zt, const Lines& lines,
                             const Reals& reals, const View<T>& parts, const Others&... others) {
  conquer_hermitian(crew, uplo, a, w, info, zt, lines, reals.data, {v, parts}, others...);
}

// ---- LAPACK's conventions: if `evect` is 'V', the vectors overwrite a.

template <int N, class Team, class A, class W, class Info>
MANYMAT_FN void syev_padded(const Team& team, char evect, char uplo, const A& a, const W& w,
                            const Info& info) {
  detail::eigh_on_chip<N>(team, uplo, a, w, a, info, evect == 'V');
}
template <class Team, class A, class W, class Info>
MANYMAT_FN void syev_small(const Team& team, char evect, char uplo, const A& a, const W& w,
                           const Info& info) {
  syev_padded<A::fixed_rows>(team, evect, uplo, a, w, info);
}
template <class Team, class A, class W, class Info, class T, class Spare>
MANYMAT_LARGE void syev_large(const Team&, char evect, char uplo, const A& a, const W& w,
                              const Info& info, const View<T>& zt, const Spare& spare) {
  HermitianInMemory<Team, T> problem(uplo, a, zt, spare.data);
  if (evect == 'V')
    problem.find_vectors(w, a, info);
  else
    problem.find_values(w, info);
}
template <class Team, class T, class W, class... Others>
MANYMAT_FN void syev_blocked(Crew<Team>& crew, char evect, char uplo, const View<T>& a, const W& w,
                             const Others&... others) {
  eigh_blocked(crew, uplo, a, w, a.block(0, 0, evect == 'V' ? a.rows : 0, a.columns), others...);
}

}  // namespace manymat
