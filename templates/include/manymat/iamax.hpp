// The position, from 1, of the first entry of largest |re| + |im|, or of the first NaN; 0 if x is
// empty. The whole team calls it; the leader writes the result.
#pragma once

#include <manymat/core/search.hpp>

namespace manymat {

template <class Team, class X, class Result>
MANYMAT_FN void iamax_direct(const Team& team, const X& x, const Result& result) {
  const int position = x.rows > 0 ? first_largest(team, x) + 1 : 0;
  if (team.leads()) *result = position;
}

}  // namespace manymat
