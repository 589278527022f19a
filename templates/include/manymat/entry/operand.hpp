// What a kernel is told about its batch. The Python runtime packs these structs word by word.
#pragma once

#include <manymat/core/crew.hpp>
#include <manymat/core/view.hpp>

// A dim is the low half of a word. As an int64, ptxas 13.0 can garble the larger of two.
#define MANYMAT_SIZE alignas(8) int

namespace manymat {

// The problems that one launch, or one CPU thread, works on.
struct Range {
  int64 first, end;
};

// How many blocks share each problem. If several do, each problem needs a ledger full of zeros.
struct Crews {
  int64 size;
  Ledger* ledgers;
};

// One operand of every problem. Strides count elements.
template <class T>
struct Batch {
  static constexpr int entry_bytes = sizeof(T);

  const void* data;  // null for an output that nobody wants
  // 0 if `data` is the first entry. If it is an array of pointers, 1 plus the number of entries
  // from each pointer to its problem's first.
  int64 indirect;
  int64 batch_stride, row_stride, column_stride;

  MANYMAT_FN T* operator[](int64 problem) const {
    return indirect ? static_cast<T* const*>(data)[problem * batch_stride] + (indirect - 1)
                    : const_cast<T*>(static_cast<const T*>(data)) + problem * batch_stride;
  }
};

// For an operand that is not copied on chip.
constexpr int no_buffer = -1;

// A number that the kernel gets by value: each problem's own, or, with a null batch, one for all.
template <class T>
struct Scalar {
  static constexpr int buffer = no_buffer, fixed_rows = DYNAMIC, fixed_columns = DYNAMIC;
  static constexpr bool is_read = true, is_written = false;
  using Element = T;

  Batch<const T> batch;
  double re, im;

  MANYMAT_FN T of(int64 problem) const {
    if (batch.data) return *batch[problem];
    if constexpr (is_same<T, Complex<float>> || is_same<T, Complex<double>>)
      return {Real<T>(re), Real<T>(im)};
    else
      return T(re);
  }
};

// How an algorithm gets a scalar that has no default.
template <class T>
MANYMAT_FN View<const T, 1, 1> read_only_view(const T& value) {
  return {&value, 1, 1, 0, 0};
}

// Whether an instance with this schedule and DIM takes a size.
template <class Schedule>
MANYMAT_CONSTEXPR bool fits(int size, int dim) {
  return Schedule::pads ? size <= dim : size == dim;
}

enum class Intent { in, out, inout, work };

// A batch with its intent and extents. Operands with the same BUFFER share their on-chip copy.
template <Intent INTENT, int BUFFER, class T, int M, int N>
struct Operand {
  using Element = T;
  static constexpr bool is_read = INTENT == Intent::in || INTENT == Intent::inout;
  static constexpr bool is_written = INTENT == Intent::out || INTENT == Intent::inout;
  static constexpr bool is_padded = false;
  static constexpr int buffer = BUFFER, fixed_rows = M, fixed_columns = N;

  Batch<T> batch;
  int rows, columns;
  int given_rows, given_columns;  // the caller's, which padding.hpp lets be less

  MANYMAT_FN View<T, M, N> view(int64 problem) const {
    return {batch[problem], rows, columns, batch.row_stride, batch.column_stride};
  }
  MANYMAT_FN bool is_wanted() const { return M != 1 || N != 1 || batch.data; }
  // A view whose entries are all `sink`, for results that have nowhere to go.
  MANYMAT_FN View<T, M, N> view_of_sink(T* sink) const { return {sink, rows, columns, 0, 0}; }
  // A view of it, as the algorithm should see it.
  template <class Inner>
  static MANYMAT_FN Inner present(const Inner& inner) {
    return inner;
  }
};

template <Intent INTENT, int BUFFER, int M, int N, class T>
MANYMAT_FN Operand<INTENT, BUFFER, T, M, N> operand(const Batch<T>& batch, int rows, int columns) {
  return {batch, M == DYNAMIC ? rows : M, N == DYNAMIC ? columns : N, rows, columns};
}

}  // namespace manymat
