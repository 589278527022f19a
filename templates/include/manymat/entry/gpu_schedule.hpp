// Spreads a batch over a GPU: hands each team one problem at a time, as views.
#pragma once

#include <manymat/core/team.hpp>
#include <manymat/entry/stage.hpp>

namespace manymat {

// Where spare teams write. They run along with the others, who need them at every shuffle.
static MANYMAT_GLOBAL Complex<double> spare_results;

// Blocks of BLOCK threads, in teams of LANES x GROUPS. REGISTERS, unless 0, caps each thread's
// on NVIDIA, so that more blocks run at once.
template <class T, int LANES, int GROUPS, int BLOCK, int REGISTERS>
struct GpuSchedule {
  using Team = manymat::Team<LANES, GROUPS, BLOCK>;
  static constexpr int block = BLOCK, problems = Team::per_block;
  static constexpr int resident_blocks = REGISTERS ? 64 * 1024 / (BLOCK * REGISTERS) : 0;

  template <class Body, class... Operands>
  static MANYMAT_FN void run(Range range, Body body, const Operands&... operands) {
    const int64 first = range.first + int64(platform::block_index()) * problems;
    const int count = int(smaller<int64>(range.end - first, problems));

    (start_load(operands, first, count), ...);
    platform::finish_copies();
    platform::sync_block();

    const Team team;
    body(team, view(operands, first, count, team.place_in_block())...);

    platform::sync_block();
    (store(operands, first, count), ...);
  }

 private:
  // Of the 48 KiB that any GPU gives a block, this leaves a third for gaps, vectors and scratch.
  static constexpr int largest_staged_bytes = 32 * 1024;

  template <class Op>
  static constexpr bool is_staged =
      Op::fixed_rows != DYNAMIC && Op::fixed_columns != DYNAMIC &&
      Op::fixed_rows * Op::fixed_columns * sizeof(typename Op::Element) <= largest_staged_bytes;

  template <class Op>
  static MANYMAT_FN auto& stage() {
    return platform::block_shared<Stage<Mutable<typename Op::Element>, Op::fixed_rows,
                                        Op::fixed_columns, GpuSchedule, Op::buffer>>();
  }

  template <class Op>
  static MANYMAT_FN void start_load(const Op& op, int64 first, int count) {
    if constexpr (is_staged<Op> && Op::is_read) stage<Op>().start_load(op.batch, first, count);
  }

  template <class Op>
  static MANYMAT_FN void store(const Op& op, int64 first, int count) {
    if constexpr (is_staged<Op> && Op::is_written)
      if (op.batch.data) stage<Op>().store(op.batch, first, count);
  }

  template <class Op>
  static MANYMAT_FN auto view(const Op& op, int64 first, int count, int slot) {
    if constexpr (is_staged<Op>) {
      return stage<Op>().view(slot);
    } else {
      if (problems == 1 || slot < count) return op.view(first + slot);
      return op.view_of_sink(reinterpret_cast<typename Op::Element*>(&spare_results));
    }
  }
};

}  // namespace manymat
