// Blocked Cholesky factorization, on a lower triangle of any order in memory.
#pragma once

#include <manymat/cholesky/cpu_slabs.hpp>
#include <manymat/cholesky/registers.hpp>
#include <manymat/triangular/blocked.hpp>

namespace manymat {

namespace detail {
template <class Team, class T>
MANYMAT_FN void factor_lower_in_blocks(Crew<Team>& crew, const View<T>& a) {
  const auto& team = crew.team;
  const int n = a.rows;
  if constexpr (Team::size == 1)
    if (n <= most_cpu_slab_rows) return factor_lower_in_cpu_slabs(a);
  if constexpr (Traits<T>::is_complex)  // NaN in an unused imaginary part would spread
    transform(crew, a.diagonal(), a.diagonal(), [](int, int, T x) { return from_real<T>(x.re); });
  for (int k = 0; k < n; k += diagonal_block<T>) {
    const int next = min_of(k + diagonal_block<T>, n), width = next - k, rest = n - next;
    const View<T> A11 = a.block(k, k, width, width), A21 = a.block(next, k, rest, width);
    crew.once([&] {
      LowerFactor<diagonal_block<T>, Team, T>(A11).store([&](int i, int j, T x) {
        if (j <= i) A11(i, j) = x;
      });
    });

    // L21 L11^H = A21 is conj(L11) L21^T = A21^T.
    const Source<T> L11 = {A11.read_only(), 0, false, true};
    share_strips(crew, A21.transposed(),
                 [&](const View<T>& strip, int) { solve_block(team, L11, strip); });

    const View<T> A22 = a.block(next, next, rest, rest);
    const int across = ceil_div(rest, product_tile);
    crew.share(across * (across + 1) / 2, [&](int nth) {
      int row = 0;
      while (nth > row) nth -= ++row;
      const int i = row * product_tile, rows = min_of(product_tile, rest - i);
      const int j = nth * product_tile, columns = min_of(product_tile, rest - j);
      const Source<T> left = whole(A21).block(i, 0, rows, width);
      const Source<T> right = whole(A21.transposed(), true).block(0, j, width, columns);
      const View<T> tile = A22.block(i, j, rows, columns);
      if (i == j) multiply_tile<true>(team, constant<T>(-1), left, right, constant<T>(1), tile);
      if (i > j) multiply_tile(team, constant<T>(-1), left, right, constant<T>(1), tile);
    });
  }
}
}  // namespace detail

// Returns LAPACK's `info`, in every team. Columns from that one on are NaN.
template <class Team, class T>
MANYMAT_FN int factor_lower_blocked(Crew<Team>& crew, const View<T>& a) {
  const auto& team = crew.team;
  const int n = a.rows;
  detail::factor_lower_in_blocks(crew, a);
  return crew.agree([&] {
    int from_end = 0;
    for (int k = team.rank(); k < n; k += Team::size)
      if (!(real_part(a(k, k)) > 0)) from_end = max_of(from_end, n - k);
    from_end = team.largest_of_all(from_end);
    return from_end ? n + 1 - from_end : 0;
  });
}

}  // namespace manymat
