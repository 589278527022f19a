// What the diagonal of U and the pivots say about a factorization.
#pragma once

#include <manymat/core/team.hpp>
#include <manymat/core/view.hpp>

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

// diagonal(k) is U's entry (k, k). All threads get the result. Each group reads a diagonal of fixed
// length for itself; one of any length, the groups share out.
template <class T, bool IS_FIXED = true, class Team, class Diagonal>
MANYMAT_FN Diagnosis<T> diagnose(const Team& team, int n, Diagonal diagonal) {
  Index<T> first_zero = index<T>(n);
  Bits<T> peak{};
  const auto look = [&](int place) {
    const int k = min_of(place, n - 1);
    const T pivot = diagonal(k);
    first_zero = select(is_zero(pivot), index<T>(k), first_zero);
    peak = larger(peak, magnitude_bits(pivot));
  };
  if constexpr (IS_FIXED) {
    MANYMAT_UNROLL
    for (int turn = ceil_div(n, Team::lanes) - 1; turn >= 0; turn--)
      look(turn * Team::lanes + team.lane());
  } else {
    MANYMAT_ROLLED
    for (int turn = ceil_div(n, Team::size) - 1; turn >= 0; turn--)
      look(turn * Team::size + team.rank());
    first_zero = team.across_groups(first_zero, [](int a, int b) { return smaller(a, b); });
    peak = team.across_groups(peak, [](Bits<T> a, Bits<T> b) { return larger(a, b); });
  }
  first_zero = team.smallest(first_zero);
  return {select(first_zero < n, first_zero + 1, index<T>(0)), team.largest(peak)};
}

// The row exchanges of a factorization, stored as row numbers that count from `base`.
template <class Vector>
struct Pivots {
  static constexpr bool exist = true;
  Vector stored;
  int base;

  // A caller's pivot may be any int. One that is out of range stays so, without an overflow.
  MANYMAT_FN auto operator[](int k) const {
    using Row = typename Vector::Value;
    if constexpr (sizeof(Row) == sizeof(int))
      return int(unsigned(stored[k]) - base);
    else
      return larger(Row(stored[k]), Row{} - 1) - base;
  }
  template <class Row>
  MANYMAT_FN void set(int k, Row row) const {
    stored[k] = row + base;
  }
  // Those of the part of the matrix that starts at row k.
  MANYMAT_FN auto from(int k) const {
    const auto rest = stored.block(k, 0, stored.rows - k, 1);
    return Pivots<Mutable<decltype(rest)>>{rest, base + k};
  }
};
template <int BASE, class Vector>
MANYMAT_FN Pivots<Vector> pivots_from(const Vector& stored) {
  return {stored, BASE};
}

// In their place, for a factorization without pivoting.
struct NoPivots {
  static constexpr bool exist = false;
  MANYMAT_FN int operator[](int k) const { return k; }
  template <class Row>
  MANYMAT_FN void set(int, Row) const {}
  MANYMAT_FN NoPivots from(int) const { return {}; }
};

template <class Team, class Matrix>
MANYMAT_FN auto diagnose_diagonal(const Team& team, const Matrix& a) {
  using T = typename Matrix::Value;
  // A view of registers may show its size too late for the loop to be unrolled.
  constexpr int order = min_of(Matrix::fixed_rows, Matrix::fixed_columns);
  return diagnose<T, Matrix::fixed_rows != DYNAMIC>(
      team, order == DYNAMIC ? min_of(a.rows, a.columns) : order,
      [&](int k) -> T { return a(k, k); });
}

// For factors that a caller supplies. Pivots are the second argument of every such routine.
template <class Team, class Matrix, class Exchanges>
MANYMAT_FN auto diagnose_stored(const Team& team, const Matrix& lu, const Exchanges& pivots) {
  using T = typename Matrix::Value;
  const int n = lu.rows;
  auto diagnosis = diagnose_diagonal(team, lu);
  if constexpr (Exchanges::exist) {
    Index<T> strays = index<T>(0);
    for (int k = team.lane(); k < n; k += Team::lanes)
      strays = select((pivots[k] < 0) | (pivots[k] >= n), index<T>(1), strays);
    diagnosis.info = select(team.largest(strays) != 0, index<T>(-2), diagnosis.info);
  }
  return diagnosis;
}

}  // namespace manymat
