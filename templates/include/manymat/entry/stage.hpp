// A block's share of an operand, in shared memory. Threads copy it in and out side by side, so
// global memory sees wide, coalesced accesses whatever order the algorithm reads it in.
#pragma once

#include <manymat/core/padded.hpp>
#include <manymat/entry/operand.hpp>

namespace manymat {

MANYMAT_CONSTEXPR int widest_access(unsigned bytes) {
  return bytes % 16 == 0 ? 16 : bytes % 8 == 0 ? 8 : 4;
}

// The order in memory that an instance is fastest for. Whichever it is, it takes any strides.
enum class Layout { rows, columns, batch_last };

template <class T, int M, int N, class Schedule, int BUFFER>
class Stage {
 public:
  // For the `count` problems from `first` on.
  MANYMAT_FN Stage(int64 first, int count)
      : first_(first),
        count_(count),
        shift_(shifts ? unsigned(first) * size % vector : 0),
        cells_(platform::block_shared<Cells>().items + shift_) {}

  MANYMAT_FN View<T, M, N> view(int slot) const {
    const int between = line == run ? line + gap : run;
    return {cells_ + slot * padded(size), M, N, by_columns ? 1 : between, by_columns ? between : 1};
  }

  // Spare slots repeat the last problem. The launch's problems stop at `end`.
  template <class Op>
  MANYMAT_FN void start_load(const Op& op, int64 end) const {
    if constexpr (!is_solo && !by_columns && M > 1 && N > 1) prefetch(op, end);
    const auto copy = [](auto bytes, T* staged, const T* global) {
      platform::start_copy<bytes.value>(staged, global);
    };
    move(op, slots, copy,
         [](const auto& matrix, int i, int j, T& staged) { start_copy(staged, matrix, i, j); });
  }

  template <class Op>
  MANYMAT_FN void store(const Op& op) const {
    const auto copy = [](auto bytes, const T* staged, T* global) {
      using Piece = Bytes<bytes.value>;
      *reinterpret_cast<Piece*>(global) = *reinterpret_cast<const Piece*>(staged);
    };
    move(op, count_, copy,
         [](const auto& matrix, int i, int j, const T& staged) { matrix(i, j) = staged; });
  }

 private:
  static constexpr unsigned size = M * N, slots = Schedule::problems, total = slots * size;

  // The cells are in the order that global memory is expected to have: in runs, which are rows or
  // columns.
  static constexpr bool by_columns = Schedule::layout == Layout::columns && M > 1 && N > 1;
  static constexpr unsigned run = by_columns ? M : N;

  // Neighbouring threads read neighbouring lines: matrices if each has its own, or else runs.
  // A gap keeps lines an odd number of vectors apart, and so in different banks. Between the
  // smallest matrices it slows the copies by more than it saves.
  static constexpr bool is_solo = Schedule::Team::size == 1;
  static constexpr unsigned line = is_solo ? size : run, line_bytes = line * sizeof(T);
  static constexpr unsigned gap =
      line_bytes % 32 == 0 && (!is_solo || line_bytes >= 128) ? 16 / sizeof(T) : 0;
  // If the batch axis is last, coalescing makes it the innermost loop: neighbouring threads copy
  // the same entry of neighbouring matrices. A gap between those avoids bank conflicts.
  static constexpr bool parts_slots = Schedule::layout == Layout::batch_last && !is_solo;
  static constexpr unsigned slot_cells = size + size / line * gap;
  static constexpr unsigned slot_gap =
      parts_slots && slot_cells * sizeof(T) % 32 == 0 ? 16 / sizeof(T) : 0;

  static constexpr unsigned total_bytes = total * sizeof(T);
  // If a block's share may be misaligned in global memory, its cells get the same misalignment, so
  // that the middle still moves in 16-byte vectors.
  static constexpr bool shifts = total_bytes % 16 && total_bytes > 512;
  static constexpr int vector_bytes = shifts ? 16 : widest_access(total_bytes);
  static constexpr unsigned vector = vector_bytes / sizeof(T);

  struct alignas(16) Cells : Array<T, (slot_cells + slot_gap) * slots + shifts * vector> {};

  int64 first_;
  int count_;
  unsigned shift_;
  T* cells_;

  static MANYMAT_CONSTEXPR unsigned padded(unsigned e) {
    return e + e / line * gap + e / size * slot_gap;
  }
  MANYMAT_FN T* cell(unsigned e) const { return cells_ + padded(e); }
  MANYMAT_FN int64 problem(int slot) const { return first_ + min_of(slot, count_ - 1); }

  // `count` slots, by copy(bytes, staged, global) or else by move_entry(matrix, i, j, staged).
  template <class Op, class Copy, class MoveEntry>
  MANYMAT_FN void move(const Op& op, int count, Copy copy, MoveEntry move_entry) const {
    const auto& batch = op.batch;
    const bool batch_last = !batch.indirect && batch.batch_stride == 1;
    if (is_packed(op))
      each_vector(batch[first_], copy);
    else if (by_columns && is_dense(op))
      each_piece(batch, count, copy);
    else if (N == 1 || (M > 1 && (batch_last || batch.row_stride == 1)))
      each_line<true>(op, count, batch_last, move_entry);
    else
      each_line<false>(op, count, batch_last, move_entry);
  }

  // A copy of single entries has too few bytes in flight to hide DRAM's latency. So this prefetches
  // to L2 what a block that starts a few microseconds later will need.
  template <class Op>
  MANYMAT_FN void prefetch(const Op& op, int64 end) const {
    constexpr unsigned per_line = 128 / sizeof(T), block = Schedule::block;
    const int64 later = first_ + (4 << 20) / total_bytes * slots;
    const unsigned thread = platform::thread_index();
    if (op.batch.column_stride == 1 || op.batch.indirect || later + slots > end) return;
    if constexpr (Schedule::layout == Layout::batch_last) {
      constexpr unsigned sharing = max_of(1, per_line / slots);  // blocks, of each line
      MANYMAT_ROLLED
      for (unsigned e = thread * sharing + platform::block_index() % sharing; e < size;
           e += block * sharing)
        platform::prefetch(&op.view(later)(e / N, e % N));
    } else if (op.batch.batch_stride == size && op.batch.row_stride == 1 &&
               op.batch.column_stride == M) {
      MANYMAT_ROLLED
      for (unsigned e = thread * per_line; e < total; e += block * per_line)
        platform::prefetch(op.batch[later] + e);
    }
  }

  // Whether each matrix lies as its cells do. Padded row numbers need a shift, and so never do.
  template <class Op>
  static MANYMAT_FN bool is_dense(const Op& op) {
    return op.rows == M && op.columns == N && !(Op::is_padded && is_same<T, int>) &&
           (M == 1 || op.batch.row_stride == (by_columns ? 1 : N)) &&
           (N == 1 || op.batch.column_stride == (by_columns ? M : 1));
  }
  template <class Op>
  MANYMAT_FN bool is_packed(const Op& op) const {
    const auto& batch = op.batch;
    return count_ == slots && !batch.indirect && (slots == 1 || batch.batch_stride == size) &&
           is_dense(op) &&
           reinterpret_cast<int64>(batch[first_]) % vector_bytes == shift_ * sizeof(T);
  }

  template <class Element, class Copy>
  MANYMAT_FN void each_vector(Element* packed, Copy copy) const {
    constexpr unsigned step = Schedule::block * vector;
    const unsigned thread = platform::thread_index(), head = -shift_ % vector;
    const unsigned own = head + thread * vector;
    MANYMAT_UNROLL
    for (unsigned start = 0; start < total; start += step) {
      // The same cell either way, but the first form adds only a constant to the thread's address.
      T* const staged =
          start % (slot_gap ? size : line) == 0 ? cell(own) + padded(start) : cell(start + own);
      if (start + step + shifts * vector <= total || start + own + vector <= total)
        copy(Constant<vector_bytes>{}, staged, packed + own + start);
    }
    if (shifts && thread < head + (total - head) % vector) {
      const unsigned e = thread < head ? thread : total - 1 - (thread - head);
      copy(Constant<sizeof(T)>{}, cell(e), packed + e);
    }
  }

  // For dense matrices that lie anywhere, as behind an array of pointers: in the widest pieces that
  // each one's address allows.
  template <class Source, class Copy>
  MANYMAT_FN void each_piece(const Source& batch, int count, Copy copy) const {
    constexpr int bytes = widest_access(size * sizeof(T)), width = bytes / sizeof(T);
    MANYMAT_ROLLED
    for (unsigned e = platform::thread_index() * width; e < count * size;
         e += Schedule::block * width) {
      auto* const global = batch[problem(e / size)] + e % size;
      if (reinterpret_cast<int64>(global) % bytes == 0) {
        copy(Constant<bytes>{}, cell(e), global);
      } else {
        MANYMAT_UNROLL
        for (int k = 0; k < width; k++) copy(Constant<sizeof(T)>{}, cell(e) + k, global + k);
      }
    }
  }

  // For any strides. Neighbouring threads follow the axis whose stride is 1, and each walks along
  // a row, or a column, so that its addresses are a constant step apart.
  template <bool ROWS, class Op, class MoveEntry>
  MANYMAT_FN void each_line(const Op& op, int count, bool batch_last, MoveEntry move_entry) const {
    constexpr unsigned lines = ROWS ? M : N, length = ROWS ? N : M;
    // Runs that start on 16-byte edges share 8 banks, so every 8 threads start at another entry.
    constexpr bool share_banks = ROWS != by_columns && length * sizeof(T) % 16 == 0;
    constexpr int starts = share_banks ? 16 / sizeof(T) : 1, steps = length / starts;
    const unsigned thread = platform::thread_index();
    MANYMAT_ROLLED
    for (unsigned nth = thread; nth < slots * lines; nth += Schedule::block) {
      const int slot = batch_last ? nth % slots : nth / lines;
      const int across = batch_last ? nth / slots : nth % lines;
      if (slot >= count) continue;
      const auto matrix = op.present(op.view(problem(slot)));
      const auto staged = view(slot);
      MANYMAT_UNROLL
      for (int turn = 0; turn < starts; turn++) {
        const int start = (turn + thread / 8) % starts;
        MANYMAT_UNROLL_BY_4
        for (int step = 0; step < steps; step++) {
          const int along = start + step * starts;
          const int i = ROWS ? across : along, j = ROWS ? along : across;
          move_entry(matrix, i, j, staged(i, j));
        }
      }
    }
  }
};

}  // namespace manymat
