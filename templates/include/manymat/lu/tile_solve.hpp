// Triangular solves with right-hand sides in registers. The factors are a Tile or StoredFactors.
#pragma once

#include <manymat/core/divisor.hpp>
#include <manymat/core/view.hpp>
#include <manymat/lu/tile.hpp>
#include <manymat/matrix/register_view.hpp>
#include <manymat/triangular/substitution.hpp>

namespace manymat {

// Factors that stay in memory. Each group reads the columns for itself.
template <class Team, class Matrix>
class StoredFactors {
 public:
  using Value = typename Matrix::Value;
  static constexpr int N = Matrix::fixed_rows;
  using Column = typename Rows<Value, N, Team>::Column;

  Rows<Value, N, Team> rows;

  template <class Exchanges>
  MANYMAT_FN StoredFactors(const Team& team, const Matrix& lu, const Exchanges& pivots)
      : rows(team), lu_(lu) {
    rows.replay(pivots);
  }

  template <Direction DIRECTION, class Body>
  MANYMAT_FN void sweep(Body body) const {
    constexpr bool backward = DIRECTION == Direction::backward;
    // Several groups would each read a large matrix from global memory, perhaps across its grain.
    if constexpr (Team::groups > 1 && moves_in_strips<Team, Matrix>) {
      read_strips<backward>(Team{}, lu_.transposed(), [&](const auto& strip) {
        MANYMAT_ROLLED
        for (int nth = 0; nth < strip.rows.rows; nth++) {
          const int k = strip.top + (backward ? strip.rows.rows - 1 - nth : nth);
          body(k, column([&](int i) { return strip(k, i); }));
        }
      });
    } else {
      each_step<Team, N>([&](auto nth) {
        const int k = backward ? N - 1 - nth : nth;
        body(k, column([&](int i) -> Value { return lu_(i, k); }));
      });
    }
  }
  MANYMAT_FN Value diagonal(int k) const { return lu_(k, k); }

 private:
  Matrix lu_;

  template <class Entry>
  MANYMAT_FN Column column(Entry entry) const {
    Column entries{};
    rows.each([&](int r) { entries[r] = entry(rows.number(r)); });
    return entries;
  }
};

// Overwrites each of the columns x with inv(the triangle) x. With `unit` the diagonal counts as 1.
template <Triangle TRIANGLE, class Factors, class Divisors, class Columns>
MANYMAT_FN void substitute_in_tile(Factors& factors, const Divisors& diagonal, bool unit,
                                   Columns& x) {
  using T = typename Factors::Value;
  const auto& rows = factors.rows;
  constexpr auto direction = TRIANGLE == Triangle::lower ? Direction::forward : Direction::backward;
  factors.template sweep<direction>([&](int k, const auto& column) {
    const auto row = rows.row(k);
    const Divisor<T> divisor = diagonal[k];
    MANYMAT_UNROLL
    for (auto& y : x.items) {
      const T entry = rows.entry(y, row), solved = unit ? entry : entry / divisor;
      if constexpr (TRIANGLE == Triangle::lower)
        rows.subtract_below(k, y, column, solved);
      else
        rows.subtract_above(k, y, column, solved);
    }
  });

  // Dividing every row now is cheaper than finding the one to overwrite at each step.
  if (unit) return;
  rows.each([&](int r) {
    const Divisor<T> divisor = diagonal[rows.number(r)];
    MANYMAT_UNROLL
    for (auto& y : x.items) y[r] = y[r] / divisor;
  });
}

// y = inv(U) y, for one column that every group has. It passes from each run's holder to the next,
// which moves less than handing round U would, and ends in the first group.
template <class Tile, class Divisors>
MANYMAT_FN void substitute_in_turns(const Tile& a, const Divisors& diagonal,
                                    typename Tile::Column& y) {
  using Team = typename Tile::Team;
  constexpr bool passes = Team::groups > 1;
  const Team team;
  const auto& rows = a.rows;
  // Not by from_group: with a load that ends the loop, ptxas 13.0 may not wait for the result.
  auto& passed = team.template scratch<Array<typename Tile::Column, Team::lanes>>()[team.lane()];
  a.template each_run<Direction::backward>([&](int first) {
    if (a.is_held_in_wave(first)) {
      const auto u = a.panel(first);
      if (passes && a.holds(first) && first + Tile::run < Tile::order) y = passed;
      a.template each_in_run<Direction::backward>(first, [&](auto j) {
        const int k = first + j;
        rows.subtract_above(k, y, u[j], rows.entry(y, rows.row(k)) / diagonal[k]);
      });
      if (passes && a.holds(first)) passed = y;
    }
    if (passes) team.sync();
  });
  rows.each([&](int r) { y[r] = y[r] / diagonal[rows.number(r)]; });
}

// U's diagonal, ready to divide by.
template <class Factors>
MANYMAT_FN decltype(auto) divisors_of(const Factors& factors) {
  return factors.rows.divisors([&](int k) { return factors.diagonal(k); });
}

// Solves A X = B with A's factors, or A^T X = B with their transpose. Each group takes one
// right-hand side at a time. read(i, j) gives an entry of B, and write(i, j, x) takes one of X.
template <class Team, class Factors, class Count, class Read, class Write>
MANYMAT_FN void solve_columns(const Team& team, Factors& factors, bool transposed, Count count,
                              Read read, Write write) {
  using T = typename Factors::Value;
  const auto& rows = factors.rows;
  const auto& diagonal = divisors_of(factors);
  const auto solve_from = [&](int first) {
    const int j = first + team.group();
    Array<typename Factors::Column, 1> x{};
    if (j < count && transposed)
      rows.each([&](int r) { x[0][r] = read(rows.number(r), j); });
    else if (j < count)
      x[0] = rows.read_original([&](int i) { return read(i, j); });

    substitute_in_tile<Triangle::lower>(factors, diagonal, !transposed, x);
    substitute_in_tile<Triangle::upper>(factors, diagonal, transposed, x);

    team.sync();  // X may be B
    if (j < count && transposed)
      rows.write_original(x[0], [&](int i, T value) { write(i, j, value); });
    else if (j < count)
      rows.each([&](int r) { write(rows.number(r), j, x[0][r]); });
  };
  if constexpr (is_same<Count, int>)
    for (int first = 0; first < count; first += Team::groups) solve_from(first);
  else
    unrolled<Count::value>(solve_from);
}

// The same for one right-hand side, with factors in memory, by one group with a lane for each row.
// No row moves, so a step is little more than a shuffle.
template <class Team, class Lu, class Exchanges, class Read, class Write>
MANYMAT_FN void solve_in_lanes(const Team& team, const Lu& lu, const Exchanges& pivots,
                               bool transposed, Read read, Write write) {
  using T = typename Lu::Value;
  constexpr int N = Lu::fixed_rows;
  const int i = min_of(team.lane(), N - 1);
  int origin = i;
  unrolled<N>([&](int nth) {
    const int k = N - 1 - nth, other = unsigned(pivots[k]) < N ? pivots[k] : k;
    origin = origin == k ? other : origin == other ? k : origin;
  });
  const Divisor<T> divisor(lu(i, i));
  T x = read(transposed ? i : origin, 0);
  const auto substitute = [&](bool is_lower) {
    const auto solved = [&] { return is_lower == transposed ? x / divisor : x; };
    unrolled<N>([&](int nth) {
      const int k = is_lower ? nth : N - 1 - nth;
      if (nth < N - 1)
        subtract_product_if(is_lower ? i > k : i < k, x, T(lu(i, k)), team.from_lane(solved(), k));
    });
    x = solved();
  };
  substitute(true);
  substitute(false);
  team.sync();  // X may be B
  if (team.lane() < N) write(transposed ? origin : i, 0, x);
}

}  // namespace manymat
