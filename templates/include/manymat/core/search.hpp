// The search for a pivot, over a whole team.
#pragma once

#include <manymat/core/team.hpp>

namespace manymat {

// The first entry of largest |re| + |im| that a thread has been offered. NaN is the largest of all.
template <class T>
class Search {
 public:
  MANYMAT_FN void offer(T x, int where) {
    const Bits<T> key = smaller<Bits<T>>(pivot_key(x), Traits<T>::exponent_mask + 1);
    if (key > best_.key || (key == best_.key && where < best_.where)) best_ = {key, where};
  }

  // Where the team's is, by a tree reduction. Synchronise the team between two searches.
  template <class Team>
  MANYMAT_FN int winner(const Team& team) const {
    static_assert(Team::groups == 1 || (Team::lanes == 32 && Team::groups <= 32));
    Candidate best = among_lanes(team, best_);
    if constexpr (Team::groups > 1) {
      auto& finalists = team.template scratch<Array<Candidate, Team::groups>>();
      if (team.lane() == 0) finalists[team.group()] = best;
      team.sync();
      best = among_lanes(team, finalists[team.lane() % Team::groups]);
    }
    return best.where;
  }

 private:
  static constexpr int nowhere = 0x7fffffff;
  struct Candidate {
    Bits<T> key;
    int where;
  } best_ = {0, nowhere};

  template <class Team>
  static MANYMAT_FN Candidate among_lanes(const Team& team, Candidate own) {
    const Bits<T> key = team.largest(own.key);
    return {key, team.smallest(own.key == key ? own.where : nowhere)};
  }
};

// The place, from 0, of that entry in a vector that is not empty.
template <class Team, class Vector>
MANYMAT_FN int first_largest(const Team& team, const Vector& x) {
  using T = typename Vector::Value;
  constexpr int batch = platform::is_gpu ? 4 : 1;  // loads in flight
  Search<T> search;
  MANYMAT_ROLLED
  for (int first = team.rank(); first < x.rows; first += batch * Team::size) {
    MANYMAT_UNROLL
    for (int nth = 0; nth < batch; nth++) {
      const int i = min_of(first + nth * Team::size, x.rows - 1);
      search.offer(x[i], i);
    }
  }
  return search.winner(team);
}

}  // namespace manymat
