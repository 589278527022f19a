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
    Array<bool, count> is_here;  // by register
    int lane;                    // that holds it, modulo the number of lanes
  };
  struct Pivot {
    Row row;
    T value;
  };

  // A register's tag holds its row's number and its lane, and is 0 where there is no row. The top
  // bit is set until the row has been a pivot. So tags sort as the rows do.
  Array<unsigned, count> tags;

  MANYMAT_FN explicit TeamRows(const Team& team)
      : team_(team), record_(platform::pinned(team.template scratch<Record>())) {
    registers([&](int r) { tags[r] = exists(r) ? tag(origin(r)) | candidate : 0; });
    team.sync();  // an earlier matrix's record may still be in use
  }

  MANYMAT_FN int origin(int r) const { return r * Team::lanes + team_.lane(); }
  MANYMAT_FN int number(int r) const { return number_in(tags[r]); }
  MANYMAT_FN bool is_row(int r, int k) const { return tags[r] == tag(k); }
  MANYMAT_FN bool is_below(int r, int k) const { return tags[r] > tag(k); }
  // i - k for a row that was the pivot of step i >= k, and else a huge number.
  MANYMAT_FN unsigned steps_since(int r, int k) const { return (tags[r] - tag(k)) / Team::lanes; }
  MANYMAT_FN Row row(int k) const { return row_tagged(tag(k), record_.origin[k]); }

  MANYMAT_FN T entry(const Column& column, Row row) const {
    T value = column[0];
    MANYMAT_UNROLL
    for (int r = 1; r < count; r++) value = select(row.is_here[r], column[r], value);
    return team_.from_lane(value, row.lane);
  }

  template <class Body>
  MANYMAT_FN void each(Body body) const {
    registers([&](int r) {
      if (exists(r)) body(r);
    });
  }
  // The same, with the padding.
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
    registers([&](int r) { subtract_product_if(tags[r] < tag(k), x[r], l[r], u); });
  }

  // ---- Elimination. A pivot is named by any word whose low bits are its tag.

  // An approximate arg max in one reduction, of words with an entry's leading bits above its tag.
  // It is exact unless two entries agree in those bits, which leaves a `closest` that
  // is_too_close().
  MANYMAT_FN unsigned seeming_largest(const Column& column, unsigned& closest) const {
    constexpr unsigned entry_mask = ~(candidate | tag_mask);
    unsigned bid[count], best = 0;
    registers([&](int r) {
      bid[r] = platform::merge_bits(entry_mask, leading_bits(column[r]), tags[r]);
      best = larger(best, bid[r]);
    });
    best = Group{}.largest(best);
    registers([&](int r) { closest = larger(closest, bid[r] - best); });
    return best;
  }
  static MANYMAT_FN bool is_too_close(unsigned closest) { return closest > ~tag_mask; }

  // Of equal entries, LAPACK takes the one in the first row.
  MANYMAT_FN unsigned first_largest(const Column& column) const {
    Bits<T> best = 0;
    registers([&](int r) { best = larger(best, tags[r] & candidate ? pivot_key(column[r]) : 0); });
    best = Group{}.largest(best);
    unsigned first = tag_mask;
    registers([&](int r) {
      if (tags[r] & candidate && pivot_key(column[r]) == best)
        first = smaller(first, tags[r] ^ candidate);
    });
    return Group{}.smallest(first);
  }
  // Row k, if no rows have been exchanged.
  static MANYMAT_FN unsigned in_place(int k) { return (k + 1) * Team::lanes + k % Team::lanes; }

  // Makes a candidate row k. One thread `records` it.
  MANYMAT_FN Pivot take_pivot(int k, unsigned chosen, const Column& column, bool records) {
    const unsigned old_tag = (chosen & tag_mask) | candidate;
    const Row row = row_tagged(old_tag, chosen);
    const unsigned vacated = platform::merge_bits(Team::lanes - 1, first_tag_, old_tag);
    registers([&](int r) {
      tags[r] = row.is_here[r] ? tag(k) : tags[r] == tag(k) + candidate ? vacated : tags[r];
    });
    const T value = entry(column, row);
    if (records) {
      record_.diagonal[k] = value;
      record_.chosen[k] = chosen;
    }
    return {row, value};
  }
  MANYMAT_FN bool is_candidate(int r) const { return tags[r] & candidate; }

  // Ends an elimination.
  MANYMAT_FN void finish() {
    if (team_.group() == 0) each([&](int r) { record_.origin[number(r)] = origin(r); });
    team_.sync();
  }

  template <class Exchanges>
  MANYMAT_FN void replay(const Exchanges& pivots) {
    registers([&](int r) { tags[r] &= ~candidate; });
    for (int k = 0; k < N; k++) {
      const int p = unsigned(pivots[k]) < N ? pivots[k] : k;
      registers([&](int r) { tags[r] = is_row(r, p) ? tag(k) : is_row(r, k) ? tag(p) : tags[r]; });
    }
    finish();
  }

  MANYMAT_FN T diagonal(int k) const { return record_.diagonal[k]; }
  MANYMAT_FN int exchanged(int k) const { return number_in(record_.chosen[k]); }
  MANYMAT_FN int origin_of(int k) const { return record_.origin[k]; }

  template <class Diagonal>
  MANYMAT_FN const auto& divisors(Diagonal diagonal) const {
    auto& table = team_.template scratch<Divisors>();
    team_.sync();
    MANYMAT_UNROLL
    for (int first = 0; first < N; first += Team::size) {
      const int k = first + team_.rank();
      if (k < N) table[k] = Divisor<T>(diagonal(k));
    }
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
  using Group = typename Team::Group;
  static_assert(N <= 256, "row numbers are recorded in bytes");
  struct alignas(16) Divisors : Array<Divisor<T>, N> {};
  struct alignas(16) Record {
    T diagonal[N];
    unsigned short chosen[N];  // ends in the tag that the pivot had
    unsigned char origin[N];
  };

  static constexpr unsigned candidate = 1u << 31;
  static constexpr unsigned tag_mask = power_of_two_from((N + 1) * Team::lanes) - 1;
  static MANYMAT_FN int number_in(unsigned tag) { return (tag & tag_mask) / Team::lanes - 1; }
  MANYMAT_FN unsigned tag(int i) const { return first_tag_ + i * Team::lanes; }

  Team team_;
  Record& record_;
  // Opaque to the compiler, which would otherwise expand each tag(i) into three bit operations.
  const unsigned first_tag_ = platform::afresh(Team::lanes + team_.lane());

  MANYMAT_FN bool exists(int r) const { return (r + 1) * Team::lanes <= N || origin(r) < N; }

  MANYMAT_FN Row row_tagged(unsigned wanted, int lane) const {
    Row row = {{}, lane};
    registers([&](int r) { row.is_here[r] = tags[r] == wanted; });
    return row;
  }

  // With the sign, if it has one.
  static MANYMAT_FN unsigned leading_bits(T x) {
    if constexpr (Traits<T>::is_complex)
      return top_word(pivot_key(x));
    else
      return top_word(bit_cast<Bits<T>>(x));
  }
};

}  // namespace manymat
