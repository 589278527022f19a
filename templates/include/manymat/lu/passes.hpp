// A team's elimination, in passes that each take a run of the tile's columns:
//   1. The group that holds the run factors it, as a panel, and hands the others its multipliers.
//   2. Each group posts its part of the pivot rows in shared memory, and brings them up to date.
//   3. It subtracts them from its columns.
// One store posts all of a pass's rows, where a shuffle moves one entry and must first select it.
// In a factorization every entry still meets the operations of one pivot at a time, in their order.
#pragma once

#include <manymat/core/divisor.hpp>
#include <manymat/lu/tile.hpp>

namespace manymat {

template <bool PIVOTING, Goal GOAL, class Tile>
class Passes {
 public:
  MANYMAT_FN explicit Passes(Tile& a)
      : a_(a), rows_(a.rows), posted_(team_.template scratch<Posts>()[team_.group()].rows) {}

  MANYMAT_FN void eliminate() {
    a_.template each_run<Direction::forward>([&](int first) {
      Panel l;
      if (a_.is_held_in_wave(first)) {
        l = factored_panel(first);
        platform::sync_wave();  // the last pass's posts have been read
        if (a_.holds(first)) post(first, [&](int i) -> Piece& { return l11(first)[i]; }, l.items);
      }
      a_.hand_round(first, l);
      if constexpr (inverts)
        update_inverse(first, l);
      else
        update_factors(first, l);
    });
    rows_.finish();
  }

 private:
  using Team = typename Tile::Team;
  using T = typename Tile::Value;
  using Column = typename Tile::Column;
  using Panel = typename Tile::Panel;
  using Rows = decltype(Tile::rows);
  static constexpr int N = Tile::order, run = Tile::run, slots = Tile::slots;
  static constexpr bool inverts = GOAL == Goal::inverse;
  // Every column of an inverse is rewritten in every pass, so it may as well move one slot to the
  // left. Then the panel is always slot 0, and needs no branch. The largest tiles lack the
  // registers.
  static constexpr bool rotates =
      inverts && Team::groups == 1 && Tile::width % run == 0 && sizeof(Tile::columns) < 384;

  // A row's entries in one run, which move as a vector.
  struct alignas(16) Piece : Array<T, run> {};
  // The rows of a post, and the posts of a wave's groups, start in different banks.
  using PostedRow = Array<Piece, slots | 1>;
  static constexpr unsigned bank_bytes = 128, apart = max_of(16, Team::lanes * sizeof(T));
  struct Post {
    PostedRow rows[run];
    char gap[(apart - 1 - sizeof(rows)) % bank_bytes + 1];
  };
  using Posts = Array<Post, Team::groups>;

  const Team team_{};
  Tile& a_;
  Rows& rows_;
  PostedRow* posted_;

  // The pivot rows' own multipliers. One wave may post the next pass's while another reads these.
  MANYMAT_FN Piece* l11(int first) const {
    constexpr int buffers = Team::size > 32 ? 2 : 1;
    struct Triangles : Array<Piece, buffers * run + 1> {};
    return &team_.template scratch<Triangles>()[unsigned(first) % (buffers * run)];
  }

  // ---- Step 1

  // An exact pivot search and scaled division would be a third of the work. So a first try does
  // without these guards, and notes if it needed them.
  MANYMAT_FN Panel factored_panel(int first) {
    const auto tags = rows_.tags;
    Panel x = a_.panel(rotates ? 0 : first);
    const bool needs_guards = factor_panel<false>(first, x) && a_.holds(first);
    if (__builtin_expect(platform::wave_any(needs_guards), false)) {
      rows_.tags = tags;
      x = a_.panel(rotates ? 0 : first);
      factor_panel<true>(first, x);
    }
    return x;
  }

  // Returns whether this thread saw a need for guards. Where there is none they change no bit, so
  // a matrix is not affected by the others in its wave.
  template <bool GUARDED>
  MANYMAT_FN bool factor_panel(int first, Panel& x) {
    unsigned closest = 0;
    bool any_is_extreme = false;
    a_.template each_in_run<Direction::forward>(first, [&](auto j) {
      const int k = first + j;
      const unsigned chosen = !PIVOTING ? rows_.in_place(k)
                              : GUARDED ? rows_.first_largest(x[j])
                                        : rows_.seeming_largest(x[j], closest);
      const auto pivot = rows_.take_pivot(k, chosen, x[j], a_.holds(first) && team_.lane() == 0);
      any_is_extreme |= is_extreme(pivot.value);
      const bool scales = GUARDED && is_extreme(pivot.value);
      eliminate_in_panel(
          x, j, pivot.row,
          scales ? pivot_divisor(pivot.value) : Reciprocal<T>::unscaled(pivot.value));
    });
    return rows_.is_too_close(closest) | any_is_extreme;
  }

  MANYMAT_FN void eliminate_in_panel(Panel& x, int j, typename Rows::Row pivot,
                                     Reciprocal<T> divisor) const {
    auto& l = x[j];
    rows_.registers([&](int r) {
      l[r] = inverts ? select(pivot.is_here[r], T{}, l[r] / divisor)
                     : select(rows_.is_candidate(r), l[r] / divisor, l[r]);
    });
    MANYMAT_UNROLL
    for (int later = j + 1; later < Tile::panel_width; later++) {
      const T u = rows_.entry(x[later], pivot);
      rows_.registers([&](int r) {
        subtract_product_if(inverts || rows_.is_candidate(r), x[later][r], l[r], u);
      });
    }
  }

  // ---- Steps 2 and 3

  MANYMAT_FN void update_factors(int first, Panel& l) {
    if (a_.holds(first)) a_.set_run(first, l);
    a_.set_extra(l);
    if (first + run >= N) return;
    const int open = a_.first_slot_after(first);
    post_pivot_rows(first, open);
    update_posted_rows(first, open);
    // A multiplier of 0 keeps a row as it is, unless u is infinite. Factors must survive that too.
    if constexpr (GOAL == Goal::upper)
      each_entry(
          [&](int j, int r) { l[j][r] = select(rows_.is_below(r, first + j), l[j][r], T{}); });
    subtract_posted_rows(first, open, l);
  }

  // L (inv(L11) A12) = (L inv(L11)) A12, and the second is quicker. It is as good for an inverse.
  MANYMAT_FN void update_inverse(int first, Panel& l) {
    post_pivot_rows(first, rotates);
    a_.template each_in_run<Direction::backward>(first, [&](auto i) {
      const Piece row = l11(first)[i];
      each_entry([&](int j, int r) {
        if (j < i) l[j][r] = minus_product(l[j][r], l[i][r], row[j]);
      });
    });
    subtract_posted_rows(first, rotates, l);

    each_entry([&](int j, int r) { l[j][r] = constant<T>(rows_.is_row(r, first + j)) - l[j][r]; });
    if constexpr (rotates)
      a_.shift_in(l);
    else if (a_.holds(first))
      a_.set_run(first, l);
  }

  template <class Body>
  MANYMAT_FN void each_entry(Body body) const {
    MANYMAT_UNROLL
    for (int j = 0; j < run; j++) rows_.registers([&](int r) { body(j, r); });
  }

  // Stores pivot row first + i of the `count` columns in place(i).
  template <class Place>
  MANYMAT_FN void post(int first, Place place, const Column* columns, int count = run) const {
    rows_.registers([&](int r) {
      Piece piece;
      MANYMAT_UNROLL
      for (int j = 0; j < run; j++) piece[j] = j < count ? columns[j][r] : T{};
      if (const unsigned i = rows_.steps_since(r, first); i < run) place(i) = piece;
    });
  }
  MANYMAT_FN void post_pivot_rows(int first, int open) const {
    a_.each_slot_from(open, [&](auto slot) {
      const auto place = [&](int i) -> Piece& { return posted_[i][slot]; };
      post(first, place, &a_.columns[slot * run], Tile::width - slot * run);
    });
    platform::sync_wave();
  }

  // U12 = inv(L11) A12, a column to a lane.
  MANYMAT_FN void update_posted_rows(int first, int open) const {
    Piece l[run];
    MANYMAT_UNROLL
    for (int i = 1; i < run; i++) l[i] = l11(first)[i];
    MANYMAT_ROLLED
    for (int c = open * run + team_.lane(); c < slots * run; c += Team::lanes) {
      const auto entry = [&](int i) -> T& { return reinterpret_cast<T*>(&posted_[i])[c]; };
      T u[run];
      MANYMAT_UNROLL
      for (int i = 0; i < run; i++) {
        u[i] = entry(i);
        MANYMAT_UNROLL
        for (int j = 0; j < i; j++) u[i] = minus_product(u[i], l[i][j], u[j]);
        if (i > 0) entry(i) = u[i];
      }
    }
    platform::sync_wave();
  }

  // A short last pass reads stale posts beyond its end, but its multipliers for those are zero.
  MANYMAT_FN void subtract_posted_rows(int first, int open, const Panel& l) {
    a_.each_slot_from(open, [&](auto slot) {
      MANYMAT_UNROLL
      for (int i = 0; i < min_of(run, N); i++) {
        const Piece u = posted_[i][slot];
        each_entry([&](int j, int r) {
          if (!Tile::has(slot, j)) return;
          T& x = a_.columns[slot * run + j][r];
          if constexpr (GOAL == Goal::factors)
            subtract_product_if(rows_.is_below(r, first + i), x, l[i][r], u[j]);
          else
            x = minus_product(x, l[i][r], u[j]);
        });
      }
    });
  }
};

}  // namespace manymat
