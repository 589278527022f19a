// Solves a long system with a narrow band on a GPU, with a part of its rows for each thread.
//
// A part has its own copy of the unknowns at its left end. Going down, rotations leave equations in
// the unknowns at its two ends; reduced.hpp solves those of all parts. Going up, it makes each
// chunk of its triangle again, as narrow.hpp does.
#pragma once

#include <manymat/band/reduced.hpp>
#include <manymat/core/scaling.hpp>
#include <manymat/core/view.hpp>

namespace manymat {

template <class T, int HALF, class Team>
class PartitionedBand {
  using R = Real<T>;
  static_assert(Team::per_block == 1 || Team::block == 32, "small teams must share one wave");
  static constexpr int edge = 2 * HALF, width = edge + 1, lines = width + 1;
  static constexpr int rows =
      min_of(32, power_of_two_from(32 * 1024 / (Team::block * lines * sizeof(T)) + 1) / 2);
  using Row = Array<T, width + edge + 1>;  // the band, the left unknowns, and the side

 public:
  // The workspace has this many entries for each row.
  static constexpr int checkpoint_columns = ceil_div(edge * (2 * edge + 1), rows);

  MANYMAT_FN PartitionedBand(int n, bool conjugates, const View<T>& checkpoints)
      : n_(n),
        length_(ceil_div(n, Team::size)),
        conjugates_(conjugates),
        checkpoints_(checkpoints) {}

  // For one column, and a `diagonal` as in narrow.hpp. If the matrix may be singular, or is not
  // finite, it writes nothing and returns false.
  template <class Diagonal, class B, class X>
  MANYMAT_FN bool solve(Diagonal diagonal, const B& b, const X& x) {
    const int chunks = ceil_div(length_, rows);
    ReducedBand<T, edge, Team> reduced;
    Array<T, edge> known;

    // One loop for both ways, so that both round alike.
    MANYMAT_ROLLED
    for (int pass = 0; pass < 2 * chunks; pass++) {
      const bool is_up = pass >= chunks;
      const int chunk = is_up ? 2 * chunks - 1 - pass : pass;
      const int first = chunk * rows, count = min_of(rows, length_ - first);
      if (pass == chunks) {
        unrolled<edge>([&](int r) {
          auto& equation = reduced.equations[r];
          unrolled<edge>([&](int e) {
            equation[edge + e] = waiting_[r][e], equation[e] = waiting_[r][width + e];
          });
          equation[2 * edge] = waiting_[r][width + edge];
        });
        // A singular matrix leaves a pivot of about the root of n roundings.
        const bool is_clear = smaller(least_, reduced.solve()) > 4 * n_ * square(epsilon<R>());
        is_sure_ = !team_.largest_of_all(int(!is_clear));
        if (!team_.in_wave(is_sure_)) break;
        known = reduced.right;
      } else {
        load(diagonal, b, first, count);
      }
      pass_checkpoint(chunk, is_up);

      MANYMAT_ROLLED
      for (int r = 0; r < count; r++) {
        const Row found = take(first, r);
        if (!is_up) continue;
        T side = found[width + edge];
        unrolled<edge>(
            [&](int e) { side = minus_product(side, found[width + e], reduced.left[e]); });
        const R inverse = platform::reciprocal(real_part(found[0]));
        unrolled<edge>([&](int e) { cell(team_.rank(), e, r) = found[e + 1] * inverse; });
        cell(team_.rank(), edge, r) = side * inverse;
      }
      if (is_up) substitute(known, first, count, x);
    }
    return is_sure_;
  }

 private:
  // An odd length puts the threads' cells in different banks.
  struct Cells : Array<Array<T, lines * rows + 1>, Team::size> {};
  const Team team_{};
  const int n_, length_;
  const bool conjugates_;
  const View<T> checkpoints_;  // dense
  Array<Row, edge> waiting_;
  bool is_sure_ = false;
  R least_ = 1;  // square of a pivot

  MANYMAT_FN T& cell(int owner, int line, int r) const {
    return team_.template scratch<Cells>()[owner][line * rows + r];
  }

  // move(cell, entry, exists) for a line of each thread's chunk. The matrix's row i has its entry
  // at v[i + shift], if it is from `begin` to before `end`. Neighbours take neighbouring rows.
  template <class V, class Move>
  MANYMAT_FN void each_cell(int line, int first, int count, const V& v, int shift, int begin,
                            int end, Move move) const {
    constexpr int together = min_of(rows, Team::size);
    const int top = team_.rank() % together, owner = team_.rank() - top;
    const int64 step = length_ * v.row_stride;
    const unsigned span = max_of(0, end - begin);
    MANYMAT_ROLLED
    for (int r = top; r < count; r += together) {
      const int i = owner * length_ + first + r;
      auto* entry = v.data + (i + shift) * v.row_stride;
      MANYMAT_UNROLL
      for (int nth = 0; nth < together; nth++, entry += step)
        move(&cell(owner + nth, line, r), entry, unsigned(i + nth * length_ - begin) < span);
      if (together == rows) break;
    }
  }

  template <class Diagonal, class B>
  MANYMAT_FN void load(Diagonal diagonal, const B& b, int first, int count) const {
    const auto load_line = [&](int line, const auto& v, int column, int shift, int begin, int end) {
      each_cell(line, first, count, v.column(column), shift, begin, end,
                [](T* to, const T* entry, bool exists) {
                  platform::start_copy_or_zero<sizeof(T)>(to, entry, exists);
                });
    };
    team_.sync();
    unrolled<width>([&](int e) {
      const int offset = e - HALF;
      diagonal(offset, [&](const auto& v, int column, int shift) {
        const bool exists = 0 <= column && column < v.columns;
        load_line(e, v, column, shift, max_of(0, -offset),
                  exists * min_of(n_ - max_of(offset, 0), v.rows - shift));
      });
    });
    load_line(width, b, 0, 0, 0, n_);
    platform::finish_copies();
    team_.sync();
  }

  // Saves what a chunk starts from, or goes back to it. The first starts from the equations which
  // say that the left unknowns equal their copies.
  MANYMAT_FN void pass_checkpoint(int chunk, bool restores) {
    const int64 step = checkpoints_.column_stride;  // 0 for a spare team
    T* place = checkpoints_.data +
               step * ((chunk - 1) * edge * (2 * edge + 1) * Team::size + team_.rank());
    unrolled<edge>([&](int r) {
      unrolled<2 * edge + 1>([&](int nth) {
        const int e = nth + (nth >= edge);
        if (chunk == 0)
          waiting_[r][e] = constant<T>((e == r) - (e == width + r));
        else if (restores)
          waiting_[r][e] = *place;
        else
          *place = waiting_[r][e];
        place += step * Team::size;
      });
      waiting_[r][edge] = T{};
    });
  }

  // Takes the chunk's row r, scaled to about 1, and gives a row of the triangle. Past the matrix
  // come rows of the identity.
  MANYMAT_FN Row take(int first, int r) {
    Row incoming = {};
    Bits<T> peak{};
    unrolled<width>([&](int e) {
      incoming[e] = conjugate_if(conjugates_, cell(team_.rank(), e, r));
      if (e == HALF && team_.rank() * length_ + first + r >= n_) incoming[e] = constant<T>(1);
      peak = larger(peak, magnitude_bits(incoming[e]));
    });
    const R scale = safe_scale(bit_cast<R>(peak));
    unrolled<width>([&](int e) { incoming[e] = incoming[e] * scale; });
    incoming[width + edge] = cell(team_.rank(), width, r) * scale;

    Row pivot = waiting_[0];
    unrolled<edge>([&](int k) {
      Row other = k + 1 < edge ? waiting_[min_of(k + 1, edge - 1)] : incoming;
      annihilate(pivot, other, 0);
      waiting_[k] = other;
      unrolled<width>([&](int e) { waiting_[k][e] = e < edge ? other[e + 1] : T{}; });
    });
    least_ = is_finite<T>(peak) ? smaller(least_, square(pivot[0])) : 0;
    return pivot;
  }

  // The triangle's row for row i of the matrix gives unknown i - HALF. Only unknown i may be
  // stored yet, since x may be b.
  template <class X>
  MANYMAT_FN void substitute(Array<T, edge>& known, int first, int count, const X& x) const {
    MANYMAT_UNROLL_BY_4
    for (int r = count - 1; r >= 0; r--) {
      T sum = cell(team_.rank(), edge, r);
      cell(team_.rank(), edge, r) = known[HALF - 1];
      unrolled<edge>([&](int nth) {
        const int e = edge - 1 - nth;  // the newest last, as this row waits for it
        sum = minus_product(sum, cell(team_.rank(), e, r), known[e]);
        if (e > 0) known[e] = known[e - 1];
      });
      known[0] = sum;
    }
    team_.sync();
    each_cell(edge, first, count, x, 0, 0, is_sure_ * n_, [](T* from, T* entry, bool exists) {
      if (exists) *entry = *from;
    });
  }
};

}  // namespace manymat
