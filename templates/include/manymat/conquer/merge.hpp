// One merge of divide and conquer: from the values of two neighbouring parts of a real tridiagonal
// matrix, or of an upper bidiagonal one if they are SINGULAR, to those of both together.
//
// A tridiagonal matrix is torn by a change of rank 1. A bidiagonal part is without its last row,
// unless it ends the matrix, and so has a null vector; that has a negative value, and comes first.
//
// Of the vectors, a merge needs only the first and last rows. Its stages are each called for every
// j of the part, by any threads, and one stage must end before the next begins.
#pragma once

#include <manymat/conquer/secular.hpp>
#include <manymat/core/scaling.hpp>
#include <manymat/core/view.hpp>

namespace manymat {

// What the merges keep, in workspace of `reals_per_column` for each of n columns.
template <class R, bool SINGULAR>
struct MergeRoom {
  using Equation = SecularEquation<R, SINGULAR>;
  struct Column {
    R value, first, last;  // and the ends of its vector, which is the right one if there are two
  };
  // A merge's columns that take part in its equation fill its first slots, and the others its last.
  struct Slot {
    Column column;
    int origin, place;  // before the merge, and after it
    R exact_weight;
    int partner;  // the origin of the column to which a rotation has moved this one's weight
    R cosine, sine;
  };
  // Told by a merge's first column.
  struct Outcome {
    int count, exponent;  // of the poles; and of their Scaling
    R null_share;         // of the null vector's weight, that was not made up
  };
  static constexpr int reals_per_column = 24;

  int n;
  R* room;

  MANYMAT_FN auto poles() const { return reinterpret_cast<typename Equation::Pole*>(room); }
  MANYMAT_FN auto zeros() const { return reinterpret_cast<typename Equation::Zero*>(room + 2 * n); }
  MANYMAT_FN R* diagonal() const { return room + 4 * n; }
  MANYMAT_FN R* beside() const { return room + 5 * n; }
  MANYMAT_FN Column* columns() const { return reinterpret_cast<Column*>(room + 6 * n); }
  MANYMAT_FN Slot* slots() const { return reinterpret_cast<Slot*>(room + 9 * n); }
  MANYMAT_FN Outcome* outcomes() const { return reinterpret_cast<Outcome*>(room + 18 * n); }
  MANYMAT_FN int* order() const { return reinterpret_cast<int*>(room + 21 * n); }
  MANYMAT_FN int& has_failed() const { return *reinterpret_cast<int*>(room + 22 * n); }
};

// Of columns begin..middle with middle..end. Either part may be empty.
template <class R, bool SINGULAR>
struct Merge {
  using Room = MergeRoom<R, SINGULAR>;
  using Column = typename Room::Column;
  using Slot = typename Room::Slot;

  Room room;
  int begin, middle, end;

  // Column j as a part of its own. A left vector has the sign that this returns.
  static MANYMAT_FN R start(const Room& room, int j) {
    const R own = room.diagonal()[j];
    const bool is_last = j == room.n - 1;
    if constexpr (SINGULAR) {
      room.columns()[j] = {is_last ? absolute(own) : -1, 1, 1};
    } else {
      const R before = j ? room.beside()[j - 1] : 0, after = is_last ? 0 : room.beside()[j];
      room.columns()[j] = {own - absolute(before) - absolute(after), 1, 1};
    }
    return is_last && own < 0 ? -1 : 1;
  }

  MANYMAT_FN void sort(int j) const {
    room.order()[begin + rank(j, [&](int i) { return Key{room.columns()[i].value, i}; })] = j;
  }

  // A column with a negligible weight keeps its value and vector. So does one whose value is next
  // to another's, once a rotation has given that one both weights.
  MANYMAT_FN void deflate(int j) const {
    if (j != begin) return;
    const bool is_joint = begin < middle && middle < end;
    R left = is_joint ? (SINGULAR ? room.diagonal() : room.beside())[middle - 1] : 0;
    R right = is_joint ? room.beside()[middle - 1] : 0;
    // Where the matrix splits, the columns beyond have no weight, and may be of any other size.
    R peak = larger(absolute(left), absolute(right));
    MANYMAT_UNROLL_BY_4
    for (int i = begin; i < end; i++) {
      const Column column = room.columns()[i];
      const bool has_weight =
          i < middle ? left != 0 && column.last != 0 : right != 0 && column.first != 0;
      if (has_weight) peak = larger(peak, SINGULAR ? column.value : absolute(column.value));
    }
    const auto scaling = Scaling<R>::of_peak(magnitude_bits(peak));
    left = SINGULAR ? scaling(left) : platform::sqrt(scaling(absolute(left)));
    right = SINGULAR ? scaling(right) : times_sign(left, right);
    const R tolerance = 2 * epsilon<R>() * two_to_the<R, Scaling<R>::target>();

    int front = begin, back = end;
    MANYMAT_ROLLED
    for (int nth = begin; nth < end; nth++) {
      const int origin = room.order()[nth];
      Slot own = {room.columns()[origin], origin, 0, 0, origin, 1, 0};
      const R weight = origin < middle ? left * own.column.last : right * own.column.first;
      const R pole = scaling(SINGULAR ? larger(own.column.value, R{}) : own.column.value);
      if (is_joint && origin < middle) own.column.last = 0;
      if (is_joint && origin >= middle) own.column.first = 0;

      const bool is_new_row = SINGULAR && is_joint && nth == begin;
      if (!is_new_row && absolute(SINGULAR ? weight : weight * left) <= tolerance) {
        room.slots()[--back] = own;
      } else if (front > begin && pole - room.poles()[front - 1].value <= tolerance) {
        room.slots()[--back] = given_to(front - 1, own, weight);
      } else {
        room.poles()[front] = {pole, weight};
        room.slots()[front++] = own;
      }
    }

    // The new row must have a pole. The least value is in proportion to so small a weight.
    R null_share = 1;
    if (R& weight = room.poles()[begin].weight;
        SINGULAR && is_joint && absolute(weight) < tolerance) {
      null_share = absolute(weight) / tolerance;
      weight = times_sign(tolerance, weight);
    }
    room.outcomes()[begin] = {front - begin, int(scaling.exponent), null_share};
  }

  MANYMAT_FN void solve(int j) const {
    if (j >= end_of_poles()) return;
    typename Room::Equation::Zero zero;
    if (!equation().solve(j - begin, zero)) room.has_failed() = 1;
    room.zeros()[j] = zero;
    const auto& outcome = room.outcomes()[begin];
    room.slots()[j].column.value =
        Scaling<R>{-outcome.exponent}(zero.value() * (j == begin ? outcome.null_share : 1));
  }

  MANYMAT_FN void correct(int j) const {
    Slot& own = room.slots()[j];
    own.place =
        rank(j, [&](int i) { return Key{room.slots()[i].column.value, room.slots()[i].origin}; });
    if (j < end_of_poles())
      own.exact_weight = equation().exact_weight(j - begin, room.zeros() + begin);
  }

  MANYMAT_FN void finish(int j) const {
    Column own = room.slots()[j].column;
    if (j < end_of_poles()) {
      R first = 0, last = 0;
      const Root<R> length = each_entry(j, false, [&](const Slot& slot, R x) {
        first += slot.column.first * x;
        last += slot.column.last * x;
      });
      own = {own.value, length.divide(first), length.divide(last)};
    }
    room.columns()[begin + room.slots()[j].place] = own;
  }

  // Writes slot j's vector, in terms of the parts' vectors, to these rows of its column in `mix`.
  template <class T>
  MANYMAT_FN void write_vector(int j, bool is_left, const View<T>& mix) const {
    const View<T> vector = mix.column(room.slots()[j].place);
    const int unchanged = end_of_poles();
    if (j < unchanged) {
      const Root<R> length = each_entry(j, is_left, [](const Slot&, R) {});
      each_entry(j, is_left, [&](const Slot& slot, R x) {
        vector[slot.origin] = from_real<T>(length.divide(x));
      });
    }
    MANYMAT_ROLLED
    for (int i = j < unchanged ? unchanged : begin; i < end; i++) {
      const Slot& slot = room.slots()[i];
      T own = constant<T>(i == j);
      // The last rotation is undone first. One with the null vector has turned no rows.
      if (slot.sine != 0 && !(is_left && slot.partner == begin)) {
        const T other = vector[slot.partner];
        vector[slot.partner] = other * slot.cosine - own * slot.sine;
        own = other * slot.sine + own * slot.cosine;
      }
      vector[slot.origin] = own;
    }
  }

 private:
  MANYMAT_FN int end_of_poles() const { return begin + room.outcomes()[begin].count; }
  MANYMAT_FN typename Room::Equation equation() const {
    return {room.poles() + begin, room.outcomes()[begin].count};
  }

  // In increasing order. Equal values keep theirs.
  struct Key {
    R value;
    int origin;
  };
  template <class KeyOf>
  MANYMAT_FN int rank(int j, KeyOf key_of) const {
    const Key own = key_of(j);
    int before = 0;
    MANYMAT_UNROLL_BY_4
    for (int i = begin; i < end; i++) {
      const Key other = key_of(i);
      before += other.origin < own.origin ? other.value <= own.value : other.value < own.value;
    }
    return before;
  }

  // `own`, after the rotation that gives its weight to pole i.
  MANYMAT_FN Slot given_to(int i, Slot own, R weight) const {
    R& total = room.poles()[i].weight;
    const Root<R> length(total * total + weight * weight);
    own.partner = room.slots()[i].origin;
    own.cosine = length.divide(total);
    own.sine = length.divide(weight);
    total = length.value;
    const auto turn = [&](R& x, R& y) {
      const R old = x;
      x = own.cosine * old + own.sine * y;
      y = own.cosine * y - own.sine * old;
    };
    turn(room.slots()[i].column.first, own.column.first);
    turn(room.slots()[i].column.last, own.column.last);
    return own;
  }

  // body(slot, x) for each pole's entry in zero j's vector. Returns the length of that.
  template <class Body>
  MANYMAT_FN Root<R> each_entry(int j, bool is_left, Body body) const {
    const auto zero = room.zeros()[j];
    const int stop = end_of_poles();
    R squares = 0;
    MANYMAT_UNROLL_BY_4
    for (int i = begin; i < stop; i++) {
      const Slot& slot = room.slots()[i];
      const R pole = room.poles()[i].value;
      const R right = slot.exact_weight * platform::reciprocal(zero.beyond(pole));
      const R x = !is_left ? right : i == begin ? 1 : right * pole;
      squares += x * x;
      body(slot, x);
    }
    return Root<R>(squares);
  }
};

}  // namespace manymat
