// Where a singular value decomposition keeps its columns: column j of W = A V, as `w`, with
// column j of V, as `v`. A group works on a column, and its lanes share out the rows.
//
// Both kinds of store have:
//   long_rows, short_rows       the LaneRows of w and of v
//   each(body)                  body(j, column) for this group's columns. All groups make as many
//                               calls, so j may be past the last column
//   sweep(body)                 body(x, y, is_real) for every pair, and likewise for some others
//   finish()                    after a series of sweeps
//   combine(rows, part, ...)    write(i, x) for each entry of the sum of weights[j] times w or v of
//                               column j, whose entries part(column, r) gives
#pragma once

#include <manymat/matrix/registers.hpp>
#include <manymat/matrix/row_walk.hpp>

namespace manymat {

namespace detail {
// A round-robin tournament of n columns, whose groups play the matches of a round side by side.
template <class Team, class Play>
MANYMAT_FN void tournament(const Team& team, int n, Play play) {
  const int circle = (n - 1) | 1, matches = (circle + 1) / 2;  // column `circle` stands still
  MANYMAT_ROLLED
  for (int round = 0; round < circle; round++) {
    MANYMAT_ROLLED
    for (int first = 0; first < matches; first += Team::groups) {
      const int match = first + team.group(), ahead = round + match, behind = round - match;
      const int p = behind < 0 ? behind + circle : behind;
      const int q = match == 0 ? circle : ahead < circle ? ahead : ahead - circle;
      const bool is_real = match < matches && q < n;
      if (is_real || Team::size > 1) play(min_of(p, q), max_of(p, q), is_real);
    }
    team.sync();
  }
}
}  // namespace detail

// For up to M x N. Each group holds a run of neighbouring columns.
template <class T, int M, int N, class Threads, bool WITH_V>
class ColumnsInRegisters {
 public:
  using Team = Threads;
  using Value = T;
  static constexpr bool has_v = WITH_V;
  static constexpr int capacity = N;
  static constexpr int groups = Team::groups, width = groups == 1 ? N : 2 * ceil_div(N, 2 * groups);
  template <int ROWS>
  using Registers = Matrix<T, ROWS, width * groups, Team, Form::exact, width>;
  struct Column {
    typename Registers<M>::Column& w;
    typename Registers<WITH_V ? N : 1>::Column& v;
  };

  const LaneRows<M, Team> long_rows;
  const LaneRows<N, Team> short_rows;

  MANYMAT_FN ColumnsInRegisters(int m, int n) : long_rows{m}, short_rows{n} {}

  template <class Body>
  MANYMAT_FN void each(Body body) {
    MANYMAT_UNROLL
    for (int c = 0; c < (platform::is_gpu ? width : short_rows.count); c++)
      body(w_.number(c), column(c));
  }

  // A GPU cannot index registers, so this is an odd-even transposition order: neighbours meet and
  // change places, until the order is reversed, by when all have met.
  template <class Body>
  MANYMAT_FN void sweep(Body body) {
    if constexpr (!platform::is_gpu) {
      detail::tournament(team_, short_rows.count,
                         [&](int p, int q, bool) { body(column(p), column(q), true); });
    } else {
      const auto meet = [&](int p, int q, bool is_real) {
        body(column(p), column(q), is_real);
        if (is_real) exchange_columns(p, q);
      };
      const auto meet_from = [&](int first) {
        MANYMAT_UNROLL
        for (int c = first; c + 1 < width; c += 2) meet(c, c + 1, true);
      };
      const int group = team_.group();
      MANYMAT_ROLLED
      for (int round = 0; round < groups * width; round += 2) {
        meet_from(0);
        if (round + 1 == groups * width) break;
        meet_from(1);
        if constexpr (groups > 1) {
          take(column(0), (group + 1) % groups);
          meet(width - 1, 0, group < groups - 1);
          take(column(0), (group + groups - 1) % groups);
        }
      }
      is_reversed_ = !is_reversed_;
    }
  }

  // Other teams of the wave may have added sweeps, which must leave no trace.
  MANYMAT_FN void finish() {
    if (!is_reversed_) return;
    is_reversed_ = false;
    MANYMAT_UNROLL
    for (int c = 0; c < width / 2; c++) exchange_columns(c, width - 1 - c);
    if constexpr (groups > 1) each([&](int, Column x) { take(x, groups - 1 - team_.group()); });
  }

  template <class Rows, class Part, class Write>
  MANYMAT_FN void combine(const Rows& rows, Part part, const T* weights, Write write) {
    rows.each(0, [&](int r) {
      T sum{};
      each([&](int j, Column x) {
        if (j < short_rows.count) sum = plus_product(sum, part(x, r), weights[j]);
      });
      sum = team_.across_groups(sum, [](T a, T b) { return a + b; });
      if (team_.group() == 0 && rows.exists(r)) write(rows.number(r), sum);
    });
  }

 private:
  const Team team_{};
  Registers<M> w_;
  Registers<WITH_V ? N : 1> v_;
  bool is_reversed_ = false;

  MANYMAT_FN Column column(int c) { return {w_.columns[c], v_.columns[c]}; }
  MANYMAT_FN void exchange_columns(int p, int q) {
    exchange(w_.columns[p], w_.columns[q]);
    if constexpr (WITH_V) exchange(v_.columns[p], v_.columns[q]);
  }
  MANYMAT_FN void take(Column x, int source) const {
    team_.take_from_group(x.w, source);
    if constexpr (WITH_V) team_.take_from_group(x.v, source);
  }
};

// For up to N columns of any length, which are the contiguous rows of wt and vt. If N is DYNAMIC,
// `spare` has 4 reals for each, in place of shared memory.
template <class T, int N, class Threads, bool WITH_V>
class ColumnsInMemory {
 public:
  using Team = Threads;
  using Value = T;
  static constexpr bool has_v = WITH_V;
  static constexpr int capacity = N;
  struct Column {
    T *w, *v;
  };

  const LaneRows<DYNAMIC, Team> long_rows, short_rows;
  Real<T>* const spare;

  MANYMAT_FN ColumnsInMemory(const View<T>& wt, const View<T>& vt, Real<T>* reals = nullptr)
      : long_rows{wt.columns}, short_rows{wt.rows}, spare(reals), wt_(wt), vt_(vt) {}

  MANYMAT_FN View<T> w() const { return {wt_.data, wt_.columns, wt_.rows, 1, wt_.row_stride}; }
  MANYMAT_FN View<T> v() const { return {vt_.data, wt_.rows, wt_.rows, 1, vt_.row_stride}; }

  template <class Body>
  MANYMAT_FN void each(Body body) {
    MANYMAT_ROLLED
    for (int first = 0; first < wt_.rows; first += Team::groups)
      body(first + team_.group(), column(first + team_.group()));
  }

  template <class Body>
  MANYMAT_FN void sweep(Body body) {
    detail::tournament(team_, wt_.rows,
                       [&](int p, int q, bool is_real) { body(column(p), column(q), is_real); });
  }
  MANYMAT_FN void finish() {}

  template <class Rows, class Part, class Write>
  MANYMAT_FN void combine(const Rows& rows, Part part, const T* weights, Write write) {
    const View<T> all = {&part(column(0), 0), rows.count, wt_.rows, 1,
                         &part(column(1), 0) - &part(column(0), 0)};
    each_band(team_, all, [&](const RowBand<T>& band) {
      typename RowBand<T>::Values sums;
      band.each_row([&](int i) { sums[i] = T{}; });
      band.template walk<false>([&](int j) { return weights[j]; },
                                [&](T& x, int i, T y) { sums[i] = plus_product(sums[i], x, y); });
      band.each_row([&](int i) { write(band.top + i, sums[i]); });
    });
  }

 private:
  const Team team_{};
  View<T> wt_, vt_;

  MANYMAT_FN Column column(int j) const {
    return {wt_.data + j * wt_.row_stride, vt_.data + j * vt_.row_stride};
  }
};

// An X for each column of a store. It starts so many reals a column into the store's spare ones.
template <class X, int OFFSET, class Columns>
MANYMAT_FN decltype(auto) for_each_column(const Columns& store) {
  if constexpr (Columns::capacity == DYNAMIC) {
    return reinterpret_cast<X*>(store.spare + OFFSET * store.short_rows.count);
  } else {
    struct Cells : Array<X, Columns::capacity> {};
    return typename Columns::Team{}.template own_scratch<Cells>();
  }
}

}  // namespace manymat
