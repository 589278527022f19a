// Brings a block of a large matrix on chip.
#pragma once

#include <manymat/core/masked.hpp>
#include <manymat/core/team.hpp>

namespace manymat {

// Copies the first HEIGHT x WIDTH entries of `a`, zeros and ones included, to shared memory, where
// entry (i, j) is to[i * DOWN + j * ACROSS]. The copy starts at once, and is there after finish()
// and a barrier. Without `pads`, what lies outside `a` may stay as it was.
// IS_GLOBAL leaves out the code for an `a` that is on chip, which would take a caller's registers.
template <int HEIGHT, int WIDTH, int DOWN, int ACROSS, class T, bool IS_GLOBAL = false>
class BlockCopy {
 public:
  template <class Team>
  MANYMAT_FN BlockCopy(const Team& team, const Source<T>& a, T* to, bool pads = true) {
    if constexpr (Team::size == 1)
      copy_alone(a, to);
    else if (!IS_GLOBAL && !platform::can_start_copy(a.stored.data))
      copy_on_chip(team, a, to);
    else if (walks_down(a.stored))
      start<HEIGHT, WIDTH, DOWN, ACROSS, true>(team, a, a.stored, to, pads);
    else
      start<WIDTH, HEIGHT, ACROSS, DOWN, false>(team, a, a.stored.transposed(), to, pads);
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

  static MANYMAT_FN void copy_alone(const Source<T>& a, T* to) {
    for (int j = 0; j < WIDTH; j++)
      for (int i = 0; i < HEIGHT; i++) to[i * DOWN + j * ACROSS] = a(i, j);
  }

  template <class Team>
  static MANYMAT_FN void copy_on_chip(const Team& team, const Source<T>& a, T* to) {
    MANYMAT_ROLLED
    for (unsigned e = team.rank(); e < HEIGHT * WIDTH; e += Team::size)
      to[e % HEIGHT * DOWN + e / HEIGHT * ACROSS] = a(e % HEIGHT, e / HEIGHT);
  }

  // The columns of `lines` are those of a, or its rows, as suits its memory. Neighbouring threads
  // take neighbouring entries of a line, and each keeps its place in every so many lines.
  template <int LENGTH, int LINES, int ALONG, int BETWEEN, bool ARE_COLUMNS, class Team>
  MANYMAT_FN void start(const Team& team, const Source<T>& a, const View<const T>& lines, T* to,
                        bool pads) {
    constexpr int step = Team::size / LENGTH, count = LINES / step, run = min_of(count, 8);
    static_assert(step * LENGTH == Team::size && count % run == 0 && count <= 32);
    const int place = team.rank() % LENGTH, line = team.rank() / LENGTH;
    const auto visits_before = [&](int end) {
      return unsigned((1ull << ceil_div(max_of(0, min_of(end, LINES) - line), step)) - 1);
    };
    const int edge = ARE_COLUMNS ? place + a.last + 1 : place - a.last - 1;  // first not stored
    unsigned reads = place < lines.rows ? visits_before(lines.columns) : 0;
    reads &= ARE_COLUMNS ? visits_before(edge) : ~visits_before(edge + 1);

    own_ = to + place * ALONG + line * BETWEEN;
    own_step_ = step * BETWEEN;
    const T* from = lines.data + place * lines.row_stride + line * lines.column_stride;
    MANYMAT_ROLLED
    for (int done = 0; done < count && (pads || done * step < lines.columns); done += run) {
      MANYMAT_UNROLL
      for (int nth = 0; nth < run; nth++, from += step * lines.column_stride)
        platform::start_copy_or_zero<sizeof(T)>(own_ + (done + nth) * own_step_, from,
                                                reads & 1 << nth);
      reads >>= run;
    }

    if (a.unit && line <= edge && edge < LINES && (edge - line) % step == 0)
      one_ = own_ + (edge - line) * BETWEEN;
    to_conjugate_ = Traits<T>::is_complex && a.conjugated ? count : 0;
  }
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
  MANYMAT_FN void load(const Team& team, const Source<T>& a, bool pads = true) {
    team.sync();
    BlockCopy<ORDER, ORDER, 1, stride, T>(team, a, cells, pads).finish();
    team.sync();
  }
};

}  // namespace manymat
