// Sorts real numbers into increasing order, with NaN last. One thread calls these. A heap sort
// takes n log n steps whatever the values, and needs neither a stack nor scratch memory.
#pragma once

#include <manymat/core/number.hpp>

namespace manymat {

namespace detail {
template <class R>
MANYMAT_FN bool precedes(R a, R b) {
  return a < b || (a == a && b != b);
}

template <class Vector, class Precedes>
MANYMAT_FN void heap_sort(Vector& x, int n, Precedes precedes) {
  MANYMAT_ROLLED
  for (int unheaped = n / 2, end = n; end > 1;) {
    if (unheaped > 0)
      unheaped--;
    else
      exchange(x[0], x[--end]);
    MANYMAT_ROLLED
    for (int parent = unheaped, child; (child = 2 * parent + 1) < end; parent = child) {
      child += child + 1 < end && precedes(x[child], x[child + 1]);
      if (!precedes(x[parent], x[child])) break;
      exchange(x[parent], x[child]);
    }
  }
}
}  // namespace detail

// Sorts d[0], ..., d[n - 1].
template <class Vector>
MANYMAT_FN void lasrt(int n, Vector&& d) {
  detail::heap_sort(d, n, [](auto a, auto b) { return detail::precedes(a, b); });
}

// Leaves d as it is, and lists its places in sorted order. Equal values keep theirs.
template <class Vector, class Order>
MANYMAT_FN void lasrt(int n, const Vector& d, Order&& order) {
  for (int i = 0; i < n; i++) order[i] = i;
  detail::heap_sort(order, n, [&](int i, int j) {
    return detail::precedes(d[i], d[j]) || (i < j && !detail::precedes(d[j], d[i]));
  });
}

}  // namespace manymat
