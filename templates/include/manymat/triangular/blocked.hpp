// Blocked solves, products and inverses with a lower triangle of any order.
#pragma once

#include <manymat/matrix/cpu_slab.hpp>
#include <manymat/product/tiled.hpp>
#include <manymat/triangular/diagonal_block.hpp>
#include <manymat/triangular/streamed.hpp>

namespace manymat {

// The order of a diagonal block: a thread keeps a column of that many entries in 64 registers.
template <class T>
constexpr int diagonal_block = sizeof(T) == 16 ? 16 : 32;

// x = inv(t) x, for one diagonal block.
template <class Team, class T>
MANYMAT_OUTLINED void solve_block(Team team, Source<T> t, View<T> x) {
  DiagonalBlock<diagonal_block<T>, Team, T>(team, t).solve(
      constant<T>(1), x, [&](int i, int j, T value) { x(i, j) = value; });
}

// Overwrites a triangle of order N or less, which is stored in a, with its inverse; if `writes`.
template <int N, class Team, class T>
MANYMAT_FN void invert_block(const Team& team, const Source<T>& t, const View<T>& a,
                             bool writes = true) {
  DiagonalBlock<N, Team, T>(team, t).invert([&](int i, int j, T value) {
    if (writes && j - i <= t.last) a(i, j) = value;
  });
}

// A phase with a task(strip, j) for each strip of x; j is its first column.
template <class Team, class T, class Task>
MANYMAT_FN void share_strips(Crew<Team>& crew, const View<T>& x, Task task) {
  // A column for each thread of a GPU, unless that would leave most of a crew without a task.
  const bool is_narrow = !crew.is_alone() && x.columns < 64 * Team::size;
  const int width = Team::size == 1 ? 1024 : is_narrow ? Team::lanes : Team::size;
  crew.share(ceil_div(x.columns, width), [&](int nth) {
    const int j = nth * width;
    task(x.block(0, j, x.rows, min_of(width, x.columns - j)), j);
  });
}

// solve_lower by one CPU thread. conj(t) X = B is t conj(X) = conj(B).
template <class T>
MANYMAT_OUTLINED void solve_in_cpu_slabs(Source<T> t, View<T> x, bool x_is_lower) {
  auto& slab = Solo{}.scratch<CpuSlab<T>>();
  for (int left = 0; left < x.columns; left += slab.width) {
    const int width = min_of(slab.width, x.columns - left), top = x_is_lower ? left : 0;
    const View<T> own = x.block(0, left, x.rows, width);
    slab.load(top, x.rows, width,
              [&](int i, int j) { return conjugate_if(t.conjugated, own(i, j)); });
    slab.substitute(top, x.rows, t.stored, t.unit);
    for (int i = top; i < x.rows; i++)
      for (int j = 0; j < width; j++) own(i, j) = conjugate_if(t.conjugated, slab[i].get(j));
  }
}

// x = inv(t) x. If x is a lower triangle too, with zeros stored above it, those can be skipped.
template <class Team, class T>
MANYMAT_FN void solve_lower(Crew<Team>& crew, const Source<T>& t, const View<T>& x,
                            bool x_is_lower = false) {
  const int n = x.rows;
  if constexpr (Team::size == 1) {
    if (x.columns > 2 && n <= most_cpu_slab_rows) return solve_in_cpu_slabs(t, x, x_is_lower);
    if (x.columns <= 8) {  // most of a tile would be padding
      for (int j = 0; j < x.columns; j++)
        stream_solution(crew.team, constant<T>(1), t, x.column(j), x.column(j));
      return;
    }
  }
  for (int k = 0; k < n; k += diagonal_block<T>) {
    const int next = min_of(k + diagonal_block<T>, n), width = next - k;
    const int columns = x_is_lower ? next : x.columns;
    const auto x1 = x.block(k, 0, width, columns), x2 = x.block(next, 0, n - next, columns);
    share_strips(crew, x1, [&](const View<T>& strip, int) {
      solve_block(crew.team, t.block(k, k, width, width), strip);
    });
    subtract_product(crew, x2, t.block(next, k, n - next, width), x1);
  }
}

// x = alpha t x, from the bottom up, so that each block row is used before it is overwritten.
template <class Team, class T>
MANYMAT_FN void multiply_lower(Crew<Team>& crew, T alpha, const Source<T>& t, const View<T>& x) {
  const int n = x.rows;
  for (int next = n; next > 0; next -= diagonal_block<T>) {
    const int width = min_of(diagonal_block<T>, next), k = next - width;
    const auto x1 = x.block(k, 0, width, x.columns), x2 = x.block(next, 0, n - next, x.columns);
    multiply(crew, alpha, t.block(next, k, n - next, width), whole(x1).dynamic(), constant<T>(1),
             x2);
    share_strips(crew, x1, [&](const View<T>& strip, int) {
      const DiagonalBlock<diagonal_block<T>, Team, T> T11(crew.team, t.block(k, k, width, width));
      T11.multiply(alpha, strip);
    });
  }
}

// Overwrites t, which is stored in a, with its inverse. This is solve_lower on an identity that is
// never stored: each finished block column of t makes room for one of the inverse.
template <class Team, class T>
MANYMAT_FN void invert_lower(Crew<Team>& crew, const Source<T>& t, const View<T>& a) {
  const int n = a.rows;
  for (int k = 0; k < n; k += diagonal_block<T>) {
    const int next = min_of(k + diagonal_block<T>, n), width = next - k, rest = n - next;
    const auto T11 = t.block(k, k, width, width), T21 = t.block(next, k, rest, width);
    const auto X10 = a.block(k, 0, width, k), X20 = a.block(next, 0, rest, k);
    const auto X11 = a.block(k, k, width, width), X21 = a.block(next, k, rest, width);
    share_strips(crew, X10, [&](const View<T>& strip, int) { solve_block(crew.team, T11, strip); });
    subtract_product(crew, X20, T21, X10);
    crew.once([&] { invert_block<diagonal_block<T>>(crew.team, T11, X11); });
    multiply(crew, constant<T>(-1), T21, T11, T{}, X21);  // T11 is now its inverse
  }
}

}  // namespace manymat
