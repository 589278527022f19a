// What the NumPy-like functions add to LAPACK's elimination of a square matrix A:
//   - Rows so far apart in scale that a multiplier could leave the range are balanced first.
//   - A pivot that is only rounding error counts as zero.
// Both are rare. An ordinary matrix pays for an estimate of its size, and a look at its pivots.
#pragma once

#include <manymat/core/diagnosis.hpp>
#include <manymat/core/divisor.hpp>

namespace manymat {

// The leading bits of a number are its logarithm, to a tenth of an octave. With those, a product
// of any entries is a sum of ints, which cannot overflow.
template <class T>
struct LogSize {
  static constexpr int octave = 256, one = Traits<T>::bias * octave, infinity = 2 * one + octave;
  static constexpr int epsilon = -Traits<T>::fraction_bits * octave;
  static constexpr int zero = -16 * infinity;  // and so is any product with it

  // 0 and subnormals count as the least normal number.
  static MANYMAT_FN Index<T> at_most(T x) {
    return Index<T>(magnitude_bits(x) >> (Traits<T>::fraction_bits - 8));
  }
  static MANYMAT_FN Index<T> of(T x) { return select(is_zero(x), index<T>(zero), at_most(x)); }
};

template <class Team, class Matrix>
class Guard {
 public:
  using T = typename Matrix::Value;
  using Size = Index<T>;
  using Log = LogSize<T>;

  // No less than the size of A's largest entry. Every thread must have the same.
  Size bound;

  // For rows of these sizes: the greater, or one that makes balance() look closer.
  static MANYMAT_FN Size bound_for(Size least, Size most) {
    return select(least < Log::one - ordinary, index<T>(Log::infinity), most);
  }

  MANYMAT_FN Guard(const Matrix& a, Size known) : bound(known), a_(a) {}

  // From a few entries of each row, and a margin.
  MANYMAT_FN explicit Guard(const Matrix& a) : bound(0), a_(a) {
    const int n = order();
    const auto sample = [&](int i) {
      Real<T> sum = absolute_sum(a(i, i)) + absolute_sum(a(i, max_of(i - 1, 0)));
      if (__builtin_expect(sum == 0, false)) {
        MANYMAT_ROLLED
        for (int j = 0; j < n; j++) sum += absolute_sum(a(i, j));
      }
      const Size size = LogSize<Real<T>>::at_most(sum);
      bound = larger(bound, bound_for(size, size));
    };
    if constexpr (is_fixed) {
      MANYMAT_UNROLL
      for (int first = 0; first < Matrix::fixed_rows; first += Team::size)
        sample(min_of(first + team_.rank(), n - 1));
    } else {
      MANYMAT_ROLLED
      for (int i = team_.rank(); i < n; i += Team::size) sample(i);
    }
    bound = smaller(team_.largest_of_all(bound) + 8 * Log::octave, Log::infinity);
  }

  // ---- Balancing. The caller multiplies row i by scale(i), and allows for that in its result.

  // Decides, and returns whether any matrix of the wave or pack needs it.
  MANYMAT_FN bool balance() {
    if (__builtin_expect(!team_.in_wave(bound > Log::one + ordinary), true)) return false;
    const Peaks peaks = row_peaks();
    const Mask<T> needs = (peaks.most - peaks.least > far_apart) & (peaks.most < Log::infinity);
    bound = select(needs, index<T>(balanced), smaller(bound, peaks.most));
    return team_.in_wave(needs);
  }
  MANYMAT_FN Mask<T> is_balanced() const { return bound == balanced; }

  MANYMAT_FN Real<T> scale(Index<T> i) const {
    if (__builtin_expect(!any(is_balanced()), true)) return constant<Real<T>>(1);
    return power_of_two<T>(exponent(Row(a_, i)));
  }
  // Of the product of all the scales. The whole team calls this.
  MANYMAT_FN Bits<T> total_exponent() const {
    if (__builtin_expect(!team_.in_wave(is_balanced()), true)) return Bits<T>{};
    Size sum{};
    MANYMAT_ROLLED
    for (int i = team_.rank(); i < order(); i += Team::size) sum += exponent(Row(a_, index<T>(i)));
    return team_.sum_of_all(sum);
  }

  // ---- Negligible pivots

  // A pivot is negligible if it is within rounding of A's largest entry, which proves a condition
  // of over 0.1 / epsilon; and also of terms(k), the largest that was summed to make it, which
  // proves that scaling is not the cause. diagonal(k) is the pivot. A must still be there.
  template <class Diagonal, class Terms>
  MANYMAT_FN Diagnosis<T> diagnosis(Diagonal diagonal, Terms terms) const {
    if (__builtin_expect(!team_.in_wave(has_suspect(diagonal)), true)) return {Size{}, Bits<T>{}};
    const int n = order();
    Diagnosis<T> found = diagnose<T, is_fixed>(team_, n, diagonal);
    const Size peak = select(is_balanced(), index<T>(Log::one), smaller(bound, row_peaks().most));
    Index<T> from_end = select(found.failed(), n + 1 - found.info, index<T>(0));
    MANYMAT_ROLLED
    for (int k = team_.rank(); k < n; k += Team::size) {
      const Size pivot = LogSize<Real<T>>::of(absolute_sum(pick(diagonal, k)));
      const Mask<T> is_small = (pivot <= peak + noise_of_peak) & (from_end < n - k) &
                               (found.peak < Traits<T>::exponent_mask);
      if (any(is_small))
        from_end =
            select(is_small & (pivot <= terms(k) + noise_of_terms), index<T>(n - k), from_end);
    }
    from_end = team_.largest_of_all(from_end);
    found.info = select(from_end == 0, from_end, n + 1 - from_end);
    return found;
  }

  // The same where there are no factors to read. origin(k) is the row of A that gave pivot k.
  //
  // With the rows in that order, pivot k is a_kk plus terms a_km a_mk / a_mm, a_km a_mj a_jk /
  // (a_mm a_jj) and so on, one for each cycle through k. The shortest cycles tell their size.
  template <class Diagonal, class Origin>
  MANYMAT_FN Diagnosis<T> diagnosis_by_cycles(Diagonal diagonal, Origin origin) const {
    const auto divisor = [&](const Row& row, int m) {
      return larger(row[m], Log::at_most(pick(diagonal, m)));
    };
    return diagnosis(diagonal, [&](int k) {
      const Row last = row(origin(k));
      Size most = last[k];
      MANYMAT_ROLLED
      for (int is_long = 0; is_long < 2; is_long++) {
        const Mask<T> needs = (most < Log::zero / 2) | (index<T>(is_long) == 0);
        MANYMAT_ROLLED
        for (int m = 0; m < k; m++) {
          if (!any(needs & (last[m] > Log::zero / 2))) continue;
          const Row first = row(origin(m));
          MANYMAT_ROLLED
          for (int j = is_long ? 0 : m; j < (is_long ? k : m + 1); j++) {
            const Row second = row(origin(j));
            const Size detour = j == m ? Size{} : first[j] - divisor(second, j);
            const Size term = last[m] - divisor(first, m) + detour + second[k];
            most = select(needs, larger(most, term), most);
          }
        }
      }
      return most;
    });
  }

 private:
  static constexpr bool is_fixed = Matrix::fixed_rows != DYNAMIC;
  // A lone GPU thread's pivots are in its registers, which only constants can index.
  static constexpr bool is_unrolled = platform::is_gpu && Team::size == 1 && is_fixed;

  // Rows within `ordinary` of 1 are never far_apart, with a margin.
  static constexpr int ordinary = Log::one * 5 / 16, far_apart = 2 * ordinary + 9 * Log::octave;
  static constexpr int balanced = 2 * Log::infinity;
  // 6 and 8 epsilon. In single precision 2, since there a regular matrix comes that close by
  // chance.
  static constexpr bool is_double = Traits<T>::fraction_bits > 23;
  static constexpr int noise_of_peak = Log::epsilon + (is_double ? 5 : 2) * Log::octave / 2;
  static constexpr int noise_of_terms = Log::epsilon + (is_double ? 3 : 1) * Log::octave;

  const Team team_{};
  const Matrix a_;

  MANYMAT_FN int order() const { return is_fixed ? Matrix::fixed_rows : a_.rows; }

  template <class Diagonal>
  static MANYMAT_FN T pick(Diagonal diagonal, int k) {
    if constexpr (is_unrolled)
      return select_among<Matrix::fixed_rows>(k, diagonal);
    else
      return diagonal(k);
  }

 public:
  // The sizes of the entries in one row of A.
  class Row {
   public:
    Size shift{};

    MANYMAT_FN Row(const Matrix& a, Index<T> i) : a_(a), i_(i) {}
    MANYMAT_FN Size operator[](int j) const { return Log::of(a_.gather(i_, j)) + shift; }
    MANYMAT_FN Size peak() const {
      Size most = index<T>(Log::zero);
      MANYMAT_ROLLED
      for (int j = 0; j < a_.columns; j++) most = larger(most, (*this)[j]);
      return most;
    }

   private:
    const Matrix& a_;
    const Index<T> i_;
  };

  // Row i as it was eliminated.
  MANYMAT_FN Row row(Index<T> i) const {
    Row found(a_, i);
    if (any(is_balanced())) found.shift = exponent(found) * Log::octave;
    return found;
  }

 private:
  // That brings a row's largest entry to about 1.
  MANYMAT_FN Size exponent(const Row& row) const {
    const Size limit = index<T>(Traits<T>::bias - 1);
    const Size wanted = limit - larger(row.peak(), Size{}) / Log::octave;
    return select(is_balanced(), larger(wanted, -limit), Size{});
  }

  // Of the rows that are not zero.
  struct Peaks {
    Size least, most;
  };
  MANYMAT_FN Peaks row_peaks() const {
    Size most{}, room{};
    MANYMAT_ROLLED
    for (int i = team_.rank(); i < order(); i += Team::size) {
      const Size peak = Row(a_, index<T>(i)).peak();
      most = larger(most, peak);
      room = select(peak < 0, room, larger(room, Log::infinity - peak));
    }
    return {Log::infinity - team_.largest_of_all(room), team_.largest_of_all(most)};
  }

  // Whether this lane sees a pivot that may be negligible, or is not finite. Each group looks.
  template <class Diagonal>
  MANYMAT_FN Mask<T> has_suspect(Diagonal diagonal) const {
    const Size least = larger(bound + noise_of_peak, Size{});
    Mask<T> found{};
    const auto look = [&](int turn) {
      const Size size =
          Log::at_most(diagonal(min_of(turn * Team::lanes + team_.lane(), order() - 1)));
      found = found | (size <= least) | (size >= Log::infinity);
    };
    if constexpr (is_fixed) {
      MANYMAT_UNROLL
      for (int turn = 0; turn < ceil_div(Matrix::fixed_rows, Team::lanes); turn++) look(turn);
    } else {
      MANYMAT_UNROLL_BY_4
      for (int turn = 0; turn < ceil_div(order(), Team::lanes); turn++) look(turn);
    }
    return found;
  }
};

// Makes the first negligible pivot a zero in the stored factors, for whoever solves with them.
template <class Team, class Lu, class T>
MANYMAT_FN void zero_failed_pivot(const Team& team, const Lu& lu, const Diagnosis<T>& diagnosis) {
  if (__builtin_expect(!team.in_wave(diagnosis.failed()), true)) return;
  team.sync();
  const int steps = min_of(lu.rows, lu.columns);
  for (int first = 0; first < steps; first += Team::size)
    if (const int k = first + team.rank(); k < steps)
      store_unless(diagnosis.info != k + 1, lu(k, k), T{});
}

}  // namespace manymat
