// The implicit QR iteration on a real upper bidiagonal matrix, by one thread. d ends as the
// singular values, with any signs.
#pragma once

#include <manymat/eigen/deflation.hpp>
#include <manymat/rotations.hpp>

namespace manymat {

// In a cluster, each sweep's own rounding leaves a few epsilon beside the diagonal.
template <class R>
class BidiagonalIteration : public Deflation<R, false, 8> {
 public:
  using Deflation<R, false, 8>::Deflation;

  // Each step turns two columns and then two rows, and calls across(c, s) and down(c, s) for them.
  // An upward sweep is a downward one on the transpose in reverse order, so there those change
  // places.
  template <class Record>
  MANYMAT_FN void sweep(SweptBlock block, Record across, Record down) {
    this->sweeps_left_--;
    R *const d = block.start_of_diagonal(this->d_), *const e = block.start_beside(this->e_);
    const int step = block.step, count = block.count();
    if (const R shift = find_shift(d, e, step, count))
      chase(d, e, step, count, shift, across, down);
    else
      chase_unshifted(d, e, step, count, across, down);
  }

 private:
  // The smaller singular value of the last 2 x 2 block. A shift would not get past a diagonal entry
  // that is as good as zero; a sweep without one moves it to the end.
  static MANYMAT_FN R find_shift(const R* d, const R* e, int step, int count) {
    const R f = absolute(d[(count - 1) * step]), h = absolute(d[count * step]);
    const R g = square(e[(count - 1) * step]);
    R least = h, most = h;
    for (int k = 0; k < count; k++) {
      least = smaller(least, absolute(d[k * step]));
      most = larger(most, larger(absolute(d[k * step]), absolute(e[k * step])));
    }
    if (least <= epsilon<R>() * most) return 0;
    const R sum = Root<R>(square(f + h) + g).value + Root<R>(square(f - h) + g).value;
    const R shift = 2 * f * h * platform::reciprocal(sum);
    return square(shift) < epsilon<R>() * square(*d) ? 0 : shift;
  }

  template <class Record>
  static MANYMAT_FN void chase(R* d, R* e, int step, int count, R shift, Record across,
                               Record down) {
    R diagonal = *d, beside = *e;
    R f = (diagonal - shift) * (1 + shift * platform::reciprocal(diagonal)), bulge = beside;
    MANYMAT_ROLLED
    for (int k = 0; k < count; k++, d += step, e += step) {
      const R next = d[step], further = k + 1 < count ? e[step] : 0;
      const auto columns = lartg(f, bulge);
      if (k > 0) e[-step] = columns.r;
      const R upper = columns.c * beside - columns.s * diagonal, lower = columns.c * next;
      const auto rows = lartg(columns.c * diagonal + columns.s * beside, columns.s * next);
      *d = rows.r;
      f = rows.c * upper + rows.s * lower;
      diagonal = rows.c * lower - rows.s * upper;
      bulge = rows.s * further;
      beside = rows.c * further;
      across(columns.c, columns.s);
      down(rows.c, rows.s);
    }
    *d = diagonal;
    e[-step] = f;
  }

  // After Demmel and Kahan. It subtracts nothing, so even the tiniest values stay accurate.
  template <class Record>
  static MANYMAT_FN void chase_unshifted(R* d, R* e, int step, int count, Record across,
                                         Record down) {
    Rotation<R> columns = {1, 0, 0}, rows = columns;
    MANYMAT_ROLLED
    for (int k = 0; k < count; k++, d += step, e += step) {
      columns = lartg(*d * columns.c, *e);
      if (k > 0) e[-step] = rows.s * columns.r;
      rows = lartg(rows.c * columns.r, d[step] * columns.s);
      *d = rows.r;
      across(columns.c, columns.s);
      down(rows.c, rows.s);
    }
    const R last = *d * columns.c;
    *d = last * rows.c;
    e[-step] = last * rows.s;
  }
};

}  // namespace manymat
