// Division of many numbers by one, safe over the whole floating-point range.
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
    // 2^normalising_exponent(d), in half the integer instructions.
    constexpr int octave = top_word(Bits<T>{1} << Traits<T>::fraction_bits);
    const int exponent = top_word(magnitude_bits(d) & Traits<T>::exponent_mask);
    const int word = larger((2 * Traits<T>::bias - 1) * octave - exponent, octave);
    return bit_cast<Real<T>>(Bits<T>(word) << (8 * sizeof(Real<T>) - 32));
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

// Division as a product, for multipliers and inverses. It rounds twice, so 49 / 49 is not 1.
//
// 1 / d overflows for a subnormal d, and |d|^2 long before. So dividend and divisor are first
// scaled by the same power of two, which is exact.
template <class T>
struct Reciprocal {
  Real<T> scale;
  T inverse;

  Reciprocal() = default;
  MANYMAT_FN explicit Reciprocal(T d) : scale(safe_scale(d)) { inverse = inverse_of(d * scale); }
  // For a d that is not extreme.
  static MANYMAT_FN Reciprocal unscaled(T d) {
    Reciprocal divisor;
    divisor.scale = 1;
    divisor.inverse = inverse_of(d);
    return divisor;
  }
};

// A product that rounds alike in every copy of the code, which passes.hpp relies on.
template <class T>
MANYMAT_FN T steady_product(T a, T b) {
  if constexpr (Traits<T>::is_complex)
    return {platform::multiply_add(a.re, b.re, -(a.im * b.im)),
            platform::multiply_add(a.re, b.im, a.im * b.re)};
  else
    return a * b;
}

template <class T>
MANYMAT_FN T operator/(T x, const Reciprocal<T>& divisor) {
  return steady_product(x * divisor.scale, divisor.inverse);
}

// Elimination leaves the column under a zero pivot as it is.
template <class T>
MANYMAT_FN Reciprocal<T> pivot_divisor(T pivot) {
  return Reciprocal<T>(select(is_zero(pivot), constant<T>(1), pivot));
}

// Division for solutions: a real quotient that the type can hold is exact, as in LAPACK. A CPU
// simply divides. A GPU's division is slow, so it multiplies by a reciprocal of two words.
template <class R>
class Divisor {
 public:
  Divisor() = default;
  MANYMAT_FN explicit Divisor(R d) {
    if constexpr (platform::is_gpu) {
      const R scale = safe_scale(d), high = platform::near_reciprocal(d * scale);
      const R low = platform::multiply_add(-d * scale, high, R(1)) * high * scale;
      words_ = {{scale, high, low == low ? low : 0}};
    } else {
      words_ = {{d}};
    }
  }
  friend MANYMAT_FN R operator/(R x, const Divisor& divisor) {
    const auto& words = divisor.words_;
    if constexpr (platform::is_gpu)
      return platform::multiply_add(x * words[0], words[1], x * words[2]);
    else
      return x / words[0];
  }

 private:
  Array<R, platform::is_gpu ? 3 : 1> words_;
};

// It is exact where real division is, if d is real. A CPU uses Smith's method: x / d = x u / (d u),
// where u = conj(d) over its larger part makes d u real.
template <class R>
class Divisor<Complex<R>> {
 public:
  Divisor() = default;
  MANYMAT_FN explicit Divisor(Complex<R> d) : scale_(safe_scale(d)) {
    d = d * scale_;
    if constexpr (platform::is_gpu) {
      const Complex<R> inverse = inverse_of(d);
      const R error = platform::multiply_add(-d.re, inverse.re, R(1)) + d.im * inverse.im;
      factor_ = inverse;
      real_ = error * inverse.re;
    } else {
      const R peak = bit_cast<R>(magnitude_bits(d));
      factor_ = {d.re / peak, -d.im / peak};
      real_ = steady_product(d, factor_).re;
    }
  }
  friend MANYMAT_FN Complex<R> operator/(Complex<R> x, const Divisor& divisor) {
    const Complex<R> factor = divisor.factor_;
    const R real = divisor.real_;
    x = x * divisor.scale_;
    if constexpr (platform::is_gpu) {
      using platform::multiply_add;
      return {multiply_add(x.re, factor.re, multiply_add(x.re, real, -(x.im * factor.im))),
              multiply_add(x.im, factor.re, multiply_add(x.im, real, x.re * factor.im))};
    } else {
      x = steady_product(x, factor);
      return {x.re / real, x.im / real};
    }
  }

 private:
  R scale_;
  Complex<R> factor_;  // 1 / d, or u
  R real_;             // the second word of its real part, or d u
};

}  // namespace manymat
