// Least squares with any number of rows, by TSQR: each block of rows gives way to its R, until one
// block is left. It is a tree, so rounding errors grow only with the logarithm of the rows.
#pragma once

#include <manymat/qr/full_rank.hpp>

namespace manymat {

// Those who factor a block. With few columns each group can take a block of its own.
template <int N, class Team>
using BlockTeam = Conditional<N <= 8, typename Team::Group, Team>;

// Up to 64 registers a thread, but so many rows that a level shrinks to a quarter or less.
template <class T, int N, class Team>
constexpr int block_rows = max_of(
    4 * (N + 1),
    platform::is_gpu ? Team::lanes * min_of(16, 256 / sizeof(T) / ceil_div(N, Team::groups)) : 256);

// Makes a and b the views of a problem that has the same solution, residuals and singular values,
// and at most block_rows rows. It lies in workspace of their own shapes.
template <int N, class Team, class T>
MANYMAT_FN void shorten(const Team& team, View<const T>& a, View<const T>& b, View<T> a_room,
                        View<T> b_room) {
  static_assert(N <= 64, "a block of rows would not fit: give this kernel at most 64 columns");
  using Worker = BlockTeam<N, Team>;
  constexpr int most = block_rows<T, N, Worker>, workers = Team::size / Worker::size;
  const int n = a.columns;
  while (a.rows > most) {
    // A block leaves n + 1 rows. In the last, A has zeros and B the norm of the residual so far.
    const int blocks = ceil_div(a.rows, most), kept = blocks * (n + 1);
    MANYMAT_ROLLED
    for (int first = 0; first < blocks; first += workers) {
      const int own = first + team.rank() / Worker::size, nth = min_of(own, blocks - 1);
      if (!platform::wave_any(own < blocks)) continue;
      const int top = int64(a.rows) * nth / blocks;
      const int height = int64(a.rows) * (nth + 1) / blocks - top, place = nth * (n + 1);
      // A block may well lack the rank that the whole has.
      const TallQr<T, most, N, Worker, true> qr(a.block(top, 0, height, n));
      MANYMAT_ROLLED
      for (int e = Worker{}.rank(); own < blocks && e < (n + 1) * n; e += Worker::size)
        a_room(place + e % (n + 1), e / (n + 1)) = qr.r(e % (n + 1), e / (n + 1));
      const auto sides = b.block(top, 0, height, b.columns);
      each_sides<T, most, few_sides<Worker>>(
          Worker{}, height, b.columns, sides, [&](auto& x, int left) {
            const auto squares = qr.project(x);
            x.each([&](int r, int c) {
              const int i = x.rows.number(r);
              if (own < blocks && r * Worker::lanes <= N && i <= n && x.holds(r, c))
                b_room(place + i, left + x.number(c)) =
                    i < n ? x.columns[c][r] : from_real<T>(platform::sqrt(squares[c]));
            });
          });
    }
    team.sync();
    a = a_room.block(0, 0, kept, n).read_only();
    b = b_room.block(0, 0, kept, b.columns).read_only();
    a_room = a_room.block(kept, 0, a_room.rows - kept, n);
    b_room = b_room.block(kept, 0, b_room.rows - kept, b.columns);
  }
}

}  // namespace manymat
