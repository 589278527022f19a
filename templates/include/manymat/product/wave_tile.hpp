// The sums of a tile of C = A B that 32 threads hold, laid out as NVIDIA's matrix cores want them:
// a thread has every eighth row, and a pair out of every eight columns.
#pragma once

#include <manymat/core/view.hpp>

namespace manymat {

template <class T>
class WaveTile {
  static constexpr int height = 32 / sizeof(T), width = 8;  // a thread's, in 64 registers

 public:
  static constexpr int rows = 8 * height, columns = 32;

  // A factor in shared memory. Entry (i, k) is i ALONG + k DEEP from the first.
  template <int ALONG, int DEEP>
  struct Factor {
    const T* first;
    bool conjugated;

    MANYMAT_FN Factor from(int i, int k) const {
      return {first + i * ALONG + k * DEEP, conjugated};
    }
    MANYMAT_FN T operator()(int i, int k) const {
      return conjugate_if(conjugated, *from(i, k).first);
    }
  };

  // Adds DEPTH terms a(i, k) b(j, k), which is a multiple of 4.
  template <int DEPTH, class A, class B>
  MANYMAT_FN void add(A a, B b) {
    constexpr bool has_cores = platform::has_matrix_cores && sizeof(Real<T>) == 8;
    a = a.from(row(), has_cores ? lane_ % 4 : 0);
    b = has_cores ? b.from(lane_ / 4, lane_ % 4) : b.from(column(), 0);
    MANYMAT_ROLLED
    for (unsigned run = 0; run < DEPTH / 4; run++) {
      if constexpr (has_cores) {
        Array<T, height> left;
        unrolled<height>([&](int r) { left[r] = a(8 * r, 4 * run); });
        unrolled<width / 2>([&](int pair) {
          const T right = b(8 * pair, 4 * run);
          unrolled<height / 2>([&](int r) {
            add_by_cores(&sums_[2 * r][2 * pair], &sums_[2 * r + 1][2 * pair], &left[2 * r], right);
          });
        });
      } else {
        unrolled<4>([&](int k) {
          Array<T, width> right;
          unrolled<width>([&](int c) { right[c] = b(c / 2 * 8 + c % 2, 4 * run + k); });
          unrolled<height>([&](int r) {
            const T left = a(8 * r, 4 * run + k);
            unrolled<width>(
                [&](int c) { sums_[r][c] = plus_product(sums_[r][c], left, right[c]); });
          });
        });
      }
    }
  }

  // The part of the tile's c that begins with this thread's first entry.
  MANYMAT_FN View<T> own_corner(const View<T>& c) const {
    return c.block(row(), column(), c.rows - row(), c.columns - column());
  }
  // body(i, j, x, y) for the sums at (i, j) and (i, j + 1) of that part.
  template <class Body>
  MANYMAT_FN void each_pair(Body body) {
    unrolled<height * width / 2>([&](int nth) {
      const int r = nth / (width / 2), c = nth % (width / 2) * 2;
      body(8 * r, 4 * c, sums_[r][c], sums_[r][c + 1]);
    });
  }

 private:
  const unsigned lane_ = platform::thread_index() % 32;
  Array<Array<T, width>, height> sums_ = {};

  MANYMAT_FN int row() const { return lane_ / 4; }
  MANYMAT_FN int column() const { return lane_ % 4 * 2; }

  static MANYMAT_FN void add_by_cores(T* upper, T* lower, const T* a, T b) {
    using platform::add_16x8x4;
    if constexpr (Traits<T>::is_complex) {
      add_16x8x4(upper[0].re, upper[1].re, lower[0].re, lower[1].re, a[0].re, a[1].re, b.re);
      add_16x8x4(upper[0].im, upper[1].im, lower[0].im, lower[1].im, a[0].re, a[1].re, b.im);
      add_16x8x4(upper[0].re, upper[1].re, lower[0].re, lower[1].re, a[0].im, a[1].im, -b.im);
      add_16x8x4(upper[0].im, upper[1].im, lower[0].im, lower[1].im, a[0].im, a[1].im, b.re);
    } else {
      add_16x8x4(upper[0], upper[1], lower[0], lower[1], a[0], a[1], b);
    }
  }
};

}  // namespace manymat
