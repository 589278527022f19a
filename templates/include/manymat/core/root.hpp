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

// The same where a rotation waits for it, in half the steps. A GPU's quotient rounds twice.
template <class R>
class QuickRoot {
 public:
  R value;

  MANYMAT_FN explicit QuickRoot(R squares) {
    if constexpr (platform::is_gpu) {
      guess_ = platform::rough_inverse_root(squares);
      const R error = platform::multiply_add(-(squares * guess_), guess_, R(1));
      excess_ = error * (sizeof(R) == 4 ? R(0.5) : R(0.5) + R(0.375) * error);
      value = divide(squares);
    } else {
      value = Root<R>(squares).value;
    }
  }
  MANYMAT_FN R divide(R x) const {
    if constexpr (platform::is_gpu)
      return platform::multiply_add(x * guess_, excess_, x * guess_);
    else
      return x / value;
  }

 private:
  R guess_, excess_;  // the inverse is guess (1 + excess)
};

// What a step of Cholesky's factorization makes of its column: NaN, unless the pivot is finite and
// over `least`. A real quotient that the type can hold is exact, or a matrix of equal entries would
// leave a positive pivot.
template <class T>
class PivotRoot {
 public:
  using R = Real<T>;
  const Mask<T> is_good;

  MANYMAT_FN explicit PivotRoot(R pivot, R least = {})
      : is_good((pivot > least) & (magnitude_bits(pivot) < Traits<T>::exponent_mask)) {
    constexpr int shift = Traits<T>::fraction_bits;  // lifts a subnormal pivot
    const Mask<T> is_tiny = pivot < two_to_the<T, shift - Traits<T>::bias>();
    const R one = constant<R>(1), up = select(is_tiny, two_to_the<T, shift>(), one);
    const R up_or_nan = select(is_good, up, not_a_number<R>());
    pivot = pivot * select(is_tiny, two_to_the<T, 2 * shift>(), one);
    if constexpr (platform::is_gpu) {
      // The inverse in two words. The first is so short that its square is exact.
      constexpr Bits<T> dropped = (Bits<T>{1} << (shift > 23 ? 32 : 12)) - 1;
      const R guess =
          bit_cast<R>(bit_cast<Bits<T>>(platform::rough_inverse_root(pivot)) & ~dropped);
      const R error = platform::multiply_add(-pivot, guess * guess, one);
      inverse_ = guess * up_or_nan;
      low_ = inverse_ * error * (R(0.5) + R(0.375) * error);
    } else {
      const Root<R> root(pivot);
      const R down = select(is_tiny, two_to_the<T, -shift>(), one);
      inverse_ = root.inverse * up_or_nan;
      root_ = root.value * down;
      low_ = (pivot - root.value * root.value) * root.inverse * (down / 2);
    }
  }

  MANYMAT_FN T scale(T x, bool is_diagonal) const {
    if constexpr (Traits<T>::is_complex) {
      const R im = platform::is_gpu ? x.im * (inverse_ + low_) : divide(x.im);
      return {divide(x.re), select(is_diagonal, R{}, im)};
    } else {
      return divide(x);
    }
  }

 private:
  R inverse_, root_;
  R low_;  // the second word: on a GPU the inverse's, and on a CPU the root's

  MANYMAT_FN R divide(R x) const {
    if constexpr (platform::is_gpu) {
      return platform::multiply_add(x, inverse_, x * low_);
    } else {
      const R guess = x * inverse_;
      return guess + (x - guess * root_ - guess * low_) * inverse_;
    }
  }
};

// A Cholesky pivot up to this is less than the rounding of A's own diagonal entry. The last pivot
// of [1 1; 1 1 + epsilon] is not.
template <class R>
MANYMAT_FN R negligible_pivot(R diagonal) {
  return diagonal * (constant<R>(0.99) * epsilon<R>());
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
