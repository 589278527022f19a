// A matrix of up to M x N in registers, for algorithms that never exchange rows. Lane l of group g
// holds rows l, l + lanes, ... of columns g, g + groups, ..., and zeros where the matrix ends.
//
// `k`, `i` and `j` number the rows and columns of the matrix; `r` and `c` number a thread's
// registers, and on a GPU are compile-time constants wherever they index them.
#pragma once

#include <manymat/matrix/lane_rows.hpp>

namespace manymat {

// With LOWER only the lower triangle is held, and the registers wholly above it cost nothing.
template <class T, int M, int N, class Threads, bool LOWER = false>
class Panel {
 public:
  using Team = Threads;
  using Value = T;
  static constexpr int lanes = Team::lanes, groups = Team::groups;
  static constexpr int height = ceil_div(M, lanes), width = ceil_div(N, groups);
  // On a CPU, a spare entry keeps a row from falling into one set of the cache.
  using Column = Array<T, height + (!platform::is_gpu && height % 16 == 0)>;

  const Team team{};
  const LaneRows<M, Team> rows;
  const int column_count;
  Array<Column, width> columns;

  // Entry (i, j) is read(i, j).
  template <class Read>
  MANYMAT_FN Panel(int m, int n, Read read) : rows{m}, column_count(n) {
    each_column(0, [&](int c) {
      rows.each(top_of(c), [&](int r) {
        columns[c][r] = holds(r, c) ? T(read(rows.number(r), number(c))) : T{};
      });
    });
  }
  template <class Matrix>
  MANYMAT_FN explicit Panel(const Matrix& a) : rows{a.rows}, column_count(a.columns) {
    each_place(a, [&](int r, int c, bool exists, auto entry) {
      columns[c][r] = exists ? T(entry()) : T{};
    });
  }
  template <class Matrix>
  MANYMAT_FN void store_in(const Matrix& a) const {
    each_place(a, [&](int r, int c, bool exists, auto entry) {
      if (exists) entry() = columns[c][r];
    });
  }

  // write(i, j, x) for each entry of the matrix that this thread has. With LOWER those above the
  // diagonal count as 0.
  template <class Write>
  MANYMAT_FN void store(Write write) const {
    const int zero = Team::size > 32 ? platform::afresh(0) : 0;  // see each_place()
    each_column(0, [&](int c) {
      rows.each(0, [&](int r) {
        if (!rows.exists(r) || number(c) >= column_count) return;
        const bool is_held = r >= top_of(c) / lanes && holds(r, c);
        write(zero + rows.number(r), zero + number(c), is_held ? columns[c][r] : T{});
      });
    });
  }

  MANYMAT_FN int number(int c) const { return c * groups + team.group(); }
  MANYMAT_FN int top_of(int c) const { return LOWER ? c * groups : 0; }

  // body(c) for the register columns from `first` on.
  template <class Body>
  MANYMAT_FN void each_column(int first, Body body) const {
    if constexpr (platform::is_gpu) {
      MANYMAT_UNROLL
      for (int c = 0; c < width; c++)
        if (c >= first) body(c);
    } else {
      for (int c = first; c < column_count; c++) body(c);
    }
  }

  // Row k's entry in a column, in every lane. That row is known to lie in first..last.
  MANYMAT_FN T entry(const Column& x, int k, int first = 0, int last = M - 1) const {
    if constexpr (!platform::is_gpu) return x[k];
    T found{};
    rows.each(first, [&](int r) {
      if (r <= last / lanes) found = select(r == first / lanes || r == k / lanes, x[r], found);
    });
    return team.from_lane(found, k);
  }

  // ---- A factorization goes column by column. In each step one group makes something of its
  // column and posts it, and after a sync all read the post and update their later columns.

  struct Step {
    int k;
    int c;  // the register that holds column k

    // No row before this one matters any more.
    MANYMAT_FN int top() const { return c * groups; }
    MANYMAT_FN int row(int r) const { return LaneRows<M, Team>::number(r); }
    MANYMAT_FN bool is_below(int r) const { return r * lanes >= top() + groups || row(r) > k; }
    MANYMAT_FN bool is_diagonal(int r) const { return r * lanes < top() + groups && row(r) == k; }
    MANYMAT_FN bool is_later(int other) const { return other > c || Team{}.group() > k - top(); }
    MANYMAT_FN bool is_own() const { return groups == 1 || Team{}.group() == k - top(); }
    // Making the post may take shuffles, so the other groups of the owner's wave run along.
    MANYMAT_FN bool is_own_wave() const { return Team::size <= 32 || platform::wave_any(is_own()); }
  };

  // Each register column has a copy of the body, which leaves out the rows and columns before it.
  template <class Body>
  MANYMAT_FN void each_step(Body body) {
    const int count = min_of(rows.count, column_count);
    team.sync();
    unrolled<ceil_div(min_of(M, N), groups)>([&](auto c) {
      if constexpr (groups == 1) {
        if (c < count) body(Step{c, c});
      } else {
        MANYMAT_ROLLED
        for (int k = c * groups; k < min_of((c + 1) * groups, count); k++) body(Step{k, c});
      }
    });
  }
  MANYMAT_FN T diagonal(Step step) const {
    return entry(columns[step.c], step.k, step.top(), step.top() + groups - 1);
  }

  // A lane's share of a post: its rows, padded to cover every column's number, and one number more.
  // An odd number of 16-byte vectors keeps the lanes in different banks.
  static constexpr int posted = LOWER ? max_of(height, ceil_div(width* groups, lanes)) : height;
  static constexpr int per_vector = ceil_div(16, sizeof(T));
  struct alignas(16) alignas(T) Line
      : Array<T, (ceil_div(posted + 1, per_vector) | 1) * per_vector> {
    MANYMAT_FN T& extra() { return this->items[posted]; }
  };
  // Steps take two buffers in turn, which saves a second sync.
  MANYMAT_FN Line& post(Step step, int lane) {
    if constexpr (Team::size == 1)
      return own_post_;
    else
      return team.template spread_scratch<Array<Line, 2 * lanes>>()[step.k % 2 * lanes + lane];
  }

 private:
  Conditional<Team::size == 1, Line, char> own_post_;

  // body(r, c, exists, entry) for each register, where entry() is its place in a.
  template <class Matrix, class Body>
  MANYMAT_FN void each_place(const Matrix& a, Body body) const {
    each_column(0, [&](int c) {
      rows.each(0, [&](int r) {
        body(r, c, holds(r, c), [&]() -> decltype(auto) { return a(rows.number(r), number(c)); });
      });
    });
  }
  // Here that steps from place to place. With strides that are not constants, products for each
  // would be a seventh of a QR's work, and keeping them from the load would take its registers.
  template <class E, int ROWS, int COLUMNS, class Body>
  MANYMAT_FN void each_place(const View<E, ROWS, COLUMNS>& a, Body body) const {
    static_assert(!LOWER);
    const int zero = ROWS == DYNAMIC ? platform::afresh(0) : 0;
    E* top = a.data + (zero + team.lane()) * a.row_stride + (zero + team.group()) * a.column_stride;
    each_column(0, [&](int c) {
      const auto own = rows.only_if(zero + number(c) < column_count);
      E* place = top;
      rows.each(0, [&](int r) {
        body(r, c, own.exists(r), [&]() -> E& { return *place; });
        place += lanes * a.row_stride;
      });
      top += groups * a.column_stride;
    });
  }

  MANYMAT_FN bool holds(int r, int c) const {
    return rows.exists(r) && number(c) < column_count && (!LOWER || rows.number(r) >= number(c));
  }
};

// Right-hand sides pass through registers so many at a time.
template <class Team>
constexpr int sides_at_once = platform::is_gpu ? Team::groups : 16;

// Calls body(panel) on each run of the m x n matrix read(i, j), and then write(i, j, x).
template <class T, int M, class Team, class Read, class Body, class Write>
MANYMAT_FN void transform_sides(const Team& team, int m, int n, Read read, Body body, Write write) {
  constexpr int run = sides_at_once<Team>;
  MANYMAT_ROLLED
  for (int left = 0; left < n; left += run) {
    Panel<T, M, run, Team> x(m, min_of(run, n - left),
                             [&](int i, int j) { return read(i, left + j); });
    body(x);
    x.store([&](int i, int j, T value) { write(i, left + j, value); });
  }
}

}  // namespace manymat
