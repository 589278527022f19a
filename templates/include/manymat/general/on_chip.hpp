// Brings a block of a large matrix on chip.
#pragma once

#include <manymat/core/masked.hpp>
#include <manymat/core/team.hpp>

namespace manymat {

// Copies the first HEIGHT x WIDTH entries of `a`, zeros and ones included, to shared memory, where
// entry (i, j) is to[i * DOWN + j * ACROSS]. The copy starts at once, and is there after finish()
// and a barrier.
template <int HEIGHT, int WIDTH, int DOWN, int ACROSS, class T>
class BlockCopy {
 public:
  // Neighbouring threads take neighbouring entries of a line, which is a column or a row as suits
  // a's memory. Each thread keeps its place in the line, and visits every so many lines.
  template <class Team>
  MANYMAT_FN BlockCopy(const Team& team, const Source<T>& a, T* to) {
    if constexpr (Team::size == 1) {
      for (int j = 0; j < WIDTH; j++)
        for (int i = 0; i < HEIGHT; i++) to[i * DOWN + j * ACROSS] = a(i, j);
    } else {
      constexpr int size = Team::size, count = HEIGHT * WIDTH / size, run = min_of(count, 8);
      static_assert(size % HEIGHT == 0 && size % WIDTH == 0 && count % run == 0);
      const bool down = walks_down(a.stored);
      const int rank = team.rank(), rows = a.stored.rows, columns = a.stored.columns;
      const int i = down ? rank % HEIGHT : rank / WIDTH, j = down ? rank / HEIGHT : rank % WIDTH;
      const int line = down ? j : i, step = down ? size / HEIGHT : size / WIDTH;

      // The lines, counted from its first, in which this thread's entry is stored.
      const int first = down ? 0 : max_of(0, j - a.last - i);
      const int end = down ? (i < rows ? min_of(columns - j, a.last + 1 + i - j) : 0)
                           : (j < columns ? rows - i : 0);
      const unsigned stored = max_of(0, end - first);

      const T* from = a.stored.data + i * a.stored.row_stride + j * a.stored.column_stride;
      const int64 from_step = step * (down ? a.stored.column_stride : a.stored.row_stride);
      own_ = to + i * DOWN + j * ACROSS;
      own_step_ = step * (down ? ACROSS : DOWN);
      MANYMAT_ROLLED
      for (int done = 0; done < count; done += run) {
        MANYMAT_UNROLL
        for (int nth = done; nth < done + run; nth++, from += from_step)
          platform::start_copy_or_zero<sizeof(T)>(own_ + nth * own_step_, from,
                                                  unsigned(nth * step - first) < stored);
      }

      const int one = down ? a.last + 1 + i - j : j - a.last - 1 - i;
      if (a.unit && one >= 0 && one % step == 0 && line + one < (down ? WIDTH : HEIGHT))
        one_ = own_ + one * (down ? ACROSS : DOWN);
      to_conjugate_ = Traits<T>::is_complex && a.conjugated ? count : 0;
    }
  }

  MANYMAT_FN void finish() const {
    platform::finish_copies();
    MANYMAT_ROLLED
    for (int nth = 0; nth < to_conjugate_; nth++)
      own_[nth * own_step_] = conjugate(own_[nth * own_step_]);
    if (one_) *one_ = constant<T>(1);
  }

 private:
  T *own_ = nullptr, *one_ = nullptr;
  int own_step_ = 0, to_conjugate_ = 0;
};

// A square block in shared memory. Columns are an odd distance apart, which spreads both rows and
// columns over the banks. With a GAP of 3, every diagonal entry starts a 16-byte vector.
template <class T, int ORDER, int GAP = 1>
struct alignas(16) Square {
  static constexpr int stride = ORDER + GAP;
  T cells[ORDER * (stride + 1)];

  MANYMAT_FN const T& inside(int i, int j) const { return cells[i + j * stride]; }
  MANYMAT_FN Divisor<T> divisor(int k) const { return Divisor<T>(inside(k, k)); }

  template <class Team>
  MANYMAT_FN void load(const Team& team, const Source<T>& a) {
    team.sync();
    BlockCopy<ORDER, ORDER, 1, stride, T>(team, a, cells).finish();
    team.sync();
  }
};

}  // namespace manymat
