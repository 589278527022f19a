// Compile-time helpers that the standard library would otherwise provide.
#pragma once

#include <manymat/core/platform.hpp>

namespace manymat {

template <bool CONDITION, class Then, class Else>
struct Choose {
  using Type = Then;
};
template <class Then, class Else>
struct Choose<false, Then, Else> {
  using Type = Else;
};
template <bool CONDITION, class Then, class Else>
using Conditional = typename Choose<CONDITION, Then, Else>::Type;

template <class T>
struct WithoutConst {
  using Type = T;
};
template <class T>
struct WithoutConst<const T> {
  using Type = T;
};
template <class T>
using Mutable = typename WithoutConst<T>::Type;

template <class A, class B>
constexpr bool is_same = false;
template <class A>
constexpr bool is_same<A, A> = true;

MANYMAT_CONSTEXPR int ceil_div(int a, int b) { return (a + b - 1) / b; }
MANYMAT_CONSTEXPR int min_of(int a, int b) { return a < b ? a : b; }
MANYMAT_CONSTEXPR int max_of(int a, int b) { return a > b ? a : b; }
MANYMAT_CONSTEXPR int power_of_two_from(int a) {
  return a <= 1 ? 1 : 2 * power_of_two_from(ceil_div(a, 2));
}

enum class Direction { forward, backward };

// An int whose value is part of its type.
template <int VALUE>
struct Constant {
  static constexpr int value = VALUE;
  MANYMAT_CONSTEXPR operator int() const { return VALUE; }
};

template <class T, int SIZE>
struct Array {
  T items[SIZE];
  MANYMAT_FN T& operator[](int i) { return items[i]; }
  MANYMAT_FN const T& operator[](int i) const { return items[i]; }
};

// A SIMD vector, or one Lane, at any place in an array of Lanes.
template <class X, class Lane>
struct __attribute__((packed, aligned(alignof(Lane)), may_alias)) Unaligned {
  X value;
};
template <class Lane>
struct Unaligned<Lane, Lane> {
  Lane value;
};

namespace detail {
template <int FIRST, int COUNT, class Body>
MANYMAT_FN void expand(Body& body) {
  if constexpr (COUNT == 1) {
    body(Constant<FIRST>{});
  } else {
    expand<FIRST, COUNT / 2>(body);
    expand<FIRST + COUNT / 2, COUNT - COUNT / 2>(body);
  }
}
}  // namespace detail

// body(0), ..., body(COUNT - 1), for bodies too long to trust to MANYMAT_UNROLL.
// On a CPU only the shortest loops gain from it.
template <int COUNT, class Body>
MANYMAT_FN void unrolled(Body body) {
  if constexpr (platform::is_gpu || COUNT <= 8)
    detail::expand<0, COUNT>(body);
  else
    for (int i = 0; i < COUNT; i++) body(i);
}

}  // namespace manymat
