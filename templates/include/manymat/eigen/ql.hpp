// The implicit QL and QR iterations on a real symmetric tridiagonal matrix, by one thread.
#pragma once

#include <manymat/eigen/deflation.hpp>
#include <manymat/rotations.hpp>

namespace manymat {

// d ends as the eigenvalues. If no rotations are wanted, e is SQUARED, which saves a root in each.
template <class R, bool SQUARED>
class TridiagonalIteration : public Deflation<R, SQUARED> {
 public:
  MANYMAT_FN TridiagonalIteration(int n, R* d, R* e) : Deflation<R, SQUARED>(n, d, e) {
    for (int k = 0; SQUARED && k < n - 1; k++) e[k] *= e[k];
  }

  // Calls record(c, s) for each rotation, in their order.
  template <class Record>
  MANYMAT_FN void sweep(SweptBlock block, Record record) {
    this->sweeps_left_--;
    R *const d = block.start_of_diagonal(this->d_), *const e = block.start_beside(this->e_);
    const int step = block.step, count = block.count(), end = count * step;
    const R beside = SQUARED ? Root<R>(e[end - step]).value : e[end - step];
    if (count == 1) {
      const auto pairs = laev2(*d, beside, d[step]);
      *d = pairs.rt1;
      d[step] = pairs.rt2;
      *e = 0;
      record(pairs.cs1, pairs.sn1);
    } else if constexpr (SQUARED) {
      chase_without_roots(d, e, step, count, wilkinson_shift(d[end - step], beside, d[end]));
    } else {
      chase(d, e, step, count, wilkinson_shift(d[end - step], beside, d[end]), record);
    }
  }

 private:
  // The first rotation makes a bulge, and the others chase it out.
  template <class Record>
  static MANYMAT_FN void chase(R* d, R* e, int step, int count, R shift, Record record) {
    R c = 1, s = 1, diagonal = *d, below = diagonal - shift;
    MANYMAT_ROLLED
    for (int k = 0; k < count; k++, d += step, e += step) {
      const R kept = c * *e, next = d[step];
      const auto rotation = lartg(below, s * *e);
      record(c = rotation.c, s = rotation.s);
      if (k > 0) e[-step] = rotation.r;
      const R spread = (next - diagonal) * s + 2 * c * kept, moved = s * spread;
      *d = diagonal + moved;
      diagonal = next - moved;
      below = c * spread - kept;
    }
    *d = diagonal;
    e[-step] = below;
  }

  // The same step as Pal, Walker and Kahan arranged it, in which c, s, p and r are squares.
  static MANYMAT_FN void chase_without_roots(R* d, R* e, int step, int count, R shift) {
    R c = 1, s = 0, gamma = *d - shift, p = gamma * gamma;
    MANYMAT_ROLLED
    for (int k = 0; k < count; k++, d += step, e += step) {
      const bool is_zero = p < negligible_square<R>();  // or so near it that r / p might overflow
      if (is_zero) p = gamma = 0;
      const R r = p + *e, inverse = platform::reciprocal(r), next = d[step];
      const R old_gamma = gamma, p_if_c_is_zero = c * *e;
      if (k > 0) e[-step] = s * r;
      c = p * inverse;
      s = *e * inverse;
      gamma = c * (next - shift) - s * old_gamma;
      *d = old_gamma + (next - gamma);
      p = is_zero ? p_if_c_is_zero : gamma * (r * platform::reciprocal(p)) * gamma;
    }
    e[-step] = s * p;
    *d = shift + gamma;
  }
};

}  // namespace manymat
