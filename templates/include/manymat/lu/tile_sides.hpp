// Solves with a Tile's factors for many right-hand sides.
#pragma once

#include <manymat/lu/tile.hpp>
#include <manymat/triangular/sides.hpp>

namespace manymat {

// Solves A X = B, about AT_ONCE columns at a time. read(i, j) gives an entry of B, and write(i, j,
// x) takes one of X, once the team has read that column. In between, prepare(y) gets the columns
// with their rows exchanged.
template <int AT_ONCE, class Tile, class Read, class Prepare, class Write>
MANYMAT_FN void solve_sides_with_tile(const Tile& lu, int count, Read read, Prepare prepare,
                                      Write write) {
  using T = typename Tile::Value;
  constexpr int N = Tile::order, per_thread = sizeof(T) == 4 ? 4 : 2;
  // Elimination wants many lanes. Substitution wants few, as each step shuffles every column.
  constexpr int groups = max_of(ceil_div(AT_ONCE, per_thread), Tile::Team::size / 16);
  using Team = Regrouped<typename Tile::Team, groups>;
  using Window = TriangleWindow<T, N, Team>;
  const Window window;
  const auto fill = [&](int left) {
    lu.each_entry([&](int r, int c) {
      const int least = c / Tile::run * Tile::round, j = lu.number(c);  // of any group's j
      if (least < left + Window::depth && least + Tile::round > left &&
          unsigned(j - left) < Window::depth)
        window(lu.rows.number(r), j) = lu.columns[c][r];
    });
  };
  if constexpr (Window::has_all) window.refill(fill, 0);
  transform_sides<T, N, many_sides<T, N, Team, AT_ONCE>>(
      Team{}, N, count, [&](int i, int j) { return read(lu.rows.origin_of(i), j); },
      [&](auto& x) {
        prepare(x);
        window.template solve<Triangle::lower>(N, x, fill, [](int) { return Unit{}; });
        window.template solve<Triangle::upper>(N, x, fill,
                                               [&](int k) { return Divisor<T>(window(k, k)); });
        Team{}.sync();
      },
      write);
}

}  // namespace manymat
