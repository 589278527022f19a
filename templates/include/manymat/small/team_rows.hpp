// The rows of a matrix that a team holds. See tile.hpp for what the members mean.
// Rows never move: an exchange swaps two row numbers, and rows land in place when they are stored.
#pragma once

#include <manymat/core/team.hpp>

namespace manymat {

template <class T, int N, class Team>
class TeamRows {
 public:
  static constexpr int count = ceil_div(N, Team::lanes);
  using Column = Array<T, count>;
  struct Row {
    int k, lane;
  };

  MANYMAT_FN explicit TeamRows(const Team& team)
      : team_(team), record_(team.template scratch<Record>()) {
    registers([&](int r) { number_[r] = exists(r) ? origin(r) : padding; });
    team.sync();  // an earlier matrix's record may still be in use
  }

  MANYMAT_FN int number(int r) const { return number_[r]; }
  MANYMAT_FN Row row(int k) const { return {k, record_.origin[k]}; }
  MANYMAT_FN T entry(const Column& column, Row row) const {
    T value = column[0];
    MANYMAT_UNROLL
    for (int r = 1; r < count; r++) value = select(number_[r] == row.k, column[r], value);
    return team_.from_lane(value, row.lane);
  }

  template <class Body>
  MANYMAT_FN void each(Body body) const {
    registers([&](int r) {
      if (exists(r)) body(r);
    });
  }

  // Other rows are skipped: a multiplier of 0 would let an infinite u spoil finished factors.
  MANYMAT_FN void subtract_below(int k, Column& x, const Column& l, T u) const {
    registers([&](int r) { subtract_product_if(number_[r] > k, x[r], l[r], u); });
  }
  MANYMAT_FN void subtract_above(int k, Column& x, const Column& l, T u) const {
    registers([&](int r) { subtract_product_if(number_[r] < k, x[r], l[r], u); });
  }
  // Here that is harmless, because nothing is finished before the end.
  MANYMAT_FN void subtract_elsewhere(int k, Column& x, const Column& l, T u) const {
    registers([&](int r) {
      x[r] = minus_product(x[r], select(number_[r] == k, constant<T>(0), l[r]), u);
    });
  }

  template <int W>
  struct alignas(16) Tops { T at[W]; MANYMAT_FN T operator[](int c) const { return at[c]; } };
  template <int W>
  struct Lazy { const TeamRows& rows; const Array<Column, W>& columns; Row row;
    MANYMAT_FN T operator[](int c) const { return rows.entry(columns[c], row); } };
  template <int W>
  MANYMAT_FN auto share(const Array<Column, W>& columns, Row row, int first) const {
#if ROWCAST == 1
    constexpr int V = 16 / sizeof(T), VECTORS = ceil_div(W, V);
    struct alignas(16) Vec { T at[V]; };
    struct Buffer { Vec v[Team::groups][VECTORS | 1]; };
    Vec* buffer = team_.template scratch<Buffer>().v[team_.group()];
    platform::sync_wave();
    registers([&](int r) {
      if (number_[r] == row.k) {
        MANYMAT_UNROLL
        for (int c = first / V * V; c < W; c += V) {
          Vec v;
          MANYMAT_UNROLL
          for (int i = 0; i < V; i++) v.at[i] = columns[c + i < W ? c + i : c][r];
          if constexpr (sizeof(T) == 4)
            asm volatile("st.shared.v4.f32 [%0], {%1,%2,%3,%4};" ::"r"(unsigned(__cvta_generic_to_shared(buffer + c / V))), "f"(v.at[0]), "f"(v.at[1]), "f"(v.at[2]), "f"(v.at[3]) : "memory");
          else
            asm volatile("st.shared.v2.f64 [%0], {%1,%2};" ::"r"(unsigned(__cvta_generic_to_shared(buffer + c / V))), "d"(v.at[0]), "d"(v.at[1]) : "memory");
        }
      }
    });
    platform::sync_wave();
    Tops<W> tops;
    MANYMAT_UNROLL
    for (int c = first / V * V; c < W; c += V) {
      const Vec v = buffer[c / V];
      MANYMAT_UNROLL
      for (int i = 0; i < V; i++) if (c + i < W) tops.at[c + i] = v.at[i];
    }
    return tops;
#elif ROWCAST == 2
    Tops<W> tops;
    const int which = team_.from_lane([&] { int w = 0; registers([&](int r) { w = number_[r] == row.k ? r : w; }); return w; }(), row.lane);
    const int uniform = __reduce_max_sync(~0u, which);
    registers([&](int r) {
      if (uniform == r) {
        asm volatile("// %0" :: "r"(r));
        MANYMAT_UNROLL
        for (int c = first; c < W; c++) tops.at[c] = team_.from_lane(columns[c][r], row.lane);
        asm volatile("// %0" :: "r"(r));
      }
    });
    return tops;
#else
    return Lazy<W>{*this, columns, row};
#endif
  }

  template <bool PIVOTING, class Columns>
  MANYMAT_FN Row choose_pivot(int k, const Column& column, const Columns&) {
    const Row chosen = PIVOTING ? first_largest(column, k) : Row{k, k};
    exchange(k, chosen.k);
    const Row pivot = {k, chosen.lane};
    const T value = entry(column, pivot);
    if (team_.leads()) {
      record_.diagonal[k] = value;
      record_.exchanged[k] = chosen.k;
    }
    return pivot;
  }
  MANYMAT_FN void finish() {
    if (team_.group() == 0) each([&](int r) { record_.origin[number_[r]] = origin(r); });
    team_.sync();
  }

  template <class Exchanges>
  MANYMAT_FN void replay(const Exchanges& pivots) {
    for (int k = 0; k < N; k++) exchange(k, unsigned(pivots[k]) < N ? pivots[k] : k);
    finish();
  }

  MANYMAT_FN T diagonal(int k) const { return record_.diagonal[k]; }
  MANYMAT_FN int exchanged(int k) const { return record_.exchanged[k]; }

  template <class Source>
  MANYMAT_FN Column read_original(Source source) const {
    Column column{};
    each([&](int r) { column[r] = source(origin(r)); });
    return column;
  }
  template <class Sink>
  MANYMAT_FN void write_original(const Column& column, Sink sink) const {
    each([&](int r) { sink(origin(r), column[r]); });
  }

  template <class Columns, class Sink>
  MANYMAT_FN void write_to_original_columns(const Columns& matrix, Sink sink) const {
    MANYMAT_UNROLL
    for (int c = 0; c < ceil_div(N, Team::groups); c++) {
      const int k = c * Team::groups + team_.group();
      if (k >= N) continue;
      const int j = record_.origin[k];
      each([&](int r) { sink(number_[r], j, matrix[c][r]); });
    }
  }

 private:
  static_assert(N <= 256, "row numbers are recorded in bytes");
  static constexpr int padding = -1;  // the number of a register that holds no row

  struct Record {
    T diagonal[N];
    unsigned char exchanged[N], origin[N];
  };

  Team team_;
  Record& record_;
  int number_[count];

  MANYMAT_FN int origin(int r) const { return r * Team::lanes + team_.lane(); }
  MANYMAT_FN bool exists(int r) const { return (r + 1) * Team::lanes <= N || origin(r) < N; }

  template <class Body>
  static MANYMAT_FN void registers(Body body) {
    MANYMAT_UNROLL
    for (int r = 0; r < count; r++) body(r);
  }

  MANYMAT_FN void exchange(int k, int p) {
    registers([&](int r) { number_[r] = number_[r] == p ? k : number_[r] == k ? p : number_[r]; });
  }

  // Of the rows from k on, the one with the largest entry; of equals, the lowest numbered.
  MANYMAT_FN Row first_largest(const Column& column, int k) const {
    Bits<T> key[count], best = 0;
    registers([&](int r) {
      key[r] = pivot_key(column[r]) | (number_[r] - k) >> 31;  // -1 for a finished row
      best = r == 0 ? key[r] : larger(best, key[r]);
    });
    best = team_.largest(best);
    int first = N;
    registers([&](int r) { first = min_of(first, key[r] == best ? number_[r] : N); });
    const int winner = team_.smallest(first * Team::lanes + team_.lane());
    return {int(unsigned(winner) / Team::lanes), winner};
  }
};

}  // namespace manymat
