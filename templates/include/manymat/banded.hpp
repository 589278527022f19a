// Solves op(A) X = B for a band matrix, by elimination with row exchanges. X is NaN if A is
// singular or not finite.
//   *_padded       an order up to M and a narrow band, on chip, by one thread
//   *_streamed     any order and a narrow band, by one thread
//   *_partitioned  the same by a GPU's block or a part of its one wave, with rotations, for
//                  operands in global memory
//   *_wide         any band, by one thread or a whole block
// On a GPU, all threads of a wave must call the first two together.
//
// Row j of `band` has column j of A, from `band.columns / 2` rows above the diagonal downwards.
// What would lie outside A is not used, and what a diagonal lacks at its end is 0.
#pragma once

#include <manymat/band/narrow.hpp>
#include <manymat/band/partitioned.hpp>
#include <manymat/band/wide.hpp>

namespace manymat {

namespace detail {
// As narrow.hpp takes them.
template <class Band>
MANYMAT_FN auto diagonals_of(char trans, const Band& band) {
  return [trans, &band](int offset, auto take) {
    constexpr int middle = Band::fixed_columns / 2;
    take(band, trans == 'N' ? middle - offset : middle + offset, trans == 'N' ? offset : 0);
  };
}
template <class Side, class Main>
MANYMAT_FN auto diagonals_of(char trans, const Side& dl, const Main& d, const Side& du) {
  return [trans, &dl, &d, &du](int offset, auto take) {
    if (offset == 0)
      take(d, 0, 0);
    else
      take((offset < 0) == (trans == 'N') ? Side(dl) : Side(du), 0, min_of(offset, 0));
  };
}
template <class Band>
constexpr int half_of = max_of(1, Band::fixed_columns / 2);

// Where the parts leave doubt, one thread decides, so `info` does not depend on the kernel.
template <int HALF, class Team, class Diagonal, class B, class X, class Info, class Checkpoints>
MANYMAT_FN void solve_in_parts(const Team& team, char trans, Diagonal diagonal, const B& b,
                               const X& x, const Info& info, const Checkpoints& checkpoints) {
  using Parts = PartitionedBand<typename B::Value, HALF, Team>;
  static_assert(Parts::checkpoint_columns <= Checkpoints::fixed_columns, "too many threads");
  const auto room = checkpoints.block(0, 0, checkpoints.rows, checkpoints.columns);
  bool is_done = b.columns > 0;
  MANYMAT_ROLLED
  for (int k = 0; k < b.columns && team.in_wave(is_done); k++)
    is_done = Parts(b.rows, trans == 'C', room).solve(diagonal, b.column(k), x.column(k));
  if (team.leads()) *info = 0;
  if (!team.in_wave(!is_done)) return;
  MANYMAT_ROLLED
  for (int turn = 0; turn < Team::per_block; turn++) {  // at the block's one chunk
    if (!is_done && team.leads() && turn == team.place_in_block())
      *info = solve_narrow_band<HALF, 4>(Solo{}, trans == 'C', diagonal, b, x, checkpoints);
    platform::sync_block();
  }
}
}  // namespace detail

template <int M, class Team, class Band, class B, class X, class Info>
MANYMAT_FN void solve_banded_padded(const Team& team, char trans, const Band& band, const B& b,
                                    const X& x, const Info& info) {
  *info = solve_narrow_band<detail::half_of<Band>, M>(
      team, trans == 'C', detail::diagonals_of(trans, band), b, x, NoCheckpoints{});
}
template <class Team, class Band, class B, class X, class Info, class Checkpoints>
MANYMAT_FN void solve_banded_streamed(const Team& team, char trans, const Band& band, const B& b,
                                      const X& x, const Info& info,
                                      const Checkpoints& checkpoints) {
  constexpr int rows = band_chunk_rows<typename B::Value>;
  *info = solve_narrow_band<detail::half_of<Band>, rows>(
      team, trans == 'C', detail::diagonals_of(trans, band), b, x, checkpoints);
}
template <class Team, class Band, class... Others>
MANYMAT_FN void solve_banded_partitioned(const Team& team, char trans, const Band& band,
                                         const Others&... others) {
  detail::solve_in_parts<detail::half_of<Band>>(team, trans, detail::diagonals_of(trans, band),
                                                others...);
}
template <class Team, class Band, class B, class X, class Info, class Rows>
MANYMAT_FN void solve_banded_wide(const Team& team, char trans, const Band& band, const B& b,
                                  const X& x, const Info& info, const Rows& rows) {
  const int middle = band.columns / 2, below = trans == 'N' ? band.columns - 1 - middle : middle;
  const auto entry = [&](int i, int j) {
    return trans == 'N' ? band(j, i - j + middle)
                        : conjugate_if(trans == 'C', band(i, j - i + middle));
  };
  const int first_zero = solve_wide_band(team, below, entry, b, x, rows);
  if (team.leads()) *info = first_zero;
}

template <int M, class Team, class Side, class Main, class B, class X, class Info>
MANYMAT_FN void solve_tridiagonal_padded(const Team& team, char trans, const Side& dl,
                                         const Main& d, const Side& du, const B& b, const X& x,
                                         const Info& info) {
  *info = solve_narrow_band<1, M>(team, trans == 'C', detail::diagonals_of(trans, dl, d, du), b, x,
                                  NoCheckpoints{});
}
template <class Team, class Side, class Main, class B, class X, class Info, class Checkpoints>
MANYMAT_FN void solve_tridiagonal_streamed(const Team& team, char trans, const Side& dl,
                                           const Main& d, const Side& du, const B& b, const X& x,
                                           const Info& info, const Checkpoints& checkpoints) {
  constexpr int rows = band_chunk_rows<typename B::Value>;
  *info = solve_narrow_band<1, rows>(team, trans == 'C', detail::diagonals_of(trans, dl, d, du), b,
                                     x, checkpoints);
}
template <class Team, class Side, class Main, class... Others>
MANYMAT_FN void solve_tridiagonal_partitioned(const Team& team, char trans, const Side& dl,
                                              const Main& d, const Side& du,
                                              const Others&... others) {
  detail::solve_in_parts<1>(team, trans, detail::diagonals_of(trans, dl, d, du), others...);
}

}  // namespace manymat
