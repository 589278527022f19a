// An operand of a C call, with its type put aside.
#pragma once

#include <manymat/core/number.hpp>
#include <manymat/entry/operand.hpp>

namespace manymat {

// As a C function is given it. The step is a leading dimension or an increment.
struct Stored {
  const void* data;
  int step;
  int64 stride;
  bool is_table;
};
inline Stored flat(const void* data, int step, int64 stride = 0) {
  return {data, step, stride, false};
}
inline Stored table(const void* pointers, int step) { return {pointers, step, 1, true}; }

struct Element {
  int bytes, alignment;
  int reals;  // 2 if it is complex, and 0 if it is an integer
};
template <class T>
constexpr Element element_of = {sizeof(T), alignof(T), 1};
template <class R>
constexpr Element element_of<Complex<R>> = {2 * sizeof(R), alignof(Complex<R>), 2};
template <>
inline constexpr Element element_of<int> = {sizeof(int), alignof(int), 0};

// As it is checked and scanned: entry (i, j) is as the caller sees it.
struct Argument {
  const char* name;
  Intent intent;
  Element element;
  Stored stored;
  int rows, columns;
  int64 row_stride, column_stride;
  bool is_on_host = false;
  const void* scalar = nullptr;  // the member of the Args that it fills, if it is a scalar

  // What a scan for NaN leaves out.
  char uplo = 0, diag = 0;
  const void* factor = nullptr;

  Argument& triangle(char which, char diagonal = 'N') {
    uplo = which;
    diag = diagonal;
    return *this;
  }
  template <class T>
  Argument& ignored_if_zero(const Scalar<T>& by) {
    factor = &by;
    return *this;
  }
  bool is_empty() const { return rows <= 0 || columns <= 0; }
};

}  // namespace manymat
