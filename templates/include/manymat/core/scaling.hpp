// Scales a whole matrix by a power of two, which is exact, for algorithms that square its entries.
#pragma once

#include <manymat/core/divisor.hpp>
#include <manymat/core/team.hpp>

namespace manymat {

// The largest magnitude_bits of read(i, j), over m rows and n columns, in every thread.
template <class T, class Team, class Read>
MANYMAT_FN Bits<T> peak_of(const Team& team, int m, int n, Read read) {
  Bits<T> peak{};
  for (int j = team.group(); j < n; j += Team::groups)
    for (int i = team.lane(); i < m; i += Team::lanes)
      peak = larger(peak, magnitude_bits(T(read(i, j))));
  return team.largest_of_all(peak);
}

template <class T>
MANYMAT_FN Mask<T> is_finite(Bits<T> peak) {
  return peak < Traits<T>::exponent_mask;
}

template <class R>
struct Scaling {
  // With the largest entry near 2^16, a product of four entries stays in range, even in float32
  // and even if each is 2^-35 times as large.
  static constexpr int target = 16;
  Bits<R> exponent;

  // Brings an entry with these magnitude_bits to [1/2, 1) times 2^target.
  static MANYMAT_FN Scaling of_peak(Bits<R> peak) {
    const R x = bit_cast<R>(peak);
    const Bits<R> first = normalising_exponent(x);
    return {first + normalising_exponent(x * power_of_two<R>(first)) + target};
  }
  // The same, but only for an entry within a factor of epsilon of the range's ends.
  static MANYMAT_FN Scaling if_extreme(Bits<R> peak) {
    constexpr int margin = Traits<R>::fraction_bits;
    const Bits<R> exponent = peak >> Traits<R>::fraction_bits;
    const auto is_extreme =
        (peak != 0) & ((exponent <= margin) | (exponent > 2 * Traits<R>::bias - margin));
    return {select(is_extreme, of_peak(peak).exponent, Bits<R>{})};
  }
  MANYMAT_FN Scaling inverse() const { return {-exponent}; }

  // In two steps, because the factor itself may be out of range.
  template <class T>
  MANYMAT_FN T operator()(T x) const {
    const Bits<R> limit = Bits<R>{} + 2 * (Traits<R>::bias - 1);
    const Bits<R> whole = larger(smaller(exponent, limit), -limit), half = whole >> 1;
    return x * power_of_two<R>(half) * power_of_two<R>(whole - half);
  }
};

}  // namespace manymat
