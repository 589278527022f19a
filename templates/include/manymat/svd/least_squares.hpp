// The pseudo-inverse and least-squares solutions from SvdFactors, for a matrix of any rank.
#pragma once

#include <manymat/svd/pseudo_inverse.hpp>

namespace manymat {

// Each short row of the result is a column of its adjoint.
template <class Svd, class T, class A, class Out, class Info>
MANYMAT_FN void write_pseudo_inverse(const Svd& svd, T rcond, const A& a, const Out& out,
                                     const Info& info) {
  const PseudoInverse inverse(svd, a, real_part(rcond));
  const auto wide = if_wide(a, out.transposed(), out);
  MANYMAT_ROLLED
  for (int k = 0; k < wide.rows; k++) {
    inverse.apply_adjoint([&](int i) { return constant<T>(i == k); },
                          [&](int j, T x) {
                            wide(k, j) =
                                select(svd.is_usable, svd.scaling(conjugate(x)), not_a_number<T>());
                          });
  }
  if (typename Svd::Team{}.leads()) *info = svd.info;
}

template <class Svd, class T, class A, class B, class X, class Residuals, class Rank, class S,
          class Info>
MANYMAT_FN void write_solutions(const Svd& svd, T rcond, const A& a, const B& b, const X& x,
                                const Residuals& residuals, const Rank& rank, const S& s,
                                const Info& info) {
  using Team = typename Svd::Team;
  using R = Real<T>;
  const Team team;
  const PseudoInverse inverse(svd, a, real_part(rcond));
  // The pseudo-inverse of a transpose is the conjugate of the adjoint.
  const bool is_wide = a.rows < a.columns;
  MANYMAT_ROLLED
  for (int k = 0; k < b.columns; k++) {
    const Bits<T> peak = peak_of<T>(team, b.rows, 1, [&](int i, int) { return b(i, k); });
    const auto scaling = Scaling<R>::of_peak(peak);
    const Scaling<R> back = {svd.scaling.exponent - scaling.exponent};
    const auto read = [&](int i) { return conjugate_if(is_wide, scaling(T(b(i, k)))); };
    const auto write = [&](int i, T value) {
      x(i, k) = select(svd.is_usable & is_finite<T>(peak), back(conjugate_if(is_wide, value)),
                       not_a_number<T>());
    };
    if (is_wide)
      inverse.apply_adjoint(read, write);
    else
      inverse.apply(read, write);
    team.sync();

    R squares = long_sum<R>(team.rank(), a.rows, Team::size, [&](R& sum, int i) {
      T residual = b(i, k);
      for (int j = 0; j < a.columns; j++)
        residual = minus_product(residual, T(a(i, j)), T(x(j, k)));
      sum = plus_square(sum, residual);
    });
    squares = team.sum_of_all(squares);
    if (team.leads()) residuals[k] = squares;
  }
  svd.write_values(s);
  if (team.leads()) {
    *rank = inverse.rank();
    *info = svd.info;
  }
}

}  // namespace manymat
