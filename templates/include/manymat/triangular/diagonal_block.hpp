// A lower triangle of order N or less in shared memory, applied to columns that each lie in one
// thread's registers.
#pragma once

#include <manymat/matrix/block_copy.hpp>

namespace manymat {

template <int N, class Team, class T>
class DiagonalBlock {
 public:
  MANYMAT_FN DiagonalBlock(const Team& team, const Source<T>& t)
      : team_(team), order_(t.stored.rows), shared_(team.template scratch<Shared>()) {
    shared_.t.load(team, t);
    MANYMAT_ROLLED
    for (int k = team.rank(); k < order_; k += Team::size)
      shared_.divisors[k] = shared_.t.divisor(k);
    team.sync();
  }

  // Calls write(i, j, x) for each entry of X = alpha inv(t) B, once its column of B has been read.
  template <class B, class Write>
  MANYMAT_FN void solve(T alpha, const B& b, Write write) const {
    solve_columns(b.columns, write, [&](int j, Column& x) {
      read_column(b, j, x);
      for (T& entry : x.items) entry = alpha * entry;
    });
  }

  // The same for the identity.
  template <class Write>
  MANYMAT_FN void invert(Write write) const {
    solve_columns(order_, write, [](int j, Column& x) {
      MANYMAT_UNROLL
      for (int i = 0; i < N; i++) x[i] = constant<T>(i == j);
    });
  }

  // b = alpha t b.
  MANYMAT_FN void multiply(T alpha, const View<T>& b) const {
    MANYMAT_ROLLED
    for (int j = team_.rank(); j < b.columns; j += Team::size) {
      Column x;
      read_column(b, j, x);
      if constexpr (Team::size == 1) {
        Column sums{};
        for (int k = 0; k < order_; k++)
          for (int i = k; i < order_; i++)
            sums[i] = plus_product(sums[i], shared_.t.inside(i, k), x[k]);
        for (int i = 0; i < order_; i++) b(i, j) = scaled(alpha, sums[i]);
      } else {
        MANYMAT_ROLLED
        for (int i = 0; i < order_; i++) {
          T sum{};  // the zeros above the diagonal are skipped, as x may be infinite
          MANYMAT_UNROLL
          for (int k = 0; k < N; k++)
            subtract_product_if(k <= i, sum, -shared_.t.inside(i, k), x[k]);
          b(i, j) = scaled(alpha, sum);
        }
      }
    }
  }

 private:
  using Column = Array<T, N>;
  struct Shared {
    Square<T, N, 3> t;
    Divisor<T> divisors[N];
  };

  Team team_;
  int order_;
  Shared& shared_;

  template <class B>
  static MANYMAT_FN void read_column(const B& b, int j, Column& x) {
    const T* entry = &b(0, j);
    MANYMAT_UNROLL
    for (int i = 0; i < N; i++, entry += b.row_stride) x[i] = i < b.rows ? *entry : T{};
  }

  template <class Write, class Read>
  MANYMAT_FN void solve_columns(int count, Write write, Read read) const {
    if constexpr (Team::size == 1) {
      // A CPU takes a vector's worth of columns, and more, at a time.
      constexpr int together = 16;
      for (int first = 0; first < count; first += together) {
        const int some = min_of(together, count - first);
        T rows[N][together] = {};
        for (int j = 0; j < some; j++) {
          Column x;
          read(first + j, x);
          for (int i = 0; i < order_; i++) rows[i][j] = x[i];
        }
        for (int i = 0; i < order_; i++) {
          auto x = bit_cast<Array<T, together>>(rows[i]);
          for (int k = 0; k < i; k++)
            for (int j = 0; j < together; j++)
              x[j] = minus_product(x[j], shared_.t.inside(i, k), rows[k][j]);
          for (int j = 0; j < together; j++) rows[i][j] = x[j] / shared_.divisors[i];
          for (int j = 0; j < some; j++) write(i, first + j, rows[i][j]);
        }
      }
    } else {
      MANYMAT_ROLLED
      for (int j = team_.rank(); j < count; j += Team::size) {
        Column x;
        read(j, x);
        // Each step shifts x up by one register, so that the loop can stay rolled. What enters from
        // below never reaches the top.
        MANYMAT_ROLLED
        for (int k = 0; k < order_; k++) {
          const T solved = x[0] / shared_.divisors[k];
          const T* const column = &shared_.t.inside(k, k);
          MANYMAT_UNROLL
          for (int i = 1; i < N; i++) x[i - 1] = minus_product(x[i], column[i], solved);
          write(k, j, solved);
        }
      }
    }
  }
};

}  // namespace manymat
