// Room in which any thread of a team can reach any entry of a matrix: shared memory, or for a lone
// thread its own registers. Matrices pass through it to change their layout.
#pragma once

#include <manymat/matrix/registers.hpp>

namespace manymat {

// For up to M x N. A team has one for each T, size and TAG, so its contents are short-lived.
template <class T, int M, int N, class Team, int TAG = 0>
class OnChip {
 public:
  static_assert(Team::size == 1 || M * N * sizeof(T) <= largest_staged_bytes,
                "this function takes a matrix through shared memory, and so at most 32 KiB");

  MANYMAT_FN OnChip() : cells_(own_or_shared()) {}

  // Rows are an odd distance apart, which avoids bank conflicts along both axes.
  template <int ROWS = M, int COLUMNS = N>
  MANYMAT_FN auto view() {
    const View<T, ROWS, COLUMNS> cells = {cells_.items, ROWS, COLUMNS, COLUMNS | !is_lone, 1};
    return Conditional<is_lone, RegisterView<T, ROWS, COLUMNS>, View<T, ROWS, COLUMNS>>(cells);
  }

  // Returns its view.
  template <int ROWS, int COLUMNS, class Holder>
  MANYMAT_FN auto put(const Matrix<T, ROWS, COLUMNS, Holder>& a) {
    const auto cells = view<ROWS, COLUMNS>();
    Team{}.sync();
    a.store([&](int i, int j, T x) { cells(i, j) = x; });
    Team{}.sync();
    return cells;
  }
  template <int ROWS = M, int COLUMNS = N>
  MANYMAT_FN Matrix<T, ROWS, COLUMNS, Team> take() {
    Team{}.sync();
    return {{}, {}, view<ROWS, COLUMNS>()};
  }

 private:
  static constexpr bool is_lone = Team::size == 1;
  struct Cells : Array<T, M*(N | !is_lone)> {};
  using Storage = Conditional<is_lone, Cells, Cells&>;
  Storage cells_;

  static MANYMAT_FN Storage own_or_shared() {
    if constexpr (is_lone)
      return Cells{};
    else
      return Team{}.template spread_scratch<Cells>();
  }
};

}  // namespace manymat
