// Cholesky's factorization, A = L L^H or U^H U. The whole team or crew calls these; one thread
// writes `info`. U is the transpose of the L of A's transpose, so both take the same code.
//   *_padded   any order up to N, in registers
//   *_slabs    any order up to N, a few columns at a time
//   *_blocked  any order
#pragma once

#include <manymat/cholesky/blocked.hpp>
#include <manymat/cholesky/slabs.hpp>
#include <manymat/core/scaling.hpp>

namespace manymat {

namespace detail {
// body(is_upper). The smallest matrices share banks, unless constant strides allow wide accesses.
template <int N, class Body>
MANYMAT_FN auto with_triangle(char uplo, Body body) {
  if constexpr (platform::is_gpu && N <= 4)
    return uplo == 'U' ? body(true) : body(false);
  else
    return body(uplo == 'U');
}
}  // namespace detail

// ---- LAPACK's conventions: in place, and the other triangle is not touched.

// Returns `info` in every thread.
template <int N, class Team, class A>
MANYMAT_FN auto factor_in_place(const Team&, char uplo, const A& a) {
  using T = typename A::Value;
  return detail::with_triangle<N>(uplo, [&](bool is_upper) {
    const A lower = transposed_if(is_upper, a);
    const LowerFactor<N, Team, T> l(lower);
    l.store([&](int i, int j, T x) {
      if (j <= i) lower(i, j) = x;
    });
    return l.info;
  });
}

template <int N, class Team, class A, class Info>
MANYMAT_FN void potrf_padded(const Team& team, char uplo, const A& a, const Info& info) {
  const auto found = factor_in_place<N>(team, uplo, a);
  if (team.leads()) *info = found;
}
template <int N, class Team, class T, class Info>
MANYMAT_FN void potrf_slabs(const Team& team, char uplo, const View<T>& a, const Info& info) {
  const View<T> lower = transposed_if(uplo == 'U', a);
  const int found = SlabCholesky<T, N, Team>(lower, lower, false).info;
  if (team.leads()) *info = found;
}
template <class Team, class A, class Info>
MANYMAT_FN void potrf_blocked(Crew<Team>& crew, char uplo, const A& a, const Info& info) {
  report(crew, info, factor_lower_blocked(crew, transposed_if(uplo == 'U', a)));
}

// ---- NumPy's conventions: out of place, with zeros in the other triangle. A failed matrix gives
// NaN, and one that is not finite does so with an `info` of 0. A negligible pivot fails too.

namespace detail {
template <class Team, class A>
MANYMAT_FN auto is_finite_lower(const Team& team, const A& a) {
  using T = typename A::Value;
  return is_finite<T>(peak_of<T>(team, a.rows, a.rows, [&](int i, int j) {
    return i > j ? T(a(i, j)) : i == j ? from_real<T>(real_part(T(a(i, j)))) : T{};
  }));
}

// LAPACK's `info` for the factor l of `lower`, which may have replaced it.
template <class Team, class A, class T>
MANYMAT_FN int first_negligible_root(const Team& team, const A& lower, const View<T>& l) {
  const int n = l.rows;
  int from_end = 0;
  MANYMAT_ROLLED
  for (int k = team.rank(); k < n; k += Team::size) {
    const Real<T> root = real_part(l(k, k));
    Real<T> diagonal = lower.data == l.data ? 0 : real_part(lower(k, k));
    MANYMAT_ROLLED
    for (int j = 0; lower.data == l.data && j <= k; j++) diagonal = plus_square(diagonal, l(k, j));
    if (!(root * root > negligible_pivot(diagonal))) from_end = max_of(from_end, n - k);
  }
  from_end = team.largest_of_all(from_end);
  return from_end ? n + 1 - from_end : 0;
}

// factor() writes the factor of `lower` to out.
template <class Team, class A, class T, class Info, class Factor>
MANYMAT_FN void factor_or_fail(Crew<Team>& crew, const A& lower, const View<T>& out,
                               const Info& info, Factor factor) {
  // Only a failure calls for a look at the input, but in place that would be too late.
  const auto look = [&] { return crew.agree([&] { return is_finite_lower(crew.team, lower); }); };
  const bool in_place = lower.data == out.data, was_finite = in_place && look();
  factor();
  const int found = crew.agree([&] { return first_negligible_root(crew.team, lower, out); });
  if (found) fill(crew, out, not_a_number<T>());
  report(crew, info, found && (in_place ? was_finite : look()) ? found : 0);
}
}  // namespace detail

template <int N, class Team, class A, class Out, class Info>
MANYMAT_FN void cholesky_padded(const Team& team, char uplo, const A& a, const Out& out,
                                const Info& info) {
  using T = typename A::Value;
  detail::with_triangle<N>(uplo, [&](bool is_upper) {
    const A lower = transposed_if(is_upper, a);
    const Out result = transposed_if(is_upper, out);
    const LowerFactor<N, Team, T, true> l(lower);
    const Mask<T> failed = l.info != 0;
    Index<T> found = l.info;
    if (team.in_wave(failed))
      found = select(detail::is_finite_lower(team, lower), found, index<T>(0));
    team.sync();  // `out` may be `a`
    l.store([&](int i, int j, T x) { result(i, j) = select(failed, not_a_number<T>(), x); });
    if (team.leads()) *info = found;
  });
}
template <int N, class Team, class A, class T, class Info>
MANYMAT_FN void cholesky_slabs(const Team&, char uplo, const A& a, const View<T>& out,
                               const Info& info) {
  const A lower = transposed_if(uplo == 'U', a);
  const View<T> result = transposed_if(uplo == 'U', out);
  Crew<Team> alone;
  detail::factor_or_fail(alone, lower, result, info,
                         [&] { SlabCholesky<T, N, Team>(lower, result, true); });
}
template <class Team, class A, class Out, class Info>
MANYMAT_FN void cholesky_blocked(Crew<Team>& crew, char uplo, const A& a, const Out& out,
                                 const Info& info) {
  using T = typename A::Value;
  const Source<T> lower = {transposed_if(uplo == 'U', a), 0, false, false};
  const Out result = transposed_if(uplo == 'U', out);
  detail::factor_or_fail(crew, lower.stored, result, info, [&] {
    if constexpr (platform::is_gpu)  // which saves half of the traffic
      transform(crew, result, result, [&](int i, int j, T) { return lower(i, j); });
    else  // which vectorises
      transform(crew, lower.stored, result, [](int i, int j, T x) { return j <= i ? x : T{}; });
    factor_lower_blocked(crew, result);
  });
}

}  // namespace manymat
