// Passes any number of right-hand sides through registers, a few at a time.
#pragma once

#include <manymat/matrix/registers.hpp>

namespace manymat {

// One for each group, where there may well be only one in all.
template <class Team>
constexpr int few_sides = platform::is_gpu ? Team::groups : 16;

// Up to four for each group, in up to 64 registers a thread; but not many more than WANTED.
template <class T, int M, class Team, int WANTED>
constexpr int many_sides =
    Team::groups * min_of(ceil_div(WANTED, Team::groups),
                          max_of(1, min_of(4, 256 / sizeof(T) / ceil_div(M, Team::lanes))));

// Calls body(x, left) for each WIDTH columns of the m x n matrix read(i, j), from column `left` on.
template <class T, int M, int WIDTH, class Team, class Read, class Body>
MANYMAT_FN void each_sides(const Team&, int m, int n, Read read, Body body) {
  MANYMAT_ROLLED
  for (int left = 0; left < n; left += WIDTH) {
    PaddedMatrix<T, M, WIDTH, Team> x(m, min_of(WIDTH, n - left),
                                      [&](int i, int j) { return read(i, left + j); });
    body(x, left);
  }
}

// The same with body(x), after which write(i, j, x) takes each entry.
template <class T, int M, int WIDTH, class Team, class Read, class Body, class Write>
MANYMAT_FN void transform_sides(const Team& team, int m, int n, Read read, Body body, Write write) {
  each_sides<T, M, WIDTH>(team, m, n, read, [&](auto& x, int left) {
    body(x);
    x.store([&](int i, int j, T value) { write(i, left + j, value); });
  });
}

}  // namespace manymat
