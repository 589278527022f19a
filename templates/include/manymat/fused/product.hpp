// Products of values that any thread can read. A sum is a product with ones.
#pragma once

#include <manymat/fused/values.hpp>

namespace manymat::fused {

// c + a b, where b may be real though the others are complex.
template <class T, class Factor>
MANYMAT_FN T plus_term(T c, T a, Factor b) {
  if constexpr (is_same<T, Factor>)
    return plus_product(c, a, b);
  else
    return c + a * b;
}

// An H x W tile of a b, in rows row(r) and columns column(c), over k = first, first + STEP, ...
template <int H, int W, int K, int STEP = 1, class A, class B, class Row, class Column>
MANYMAT_FN auto tile_of_product(const A& a, const B& b, Row row, Column column, int first = 0) {
  using Tile = Array<Array<EntryOf<A>, H>, W>;
  const auto add = [&](Tile& sums, int k) __attribute__((always_inline)) {
    Array<EntryOf<A>, H> left;
    MANYMAT_UNROLL
    for (int r = 0; r < H; r++) left[r] = a({row(r), k});
    MANYMAT_UNROLL
    for (int c = 0; c < W; c++) {
      const auto right = b({k, column(c)});
      MANYMAT_UNROLL
      for (int r = 0; r < H; r++) sums[c][r] = plus_term(sums[c][r], left[r], right);
    }
  };
  constexpr int terms = ceil_div(K, STEP);
  if constexpr (terms > 4 * plain_terms) {
    return long_sum<Tile>(first, K, STEP, add);
  } else {
    Tile sums{};
    // A lone thread's factors are in registers, and its products are never so long.
    if constexpr (H * W * terms <= 640) {
      MANYMAT_UNROLL
      for (int n = 0; n < terms; n++)
        if (K % STEP == 0 || first + n * STEP < K) add(sums, first + n * STEP);
    } else {
      MANYMAT_UNROLL_BY_4
      for (int k = first; k < K; k += STEP) add(sums, k);
    }
    return sums;
  }
}

// One entry, for a product that is too large to hold.
template <int K, class A, class B>
MANYMAT_FN auto dot(const A& a, const B& b, At at) {
  return tile_of_product<1, 1, K>(a, b, [&](int) { return at.i; }, [&](int) { return at.j; })[0][0];
}

template <int M, int K, int N, class Team, class A, class B>
MANYMAT_FN auto product(const Team& team, const A& a, const B& b) {
  using T = EntryOf<A>;
  Held<T, M, N, Holder<Team, M, N>> found;
  auto& x = found.matrix;
  const auto same = [](int k) { return k; };

  if constexpr (!platform::is_gpu) {
    // In tiles that fit the processor's registers.
    constexpr int H = M % 4 && M % 3 == 0 ? 3 : min_of(M, 4);
    constexpr int W = N % 4 && N % 3 == 0 ? 3 : min_of(N, 4);
    for (int j = 0; j < N; j += W) {
      for (int i = 0; i < M; i += H) {
        const int top = min_of(i, M - H), left = min_of(j, N - W);
        const auto tile = tile_of_product<H, W, K>(
            a, b, [&](int r) { return top + r; }, [&](int c) { return left + c; });
        for (int c = 0; c < W; c++)
          for (int r = 0; r < H; r++) x(top + r, left + c) = tile[c][r];
      }
    }
  } else if constexpr (Team::size > 1 && M * N * sizeof(T) <= 192 && K >= 4 * Team::size) {
    // Split-K: the result is too small to share out, so each thread takes some of the terms.
    auto sums = tile_of_product<M, N, K, Team::size>(a, b, same, same, team.rank());
    unrolled<M * N>([&](int e) { sums[e / M][e % M] = team.sum_of_all(sums[e / M][e % M]); });
    found = held<M, N>(team, [&](At at) {
      return select_among<M * N>(at.j * M + at.i, [&](int e) { return sums[e / M][e % M]; });
    });
  } else {
    using Tile = decltype(found.matrix);
    const auto tile = tile_of_product<Tile::height, Tile::width, K>(
        a, b, [&](int r) { return found.place(r, 0).i; },
        [&](int c) { return found.place(0, c).j; });
    x.each([&](int r, int c) { x.columns[c][r] = tile[c][r]; });
  }
  return found;
}

}  // namespace manymat::fused
