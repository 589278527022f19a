// The eigenvalues and vectors of a general 2 x 2 matrix.
#pragma once

#include <manymat/core/divisor.hpp>

namespace manymat {

template <class T>
MANYMAT_FN Complex<Real<T>> as_complex(T x) {
  if constexpr (Traits<T>::is_complex)
    return x;
  else
    return {x, 0};
}

template <class T>
struct GeneralPair {
  using R = Real<T>;
  using C = Complex<R>;
  // Of a real matrix, both are real, or the first has the positive imaginary part. Otherwise the
  // second is nearer to d.
  C values[2];
  C vectors[2][2];
  bool are_conjugates;

  // For [a b; c d], where c is not 0.
  MANYMAT_FN GeneralPair(T a, T b, T c, T d) {
    const T gap = (a - d) * R(0.5);
    // b and c may be far apart, and only their product matters.
    const R size = platform::sqrt(absolute_sum(b)) * platform::sqrt(absolute_sum(c));
    const Bits<R> exponent = normalising_exponent(larger(absolute_sum(gap), size));
    const Bits<R> of_c = normalising_exponent(c);
    const R scale = power_of_two<R>(exponent), unscale = power_of_two<R>(-exponent);
    const R evening = power_of_two<R>((exponent - of_c) / 2);
    const R odd = power_of_two<R>((exponent - of_c) % 2);
    const T product = (b * evening * evening * odd * scale) * (c * power_of_two<R>(of_c));

    const C p = as_complex(gap * scale);
    C root = square_root(p * p + as_complex(product));
    if (p.re * root.re + p.im * root.im < 0) root = -root;
    const C far = p + root, beyond = far * unscale;  // the first value, less d
    are_conjugates = !Traits<T>::is_complex && root.im != 0;
    values[0] = as_complex(d) + beyond;
    const C near = as_complex(d) - as_complex(product) / pivot_divisor(far) * unscale;
    values[1] = select(are_conjugates, conjugate(values[0]), near);
    vectors[0][0] = beyond, vectors[0][1] = as_complex(c);
    vectors[1][0] = select(is_zero(far), beyond, as_complex(b));
    vectors[1][1] = select(is_zero(far), as_complex(c), -beyond);
  }

 private:
  static MANYMAT_FN C square_root(C x) {
    if (is_zero(x)) return x;
    const R scale = safe_scale(x), modulus = platform::sqrt(square(x * scale)) / scale;
    const R major = platform::sqrt((modulus + absolute(x.re)) / 2), minor = x.im / (2 * major);
    return x.re >= 0 ? C{major, minor} : C{absolute(minor), x.im < 0 ? -major : major};
  }
};

}  // namespace manymat
