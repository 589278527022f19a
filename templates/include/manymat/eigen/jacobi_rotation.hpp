// The smaller of the rotations that make a Hermitian 2 x 2 matrix diagonal.
#pragma once

#include <manymat/core/root.hpp>

namespace manymat {

template <class T>
class JacobiRotation {
 public:
  using R = Real<T>;
  R shift;  // what the first diagonal entry loses, and the second gains

  // For [xx xy; conj(xy) yy], whose squares must be in range. The identity, unless it `turns`.
  MANYMAT_FN JacobiRotation(R xx, T xy, R yy, Mask<T> turns) {
    const R gap = (yy - xx) / 2, inverse = Root<R>(plus_square(gap * gap, xy)).inverse / 2;
    const Root<R> cosine(absolute(gap) * inverse + constant<R>(0.5));
    const R ratio = times_sign(inverse * cosine.inverse, gap);
    sine_ = select(turns, xy * ratio, T{});
    tangent_ = select(turns, sine_ * platform::reciprocal(1 + cosine.value), T{});
    shift = select(turns, square(xy) * ratio * cosine.inverse, R{});
  }

  // One row's entries in the two columns.
  MANYMAT_FN void turn(T& x, T& y) const {
    const T old = x;
    x = minus_product(old, conjugate(sine_), plus_product(y, tangent_, old));
    y = plus_product(y, sine_, minus_product(old, conjugate(tangent_), y));
  }

 private:
  // With the half angle's tangent, a rotation too small to change the cosine still keeps lengths.
  T sine_, tangent_;
};

}  // namespace manymat
