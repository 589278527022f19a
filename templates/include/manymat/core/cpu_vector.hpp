// Neighbouring entries of one matrix in a CPU's vector register, for loops that a compiler
// vectorises badly or may not reorder. Complex entries keep their parts side by side.
#pragma once

#include <manymat/core/number.hpp>

namespace manymat {

template <class T>
struct CpuVector {
  using R = Real<T>;
  using Vector = typename platform::Simd<R>::Type;
  static constexpr int width = sizeof(Vector) / sizeof(T), parts = sizeof(T) / sizeof(R);
  // x and, if it is complex, i x. Weighted by the parts of a number, they sum to its product with
  // x.
  using Parts = Array<Vector, parts>;
  using Weights = Array<R, parts>;

  static MANYMAT_FN Vector load(const T* from) {
    return reinterpret_cast<const Unaligned<Vector, R>*>(from)->value;
  }
  static MANYMAT_FN void store(T* to, Vector x) {
    reinterpret_cast<Unaligned<Vector, R>*>(to)->value = x;
  }
  static MANYMAT_FN Parts with_turned(Vector x) {
    Parts both = {{x}};
    if constexpr (parts == 2) {
      Vector signs;  // apart, so that the compiler sees one shuffle
      for (int lane = 0; lane < 2 * width; lane++) signs[lane] = lane % 2 ? 1 : -1;
      for (int lane = 0; lane < 2 * width; lane++) both[1][lane] = x[lane ^ 1];
      both[1] *= signs;
    }
    return both;
  }

  template <class Lanes>
  static MANYMAT_FN R sum_of_lanes(Lanes x) {
    if constexpr (sizeof x == 2 * sizeof(R)) {
      return x[0] + x[1];
    } else {
      const auto halves = bit_cast<Array<typename platform::Simd<R, sizeof x / 2>::Type, 2>>(x);
      return sum_of_lanes(halves[0] + halves[1]);
    }
  }
};

}  // namespace manymat
