// Left-looking LU factorization of a matrix of up to M rows, by one block, and solves with it.
// A slab is loaded with its rows in the order of the exchanges so far, meets the finished columns,
// and is factored in registers. In memory no row moves until put_in_order(), which only those who
// keep the factors need.
#pragma once

#include <manymat/core/search.hpp>
#include <manymat/lu/guard.hpp>
#include <manymat/matrix/slab.hpp>

namespace manymat {

template <class T, int M, class Team, bool PIVOTING = true>
class SlabLu {
 public:
  // Factors a into lu, which may be a.
  template <class A>
  MANYMAT_FN SlabLu(const A& a, const View<T>& lu) : lu_(lu), steps_(min_of(a.rows, a.columns)) {
    factor(a);
  }
  // The same with the rows balanced, if they need it. Solves and the inverse are still those of a.
  template <class A>
  MANYMAT_FN SlabLu(const A& a, const View<T>& lu, Guard<Team, A>& guard)
      : lu_(lu), steps_(a.rows), is_balanced_(guard.balance()) {
    MANYMAT_ROLLED
    for (int i = team_.rank(); is_balanced_ && i < a.rows; i += Team::size)
      record_.scales[i] = guard.scale(i);
    factor(a);
  }

  MANYMAT_FN T diagonal(int k) const { return record_.diagonal[k]; }
  MANYMAT_FN int exchanged(int k) const { return record_.chosen[k] / lanes; }
  MANYMAT_FN Diagnosis<T> diagnosis() const {
    return diagnose<T, false>(team_, steps_, [&](int k) { return diagonal(k); });
  }

  template <class A>
  MANYMAT_FN Diagnosis<T> diagnosis(const Guard<Team, A>& guard) const {
    return guard.diagnosis_by_cycles([&](int k) { return diagonal(k); },
                                     [&](int k) -> int { return record_.origin[k]; });
  }

  // Solves A X = B, for usable factors. x may be b.
  template <class B>
  MANYMAT_FN void solve(const B& b, const View<T>& x) {
    MANYMAT_ROLLED
    for (int left = 0; left < x.columns; left += x_.most_columns) {
      const View<T> result = x_.part(x, left);
      load_exchanged(x_.part(b, left));
      substitute<lower>(0, steps_, result.columns);
      substitute<upper>(0, steps_, result.columns);
      divide_by_diagonal<Divisor<T>>();
      x_.store(result, 0, [&](int i, int j, T value) { result(i, j) = value; });
    }
  }

  // Solves A^T X^T = I. That way round the zeros of I save work, and the exchanges stay in a slab.
  MANYMAT_FN void invert(const View<T>& x) {
    MANYMAT_ROLLED
    for (int left = 0; left < steps_; left += x_.most_columns) {
      const View<T> result = x_.part(x.transposed(), left);
      x_.each_column(0, [&](int c) {
        x_.each_row(
            [&](int r) { x_.columns[c][r] = constant<T>(x_.row(r) == left + x_.number(c)); });
      });
      substitute<upper, true>(left, steps_, result.columns);
      divide_by_diagonal<Reciprocal<T>>();
      substitute<lower, true>(0, steps_, result.columns);
      scale_rows();
      const int top = platform::afresh(0);  // see nearest_row()
      x_.store(
          result, top, [&](int i, int j, T value) { result(i, j) = value; },
          [&](int r) {
            const int i = platform::afresh(x_.row(r));
            return i < steps_ ? record_.origin[i] : i;
          });
    }
  }

  // Leaves lu and the pivots as LAPACK does. There can be no solve after it.
  template <class Exchanges>
  MANYMAT_FN void put_in_order(const Exchanges& pivots) const {
    for (int k = team_.rank(); k < steps_; k += Team::size) pivots.set(k, exchanged(k));
    const auto& window = x_.window;
    MANYMAT_ROLLED
    for (int left = 0; PIVOTING && left < lu_.columns; left += depth) {
      const View<T> some = x_.template part<depth>(lu_, left);
      window.load(some, 0, exchanged_rows(some));
      window.each_cell(some, 0, [&](int i, int j) { some(i, j) = window(i, j); });
    }
  }

 private:
  using Columns = Slab<T, M, Team>;
  using Column = typename Columns::Column;
  using Numbers = Array<int, Columns::height>;
  static constexpr int lanes = Team::lanes, run = Columns::run, height = Columns::height,
                       depth = Columns::depth;

  struct Record {
    T diagonal[M];
    Real<T> scales[M];         // of the rows in memory, if they are balanced
    Array<short, M> origin;    // where in memory each row lies
    unsigned short chosen[M];  // each pivot's number and lane
  };

  const Team team_{};
  Record& record_ = team_.template scratch<Record>();
  const View<T> lu_;
  const int steps_;
  const bool is_balanced_ = false;
  Columns x_;
  Numbers numbers_;  // what each register's row has become in the exchanges of this slab

  template <class A>
  MANYMAT_FN void factor(const A& a) {
    team_.sync();
    for (int i = team_.rank(); i < a.rows; i += Team::size) record_.origin[i] = i;
    MANYMAT_ROLLED
    for (int left = 0; left < a.columns; left += x_.most_columns) {
      const View<T> result = x_.part(lu_, left);
      load_exchanged(x_.part(a, left));
      substitute<lower>(0, min_of(left, steps_), result.columns);
      x_.each_row([&](int r) { numbers_[r] = x_.row(r); });
      factor_slab(left);
      x_.store(result, 0, [&](int i, int j, T x) { result(record_.origin[i], j) = x; });
      if constexpr (PIVOTING) record_order();
    }
    team_.sync();
  }

  template <class Matrix>
  MANYMAT_FN auto exchanged_rows(const Matrix& a) const {
    return [&](int i, int j) -> auto& { return a(record_.origin[i], j); };
  }
  template <class Matrix>
  MANYMAT_FN void load_exchanged(const Matrix& a) {
    x_.load(a, 0, exchanged_rows(a));
    scale_rows();
  }
  // Found anew for each slab. Kept, these would take the registers that hide the window's latency.
  MANYMAT_FN int nearest_row(int r) const {
    return min_of(platform::afresh(x_.row(r)), steps_ - 1);
  }
  MANYMAT_FN void scale_rows() {
    if (__builtin_expect(!is_balanced_, true)) return;
    x_.each_row([&](int r) {
      const Real<T> scale = record_.scales[record_.origin[nearest_row(r)]];
      x_.each_column(0, [&](int c) { x_.columns[c][r] = x_.columns[c][r] * scale; });
    });
  }

  // ---- Substitution

  enum Factor { lower, upper };

  // Takes the slab, which has so many columns, through those of the factor, or of its transpose,
  // from `first` to before `end`. After U, divide_by_diagonal() is still to come.
  template <Factor FACTOR, bool TRANSPOSED = false>
  MANYMAT_FN void substitute(int first, int end, int columns) {
    constexpr bool forward = (FACTOR == lower) != TRANSPOSED;
    // Only the inverse takes the transpose, and it has no use for exact quotients.
    using By = Conditional<TRANSPOSED, Reciprocal<T>, Divisor<T>>;
    auto& divisors = team_.template scratch<Array<By, depth>>();  // of the window's columns
    const View<T> factor = transposed_if(TRANSPOSED, lu_);
    const auto entry = exchanged_rows(lu_);
    MANYMAT_ROLLED
    for (int done = first; done < end; done += depth) {
      const int left = forward ? done : (end - 1 - done) / depth * depth;
      const int count = min_of(depth, end - left);
      if constexpr (FACTOR == upper) {
        team_.sync();
        if (const int j = team_.rank(); j < count) divisors[j] = By(diagonal(left + j));
      }
      x_.window.load(
          factor.block(0, left, forward ? factor.rows : left + count, count), forward ? left : 0,
          [&](int i, int j) -> T& { return TRANSPOSED ? entry(left + j, i) : entry(i, left + j); });
      if (!platform::wave_any(x_.number(0) < columns)) continue;
      x_.at_row(left, [&](auto own) {
        MANYMAT_ROLLED
        for (int nth = 0; nth < count; nth++)
          substitution_step<FACTOR, forward, own.value>(left, forward ? nth : count - 1 - nth,
                                                        divisors);
      });
    }
  }

  // For the window's column j, whose diagonal entry is in register OWN.
  template <Factor FACTOR, bool FORWARD, int OWN, class Divisors>
  MANYMAT_FN void substitution_step(int left, int j, const Divisors& divisors) {
    const int k = left + j;
    Array<T, run> solved;
    x_.each_column(0, [&](int c) {
      solved[c] = team_.from_lane(x_.columns[c][OWN], k);
      if constexpr (FACTOR == upper) solved[c] = solved[c] / divisors[j];
    });
    x_.each_row(FORWARD ? OWN : 0, FORWARD ? height : OWN + 1, [&](int r) {
      const T factor = x_.window(x_.row(r), j);
      x_.each_column(0, [&](int c) {
        T& x = x_.columns[c][r];
        if (r == OWN)
          subtract_product_if(FORWARD ? x_.row(r) > k : x_.row(r) < k, x, factor, solved[c]);
        else
          x = minus_product(x, factor, solved[c]);
      });
    });
  }

  template <class By>
  MANYMAT_FN void divide_by_diagonal() {
    x_.each_row([&](int r) {
      const By divisor(diagonal(nearest_row(r)));
      x_.each_column(0, [&](int c) { x_.columns[c][r] = x_.columns[c][r] / divisor; });
    });
  }

  // ---- Factoring a slab. The groups take turns to lead: one factors its run and posts the
  // multipliers, and then the others follow. Posts take two parts of the window in turn, which
  // saves a barrier.

  MANYMAT_FN void factor_slab(int left) {
    team_.sync();
    MANYMAT_ROLLED
    for (int leader = 0; leader < Team::groups && left + leader * run < steps_; leader++) {
      const int first = left + leader * run, post = leader % 2 * run;
      x_.in_groups(team_.group() == leader, [&](bool acts) { lead(first, post, acts); });
      team_.sync();
      MANYMAT_ROLLED
      for (int k = first; k < min_of(first + run, steps_); k++) {
        const Pivot pivot = take_pivot(numbers_, k, record_.chosen[k]);
        x_.in_groups(team_.group() > leader, [&](bool acts) {
          Column l;
          x_.each_row([&](int r) { l[r] = x_.window(x_.row(r), post + k - first); });
          subtract(0, numbers_, pivot, l, acts);
        });
      }
    }
  }

  struct Pivot {
    int k, lane;
    Array<bool, height> is_here;  // by register
  };

  // Exchanges the numbers of row k and the chosen one.
  MANYMAT_FN Pivot take_pivot(Numbers& numbers, int k, unsigned chosen) const {
    const int p = chosen / lanes;
    Pivot pivot = {k, int(chosen % lanes), {}};
    x_.each_row([&](int r) {
      pivot.is_here[r] = numbers[r] == p;
      numbers[r] = pivot.is_here[r] ? k : numbers[r] == k ? p : numbers[r];
    });
    return pivot;
  }

  MANYMAT_FN T entry(const Column& column, const Pivot& pivot) const {
    T value = column[0];
    x_.each_row(1, height, [&](int r) { value = select(pivot.is_here[r], column[r], value); });
    return team_.from_lane(value, pivot.lane);
  }

  // One step of elimination, in the register columns from `first` on.
  MANYMAT_FN void subtract(int first, const Numbers& numbers, const Pivot& pivot, const Column& l,
                           bool acts) {
    x_.each_column(first, [&](int c) {
      Column& x = x_.columns[c];
      const T u = entry(x, pivot);
      x_.each_row([&](int r) { subtract_product_if(acts && numbers[r] > pivot.k, x[r], l[r], u); });
    });
  }

  MANYMAT_FN void lead(int first, int post, bool acts) {
    Numbers numbers = numbers_;
    unrolled<run>([&](auto c) {
      const int k = first + c;
      if (k >= steps_) return;
      Column& l = x_.columns[c];
      const int chosen = PIVOTING ? first_largest(l, numbers, k) : k * lanes + k % lanes;
      const Pivot pivot = take_pivot(numbers, k, chosen);
      const T value = entry(l, pivot);
      const auto divisor = pivot_divisor(value);
      x_.each_row([&](int r) {
        l[r] = select(acts && numbers[r] > k, l[r] / divisor, l[r]);
        if (acts) x_.window(x_.row(r), post + c) = l[r];
      });
      if (acts && team_.lane() == 0) {
        record_.diagonal[k] = value;
        record_.chosen[k] = chosen;
      }
      subtract(c + 1, numbers, pivot, l, acts);
    });
  }

  MANYMAT_FN int first_largest(const Column& column, const Numbers& numbers, int k) const {
    Search<T> search;
    x_.each_row([&](int r) {
      if (k <= numbers[r] && numbers[r] < lu_.rows)
        search.offer(column[r], numbers[r] * lanes + team_.lane());
    });
    return search.winner(typename Team::Group{});
  }

  MANYMAT_FN void record_order() {
    Numbers origins;
    x_.each_row([&](int r) { origins[r] = record_.origin[min_of(x_.row(r), lu_.rows - 1)]; });
    team_.sync();
    x_.each_row([&](int r) {
      if (team_.group() == 0 && x_.row(r) < lu_.rows) record_.origin[numbers_[r]] = origins[r];
    });
  }
};

}  // namespace manymat
