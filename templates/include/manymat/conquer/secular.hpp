// The secular equation 1 + sum(weight^2 / (pole - x)) = 0, whose zeros are the eigenvalues of a
// diagonal matrix plus one of rank 1. For singular values, the poles and x are SQUARED in it.
#pragma once

#include <manymat/core/root.hpp>

namespace manymat {

// The poles increase, and are a few epsilon apart. No weight is negligible. One thread calls these.
template <class R, bool SQUARED>
struct SecularEquation {
  static constexpr int most_steps = 100;
  struct alignas(2 * sizeof(R)) Pole {
    R value, weight;
  };
  // A zero is told by its offset from the nearest pole, so its distance to each is accurate.
  struct alignas(2 * sizeof(R)) Zero {
    R pole, offset;

    MANYMAT_FN R beyond(R other) const { return gap(pole, other) + offset; }
    MANYMAT_FN R value() const {
      return SQUARED ? platform::sqrt(pole * pole + offset) : pole + offset;
    }
  };

  const Pole* poles;
  int count;

  // Finds the zero after pole j, and returns whether it has. Each step replaces the terms on either
  // side of it by one, with their value and slope: Li's middle way (1993), kept inside a bracket.
  MANYMAT_FN bool solve(int j, Zero& zero) const {
    zero = {poles[j].value, square(poles[j].weight)};
    if (count == 1) return true;
    const bool is_last = j == count - 1;
    R span = is_last ? 0 : gap(poles[j + 1].value, zero.pole);  // to the other neighbour
    for (int i = 0; is_last && i < count; i++) span += 2 * square(poles[i].weight);

    R part = 0.5, low = 0, high = 1;  // of the span
    MANYMAT_ROLLED
    for (int step = 0; step < most_steps; step++) {
      zero.offset = part * span;
      const Terms left = terms(0, j + 1, zero), right = terms(j + 1, count, zero);
      const R misfit = 1 + left.value + right.value, rest = span - zero.offset;
      R near = zero.offset * (zero.offset * (span > 0 ? left.slope : right.slope));
      R far = rest * (rest * (span > 0 ? right.slope : left.slope));
      if (step == 0 && !is_last) {  // the neighbours' own weights find a zero that is close to one
        near = square(poles[j + (misfit < 0)].weight);
        far = square(poles[j + !(misfit < 0)].weight);
        if (misfit < 0) zero.pole = poles[j + 1].value, span = -span;
      }
      if ((misfit < 0) == (span > 0))
        low = part;
      else
        high = part;

      const R next = zero_of_model(span * misfit + near / part - far / (1 - part), near, far);
      const bool is_done = absolute(misfit) <= 8 * epsilon<R>() * (1 - left.value + right.value) ||
                           smaller(absolute(next - part), high - low) <= 2 * epsilon<R>() * part;
      part = low < next && next < high ? next : is_done ? part : (low + high) / 2;
      zero.offset = part * span;
      if (is_done) return true;
    }
    return false;
  }

  // The weight for which these zeros are exact. Vectors made from such weights are orthogonal,
  // however close the zeros are (Gu and Eisenstat, 1994).
  MANYMAT_FN R exact_weight(int i, const Zero* zeros) const {
    const R own = poles[i].value;
    R product = 1;
    MANYMAT_UNROLL_BY_4
    for (int j = 0; j < count; j++)
      if (j != i) product *= zeros[j].beyond(own) * platform::reciprocal(gap(poles[j].value, own));
    return times_sign(platform::sqrt(absolute(product * zeros[i].beyond(own))), poles[i].weight);
  }

 private:
  struct Terms {
    R value, slope;
  };

  static MANYMAT_FN R gap(R a, R b) { return SQUARED ? (a - b) * (a + b) : a - b; }

  MANYMAT_FN Terms terms(int first, int end, Zero x) const {
    Terms sums{};
    MANYMAT_UNROLL_BY_4
    for (int i = first; i < end; i++) {
      const Pole pole = poles[i];
      const R ratio = pole.weight * platform::near_reciprocal(x.beyond(pole.value));
      sums = {sums.value - pole.weight * ratio, sums.slope + ratio * ratio};
    }
    return sums;
  }

  // The x in 0..1 for which constant - near / x + far / (1 - x) = 0.
  static MANYMAT_FN R zero_of_model(R constant, R near, R far) {
    const R scale = platform::reciprocal(absolute(constant) + near + far);
    constant *= scale, near *= scale, far *= scale;
    const R sum = constant + near + far;
    const R root = platform::sqrt(square(constant - near + far) + 4 * near * far);
    return sum > 0 ? 2 * near / (sum + root) : (sum - root) / (2 * constant);
  }
};

}  // namespace manymat
