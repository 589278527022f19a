// Square roots, and the scalings that keep a sum of squares in range.
#pragma once

#include <manymat/core/divisor.hpp>

namespace manymat {

// 2^EXPONENT, which must be a normal number.
template <class T, int EXPONENT>
MANYMAT_FN Real<T> two_to_the() {
  return power_of_two<T>(Bits<T>{} + EXPONENT);
}

// The gap between 1 and the next number.
template <class T>
MANYMAT_FN Real<T> epsilon() {
  return two_to_the<T, -Traits<T>::fraction_bits>();
}

// The root of a positive, normal x. NaN gives NaN; anything else gives nothing of use.
template <class R>
struct Root {
  R value, inverse;

  MANYMAT_FN explicit Root(R x) {
    if constexpr (platform::is_gpu) {
      inverse = platform::inverse_root(x);
      const R guess = x * inverse;
      value = guess + (x - guess * guess) * (inverse / 2);
    } else {
      value = each_lane(x, [](auto lane) { return platform::sqrt(lane); });
      inverse = 1 / value;
    }
  }

  // x / value, with one rounding where x * inverse has two.
  MANYMAT_FN R divide(R x) const {
    if constexpr (platform::is_gpu) {
      const R guess = x * inverse;
      return guess + (x - guess * value) * inverse;
    } else {
      return x / value;
    }
  }
};

// What a step of Cholesky's factorization makes of its column: NaN, unless the pivot is good.
template <class T>
class PivotRoot {
 public:
  using R = Real<T>;
  const Mask<T> is_good;

  MANYMAT_FN explicit PivotRoot(R pivot)
      : is_good((pivot > 0) & (magnitude_bits(pivot) < Traits<T>::exponent_mask)) {
    pivot = select(is_good, pivot, not_a_number<R>());
    constexpr int shift = Traits<T>::fraction_bits;  // lifts a subnormal pivot
    const Mask<T> is_tiny = pivot < two_to_the<T, shift - Traits<T>::bias>();
    const R one = constant<R>(1), up = select(is_tiny, two_to_the<T, shift>(), one);
    const Root<R> root(pivot * up * up);
    diagonal_ = root.value * select(is_tiny, two_to_the<T, -shift>(), one);
    inverse_ = root.inverse * up;
    if constexpr (platform::is_gpu) rest_ = rest_of_inverse(root.value, root.inverse) * up;
  }

  MANYMAT_FN T scale(T x, bool is_diagonal) const {
    if constexpr (Traits<T>::is_complex)
      x = {divide(x.re), divide(x.im)};
    else
      x = divide(x);
    return select(is_diagonal, from_real<T>(diagonal_), x);
  }

 private:
  R diagonal_, inverse_, rest_;

  // Exact where it can be, or a matrix of equal entries would leave a positive pivot.
  MANYMAT_FN R divide(R x) const {
    if constexpr (platform::is_gpu) {
      return platform::multiply_add(x, inverse_, x * rest_);
    } else {
      const R guess = x * inverse_;
      return guess + (x - guess * diagonal_) * inverse_;
    }
  }
};

// Whether a diagonal entry of a Cholesky factor is less than the rounding of A's own. The least
// that is not, as in [1 1; 1 1 + epsilon], is the root of epsilon times that.
template <class R>
MANYMAT_FN Mask<R> is_negligible_root(R root, R diagonal) {
  constexpr int bits = Traits<R>::fraction_bits;
  const R raised = root * two_to_the<R, bits / 2>();
  return raised * raised < diagonal * constant<R>(0.99 / (1 + bits % 2));
}

// Given a plain sum of squares, which may have underflowed or overflowed: a factor for the terms
// with which it does neither. That is 1 for all but extreme sums.
template <class R>
struct Rescue {
  static constexpr int down = Traits<R>::bias * 5 / 8, up = Traits<R>::bias * 25 / 32;
  R factor, inverse;

  static MANYMAT_FN Mask<R> is_tiny(R sum) { return sum < two_to_the<R, -down>(); }
  static MANYMAT_FN Mask<R> is_huge(R sum) { return sum > two_to_the<R, up>(); }

  MANYMAT_FN explicit Rescue(R sum) : factor(pick<1>(sum)), inverse(pick<-1>(sum)) {}

 private:
  template <int SIGN>
  static MANYMAT_FN R pick(R sum) {
    return select(is_tiny(sum), two_to_the<R, SIGN * up>(),
                  select(is_huge(sum), two_to_the<R, -SIGN * down>(), constant<R>(1)));
  }
};

}  // namespace manymat
