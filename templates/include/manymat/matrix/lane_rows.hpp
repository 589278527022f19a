// The rows of a column that fall to one lane: l, l + lanes, and so on.
#pragma once

#include <manymat/core/long_sum.hpp>
#include <manymat/core/team.hpp>
#include <manymat/core/view.hpp>

namespace manymat {

// A lane's registers of one column. On a CPU, a spare entry keeps a row from falling into one set
// of the cache.
template <class T, int HEIGHT>
using ColumnShare = Array<T, HEIGHT + (!platform::is_gpu && HEIGHT % 16 == 0)>;

// A column of up to MOST rows is in registers, padded with zeros, and `r` numbers the registers.
// With DYNAMIC it is in memory, and `r` is the row itself.
template <int MOST, class Team, class Count = int>
struct LaneRows {
  static constexpr int lanes = Team::lanes, height = ceil_div(MOST, lanes);
  static constexpr bool in_memory = MOST == DYNAMIC, is_padded = platform::is_gpu && !in_memory;

  Count count;

  static MANYMAT_FN int number(int r) { return in_memory ? r : r * lanes + Team{}.lane(); }
  MANYMAT_FN bool exists(int r) const { return !is_padded || number(r) < count; }
  MANYMAT_FN LaneRows<MOST, Team> only_if(bool condition) const {
    return {condition ? int(count) : 0};
  }

  // body(r) for the rows from `first` on. In registers that includes the padding, and the few
  // earlier rows that share a register with row `first`.
  template <class Body>
  MANYMAT_FN void each(int first, Body body) const {
    if constexpr (is_padded) {
      MANYMAT_UNROLL
      for (int r = 0; r < height; r++)
        if (r >= first / lanes) body(r);
    } else {
      for (int r = first + Team{}.lane(); r < count; r += lanes) body(r);
    }
  }

  // Folds sum = add(sum, r) over the same rows, and adds up the lanes.
  template <class Sum, class Add>
  MANYMAT_FN Sum sum(int first, Add add) const {
    Sum total{};
    if constexpr (is_padded || (!in_memory && MOST <= 2 * plain_terms)) {
      each(first, [&](int r) { total = add(total, r); });
    } else {
      if constexpr (in_memory && !platform::is_gpu) {
        constexpr int together = 8;  // a compiler may not reorder a sum to vectorise it
        if (count - first >= 2 * together) {
          const int end = count - (count - first) % together;
          const auto sums =
              long_sum<Array<Sum, together>>(first, end, together, [&](auto& parts, int top) {
                for (int n = 0; n < together; n++) parts[n] = add(parts[n], top + n);
              });
          for (const Sum& part : sums.items) total = total + part;
          first = end;
        }
      }
      total = total + long_sum<Sum>(first + Team{}.lane(), count, lanes,
                                    [&](Sum& part, int r) { part = add(part, r); });
    }
    return Team{}.sum_of_lanes(total);
  }

  // store(r, compute(r)) for the same rows, none of which depends on another.
  template <class Compute, class Store>
  MANYMAT_FN void update(int first, Compute compute, Store store) const {
    if constexpr (is_padded) {
      each(first, [&](int r) { store(r, compute(r)); });
    } else if constexpr (lanes == 1) {
      MANYMAT_INDEPENDENT
      for (int r = first; r < count; r++) store(r, compute(r));
    } else {
      constexpr int batch = 4;  // a load cannot pass a store that it might alias
      MANYMAT_ROLLED
      for (int top = first + Team{}.lane(); top < count; top += batch * lanes) {
        decltype(compute(0)) values[batch];
        MANYMAT_UNROLL
        for (int n = 0; n < batch; n++)
          if (top + n * lanes < count) values[n] = compute(top + n * lanes);
        MANYMAT_UNROLL
        for (int n = 0; n < batch; n++)
          if (top + n * lanes < count) store(top + n * lanes, values[n]);
      }
    }
  }
};

}  // namespace manymat
