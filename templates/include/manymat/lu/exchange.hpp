// Row exchanges on matrices of any size in memory.
#pragma once

#include <manymat/core/view.hpp>

namespace manymat {

template <class Team, class T>
MANYMAT_FN void exchange_two_rows(const Team& team, const View<T>& a, int k, int p) {
  if (k == p) return;
  MANYMAT_ROLLED
  MANYMAT_INDEPENDENT
  for (int j = team.rank(); j < a.columns; j += Team::size) {
    const T old = a(k, j);
    a(k, j) = a(p, j);
    a(p, j) = old;
  }
}

constexpr int most_exchanges = 32;

// Exchanges rows k and pivots[k], for k from `first` to `end`, or with `undoes` in reverse order.
// One after another, each would wait for memory. So a GPU first works out where every row that is
// involved will come from, and then moves them all at once.
template <class Team, class T, class Exchanges>
MANYMAT_OUTLINED void exchange_few_rows(Team team, View<T> a, Exchanges pivots, int first, int end,
                                        bool undoes) {
  const int count = end - first;
  if constexpr (Team::size == 1) {
    for (int nth = 0; nth < count; nth++) {
      const int k = undoes ? end - 1 - nth : first + nth;
      exchange_two_rows(team, a, k, pivots[k]);
    }
  } else {
    struct Move {
      int from, to;
    };
    auto& moves = team.template scratch<Array<Move, 2 * most_exchanges>>();
    team.sync();
    MANYMAT_ROLLED
    for (int nth = team.rank(); nth < 2 * most_exchanges; nth += Team::size) {
      const int own = first + nth / 2, to = own < end && nth % 2 ? pivots[own] : own;
      int from = to;
      for (int back = 0; back < count && own < end; back++) {
        const int k = undoes ? first + back : end - 1 - back, p = pivots[k];
        from = from == k ? p : from == p ? k : from;
      }
      moves[nth] = {from, to};
    }
    team.sync();

    constexpr int each = 2 * most_exchanges / Team::groups;
    const Move* const own = &moves[team.group() * each];
    MANYMAT_ROLLED
    for (int left = 0; left < a.columns; left += Team::lanes) {
      const int j = left + team.lane();
      T moved[each];
      MANYMAT_UNROLL
      for (int nth = 0; nth < each; nth++)
        if (j < a.columns && own[nth].from != own[nth].to) moved[nth] = a(own[nth].from, j);
      team.sync();
      MANYMAT_UNROLL
      for (int nth = 0; nth < each; nth++)
        if (j < a.columns && own[nth].from != own[nth].to) a(own[nth].to, j) = moved[nth];
    }
    team.sync();
  }
}

// The same for the first `count` rows.
template <class Team, class T, class Exchanges>
MANYMAT_FN void exchange_rows(const Team& team, const View<T>& a, const Exchanges& pivots,
                              int count, bool undoes = false) {
  if constexpr (Exchanges::exist) {
    MANYMAT_ROLLED
    for (int done = 0; done < count && a.columns > 0; done += most_exchanges) {
      const int some = min_of(most_exchanges, count - done);
      const int first = undoes ? count - done - some : done;
      exchange_few_rows(team, a, pivots.from(0), first, first + some, undoes);
    }
  }
}

}  // namespace manymat
