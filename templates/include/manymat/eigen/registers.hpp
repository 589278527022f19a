// Eigenvalues and vectors of a Hermitian matrix in a team's registers.
//
// Each thread holds whole columns: first of A, while that becomes tridiagonal, and then of V^H. So
// no product needs a sum over threads, and a rotation stays inside each one.
#pragma once

#include <manymat/eigen/lockstep.hpp>
#include <manymat/matrix/steps.hpp>
#include <manymat/qr/reflector.hpp>

namespace manymat {

// For an order up to N.
template <class T, int N, class Threads, bool MAY_HAVE_VECTORS>
class HermitianInRegisters {
 public:
  Index<T> info;

  template <class A>
  MANYMAT_FN HermitianInRegisters(char uplo, const A& a, bool has_vectors)
      : n_(a.rows), iteration_(n_) {
    has_vectors &= MAY_HAVE_VECTORS;
    load(uplo, transposed_if(uplo == 'U', a));
    tridiagonalise();
    if (has_vectors) form_q();
    info = iteration_.run([&](int k, R c, R s) {
      if (has_vectors) turn(k, c, s);
    });
    is_usable_ = is_usable_ & (info == 0);
    each_column(0, [&](int, int j) { shared_->places[j] = place(j); });
    team_.sync();
  }

  template <class W>
  MANYMAT_FN void write_values(const W& w) const {
    each_column(0, [&](int, int j) {
      const R value = scaling_.inverse()(iteration_.value(j));
      w.transposed().scatter(0, shared_->places[j], select(is_usable_, value, not_a_number<R>()));
    });
  }
  // Adding 0 clears the sign of a zero, which idle sweeps may have flipped.
  template <class V>
  MANYMAT_FN void write_vectors(const V& v) const {
    each_column(0, [&](int c, int j) {
      each_row(0, [&](int i) {
        const T x = select(is_usable_, conjugate(a_.columns[c][i]) + T{}, not_a_number<T>());
        if (i < n_) v.scatter(j, shared_->places[i], x);
      });
    });
  }

 private:
  using R = Real<T>;
  using Team = manymat::Team<1, Threads::size, Threads::block>;
  // A team's steps are rolled, and skip finished rows a chunk at a time.
  static constexpr int chunk = Team::size == 1 ? 1 : N <= 32 ? 4 : 8;
  static constexpr int chunks = ceil_div(N, chunk), rows = chunks * chunk;
  struct alignas(chunk > 1 ? 16 : alignof(T)) Chunk : Array<T, chunk> {};

  // Reflector k begins with the chunk of row k + 1. This is where its chunk 0 would lie.
  static MANYMAT_CONSTEXPR int origin(int k) {
    const int skipped = (k + 1) / chunk;
    return k * chunks - chunk * skipped * (skipped - 1) / 2 - skipped * ((k + 1) % chunk + 1);
  }
  struct Shared {
    Chunk reflectors[MAY_HAVE_VECTORS && N > 1 ? origin(N - 2) + chunks : chunks];
    Chunk posted[chunks], w[chunks];
    T taus[N];
    Index<T> places[rows];
  };
  struct Line {
    Chunk* cells;
    int origin = 0;
    MANYMAT_FN T& operator[](unsigned i) const { return cells[origin + int(i / chunk)][i % chunk]; }
  };

  const Team team_{};
  const int n_;
  PaddedMatrix<T, rows, N, Team> a_;
  LockstepIteration<R, N, Team> iteration_;
  Common<Shared, Team> shared_;
  Scaling<R> scaling_;
  Mask<T> is_usable_;

  MANYMAT_FN Line reflector(int k) { return {shared_->reflectors, MAY_HAVE_VECTORS * origin(k)}; }

  // body(c, j) for this thread's columns, from register `first` on.
  template <class Body>
  MANYMAT_FN void each_column(int first, Body body) const {
    a_.each_column(first, [&](int c) {
      if (a_.number(c) < n_) body(c, a_.number(c));
    });
  }
  // body(i) from row `first` on. On a GPU that is for whole chunks, with zeros past the last row.
  template <class Body>
  MANYMAT_FN void each_row(int first, Body body) const {
    if constexpr (platform::is_gpu) {
      unrolled<chunks>([&](int nth) {
        if ((nth + 1) * chunk <= first || nth * chunk >= n_) return;
        unrolled<chunk>([&](int i) { body(nth * chunk + i); });
      });
    } else {
      for (int i = first; i < n_; i++) body(i);
    }
  }
  // body(x, c, i) for those rows of all the thread's registers from `first_column` on.
  template <class Body>
  MANYMAT_FN void each_entry(int first_row, int first_column, Body body) {
    if constexpr (platform::is_gpu)
      each_row(first_row, [&](int i) {
        a_.each_column(first_column, [&](int c) { body(a_.columns[c][i], c, i); });
      });
    else
      a_.each_column(first_column, [&](int c) {
        each_row(first_row, [&](int i) { body(a_.columns[c][i], c, i); });
      });
  }

  template <class A>
  MANYMAT_FN void load(char uplo, const A& lower) {
    Bits<T> peak{};
    a_.rows.count = a_.column_count = n_;
    a_.each([&](int i, int c) {
      const int j = a_.number(c);
      T x{};
      if (Team::size == 1 && i < j)
        x = conjugate(a_.columns[min_of(i, a_.width - 1)][min_of(j, rows - 1)]);
      else if (i < n_ && j < n_)
        x = conjugate_if((i < j) != (uplo == 'U'), T(lower(max_of(i, j), min_of(i, j))));
      a_.columns[c][i] = x = select(i == j, from_real<T>(real_part(x)), x);
      peak = larger(peak, magnitude_bits(x));
    });
    peak = team_.largest_of_all(peak);
    is_usable_ = is_finite<T>(peak);
    scaling_ = Scaling<R>::of_peak(peak);
    each_entry(0, 0, [&](T& x, int, int) { x = select(is_usable_, scaling_(x), T{}); });
  }

  MANYMAT_FN void tridiagonalise() {
    using Own = Array<T, decltype(a_)::width>;
    const Line posted = {shared_->posted}, w = {shared_->w};
    each_column_step(a_, n_, [&](Step<Team> step) {
      const int k = step.k, next = k + 1, first = step.c + (Team::size == 1);
      if (step.is_own()) each_row(k, [&](int i) { posted[i] = a_.columns[step.c][i]; });
      team_.sync();
      if (next >= min_of(n_, N)) {
        if (team_.leads()) iteration_.set(k, real_part(posted[k]), R{});
        return;
      }

      Own own_v, own_w;
      const auto each_own = [&](auto body) {
        a_.each_column(first, [&](int c) { body(c, a_.number(c)); });
      };
      each_own([&](int c, int j) { own_v[c] = next < j && j < n_ ? posted[j] : T{}; });
      const auto sum = [&](auto add) {
        R total{};
        each_own([&](int c, int) { total = add(total, own_v[c]); });
        return team_.sum_of_all(total);
      };
      const Reflector<T> h(posted[next], sum, [&](Mask<T> x) { return team_.in_wave(x); });
      if (team_.leads()) {
        iteration_.set(k, real_part(posted[k]), h.beta);
        shared_->taus[k] = h.tau;
      }
      each_own([&](int c, int j) {
        own_v[c] = j == next ? constant<T>(1) : h.v(own_v[c]);
        own_w[c] = T{};
      });
      const Line v = reflector(k);
      post(v, next, first, own_v);

      // H^H A H = A - v w^H - w v^H, where p = tau A v and w = p - tau (p^H v) v / 2.
      each_entry(next, first, [&](T& x, int c, int i) {
        own_w[c] = plus_product(own_w[c], conjugate(x), v[i]);
      });
      T product{};
      each_own([&](int c, int) {
        product = plus_product(product, conjugate(h.tau * own_w[c]), own_v[c]);
      });
      const T half = team_.sum_of_all(product) * constant<R>(0.5);
      each_own([&](int c, int j) {
        own_w[c] = j > k ? h.tau * minus_product(own_w[c], half, own_v[c]) : T{};
      });
      post(w, next, first, own_w);
      each_entry(next, first, [&](T& x, int c, int i) {
        x = minus_product(minus_product(x, v[i], conjugate(own_w[c])), w[i], conjugate(own_v[c]));
      });
    });
  }

  // Fills the chunks from that of row `first_row` on, with zeros where no register has the entry.
  template <class Own>
  MANYMAT_FN void post(Line line, int first_row, int first_column, const Own& own) const {
    const int top = first_row / chunk * chunk, held = a_.width * Team::size;
    a_.each_column(first_column, [&](int c) {
      if (top <= a_.number(c) && a_.number(c) < rows) line[a_.number(c)] = own[c];
    });
    if constexpr (chunk > 1 && Team::size % chunk != 0) {
      if (team_.leads()) {
        for (int i = top; i < first_column * Team::size; i++) line[i] = T{};
        for (int i = held; i < rows; i++) line[i] = T{};
      }
    }
    team_.sync();
  }

  MANYMAT_FN void form_q() {
    each_entry(0, 0, [&](T& x, int c, int i) { x = constant<T>(i == a_.number(c)); });
    const auto reflect = [&](int k) {
      const Line v = reflector(k);
      Array<T, decltype(a_)::width> weights;
      a_.each_column(0, [&](int c) { weights[c] = T{}; });
      const int first = Team::size == 1;  // column 0 stays that of the identity
      each_entry(k + 1, first, [&](T& x, int c, int i) {
        weights[c] = plus_product(weights[c], conjugate(v[i]), x);
      });
      a_.each_column(first, [&](int c) { weights[c] = conjugate(shared_->taus[k]) * weights[c]; });
      each_entry(k + 1, first, [&](T& x, int c, int i) { x = minus_product(x, v[i], weights[c]); });
    };
    if constexpr (Team::size == 1) {
      unrolled<N>([&](int k) {
        if (k < N - 1 && k < n_ - 1) reflect(k);
      });
    } else {
      MANYMAT_ROLLED
      for (int k = 0; k < n_ - 1; k++) reflect(k);
    }
  }

  MANYMAT_FN void turn(int k, R cosine, R sine) {
    a_.each_column(0, [&](int c) {
      const T upper = a_.columns[c][k], lower = a_.columns[c][k + 1];
      a_.columns[c][k] = upper * cosine + lower * sine;
      a_.columns[c][k + 1] = lower * cosine - upper * sine;
    });
  }

  // Where eigenvalue j belongs, in increasing order. Equal ones keep theirs.
  MANYMAT_FN Index<T> place(int j) const {
    Index<T> before = index<T>(0);
    const R own = iteration_.value(j);
    const auto count = [&](int i) {
      const R other = iteration_.value(i);
      before = select(i < j ? other <= own : other < own, before + 1, before);
    };
    if constexpr (Team::size == 1)
      each_row(0, count);
    else
      for (int i = 0; i < n_; i++) count(i);
    return before;
  }
};

}  // namespace manymat
