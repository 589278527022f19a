// The singular value decomposition A = U S V^H of a matrix with no more columns than rows, by
// Hestenes' one-sided Jacobi method: rotate pairs of columns until all are orthogonal.
#pragma once

#include <manymat/eigen/jacobi_rotation.hpp>
#include <manymat/svd/factors.hpp>

namespace manymat {

// In place of a cutoff, for a decomposition that is accurate relative to its largest value.
struct NoCutoff {};

// U's columns are orthogonal unless their singular value, over the largest entry, is under both
// `resolution` and the cutoff.
template <class Columns>
class JacobiSvd : public SvdFactors<Columns> {
  using Factors = SvdFactors<Columns>;

 public:
  using Factors::columns, Factors::info, Factors::is_usable, Factors::least_cutoff;
  using Team = typename Columns::Team;
  using T = typename Columns::Value;
  using R = Real<T>;
  static constexpr int most_sweeps = 60;
  static MANYMAT_FN R resolution() { return two_to_the<T, -3 * Traits<T>::fraction_bits / 2>(); }

  template <class A, class Cutoff>
  MANYMAT_FN JacobiSvd(Columns& store, const A& a, [[maybe_unused]] Cutoff cutoff)
      : Factors(store, a.columns) {
    this->load(a);
    team_.sync();
    info = index<T>(1);
    iterate([&](auto x, auto y, bool is_real) { return rotate(x, y, is_real); });
    if constexpr (!is_same<Cutoff, NoCutoff>) resolve_down_to(larger(cutoff, least_cutoff()));
    is_usable = is_usable & (info == 0);
    normalise();
    team_.sync();
  }

 private:
  using Factors::team_, Factors::n_, Factors::values_;
  struct Gram {
    R xx, yy;
    T xy;
    MANYMAT_FN Gram operator+(const Gram& b) const { return {xx + b.xx, yy + b.yy, xy + b.xy}; }
    friend MANYMAT_FN void carry(Gram& total, Gram& part) {
      carry(total.xx, part.xx);
      carry(total.yy, part.yy);
      carry(total.xy, part.xy);
    }
  };

  // Of a column, however short or long.
  class Length {
   public:
    template <class Rows, class Entries>
    MANYMAT_FN Length(const Rows& rows, const Entries& w)
        : rescue_(squares(rows, w, constant<R>(1))),
          sum_(squares(rows, w, rescue_.factor)),
          root_(select(sum_ == 0, constant<R>(1), sum_)) {}

    MANYMAT_FN R value() const { return select(sum_ == 0, sum_, root_.value * rescue_.inverse); }
    MANYMAT_FN T unit(T entry) const { return entry * rescue_.factor * root_.inverse; }

   private:
    Rescue<R> rescue_;
    R sum_;
    Root<R> root_;

    template <class Rows, class Entries>
    static MANYMAT_FN R squares(const Rows& rows, const Entries& w, R factor) {
      return rows.template sum<R>(0, [&](R sum, int r) { return plus_square(sum, w[r] * factor); });
    }
  };

  // A matrix that is done runs along with the others of its wave or pack, but stays as it is.
  template <class Rotate>
  MANYMAT_FN void iterate(Rotate rotate) {
    MANYMAT_ROLLED
    for (int sweep = 0; sweep < most_sweeps && team_.in_wave(info != 0); sweep++) {
      Mask<T> turned{};
      columns.sweep([&](auto x, auto y, bool is_real) { turned = turned | rotate(x, y, is_real); });
      info = team_.largest_of_all(select(turned, index<T>(1), index<T>(0)));
    }
    columns.finish();
  }

  static MANYMAT_FN R of_largest_entry(R ratio) {
    return ratio * two_to_the<T, Scaling<R>::target - 1>();
  }

  // The square of a cosine that is rounding, in the sum or in the last rotation. A long_sum's
  // rounding does not grow with its length.
  MANYMAT_FN R tolerance() const {
    return square(epsilon<T>()) * constant<R>(max_of(min_of(columns.long_rows.count, 128), 4));
  }

  // Returns whether x and y had to turn.
  template <class Column>
  MANYMAT_FN Mask<T> rotate(Column x, Column y, bool is_real) const {
    const Gram g =
        columns.long_rows.only_if(is_real).template sum<Gram>(0, [&](const Gram& sum, int r) {
          return Gram{plus_square(sum.xx, x.w[r]), plus_square(sum.yy, y.w[r]),
                      plus_product(sum.xy, conjugate(x.w[r]), y.w[r])};
        });
    const Mask<T> turns = (square(g.xy) > tolerance() * (g.xx * g.yy)) &
                          (smaller(g.xx, g.yy) > square(of_largest_entry(resolution()))) &
                          (info != 0);
    return turn_if(turns, is_real, g, x, y);
  }

  // More sweeps, if a column is too small for rotate() to square but longer than the cutoff.
  MANYMAT_FN void resolve_down_to(R cutoff) {
    if (!team_.in_wave(cutoff < resolution())) return;
    const R least = of_largest_entry(cutoff);
    Index<T> needs = info;
    columns.each([&](int j, auto x) {
      const R length = Length(columns.long_rows.only_if(j < n_), x.w).value();
      const Mask<T> is_left_out = (least < length) & (length <= of_largest_entry(2 * resolution()));
      needs = select(is_left_out & (cutoff < resolution()), index<T>(1), needs);
    });
    const Index<T> first = info;
    info = select(first == 0, team_.largest_of_all(needs), index<T>(0));
    iterate([&](auto x, auto y, bool is_real) {
      const auto rows = columns.long_rows.only_if(is_real);
      const Length of_x(rows, x.w), of_y(rows, y.w);
      const T cosine = rows.template sum<T>(0, [&](T sum, int r) {
        return plus_product(sum, conjugate(of_x.unit(x.w[r])), of_y.unit(y.w[r]));
      });
      const Mask<T> turns = (square(cosine) > 2 * tolerance()) &
                            (smaller(of_x.value(), of_y.value()) > least) & (info != 0);
      const R inverse = platform::reciprocal(larger(larger(of_x.value(), of_y.value()), least));
      const R p = of_x.value() * inverse, q = of_y.value() * inverse;
      return turn_if(turns, is_real, Gram{p * p, q * q, cosine * (p * q)}, x, y);
    });
    info = info | first;
  }

  // g is that of x and y, times any factor.
  template <class Column>
  MANYMAT_FN Mask<T> turn_if(Mask<T> turns, bool is_real, const Gram& g, Column x, Column y) const {
    if (!is_real || !any(turns)) return Mask<T>{};
    const JacobiRotation<T> rotation(g.xx, g.xy, g.yy, turns);
    const auto turn = [&](const auto& rows, auto& a, auto& b) {
      rows.update(
          0,
          [&](int r) {
            Array<T, 2> pair = {{a[r], b[r]}};
            rotation.turn(pair[0], pair[1]);
            return pair;
          },
          [&](int r, const Array<T, 2>& turned) {
            a[r] = turned[0];
            b[r] = turned[1];
          });
    };
    turn(columns.long_rows, x.w, y.w);
    if constexpr (Columns::has_v) turn(columns.short_rows, x.v, y.v);
    return turns;
  }

  // Adding 0 clears the sign of a zero, which a pack's other matrices may have flipped.
  MANYMAT_FN void normalise() {
    columns.each([&](int j, auto x) {
      const auto rows = columns.long_rows.only_if(j < n_);
      const Length length(rows, x.w);
      if (j < n_ && team_.lane() == 0) values_[j] = length.value();
      rows.each(0, [&](int r) { x.w[r] = length.unit(x.w[r] + T{}); });
      if constexpr (Columns::has_v)
        columns.short_rows.only_if(j < n_).each(0, [&](int r) { x.v[r] = x.v[r] + T{}; });
    });
  }
};

// The same threads, with a group for each pair of N columns if there are so many threads.
template <class Team, int N>
using JacobiTeam = Conditional<2 * Team::groups >= N, Team, Regrouped<Team, ceil_div(N, 2)>>;

// The decomposition of a or of its transpose, whichever is upright, for body(svd).
template <int M, int N, bool WITH_V, class Team, class A, class Body, class Cutoff = NoCutoff>
MANYMAT_FN void decompose_in_registers(const Team&, const A& a, Body body, Cutoff cutoff = {}) {
  const auto tall = upright(a);
  ColumnsInRegisters<typename A::Value, max_of(M, N), min_of(M, N), Team, WITH_V> columns(
      tall.rows, tall.columns);
  body(JacobiSvd(columns, tall, cutoff));
}

template <int N, class Team, class A, class T, class Body>
MANYMAT_LARGE void decompose_in_memory(const Team&, const A& a, const View<T>& wt,
                                       const View<T>& vt, Body body, Real<T> cutoff) {
  ColumnsInMemory<T, N, Team, true> columns(wt, vt);
  body(JacobiSvd(columns, upright(a), cutoff));
}

// For a kernel in which the decomposition is the rare case. In registers its unrolled code would
// take most of that kernel's compile time, and set its occupancy.
template <class T, int M, int N, class Threads>
struct RareSvd {
  using Team = JacobiTeam<Threads, N>;
  // For an upright matrix. The groups of a wave find their columns in different banks.
  static constexpr int stride = M + Team::lanes % 32;
  struct Cells {
    T wt[N * stride], vt[N * N];
  };
  static constexpr bool is_shared = platform::is_gpu && Team::size > 1;
  static constexpr int shared_bytes = is_shared * sizeof(Cells);

  // Until the decomposition, its shared memory may hold the usual case's.
  template <class Usual>
  union Room {
    Usual usual;
    Cells cells;
  };

  template <class Usual = Cells, class A, class Body>
  static MANYMAT_FN void decompose(const A& a, Body body, Real<T> cutoff) {
    if constexpr (is_shared) {
      Cells& cells = Team{}.template spread_scratch<Room<Usual>>().cells;
      const int m = max_of(a.rows, a.columns), n = min_of(a.rows, a.columns);
      decompose_in_memory<N>(Team{}, a, View<T>{cells.wt, n, m, stride, 1},
                             View<T>{cells.vt, n, n, N, 1}, body, cutoff);
    } else {
      decompose_in_registers<M, N, true>(Team{}, a, body, cutoff);
    }
  }
};

}  // namespace manymat
