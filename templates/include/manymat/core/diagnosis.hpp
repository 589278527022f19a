// What the diagonal of U and the pivots say about a factorization.
#pragma once

#include <manymat/core/team.hpp>

namespace manymat {

// Elimination carries any NaN or infinity in a matrix to some pivot, so the pivots tell all.
template <class T>
struct Diagnosis {
  Index<T> info;  // LAPACK's: 0, the first zero pivot from 1, or minus a bad argument's position
  Bits<T> peak;   // magnitude_bits of the largest pivot

  MANYMAT_FN Mask<T> failed() const { return info != 0; }
  MANYMAT_FN Mask<T> unusable() const { return failed() | (peak >= Traits<T>::exponent_mask); }

  // `info` for the functions that raise on singular matrices, which NaN must not make them do.
  MANYMAT_FN Index<T> info_unless_nan() const {
    return select((peak > Traits<T>::exponent_mask) & (info > 0), index<T>(0), info);
  }
};

// diagonal(k) is U's entry (k, k). All threads get the result.
template <class T, class Team, class Diagonal>
MANYMAT_FN Diagnosis<T> diagnose(const Team& team, int n, Diagonal diagonal) {
  Index<T> first_zero = index<T>(n);
  Bits<T> peak{};
  MANYMAT_UNROLL
  for (int turn = ceil_div(n, Team::lanes) - 1; turn >= 0; turn--) {
    const int k = min_of(turn * Team::lanes + team.lane(), n - 1);
    const T pivot = diagonal(k);
    first_zero = select(is_zero(pivot), index<T>(k), first_zero);
    peak = larger(peak, magnitude_bits(pivot));
  }
  first_zero = team.smallest(first_zero);
  return {select(first_zero < n, first_zero + 1, index<T>(0)), team.largest(peak)};
}

// The row exchanges of a factorization, stored as row numbers that count from BASE.
template <int BASE, class Vector>
struct Pivots {
  static constexpr bool exist = true;
  Vector stored;

  MANYMAT_FN auto operator[](int k) const { return typename Vector::Value(stored[k]) - BASE; }
  template <class Row>
  MANYMAT_FN void set(int k, Row row) const {
    stored[k] = row + BASE;
  }
};
template <int BASE, class Vector>
MANYMAT_FN Pivots<BASE, Vector> pivots_from(const Vector& stored) {
  return {stored};
}

// In their place, for a factorization without pivoting.
struct NoPivots {
  static constexpr bool exist = false;
  MANYMAT_FN int operator[](int k) const { return k; }
  template <class Row>
  MANYMAT_FN void set(int, Row) const {}
};

// For factors that a caller supplies. Pivots are the second argument of every such routine.
template <class Team, class Matrix, class Exchanges>
MANYMAT_FN auto diagnose_stored(const Team& team, const Matrix& lu, const Exchanges& pivots) {
  using T = typename Matrix::Value;
  const int n = lu.rows;
  auto diagnosis = diagnose<T>(team, n, [&](int k) -> T { return lu(k, k); });
  if constexpr (Exchanges::exist) {
    Index<T> strays = index<T>(0);
    for (int k = team.lane(); k < n; k += Team::lanes)
      strays = select((pivots[k] < 0) | (pivots[k] >= n), index<T>(1), strays);
    diagnosis.info = select(team.largest(strays) != 0, index<T>(-2), diagnosis.info);
  }
  return diagnosis;
}

}  // namespace manymat
