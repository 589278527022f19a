// C = alpha A B + beta C, for matrices of any size in global memory, in tiles that pass through
// shared memory.
#pragma once

#include <manymat/core/long_sum.hpp>
#include <manymat/matrix/block_copy.hpp>
#include <manymat/matrix/entries.hpp>
#include <manymat/product/cpu_tile.hpp>

namespace manymat {

constexpr int product_tile = 64;

// Up to this many terms, a plain sum stays within 1e-5 in float32. Longer ones are a long_sum's,
// in runs of a quarter of that, and take twice the registers.
constexpr int longest_plain_product = 512;

// Columns of A, or rows of B.
template <class T>
struct alignas(16) ProductSlice {
  static constexpr int depth = sizeof(T) == 16 ? 16 : 32, stride = product_tile + 16 / sizeof(T);
  T lines[depth][stride];
};

// The same for a C of one tile or less. It has read all of A and B before it writes, so C may be a
// part of either. A is not read if alpha is 0, nor C if beta is. With LOWER, what lies above C's
// diagonal is not touched.
template <bool LOWER = false, bool IS_LONG = false, class Team, class T>
MANYMAT_OUTLINED void multiply_tile(Team team, T alpha, Source<T> a, Source<T> b, T beta,
                                    View<T> c) {
  using Slice = ProductSlice<T>;
  constexpr int tile = product_tile, depth = Slice::depth, stride = Slice::stride;
  constexpr int rows = tile / Team::groups, columns = tile / Team::lanes;
  auto& slices = team.template scratch<Array<Slice, 2>>();

  // Lanes must lie along C's memory. For C^T = B^T A^T, the slices only change places.
  const bool down = walks_down(c);
  const Slice &left = slices[down], &right = slices[!down];
  const View<T> result = transposed_if(down, c);
  const auto each = [&](auto body) {
    MANYMAT_UNROLL
    for (int s = 0; s < columns; s++) {
      MANYMAT_UNROLL
      for (int r = 0; r < rows; r++)
        body(r, s, team.group() * rows + r, s * Team::lanes + team.lane());
    }
  };

  Array<Array<T, columns>, rows> sums{}, totals{};
  const int inner = is_zero(alpha) ? 0 : a.stored.columns;
  for (int first = 0; first < inner; first += depth) {
    const int count = min_of(depth, inner - first);
    team.sync();
    const BlockCopy<tile, depth, 1, stride, T, true> from_a(team, a.block(0, first, c.rows, count),
                                                            &slices[0].lines[0][0]);
    const BlockCopy<depth, tile, stride, 1, T, true> from_b(
        team, b.block(first, 0, count, c.columns), &slices[1].lines[0][0]);
    from_a.finish();
    from_b.finish();
    team.sync();
    if (team.group() * rows < result.rows) {
      MANYMAT_ROLLED
      for (int run = 0; run < count; run += 4) {
        MANYMAT_UNROLL
        for (int k = run; k < run + 4; k++)
          each([&](int r, int s, int i, int j) {
            sums[r][s] = plus_product(sums[r][s], left.lines[k][i], right.lines[k][j]);
          });
      }
    }
    if (IS_LONG && (first + depth) % (longest_plain_product / 4) == 0) carry(totals, sums);
  }
  if constexpr (IS_LONG)
    each([&](int r, int s, int, int) { sums[r][s] = totals[r][s] + sums[r][s]; });

  // All of C's loads come before its stores, which they could not pass.
  const auto each_stored = [&](auto body) {
    T* entry = nullptr;
    each([&](int r, int s, int i, int j) {
      entry = r == 0 ? result.data + i * result.row_stride + j * result.column_stride
                     : entry + result.row_stride;
      if (i < result.rows && j < result.columns && (!LOWER || (down ? i <= j : j <= i)))
        body(sums[r][s], *entry);
    });
  };
  each([&](int r, int s, int, int) { sums[r][s] = alpha * sums[r][s]; });
  if (!is_zero(beta))
    each_stored([&](T& sum, const T& old) { sum = plus_product(sum, beta, old); });
  each_stored([](const T& sum, T& entry) { entry = sum; });
}

template <bool LOWER = false, bool IS_LONG = false, class T>
MANYMAT_OUTLINED void multiply_tile(Solo, T alpha, Source<T> a, Source<T> b, T beta, View<T> c) {
  auto& tile = Solo{}.scratch<CpuTile<product_tile, T>>();
  tile.clear(c.rows, c.columns);
  if (!is_zero(alpha)) tile.template add<IS_LONG>(a, b);
  const bool adds = !is_zero(beta);
  const auto result = [&](int i, int j, T old) {
    return adds ? plus_product(alpha * tile.sum(i, j), beta, old) : alpha * tile.sum(i, j);
  };
  if constexpr (LOWER) {
    for (int i = 0; i < c.rows; i++)
      for (int j = 0; j <= i; j++) c(i, j) = result(i, j, c(i, j));
  } else {
    transform(Solo{}, c, c, result);
  }
}

// The same for an A with any number of columns.
template <class Team, class T>
MANYMAT_FN void multiply_any_tile(const Team& team, T alpha, const Source<T>& a, const Source<T>& b,
                                  T beta, const View<T>& c) {
  if (a.stored.columns > longest_plain_product)
    multiply_tile<false, true>(team, alpha, a, b, beta, c);
  else
    multiply_tile(team, alpha, a, b, beta, c);
}

// Unless it MAY_BE_LONG, A has few columns.
template <bool MAY_BE_LONG = false, class Team, class T>
MANYMAT_FN void multiply(Crew<Team>& crew, T alpha, const Source<T>& a, const Source<T>& b, T beta,
                         const View<T>& c) {
  const int inner = a.stored.columns;
  share_pieces<product_tile, product_tile>(crew, c, [&](int i, int j, int height, int width) {
    const Source<T> rows = a.block(i, 0, height, inner), columns = b.block(0, j, inner, width);
    if constexpr (MAY_BE_LONG)
      multiply_any_tile(crew.team, alpha, rows, columns, beta, c.block(i, j, height, width));
    else
      multiply_tile(crew.team, alpha, rows, columns, beta, c.block(i, j, height, width));
  });
}

// C -= A B.
template <class Team, class T>
MANYMAT_FN void subtract_product(Crew<Team>& crew, const View<T>& c, const Source<T>& a,
                                 const View<T>& b) {
  multiply(crew, constant<T>(-1), a, whole(b).dynamic(), constant<T>(1), c);
}

}  // namespace manymat
