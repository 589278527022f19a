// The entrywise functions of a fused function that maths.hpp lacks. A truth is a real 0 or 1.
#pragma once

#include <manymat/maths.hpp>

namespace manymat::fused {

template <class R>
MANYMAT_FN R infinity() {
  return bit_cast<R>(Bits<R>{} | Traits<R>::exponent_mask);
}

template <class R>
MANYMAT_FN R truth(Mask<R> condition) {
  return select(condition, constant<R>(1), R{});
}
template <class R>
MANYMAT_FN R less(R a, R b) {
  return truth<R>(a < b);
}
template <class R>
MANYMAT_FN R less_equal(R a, R b) {
  return truth<R>(a <= b);
}
template <class R>
MANYMAT_FN R equal(R a, R b) {
  return truth<R>(a == b);
}
template <class R, class T>
MANYMAT_FN T where(R condition, T then, T otherwise) {
  return select(condition != 0, then, otherwise);
}

// Either gives NaN for a NaN.
template <class R>
MANYMAT_FN R maximum(R a, R b) {
  return select((a > b) | (a != a), a, b);
}
template <class R>
MANYMAT_FN R minimum(R a, R b) {
  return select((a < b) | (a != a), a, b);
}
template <class R>
MANYMAT_FN R with_sign(R x, R sign) {
  return times_sign(absolute(x), sign);
}

template <class R>
MANYMAT_FN R imaginary_part(Complex<R> z) {
  return z.im;
}
template <class R>
MANYMAT_FN Complex<R> to_complex(R x) {
  return from_real<Complex<R>>(x);
}

template <class To, class From>
MANYMAT_FN To by_lanes(From x) {
  if constexpr (sizeof x <= sizeof(double)) {
    return To(x);
  } else {
    To found{};
    for (int lane = 0; lane < int(sizeof x / sizeof x[0]); lane++) found[lane] = x[lane];
    return found;
  }
}
// What no int32 holds becomes -1, which is no row number either.
template <class R>
MANYMAT_FN Index<R> to_index(R x) {
  x = select(absolute(x) < 0x1p31f, x, constant<R>(-1));
  return by_lanes<Index<R>>(x);
}
template <class R>
MANYMAT_FN R from_index(Index<R> i) {
  return by_lanes<R>(i);
}

}  // namespace manymat::fused
