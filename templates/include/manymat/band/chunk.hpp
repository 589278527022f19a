// ROWS entries from each of several long vectors, on chip, for a thread with a problem of its own.
#pragma once

#include <manymat/core/team.hpp>
#include <manymat/core/view.hpp>

namespace manymat {

template <class RealPack, class T, int M, int N>
class PackView;

// Entry r of a line is v(first + r, column). It exists for r in begin..end, and is otherwise 0.
struct Stretch {
  int column, first, begin, end;
};

// On a CPU, and for operands that are in a GPU thread's registers.
template <class T, int LINES, int ROWS>
struct OwnChunk {
  MANYMAT_FN T& operator()(int line, int r) { return cells_[line][r]; }

  template <class Body>
  static MANYMAT_FN void each_row(int count, Body body) {
    if constexpr (platform::is_gpu) {
      unrolled<ROWS>([&](int r) {
        if (r < count) body(r);
      });
    } else {
      MANYMAT_COMPACT
      for (int r = 0; r < count; r++) body(r);
    }
  }
  template <class V>
  MANYMAT_FN void start_load(int line, const V& v, Stretch s, int count) {
    each_row(count, [&](int r) {
      cells_[line][r] = s.begin <= r && r < s.end ? T(v(s.first + r, s.column)) : T{};
    });
  }
  template <class RealPack, class Element, int M, int N>
  MANYMAT_OUTLINED void start_load(int line, const PackView<RealPack, Element, M, N>& v, Stretch s,
                                   int count) {
    for (int r = 0; r < min_of(s.begin, count); r++) cells_[line][r] = T{};
    for (int r = max_of(s.end, 0); r < count; r++) cells_[line][r] = T{};
    if (s.begin < s.end)
      v.copy_down(s.first + s.begin, s.column, s.end - s.begin, &cells_[line][s.begin]);
  }
  MANYMAT_FN void finish_loads() {}
  template <class V>
  MANYMAT_FN void store(int line, const V& v, int column, int first, int count) {
    each_row(count, [&](int r) { v(first + r, column) = cells_[line][r]; });
  }

 private:
  Array<Array<T, ROWS>, LINES> cells_;
};

// In a GPU's shared memory. Where each problem's entries lie together, ROWS neighbouring threads
// move one problem's line at a time, so that their accesses coalesce.
template <class T, int LINES, int ROWS, int BLOCK>
struct SharedChunk {
  MANYMAT_FN T& operator()(int line, int r) const { return cells(neighbours_.lane(), line)[r]; }

  template <class Body>
  static MANYMAT_FN void each_row(int count, Body body) {
    MANYMAT_UNROLL_BY_4
    for (int r = 0; r < count; r++) body(r);
  }
  template <class V>
  MANYMAT_FN void start_load(int line, const V& v, Stretch s, int) const {
    if (neighbours_.in_wave(!platform::can_start_copy(v.data))) {
      neighbours_.sync();
      for (int r = 0; r < ROWS; r++)
        (*this)(line, r) = s.begin <= r && r < s.end ? v(s.first + r, s.column) : T{};
      return;
    }
    each_cell(line, v, s, [](T* cell, const T* entry, bool exists) {
      platform::start_copy_or_zero<sizeof(T)>(cell, entry, exists);
    });
  }
  MANYMAT_FN void finish_loads() const {
    platform::finish_copies();
    neighbours_.sync();
  }
  template <class V>
  MANYMAT_FN void store(int line, const V& v, int column, int first, int count) const {
    each_cell(line, v, {column, first, 0, count}, [](T* cell, T* entry, bool exists) {
      if (exists) *entry = *cell;
    });
  }

 private:
  using Neighbours = Team<ROWS, 1, BLOCK>;
  // An odd length puts the threads' cells in different banks.
  struct Cells : Array<Array<T, LINES * ROWS + 1>, ROWS> {};
  const Neighbours neighbours_{};

  MANYMAT_FN T* cells(int owner, int line) const {
    return &neighbours_.template scratch<Cells>()[owner][line * ROWS];
  }

  template <class V, class Move>
  MANYMAT_FN void each_cell(int line, const V& v, Stretch s, Move move) const {
    const int lane = neighbours_.lane();
    const auto own = v.data + s.first * v.row_stride + s.column * v.column_stride;
    const auto exists = [&](int r) { return s.begin <= r && r < s.end; };
    const auto first = neighbours_.from_lane(own, 0);
    const int64 apart = neighbours_.from_lane(own, 1) - first;
    // A thread past the end of the batch is out of step.
    const bool is_in_step = own == first + lane * apart && 0 < v.row_stride && v.row_stride < apart;
    neighbours_.sync();
    if (!neighbours_.in_wave(!is_in_step)) {
      auto entry = exists(lane) ? first + lane * v.row_stride : v.data;
      const int64 step = exists(lane) * apart;
      MANYMAT_UNROLL
      for (int owner = 0; owner < ROWS; owner++, entry += step)
        move(cells(owner, line) + lane, entry, exists(lane));
    } else {
      MANYMAT_UNROLL_BY_4
      for (int r = 0; r < ROWS; r++)
        move(cells(lane, line) + r, exists(r) ? own + r * v.row_stride : v.data, exists(r));
    }
  }
};

}  // namespace manymat
