// Divide and conquer, from single columns upwards: the eigenvalues and vectors of a real
// tridiagonal matrix, or the SINGULAR ones of an upper bidiagonal one. All the merges of a level go
// side by side, with a thread for each column, and products bring the vectors along.
#pragma once

#include <manymat/conquer/merge.hpp>
#include <manymat/product/tiled.hpp>

namespace manymat {

// Where n x n vectors go, and workspace of that shape. A result that is not wanted has no rows.
template <class T>
struct TreeVectors {
  View<T> result, room;

  // Those of the parts at this depth, one below the other. Two depths fit side by side.
  MANYMAT_FN View<T> at(int depth) const {
    const int n = room.rows;
    return depth ? room.block(0, depth % 2 ? 0 : ceil_div(n, 2), n, ceil_div(n, 1 << depth))
                 : result;
  }
};

// The values that a tree has found, of a scaled matrix.
template <class T, bool SINGULAR>
struct Conquered {
  using R = Real<T>;
  MergeRoom<R, SINGULAR> room;
  Scaling<R> scaling;
  bool is_finite;
  int info = 0;

  MANYMAT_FN bool is_usable() const { return is_finite && !info; }
  // Singular values decrease, and eigenvalues increase.
  MANYMAT_FN R value(int j) const { return room.columns()[SINGULAR ? room.n - 1 - j : j].value; }

  // Adding 0 clears the sign of a zero.
  template <class Team, class Values, class Info>
  MANYMAT_FN void write(Crew<Team>& crew, const Values& values, const Info& its_info) const {
    transform(crew, values, values.column(0), [&](int j, int, R) {
      return is_usable() ? scaling.inverse()(value(j)) + 0 : not_a_number<R>();
    });
    report(crew, its_info, info);
  }
};

template <class Team, class T, bool SINGULAR>
class MergeTree {
  using R = Real<T>;
  using Node = Merge<R, SINGULAR>;

 public:
  const MergeRoom<R, SINGULAR> room;  // the caller fills its diagonal, and the one beside it

  MANYMAT_FN MergeTree(Crew<Team>& crew, int n, R* reals) : room{n, reals}, crew_(crew) {}

  // The values end in room.columns(), in increasing order, and the vectors in the same. `mix` is
  // n x n workspace, if there are any. Returns LAPACK's `info`.
  template <bool MAY_HAVE_VECTORS>
  MANYMAT_FN int solve(const TreeVectors<T>& right, const TreeVectors<T>& left,
                       const View<T>& mix) const {
    int leaves = 1;
    while (1 << leaves < room.n) leaves++;
    each_column([&](int j) {
      const R sign = Node::start(room, j);
      if (right.result.rows) right.at(leaves)[j] = constant<T>(1);
      if (left.result.rows) left.at(leaves)[j] = from_real<T>(sign);
      if (j == 0) room.has_failed() = 0;
    });

    MANYMAT_ROLLED
    for (int depth = leaves - 1; depth >= 0; depth--) {
      each_column([&](int j) { node_of(depth, j).sort(j); });
      each_column([&](int j) { node_of(depth, j).deflate(j); });
      each_column([&](int j) { node_of(depth, j).solve(j); });
      each_column([&](int j) { node_of(depth, j).correct(j); });
      each_column([&](int j) { node_of(depth, j).finish(j); });
      if constexpr (MAY_HAVE_VECTORS) {
        MANYMAT_COMPACT
        for (int is_left = 0; is_left <= SINGULAR; is_left++) {
          const TreeVectors<T> vectors = is_left ? left : right;
          if (!vectors.result.rows) continue;
          each_column([&](int j) { node_of(depth, j).write_vector(j, is_left, mix); });
          mix_vectors(depth, vectors.at(depth + 1), mix, vectors.at(depth));
        }
      }
    }
    return crew_.agree([&] { return room.has_failed(); });
  }

 private:
  static constexpr int longest_direct_sum = 16;
  Crew<Team>& crew_;

  MANYMAT_FN int edge(int depth, int nth) const { return nth * room.n >> depth; }
  MANYMAT_FN Node node_of(int depth, int j) const {
    const int nth = (((j + 1) << depth) - 1) / room.n;
    return {room, edge(depth, nth), edge(depth + 1, 2 * nth + 1), edge(depth, nth + 1)};
  }

  template <class Body>
  MANYMAT_FN void each_column(Body body) const {
    crew_.share(ceil_div(room.n, Team::size), [&](int nth) {
      if (const int j = nth * Team::size + crew_.team.rank(); j < room.n) body(j);
    });
  }

  // Each part's rows of `to` are its vectors times its rows of `mix`.
  MANYMAT_FN void mix_vectors(int depth, const View<T>& from, const View<T>& mix,
                              const View<T>& to) const {
    if (from.columns <= longest_direct_sum) {
      const int width = to.columns;
      crew_.share(ceil_div(room.n, Team::size), [&](int nth) {
        const int stop = min_of((nth + 1) * Team::size, room.n) * width;
        MANYMAT_ROLLED
        for (int e = nth * Team::size * width + crew_.team.rank(); e < stop; e += Team::size) {
          const int i = e / width, j = e % width;
          const Node node = node_of(depth, i);
          const int top = i < node.middle ? node.begin : node.middle;
          const int terms = (i < node.middle ? node.middle : node.end) - top;
          if (j >= node.end - node.begin) continue;
          T sum{};
          MANYMAT_UNROLL_BY_4
          for (int k = 0; k < terms; k++) sum = sum + from(i, k) * real_part(mix(top + k, j));
          to(i, j) = sum;
        }
      });
      return;
    }
    MANYMAT_ROLLED
    for (int part = 0; part < 2 << depth; part++) {
      const int top = edge(depth + 1, part), height = edge(depth + 1, part + 1) - top;
      const int width = edge(depth, part / 2 + 1) - edge(depth, part / 2);
      multiply(crew_, constant<T>(1), whole(from.block(top, 0, height, height)).dynamic(),
               whole(mix.block(top, 0, height, width)).dynamic(), T{},
               to.block(top, 0, height, width));
    }
  }
};

}  // namespace manymat
