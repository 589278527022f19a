// y = alpha op(A) x + beta y. The whole team or crew calls these. a is already transposed, so of
// the options only 'C' matters. alpha = 0 hides A and x, and beta = 0 hides y.
#pragma once

#include <manymat/core/crew.hpp>
#include <manymat/product/direct.hpp>

namespace manymat {

// Each thread takes whole rows, so the team should be groups of one lane.
template <class Team, class T, class A, class X, class Y>
MANYMAT_FN void gemv_direct(const Team& team, char trans, T alpha, const A& a, const X& x, T beta,
                            const Y& y) {
  multiply_directly<1, 1>(team, alpha, whole(a, trans == 'C'), whole(x), beta, y);
}

// Each task takes as many rows as a group has lanes, and the lanes follow a's memory.
template <class Team, class T, class A, class X, class Y>
MANYMAT_FN void gemv_strips(Crew<Team>& crew, char trans, T alpha, const A& a, const X& x, T beta,
                            const Y& y) {
  const Team& team = crew.team;
  const auto matrix = whole(a, trans == 'C');
  const auto partial_sum = [&](int i, int first, int step) {
    return long_sum<T>(first, a.columns, step, [&](T& sum, int j) {
      sum = plus_product(sum, matrix.inside(min_of(i, a.rows - 1), j), x[j]);
    });
  };
  const auto write = [&](int i, T sum) {
    if (i < a.rows) y[i] = is_zero(beta) ? scaled(alpha, sum) : scaled(alpha, sum) + beta * y[i];
  };
  crew.share(ceil_div(a.rows, Team::lanes), [&](int nth) {
    const int top = nth * Team::lanes;
    if (walks_down(a)) {
      const Array<T, 1> own = {{partial_sum(top + team.lane(), team.group(), Team::groups)}};
      const T sum = team.sum_of_groups(own)[0];
      if (team.group() == 0) write(top + team.lane(), sum);
    } else {
      static_assert(Team::lanes % Team::groups == 0);
      for (int i = top + team.group(); i < top + Team::lanes; i += Team::groups) {
        const T sum = team.sum_of_lanes(partial_sum(i, team.lane(), Team::lanes));
        if (team.lane() == 0) write(i, sum);
      }
    }
  });
}

}  // namespace manymat
