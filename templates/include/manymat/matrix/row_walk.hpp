// Work along the rows of a large matrix whose columns are contiguous. A GPU thread takes one row at
// a time, beside its neighbours'; a CPU takes a band of them, down which it vectorises.
#pragma once

#include <manymat/core/team.hpp>
#include <manymat/core/view.hpp>

namespace manymat {

template <class T>
class RowBand {
 public:
  static constexpr int most_rows = platform::is_gpu ? 1 : 256;
  using Values = Array<T, most_rows>;  // one for each row
  const int top, rows;

  MANYMAT_FN RowBand(const View<T>& a, int first)
      : top(first), rows(platform::is_gpu ? 1 : min_of(most_rows, a.rows - first)), a_(a) {}

  template <class Body>
  MANYMAT_FN void each_row(Body body) const {
    for (int i = 0; i < rows; i++) body(i);
  }

  // visit(x, i, of_column(j)) for each entry, from left to right. i counts from the band's top.
  template <bool WRITES, class OfColumn, class Visit>
  MANYMAT_FN void walk(OfColumn of_column, Visit visit) const {
    constexpr int batch = platform::is_gpu && sizeof(T) == 4 ? 8 : 4;
    int j = 0;
    MANYMAT_ROLLED
    for (; j + batch <= a_.columns; j += batch) visit_columns<WRITES, batch>(j, of_column, visit);
    MANYMAT_COMPACT
    for (; j < a_.columns; j++) visit_columns<WRITES, 1>(j, of_column, visit);
  }

 private:
  View<T> a_;

  // All the loads come before the stores, which they could not pass.
  template <bool WRITES, int COUNT, class OfColumn, class Visit>
  MANYMAT_FN void visit_columns(int first, OfColumn of_column, Visit visit) const {
    decltype(of_column(0)) facts[COUNT];
    unrolled<COUNT>([&](int b) { facts[b] = of_column(first + b); });
    const int64 stride = a_.column_stride;
    T* const corner = a_.data + top + first * stride;
    MANYMAT_INDEPENDENT
    for (int i = 0; i < rows; i++) {
      T x[COUNT];
      unrolled<COUNT>([&](int b) { x[b] = corner[b * stride + i]; });
      unrolled<COUNT>([&](int b) { visit(x[b], i, facts[b]); });
      if constexpr (WRITES) unrolled<COUNT>([&](int b) { corner[b * stride + i] = x[b]; });
    }
  }
};

// body(band) for this thread's rows.
template <class Team, class T, class Body>
MANYMAT_FN void each_band(const Team& team, const View<T>& a, Body body) {
  MANYMAT_ROLLED
  for (int top = team.rank(); top < a.rows; top += Team::size * RowBand<T>::most_rows)
    body(RowBand<T>(a, top));
}

}  // namespace manymat
