// A block's share of an operand, in shared memory. Threads copy it in and out side by side, so
// global memory sees wide, coalesced accesses whatever order the algorithm reads it in.
#pragma once

#include <manymat/core/padded.hpp>
#include <manymat/entry/operand.hpp>

namespace manymat {

MANYMAT_CONSTEXPR int widest_access(unsigned bytes) {
  return bytes % 16 == 0 ? 16 : bytes % 8 == 0 ? 8 : 4;
}

template <class T, int M, int N, class Schedule, int BUFFER>
class Stage {
 public:
  MANYMAT_FN View<T, M, N> view(int slot) {
    const int between = line == run ? line + gap : run;
    return {cells_ + slot * padded(size), M, N, by_columns ? 1 : between, by_columns ? between : 1};
  }

  // `count` problems exist from `first` on. Spare slots repeat the last one.
  template <class Op>
  MANYMAT_FN void start_load(const Op& op, int64 first, int count) {
    const auto problem = [&](int slot) { return first + min_of(slot, count - 1); };
    if (is_packed(op, first, count)) {
      each_vector(op.batch[first], [](T* staged, const T* global) {
        platform::start_copy<vector_bytes>(staged, global);
      });
    } else if (by_columns && is_dense(op)) {
      each_piece(op.batch, slots, problem, [](auto bytes, T* staged, const T* global) {
        platform::start_copy<bytes.value>(staged, global);
      });
    } else if constexpr (Op::is_padded || has_long_columns) {
      each_matrix(op, slots, problem, [](const auto& matrix, int i, int j, T& staged) {
        start_copy(staged, matrix, i, j);
      });
    } else {
      each_entry(op.batch, [&](int slot, int i, int j, T& staged) {
        start_copy(staged, op.view(problem(slot)), i, j);
      });
    }
  }

  template <class Op>
  MANYMAT_FN void store(const Op& op, int64 first, int count) {
    const auto problem = [&](int slot) { return first + slot; };
    const auto copy = [](auto bytes, const T* staged, T* global) {
      using Piece = Bytes<bytes.value>;
      *reinterpret_cast<Piece*>(global) = *reinterpret_cast<const Piece*>(staged);
    };
    if (is_packed(op, first, count)) {
      each_vector(op.batch[first], [&](const T* staged, T* global) {
        copy(Constant<vector_bytes>{}, staged, global);
      });
    } else if (by_columns && is_dense(op)) {
      each_piece(op.batch, count, problem, copy);
    } else if constexpr (Op::is_padded || has_long_columns) {
      each_matrix(op, count, problem,
                  [](const auto& matrix, int i, int j, const T& staged) { matrix(i, j) = staged; });
    } else {
      each_entry(op.batch, [&](int slot, int i, int j, const T& staged) {
        if (slot < count) op.view(problem(slot))(i, j) = staged;
      });
    }
  }

 private:
  static constexpr unsigned size = M * N, slots = Schedule::problems, total = slots * size;

  // The cells are in the order that global memory is expected to have: in runs, which are rows or
  // columns.
  static constexpr bool by_columns = Schedule::by_columns && M > 1 && N > 1;
  static constexpr unsigned run = by_columns ? M : N;
  static constexpr bool has_long_columns = by_columns && M > 8;

  // Neighbouring threads read neighbouring lines: matrices if each has its own, or else runs.
  // A gap keeps lines an odd number of vectors apart, and so in different banks. Between the
  // smallest matrices it slows the copies by more than it saves.
  static constexpr bool is_solo = Schedule::Team::size == 1;
  static constexpr unsigned line = is_solo ? size : run, line_bytes = line * sizeof(T);
  static constexpr unsigned gap =
      line_bytes % 32 == 0 && (!is_solo || line_bytes >= 128) ? 16 / sizeof(T) : 0;

  static constexpr unsigned total_bytes = total * sizeof(T);
  static constexpr int vector_bytes = widest_access(total_bytes);

  alignas(16) T cells_[total / line * (line + gap)];

  static MANYMAT_CONSTEXPR unsigned padded(unsigned e) { return e + e / line * gap; }
  MANYMAT_FN T& cell(unsigned e) { return cells_[padded(e)]; }

  // Whether each matrix lies as its cells do. Padding also changes what integers say.
  template <class Op>
  static MANYMAT_FN bool is_dense(const Op& op) {
    return op.rows == M && op.columns == N && !(Op::is_padded && is_same<T, int>) &&
           (M == 1 || op.batch.row_stride == (by_columns ? 1 : N)) &&
           (N == 1 || op.batch.column_stride == (by_columns ? M : 1));
  }
  template <class Op>
  static MANYMAT_FN bool is_packed(const Op& op, int64 first, int count) {
    const auto& batch = op.batch;
    return count == slots && !batch.indirect && (slots == 1 || batch.batch_stride == size) &&
           is_dense(op) && reinterpret_cast<int64>(batch[first]) % vector_bytes == 0;
  }

  template <class Element, class Body>
  MANYMAT_FN void each_vector(Element* packed, Body body) {
    constexpr unsigned width = vector_bytes / sizeof(T), step = Schedule::block * width;
    const unsigned own = platform::thread_index() * width;
    MANYMAT_UNROLL
    for (unsigned start = 0; start < total; start += step) {
      // The same cell either way, but the first form adds only a constant to the thread's address.
      T* const staged =
          start % line == 0 ? cells_ + padded(own) + padded(start) : &cell(start + own);
      if (start + step <= total || start + own < total) body(staged, packed + own + start);
    }
  }

  // For dense matrices that lie anywhere, as behind an array of pointers: in the widest pieces that
  // each one's address allows.
  template <class Source, class Problem, class Body>
  MANYMAT_FN void each_piece(const Source& batch, int count, Problem problem, Body body) {
    constexpr int bytes = widest_access(size * sizeof(T)), width = bytes / sizeof(T);
    MANYMAT_ROLLED
    for (unsigned e = platform::thread_index() * width; e < count * size;
         e += Schedule::block * width) {
      auto* const global = batch[problem(e / size)] + e % size;
      if (reinterpret_cast<int64>(global) % bytes == 0) {
        body(Constant<bytes>{}, &cell(e), global);
      } else {
        MANYMAT_UNROLL
        for (int k = 0; k < width; k++) body(Constant<sizeof(T)>{}, &cell(e) + k, global + k);
      }
    }
  }

  // A matrix at a time. Each thread keeps its place in every so many runs, so that its addresses
  // are a constant step apart.
  template <class Op, class Problem, class Body>
  MANYMAT_FN void each_matrix(const Op& op, int count, Problem problem, Body body) {
    constexpr int runs = size / run, abreast = min_of(run, Schedule::block);
    constexpr int step = Schedule::block / abreast, turns = min_of(ceil_div(runs, step), 8);
    const int thread = platform::thread_index(), place = thread % abreast, own = thread / abreast;
    if (own >= step) return;
    MANYMAT_ROLLED
    for (int slot = 0; slot < count; slot++) {
      const auto matrix = op.present(op.view(problem(slot)));
      const auto staged = view(slot);
      MANYMAT_ROLLED
      for (int along = place; along < int(run); along += abreast) {
        MANYMAT_ROLLED
        for (int start = own; start < runs; start += turns * step) {
          MANYMAT_UNROLL
          for (int turn = 0; turn < turns; turn++) {
            const int across = start + turn * step;
            const int i = by_columns ? along : across, j = by_columns ? across : along;
            if (across < runs) body(matrix, i, j, staged(i, j));
          }
        }
      }
    }
  }

  // Neighbouring threads follow whichever axis has a stride of 1.
  template <class Source, class Body>
  MANYMAT_FN void each_entry(const Source& batch, Body body) {
    const bool batch_last = !batch.indirect && batch.batch_stride == 1;
    const bool column_major = batch.row_stride == 1;
    MANYMAT_ROLLED
    for (unsigned e = platform::thread_index(); e < total; e += Schedule::block) {
      const unsigned slot = batch_last ? e % slots : e / size;
      const unsigned entry = batch_last ? e / slots : e % size;
      const unsigned i = column_major ? entry % M : entry / N;
      const unsigned j = column_major ? entry / M : entry % N;
      body(slot, i, j, cell(slot * size + (by_columns ? j * M + i : i * N + j)));
    }
  }
};

}  // namespace manymat
