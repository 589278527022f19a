// The pseudo-inverse, and minimum-norm least-squares solutions, for a matrix of any rank. Singular
// values up to |rcond| times the largest count as 0, as do those under SvdFactors' least_cutoff. If
// rcond is negative, so do those that the rounding of the entries alone could account for.
// The conventions are svd.hpp's.
//   *_padded   any shape up to M x N, in registers
//   *_narrow   the same with a fixed number of columns
//   *_streamed the same for one right-hand side, on a GPU, with a thread for each column
//   *_tall     any number of rows, and up to N columns
//   *_streamed_tall  both. Its error grows with the root of the number of rows
//   *_large    any shape
//   *_blocked  the same by a crew
//
// All but *_large try QR, if shared memory allows, and keep its result only where the rank is
// surely full. So every rank that is in doubt is decided by the SVD of A itself, whatever the
// kernel.
#pragma once

#include <manymat/qr/least_squares.hpp>
#include <manymat/qr/tsqr.hpp>
#include <manymat/svd/blocked_inverse.hpp>
#include <manymat/svd/least_squares.hpp>

namespace manymat {

namespace detail {
// Tries is_done = by_qr(), if there is shared memory for it, and then by_svd(svd, is_done).
template <int M, int N, bool WANTS_VALUES, class Team, class T, class A, class ByQr, class BySvd>
MANYMAT_FN void qr_or_svd(const Team& team, T rcond, const A& a, ByQr by_qr, BySvd by_svd) {
  constexpr int longer = max_of(M, N), shorter = min_of(M, N);
  using Svd = RareSvd<T, longer, shorter, Team>;
  // A thread may also pass a column through shared memory, in QR's posts and in Jacobi's sweeps.
  constexpr int posts = (Team::groups > 1) * 2 * (longer + Team::lanes) * sizeof(T);
  constexpr int sweeps =
      (Team::size > 32) * Team::size * min_of(64, ceil_div(shorter, Svd::Team::lanes) * sizeof(T));
  constexpr int room = platform::is_gpu ? 44 * 1024 / Team::per_block - posts - sweeps -
                                              TallQr<T, longer, shorter, Team>::shared_bytes
                                        : 0;
  constexpr bool has_room_for_both = Svd::shared_bytes <= room;
  // ROCm 6 would not inline so long a kernel, and would pass its arguments in scratch memory.
  constexpr bool is_too_long = platform::wave_size == 64 && Traits<T>::is_complex;
  // Two short columns take one rotation, which costs no more than QR and rounds less. And R's
  // values would take as long as an SVD in registers does.
  constexpr bool tries_qr =
      (shorter > 2 || longer > 4) &&
      (has_room_for_both || (!WANTS_VALUES && !is_too_long && room >= 4 * 1024));
  Mask<T> is_done{};
  if constexpr (tries_qr) {
    is_done = by_qr(Constant<longer>{}, Constant<shorter>{});
    if (!team.in_wave(!is_done)) return;
    team.sync();
  }
  const Real<T> cutoff = absolute(real_part(rcond));
  const auto finish = [&](const auto& svd) { by_svd(svd, is_done); };
  // Low rank is common here, and registers take under half the time, for twice the compilation.
  constexpr bool prefers_registers = !WANTS_VALUES && shorter > 8 && longer <= 2 * shorter;
  if constexpr (tries_qr && has_room_for_both && !prefers_registers)
    Svd::decompose(a, finish, cutoff);
  else
    decompose_in_registers<M, N, true>(team, a, finish, cutoff);
}

// write_solutions, for the problems that QR has not done.
template <class Svd, class Done, class T, class A, class B, class... Results>
MANYMAT_FN void write_other_solutions(const Svd& svd, Done is_done, T rcond, const A& a, const B& b,
                                      const Results&... results) {
  write_solutions(svd, rcond, a, b, kept_if(is_done, results)...);
}
}  // namespace detail

template <int M, int N, class Team, class T, class A, class Out, class Info>
MANYMAT_FN void pinv_padded(const Team& team, T rcond, const A& a, const Out& out,
                            const Info& info) {
  detail::qr_or_svd<M, N, false>(
      team, rcond, a,
      [&](auto m, auto n) { return pinv_by_qr<m.value, n.value>(team, rcond, a, out, info); },
      [&](const auto& svd, Mask<T> is_done) {
        write_pseudo_inverse(svd, rcond, a, kept_if(is_done, out), kept_if(is_done, info));
      });
}
template <int M, class Team, class T, class A, class Out, class Info>
MANYMAT_FN void pinv_narrow(const Team& team, T rcond, const A& a, const Out& out,
                            const Info& info) {
  pinv_padded<M, A::fixed_columns>(team, rcond, a.block(0, 0, a.rows, a.columns),
                                   out.block(0, 0, out.rows, out.columns), info);
}
template <class Team, class T, class A, class Out, class Info, class Spare>
MANYMAT_FN void pinv_large(const Team& team, T rcond, const A& a, const Out& out, const Info& info,
                           const View<T>& wt, const View<T>& vt, const Spare& spare) {
  decompose_for_inverse(
      team, a, wt, vt, spare.data,
      [&](const auto& svd) { write_pseudo_inverse(svd, rcond, a, out, info); }, real_part(rcond));
}
template <class Team, class T, class Info, class... Workspace>
MANYMAT_FN void pinv_blocked(Crew<Team>& crew, T rcond, const View<const T>& a, const View<T>& out,
                             const Info& info, const Workspace&... workspace) {
  BlockedInverse(crew, a, real_part(rcond), workspace...).write_inverse(out, info);
}

// `residuals` gets the squared norm of each column of B - A X.
template <int M, int N, class Team, class T, class A, class B, class X, class Residuals, class Rank,
          class S, class Info>
MANYMAT_FN void lstsq_padded(const Team& team, T rcond, const A& a, const B& b, const X& x,
                             const Residuals& residuals, const Rank& rank, const S& s,
                             const Info& info) {
  detail::qr_or_svd<M, N, !is_same<S, Discarded>>(
      team, rcond, a,
      [&](auto m, auto n) {
        return lstsq_by_qr<m.value, n.value, (M <= N)>(team, rcond, a, b, x, residuals, rank, s,
                                                       info);
      },
      [&](const auto& svd, Mask<T> is_done) {
        detail::write_other_solutions(svd, is_done, rcond, a, b, x, residuals, rank, s, info);
      });
}
template <int M, class Team, class T, class A, class... Others>
MANYMAT_FN void lstsq_narrow(const Team& team, T rcond, const A& a, const Others&... others) {
  lstsq_padded<M, A::fixed_columns>(team, rcond, a.block(0, 0, a.rows, a.columns), others...);
}
template <int M, int N, class Team, class T, class A, class B, class X, class Residuals, class Rank,
          class S, class Info>
MANYMAT_FN void lstsq_streamed(const Team& team, T rcond, const A& a, const B& b, const X& x,
                               const Residuals& residuals, const Rank& rank, const S& s,
                               const Info& info) {
  using Svd = RareSvd<T, max_of(M, N), min_of(M, N), Team>;
  using Usual = typename FitInBlocks<T, M, N, Team>::Room;
  auto& room = typename Svd::Team{}.template spread_scratch<typename Svd::template Room<Usual>>();
  const bool is_done =
      lstsq_by_streaming<M, N>(team, room.usual, rcond, a, b, x, residuals, rank, s, info);
  if (!team.in_wave(!is_done)) return;
  team.sync();
  Svd::template decompose<Usual>(
      a,
      [&](const auto& svd) {
        detail::write_other_solutions(svd, is_done, rcond, a, b, x, residuals, rank, s, info);
      },
      absolute(real_part(rcond)));
}
template <int N, class Team, class T, class A, class B, class X, class Residuals, class Rank,
          class S, class Info>
MANYMAT_FN void lstsq_streamed_tall(const Team& team, T rcond, const A& a, const B& b, const X& x,
                                    const Residuals& residuals, const Rank& rank, const S& s,
                                    const Info& info, const View<T>& wt, const View<T>& vt) {
  static_assert(Team::per_block == 1, "it branches on values");
  constexpr int enough_rows = 1024;
  auto& room = team.template scratch<typename FitInBlocks<T, enough_rows, N, Team>::Room>();
  if (lstsq_by_streaming<enough_rows, N>(team, room, rcond, a, b, x, residuals, rank, s, info))
    return;
  team.sync();
  decompose_in_memory<N>(
      Regrouped<Team, 4>{}, a, wt, vt,
      [&](const auto& svd) { write_solutions(svd, rcond, a, b, x, residuals, rank, s, info); },
      absolute(real_part(rcond)));
}
template <class Team, class T, class A, class B, class X, class Residuals, class Rank, class S,
          class Info, class Spare>
MANYMAT_FN void lstsq_large(const Team& team, T rcond, const A& a, const B& b, const X& x,
                            const Residuals& residuals, const Rank& rank, const S& s,
                            const Info& info, const View<T>& wt, const View<T>& vt,
                            const Spare& spare) {
  decompose_for_inverse(
      team, a, wt, vt, spare.data,
      [&](const auto& svd) { write_solutions(svd, rcond, a, b, x, residuals, rank, s, info); },
      real_part(rcond));
}
template <class Team, class T, class Residuals, class Rank, class S, class Info, class... Workspace>
MANYMAT_FN void lstsq_blocked(Crew<Team>& crew, T rcond, const View<const T>& a,
                              const View<const T>& b, const View<T>& x, const Residuals& residuals,
                              const Rank& rank, const S& s, const Info& info,
                              const Workspace&... workspace) {
  BlockedInverse(crew, a, real_part(rcond), workspace...)
      .write_solutions(b, x, residuals.column(0), rank, s, info);
}
template <int N, class Team, class T, class A, class B, class X, class Residuals, class Rank,
          class S, class Info>
MANYMAT_LARGE void lstsq_tall(const Team& team, T rcond, const A& a, const B& b, const X& x,
                              const Residuals& residuals, const Rank& rank, const S& s,
                              const Info& info, const View<T>& wt, const View<T>& vt,
                              const View<T>& bt) {
  static_assert(Team::per_block == 1, "it branches on values");
  using Worker = BlockTeam<N, Team>;
  bool is_done = false;
  if (a.rows >= a.columns) {
    View<const T> short_a = a.read_only(), short_b = b.read_only();
    shorten<N>(team, short_a, short_b, wt.transposed(), bt.transposed());
    if (Worker::size == Team::size || platform::wave_any(team.leads()))
      is_done = lstsq_by_qr<block_rows<T, N, Worker>, N, false>(Worker{}, rcond, short_a, short_b,
                                                                x, residuals, rank, s, info);
  }
  if (team.from_leader([&] { return is_done; })) return;
  decompose_in_memory<N>(
      team, a, wt, vt,
      [&](const auto& svd) { write_solutions(svd, rcond, a, b, x, residuals, rank, s, info); },
      absolute(real_part(rcond)));
}

// ---- The same without the singular values.

template <int M, int N, class Team, class T, class A, class B, class X, class Residuals, class Rank,
          class Info>
MANYMAT_FN void gelsy_padded(const Team& team, T rcond, const A& a, const B& b, const X& x,
                             const Residuals& residuals, const Rank& rank, const Info& info) {
  lstsq_padded<M, N>(team, rcond, a, b, x, residuals, rank, Discarded{}, info);
}
template <int M, class Team, class T, class A, class... Others>
MANYMAT_FN void gelsy_narrow(const Team& team, T rcond, const A& a, const Others&... others) {
  gelsy_padded<M, A::fixed_columns>(team, rcond, a.block(0, 0, a.rows, a.columns), others...);
}
template <int M, int N, class Team, class T, class A, class B, class X, class Residuals, class Rank,
          class Info>
MANYMAT_FN void gelsy_streamed(const Team& team, T rcond, const A& a, const B& b, const X& x,
                               const Residuals& residuals, const Rank& rank, const Info& info) {
  lstsq_streamed<M, N>(team, rcond, a, b, x, residuals, rank, Discarded{}, info);
}
template <int N, class Team, class T, class A, class B, class X, class Residuals, class Rank,
          class... Others>
MANYMAT_FN void gelsy_streamed_tall(const Team& team, T rcond, const A& a, const B& b, const X& x,
                                    const Residuals& residuals, const Rank& rank,
                                    const Others&... others) {
  lstsq_streamed_tall<N>(team, rcond, a, b, x, residuals, rank, Discarded{}, others...);
}
template <class Team, class T, class A, class B, class X, class Residuals, class Rank,
          class... Others>
MANYMAT_FN void gelsy_large(const Team& team, T rcond, const A& a, const B& b, const X& x,
                            const Residuals& residuals, const Rank& rank, const Others&... others) {
  lstsq_large(team, rcond, a, b, x, residuals, rank, Discarded{}, others...);
}
template <class Team, class T, class A, class B, class X, class Residuals, class Rank,
          class... Others>
MANYMAT_FN void gelsy_blocked(Crew<Team>& crew, T rcond, const A& a, const B& b, const X& x,
                              const Residuals& residuals, const Rank& rank,
                              const Others&... others) {
  lstsq_blocked(crew, rcond, a, b, x, residuals, rank, Discarded{}, others...);
}
template <int N, class Team, class T, class A, class B, class X, class Residuals, class Rank,
          class... Others>
MANYMAT_FN void gelsy_tall(const Team& team, T rcond, const A& a, const B& b, const X& x,
                           const Residuals& residuals, const Rank& rank, const Others&... others) {
  lstsq_tall<N>(team, rcond, a, b, x, residuals, rank, Discarded{}, others...);
}

}  // namespace manymat
