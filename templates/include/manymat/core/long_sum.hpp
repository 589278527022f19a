// Sums whose error does not grow with their length: short runs are added plainly, and the runs'
// sums by Kahan's method.
#pragma once

#include <manymat/core/number.hpp>

namespace manymat {

// Moves `part` into `total`, and leaves in it what the rounding lost.
template <class R>
MANYMAT_FN void carry(R& total, R& part) {
  const R sum = total + part, lost = part - (sum - total);
  total = sum;
  part = select(magnitude_bits(sum) < Traits<R>::exponent_mask, lost, R{});
}
template <class R>
MANYMAT_FN void carry(Complex<R>& total, Complex<R>& part) {
  carry(total.re, part.re);
  carry(total.im, part.im);
}
template <class T, int COUNT>
MANYMAT_FN void carry(Array<T, COUNT>& total, Array<T, COUNT>& part) {
  MANYMAT_UNROLL
  for (int i = 0; i < COUNT; i++) carry(total[i], part[i]);
}

// The terms in a run. A sum of equal ones, the worst case, is then off by about 4 epsilon.
constexpr int plain_terms = 32;

// Calls add(sum, i), which adds a term to sum, for i = first, first + step, ... before `end`.
template <class Sum, class Add>
MANYMAT_FN Sum long_sum(int first, int end, int step, Add add) {
  Sum total{}, part{};
  MANYMAT_ROLLED
  do {
    const int stop = min_of(first + plain_terms * step, end);
    for (; first < stop; first += step) add(part, first);
    carry(total, part);
  } while (first < end);
  return total;
}

}  // namespace manymat
