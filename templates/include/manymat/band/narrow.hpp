// Solves a system with a narrow band, ROWS rows at a time.
//
// U never goes to memory. On the way down, the elimination saves its state before each chunk; on
// the way up, it makes that chunk of U again. Reading A twice is less traffic than storing U.
#pragma once

#include <manymat/band/chunk.hpp>
#include <manymat/band/elimination.hpp>
#include <manymat/core/scaling.hpp>

namespace manymat {

// For a system that is one chunk.
struct NoCheckpoints {};

// A GPU's chunk has a cache line of each diagonal, and a CPU's fits its first cache.
template <class T>
constexpr int band_chunk_rows = (platform::is_gpu ? 128 : 4096) / sizeof(T);

namespace detail {
template <class T, int LINES, int ROWS, class Team, bool IS_IN_MEMORY>
MANYMAT_FN decltype(auto) chunk_for() {
  if constexpr (!platform::is_gpu || !IS_IN_MEMORY) {
    OwnChunk<T, LINES, ROWS> unset;
    return unset;
  } else if constexpr (Team::block > 1)
    return SharedChunk<T, LINES, ROWS, Team::block>();
  else  // one thread works for its block
    return Team{}.template scratch<OwnChunk<T, LINES, ROWS>>();
}
}  // namespace detail

// diagonal(offset, take) calls take(v, column, shift) if entry (i, i + offset) of the matrix is
// v(i + shift, column). `checkpoints` has a row for each of A's, which is more than it needs.
template <int HALF, int ROWS, class Team, class Diagonal, class B, class X, class Checkpoints>
MANYMAT_FN auto solve_narrow_band(const Team&, bool conjugates, Diagonal diagonal, const B& b,
                                  const X& x, const Checkpoints& checkpoints) {
  static_assert(Team::size == 1);
  using T = typename B::Value;
  constexpr int sides = B::fixed_columns == DYNAMIC ? 3 : min_of(3, max_of(1, B::fixed_columns));
  using Elimination = BandElimination<T, HALF, sides>;
  using Row = typename Elimination::Row;
  constexpr int width = Elimination::width, length = Elimination::length;
  constexpr bool is_whole = is_same<Checkpoints, NoCheckpoints>;
  auto&& chunk = detail::chunk_for<T, length, ROWS, Team, B::fixed_rows == DYNAMIC>();
  const int n = b.rows, last_chunk = is_whole ? 0 : (n - 1) / ROWS;

  Bits<T> peak{};
  Index<T> first_zero = index<T>(0);
  const auto solve_sides = [&](int side) {
    Elimination elimination;
    BandSubstitution<T, HALF, sides> substitution;
    const auto eliminate = [&](int i, const Row& row) {
      const Row of_u = elimination.take(row);
      first_zero = select(is_zero(of_u[0]) & (first_zero == 0), index<T>(i - HALF + 1), first_zero);
      return of_u;
    };

    // One loop for both ways, so that both round alike.
    MANYMAT_COMPACT
    for (int pass = -last_chunk; pass <= last_chunk; pass++) {
      const int first = (last_chunk - max_of(pass, -pass)) * ROWS, count = min_of(ROWS, n - first);
      unrolled<width>([&](int e) {
        const int offset = e - HALF;
        diagonal(offset, [&](const auto& v, int column, int shift) {
          const bool exists = 0 <= column && column < v.columns;
          const int end = exists * min_of(n - max_of(offset, 0), v.rows - shift) - first;
          const Stretch stretch = {column, first + shift, max_of(0, -offset - first),
                                   min_of(end, count)};
          chunk.start_load(e, v, stretch, count);
        });
      });
      unrolled<sides>([&](int c) {
        chunk.start_load(width + c, b, {side + c, first, 0, (side + c < b.columns) * count}, count);
      });
      if constexpr (!is_whole) {
        constexpr int columns = Checkpoints::fixed_columns;
        static_assert(HALF * length <= ROWS * columns);
        elimination.each_kept([&](T& kept, int r, int e) {
          const int i = first + (r * length + e) / columns, j = (r * length + e) % columns;
          if (pass < 0) checkpoints(i, j) = kept;
          if (pass > 0) kept = checkpoints(i, j);
        });
      }
      chunk.finish_loads();

      chunk.each_row(count, [&](int r) {
        Row row;
        Elimination::each_place([&](int e) {
          row[e] = conjugate_if(conjugates && e < width, chunk(e, r));
          if (e < width) peak = larger(peak, magnitude_bits(row[e]));
        });
        row = eliminate(first + r, row);
        Elimination::each_place([&](int e) { chunk(e, r) = row[e]; });
      });
      if (pass < 0) continue;
      if (pass == 0) {
        Array<Row, HALF> last_rows;
        unrolled<HALF>([&](int r) { last_rows[r] = eliminate(n + r, Row{}); });
        unrolled<HALF>([&](int r) { substitution.take(last_rows[HALF - 1 - r]); });
      }

      const Mask<T> is_usable = is_finite<T>(peak) & (first_zero == 0);
      chunk.each_row(count, [&](int nth) {
        const int r = count - 1 - nth;
        Row row;
        Elimination::each_place([&](int e) { row[e] = chunk(e, r); });
        const auto found = substitution.take(row);
        unrolled<sides>(
            [&](int c) { chunk(c, r) = select(is_usable, found[c], not_a_number<T>()); });
      });
      unrolled<sides>([&](int c) {
        if (side + c < b.columns) chunk.store(c, x, side + c, first, count);
      });
    }
  };

  if constexpr (platform::is_gpu && B::fixed_columns != DYNAMIC) {
    unrolled<ceil_div(max_of(1, B::fixed_columns), sides)>([&](int k) { solve_sides(k * sides); });
  } else {
    MANYMAT_COMPACT
    for (int side = 0; side < max_of(1, b.columns); side += sides) solve_sides(side);
  }
  return select(is_finite<T>(peak), first_zero, index<T>(0));
}

}  // namespace manymat
