// Triangular solves with many right-hand sides. Those stay in registers, while the triangle passes
// through shared memory a few columns at a time.
#pragma once

#include <manymat/core/masked.hpp>
#include <manymat/matrix/sides.hpp>
#include <manymat/triangular/substitution.hpp>

namespace manymat {

// For up to order N, and for the team that holds the right-hand sides.
template <class T, int N, class Team>
class TriangleWindow {
  static constexpr int lanes = Team::lanes;

 public:
  static constexpr bool has_all = N * N * sizeof(T) <= 8 * 1024;
  static constexpr int depth =
      has_all ? ceil_div(N, lanes) * lanes : max_of(lanes, sizeof(T) < 16 ? 16 : 8);

  // A lane finds its rows in 16-byte vectors, and the lanes' vectors lie side by side.
  MANYMAT_FN T& operator()(unsigned i, unsigned j) const {
    const unsigned r = i / lanes;
    return cells_[has_all ? j : j % depth][r / per_vector * lanes + i % lanes][r % per_vector];
  }

  // x = inv(t) x. Unless the window has all of t, fill(left) brings in the columns from that one.
  template <Triangle SHAPE, class X, class Fill, class Diagonal>
  MANYMAT_FN void solve(int order, X& x, Fill fill, Diagonal divisor) const {
    constexpr int count = ceil_div(N, depth);
    unrolled<count>([&](auto nth) {
      const int left = (SHAPE == Triangle::lower ? nth : count - 1 - nth) * depth;
      if (left >= order) return;
      if constexpr (!has_all) refill(fill, left);
      substitute<SHAPE>(triangle_of(*this, divisor), order, x, left, left + depth);
    });
  }
  template <class Fill>
  static MANYMAT_FN void refill(Fill fill, int left) {
    Team{}.sync();
    fill(left);
    Team{}.sync();
  }

 private:
  static constexpr int per_vector = 16 / sizeof(T);
  struct alignas(16) Vector : Array<T, per_vector> {};
  // An odd number of vectors in a column lessens the bank conflicts of a copy by rows.
  using Cells = Array<Array<Vector, ceil_div(N, lanes* per_vector) * lanes | 1>, depth>;
  Cells& cells_ = Team{}.template spread_scratch<Cells>();
};

// X = inv(t) B, for a t of up to order N in memory. read(i, j) gives an entry of B, and write(i, j,
// x) takes one of X, once the team has read that column.
template <int N, class Team, class T, class Read, class Write>
MANYMAT_FN void solve_lower_sides(const Team& team, const Source<T>& t, int count, Read read,
                                  Write write) {
  using Window = TriangleWindow<T, N, Team>;
  const Window window;
  const int n = t.stored.rows;
  // Neighbouring threads follow the triangle's memory.
  const auto fill = [&](int left) {
    constexpr unsigned depth = Window::depth;
    const unsigned height = ceil_div(N - left, depth) * depth;
    const bool down = walks_down(t.stored);
    const auto each_entry = [&](auto copy) {
      MANYMAT_UNROLL_BY_4
      for (unsigned e = team.rank(); e < height * depth; e += Team::size) {
        const int i = left + (down ? e % height : e / depth),
                  j = left + (down ? e / height : e % depth);
        if (i < n && j - i <= t.last) copy(window(i, j), t.stored(i, j));
      }
    };
    if (platform::can_start_copy(t.stored.data))
      each_entry([](T& cell, const T& entry) { platform::start_copy<sizeof(T)>(&cell, &entry); });
    else
      each_entry([](T& cell, const T& entry) { cell = entry; });
    platform::finish_copies();
  };
  if constexpr (Window::has_all) window.refill(fill, 0);
  // conj(t) X = B is t conj(X) = conj(B).
  transform_sides<T, N, many_sides<T, N, Team, N>>(
      team, n, count, [&](int i, int j) { return conjugate_if(t.conjugated, T(read(i, j))); },
      [&](auto& x) {
        window.template solve<Triangle::lower>(n, x, fill, [&](int k) {
          return Divisor<T>(select(t.unit, constant<T>(1), window(k, k)));
        });
        team.sync();
      },
      [&](int i, int j, T x) { write(i, j, conjugate_if(t.conjugated, x)); });
}

}  // namespace manymat
