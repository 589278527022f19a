// The implicit QR iteration on a real symmetric tridiagonal matrix, with no branch on a value. So
// the matrices of a wave or a SIMD pack stay in step, and each has the bits that it would alone.
//
// Every thread of the team works out every rotation, which takes no longer than waiting for one
// that does. A sweep passes over the whole matrix, and is the identity outside the active block.
#pragma once

#include <manymat/eigen/deflation.hpp>

namespace manymat {

// For an order up to N. The matrix must have had its Scaling.
template <class R, int N, class Team>
class LockstepIteration {
 public:
  MANYMAT_FN explicit LockstepIteration(int n) : n_(n) {
    if constexpr (platform::is_gpu) {
      if constexpr (is_alone) swept() = {};
      each_own(N, [&](int k) { current()[k] = {}; });
    }
  }

  // Entry (k, k) and the one below it. One thread sets these.
  MANYMAT_FN void set(int k, R d, R e) { swept()[k] = Entry{d, e}; }

  // turn(k, c, s) for each rotation of columns k and k + 1. Returns LAPACK's `info`.
  template <class Turn>
  MANYMAT_FN Index<R> run(Turn turn) {
    int end = n_ - 1;  // no matrix's block reaches further
    MANYMAT_ROLLED
    for (int sweeps_left = sweeps_per_order * n_;; sweeps_left--) {
      find_block(end);
      while (end > 0 && !team_.in_wave(last_ >= end)) end--;
      if (end <= 0) return index<R>(0);
      if (sweeps_left == 0) return unconverged();
      sweep(end, turn);
    }
  }

  MANYMAT_FN R value(int k) const { return current()[k].d + R{}; }  // a zero loses its sign

 private:
  static constexpr bool is_alone = Team::size == 1;
  // Rotations with no branch between them. One is found while the one before is applied.
  static constexpr int run_length = is_alone ? 1 : N <= 16 ? 2 : 4;
  struct alignas(platform::is_gpu ? 2 * sizeof(R) : alignof(R)) Entry {
    R d, e;
  };
  // A team's leader may be ahead of the others, so it writes a sweep's results to a second copy.
  struct Entries : Array<Array<Entry, N>, is_alone ? 1 : 2> {};

  const Team team_{};
  const int n_;
  Index<R> first_, last_;
  Common<Entries, Team> entries_;

  MANYMAT_FN Array<Entry, N>& current() const { return (*entries_)[0]; }
  MANYMAT_FN Array<Entry, N>& swept() const { return (*entries_)[!is_alone]; }

  template <class Body>
  MANYMAT_FN void each_own(int count, Body body) const {
    if constexpr (platform::is_gpu)
      unrolled<ceil_div(N, Team::size)>([&](int nth) {
        if (const int k = nth * Team::size + team_.rank(); k < count) body(k);
      });
    else
      for (int k = 0; k < count; k++) body(k);
  }

  // Zeroes what is negligible. The last block that is left is first_..last_.
  MANYMAT_FN void find_block(int end) {
    team_.sync();
    first_ = last_ = index<R>(0);
    each_own(end + 1, [&](int k) {
      const Entry x = swept()[k];
      const R next = k < end ? swept()[min_of(k + 1, N - 1)].d : R{}, e = k < end ? x.e : R{};
      const Mask<R> splits = is_negligible(e * e, x.d, next);
      current()[k] = Entry{x.d, select(splits, R{}, e)};
      last_ = select(splits, last_, index<R>(k + 1));
    });
    last_ = team_.largest_of_all(last_);
    each_own(end, [&](int k) {
      first_ = select((current()[k].e == 0) & (k < last_), index<R>(k + 1), first_);
    });
    first_ = team_.largest_of_all(first_);
    team_.sync();
  }

  MANYMAT_FN R find_shift(int end) {
    Entry upper = {R{}, constant<R>(1)};
    R lower{};
    if constexpr (is_alone) {
      each_own(end, [&](int k) {
        const auto is_last = last_ == k + 1;
        upper = Entry{select(is_last, current()[k].d, upper.d),
                      select(is_last, current()[k].e, upper.e)};
        lower = select(is_last, current()[min_of(k + 1, N - 1)].d, lower);
      });
    } else if (last_ > 0) {
      upper = current()[last_ - 1];
      lower = current()[last_].d;
    }
    return wilkinson_shift(upper.d, upper.e, lower);
  }

  // The rotation at first_ makes a bulge, and the next ones chase it out. Where there is none, the
  // rotation is the identity, and each entry comes through exactly.
  template <class Turn>
  MANYMAT_FN void sweep(int end, Turn turn) {
    const R shift = find_shift(end), one = constant<R>(1);
    R c = one, s{}, below{}, own{}, diagonal = current()[0].d;
    const auto rotate = [&](int k) {
      const R e = current()[k].e, next = current()[k + 1].d, kept = c * e;
      const auto starts = first_ == k;
      const R f = select(starts, diagonal - shift, below), g = select(starts, e, s * e);
      const R squares = plus_square(g * g, f);
      const Mask<R> turns = (g != 0) & (squares > two_to_the<R, 2 - Traits<R>::bias>());
      const QuickRoot<R> length(platform::is_gpu ? squares : select(turns, squares, one));
      c = select(turns, length.divide(f), one);
      s = select(turns, length.divide(g), R{});

      const R spread = (next - diagonal) * s + 2 * c * kept, moved = s * spread;
      if (k > 0 && team_.leads())
        swept()[k - 1] = Entry{own, select(turns & !starts, length.value, below)};
      own = diagonal + moved;
      diagonal = next - moved;
      below = c * spread - kept;
      turn(k, c, s);
    };
    unrolled<ceil_div(N, run_length)>([&](int nth) {
      const int first = nth * run_length, stop = min_of(first + run_length, N - 1);
      if (first >= stop || first >= end) return;
      unrolled<run_length>([&](int k) {
        if (first + k < stop) rotate(first + k);
      });
      if (team_.leads()) {
        swept()[stop - 1] = Entry{own, below};
        swept()[stop].d = diagonal;
      }
    });
  }

  MANYMAT_FN Index<R> unconverged() {
    Index<R> count = index<R>(0);
    each_own(n_, [&](int k) { count = select(current()[k].e != 0, count + 1, count); });
    return team_.sum_of_all(count);
  }
};

}  // namespace manymat
