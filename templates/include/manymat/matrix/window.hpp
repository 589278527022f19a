// A few columns of a matrix in shared memory, on their way between global memory and registers.
#pragma once

#include <manymat/core/team.hpp>
#include <manymat/core/view.hpp>

namespace manymat {

template <class T, int HEIGHT, int WIDTH, class Team>
class Window {
 public:
  MANYMAT_FN T& operator()(int i, int j) const { return cells_[j * stride + i]; }

  // Takes entry(i, j), which lies in memory much as a(i, j) does, for a's rows from `top` on.
  template <class Matrix, class Entry>
  MANYMAT_FN void load(const Matrix& a, int top, Entry entry) const {
    team_.sync();
    if (__builtin_expect(platform::can_start_copy(a.data), true)) {
      each_cell(a, top, [&](int i, int j) {
        platform::start_copy<sizeof(T)>(&(*this)(i, j), &entry(i, j));
      });
    } else if (const int j = team_.rank() % WIDTH; j < a.columns) {
      // Rare, and kept short: a longer loop would push a slab's registers into memory.
      MANYMAT_ROLLED
      for (int i = top + team_.rank() / WIDTH; i < a.rows; i += Team::size / WIDTH)
        (*this)(i, j) = entry(i, j);
    }
    platform::finish_copies();
    team_.sync();
  }

  // body(i, j) for a's entries from row `top` on. Neighbouring threads follow a's memory.
  template <class Matrix, class Body>
  MANYMAT_FN void each_cell(const Matrix& a, int top, Body body) const {
    if (walks_down(a)) {
      MANYMAT_ROLLED
      for (int i = top + team_.rank(); i < a.rows; i += Team::size) {
        MANYMAT_UNROLL_BY_4
        for (int j = 0; j < a.columns; j++) body(i, j);
      }
    } else if (const int j = team_.rank() % WIDTH; j < a.columns) {
      MANYMAT_UNROLL_BY_4
      for (int i = top + team_.rank() / WIDTH; i < a.rows; i += Team::size / WIDTH) body(i, j);
    }
  }

 private:
  static constexpr int stride = HEIGHT | 1;  // spreads both rows and columns over the banks
  struct alignas(16) Cells : Array<T, stride * WIDTH> {};

  const Team team_{};
  T* const cells_ = team_.template scratch<Cells>().items;
};

}  // namespace manymat
