// Householder's reflector H = I - tau v v^H, with LAPACK's signs: H^H (alpha, x) = (beta, 0).
#pragma once

#include <manymat/core/root.hpp>

namespace manymat {

// Unless it is GUARDED, the sum of squares must be a normal number, and a column that is reduced
// already is still reflected.
template <class T, bool GUARDED = true>
class Reflector {
 public:
  using R = Real<T>;
  T tau;  // 0 if x is 0 and alpha is real
  R beta;

  // sum(add) folds total = add(total, entry) over x, from 0. vote(condition) says whether a
  // condition holds in any thread that takes part in those sums.
  template <class Sum, class Vote>
  MANYMAT_FN Reflector(T alpha, Sum sum, Vote vote) : factor_(constant<R>(1)) {
    const R below = sum([](R total, T x) { return plus_square(total, x); });
    R squares = plus_square(below, alpha), unscale = factor_;
    Mask<T> is_reduced{};

    const Mask<T> is_extreme = Rescue<R>::is_tiny(below) | Rescue<R>::is_huge(squares);
    if (GUARDED && __builtin_expect(vote(is_extreme), false)) {
      const Rescue<R> rescue(squares);
      factor_ = rescue.factor;
      unscale = rescue.inverse;
      const R again = sum([&](R total, T x) { return plus_square(total, x * factor_); });
      squares = select(is_extreme, plus_square(again, alpha * factor_), squares);
      is_reduced = (sum([](R total, T x) { return total + absolute_sum(x); }) == 0);
      if constexpr (Traits<T>::is_complex) is_reduced = is_reduced & (alpha.im == 0);
    }

    const Root<R> norm(squares);
    const R sign = real_part(alpha), signed_norm = times_sign(norm.value, sign);
    const T first = alpha * factor_ + from_real<T>(signed_norm);
    tau = select(is_reduced, T{}, first * times_sign(norm.inverse, sign));
    beta = select(is_reduced, real_part(alpha), -signed_norm * unscale);
    inverse_ = select(is_reduced, constant<T>(1), inverse_of(first));
  }

  // The entry of v for an entry of x. The first entry of v is 1.
  MANYMAT_FN T v(T x) const { return x * factor_ * inverse_; }

 private:
  R factor_;
  T inverse_;
};

}  // namespace manymat
