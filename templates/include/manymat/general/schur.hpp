// Makes a matrix block upper triangular, H = Z^H A Z, with blocks of order 1 and 2: reflectors make
// it Hessenberg, and Francis's double-shift steps do the rest. A complex one takes the same way.
//
// Every thread works out every reflector, and each applies it to rows or columns of its own. Teams
// that share a wave keep step: one that has nothing left to do goes along with no rows.
#pragma once

#include <manymat/eigen/deflation.hpp>
#include <manymat/general/balance.hpp>
#include <manymat/general/pair.hpp>
#include <manymat/qr/unblocked.hpp>

namespace manymat {

// Without Z, only the diagonal blocks are right.
template <class Team, class T, bool WITH_Z>
class SchurForm {
 public:
  MANYMAT_FN SchurForm(const View<T>& h, const View<T>& z) : h_(h), z_(z), n_(h.rows) {}

  // Returns how many of the rest are still unsolved when the steps run out.
  MANYMAT_FN int reduce(Unsolved rest) const {
    make_hessenberg(rest);
    int steps_left = 2 * sweeps_per_order * max_of(n_, 10), tries = 0;
    MANYMAT_ROLLED
    for (int last = rest.last;;) {
      const Unsolved block = last_block(rest.first, last);
      tries = block.last == last ? tries + 1 : 1;
      last = block.last;
      const bool goes_on = last >= rest.first && steps_left-- > 0;
      if (!team_.in_wave(goes_on)) return last - rest.first + 1;
      step(goes_on ? block : Unsolved{0, -1}, tries);
    }
  }

 private:
  using R = Real<T>;
  using C = Complex<R>;
  static constexpr bool shares_wave = Team::size > 1 && Team::per_block > 1;
  const Team team_{};
  const View<T> h_, z_;
  const int n_;

  // H = P^H H P, for the reflector of rows k, k + 1, ..., in the columns from k on and the rows
  // down to `bottom`. If that is negative, nothing changes.
  template <class Length, class Vector>
  MANYMAT_FN void reflect_both_ways(Unsolved block, int k, Length length, Vector v, T tau,
                                    int bottom) const {
    const auto reflect_row = [&](auto x, bool is_conjugate) {
      T sum = x(0);
      for (int j = 1; j < length; j++)
        sum = plus_product(sum, x(j), conjugate_if(is_conjugate, v(j)));
      sum = sum * conjugate_if(is_conjugate, tau);
      x(0) = x(0) - sum;
      for (int j = 1; j < length; j++)
        x(j) = minus_product(x(j), sum, conjugate_if(!is_conjugate, v(j)));
    };
    const auto turn = [&](const View<T>& a, int first, int last, bool is_conjugate) {
      if (shares_wave && bottom < 0) return;
      // A load cannot pass a store, so a lone GPU thread takes several rows at a time. The last may
      // be taken twice, to the same effect.
      constexpr int batch = platform::is_gpu && Team::size == 1 && !is_same<Length, int> ? 4 : 1;
      MANYMAT_ROLLED
      for (int i = first + team_.rank(); i <= last; i += batch * Team::size) {
        if constexpr (batch > 1) {
          Array<Array<T, Length::value>, batch> rows;
          const auto each = [&](auto body) {
            unrolled<batch * Length::value>([&](int e) {
              body(rows[e / length][e % length], a(min_of(i + e / length, last), k + e % length));
            });
          };
          each([](T& x, const T& entry) { x = entry; });
          unrolled<batch>(
              [&](int r) { reflect_row([&](int j) -> T& { return rows[r][j]; }, is_conjugate); });
          each([](const T& x, T& entry) { entry = x; });
        } else {
          reflect_row([&](int j) -> T& { return a(i, k + j); }, is_conjugate);
        }
      }
    };
    turn(h_.transposed(), k, WITH_Z ? n_ - 1 : block.last, true);
    team_.sync();
    turn(h_, WITH_Z ? 0 : block.first, bottom, false);
    if constexpr (WITH_Z) turn(z_, 0, n_ - 1, false);
    team_.sync();
  }

  MANYMAT_FN void make_hessenberg(Unsolved rest) const {
    if (shares_wave) rest = {0, n_ - 1};
    MANYMAT_ROLLED
    for (int k = rest.first + 1; k < rest.last; k++) {
      const View<T> v = h_.block(k, k - 1, rest.last - k + 1, 1);
      const auto p = make_reflector<T>(team_, v.rows, [&](int i) -> T& { return v[i]; });
      reflect_both_ways(rest, k, v.rows, [&](int i) { return v[i]; }, p.tau, rest.last);
      for (int i = team_.rank(); i < v.rows; i += Team::size) v[i] = from_real<T>(i ? 0 : p.beta);
    }
    team_.sync();
  }

  // The lowest one of order 3 or more in rows top..last. If there is none, it ends above them.
  MANYMAT_FN Unsolved last_block(int top, int last) const {
    MANYMAT_ROLLED
    for (;;) {
      int first = last;
      while (first > top && !splits(first, top)) first--;
      team_.sync();
      if (first > top && team_.leads()) h_(first, first - 1) = T{};
      team_.sync();
      const bool is_solved = last >= top && last - first < 2;
      if (!team_.in_wave(is_solved)) return {first, last};
      if (is_solved) last = first - 1;
    }
  }

  // Whether entry (k, k - 1) is negligible. The second test, Ahues and Tisseur's, keeps the small
  // eigenvalues of a graded matrix.
  MANYMAT_FN bool splits(int k, int top) const {
    const R below = absolute_sum(h_(k, k - 1));
    const R tiny = two_to_the<R, 1 - Traits<R>::bias>() * n_;
    if (below <= tiny) return true;
    R beside = absolute_sum(h_(k - 1, k - 1)) + absolute_sum(h_(k, k));
    if (beside == 0 && k - 2 >= top) beside += absolute_sum(h_(k - 1, k - 2));
    if (below > epsilon<R>() * beside) return false;
    const R above = absolute_sum(h_(k - 1, k)), own = absolute_sum(h_(k, k));
    const R gap = absolute_sum(h_(k - 1, k - 1) - h_(k, k));
    const R size = larger(below, above) + larger(own, gap);
    return smaller(below, above) * (larger(below, above) / size) <=
           larger(tiny, epsilon<R>() * smaller(own, gap) * (larger(own, gap) / size));
  }

  // The first column of (H - s I) (H - t I), in any scale.
  MANYMAT_FN Array<T, 3> first_column(Unsolved block, int tries) const {
    const int k = block.first, last = block.last;
    const GeneralPair<T> corner(h_(last - 1, last - 1), h_(last - 1, last), h_(last, last - 1),
                                h_(last, last));
    C t = corner.values[1];  // of two real ones, the nearer serves twice
    C s = select(Traits<T>::is_complex || corner.are_conjugates, corner.values[0], t);
    if (tries % 10 == 0) {  // exceptional shifts: on a cyclic permutation the usual ones stall
      const int end = tries % 20 ? k + 2 : last;
      const R size = absolute_sum(h_(end, end - 1)) + absolute_sum(h_(end - 1, end - 2));
      const C centre = as_complex(h_(tries % 20 ? k : last, tries % 20 ? k : last));
      s = centre + C{R(0.75), R(0.66)} * size;
      t = centre + C{R(0.75), R(-0.66)} * size;
    }
    const C from_s = as_complex(h_(k, k)) - s, from_t = as_complex(h_(k, k)) - t;
    const R scale = safe_scale(absolute_sum(from_t) + absolute_sum(h_(k + 1, k)));
    const T below = h_(k + 1, k) * scale;
    const auto narrowed = [](C x) {
      if constexpr (Traits<T>::is_complex)
        return x;
      else
        return x.re;
    };
    return {{plus_product(narrowed(from_s * (from_t * scale)), h_(k, k + 1), below),
             below * narrowed(from_s + (as_complex(h_(k + 1, k + 1)) - t)),
             below * h_(k + 2, k + 1)}};
  }

  // That column's reflector makes a bulge, and the next ones chase it out.
  MANYMAT_FN void step(Unsolved block, int tries) const {
    const Array<T, 3> column = block.last > 0 ? first_column(block, tries) : Array<T, 3>{};
    MANYMAT_ROLLED
    for (int k = block.first; team_.in_wave(k + 2 <= block.last); k++) chase<3>(block, k, column);
    chase<2>(block, block.last - 1, {});
  }

  template <int LENGTH>
  MANYMAT_FN void chase(Unsolved block, int k, Array<T, 3> v) const {
    const bool exists = !shares_wave || (0 <= k && k + LENGTH - 1 <= block.last);
    const bool is_bulge = exists && k > block.first;
    if (is_bulge) unrolled<LENGTH>([&](int i) { v[i] = h_(k + i, k - 1); });
    const Reflector<T> p(
        v[0], [&](auto add) { return add(add(R{}, v[1]), v[2]); }, [](bool x) { return x; });
    const auto tail = [second = p.v(v[1]), third = p.v(v[2])](int i) {
      return select(i == 1, second, third);
    };
    team_.sync();
    if (is_bulge && team_.leads())
      unrolled<LENGTH>([&](int i) { h_(k + i, k - 1) = from_real<T>(i ? 0 : p.beta); });
    const int bottom = exists ? min_of(k + 3, block.last) : -1;
    reflect_both_ways(block, k, Constant<LENGTH>{}, tail, p.tau, bottom);
  }
};

}  // namespace manymat
