// Spreads a batch over a GPU: hands each team one problem at a time, as views.
#pragma once

#include <manymat/core/team.hpp>
#include <manymat/entry/stage.hpp>

// What a whole build expects, such as the C library's.
#ifndef MANYMAT_LAYOUT
#define MANYMAT_LAYOUT rows
#endif
// For a kernel without a cap on registers. With 0 the compiler chooses, and may spill to fit more.
#ifndef MANYMAT_RESIDENT_BLOCKS
#define MANYMAT_RESIDENT_BLOCKS 0
#endif

namespace manymat {

// Where unwanted results go, and where spare teams write. Those run along with the others, who need
// them at every shuffle. They read the last problem: a made-up one might take a rare, slow path.
static MANYMAT_GLOBAL Complex<double> spare_results;

// Blocks of BLOCK threads, in teams of LANES x GROUPS. REGISTERS, unless 0, caps each thread's
// on NVIDIA, so that more blocks run at once.
template <class T, int LANES, int GROUPS, int BLOCK, int REGISTERS,
          Layout LAYOUT = Layout::MANYMAT_LAYOUT>
struct GpuSchedule {
  using Team = manymat::Team<LANES, GROUPS, BLOCK>;
  static constexpr int block = BLOCK, problems = Team::per_block;
  static constexpr int resident_blocks =
      REGISTERS ? 64 * 1024 / (BLOCK * REGISTERS) : MANYMAT_RESIDENT_BLOCKS;
  static constexpr bool pads = false;
  static constexpr Layout layout = LAYOUT;

  template <class Body, class... Operands>
  static MANYMAT_FN void run(Range range, Body body, const Operands&... operands) {
    constexpr bool reads_directly = is_direct<Operands...>;
    const Portion portion(range, platform::block_index());
    (start_load<reads_directly>(operands, portion, range.end), ...);
    platform::finish_copies();
    platform::sync_block();

    const Team team;
    body(team, view<reads_directly>(operands, portion, team.place_in_block())...);

    platform::sync_block();
    const Portion again(range, platform::afresh(platform::block_index()));  // saves three registers
    (store<reads_directly>(operands, again), ...);
  }

  // Problems take turns in the grid, so that the blocks that start first serve them all.
  template <class Body, class... Operands>
  static MANYMAT_FN void run_crews(Range range, Crews crews, Body body,
                                   const Operands&... operands) {
    static_assert(problems == 1, "a crew is made of whole blocks");
    const int64 nth = platform::block_index() % unsigned(range.end - range.first);
    Crew<Team> crew(crews.size > 1 ? crews.ledgers + nth : nullptr);
    body(crew, in_place(operands, range.first + nth, true)...);
  }

 private:
  // A block's problems.
  struct Portion {
    int64 first;
    int count;
    MANYMAT_FN Portion(Range range, unsigned block)
        : first(range.first + int64(block) * problems),
          count(int(smaller<int64>(range.end - first, problems))) {}
  };

  // Where the batch axis is last, neighbouring teams already read side by side. A stage still pays
  // if a matrix is written, and for a lone thread's larger ones, of which few reads are in flight.
  template <class... Ops>
  static constexpr bool is_direct =
      LAYOUT == Layout::batch_last &&
      (Team::size == 1 ? ((Ops::fixed_rows * Ops::fixed_columns <= 16) && ...)
                       : ((!Ops::is_written || Ops::fixed_columns == 1) && ...));
  template <bool DIRECT, class Op>
  static constexpr bool is_staged =
      Op::buffer != no_buffer && !(DIRECT && Op::is_read) && Op::fixed_rows != DYNAMIC &&
      Op::fixed_columns != DYNAMIC &&
      Op::fixed_rows * Op::fixed_columns * sizeof(typename Op::Element) <= largest_staged_bytes;

  template <class Op>
  using StageOf = Stage<Mutable<typename Op::Element>, Op::fixed_rows, Op::fixed_columns,
                        GpuSchedule, Op::buffer>;

  template <bool DIRECT, class Op>
  static MANYMAT_FN void start_load(const Op& op, Portion portion, int64 end) {
    if constexpr (is_staged<DIRECT, Op>)
      if constexpr (Op::is_read) StageOf<Op>(portion.first, portion.count).start_load(op, end);
  }

  template <bool DIRECT, class Op>
  static MANYMAT_FN void store(const Op& op, Portion portion) {
    if constexpr (is_staged<DIRECT, Op>)
      if constexpr (Op::is_written)
        if (op.batch.data) StageOf<Op>(portion.first, portion.count).store(op);
  }

  template <bool DIRECT, class Op>
  static MANYMAT_FN auto view(const Op& op, Portion portion, int slot) {
    if constexpr (is_staged<DIRECT, Op>)
      return StageOf<Op>(portion.first, portion.count).view(slot);
    else if constexpr (Op::is_read && !Op::is_written)
      return in_place(op, portion.first + (problems == 1 ? 0 : min_of(slot, portion.count - 1)),
                      true);
    else
      return in_place(op, portion.first + slot, problems == 1 || slot < portion.count);
  }

  template <class Op>
  static MANYMAT_FN auto in_place(const Op& op, int64 problem, bool exists) {
    if (exists && op.is_wanted()) return op.present(op.view(problem));
    return op.present(op.view_of_sink(reinterpret_cast<typename Op::Element*>(&spare_results)));
  }
  template <class Element>
  static MANYMAT_FN Element in_place(const Scalar<Element>& scalar, int64 problem, bool exists) {
    return exists ? scalar.of(problem) : Element{};
  }
};

}  // namespace manymat
