// Scalar maths for any kernel: on one real or complex number, or on a SIMD pack of them. Inside
// namespace manymat they hide the C library's; after a `using namespace`, that one's win.
#pragma once

#include <manymat/core/divisor.hpp>

namespace manymat {

#define MANYMAT_REAL_FUNCTION(name)                                                             \
  template <class R, class = Real<R>>                                                           \
  MANYMAT_FN R name(R x) {                                                                      \
    return each_lane(x, [](auto lane) -> decltype(lane) {                                       \
      return sizeof lane == 4 ? MANYMAT_LIBM(name##f)(lane) : MANYMAT_LIBM(name)(double(lane)); \
    });                                                                                         \
  }
#define MANYMAT_REAL_FUNCTION_OF_TWO(name)                             \
  template <class R, class = Real<R>>                                  \
  MANYMAT_FN R name(R x, R y) {                                        \
    return each_lane(x, y, [](auto a, auto b) -> decltype(a) {         \
      return sizeof a == 4 ? MANYMAT_LIBM(name##f)(a, b)               \
                           : MANYMAT_LIBM(name)(double(a), double(b)); \
    });                                                                \
  }

// clang-format off
MANYMAT_REAL_FUNCTION(exp)  MANYMAT_REAL_FUNCTION(expm1) MANYMAT_REAL_FUNCTION(sqrt)
MANYMAT_REAL_FUNCTION(log)  MANYMAT_REAL_FUNCTION(log1p) MANYMAT_REAL_FUNCTION(log2)
MANYMAT_REAL_FUNCTION(log10) MANYMAT_REAL_FUNCTION(floor) MANYMAT_REAL_FUNCTION(rint)
MANYMAT_REAL_FUNCTION(sin)  MANYMAT_REAL_FUNCTION(cos)   MANYMAT_REAL_FUNCTION(tan)
MANYMAT_REAL_FUNCTION(asin) MANYMAT_REAL_FUNCTION(acos)  MANYMAT_REAL_FUNCTION(atan)
MANYMAT_REAL_FUNCTION(sinh) MANYMAT_REAL_FUNCTION(cosh)  MANYMAT_REAL_FUNCTION(tanh)
MANYMAT_REAL_FUNCTION(asinh) MANYMAT_REAL_FUNCTION(acosh) MANYMAT_REAL_FUNCTION(atanh)
MANYMAT_REAL_FUNCTION(exp2)
MANYMAT_REAL_FUNCTION_OF_TWO(pow) MANYMAT_REAL_FUNCTION_OF_TWO(atan2)
MANYMAT_REAL_FUNCTION_OF_TWO(hypot) MANYMAT_REAL_FUNCTION_OF_TWO(fmod)
#undef MANYMAT_REAL_FUNCTION
#undef MANYMAT_REAL_FUNCTION_OF_TWO

template <class T>
MANYMAT_FN Real<T> modulus(T x) {
  // clang-format on
  if constexpr (Traits<T>::is_complex)
    return manymat::hypot(x.re, x.im);
  else
    return absolute(x);
}

// With a plain number for the power, as in pow(x, 2).
template <class T, class Power>
MANYMAT_FN T pow(T x, Power power) {
  return pow(x, constant<T>(power));
}

// ---- Of finite complex numbers, with NumPy's branch cuts.

template <class R>
MANYMAT_FN Complex<R> operator/(Complex<R> a, Complex<R> b) {
  return a / Divisor<Complex<R>>(b);
}

template <class R>
MANYMAT_FN Complex<R> operator/(Complex<R> a, R b) {
  return {a.re / b, a.im / b};
}

namespace detail {
template <class R>
MANYMAT_FN Complex<R> times_i(Complex<R> z) {
  return {-z.im, z.re};
}
// a b, where a b of 0 hides an a that has overflowed.
template <class R>
MANYMAT_FN R part(R a, R b) {
  return select(b == 0, b, a * b);
}
}  // namespace detail

template <class R>
MANYMAT_FN Complex<R> exp(Complex<R> z) {
  const R size = manymat::exp(z.re);
  return {size * manymat::cos(z.im), detail::part(size, manymat::sin(z.im))};
}
template <class R>
MANYMAT_FN Complex<R> log(Complex<R> z) {
  return {manymat::log(modulus(z)), manymat::atan2(z.im, z.re)};
}
// The larger part comes from a sum without cancellation, and the smaller from the larger.
template <class R>
MANYMAT_FN Complex<R> sqrt(Complex<R> z) {
  const R greater = manymat::sqrt(modulus(z) / 2 + absolute(z.re) / 2);
  const R lesser = select(greater == 0, greater, absolute(z.im) / (2 * greater));
  return {select(z.re < 0, lesser, greater), times_sign(select(z.re < 0, greater, lesser), z.im)};
}
template <class R>
MANYMAT_FN Complex<R> pow(Complex<R> z, Complex<R> power) {
  using T = Complex<R>;
  const T found = select(is_zero(z) & (power.re > 0), T{}, exp(power * log(z)));
  return select(is_zero(power), constant<T>(1), found);
}

template <class R>
MANYMAT_FN Complex<R> sinh(Complex<R> z) {
  return {manymat::sinh(z.re) * manymat::cos(z.im),
          detail::part(manymat::cosh(z.re), manymat::sin(z.im))};
}
template <class R>
MANYMAT_FN Complex<R> cosh(Complex<R> z) {
  return {manymat::cosh(z.re) * manymat::cos(z.im),
          detail::part(manymat::sinh(z.re), manymat::sin(z.im))};
}
// By the addition theorem, in which nothing overflows.
template <class R>
MANYMAT_FN Complex<R> tanh(Complex<R> z) {
  const R a = manymat::tanh(z.re), b = manymat::tan(z.im);
  return Complex<R>{a, b} / Complex<R>{constant<R>(1), a * b};
}
template <class R>
MANYMAT_FN Complex<R> sin(Complex<R> z) {
  return -detail::times_i(sinh(detail::times_i(z)));
}
template <class R>
MANYMAT_FN Complex<R> cos(Complex<R> z) {
  return cosh(detail::times_i(z));
}
template <class R>
MANYMAT_FN Complex<R> tan(Complex<R> z) {
  return -detail::times_i(tanh(detail::times_i(z)));
}

}  // namespace manymat
