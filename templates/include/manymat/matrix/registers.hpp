// A matrix as a value, spread over the registers of a team.
//
// Lane l holds rows l, l + lanes, ..., and the groups take turns to hold runs of neighbouring
// columns. `k`, `i` and `j` number the rows and columns of the matrix; `r` and `c` number a
// thread's registers, and on a GPU must be compile-time constants wherever they index them.
#pragma once

#include <manymat/matrix/lane_rows.hpp>
#include <manymat/matrix/register_view.hpp>

namespace manymat {

enum class Form {
  exact,   // M x N
  padded,  // any shape up to that, given at run time
  lower,   // the same, but registers that lie wholly above the diagonal cost nothing
};

// On a GPU, registers beyond the edges of the matrix hold zeros.
template <class T, int M, int N, class Threads = Solo, Form FORM = Form::exact, int RUN = 1>
class Matrix {
  template <int MOST>
  using Extent = Conditional<FORM == Form::exact, Constant<MOST>, int>;

 public:
  using Team = Threads;
  using Value = T;
  static constexpr Form form = FORM;
  static constexpr int most_rows = M, most_columns = N;
  static constexpr int lanes = Team::lanes, groups = Team::groups, run = RUN, round = run * groups;
  static constexpr int height = ceil_div(M, lanes);
  static constexpr int width = N / round * run + min_of(N % round, run);
  using Column = ColumnShare<T, height>;

  LaneRows<M, Team, Extent<M>> rows;
  Extent<N> column_count;
  Array<Column, width> columns;

  Matrix() = default;
  // Entry (i, j) is read(i, j).
  template <class Read>
  MANYMAT_FN Matrix(Extent<M> m, Extent<N> n, Read read) : rows{m}, column_count(n) {
    each([&](int r, int c) {
      columns[c][r] = holds(r, c) ? T(read(rows.number(r), number(c))) : T{};
    });
  }
  MANYMAT_FN Matrix(const T (&by_rows)[M * N])
      : Matrix({}, {}, [&](int i, int j) { return by_rows[i * N + j]; }) {}
  template <class Source, int = Source::fixed_rows>
  MANYMAT_FN explicit Matrix(const Source& a) : rows{a.rows}, column_count(a.columns) {
    each_place(a, [&](int r, int c, bool exists, auto entry) {
      columns[c][r] = exists ? T(entry()) : T{};
    });
  }
  // Register (r, c) is entry(r, c).
  template <class Entry>
  static MANYMAT_FN Matrix of_registers(Entry entry) {
    static_assert(FORM == Form::exact);
    Matrix a;
    a.each([&](int r, int c) { a.columns[c][r] = select(a.holds(r, c), T(entry(r, c)), T{}); });
    return a;
  }

  template <class Sink>
  MANYMAT_FN void store_in(const Sink& a) const {
    each_place(a, [&](int r, int c, bool exists, auto entry) {
      if (exists) entry() = columns[c][r];
    });
  }
  // write(i, j, x) for each entry that this thread has. Those above a lower triangle count as 0.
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

  // ---- For a thread that has the whole matrix.

  MANYMAT_FN T& operator()(int i, int j) { return require_whole(), columns[j][i]; }
  MANYMAT_FN const T& operator()(int i, int j) const { return require_whole(), columns[j][i]; }
  MANYMAT_FN auto view() { return view_at(reinterpret_cast<T*>(&columns)); }
  MANYMAT_FN auto view() const { return view_at(reinterpret_cast<const T*>(&columns)); }

  // ---- For algorithms.

  static MANYMAT_FN int number(int c) { return c / run * round + Team{}.group() * run + c % run; }
  static MANYMAT_FN int top_of(int c) { return FORM == Form::lower ? c * groups : 0; }
  MANYMAT_FN bool holds(int r, int c) const {
    return rows.exists(r) && number(c) < column_count &&
           (FORM != Form::lower || rows.number(r) >= number(c));
  }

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
  template <class Body>
  MANYMAT_FN void each(Body body) const {
    each_column(0, [&](int c) { rows.each(top_of(c), [&](int r) { body(r, c); }); });
  }

  // Row k's entry in a column, in every lane. That row is known to lie in first..last.
  MANYMAT_FN T entry(const Column& x, int k, int first = 0, int last = M - 1) const {
    if constexpr (!platform::is_gpu) return x[k];
    T found{};
    rows.each(first, [&](int r) {
      if (r <= last / lanes) found = select(r == first / lanes || r == k / lanes, x[r], found);
    });
    return Team{}.from_lane(found, k);
  }

 private:
  static MANYMAT_FN void require_whole() {
    static_assert(Team::size == 1, "a thread has only a part of a team's matrix: use entry()");
  }
  template <class Element>
  static MANYMAT_FN RegisterView<Element, M, N> view_at(Element* first) {
    require_whole();
    return View<Element, M, N>{first, M, N, 1, sizeof(Column) / sizeof(T)};
  }

  // body(r, c, exists, entry) for each register, where entry() is its place in a.
  template <class Other, class Body>
  MANYMAT_FN void each_place(const Other& a, Body body) const {
    each_column(0, [&](int c) {
      rows.each(0, [&](int r) {
        body(r, c, holds(r, c), [&]() -> decltype(auto) { return a(rows.number(r), number(c)); });
      });
    });
  }
  // The same by stepping a pointer. With strides that are not constants, a product for each address
  // would be a seventh of a QR's work, and keeping the load's addresses would take its registers.
  template <class E, int ROWS, int COLUMNS, class Body>
  MANYMAT_FN void each_place(const View<E, ROWS, COLUMNS>& a, Body body) const {
    static_assert(FORM != Form::lower && RUN == 1);
    const Team team;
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
};

template <class T, int M, int N, class Team>
using PaddedMatrix = Matrix<T, M, N, Team, Form::padded>;

}  // namespace manymat
