// The singular value decomposition of a large matrix with no more columns than rows, by a crew:
// bidiagonal reduction, divide and conquer, and the reflectors in blocks.
#pragma once

#include <manymat/conquer/reduction.hpp>
#include <manymat/conquer/tree.hpp>
#include <manymat/qr/blocked.hpp>

namespace manymat {

// u.result gets U, which may be square, and v.result V. wt is n x m, `lines` 5 x m, and `reals` a
// MergeRoom. The workspace that only vectors need is vt, `mix` and the two rooms, all n x n, and a
// BlockReflector's.
template <class Team, class A, class T, class Lines, class... Reflecting>
MANYMAT_FN Conquered<T, true> conquer_singular(Crew<Team>& crew, const A& a, const View<T>& wt,
                                               const Lines& lines, Real<T>* reals,
                                               const TreeVectors<T>& u, const TreeVectors<T>& v,
                                               const View<T>& vt, const View<T>& mix,
                                               const Reflecting&... reflecting) {
  constexpr bool may_have_vectors = sizeof...(Reflecting) > 0;
  const int n = a.columns;
  const View<T> w = wt.transposed();
  const View<T> right = v.result.rows ? vt.transposed() : View<T>{&lines(4, 0), n, n, 1, 0};
  const auto loaded = load_scaled(crew, w, [&](int i, int j) { return T(a(i, j)); });

  // The tree's order is increasing.
  const auto reversed = [&](const TreeVectors<T>& x) -> TreeVectors<T> {
    const int order = min_of(x.result.rows, n);
    return {x.result.block(0, 0, order, order).transposed().upside_down().transposed(), x.room};
  };
  const MergeTree<Team, T, true> tree(crew, n, reals);
  Conquered<T, true> found = {tree.room, loaded.scaling, loaded.is_finite};
  if (loaded.is_finite && n > 0) {
    if (v.result.rows) fill(crew, right, T{});  // a block of reflectors is loaded whole
    make_bidiagonal(crew, w, right, tree.room.diagonal(), tree.room.beside(), &lines(0, 0),
                    &lines(1, 0), &lines(2, 0), &lines(3, 0));
    found.info = tree.template solve<may_have_vectors>(reversed(v), reversed(u), mix);
  }

  if constexpr (may_have_vectors) {
    MANYMAT_COMPACT
    for (int is_right = 0; is_right < 2; is_right++) {
      const View<T> x = is_right ? v.result : u.result, h = is_right ? right : w;
      if (!found.is_usable()) fill(crew, x, not_a_number<T>());
      if (!found.is_usable() || !x.rows) continue;
      const View<T> below = x.block(n, 0, x.rows - n, x.columns);
      transform(crew, below, below, [&](int i, int j, T) { return constant<T>(n + i == j); });
      fill(crew, x.block(0, n, n, x.columns - n), T{});
      BlockReflector(crew, reflecting...)
          .apply(h.block(is_right, 0, x.rows - is_right, n - is_right).read_only(),
                 lines.transposed().column(is_right).read_only(), false,
                 x.block(is_right, 0, x.rows - is_right, x.columns));
    }
  }
  return found;
}

}  // namespace manymat
