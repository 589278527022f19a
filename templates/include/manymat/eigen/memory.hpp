// Eigenvalues and vectors of a Hermitian matrix in workspace.
#pragma once

#include <manymat/eigen/ql.hpp>
#include <manymat/eigen/tridiagonal.hpp>
#include <manymat/eigen/turns.hpp>
#include <manymat/lasrt.hpp>

namespace manymat {

// Two vectors of this length are in shared memory. The specs' limit must be the same.
constexpr int largest_hermitian = 1024;

template <class Team, class T>
class HermitianInMemory {
 public:
  // Copies a, scaled, to the workspace zt[n, n], and reduces it there. spare has 16 n reals.
  template <class A>
  MANYMAT_FN HermitianInMemory(char uplo, const A& a, const View<T>& zt, Real<T>* spare)
      : n_(a.rows), z_{zt.data, n_, n_, 1, zt.row_stride}, room_(spare) {
    const A lower = transposed_if(uplo == 'U', a);
    Bits<T> peak = 0;
    each_entry([&](int i, int j) {
      const T x = conjugate_if((i < j) != (uplo == 'U'), lower(max_of(i, j), min_of(i, j)));
      z_(i, j) = i == j ? from_real<T>(real_part(x)) : x;
      peak = larger(peak, magnitude_bits(z_(i, j)));
    });
    peak = team_.largest_of_all(peak);
    is_usable_ = is_finite<T>(peak);
    scaling_ = Scaling<R>::of_peak(peak);
    each_entry([&](int i, int j) { z_(i, j) = is_usable_ ? scaling_(z_(i, j)) : T{}; });
    tridiagonalise(team_, z_, shared_.d, shared_.e, reinterpret_cast<T*>(room_));
  }

  template <class W, class Info>
  MANYMAT_FN void find_values(const W& w, const Info& info) {
    TridiagonalIteration<R, true> iteration(team_.leads() ? n_ : 0, shared_.d, shared_.e);
    for (SweptBlock block; (block = iteration.next_block()).count();)
      iteration.sweep(block, [](R, R) {});
    write_values(iteration, w, info);
  }

  template <class W, class V, class Info>
  MANYMAT_FN void find_vectors(const W& w, const V& v, const Info& info) {
    form_tridiagonal_q(team_, z_);
    TridiagonalIteration<R, false> iteration(n_, shared_.d, shared_.e);
    const Turns<R> turns(n_, room_);
    in_rounds_of_sweeps<R>(
        team_, iteration, [&] { turns.clear(team_); },
        [&](int nth, SweptBlock block) { iteration.sweep(block, turns.recorder(nth, block)); },
        [&](SweptBlock block) { turns.apply(team_, block, z_); });
    write_values(iteration, w, info);
    each_entry([&](int i, int j) {
      v(i, j) = is_usable_ ? z_(i, shared_.order[j]) + T{} : not_a_number<T>();
    });
  }

 private:
  using R = Real<T>;
  struct Shared {
    R d[largest_hermitian];
    union {
      R e[largest_hermitian];
      int order[largest_hermitian];
    };
  };

  const Team team_{};
  const int n_;
  const View<T> z_;
  R* const room_;
  Shared& shared_ = team_.template scratch<Shared>();
  Scaling<R> scaling_;
  bool is_usable_;

  template <class Body>
  MANYMAT_FN void each_entry(Body body) const {
    for (int j = team_.group(); j < n_; j += Team::groups)
      for (int i = team_.lane(); i < n_; i += Team::lanes) body(i, j);
  }

  template <class Iteration, class W, class Info>
  MANYMAT_FN void write_values(const Iteration& iteration, const W& w, const Info& info) {
    is_usable_ &= team_.from_leader([&] {
      const int unconverged = iteration.unconverged();
      *info = unconverged;
      lasrt(n_, shared_.d, shared_.order);
      return unconverged == 0;
    });
    for (int j = team_.rank(); j < n_; j += Team::size)
      w[j] = is_usable_ ? scaling_.inverse()(shared_.d[shared_.order[j]]) : not_a_number<R>();
  }
};

}  // namespace manymat
