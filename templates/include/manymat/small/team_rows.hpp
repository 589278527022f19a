// The rows of a matrix that a team holds. See tile.hpp for what the members mean.
// Rows never move: an exchange swaps two row numbers, and rows land in place when they are stored.
#pragma once

#include <manymat/core/divisor.hpp>
#include <manymat/core/team.hpp>

namespace manymat {

template <class T, int N, class Team>
class TeamRows {
 public:
  static constexpr int count = ceil_div(N, Team::lanes);
  using Column = Array<T, count>;
  struct Row {
    int k;
    int lane;  // that holds it, modulo the number of lanes
  };

  MANYMAT_FN explicit TeamRows(const Team& team)
      : team_(team), record_(team.template scratch<Record>()) {
    registers([&](int r) { tag_[r] = exists(r) ? tag(origin(r)) | candidate : 0; });
    team.sync();  // an earlier matrix's record may still be in use
  }

  MANYMAT_FN int origin(int r) const { return r * Team::lanes + team_.lane(); }
  MANYMAT_FN int number(int r) const { return number_in(tag_[r]); }
  MANYMAT_FN bool is_row(int r, int k) const { return tag_[r] == tag(k); }
  MANYMAT_FN bool is_below(int r, int k) const { return tag_[r] > tag(k); }
  MANYMAT_FN Row row(int k) const { return {k, record_.origin[k]}; }

  MANYMAT_FN T entry(const Column& column, Row row) const {
    T value = column[0];
    MANYMAT_UNROLL
    for (int r = 1; r < count; r++) value = select(is_row(r, row.k), column[r], value);
    return team_.from_lane(value, row.lane);
  }

  template <class Body>
  MANYMAT_FN void each(Body body) const {
    registers([&](int r) {
      if (exists(r)) body(r);
    });
  }
  template <class Body>
  static MANYMAT_FN void registers(Body body) {
    MANYMAT_UNROLL
    for (int r = 0; r < count; r++) body(r);
  }

  // Other rows are skipped: a multiplier of 0 would let an infinite u spoil finished factors.
  MANYMAT_FN void subtract_below(int k, Column& x, const Column& l, T u) const {
    registers([&](int r) { subtract_product_if(is_below(r, k), x[r], l[r], u); });
  }
  MANYMAT_FN void subtract_above(int k, Column& x, const Column& l, T u) const {
    registers([&](int r) { subtract_product_if(tag_[r] < tag(k), x[r], l[r], u); });
  }
  // Here that is harmless, because nothing is finished before the end.
  MANYMAT_FN void subtract_elsewhere(int k, Column& x, const Column& l, T u) const {
    registers(
        [&](int r) { x[r] = minus_product(x[r], select(is_row(r, k), constant<T>(0), l[r]), u); });
  }

  template <bool PIVOTING, class Columns>
  MANYMAT_FN Row choose_pivot(int k, const Column& column, const Columns&) {
    return take_pivot<PIVOTING>(k, column, team_.leads());
  }
  template <bool PIVOTING>
  MANYMAT_FN Row take_pivot(int k, const Column& column, bool records) {
    const unsigned chosen = PIVOTING ? first_largest(column) : tag(k, k % Team::lanes);
    const int p = number_in(chosen);
    registers([&](int r) {
      const unsigned old = tag_[r] ^ candidate;
      tag_[r] = old == tag(p) ? tag(k) : old == tag(k) ? tag(p) | candidate : tag_[r];
    });
    const Row pivot = {k, int(chosen)};
    const T value = entry(column, pivot);
    if (records) {
      record_.diagonal[k] = value;
      record_.exchanged[k] = p;
    }
    return pivot;
  }

  // Passes the row numbers from one group to the others.
  using Numbering = Array<Array<unsigned, Team::lanes>, count>;
  MANYMAT_FN void save(Numbering& to) const {
    registers([&](int r) { to[r][team_.lane()] = tag_[r]; });
  }
  MANYMAT_FN void load(const Numbering& from) {
    registers([&](int r) { tag_[r] = from[r][team_.lane()]; });
  }

  MANYMAT_FN void finish() {
    if (team_.group() == 0) each([&](int r) { record_.origin[number(r)] = origin(r); });
    team_.sync();
  }

  template <class Exchanges>
  MANYMAT_FN void replay(const Exchanges& pivots) {
    registers([&](int r) { tag_[r] &= ~candidate; });
    for (int k = 0; k < N; k++) {
      const int p = unsigned(pivots[k]) < N ? pivots[k] : k;
      registers([&](int r) { tag_[r] = is_row(r, p) ? tag(k) : is_row(r, k) ? tag(p) : tag_[r]; });
    }
    finish();
  }

  MANYMAT_FN T diagonal(int k) const { return record_.diagonal[k]; }
  MANYMAT_FN int exchanged(int k) const { return record_.exchanged[k]; }

  template <class Diagonal>
  MANYMAT_FN const auto& divisors(Diagonal diagonal) const {
    auto& table = team_.template scratch<Array<Divisor<T>, N>>();
    team_.sync();
    for (int k = team_.rank(); k < N; k += Team::size) table[k] = Divisor<T>(diagonal(k));
    team_.sync();
    return table;
  }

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

  template <class Tile, class Sink>
  MANYMAT_FN void write_to_original_columns(const Tile& a, Sink sink) const {
    MANYMAT_UNROLL
    for (int c = 0; c < Tile::width; c++) {
      const int k = a.number(c);
      if (k >= N) continue;
      const int j = record_.origin[k];
      each([&](int r) { sink(number(r), j, a.columns[c][r]); });
    }
  }

 private:
  static_assert(N <= 256, "row numbers are recorded in bytes");
  struct Record {
    T diagonal[N];
    unsigned char exchanged[N], origin[N];
  };

  // A register's tag holds its row's number and its lane, and is 0 where there is no row. The top
  // bit is set until the row has been a pivot. So tags sort as the rows do.
  static constexpr unsigned candidate = 1u << 31;
  static constexpr unsigned tag_mask = power_of_two_from((N + 1) * Team::lanes) - 1;
  static MANYMAT_FN unsigned tag(int i, int lane) { return (i + 1) * Team::lanes + lane; }
  static MANYMAT_FN int number_in(unsigned tag) { return (tag & tag_mask) / Team::lanes - 1; }
  MANYMAT_FN unsigned tag(int i) const { return tag(i, team_.lane()); }

  Team team_;
  Record& record_;
  unsigned tag_[count];

  MANYMAT_FN bool exists(int r) const { return (r + 1) * Team::lanes <= N || origin(r) < N; }

  // The candidate with the largest entry, as a word that ends in its tag. The leading bits of the
  // entries nearly always decide, and one reduction can carry those and the tag together.
  MANYMAT_FN unsigned first_largest(const Column& column) const {
    unsigned bid[count], best = 0;
    registers([&](int r) {
      const unsigned leading = pivot_key(column[r]) >> (8 * sizeof(Bits<T>) - 32);
      bid[r] = (leading & ~tag_mask) | tag_[r];
      best = larger(best, bid[r]);
    });
    best = team_.largest(best);
    bool too_close = false;
    registers([&](int r) { too_close |= (bid[r] >= (best & ~tag_mask)) & (bid[r] != best); });
    if (__builtin_expect(platform::wave_any(too_close), false))
      return exactly_first_largest(column);
    return best;
  }

  // Of equal entries, LAPACK takes the one in the first row.
  MANYMAT_FN unsigned exactly_first_largest(const Column& column) const {
    Bits<T> best = 0;
    registers([&](int r) { best = larger(best, tag_[r] & candidate ? pivot_key(column[r]) : 0); });
    best = team_.largest(best);
    unsigned first = tag_mask;
    registers([&](int r) {
      if (tag_[r] & candidate && pivot_key(column[r]) == best)
        first = smaller(first, tag_[r] ^ candidate);
    });
    return team_.smallest(first);
  }
};

}  // namespace manymat
