// A block's share of an operand, in shared memory. Threads copy it in and out side by side, so
// global memory sees wide, coalesced accesses whatever order the algorithm reads it in.
#pragma once

#include <manymat/entry/operand.hpp>

namespace manymat {

template <class T, int M, int N, class Schedule, int BUFFER>
class Stage {
 public:
  MANYMAT_FN View<T, M, N> view(int slot) {
    return {cells_ + slot * padded(size), M, N, line == N ? line + gap : N, 1};
  }

  // `count` problems exist from `first` on. Spare slots repeat the last one.
  template <class Source>
  MANYMAT_FN void start_load(const Source& batch, int64 first, int count) {
    if (is_packed(batch, first, count)) {
      each_vector(batch[first], [](T* staged, const T* global) {
        platform::start_copy<vector_bytes>(staged, global);
      });
    } else {
      each_entry(batch, [&](int slot, int i, int j, T& staged) {
        const T* const matrix = batch[first + min_of(slot, count - 1)];
        platform::start_copy<sizeof(T)>(&staged,
                                        matrix + i * batch.row_stride + j * batch.column_stride);
      });
    }
  }

  MANYMAT_FN void store(const Batch<T>& batch, int64 first, int count) {
    if (is_packed(batch, first, count)) {
      using Vector = Bytes<vector_bytes>;
      each_vector(batch[first], [](const T* staged, T* global) {
        *reinterpret_cast<Vector*>(global) = *reinterpret_cast<const Vector*>(staged);
      });
    } else {
      each_entry(batch, [&](int slot, int i, int j, const T& staged) {
        if (slot < count)
          batch[first + slot][i * batch.row_stride + j * batch.column_stride] = staged;
      });
    }
  }

 private:
  static constexpr unsigned size = M * N, slots = Schedule::problems, total = slots * size;

  // Neighbouring threads read neighbouring lines: matrices if each has its own, or else rows.
  // A gap keeps lines an odd number of vectors apart, and so in different banks. Between the
  // smallest matrices it slows the copies by more than it saves.
  static constexpr bool is_solo = Schedule::Team::size == 1;
  static constexpr unsigned line = is_solo ? size : N, line_bytes = line * sizeof(T);
  static constexpr unsigned gap =
      line_bytes % 32 == 0 && (!is_solo || line_bytes >= 128) ? 16 / sizeof(T) : 0;

  static constexpr unsigned total_bytes = total * sizeof(T);
  static constexpr int vector_bytes = total_bytes % 16 == 0 ? 16 : total_bytes % 8 == 0 ? 8 : 4;

  alignas(16) T cells_[total / line * (line + gap)];

  static MANYMAT_CONSTEXPR unsigned padded(unsigned e) { return e + e / line * gap; }
  MANYMAT_FN T& cell(unsigned e) { return cells_[padded(e)]; }

  template <class Source>
  static MANYMAT_FN bool is_packed(const Source& batch, int64 first, int count) {
    return count == slots && !batch.indirect && (slots == 1 || batch.batch_stride == size) &&
           (M == 1 || batch.row_stride == N) && (N == 1 || batch.column_stride == 1) &&
           reinterpret_cast<int64>(batch[first]) % vector_bytes == 0;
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
      body(slot, i, j, cell(slot * size + i * N + j));
    }
  }
};

}  // namespace manymat
