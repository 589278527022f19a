// C = alpha A B + beta C on a GPU, for sums of up to longest_plain_product terms. The next slices
// of A and B are on their way to shared memory while the present ones are multiplied.
#pragma once

#include <manymat/core/masked.hpp>
#include <manymat/matrix/entries.hpp>
#include <manymat/product/wave_tile.hpp>

namespace manymat {

// A matrix with up to ROWS rows, DEPTH columns at a time. They lie in shared memory as they do in
// global memory, by rows or by columns, so that a copy can move whole vectors.
template <class T, int ROWS, int DEPTH, class Team>
class PipelinedSlices {
  static constexpr int vector = 16 / sizeof(T);
  static constexpr int row_stride = DEPTH + vector, column_stride = ROWS + 4;  // spread the banks

 public:
  struct alignas(16) Cells : Array<T, max_of(ROWS* row_stride, DEPTH* column_stride)> {};

  // Neighbouring threads take neighbouring pieces of a line of a's memory, and each keeps its place
  // in every so many lines.
  MANYMAT_FN explicit PipelinedSlices(const Source<T>& a)
      : by_columns_(walks_down(a.stored)), conjugated_(a.conjugated) {
    const View<const T> lines = transposed_if(by_columns_, a.stored);
    const int64 misfits =
        reinterpret_cast<int64>(lines.data) | (lines.row_stride | lines.columns) * sizeof(T);
    in_vectors_ =
        lines.column_stride == 1 && misfits % 16 == 0 && platform::can_start_copy(lines.data);
    with_copy([&](auto shape) {
      const int i = shape.line(), j = shape.place();
      from_ = lines.data + i * lines.row_stride + j * lines.column_stride;
      to_ = i * shape.stride + j;
      lines_left_ = lines.rows - i, length_left_ = lines.columns - j;
      line_step_ = shape.step * lines.row_stride;
    });
    slice_step_ = DEPTH * a.stored.column_stride;
  }

  // The next slice, with zeros beyond the matrix.
  MANYMAT_FN void start_load(Cells& cells) {
    const int existing = length_left_ > 0 ? lines_left_ : 0;
    with_copy([&](auto shape) {
      using Copy = decltype(shape);
      const T* from = from_;
      const auto copy = [&](int line) {
        if (Copy::lines % Copy::step && Copy::line() + line >= Copy::lines) return;
        T* const to = cells.items + to_ + line * Copy::stride;
        if constexpr (Copy::is_vector) {
          platform::start_vector_copy_or_zero(to, from, line < existing);
          // Matrix cores finish a slice sooner than the next arrives from DRAM.
          if constexpr (platform::has_matrix_cores && sizeof(T) == 8 && !Traits<T>::is_complex)
            if (line < existing && (by_columns_ ? lines_left_ - line : length_left_) > DEPTH)
              platform::prefetch(from + slice_step_);
        } else {
          platform::start_any_copy(to, from, line < existing);
        }
        from += line_step_;
      };
      if constexpr (Copy::is_vector) {
        unrolled<ceil_div(Copy::lines, Copy::step)>([&](int nth) { copy(nth * Copy::step); });
      } else {
        MANYMAT_ROLLED
        for (int line = 0; line < Copy::lines; line += Copy::step) copy(line);
      }
    });
    from_ += slice_step_;
    lines_left_ -= by_columns_ ? DEPTH : 0;
    length_left_ -= by_columns_ ? 0 : DEPTH;
  }

  // body(factor), for a Factor with the right strides.
  template <class Body>
  MANYMAT_FN void as_factor(const Cells& cells, Body body) const {
    if (by_columns_)
      body(typename WaveTile<T>::template Factor<1, column_stride>{cells.items, conjugated_});
    else
      body(typename WaveTile<T>::template Factor<row_stride, 1>{cells.items, conjugated_});
  }

 private:
  template <bool BY_COLUMNS, bool IS_VECTOR>
  struct Shape {
    static constexpr bool is_vector = IS_VECTOR;
    static constexpr int lines = BY_COLUMNS ? DEPTH : ROWS, width = IS_VECTOR ? vector : 1;
    static constexpr int stride = BY_COLUMNS ? column_stride : row_stride;
    static constexpr int pieces = (BY_COLUMNS ? ROWS : DEPTH) / width, step = Team::size / pieces;
    static_assert(step * pieces == Team::size);
    static MANYMAT_FN int line() { return unsigned(Team{}.rank()) / pieces; }
    static MANYMAT_FN int place() { return unsigned(Team{}.rank()) % pieces * width; }
  };
  template <class Body>
  MANYMAT_FN void with_copy(Body body) const {
    if (in_vectors_)
      by_columns_ ? body(Shape<true, true>{}) : body(Shape<false, true>{});
    else
      by_columns_ ? body(Shape<true, false>{}) : body(Shape<false, false>{});
  }

  const bool by_columns_, conjugated_;
  bool in_vectors_;
  const T* from_;
  int64 line_step_, slice_step_;
  int to_, lines_left_, length_left_;
};

namespace detail {
// Of so many groups with tiles of this shape, those that lie side by side.
MANYMAT_CONSTEXPR int groups_across(int groups, int rows, int columns) {
  int across = 1;
  while (4 * across * across * columns <= groups * rows) across *= 2;
  return across;
}
}  // namespace detail

// Each group of a team takes a WaveTile, and together they cover a tile that is nearly square.
template <class T, class Team>
class PipelinedProduct {
  using Wave = WaveTile<T>;
  static_assert(Team::lanes == 32 && (Team::groups & (Team::groups - 1)) == 0,
                "this kernel takes 32 lanes, and a power of two of groups");
  static constexpr int across = detail::groups_across(Team::groups, Wave::rows, Wave::columns);

 public:
  static constexpr int rows = Team::groups / across * Wave::rows, columns = across * Wave::columns;

  // For a C of one tile or less, which lies by rows, and the transpose of B.
  static MANYMAT_FN void multiply(T alpha, const Source<T>& a, const Source<T>& bt, T beta,
                                  const View<T>& c) {
    const Team team;
    Left from_a(a);
    Right from_b(bt);
    auto& buffers = team.template scratch<Array<Buffer, 2>>();
    const int top = team.group() / across * Wave::rows,
              left = team.group() % across * Wave::columns;
    const int inner = is_zero(alpha) ? 0 : a.stored.columns;

    const bool is_idle = !platform::wave_any(top < c.rows && left < c.columns);

    Wave tile;
    MANYMAT_ROLLED
    for (int first = -depth, nth = 0; first < inner; first += depth, nth ^= 1) {
      platform::finish_copies();
      team.sync();
      if (first + depth < inner) {
        from_a.start_load(buffers[nth ^ 1].a);
        from_b.start_load(buffers[nth ^ 1].b);
      }
      if (first < 0 || is_idle) continue;
      from_a.as_factor(buffers[nth].a, [&](auto x) {
        from_b.as_factor(buffers[nth].b, [&](auto y) {
          tile.template add<depth>(x.from(top, 0), y.from(left, 0));
        });
      });
    }
    store(alpha, tile, beta, c.block(top, left, c.rows - top, c.columns - left));
  }

 private:
  static constexpr int most_depth = 40 * 1024 / (2 * (rows + columns) * sizeof(T)) - 16 / sizeof(T);
  static constexpr int depth = most_depth >= 16 ? 16 : most_depth >= 8 ? 8 : 4;
  using Left = PipelinedSlices<T, rows, depth, Team>;
  using Right = PipelinedSlices<T, columns, depth, Team>;
  struct Buffer {
    typename Left::Cells a;
    typename Right::Cells b;
  };

  static MANYMAT_FN void store(T alpha, Wave& tile, T beta, const View<T>& whole) {
    const View<T> c = tile.own_corner(whole);
    constexpr int pair_bytes = min_of(16, 2 * sizeof(T));
    struct alignas(pair_bytes) Pair {
      T x, y;
    };
    const int64 misfits = reinterpret_cast<int64>(c.data) | (c.row_stride | c.columns) * sizeof(T);
    if (is_zero(beta) && c.column_stride == 1 && misfits % pair_bytes == 0 && c.columns % 2 == 0) {
      tile.each_pair([&](int i, int j, T x, T y) {
        if (i < c.rows && j < c.columns)
          *reinterpret_cast<Pair*>(c.data + i * c.row_stride + j) = {alpha * x, alpha * y};
      });
      return;
    }
    const auto each = [&](auto body) {
      tile.each_pair([&](int i, int j, T& x, T& y) {
        if (i < c.rows && j < c.columns) body(x, c(i, j));
        if (i < c.rows && j + 1 < c.columns) body(y, c(i, j + 1));
      });
    };
    tile.each_pair([&](int, int, T& x, T& y) { x = alpha * x, y = alpha * y; });
    // All of C's loads come before its stores, which they could not pass.
    if (!is_zero(beta)) each([&](T& sum, const T& old) { sum = plus_product(sum, beta, old); });
    each([](const T& sum, T& entry) { entry = sum; });
  }
};

// A is not read if alpha is 0, nor C if beta is.
template <class Team, class T>
MANYMAT_FN void multiply_pipelined(Crew<Team>& crew, T alpha, const Source<T>& a,
                                   const Source<T>& b, T beta, const View<T>& c) {
  using Product = PipelinedProduct<T, Team>;
  // Where C lies by columns, this finds C^T = B^T A^T.
  const bool down = walks_down(c);
  const Source<T> bt = whole(b.stored.transposed(), b.conjugated);
  const Source<T> left = down ? bt : a, right = down ? a : bt;
  const View<T> result = transposed_if(down, c);
  const int inner = a.stored.columns;
  share_pieces<Product::rows, Product::columns>(
      crew, result, [&](int i, int j, int height, int width) {
        Product::multiply(alpha, left.block(i, 0, height, inner), right.block(j, 0, width, inner),
                          beta, result.block(i, j, height, width));
      });
}

}  // namespace manymat
