// Eigenvalues and vectors of a Hermitian matrix in one thread's registers, by Jacobi's method.
// It takes more operations than the QL iteration, but no branch on which matrices would part ways.
#pragma once

#include <manymat/core/scaling.hpp>
#include <manymat/eigen/jacobi_rotation.hpp>

namespace manymat {

template <class T, int N, bool WITH_VECTORS>
class SmallHermitian {
 public:
  static constexpr int most_sweeps = 30;
  Index<T> info;  // how many entries the last sweep still had to remove

  template <class A>
  MANYMAT_FN SmallHermitian(char uplo, const A& a) {
    load(uplo, transposed_if(uplo == 'U', a));
    MANYMAT_ROLLED
    for (int sweep = 0; sweep < most_sweeps; sweep++) {
      info = index<T>(0);
      each_pair([&](int p, int q) { info = select(rotate(p, q), info + 1, info); });
      if (!any(info != 0)) break;
    }
    is_usable_ = is_usable_ & (info == 0);
  }

  // Adding 0 clears the sign of a zero, which a pack's other matrices may have flipped.
  template <class W>
  MANYMAT_FN void write_values(const W& w) const {
    each([&](int j) {
      const R value = scaling_.inverse()(diagonal_[j] + R{});
      w.transposed().scatter(0, place(j), select(is_usable_, value, not_a_number<R>()));
    });
  }
  template <class V>
  MANYMAT_FN void write_vectors(const V& v) const {
    each([&](int j) {
      const Index<T> column = place(j);
      each([&](int i) {
        v.scatter(i, column, select(is_usable_, vectors_[j][i] + T{}, not_a_number<T>()));
      });
    });
  }

 private:
  using R = Real<T>;

  Array<R, N> diagonal_;
  Array<Array<T, N>, N> upper_;    // [p][q], for p < q
  Array<Array<T, N>, N> vectors_;  // by column
  Scaling<R> scaling_;
  Mask<T> is_usable_;

  template <class Body>
  static MANYMAT_FN void each(Body body) {
    unrolled<N>(body);
  }
  template <class Body>
  static MANYMAT_FN void each_pair(Body body) {
    each([&](int q) {
      each([&](int p) {
        if (p < q) body(p, q);
      });
    });
  }

  template <class A>
  MANYMAT_FN void load(char uplo, const A& lower) {
    Bits<T> peak{};
    each([&](int k) {
      diagonal_[k] = real_part(T(lower(k, k)));
      peak = larger(peak, magnitude_bits(diagonal_[k]));
    });
    each_pair([&](int p, int q) {
      upper_[p][q] = conjugate_if(uplo == 'L', T(lower(q, p)));
      peak = larger(peak, magnitude_bits(upper_[p][q]));
    });
    is_usable_ = is_finite<T>(peak);
    scaling_ = Scaling<R>::of_peak(peak);
    each([&](int k) { diagonal_[k] = select(is_usable_, scaling_(diagonal_[k]), R{}); });
    each_pair(
        [&](int p, int q) { upper_[p][q] = select(is_usable_, scaling_(upper_[p][q]), T{}); });
    each([&](int j) { each([&](int i) { vectors_[j][i] = constant<T>(i == j); }); });
  }

  // Removes entry (p, q). Returns false where that was negligible beside its diagonal entries, or
  // under (epsilon / 2)^2 times the largest.
  MANYMAT_FN Mask<T> rotate(int p, int q) {
    T& b = upper_[p][q];
    const R rounding = square(epsilon<T>() / 2);
    const R floor = square(rounding * two_to_the<T, Scaling<R>::target>());
    const Mask<T> turns = square(b) > rounding * absolute(diagonal_[p] * diagonal_[q]) + floor;
    if (!any(turns)) return turns;

    const JacobiRotation<T> rotation(diagonal_[p], b, diagonal_[q], turns);
    diagonal_[p] = diagonal_[p] - rotation.shift;
    diagonal_[q] = diagonal_[q] + rotation.shift;
    b = select(turns, T{}, b);
    each([&](int k) {
      if constexpr (WITH_VECTORS) rotation.turn(vectors_[p][k], vectors_[q][k]);
      if (k == p || k == q) return;
      T &x = upper_[min_of(k, p)][max_of(k, p)], &y = upper_[min_of(k, q)][max_of(k, q)];
      const auto mirror = [&] { x = conjugate_if(k > p, x), y = conjugate_if(k > q, y); };
      mirror();
      rotation.turn(x, y);
      mirror();
    });
    return turns;
  }

  // Where eigenvalue j belongs, in increasing order. Equal ones keep theirs.
  MANYMAT_FN Index<T> place(int j) const {
    Index<T> before = index<T>(0);
    each([&](int i) {
      const R other = diagonal_[i], own = diagonal_[j];
      before = select(i < j ? other <= own : other < own, before + 1, before);
    });
    return before;
  }
};

}  // namespace manymat
