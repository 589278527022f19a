// A reflector that a CPU applies to contiguous columns, in its vector registers. A compiler may not
// reorder a sum to vectorise it.
#pragma once

#include <manymat/core/long_sum.hpp>

namespace manymat {

// I - tau v v^H, of `width` rows or more. The first entry of v counts as 1.
template <class T>
class VectorReflector {
  using R = Real<T>;
  using Vector = typename platform::Simd<R>::Type;

 public:
  static constexpr int width = sizeof(Vector) / sizeof(T);

  // Whole vectors end with the last row. The head has the first rows, and may overlap the next.
  MANYMAT_FN VectorReflector(const T* v, T tau, int rows)
      : v_(v), tau_(tau), rows_(rows), start_((rows - 1) % width + 1) {
    Entries head;
    for (int i = 0; i < width; i++) head[i] = i == 0 ? constant<T>(1) : i < start_ ? v[i] : T{};
    head_ = with_turned(&head[0]);
  }

  template <int COUNT>
  MANYMAT_FN void apply(T* x, int64 stride) const {
    Array<Parts, COUNT> sums{}, totals{};
    const auto add = [&](const Parts& v, int top) {
      unrolled<COUNT>([&](int c) {
        for (int p = 0; p < parts; p++) sums[c][p] += v[p] * load(x + c * stride + top);
      });
    };
    add(head_, 0);
    for (int top = start_; top < rows_;) {
      const int end = min_of(top + plain_terms * width, rows_);
      for (; top < end; top += width) add(with_turned(v_ + top), top);
      if (top < rows_) carry_all(totals, sums);
    }

    Array<Array<R, parts>, COUNT> weights;
    unrolled<COUNT>([&](int c) {
      for (int p = 0; p < parts; p++) weights[c][p] = sum_of_lanes(totals[c][p] + sums[c][p]);
      weights[c] = bit_cast<Array<R, parts>>(tau_ * bit_cast<T>(weights[c]));
    });
    const auto updated = [&](const Parts& v, int c, int top) {
      Vector y = load(x + c * stride + top);
      for (int p = 0; p < parts; p++) y -= v[p] * weights[c][p];
      return y;
    };
    Array<Vector, COUNT> next;  // read before the head is written: a load would wait for that store
    unrolled<COUNT>([&](int c) { next[c] = updated(head_, c, 0); });
    int at = 0;
    for (int top = start_; top < rows_; at = top, top += width) {
      const Parts v = with_turned(v_ + top);
      unrolled<COUNT>([&](int c) {
        const Vector ready = next[c];
        next[c] = updated(v, c, top);
        store(x + c * stride + at, ready);
      });
    }
    unrolled<COUNT>([&](int c) { store(x + c * stride + at, next[c]); });
  }

 private:
  static constexpr int parts = sizeof(T) / sizeof(R);
  using Entries = Array<T, width>;
  using Parts = Array<Vector, parts>;  // v and, if it is complex, i v
  using Stored = Unaligned<Vector, R>;

  const T* v_;
  T tau_;
  int rows_, start_;
  Parts head_;

  static MANYMAT_FN Vector load(const T* from) {
    return reinterpret_cast<const Stored*>(from)->value;
  }
  static MANYMAT_FN void store(T* to, Vector x) { reinterpret_cast<Stored*>(to)->value = x; }
  static MANYMAT_FN Parts with_turned(const T* from) {
    Parts v = {{load(from)}};
    if constexpr (parts == 2)
      for (int lane = 0; lane < 2 * width; lane++)
        v[1][lane] = lane % 2 ? v[0][lane ^ 1] : -v[0][lane ^ 1];
    return v;
  }

  template <int COUNT>
  static MANYMAT_FN void carry_all(Array<Parts, COUNT>& totals, Array<Parts, COUNT>& sums) {
    unrolled<COUNT>([&](int c) {
      for (int p = 0; p < parts; p++) {
        const Vector total = totals[c][p] + sums[c][p];
        sums[c][p] -= total - totals[c][p];
        totals[c][p] = total;
      }
    });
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
