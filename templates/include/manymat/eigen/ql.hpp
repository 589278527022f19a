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
// its Scaling. If no rotations are wanted, e is SQUARED, which saves a root in each of them.
template <class R, bool SQUARED>
class TridiagonalIteration {
 public:
  static constexpr int sweeps_per_order = 30;

  MANYMAT_FN TridiagonalIteration(int n, R* d, R* e)
      : d_(d), e_(e), last_(n - 1), sweeps_left_(sweeps_per_order * n) {
    for (int k = 0; SQUARED && k < last_; k++) e[k] *= e[k];
  }

  // Does one sweep, and puts its rotations in c and s. There are none once the matrix is diagonal
  // or the sweeps have run out.
  MANYMAT_FN Sweep next(R* c = nullptr, R* s = nullptr) {
    while (last_ > 0 && splits(last_ - 1)) last_--;
    if (last_ <= 0 || sweeps_left_ == 0) return {0, 0, 'F'};
    sweeps_left_--;
    int first = last_ - 1;
    while (first > 0 && !splits(first - 1)) first--;
    const int count = last_ - first;

    if (count == 1) {
      const auto pairs = laev2(d_[first], unsquared(e_[first]), d_[last_]);
      d_[first] = pairs.rt1;
      d_[last_] = pairs.rt2;
      e_[first] = 0;
      if constexpr (!SQUARED) {
        *c = pairs.cs1;
        *s = pairs.sn1;
      }
      return {first, 1, 'F'};
    }

    // A graded matrix keeps its small eigenvalues if sweeps run towards its small end. The parts of
    // a block keep its direction, so that it cannot swing to and fro.
    if (last_ < block_first_) {
      block_first_ = first;
      step_ = absolute(d_[first]) < absolute(d_[last_]) ? -1 : 1;
    }
    const bool down = step_ > 0;
    R *const d = d_ + (down ? first : last_), *const e = e_ + (down ? first : last_ - 1);
    const int end = count * step_, start = down ? 0 : count - 1;
    const R shift = wilkinson_shift(d[end - step_], unsquared(e[end - step_]), d[end]);
    if constexpr (SQUARED)
      chase_without_roots(d, e, count, shift);
    else
      chase(d, e, count, shift, c + start, s + start);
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

  static MANYMAT_FN R unsquared(R e) { return SQUARED ? Root<R>(e).value : e; }
  static MANYMAT_FN R rounding() { return square(epsilon<R>() / 2); }
  // An entry under (epsilon / 2)^2 times the largest is negligible anywhere. This is its square.
  static MANYMAT_FN R floor() { return square(rounding() * two_to_the<R, Scaling<R>::target>()); }

  // Zeroes e[k] if it is negligible beside its neighbours.
  MANYMAT_FN bool splits(int k) const {
    const R squared = SQUARED ? e_[k] : e_[k] * e_[k];
    if (squared > rounding() * absolute(d_[k] * d_[k + 1]) + floor()) return false;
    e_[k] = 0;
    return true;
  }

  // The eigenvalue of [a b; b c] that is nearer to c.
  static MANYMAT_FN R wilkinson_shift(R a, R b, R c) {
    const R gap = (a - c) / 2;
    return c -
           b * b * platform::reciprocal(gap + times_sign(Root<R>(gap * gap + b * b).value, gap));
  }

  // The first rotation makes a bulge, and the others chase it out.
  MANYMAT_FN void chase(R* d, R* e, int count, R shift, R* cosines, R* sines) const {
    R c = 1, s = 1, moved = 0, below = *d - shift;
    MANYMAT_ROLLED
    for (int k = 0; k < count; k++, d += step_, e += step_) {
      const R kept = c * *e;
      const auto rotation = lartg(below, s * *e);
      cosines[k * step_] = c = rotation.c;
      s = rotation.s;
      sines[k * step_] = step_ > 0 ? s : -s;
      if (k > 0) e[-step_] = rotation.r;
      const R diagonal = *d - moved, spread = (d[step_] - diagonal) * s + 2 * c * kept;
      moved = s * spread;
      *d = diagonal + moved;
      below = c * spread - kept;
    }
    *d -= moved;
    e[-step_] = below;
  }

  // The same step as Pal, Walker and Kahan arranged it, in which c, s, p and r are squares.
  MANYMAT_FN void chase_without_roots(R* d, R* e, int count, R shift) const {
    R c = 1, s = 0, gamma = *d - shift, p = gamma * gamma;
    MANYMAT_ROLLED
    for (int k = 0; k < count; k++, d += step_, e += step_) {
      const bool is_zero = p < floor();  // or so near it that r / p might overflow
      if (is_zero) p = gamma = 0;
      const R r = p + *e, inverse = platform::reciprocal(r), next = d[step_];
      const R old_gamma = gamma, p_if_c_is_zero = c * *e;
      if (k > 0) e[-step_] = s * r;
      c = p * inverse;
      s = *e * inverse;
      gamma = c * (next - shift) - s * old_gamma;
      *d = old_gamma + (next - gamma);
      p = is_zero ? p_if_c_is_zero : gamma * (r * platform::reciprocal(p)) * gamma;
    }
    e[-step_] = s * p;
    *d = shift + gamma;
  }
};

}  // namespace manymat
