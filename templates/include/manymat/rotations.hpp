// Plane rotations and symmetric 2 x 2 problems: the parts of the QL and QR iterations.
// R is float or double. None of these overflows or underflows unless its result does, and none
// uses scratch memory.
#pragma once

#include <manymat/core/root.hpp>
#include <manymat/core/view.hpp>

namespace manymat {

// [c s; -s c] takes (f, g) to (r, 0).
template <class R>
struct Rotation {
  R c, s, r;
};

// As in LAPACK 3.10: c is never negative, and r has the sign of f. For f = 0, r is |g|.
// Any thread may call it.
template <class R>
MANYMAT_FN Rotation<R> lartg(R f, R g) {
  const auto rotation = [sign = R(f < 0 ? -1 : 1)](R x, R y, R unscale) {
    const Root<R> length(x * x + y * y);
    return Rotation<R>{length.divide(absolute(x)), length.divide(sign * y),
                       sign * length.value * unscale};
  };
  const R squares = f * f + g * g;
  const bool is_plain = g != 0 && !Rescue<R>::is_tiny(squares) && !Rescue<R>::is_huge(squares);
  if (__builtin_expect(is_plain, true)) return rotation(f, g, 1);
  if (g == 0) return {1, 0, f};
  const Bits<R> exponent = normalising_exponent(Complex<R>{f, g});
  const R scale = power_of_two<R>(exponent);
  return rotation(f * scale, g * scale, power_of_two<R>(-exponent));
}

// The eigenvalues of [a b; b c], the one of larger magnitude first, and its unit eigenvector.
template <class R>
struct Eigenpairs {
  R rt1, rt2, cs1, sn1;
};

// Any thread may call it.
template <class R>
MANYMAT_FN Eigenpairs<R> laev2(R a, R b, R c) {
  if (b == 0)
    return absolute(a) >= absolute(c) ? Eigenpairs<R>{a, c, 1, 0} : Eigenpairs<R>{c, a, 0, 1};
  const Bits<R> exponent = normalising_exponent(Complex<R>{larger(absolute(a), absolute(c)), b});
  const R scale = power_of_two<R>(exponent);
  const R mean = (a * scale + c * scale) / 2, gap = (a * scale - c * scale) / 2, off = b * scale;
  const R sign = mean < 0 ? -1 : 1, radius = sign * absolute(lartg(gap, off).r);
  const R first = mean + radius;

  // The difference of mean and radius would cancel; the determinant over `first` does not.
  // Its smaller factors are scaled only upwards, so that they keep all their digits.
  const bool a_is_larger = absolute(a) > absolute(c);
  const Bits<R> lift = larger<Bits<R>>(exponent, 0);
  const R major = (a_is_larger ? a : c) * scale,
          minor = (a_is_larger ? c : a) * power_of_two<R>(lift);
  const R second = major / first * minor - off / first * (b * power_of_two<R>(lift));
  // Each row of the matrix gives the vector. One of them has no cancellation.
  const auto vector = gap * sign >= 0 ? lartg(radius + gap, off) : lartg(off, radius - gap);
  return {first * power_of_two<R>(-exponent), second * power_of_two<R>(-lift), vector.c, vector.s};
}

template <class R>
struct Eigenvalues {
  R rt1, rt2;
};

// laev2 without the vector.
template <class R>
MANYMAT_FN Eigenvalues<R> lae2(R a, R b, R c) {
  const auto pairs = laev2(a, b, c);
  return {pairs.rt1, pairs.rt2};
}

// Applies the rotation (c[k], s[k]) to rows k and k + 1 of a real or complex matrix, for each k:
// from the first on if `direct` is 'F', or from the last if it is 'B'. With `side` 'R' it turns the
// columns instead. The whole team calls it, and it does not sync.
template <class Team, class Vector, class T>
MANYMAT_FN void lasr(const Team& team, char side, char direct, const Vector& c, const Vector& s,
                     const View<T>& a) {
  // In reverse order of the rows, a backward pass is a forward one with the sines negated.
  const bool backward = direct == 'B';
  const View<T> x = upside_down_if(backward, transposed_if(side == 'R', a));
  const int count = x.rows - 1;
  const auto turn = [&](int k, T& upper, T& lower) {
    const int nth = backward ? count - 1 - k : k;
    const Real<T> cosine = c[nth], sine = backward ? -s[nth] : s[nth];
    const T old = upper;
    upper = old * cosine + lower * sine;
    lower = lower * cosine - old * sine;
  };
  if constexpr (!platform::is_gpu) {
    for (int k = 0; k < count; k++) {
      MANYMAT_INDEPENDENT
      for (int j = 0; j < x.columns; j++) turn(k, x(k, j), x(k + 1, j));
    }
  } else if (count > 0) {
    MANYMAT_ROLLED
    for (int j = team.rank(); j < x.columns; j += Team::size) {
      T upper = x(0, j);
      for (int k = 0; k < count; k++) {
        T lower = x(k + 1, j);
        turn(k, upper, lower);
        x(k, j) = upper;
        upper = lower;
      }
      x(count, j) = upper;
    }
  }
}

}  // namespace manymat
