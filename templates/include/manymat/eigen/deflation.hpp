// What the QR iterations on tridiagonal and bidiagonal matrices share: when an entry beside the
// diagonal is negligible, and which block to sweep next. The matrix must have had its Scaling.
#pragma once

#include <manymat/core/root.hpp>
#include <manymat/core/scaling.hpp>

namespace manymat {

constexpr int sweeps_per_order = 30;

// An entry under (epsilon / 2)^2 times the largest is negligible anywhere. This is its square.
template <class R>
MANYMAT_FN R negligible_square() {
  return square(square(epsilon<R>() / 2) * two_to_the<R, Scaling<R>::target>());
}

// Given its square, and its neighbours on the diagonal.
template <int ROUNDINGS = 1, class R>
MANYMAT_FN Mask<R> is_negligible(R squared, R before, R after) {
  const R tolerance = square(epsilon<R>() * ROUNDINGS / 2);
  return !(squared > tolerance * absolute(before * after) + negligible_square<R>());
}

// The eigenvalue of [a b; b c] that is nearer to c. b is not negligible.
template <class R>
MANYMAT_FN R wilkinson_shift(R a, R b, R c) {
  const R gap = (a - c) / 2, radius = Root<R>(gap * gap + b * b).value;
  return c - b * b * platform::reciprocal(gap + select(gap < 0, -radius, radius));
}

// Rows first..last, and the way that a sweep passes over them.
struct SweptBlock {
  int first, last, step;

  MANYMAT_FN int count() const { return last - first; }  // of rotations
  template <class R>
  MANYMAT_FN R* start_of_diagonal(R* d) const {
    return d + (step > 0 ? first : last);
  }
  template <class R>
  MANYMAT_FN R* start_beside(R* e) const {
    return e + (step > 0 ? first : last - 1);
  }
};

// For one thread. d is the diagonal, and e the one beside it, which may be SQUARED.
template <class R, bool SQUARED, int ROUNDINGS = 1>
class Deflation {
 public:
  MANYMAT_FN Deflation(int n, R* d, R* e)
      : d_(d), e_(e), sweeps_left_(sweeps_per_order * n), last_(n - 1) {}

  // It has no rotations once the matrix is diagonal, or the sweeps have run out.
  MANYMAT_FN SweptBlock next_block() {
    while (last_ > 0 && splits(last_ - 1)) last_--;
    if (last_ <= 0 || sweeps_left_ == 0) return {0, 0, step_};
    int first = last_ - 1;
    while (first > 0 && !splits(first - 1)) first--;

    // A graded matrix keeps its small values if sweeps run towards its small end. The parts of a
    // block keep its direction, so that it cannot swing to and fro.
    if (last_ < block_first_) {
      block_first_ = first;
      step_ = absolute(d_[first]) < absolute(d_[last_]) ? -1 : 1;
    }
    return {first, last_, step_};
  }

  // LAPACK's `info`: how many entries of e have not become zero.
  MANYMAT_FN int unconverged() const {
    int count = 0;
    for (int k = 0; k < last_; k++) count += e_[k] != 0;
    return count;
  }

 protected:
  R *d_, *e_;
  int sweeps_left_;

 private:
  int last_, block_first_ = 0x7fffffff, step_ = 1;

  MANYMAT_FN bool splits(int k) const {
    const R squared = SQUARED ? e_[k] : e_[k] * e_[k];
    if (!is_negligible<ROUNDINGS>(squared, d_[k], d_[k + 1])) return false;
    e_[k] = 0;
    return true;
  }
};

}  // namespace manymat
