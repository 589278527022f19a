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

// What `inverse` lacks of 1 / d, or 0 if that is not finite. Only a GPU is sure to fuse this.
template <class R>
MANYMAT_FN R rest_of_inverse(R d, R inverse) {
  const R rest = platform::multiply_add(-d, inverse, R(1)) * inverse;
  return rest == rest ? rest : 0;
}

// Division for solutions: a real quotient that the type can hold is exact, as in LAPACK. A CPU
// simply divides. A GPU's division is slow, so it multiplies by a reciprocal of two words.
template <class R>
class Divisor {
 public:
  Divisor() = default;
  MANYMAT_FN explicit Divisor(R d) {
    if constexpr (platform::is_gpu) {
      const R scale = safe_scale(d), inverse = inverse_of(d * scale);
      words_ = {{scale, inverse, rest_of_inverse(d * scale, inverse) * scale}};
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

// Smith's method: x / d = x u / (d u), where u = conj(d) over its larger part makes d u real. It is
// exact where real division is, if d is real or imaginary.
template <class R>
class Divisor<Complex<R>> {
 public:
  Divisor() = default;
  MANYMAT_FN explicit Divisor(Complex<R> d) : scale_(safe_scale(d)) {
    d = d * scale_;
    const R peak = bit_cast<R>(magnitude_bits(d)), inverse = platform::reciprocal(peak);
    const auto over_peak = [&](R x) {
      return select(absolute(x) == peak, times_sign(constant<R>(1), x), x * inverse);
    };
    cosine_ = over_peak(d.re);
    sine_ = over_peak(-d.im);
    high_ = turned(d).re;
    if constexpr (platform::is_gpu) {
      const R real = high_;
      high_ = platform::reciprocal(real);
      low_ = rest_of_inverse(real, high_);
    }
  }
  friend MANYMAT_FN Complex<R> operator/(Complex<R> x, const Divisor& divisor) {
    x = divisor.turned(x * divisor.scale_);
    return {divisor.divide(x.re), divisor.divide(x.im)};
  }

 private:
  R scale_, cosine_, sine_;  // the last two are u
  R high_, low_;             // of 1 / (d u); on a CPU high_ is d u itself

  MANYMAT_FN Complex<R> turned(Complex<R> x) const { return steady_product(x, {cosine_, sine_}); }
  MANYMAT_FN R divide(R x) const {
    if constexpr (platform::is_gpu)
      return platform::multiply_add(x, high_, x * low_);
    else
      return x / high_;
  }
};

}  // namespace manymat
