// LU factorization and solves, on matrices of any size in memory.
#pragma once

#include <manymat/core/diagnosis.hpp>
#include <manymat/lu/cpu_slabs.hpp>
#include <manymat/lu/exchange.hpp>
#include <manymat/lu/tall.hpp>
#include <manymat/triangular/blocked.hpp>

namespace manymat {

constexpr int rows_scaled_at_once = 64;

// a21 /= pivot, and then A22 -= a21 a12. `top` is (pivot, a12), and `rows` is some of (a21, A22).
template <class Team, class T>
MANYMAT_FN void scale_and_update(const Team& team, const View<T>& top, const View<T>& rows) {
  auto& a21 = team.template scratch<Array<T, rows_scaled_at_once>>();
  const auto divisor = pivot_divisor(*top);
  MANYMAT_ROLLED
  for (int i = team.rank(); i < rows.rows; i += Team::size) rows[i] = a21[i] = rows[i] / divisor;
  team.sync();
  const auto A22 = rows.block(0, 1, rows.rows, rows.columns - 1);
  transform(team, A22, A22,
            [&](int i, int j, T x) { return minus_product(x, a21[i], top(0, j + 1)); });
}

// Unblocked: for each column a search and an exchange, and then one pass over the rows below.
template <class Team, class T, class Exchanges>
MANYMAT_FN void factor_by_columns(Crew<Team>& crew, const View<T>& a, const Exchanges& pivots) {
  const int m = a.rows, n = a.columns;
  for (int k = 0; k < min_of(m, n); k++) {
    if constexpr (Exchanges::exist) {
      crew.once([&] {
        const int p = k + first_largest(crew.team, a.block(k, k, m - k, 1));
        if (crew.team.leads()) pivots.set(k, p);
        crew.team.sync();
        exchange_two_rows(crew.team, a, k, p);
      });
    }
    crew.share(ceil_div(m - k - 1, rows_scaled_at_once), [&](int nth) {
      const int i = k + 1 + nth * rows_scaled_at_once;
      scale_and_update(crew.team, a.block(k, k, 1, n - k),
                       a.block(i, k, min_of(rows_scaled_at_once, m - i), n - k));
    });
  }
}

namespace detail {
// A thread holds up to four rows of a panel in 64 registers, so taller panels are narrower.
template <class T>
MANYMAT_CONSTEXPR int panel_width(int rows_each) {
  return min_of(diagonal_block<T>, 256 / int(sizeof(T)) / rows_each);
}

template <int ROWS, class Team, class T, class Exchanges>
MANYMAT_OUTLINED void factor_in_registers(Team team, View<T> panel, Exchanges pivots) {
  factor_tall<ROWS, panel_width<T>(ROWS)>(team, panel, panel, pivots);
}

// Factors as many leading columns of a as suit its height, and returns that number.
template <int ROWS, class Team, class T, class Exchanges>
MANYMAT_FN int factor_panel(Crew<Team>& crew, const View<T>& a, const Exchanges& pivots) {
  const auto leading = [&](int most) {
    return a.block(0, 0, a.rows, min_of(most, min_of(a.rows, a.columns)));
  };
  if constexpr (ROWS > 4 || Team::size == 1) {
    const auto panel = leading(diagonal_block<T>);
    factor_by_columns(crew, panel, pivots);
    return panel.columns;
  } else {
    if (a.rows > ROWS * Team::size) return factor_panel<4 * ROWS>(crew, a, pivots);
    const auto panel = leading(panel_width<T>(ROWS));
    crew.once([&] { factor_in_registers<ROWS>(crew.team, panel, pivots); });
    return panel.columns;
  }
}
}  // namespace detail

// Right-looking: a panel, its exchanges and a solve in the other columns, and an update.
template <class Team, class T, class Exchanges>
MANYMAT_FN void factor_blocked(Crew<Team>& crew, const View<T>& a, const Exchanges& all_pivots) {
  const int m = a.rows, n = a.columns;
  if constexpr (Team::size == 1)
    if (m <= most_cpu_slab_rows) return factor_in_cpu_slabs(a, all_pivots.from(0));
  for (int k = 0, width; k < min_of(m, n); k += width) {
    const auto pivots = all_pivots.from(k);
    width = detail::factor_panel<1>(crew, a.block(k, k, m - k, n - k), pivots);
    const int next = k + width;
    const Source<T> L11 = {a.block(k, k, width, width).read_only(), -1, true, false};

    share_strips(crew, a.block(k, 0, m - k, n), [&](const View<T>& strip, int j) {
      const auto within = [&](int column) { return larger(0, min_of(column - j, strip.columns)); };
      MANYMAT_ROLLED
      for (int side = 0; side < 2; side++) {
        const int first = side ? within(next) : 0, end = side ? strip.columns : within(k);
        const auto part = strip.block(0, first, m - k, end - first);
        exchange_rows(crew.team, part, pivots, width);
        if (side && first < end) solve_block(crew.team, L11, part.block(0, 0, width, end - first));
      }
    });
    const auto A21 = a.block(next, k, m - next, width), A12 = a.block(k, next, width, n - next);
    subtract_product(crew, a.block(next, next, m - next, n - next), whole(A21).dynamic(), A12);
  }
}

// Solving with A = P L U takes exchange(false), and solve(triangle, pass) with L and then U. With
// its transpose the order is reversed, and the exchanges are undone.
template <class Exchange, class Solve>
MANYMAT_FN void solution_steps(char trans, int first_pass, Exchange exchange, Solve solve) {
  const bool transposed = trans != 'N';
  if (!transposed) exchange(false);
  MANYMAT_ROLLED
  for (int pass = first_pass; pass < 2; pass++) {
    const bool with_l = pass == transposed;
    solve(TriangleCase('L', with_l ? 'L' : 'U', trans, with_l ? 'U' : 'N'), pass);
  }
  if (transposed) exchange(true);
}

// How far along a right-hand side is: an identity, and what the first solve makes of one.
enum class Sides { any, identity, half_solved };

// Overwrites b with the solution of op(A) X = B. The factors must be usable.
template <class Team, class Factors, class Exchanges, class T>
MANYMAT_FN void solve_factored(Crew<Team>& crew, char trans, const Factors& lu,
                               const Exchanges& pivots, const View<T>& b,
                               Sides sides = Sides::any) {
  const auto exchange = [&](bool undoes) {
    share_strips(crew, b, [&](const View<T>& strip, int) {
      exchange_rows(crew.team, strip, pivots, b.rows, undoes);
    });
  };
  solution_steps(trans, sides == Sides::half_solved, exchange, [&](TriangleCase kind, int pass) {
    solve_lower(crew, kind.triangle(lu).dynamic(), kind.rows_of(b),
                pass == 0 && sides == Sides::identity);
  });
}

}  // namespace manymat
