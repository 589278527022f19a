// Eigenvalues, in increasing order, and eigenvectors of a Hermitian matrix: tridiagonal reduction,
// and then the implicit QL or QR iteration. The whole team calls these; one thread writes `info`.
// Results are NaN if the matrix is not finite, or if `info` says that the iteration ran out.
//   *_small    a fixed order, in one thread's registers; this one takes Jacobi's method
//   *_padded   any order up to N, in shared memory or, if that is too small, in v
//   *_large    any order up to largest_hermitian, in workspace
#pragma once

#include <manymat/eigen/jacobi.hpp>
#include <manymat/eigen/ql.hpp>
#include <manymat/eigen/tridiagonal.hpp>
#include <manymat/lasrt.hpp>

namespace manymat {

template <int N, class Team, class T>
class HermitianProblem {
 public:
  // Copies the triangle of a, scaled, to the lower triangle z(i, j), and reduces it there.
  template <class A, class Lower>
  MANYMAT_FN HermitianProblem(const Team& team, char uplo, const A& a, const Lower& z)
      : n_(a.rows), shared_(team.template spread_scratch<Shared>()) {
    const A lower = transposed_if(uplo == 'U', a);
    const auto each_entry = [&](auto body) {
      for (int j = team.group(); j < n_; j += Team::groups)
        for (int i = j + team.lane(); i < n_; i += Team::lanes) body(i, j, z(i, j));
    };
    Bits<T> peak = 0;
    each_entry([&](int i, int j, T& x) {
      x = i == j ? from_real<T>(real_part(lower(i, j))) : conjugate_if(uplo == 'U', lower(i, j));
      peak = larger(peak, magnitude_bits(x));
    });
    peak = team.largest_of_all(peak);
    is_usable_ = is_finite<T>(peak);
    scaling_ = Scaling<R>::of_peak(peak);
    each_entry([&](int, int, T& x) { x = is_usable_ ? scaling_(x) : T{}; });
    team.sync();
    tridiagonalise(team, n_, z, shared_.d, shared_.e, shared_.line);
  }

  template <class W, class Info>
  MANYMAT_FN void find_values(const W& w, const Info& info) {
    if (team_.leads()) {
      TridiagonalIteration<R, true> iteration(n_, shared_.d, shared_.e);
      while (iteration.next().count) continue;
      *info = shared_.unconverged = iteration.unconverged();
      lasrt(n_, shared_.d);
    }
    write_values(w, [](int j) { return j; });
  }

  // z is the whole matrix whose lower triangle the constructor had. v may be z.
  template <class W, class V, class Info>
  MANYMAT_FN void find_vectors(const View<T>& z, const W& w, const V& v, const Info& info) {
    form_tridiagonal_q(team_, z);
    R *const c = shared_.rotations[0], *const s = shared_.rotations[1];
    TridiagonalIteration<R, false> iteration(n_, shared_.d, shared_.e);
    while (true) {
      const Sweep sweep = team_.from_leader([&] { return iteration.next(c, s); });
      if (!team_.in_wave(sweep.count > 0)) break;
      lasr(team_, 'R', sweep.direct, c, s, z.block(0, sweep.first, n_, sweep.count + 1));
    }

    if (team_.leads()) {
      *info = shared_.unconverged = iteration.unconverged();
      lasrt(n_, shared_.d, shared_.order);
    }
    write_values(w, [&](int j) { return shared_.order[j]; });
    MANYMAT_ROLLED
    for (int i = 0; i < n_; i++) {
      each_column([&](int j) { shared_.line[j] = z(i, shared_.order[j]); });
      team_.sync();
      each_column([&](int j) { v(i, j) = is_usable_ ? shared_.line[j] : not_a_number<T>(); });
    }
  }

 private:
  using R = Real<T>;
  struct Shared {
    R d[N];
    union {
      R e[N];
      int order[N];
    };
    union {
      T line[N];
      R rotations[2][N];
    };
    int unconverged;
  };

  const Team team_{};
  const int n_;
  Shared& shared_;
  Scaling<R> scaling_;
  bool is_usable_;

  template <class Body>
  MANYMAT_FN void each_column(Body body) const {
    for (int j = team_.rank(); j < n_; j += Team::size) body(j);
  }

  template <class W, class Place>
  MANYMAT_FN void write_values(const W& w, Place place) {
    team_.sync();
    is_usable_ = is_usable_ && !shared_.unconverged;
    each_column([&](int j) {
      w[j] = is_usable_ ? scaling_.inverse()(shared_.d[place(j)]) : not_a_number<R>();
    });
  }
};

template <class Team, class A, class W, class Info>
MANYMAT_FN void eigvalsh_small(const Team&, char uplo, const A& a, const W& w, const Info& info) {
  static_assert(Team::size == 1);
  const SmallHermitian<typename A::Value, A::fixed_rows, false> problem(uplo, a);
  problem.write_values(w);
  *info = problem.info;
}
template <class Team, class A, class W, class V, class Info>
MANYMAT_FN void eigh_small(const Team&, char uplo, const A& a, const W& w, const V& v,
                           const Info& info) {
  static_assert(Team::size == 1);
  const SmallHermitian<typename A::Value, A::fixed_rows, true> problem(uplo, a);
  problem.write_values(w);
  problem.write_vectors(v);
  *info = problem.info;
}

template <int N, class Team, class A, class W, class Info>
MANYMAT_FN void eigvalsh_padded(const Team& team, char uplo, const A& a, const W& w,
                                const Info& info) {
  using T = typename A::Value;
  struct Packed : Array<T, N*(N + 1) / 2> {};
  auto& cells = team.template spread_scratch<Packed>();
  const auto z = [&](int i, int j) -> T& { return (cells.items + (j * (2 * N - 1 - j) >> 1))[i]; };
  HermitianProblem<N, Team, T>(team, uplo, a, z).find_values(w, info);
}

template <int N, class Team, class A, class W, class T, class Info>
MANYMAT_FN void eigh_padded(const Team& team, char uplo, const A& a, const W& w, const View<T>& v,
                            const Info& info) {
  // Columns are an odd distance apart, which spreads both rows and columns over the banks.
  struct Square : Array<T, N*(N | 1)> {};
  View<T> z = v;  // which has to serve if there is no room
  if constexpr (!platform::is_gpu || sizeof(Square) <= 40 * 1024)
    z = {team.template spread_scratch<Square>().items, a.rows, a.rows, 1, N | 1};
  HermitianProblem<N, Team, T>(team, uplo, a, z).find_vectors(z, w, v, info);
}

// Four vectors of this length fit in shared memory. The specs' limit must be the same.
constexpr int largest_hermitian = 1024;

template <class Team, class A, class W, class Info, class T>
MANYMAT_FN void eigvalsh_large(const Team& team, char uplo, const A& a, const W& w,
                               const Info& info, const View<T>& zt) {
  HermitianProblem<largest_hermitian, Team, T>(team, uplo, a, zt.transposed()).find_values(w, info);
}
template <class Team, class A, class W, class V, class Info, class T>
MANYMAT_FN void eigh_large(const Team& team, char uplo, const A& a, const W& w, const V& v,
                           const Info& info, const View<T>& zt) {
  const View<T> z = zt.transposed();
  HermitianProblem<largest_hermitian, Team, T>(team, uplo, a, z).find_vectors(z, w, v, info);
}

}  // namespace manymat
