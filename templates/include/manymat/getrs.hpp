// Solves op(A) X = B with A's LU factors. The whole team or crew calls these; one thread writes
// `info`. X is NaN if U's diagonal holds a zero or is not finite, or if a pivot is out of range.
#pragma once

#include <manymat/lu/blocked.hpp>
#include <manymat/lu/tile_solve.hpp>
#include <manymat/trsm.hpp>

namespace manymat {

namespace detail {
template <class Team, class Lu, class Exchanges, class B, class X>
MANYMAT_FN auto solve_factored_small(const Team& team, char trans, const Lu& lu,
                                     const Exchanges& pivots, const B& b, const X& x) {
  using T = typename Lu::Value;
  const auto diagnosis = diagnose_stored(team, lu, pivots);
  // A^H X = B is A^T conj(X) = conj(B).
  const auto conjugate_if_asked = [&](T value) { return conjugate_if(trans == 'C', value); };
  const auto read = [&](int i, int j) { return conjugate_if_asked(b(i, j)); };
  const auto write = [&](int i, int j, T value) {
    x(i, j) = select(diagnosis.unusable(), not_a_number<T>(), conjugate_if_asked(value));
  };
  const Lu turned = transposed_if(trans != 'N', lu);
  if constexpr (Team::size > 1 && Team::groups == 1 && Team::lanes >= Lu::fixed_rows &&
                B::fixed_columns == 1) {
    solve_in_lanes(team, turned, pivots, trans != 'N', read, write);
  } else {
    StoredFactors<Team, Lu> factors(team, turned, pivots);
    solve_columns(team, factors, trans != 'N', columns_in(b), read, write);
  }
  return diagnosis;
}

// For up to order N, and many right-hand sides.
template <int N, class Team, class Lu, class Exchanges, class B, class T>
MANYMAT_FN auto solve_factored_sides(const Team& team, char trans, const Lu& lu,
                                     const Exchanges& pivots, const B& b, const View<T>& x) {
  const auto diagnosis = diagnose_stored(team, lu, pivots);
  const int n = lu.rows;
  struct Origins : Array<int, N> {};  // the row of A that each row of the factors was
  auto& origins = team.template spread_scratch<Origins>();
  MANYMAT_ROLLED
  for (int i = team.rank(); i < n; i += Team::size) {
    int row = i;
    MANYMAT_UNROLL_BY_4
    for (int k = n - 1; k >= 0; k--) {
      const int other = unsigned(pivots[k]) < unsigned(n) ? pivots[k] : k;
      row = row == k ? other : row == other ? k : row;
    }
    origins[i] = row;
  }
  const bool transposed = trans != 'N';
  solution_steps(
      trans, 0, [](bool) {},
      [&](TriangleCase kind, int pass) {
        // The exchanges come before the first solve, or, with the transpose, after the second.
        const auto row = [&](int i, bool is_exchanged) {
          const int k = pass ? n - 1 - i : i;
          return is_exchanged ? origins[k] : k;
        };
        const View<const T> from = pass ? x.read_only() : b.read_only();
        team.sync();
        solve_lower_sides<N>(
            team, kind.triangle(lu).dynamic(), x.columns,
            [&](int i, int j) { return from(row(i, !transposed && !pass), j); },
            [&](int i, int j, T value) {
              x(row(i, transposed && pass), j) = diagnosis.unusable() ? not_a_number<T>() : value;
            });
      });
  return diagnosis;
}

// For a few right-hand sides, by a team of one group that is alone in its block.
template <class Team, class Lu, class Exchanges, class B, class T>
MANYMAT_FN auto solve_factored_streamed(const Team& team, char trans, const Lu& lu,
                                        const Exchanges& pivots, const B& b, const View<T>& x) {
  static_assert(Team::per_block == 1, "it branches on values");
  const auto diagnosis = diagnose_stored(team, lu, pivots);
  transform(team, b, x,
            [&](int, int, T entry) { return diagnosis.unusable() ? not_a_number<T>() : entry; });
  if (diagnosis.unusable()) return diagnosis;
  const auto exchange = [&](bool undoes) {
    team.sync();
    MANYMAT_ROLLED
    for (int nth = 0; nth < x.rows; nth++) {
      const int k = undoes ? x.rows - 1 - nth : nth;
      exchange_two_rows(team, x, k, pivots[k]);
    }
  };
  solution_steps(trans, 0, exchange, [&](TriangleCase kind, int) {
    team.sync();
    solve_streamed(team, kind, constant<T>(1), lu, x, x);
  });
  return diagnosis;
}

template <class Team, class Lu, class Exchanges, class B, class X>
MANYMAT_FN auto solve_factored_blocked(Crew<Team>& crew, char trans, const Lu& lu,
                                       const Exchanges& pivots, const B& b, const X& x) {
  const auto diagnosis = crew.agree([&] { return diagnose_stored(crew.team, lu, pivots); });
  copy_or_nan(crew, b, x, diagnosis.unusable());
  if (!diagnosis.unusable()) solve_factored(crew, trans, lu, pivots, x);
  return diagnosis;
}
}  // namespace detail

// ---- LAPACK's conventions: in place, pivots from 1.

template <class Team, class Lu, class Ipiv, class B>
MANYMAT_FN void getrs_small(const Team& team, char trans, const Lu& lu, const Ipiv& ipiv,
                            const B& b) {
  detail::solve_factored_small(team, trans, lu, pivots_from<1>(ipiv), b, b);
}
template <int N, class Team, class Lu, class Ipiv, class B>
MANYMAT_FN void getrs_sides(const Team& team, char trans, const Lu& lu, const Ipiv& ipiv,
                            const B& b) {
  detail::solve_factored_sides<N>(team, trans, lu, pivots_from<1>(ipiv), b, b);
}
template <class Team, class Lu, class Ipiv, class B>
MANYMAT_FN void getrs_streamed(const Team& team, char trans, const Lu& lu, const Ipiv& ipiv,
                               const B& b) {
  detail::solve_factored_streamed(team, trans, lu, pivots_from<1>(ipiv), b, b);
}
template <class Team, class Lu, class Ipiv, class B>
MANYMAT_FN void getrs_blocked(Crew<Team>& crew, char trans, const Lu& lu, const Ipiv& ipiv,
                              const B& b) {
  detail::solve_factored_blocked(crew, trans, lu, pivots_from<1>(ipiv), b, b);
}

// ---- SciPy's conventions: out of place, pivots from 0.

template <class Team, class Lu, class Piv, class B, class X, class Info>
MANYMAT_FN void lu_solve_small(const Team& team, char trans, const Lu& lu, const Piv& piv,
                               const B& b, const X& x, const Info& info) {
  const auto diagnosis = detail::solve_factored_small(team, trans, lu, pivots_from<0>(piv), b, x);
  if (team.leads()) *info = diagnosis.info_unless_nan();
}
template <int N, class Team, class Lu, class Piv, class B, class X, class Info>
MANYMAT_FN void lu_solve_sides(const Team& team, char trans, const Lu& lu, const Piv& piv,
                               const B& b, const X& x, const Info& info) {
  const auto diagnosis =
      detail::solve_factored_sides<N>(team, trans, lu, pivots_from<0>(piv), b, x);
  if (team.leads()) *info = diagnosis.info_unless_nan();
}
template <class Team, class Lu, class Piv, class B, class X, class Info>
MANYMAT_FN void lu_solve_streamed(const Team& team, char trans, const Lu& lu, const Piv& piv,
                                  const B& b, const X& x, const Info& info) {
  const auto diagnosis =
      detail::solve_factored_streamed(team, trans, lu, pivots_from<0>(piv), b, x);
  if (team.leads()) *info = diagnosis.info_unless_nan();
}
template <class Team, class Lu, class Piv, class B, class X, class Info>
MANYMAT_FN void lu_solve_blocked(Crew<Team>& crew, char trans, const Lu& lu, const Piv& piv,
                                 const B& b, const X& x, const Info& info) {
  const auto diagnosis = detail::solve_factored_blocked(crew, trans, lu, pivots_from<0>(piv), b, x);
  report(crew, info, diagnosis.info_unless_nan());
}

}  // namespace manymat
