// A few columns of a larger matrix, packed for one CPU thread so that each row is a few vectors.
// Left-looking algorithms work on it, and read the finished columns where they lie.
#pragma once

#include <manymat/core/masked.hpp>
#include <manymat/core/team.hpp>

namespace manymat {

// Up to this many, a slab stays in the cache.
constexpr int most_cpu_slab_rows = 512;

template <class T>
class CpuSlab {
  using Vector = typename platform::Simd<Real<T>>::Type;
  static constexpr bool is_complex = Traits<T>::is_complex;
  using Part = Conditional<is_complex, Complex<Vector>, Vector>;
  // With their operands, the sums for so many rows fill 16 vector registers.
  static constexpr int together = 4, parts = is_complex ? 1 : 3;
  static constexpr int per_part = sizeof(Part) / sizeof(T);

 public:
  static constexpr int width = parts * per_part;

  struct Row : Array<Part, parts> {
    T get(int j) const {
      const auto* reals = reinterpret_cast<const Real<T>*>(this->items);
      if constexpr (is_complex)
        return {reals[j], reals[per_part + j]};
      else
        return reals[j];
    }
    void set(int j, T x) {
      auto* reals = reinterpret_cast<Real<T>*>(this->items);
      reals[j] = real_part(x);
      if constexpr (is_complex) reals[per_part + j] = x.im;
    }
    // this -= factor other.
    void subtract(T factor, const Row& other) {
      Part each;
      if constexpr (is_complex)
        each = {factor.re - Vector{}, factor.im - Vector{}};
      else
        each = factor - Vector{};
      for (int p = 0; p < parts; p++) (*this)[p] = minus_product((*this)[p], each, other[p]);
    }
    void divide(T d) {
      if constexpr (is_complex) {
        const Divisor<T> divisor(d);
        for (int j = 0; j < width; j++) set(j, get(j) / divisor);
      } else {
        for (Part& part : this->items) part /= d;
      }
    }
  };

  Row& operator[](int i) { return rows_[i]; }

  // Rows from `top` to before `end` take read(i, j) in so many columns, and zeros in the rest.
  template <class Read>
  void load(int top, int end, int columns, Read read) {
    for (int i = top; i < end; i++) {
      if (columns == width)
        for (int j = 0; j < width; j++) rows_[i].set(j, read(i, j));
      else
        for (int j = 0; j < width; j++) rows_[i].set(j, j < columns ? read(i, j) : T{});
    }
  }

  // Those rows i lose the sum of t(i, k) times row k, for k from `first` to before `stop`.
  template <class Factors>
  void subtract(int top, int end, const Factors& t, int first, int stop) {
    for (; top < end; top += together) {
      Row sums[together];
      const T* factors[together];
      for (int r = 0; r < together; r++) {
        sums[r] = rows_[min_of(top + r, end - 1)];
        factors[r] = &t(min_of(top + r, end - 1), 0);
      }
      for (int k = first; k < stop; k++)
        for (int r = 0; r < together; r++)
          sums[r].subtract(factors[r][k * t.column_stride], rows_[k]);
      for (int r = 0; r < together; r++) rows_[min_of(top + r, end - 1)] = sums[r];
    }
  }

  // Forward substitution with the lower triangle of t, in the rows from `first` to before `end`.
  template <class Factors>
  void substitute(int first, int end, const Factors& t, bool is_unit) {
    for (int top = first; top < end; top += together) {
      const int next = min_of(top + together, end);
      subtract(top, next, t, first, top);
      for (int i = top; i < next; i++) {
        for (int k = top; k < i; k++) rows_[i].subtract(t(i, k), rows_[k]);
        if (!is_unit) rows_[i].divide(t(i, i));
      }
    }
  }

 private:
  Row rows_[most_cpu_slab_rows];
};

}  // namespace manymat
