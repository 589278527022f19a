// Calls a routine's kernel on the values of a fused function. The whole team calls this.
#pragma once

#include <manymat/core/crew.hpp>
#include <manymat/fused/values.hpp>

namespace manymat::fused {

// An operand of M x N, of which the kernel expects ROWS and COLUMNS to be fixed, or DYNAMIC.
template <bool IS_READ, int M, int N, int ROWS, int COLUMNS, class Value>
struct Passed {
  using T = EntryOf<Value>;
  Value& value;

  MANYMAT_FN auto view() const { return as_expected(value.cells); }

  // For a kernel that one thread runs.
  struct Copy {
    Value& value;
    Held<T, M, N, Solo> own;

    MANYMAT_FN auto view() { return view_of(own); }
    template <class Team>
    MANYMAT_FN void finish(const Team& team) const {
      if constexpr (!IS_READ)
        each_entry(team, own, [&](int i, int j, T x) { write(value, i, j, x); });
    }
  };
  // A CPU's held values are in memory already, and none shares it with another.
  struct Itself {
    Value& value;

    MANYMAT_FN auto view() const { return view_of(value); }
    MANYMAT_FN void finish(Solo) const {}
  };
  MANYMAT_FN auto copy() const {
    if constexpr (!platform::is_gpu && is_same<Mutable<Value>, Held<T, M, N, Solo>>)
      return Itself{value};
    else if constexpr (IS_READ)
      return Copy{value, held<M, N>(Solo{}, value)};
    else
      return Copy{value, {}};
  }

 private:
  template <class Whole>
  static MANYMAT_FN auto view_of(Whole& x) {
    if constexpr (ROWS == M && COLUMNS == N)
      return x.matrix.view();
    else
      return as_expected(x.matrix.view());
  }
  template <class Cells>
  static MANYMAT_FN auto as_expected(const Cells& a) {
    using Element = Conditional<IS_READ, const T, T>;
    return View<Element, ROWS, COLUMNS>{a.data, M, N, a.row_stride, a.column_stride};
  }
};
template <int M, int N, int ROWS = M, int COLUMNS = N, class Value>
MANYMAT_FN Passed<true, M, N, ROWS, COLUMNS, const Value> in(const Value& value) {
  return {value};
}
template <int M, int N, int ROWS = M, int COLUMNS = N, class Value>
MANYMAT_FN Passed<false, M, N, ROWS, COLUMNS, Value> out(Value& value) {
  return {value};
}

// A scalar that the kernel takes by value.
template <class T>
struct Number {
  T value;

  MANYMAT_FN T view() const { return value; }
  MANYMAT_FN Number copy() const { return *this; }
  template <class Team>
  MANYMAT_FN void finish(const Team&) const {}
};
template <class Value>
MANYMAT_FN Number<EntryOf<Value>> number(const Value& value) {
  return {value({})};
}

// The team's threads in at least so many groups, and as many lanes as that leaves.
MANYMAT_CONSTEXPR int lanes_with(int groups, int threads) {
  int lanes = 1;
  while (lanes < 32 && threads % (2 * lanes) == 0 && threads / (2 * lanes) >= groups) lanes *= 2;
  return lanes;
}

// For a kernel whose own team is LANES x GROUPS. If that is one thread, each runs it for itself.
template <int LANES, int GROUPS, class Threads, class Kernel, class... Operands>
MANYMAT_FN void call(const Threads& team, Kernel kernel, const Operands&... operands) {
  static_assert(LANES * GROUPS <= Threads::size, "the team is too small for one of its calls");
  team.sync();
  if constexpr (LANES * GROUPS == 1) {
    [&](auto... copies) __attribute__((always_inline)) {
      kernel(Team<1, 1, Threads::block>{}, copies.view()...);
      team.sync();  // an output may lie where an input did
      (copies.finish(team), ...);
    }(operands.copy()...);
  } else {
    constexpr int lanes = lanes_with(GROUPS, Threads::size);
    kernel(Team<lanes, Threads::size / lanes, Threads::block>{}, operands.view()...);
  }
  team.sync();
}

// For a CPU's kernel that takes a crew.
template <class Kernel>
MANYMAT_FN auto with_crew(Kernel kernel) {
  return [kernel](Solo, auto... operands) {
    Crew<Solo> crew;
    kernel(crew, operands...);
  };
}

}  // namespace manymat::fused
