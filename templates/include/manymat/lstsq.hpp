// The pseudo-inverse, and minimum-norm least-squares solutions, for a matrix of any rank. Singular
// values up to |rcond| times the largest count as 0, as do those under JacobiSvd's least_cutoff. If
// rcond is negative, so do those that the rounding of the entries alone could account for.
// The conventions are svd.hpp's.
#pragma once

#include <manymat/svd/pseudo_inverse.hpp>

namespace manymat {

namespace detail {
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
}  // namespace detail

template <int M, int N, class Team, class T, class A, class Out, class Info>
MANYMAT_FN void pinv_padded(const Team& team, T rcond, const A& a, const Out& out,
                            const Info& info) {
  decompose_in_registers<M, N, true>(
      team, a, [&](const auto& svd) { detail::write_pseudo_inverse(svd, rcond, a, out, info); },
      absolute(real_part(rcond)));
}
template <class Team, class T, class A, class Out, class Info>
MANYMAT_FN void pinv_large(const Team& team, T rcond, const A& a, const Out& out, const Info& info,
                           const View<T>& wt, const View<T>& vt) {
  decompose_in_memory<true>(
      team, a, wt, vt,
      [&](const auto& svd) { detail::write_pseudo_inverse(svd, rcond, a, out, info); },
      absolute(real_part(rcond)));
}

// `residuals` gets the squared norm of each column of B - A X.
template <int M, int N, class Team, class T, class A, class... Others>
MANYMAT_FN void lstsq_padded(const Team& team, T rcond, const A& a, const Others&... others) {
  decompose_in_registers<M, N, true>(
      team, a, [&](const auto& svd) { detail::write_solutions(svd, rcond, a, others...); },
      absolute(real_part(rcond)));
}
template <class Team, class T, class A, class B, class X, class Residuals, class Rank, class S,
          class Info>
MANYMAT_FN void lstsq_large(const Team& team, T rcond, const A& a, const B& b, const X& x,
                            const Residuals& residuals, const Rank& rank, const S& s,
                            const Info& info, const View<T>& wt, const View<T>& vt) {
  decompose_in_memory<true>(
      team, a, wt, vt,
      [&](const auto& svd) {
        detail::write_solutions(svd, rcond, a, b, x, residuals, rank, s, info);
      },
      absolute(real_part(rcond)));
}

}  // namespace manymat
