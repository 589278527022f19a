// y += alpha x. The whole team or crew calls these. With alpha = 0, x is not read.
#pragma once

#include <manymat/matrix/entries.hpp>

namespace manymat {

template <class Team, class T, class X, class Y>
MANYMAT_FN void axpy_direct(const Team& team, T alpha, const X& x, const Y& y) {
  if (is_zero(alpha)) return;
  transform(team, x, y.column(0),
            [&](int i, int, T entry) { return plus_product(y[i], alpha, entry); });
}

template <class Team, class T, class X, class Y>
MANYMAT_FN void axpy_pieces(Crew<Team>& crew, T alpha, const X& x, const Y& y) {
  share_pieces<16384, 1>(crew, y, [&](int first, int, int length, int) {
    axpy_direct(crew.team, alpha, x.block(first, 0, length, 1), y.block(first, 0, length, 1));
  });
}

}  // namespace manymat
