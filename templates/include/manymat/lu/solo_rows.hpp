// The rows of a matrix that one thread holds. See tile.hpp for what the members mean.
// Exchanges move the data, by `select`: row r is always in register r.
#pragma once

#include <manymat/core/divisor.hpp>
#include <manymat/matrix/lane_rows.hpp>

namespace manymat {

template <class T, int N>
class SoloRows {
 public:
  using Column = ColumnShare<T, N>;
  struct Row {
    int k;
  };

  template <class Team>
  MANYMAT_FN explicit SoloRows(const Team&) {}

  MANYMAT_FN int origin(int r) const { return r; }
  MANYMAT_FN int number(int r) const { return r; }
  MANYMAT_FN Row row(int k) const { return {k}; }
  MANYMAT_FN T entry(const Column& column, Row row) const { return column[row.k]; }

  template <class Body>
  static MANYMAT_FN void each(Body body) {
    between(0, N, body);
  }

  MANYMAT_FN void subtract_below(int k, Column& x, const Column& l, T u) const {
    between(k + 1, N, [&](int r) { x[r] = minus_product(x[r], l[r], u); });
  }
  MANYMAT_FN void subtract_above(int k, Column& x, const Column& l, T u) const {
    between(0, k, [&](int r) { x[r] = minus_product(x[r], l[r], u); });
  }
  MANYMAT_FN void subtract_elsewhere(int k, Column& x, const Column& l, T u) const {
    const T kept = x[k];  // a loop without a gap is faster on a CPU, and no slower on a GPU
    each([&](int r) { x[r] = minus_product(x[r], l[r], u); });
    x[k] = kept;
  }

  template <bool PIVOTING, class Columns>
  MANYMAT_FN T choose_pivot(int k, Column& column, Columns& matrix) {
    exchanged_[k] = PIVOTING ? first_largest(column, k) : index<T>(k);
    if constexpr (PIVOTING) {
      partners(k, [&](int r, Mask<T> chosen) {
        swap_if(chosen, column[k], column[r]);
        MANYMAT_UNROLL
        for (Column& other : matrix.items) swap_if(chosen, other[k], other[r]);
      });
    }
    return diagonal_[k] = column[k];
  }

  template <class Exchanges>
  MANYMAT_FN void replay(const Exchanges& pivots) {
    each([&](int k) {
      const Index<T> p = Index<T>{} + pivots[k];
      exchanged_[k] = select((p >= 0) & (p < N), p, index<T>(k));
    });
    replayed_ = true;
  }

  MANYMAT_FN T diagonal(int k) const { return diagonal_[k]; }
  MANYMAT_FN Index<T> exchanged(int k) const { return exchanged_[k]; }
  MANYMAT_FN Index<T> origin_of(int k) const {
    Index<T> i = index<T>(k);
    each([&](int back) {
      const Index<T> step = index<T>(N - 1 - back), other = exchanged_[N - 1 - back];
      i = select(i == step, other, select(i == other, step, i));
    });
    return i;
  }

  template <class Diagonal>
  MANYMAT_FN auto divisors(Diagonal diagonal) const {
    Array<Divisor<T>, N> table;
    each([&](int k) { table[k] = Divisor<T>(diagonal(k)); });
    return table;
  }

  template <class Source>
  MANYMAT_FN Column read_original(Source source) const {
    Column x;
    each([&](int r) { x[r] = source(r); });
    unrolled<N>(
        [&](auto k) { partners(k, [&](int r, Mask<T> chosen) { swap_if(chosen, x[k], x[r]); }); });
    return x;
  }
  template <class Sink>
  MANYMAT_FN void write_original(Column x, Sink sink) const {
    undo([&](int k, int r, Mask<T> chosen) { swap_if(chosen, x[k], x[r]); });
    each([&](int r) { sink(r, x[r]); });
  }
  template <class Tile, class Sink>
  MANYMAT_FN void write_to_original_columns(Tile& a, Sink sink) const {
    auto& matrix = a.columns;
    undo([&](int k, int c, Mask<T> chosen) {
      each([&](int r) { swap_if(chosen, matrix[k][r], matrix[c][r]); });
    });
    each([&](int i) { each([&](int j) { sink(i, j, matrix[j][i]); }); });
  }

 private:
  Column diagonal_;
  Array<Index<T>, N> exchanged_;
  bool replayed_ = false;

  template <class Body>
  static MANYMAT_FN void between(int first, int end, Body body) {
    MANYMAT_UNROLL
    for (int r = first; r < end; r++) body(r);
  }

  static MANYMAT_FN void swap_if(Mask<T> condition, T& a, T& b) {
    const T old_a = a, old_b = b;
    a = select(condition, old_b, old_a);
    b = select(condition, old_a, old_b);
  }

  static MANYMAT_FN Index<T> first_largest(const Column& column, int k) {
    Index<T> where = index<T>(k);
    Bits<T> best = pivot_key(column[k]);
    between(k + 1, N, [&](int r) {
      where = select(pivot_key(column[r]) > best, index<T>(r), where);
      best = larger(pivot_key(column[r]), best);
    });
    return where;
  }

  // Calls body(r, chosen) so that each matrix is `chosen` once, with the row r that step k takes.
  template <class Body>
  MANYMAT_FN void partners(int k, Body body) const {
    if constexpr (pack_width<T> > 1 && N > 2 * pack_width<T>) {
      // Visiting each matrix of the pack is less work than visiting each row.
      Index<T> lanes{};
      for (int lane = 0; lane < pack_width<T>; lane++) lanes[lane] = lane;
      for (int lane = 0; lane < pack_width<T>; lane++) body(exchanged_[k][lane], lanes == lane);
    } else {
      // A factorization takes a later row; a caller's pivots may name any.
      each([&](int r) {
        if (replayed_ || r > k) body(r, exchanged_[k] == r);
      });
    }
  }

  template <class Body>
  MANYMAT_FN void undo(Body body) const {
    unrolled<N>([&](auto step) {
      const int k = N - 1 - step;
      partners(k, [&](int r, Mask<T> chosen) { body(k, r, chosen); });
    });
  }
};

}  // namespace manymat
