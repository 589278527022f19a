// As many columns of a matrix of up to M rows as a block has registers for. A matrix that is too
// large for them is worked through slab by slab, and the finished ones pass by in a Window.
// Registers beyond the edges of the matrix hold junk, which never reaches the others.
#pragma once

#include <manymat/matrix/registers.hpp>
#include <manymat/matrix/window.hpp>

namespace manymat {

// Each group holds one run, in up to 64 registers a thread. That bounds the window to 32 KiB too.
template <class T, int M, class Team,
          int RUN = min_of(8, power_of_two_from(256 / sizeof(T) / ceil_div(M, 32) + 1) / 2)>
class Slab : public Matrix<T, ceil_div(M, 32) * 32, RUN * Team::groups, Team, Form::exact, RUN> {
  using Base = typename Slab::Matrix;

 public:
  static_assert(Team::lanes == 32 && power_of_two_from(Team::groups) == Team::groups);
  static_assert(Team::groups >= 2, "the window must have room for two runs");
  using Base::columns, Base::height, Base::lanes, Base::most_columns, Base::number;
  static constexpr int depth = min_of(Team::groups, 4) * RUN;

  const Team team{};
  const Window<T, height * lanes, depth, Team> window{};

  MANYMAT_FN Slab() { columns = {}; }

  MANYMAT_FN int row(int r) const { return this->rows.number(r); }

  // Up to COUNT columns of a, from `left` on.
  template <int COUNT = most_columns, class A>
  static MANYMAT_FN auto part(const A& a, int left) {
    return a.block(0, left, a.rows, min_of(COUNT, a.columns - left));
  }

  // As Window::load does, for a matrix that is no wider than the slab.
  template <class A, class Entry>
  MANYMAT_FN void load(const A& a, int top, Entry entry) {
    MANYMAT_ROLLED
    for (int left = 0; left < a.columns; left += depth) {
      window.load(part<depth>(a, left), top,
                  [&](int i, int j) -> auto& { return entry(i, left + j); });
      each_in_window(left, [&](T& x, int r, int j) { x = window(row(r), j); });
    }
  }
  // write(i, j, x) for a's entries from row `top` on. Register r counts as row place(r).
  template <class A, class Write>
  MANYMAT_FN void store(const A& a, int top, Write write) {
    store(a, top, write, [&](int r) { return row(r); });
  }
  template <class A, class Write, class Place>
  MANYMAT_FN void store(const A& a, int top, Write write, Place place) {
    MANYMAT_ROLLED
    for (int left = 0; left < a.columns; left += depth) {
      team.sync();
      each_in_window(left, [&](T x, int r, int j) { window(place(r), j) = x; });
      team.sync();
      window.each_cell(part<depth>(a, left), top,
                       [&](int i, int j) { write(i, left + j, window(i, j)); });
    }
  }

  // body(r) for the registers from `first` to before `end`.
  template <class Body>
  static MANYMAT_FN void each_row(int first, int end, Body body) {
    MANYMAT_UNROLL
    for (int r = 0; r < height; r++)
      if (first <= r && r < end) body(r);
  }
  template <class Body>
  static MANYMAT_FN void each_row(Body body) {
    each_row(0, height, body);
  }
  // body(r) for the register that holds row i. Each register has a copy of the body.
  template <class Body>
  static MANYMAT_FN void at_row(int i, Body body) {
    unrolled<height>([&](auto r) {
      if (unsigned(i) / lanes == r) body(r);
    });
  }
  // body(true) in the groups that are chosen. Those that share a wave with one must run along, for
  // the sake of its shuffles, and get body(false).
  template <class Body>
  static MANYMAT_FN void in_groups(bool is_chosen, Body body) {
    if (platform::wave_any(is_chosen)) body(platform::wave_size == lanes || is_chosen);
  }

 private:
  template <class Body>
  MANYMAT_FN void each_in_window(int left, Body body) {
    if (unsigned(number(0) - left) >= depth) return;
    this->each_column(
        0, [&](int c) { each_row([&](int r) { body(columns[c][r], r, number(c) - left); }); });
  }
};

}  // namespace manymat
