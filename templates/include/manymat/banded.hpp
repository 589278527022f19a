// Solves op(A) X = B for a band matrix, by elimination with row exchanges. X is NaN if A is
// singular or not finite.
//   *_padded     an order up to M and a narrow band, on chip, by one thread
//   *_streamed   any order and a narrow band, by one thread
//   *_wide       any band, by one thread or a whole block
// On a GPU, all threads of a wave must call the first two together.
//
// Row j of `band` has column j of A, from `band.columns / 2` rows above the diagonal downwards.
// What would lie outside A is not used, and what a diagonal lacks at its end is 0.
#pragma once

#include <manymat/band/narrow.hpp>
#include <manymat/band/wide.hpp>

namespace manymat {

namespace detail {
template <int ROWS, class Team, class Band, class B, class X, class Checkpoints>
MANYMAT_FN auto solve_band(const Team& team, char trans, const Band& band, const B& b, const X& x,
                           const Checkpoints& checkpoints) {
  constexpr int middle = Band::fixed_columns / 2;
  const auto diagonal = [&](int offset, auto take) {
    take(band, trans == 'N' ? middle - offset : middle + offset, trans == 'N' ? offset : 0);
  };
  return solve_narrow_band<max_of(1, middle), ROWS>(team, trans == 'C', diagonal, b, x,
                                                    checkpoints);
}

template <int ROWS, class Team, class Side, class Main, class B, class X, class Checkpoints>
MANYMAT_FN auto solve_three(const Team& team, char trans, const Side& dl, const Main& d,
                            const Side& du, const B& b, const X& x,
                            const Checkpoints& checkpoints) {
  const auto diagonal = [&](int offset, auto take) {
    if (offset == 0)
      take(d, 0, 0);
    else
      take((offset < 0) == (trans == 'N') ? Side(dl) : Side(du), 0, min_of(offset, 0));
  };
  return solve_narrow_band<1, ROWS>(team, trans == 'C', diagonal, b, x, checkpoints);
}
}  // namespace detail

template <int M, class Team, class Band, class B, class X, class Info>
MANYMAT_FN void solve_banded_padded(const Team& team, char trans, const Band& band, const B& b,
                                    const X& x, const Info& info) {
  *info = detail::solve_band<M>(team, trans, band, b, x, NoCheckpoints{});
}
template <class Team, class Band, class B, class X, class Info, class Checkpoints>
MANYMAT_FN void solve_banded_streamed(const Team& team, char trans, const Band& band, const B& b,
                                      const X& x, const Info& info,
                                      const Checkpoints& checkpoints) {
  constexpr int rows = band_chunk_rows<typename B::Value>;
  *info = detail::solve_band<rows>(team, trans, band, b, x, checkpoints);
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
  *info = detail::solve_three<M>(team, trans, dl, d, du, b, x, NoCheckpoints{});
}
template <class Team, class Side, class Main, class B, class X, class Info, class Checkpoints>
MANYMAT_FN void solve_tridiagonal_streamed(const Team& team, char trans, const Side& dl,
                                           const Main& d, const Side& du, const B& b, const X& x,
                                           const Info& info, const Checkpoints& checkpoints) {
  constexpr int rows = band_chunk_rows<typename B::Value>;
  *info = detail::solve_three<rows>(team, trans, dl, d, du, b, x, checkpoints);
}

}  // namespace manymat
