// The pseudo-inverse, and minimum-norm least-squares solutions, for a matrix of any rank. Singular
// values up to `rcond` times the largest count as 0, as do those under JacobiSvd's resolution.
// The conventions are svd.hpp's.
#pragma once

#include <manymat/spectral/jacobi.hpp>

namespace manymat {

namespace detail {
// Products with the pseudo-inverse of the scaled matrix, or with its adjoint.
template <class Columns>
class PseudoInverse {
 public:
  using Team = typename Columns::Team;
  using T = typename Columns::Value;
  using R = Real<T>;

  MANYMAT_FN PseudoInverse(const JacobiSvd<Columns>& svd, T rcond)
      : svd_(svd), n_(svd.columns.short_rows.count) {
    R largest{};
    for (int j = 0; j < n_; j++) largest = larger(largest, svd.value(j));
    cutoff_ = largest * larger(svd.resolution(), real_part(rcond));
  }

  MANYMAT_FN Index<T> rank() const {
    Index<T> count = index<T>(0);
    for (int j = 0; j < n_; j++) count = select(svd_.value(j) > cutoff_, count + 1, count);
    return count;
  }

  // write(i, x) for each entry of x = V inv(S) U^H b, where b(i) gives the entries of b.
  template <class B, class Write>
  MANYMAT_FN void apply(B b, Write write) const {
    product(svd_.columns.long_rows, &Column::w, svd_.columns.short_rows, &Column::v, b, write);
  }
  // The same for x = U inv(S) V^H b.
  template <class B, class Write>
  MANYMAT_FN void apply_adjoint(B b, Write write) const {
    product(svd_.columns.short_rows, &Column::v, svd_.columns.long_rows, &Column::w, b, write);
  }

 private:
  struct Weights : Array<T, Columns::capacity> {};
  using Column = typename Columns::Column;

  const JacobiSvd<Columns>& svd_;
  const int n_;
  R cutoff_;

  template <class InRows, class In, class OutRows, class Out, class B, class Write>
  MANYMAT_FN void product(const InRows& in_rows, In in, const OutRows& out_rows, Out out, B b,
                          Write write) const {
    const Team team;
    auto& weights = team.template spread_scratch<Weights>();
    team.sync();
    svd_.columns.each([&](int j, auto& x) {
      const auto rows = in_rows.only_if(j < n_);
      const T sum = rows.template sum<T>(0, [&](T total, int r) {
        return rows.exists(r) ? plus_product(total, conjugate((x.*in)[r]), b(rows.number(r)))
                              : total;
      });
      if (j < n_ && team.lane() == 0)
        weights[j] =
            select(svd_.value(j) > cutoff_, sum * platform::reciprocal(svd_.value(j)), T{});
    });
    team.sync();
    svd_.columns.combine(out_rows, out, weights.items, write);
  }
};

// Each short row of the result is a column of its adjoint.
template <class Svd, class T, class A, class Out, class Info>
MANYMAT_FN void write_pseudo_inverse(const Svd& svd, T rcond, const A& a, const Out& out,
                                     const Info& info) {
  const PseudoInverse inverse(svd, rcond);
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
  const PseudoInverse inverse(svd, rcond);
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

    R squares{};
    for (int i = team.rank(); i < a.rows; i += Team::size) {
      T residual = b(i, k);
      for (int j = 0; j < a.columns; j++)
        residual = minus_product(residual, T(a(i, j)), T(x(j, k)));
      squares = plus_square(squares, residual);
    }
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
      team, a, [&](const auto& svd) { detail::write_pseudo_inverse(svd, rcond, a, out, info); });
}
template <class Team, class T, class A, class Out, class Info>
MANYMAT_FN void pinv_large(const Team& team, T rcond, const A& a, const Out& out, const Info& info,
                           const View<T>& wt, const View<T>& vt) {
  decompose_in_memory<true>(team, a, wt, vt, [&](const auto& svd) {
    detail::write_pseudo_inverse(svd, rcond, a, out, info);
  });
}

// `residuals` gets the squared norm of each column of B - A X.
template <int M, int N, class Team, class T, class A, class... Others>
MANYMAT_FN void lstsq_padded(const Team& team, T rcond, const A& a, const Others&... others) {
  decompose_in_registers<M, N, true>(
      team, a, [&](const auto& svd) { detail::write_solutions(svd, rcond, a, others...); });
}
template <class Team, class T, class A, class B, class X, class Residuals, class Rank, class S,
          class Info>
MANYMAT_FN void lstsq_large(const Team& team, T rcond, const A& a, const B& b, const X& x,
                            const Residuals& residuals, const Rank& rank, const S& s,
                            const Info& info, const View<T>& wt, const View<T>& vt) {
  decompose_in_memory<true>(team, a, wt, vt, [&](const auto& svd) {
    detail::write_solutions(svd, rcond, a, b, x, residuals, rank, s, info);
  });
}

}  // namespace manymat
