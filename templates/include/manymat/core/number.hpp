// Real and complex numbers. Everything here also works on a SIMD pack of numbers, one from each
// of several matrices. So code branches on positions only, and uses `select` for values.
#pragma once

#include <manymat/core/meta.hpp>

namespace manymat {

// GPUs load both parts at once; NumPy aligns a complex number only as its parts.
template <class R>
struct alignas(platform::is_gpu ? 2 * sizeof(R) : alignof(R)) Complex {
  R re, im;
};

template <class T>
struct Traits;
template <>
struct Traits<float> {
  using Real = float;
  using Lane = float;  // one matrix's share of a Real
  using Bits = int;
  using Index = int;
  static constexpr int fraction_bits = 23, bias = 127;
  static constexpr int exponent_mask = 0x7f800000, magnitude_mask = 0x7fffffff;
  static constexpr bool is_complex = false;
};
template <>
struct Traits<double> {
  using Real = double;
  using Lane = double;
  using Bits = int64;
  using Index = int;
  static constexpr int fraction_bits = 52, bias = 1023;
  static constexpr int64 exponent_mask = 0x7ff0000000000000, magnitude_mask = 0x7fffffffffffffff;
  static constexpr bool is_complex = false;
};
template <class R>
struct Traits<Complex<R>> : Traits<R> {
  static constexpr bool is_complex = true;
};

template <class T>
using Real = typename Traits<T>::Real;
template <class T>
using Bits = typename Traits<T>::Bits;
template <class T>
using Index = typename Traits<T>::Index;  // a row number or `info`, for each matrix
template <class T>
using Mask = decltype(Real<T>{} == Real<T>{});

// How many matrices a T holds an entry of.
template <class T>
constexpr int pack_width = sizeof(Real<T>) / sizeof(typename Traits<T>::Lane);

using platform::bit_cast;

// Not T{x}: as an operand of ?:, NVRTC 13.0 leaves its imaginary part undefined.
template <class T>
MANYMAT_FN T from_real(Real<T> x) {
  if constexpr (Traits<T>::is_complex)
    return {x, Real<T>{}};
  else
    return x;
}
template <class T>
MANYMAT_FN T constant(typename Traits<T>::Lane x) {
  return from_real<T>(x - Real<T>{});
}
template <class T>
MANYMAT_FN Index<T> index(int i) {
  return Index<T>{} + i;
}
template <class T>
MANYMAT_FN T not_a_number() {
  const auto nan = bit_cast<Real<T>>(Bits<T>{} | Traits<T>::magnitude_mask);
  if constexpr (Traits<T>::is_complex)
    return {nan, nan};
  else
    return nan;
}

template <class Condition, class T>
MANYMAT_FN T select(Condition condition, T then, T otherwise) {
  return condition ? then : otherwise;
}
template <class Condition, class R>
MANYMAT_FN Complex<R> select(Condition condition, Complex<R> then, Complex<R> otherwise) {
  return {condition ? then.re : otherwise.re, condition ? then.im : otherwise.im};
}
// Whether a condition holds for any matrix of a pack.
template <class Condition>
MANYMAT_FN bool any(Condition condition) {
  if constexpr (sizeof condition <= sizeof(int)) {
    return condition;
  } else {
    int64 all = 0;
    for (const auto word : bit_cast<Array<int64, sizeof condition / 8>>(condition).items)
      all |= word;
    return all;
  }
}
// `entry` is what a view returns.
template <class Entry, class T>
MANYMAT_FN void store_unless(Mask<T> keep, Entry&& entry, T value) {
  if constexpr (pack_width<T> > 1)
    entry = select(keep, T(entry), value);
  else if (!keep)
    entry = value;
}
template <class T>
MANYMAT_FN T larger(T a, T b) {
  return select(a > b, a, b);
}
template <class T>
MANYMAT_FN T smaller(T a, T b) {
  return select(a < b, a, b);
}

template <class T>
MANYMAT_FN void exchange(T& a, T& b) {
  const T old_a = a;
  a = b;
  b = old_a;
}
// By parts: on AMD, a whole one goes through scratch memory.
template <class R>
MANYMAT_FN void exchange(Complex<R>& a, Complex<R>& b) {
  exchange(a.re, b.re);
  exchange(a.im, b.im);
}

template <class R>
MANYMAT_FN Complex<R> operator-(Complex<R> a) {
  return {-a.re, -a.im};
}
template <class R>
MANYMAT_FN Complex<R> operator+(Complex<R> a, Complex<R> b) {
  return {a.re + b.re, a.im + b.im};
}
template <class R>
MANYMAT_FN Complex<R> operator-(Complex<R> a, Complex<R> b) {
  return {a.re - b.re, a.im - b.im};
}
template <class R>
MANYMAT_FN Complex<R> operator*(Complex<R> a, R b) {
  return {a.re * b, a.im * b};
}
template <class R>
MANYMAT_FN Complex<R> operator*(Complex<R> a, Complex<R> b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

// c - a b, in an order that makes every operation a fused multiply-add.
template <class R>
MANYMAT_FN R minus_product(R c, R a, R b) {
  return c - a * b;
}
template <class R>
MANYMAT_FN Complex<R> minus_product(Complex<R> c, Complex<R> a, Complex<R> b) {
  return {c.re - a.re * b.re + a.im * b.im, c.im - a.re * b.im - a.im * b.re};
}

template <class T>
MANYMAT_FN T plus_product(T c, T a, T b) {
  return minus_product(c, -a, b);
}

// c -= a b, in the threads where the condition holds.
template <class T>
MANYMAT_FN void subtract_product_if(bool condition, T& c, T a, T b) {
  using platform::add_product_if;
  if constexpr (Traits<T>::is_complex) {
    add_product_if(condition, c.re, -a.re, b.re);
    add_product_if(condition, c.re, a.im, b.im);
    add_product_if(condition, c.im, -a.re, b.im);
    add_product_if(condition, c.im, -a.im, b.re);
  } else {
    add_product_if(condition, c, -a, b);
  }
}

template <class T>
MANYMAT_FN T conjugate(T x) {
  if constexpr (Traits<T>::is_complex) x.im = -x.im;
  return x;
}

template <class T>
MANYMAT_FN T conjugate_if(bool condition, T x) {
  return select(condition, conjugate(x), x);
}

template <class T>
MANYMAT_FN Real<T> real_part(T x) {
  if constexpr (Traits<T>::is_complex)
    return x.re;
  else
    return x;
}

// sum + |x|^2.
template <class T>
MANYMAT_FN Real<T> plus_square(Real<T> sum, T x) {
  if constexpr (Traits<T>::is_complex)
    return sum + x.re * x.re + x.im * x.im;
  else
    return sum + x * x;
}
template <class T>
MANYMAT_FN Real<T> square(T x) {
  if constexpr (Traits<T>::is_complex)
    return x.re * x.re + x.im * x.im;
  else
    return x * x;
}

template <class T>
MANYMAT_FN Mask<T> is_zero(T x) {
  if constexpr (Traits<T>::is_complex)
    return (x.re == 0) & (x.im == 0);
  else
    return x == 0;
}

// The bits of |x|, or of its larger part. As integers they sort like the magnitudes, but with NaN
// above infinity, so that no comparison loses a NaN.
template <class T>
MANYMAT_FN Bits<T> magnitude_bits(T x) {
  if constexpr (Traits<T>::is_complex)
    return larger(magnitude_bits(x.re), magnitude_bits(x.im));
  else
    return bit_cast<Bits<T>>(x) & Traits<T>::magnitude_mask;
}

template <class Integer>
MANYMAT_CONSTEXPR unsigned top_word(Integer bits) {
  return bits >> (8 * sizeof bits - 32);
}

template <class R>
MANYMAT_FN R absolute(R x) {
  if constexpr (pack_width<R> == 1)
    return platform::absolute(x);
  else
    return bit_cast<R>(magnitude_bits(x));
}

// x, negated if the sign bit of `sign` is set.
template <class R>
MANYMAT_FN R times_sign(R x, R sign) {
  return bit_cast<R>(bit_cast<Bits<R>>(x) ^ (bit_cast<Bits<R>>(sign) & ~Traits<R>::magnitude_mask));
}

// |re| + |im|, by which LAPACK chooses pivots.
template <class T>
MANYMAT_FN Real<T> absolute_sum(T x) {
  if constexpr (Traits<T>::is_complex)
    return absolute(x.re) + absolute(x.im);
  else
    return absolute(x);
}
template <class T>
MANYMAT_FN Bits<T> pivot_key(T x) {
  return magnitude_bits(absolute_sum(x));
}

// BLAS's product with a scalar: a factor of 0 hides whatever x is, even NaN.
template <class T>
MANYMAT_FN T scaled(T factor, T x) {
  return select(is_zero(factor), constant<T>(0), factor * x);
}

// Applies a function of one real number to each matrix's number.
template <class R, class Function>
MANYMAT_FN R each_lane(R x, Function function) {
  if constexpr (pack_width<R> == 1) {
    return function(x);
  } else {
    for (int lane = 0; lane < pack_width<R>; lane++) x[lane] = function(x[lane]);
    return x;
  }
}
template <class R, class Function>
MANYMAT_FN R each_lane(R x, R y, Function function) {
  if constexpr (pack_width<R> == 1) {
    return function(x, y);
  } else {
    for (int lane = 0; lane < pack_width<R>; lane++) x[lane] = function(x[lane], y[lane]);
    return x;
  }
}

}  // namespace manymat
