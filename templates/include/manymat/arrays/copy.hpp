// A copy between arrays of any strides, which may change the precision, for the Python runtime.
#pragma once

#include <manymat/core/number.hpp>

namespace manymat {

// One thread for each entry. The last axis varies fastest, for coalescing.
template <int BLOCK, class From, class To, int AXES>
struct CopyEntries {
  struct Args {
    int64 first, end;
    const char* source;
    char* destination;
    // Null, or a gather's or scatter's byte offset for each index of the first axis.
    const int64 *source_offsets, *destination_offsets;
    struct {
      int64 length, source_stride, destination_stride;  // strides count bytes
    } axes[AXES];
  };
  struct Schedule {
    static constexpr int block = BLOCK, resident_blocks = 0;
  };

  static MANYMAT_FN void run(const Args& args) {
    int64 index = args.first + int64(platform::block_index()) * BLOCK + platform::thread_index();
    if (index >= args.end) return;
    int64 from = 0, to = 0;
    MANYMAT_UNROLL
    for (int a = AXES - 1; a > 0; a--) {
      const auto axis = args.axes[a];
      const int64 outer = quotient(index, axis.length), inner = index - outer * axis.length;
      from += inner * axis.source_stride;
      to += inner * axis.destination_stride;
      index = outer;
    }
    from += args.source_offsets ? args.source_offsets[index] : index * args.axes[0].source_stride;
    to += args.destination_offsets ? args.destination_offsets[index]
                                   : index * args.axes[0].destination_stride;
    *reinterpret_cast<To*>(args.destination + to) =
        converted(*reinterpret_cast<const From*>(args.source + from));
  }

 private:
  // A GPU divides 32-bit integers several times faster.
  static MANYMAT_FN int64 quotient(int64 a, int64 b) {
    return (a | b) >> 32 ? a / b : unsigned(a) / unsigned(b);
  }
  template <class Number>
  static MANYMAT_FN To converted(Number x) {
    return To(x);
  }
  template <class Part>
  static MANYMAT_FN To converted(Complex<Part> x) {
    return {Real<To>(x.re), Real<To>(x.im)};
  }
};

}  // namespace manymat
