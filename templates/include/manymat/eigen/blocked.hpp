// Eigenvalues and vectors of a large Hermitian matrix, by a crew: tridiagonal reduction, divide and
// conquer, and the reflectors in blocks.
#pragma once

#include <manymat/conquer/reduction.hpp>
#include <manymat/conquer/tree.hpp>
#include <manymat/qr/blocked.hpp>

namespace manymat {

// zt is n x n, `lines` 3 x n, and `reals` a MergeRoom. The workspace that only vectors need is
// v.room and `mix`, n x n, and a BlockReflector's.
template <class Team, class A, class W, class Info, class T, class Lines, class... Reflecting>
MANYMAT_FN void conquer_hermitian(Crew<Team>& crew, char uplo, const A& a, const W& w,
                                  const Info& info, const View<T>& zt, const Lines& lines,
                                  Real<T>* reals, const TreeVectors<T>& v, const View<T>& mix,
                                  const Reflecting&... reflecting) {
  constexpr bool may_have_vectors = sizeof...(Reflecting) > 0;
  const int n = a.rows;
  const View<T> z = zt.transposed(), tau = lines.transposed().column(0);
  const A lower = transposed_if(uplo == 'U', a);
  const auto loaded = load_scaled(crew, z, [&](int i, int j) {
    const T x = conjugate_if((i < j) != (uplo == 'U'), T(lower(max_of(i, j), min_of(i, j))));
    return i == j ? from_real<T>(real_part(x)) : x;
  });

  const MergeTree<Team, T, false> tree(crew, n, reals);
  Conquered<T, false> found = {tree.room, loaded.scaling, loaded.is_finite};
  if (loaded.is_finite && n > 0) {
    make_tridiagonal(crew, z, tree.room.diagonal(), tree.room.beside(), tau.data, &lines(1, 0),
                     &lines(2, 0));
    found.info = tree.template solve<may_have_vectors>(v, {}, mix);
  }
  found.write(crew, w, info);
  if constexpr (may_have_vectors) {
    if (!found.is_usable()) return fill(crew, v.result, not_a_number<T>());
    if (v.result.rows)
      BlockReflector(crew, reflecting...)
          .apply(z.block(1, 0, n - 1, n - 1).read_only(), tau.read_only(), false,
                 v.result.block(1, 0, n - 1, n));
  }
}

}  // namespace manymat
