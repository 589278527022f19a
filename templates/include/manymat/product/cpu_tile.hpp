// One tile of C = alpha A B + beta C, in a CPU's vector registers.
#pragma once

#include <manymat/core/long_sum.hpp>
#include <manymat/core/masked.hpp>

namespace manymat {

template <int TILE, class T>
class CpuTile {
 public:
  MANYMAT_FN void clear(int rows, int columns) {
    rows_ = rows;
    columns_ = columns;
    for (int i = 0; i < ceil_div(rows, height) * height; i++)
      for (int j = 0; j < TILE; j++) sums_[i][j] = T{};
  }

  template <bool IS_LONG>
  MANYMAT_FN void add(const Source<T>& a, const Source<T>& b) {
    if constexpr (IS_LONG) each_total([](T& total, T&) { total = T{}; });
    for (int first = 0; first < a.stored.columns; first += depth) {
      const int count = min_of(depth, a.stored.columns - first);
      pack(a.block(0, first, rows_, count), left_[0], depth, ceil_div(rows_, height) * height,
           count);
      pack(b.block(first, 0, count, columns_), right_[0], TILE, count,
           ceil_div(columns_, width) * width);
      for (int i = 0; i < rows_; i += height)
        for (int j = 0; j < columns_; j += width) add_part(i, j, count);
      if (IS_LONG && first / depth % 16 == 15)
        each_total([](T& total, T& sum) { carry(total, sum); });
    }
    if constexpr (IS_LONG) each_total([](T& total, T& sum) { sum = total + sum; });
  }

  MANYMAT_FN T sum(int i, int j) const { return sums_[i][j]; }

 private:
  // Eight vectors of sums. A complex A's two parts each multiply B for themselves.
  using Vector = typename platform::Simd<Real<T>>::Type;
  static constexpr int parts = sizeof(T) / sizeof(Real<T>), height = 4 / parts, vectors = 2;
  static constexpr int width = vectors * sizeof(Vector) / sizeof(T), depth = 32;

  int rows_, columns_;
  alignas(sizeof(Vector)) T right_[depth][TILE];
  T left_[TILE][depth], sums_[TILE][TILE], totals_[TILE][TILE];

  template <class Body>
  MANYMAT_FN void each_total(Body body) {
    for (int i = 0; i < rows_; i++)
      for (int j = 0; j < columns_; j++) body(totals_[i][j], sums_[i][j]);
  }

  // Into rows that are `stride` apart, with zeros out to this many rows and columns.
  static MANYMAT_FN void pack(const Source<T>& a, T* to, int stride, int rows, int columns) {
    for (int i = 0; i < rows; i++, to += stride) {
      const int stored =
          i < a.stored.rows ? max_of(0, min_of(a.stored.columns, i + a.last + 1)) : 0;
      for (int j = 0; j < stored; j++) to[j] = a.inside(i, j);
      for (int j = stored; j < columns; j++) to[j] = a(i, j);
    }
  }

  MANYMAT_FN void add_part(int top, int first, int count) {
    Vector sums[height][parts][vectors] = {};
    for (int k = 0; k < count; k++) {
      for (int r = 0; r < height; r++) {
        const auto x = bit_cast<Array<Real<T>, parts>>(left_[top + r][k]);
        for (int v = 0; v < vectors; v++) {
          const auto y = bit_cast<Vector>(*reinterpret_cast<const Bytes<sizeof(Vector)>*>(
              &right_[k][first + v * width / vectors]));
          for (int p = 0; p < parts; p++) sums[r][p][v] += x[p] * y;
        }
      }
    }
    for (int r = 0; r < height; r++) {
      const auto by_part = bit_cast<Array<Array<T, width>, parts>>(sums[r]);
      for (int s = 0; s < width; s++) {
        T& sum = sums_[top + r][first + s];
        sum = sum + by_part[0][s];
        if constexpr (parts == 2) sum = sum + T{-by_part[1][s].im, by_part[1][s].re};
      }
    }
  }
};

}  // namespace manymat
