// The rows of a matrix that one thread holds. See tile.hpp for what the members mean.
// Exchanges move the data, by `select`: row r is always in register r.
#pragma once

#include <manymat/core/team.hpp>

namespace manymat {

template <class T, int N>
class SoloRows {
 public:
  static constexpr int count = N;
  using Column = Array<T, N>;
  struct Row {
    int k;
  };

  template <class Team>
  MANYMAT_FN explicit SoloRows(const Team&) {}

  MANYMAT_FN int number(int r) const { return r; }
  MANYMAT_FN Row row(int k) const { return {k}; }
  MANYMAT_FN T entry(const Column& column, Row row) const { return column[row.k]; }

  template <class Body>
  MANYMAT_FN void each(Body body) const {
    between(0, N, body);
  }

  MANYMAT_FN void subtract_below(int k, Column& x, const Column& l, T u) const {
    between(k + 1, N, [&](int r) { x[r] = minus_product(x[r], l[r], u); });
  }
  MANYMAT_FN void subtract_above(int k, Column& x, const Column& l, T u) const {
    between(0, k, [&](int r) { x[r] = minus_product(x[r], l[r], u); });
  }
  MANYMAT_FN void subtract_elsewhere(int k, Column& x, const Column& l, T u) const {
    subtract_above(k, x, l, u);
    subtract_below(k, x, l, u);
  }

  template <int W>
  struct Lazy { const Array<Column, W>& columns; int k; MANYMAT_FN T operator[](int c) const { return columns[c][k]; } };
  template <int W>
  MANYMAT_FN auto share(const Array<Column, W>& columns, Row row, int) const { return Lazy<W>{columns, row.k}; }
  template <bool PIVOTING, class Columns>
  MANYMAT_FN Row choose_pivot(int k, Column& column, Columns& matrix) {
    exchanged_[k] = index<T>(k);
    if constexpr (PIVOTING) {
      Bits<T> best = pivot_key(column[k]);
      between(k + 1, N, [&](int r) {
        const Bits<T> key = pivot_key(column[r]);
        exchanged_[k] = select(key > best, index<T>(r), exchanged_[k]);
        best = larger(key, best);
      });
      exchange(column, k, k + 1);
      MANYMAT_UNROLL
      for (Column& other : matrix.items) exchange(other, k, k + 1);
    }
    diagonal_[k] = column[k];
    return {k};
  }
  MANYMAT_FN void finish() {}

  template <class Exchanges>
  MANYMAT_FN void replay(const Exchanges& pivots) {
    each([&](int k) { exchanged_[k] = Index<T>{} + pivots[k]; });
    replayed_ = true;
  }

  MANYMAT_FN T diagonal(int k) const { return diagonal_[k]; }
  MANYMAT_FN Index<T> exchanged(int k) const { return exchanged_[k]; }

  template <class Source>
  MANYMAT_FN Column read_original(Source source) const {
    Column column;
    each([&](int r) { column[r] = source(r); });
    each([&](int k) { exchange(column, k, first_partner(k)); });
    return column;
  }
  template <class Sink>
  MANYMAT_FN void write_original(Column column, Sink sink) const {
    each([&](int step) { exchange(column, N - 1 - step, first_partner(N - 1 - step)); });
    each([&](int r) { sink(r, column[r]); });
  }

  template <class Columns, class Sink>
  MANYMAT_FN void write_to_original_columns(const Columns& matrix, Sink sink) const {
    each([&](int i) {
      Column row;
      each([&](int j) { row[j] = matrix[j][i]; });
      write_original(row, [&](int j, T value) { sink(i, j, value); });
    });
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

  // A factorization only exchanges a row with a later one; a caller's pivots may name any.
  MANYMAT_FN int first_partner(int k) const { return replayed_ ? 0 : k + 1; }

  MANYMAT_FN void exchange(Column& column, int k, int first_partner) const {
    const T old = column[k];
    T found = old;
    between(first_partner, N, [&](int r) {
      const auto is_partner = exchanged_[k] == r;
      found = select(is_partner, column[r], found);
      column[r] = select(is_partner, old, column[r]);
    });
    column[k] = found;
  }
};

}  // namespace manymat
