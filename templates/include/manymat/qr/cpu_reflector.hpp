// A reflector that a CPU applies to contiguous columns, in its vector registers.
#pragma once

#include <manymat/core/cpu_vector.hpp>
#include <manymat/core/long_sum.hpp>

namespace manymat {

// I - tau v v^H, of `width` rows or more. The first entry of v counts as 1.
template <class T>
class VectorReflector : CpuVector<T> {
  using Base = CpuVector<T>;
  using Base::load, Base::parts, Base::store, Base::sum_of_lanes, Base::with_turned;
  using typename Base::Parts, typename Base::Vector, typename Base::Weights;

 public:
  using Base::width;

  // Whole vectors end with the last row. The head has the first rows, and may overlap the next.
  MANYMAT_FN VectorReflector(const T* v, T tau, int rows)
      : v_(v), tau_(tau), rows_(rows), start_((rows - 1) % width + 1) {
    Array<T, width> head;
    for (int i = 0; i < width; i++) head[i] = i == 0 ? constant<T>(1) : i < start_ ? v[i] : T{};
    head_ = with_turned(load(&head[0]));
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
      for (; top < end; top += width) add(with_turned(load(v_ + top)), top);
      if (top < rows_) carry_all(totals, sums);
    }

    Array<Weights, COUNT> weights;
    unrolled<COUNT>([&](int c) {
      for (int p = 0; p < parts; p++) weights[c][p] = sum_of_lanes(totals[c][p] + sums[c][p]);
      weights[c] = bit_cast<Weights>(tau_ * bit_cast<T>(weights[c]));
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
      const Parts v = with_turned(load(v_ + top));
      unrolled<COUNT>([&](int c) {
        const Vector ready = next[c];
        next[c] = updated(v, c, top);
        store(x + c * stride + at, ready);
      });
    }
    unrolled<COUNT>([&](int c) { store(x + c * stride + at, next[c]); });
  }

 private:
  const T* v_;
  T tau_;
  int rows_, start_;
  Parts head_;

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
};

}  // namespace manymat
