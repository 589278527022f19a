// Division by multiplication, safe over the whole floating-point range.
#pragma once

#include <manymat/core/number.hpp>

namespace manymat {

// 2^exponent, which must be a normal number.
template <class T>
MANYMAT_FN Real<T> power_of_two(Bits<T> exponent) {
  return bit_cast<Real<T>>((exponent + Traits<T>::bias) << Traits<T>::fraction_bits);
}

// The e for which x 2^e is in [1/2, 1), or as near as a normal 2^e can bring it.
template <class T>
MANYMAT_FN Bits<T> normalising_exponent(T x) {
  constexpr int limit = Traits<T>::bias - 1;
  return larger(limit - (magnitude_bits(x) >> Traits<T>::fraction_bits), Bits<T>{} - limit);
}

// A power of two that brings d to where its square and its reciprocal are safe.
template <class T>
MANYMAT_FN Real<T> safe_scale(T d) {
  if constexpr (pack_width<T> == 1) {
    return power_of_two<T>(normalising_exponent(d));
  } else {
    // A CPU would wait for the exponent at every pivot, but it runs ahead of a rare branch.
    constexpr int reach = Traits<T>::bias / 4;
    const auto bits_of_power = [](int e) { return magnitude_bits(power_of_two<T>(Bits<T>{} + e)); };
    const Mask<T> is_far =
        (magnitude_bits(d) < bits_of_power(-reach)) | (magnitude_bits(d) > bits_of_power(reach));
    const auto one = constant<Real<T>>(1);
    if (__builtin_expect(!any(is_far), true)) return one;
    return select(is_far, power_of_two<T>(normalising_exponent(d)), one);
  }
}

// 1 / d, for a d whose square is in range.
template <class T>
MANYMAT_FN T inverse_of(T d) {
  if constexpr (Traits<T>::is_complex)
    return conjugate(d) * platform::reciprocal(platform::multiply_add(d.re, d.re, d.im * d.im));
  else
    return platform::reciprocal(d);
}

// Whether d is too small or too large for inverse_of(), or is NaN.
template <class T>
MANYMAT_FN bool is_extreme(T d) {
  constexpr unsigned octave = top_word(Bits<T>{1} << Traits<T>::fraction_bits);
  constexpr unsigned reach = Traits<T>::bias / (Traits<T>::is_complex ? 2 : 1) - 4;
  const unsigned least = (Traits<T>::bias - reach) * octave;
  return top_word(magnitude_bits(d)) - least >= 2 * reach * octave;  // or wraps round
}

// 1 / d overflows for a subnormal d, and |d|^2 long before. So dividend and divisor are first
// scaled by the same power of two, which is exact.
template <class T>
struct Divisor {
  Real<T> scale;
  T inverse;

  Divisor() = default;
  MANYMAT_FN explicit Divisor(T d) : scale(safe_scale(d)) { inverse = inverse_of(d * scale); }
  // For a d that is not extreme.
  static MANYMAT_FN Divisor unscaled(T d) {
    Divisor divisor;
    divisor.scale = 1;
    divisor.inverse = inverse_of(d);
    return divisor;
  }
};

// Every copy of this rounds alike, which passes.hpp relies on.
template <class T>
MANYMAT_FN T operator/(T x, const Divisor<T>& divisor) {
  const T a = x * divisor.scale, b = divisor.inverse;
  if constexpr (Traits<T>::is_complex)
    return {platform::multiply_add(a.re, b.re, -(a.im * b.im)),
            platform::multiply_add(a.re, b.im, a.im * b.re)};
  else
    return a * b;
}

// Elimination leaves the column under a zero pivot as it is.
template <class T>
MANYMAT_FN Divisor<T> pivot_divisor(T pivot) {
  return Divisor<T>(select(is_zero(pivot), constant<T>(1), pivot));
}

}  // namespace manymat
