// The implicit QL and QR iterations on a real symmetric tridiagonal matrix, by one thread.
#pragma once

#include <manymat/core/scaling.hpp>
#include <manymat/rotations.hpp>

namespace manymat {

// The rotations of one sweep, for lasr, which turn columns first, ..., first + count.
struct Sweep {
  int first, count;
  char direct;
};

// d is the diagonal, and ends as the eigenvalues; e is the one below it. The matrix must have had
// its Scaling.
template <class R>
class TridiagonalIteration {
 public:
  static constexpr int sweeps_per_order = 30;

  MANYMAT_FN TridiagonalIteration(int n, R* d, R* e)
      : d_(d), e_(e), last_(n - 1), sweeps_left_(sweeps_per_order * n) {}

  // Does one sweep, and calls keep(k, c, s) for each of its rotations. There are none once the
  // matrix is diagonal or the sweeps have run out.
  template <class Keep>
  MANYMAT_FN Sweep next(Keep keep) {
    while (last_ > 0 && splits(last_ - 1)) last_--;
    if (last_ <= 0 || sweeps_left_ == 0) return {0, 0, 'F'};
    sweeps_left_--;
    int first = last_ - 1;
    while (first > 0 && !splits(first - 1)) first--;
    const int count = last_ - first;

    if (count == 1) {
      const auto pairs = laev2(d_[first], e_[first], d_[last_]);
      d_[first] = pairs.rt1;
      d_[last_] = pairs.rt2;
      e_[first] = 0;
      keep(0, pairs.cs1, pairs.sn1);
      return {first, 1, 'F'};
    }
    // A graded matrix keeps its small eigenvalues if sweeps run towards its small end. The parts of
    // a block keep its direction, so that it cannot swing to and fro.
    if (last_ < block_first_) {
      block_first_ = first;
      step_ = absolute(d_[first]) < absolute(d_[last_]) ? -1 : 1;
    }
    const bool down = step_ > 0;
    chase(d_ + (down ? first : last_), e_ + (down ? first : last_ - 1), count,
          [&](int k, R c, R s) { keep(down ? k : count - 1 - k, c, down ? s : -s); });
    return {first, count, down ? 'F' : 'B'};
  }

  // LAPACK's `info`: how many entries of e have not become zero.
  MANYMAT_FN int unconverged() const {
    int count = 0;
    for (int k = 0; k < last_; k++) count += e_[k] != 0;
    return count;
  }

 private:
  R *d_, *e_;
  int last_, sweeps_left_, block_first_ = 0x7fffffff, step_ = 1;

  // Zeroes e[k] if it is negligible beside its neighbours, or, far more so, beside the matrix.
  MANYMAT_FN bool splits(int k) const {
    const R rounding = square(epsilon<R>() / 2);
    const R floor = square(rounding * two_to_the<R, Scaling<R>::target>());
    if (e_[k] * e_[k] > rounding * absolute(d_[k] * d_[k + 1]) + floor) return false;
    e_[k] = 0;
    return true;
  }

  // A step with Wilkinson's shift. Its first rotation makes a bulge, and the others chase it out.
  template <class Keep>
  MANYMAT_FN void chase(R* d, R* e, int count, Keep keep) const {
    const int end = count * step_;
    const R off = e[end - step_], gap = (d[end - step_] - d[end]) / 2;
    const R shift = d[end] - off * off * platform::reciprocal(gap + lartg(gap, off).r);

    R c = 1, s = 1, moved = 0, below = d[0] - shift;
    MANYMAT_ROLLED
    for (int k = 0; k < count; k++, d += step_, e += step_) {
      const R kept = c * *e;
      const auto rotation = lartg(below, s * *e);
      c = rotation.c;
      s = rotation.s;
      if (k > 0) e[-step_] = rotation.r;
      const R diagonal = *d - moved, spread = (d[step_] - diagonal) * s + 2 * c * kept;
      moved = s * spread;
      *d = diagonal + moved;
      below = c * spread - kept;
      keep(k, c, s);
    }
    *d -= moved;
    e[-step_] = below;
  }
};

}  // namespace manymat
