// A CPU's pass over a Hermitian matrix, in the reduction to a tridiagonal one.
#pragma once

#include <manymat/core/cpu_vector.hpp>
#include <manymat/core/view.hpp>

namespace manymat {

// A -= v w^H + w v^H, and then p = A u. It keeps the lower triangle, and whole tiles along the
// diagonal. A tile is a vector high, and the last one ends with the matrix.
template <class T>
class HermitianUpdate : CpuVector<T> {
  using Base = CpuVector<T>;
  using Base::load, Base::parts, Base::store, Base::width, Base::with_turned;
  using typename Base::Parts, typename Base::Vector, typename Base::Weights;

 public:
  MANYMAT_FN HermitianUpdate(const View<T>& a, const T* v, const T* w, const T* u, T* p)
      : a_(a), v_(v), w_(w), u_(u), p_(p) {}

  MANYMAT_OUTLINED void run() const {
    constexpr int count = min_of(width, 4 / parts);
    const int n = a_.rows, head = n % width;
    for (int i = 0; i < n; i++) p_[i] = T{};
    for (int j = 0; j < head; j++) {
      const T of_v = conjugate(w_[j]), of_w = conjugate(v_[j]), of_a = u_[j];
      MANYMAT_INDEPENDENT
      for (int i = 0; i < head; i++) {
        T& x = a_.data[j * a_.column_stride + i];
        x = minus_product(minus_product(x, v_[i], of_v), w_[i], of_w);
        p_[i] = plus_product(p_[i], x, of_a);
      }
      walk<1>(j, head, head);
    }
    for (int top = head; top < n; top += width)
      for (int j = top; j < top + width; j += count) walk<count>(j, top, top + width);
  }

 private:
  const View<T> a_;
  const T *v_, *w_, *u_;
  T* p_;

  // Down COUNT columns from row `top`. From row `below`, an entry also stands for its mirror image.
  template <int COUNT>
  MANYMAT_FN void walk(int left, int top, int below) const {
    const int64 stride = a_.column_stride;
    T *const corner = a_.data + left * stride, *const p = p_;
    const T *const v = v_, *const w = w_, *const u = u_;
    Array<Weights, COUNT> of_v, of_w, of_a;
    unrolled<COUNT>([&](int c) {
      of_v[c] = bit_cast<Weights>(conjugate(w[left + c]));
      of_w[c] = bit_cast<Weights>(conjugate(v[left + c]));
      of_a[c] = bit_cast<Weights>(u[left + c]);
    });
    Array<Parts, COUNT> dots{};
    for (int i = top, n = a_.rows; i < n; i += width) {
      const Parts own_v = with_turned(load(v + i)), own_w = with_turned(load(w + i));
      const Parts own_u = with_turned(i < below ? Vector{} : load(u + i));
      Parts sums = {{load(p + i)}};
      unrolled<COUNT>([&](int c) {
        Vector x = load(corner + c * stride + i);
        unrolled<parts>([&](int k) { x = x - own_v[k] * of_v[c][k] - own_w[k] * of_w[c][k]; });
        store(corner + c * stride + i, x);
        unrolled<parts>([&](int k) {
          sums[k] += x * of_a[c][k];
          dots[c][k] += x * own_u[k];
        });
      });
      store(p + i, parts == 1 ? sums[0] : sums[0] + with_turned(sums[parts - 1])[parts - 1]);
    }
    unrolled<COUNT>([&](int c) {
      Weights dot;
      unrolled<parts>([&](int k) { dot[k] = Base::sum_of_lanes(dots[c][k]); });
      p[left + c] = p[left + c] + conjugate(bit_cast<T>(dot));
    });
  }
};

}  // namespace manymat
