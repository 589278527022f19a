// The rotations of several sweeps, which then reach a large matrix in one pass over its memory.
//
// A row of the matrix streams through a pipeline with a stage for each sweep. A stage holds one
// entry back, turns it with the next that arrives, and hands the first of the two on.
#pragma once

#include <manymat/core/view.hpp>
#include <manymat/eigen/deflation.hpp>

namespace manymat {

template <class R>
class Turns {
 public:
  static constexpr int sweeps = 8, reals_per_column = 2 * sweeps;

  // For n columns. `room` has reals_per_column for each.
  MANYMAT_FN Turns(int n, R* room) : n_(n), steps_(reinterpret_cast<Step*>(room)) {}

  template <class Team>
  MANYMAT_FN void clear(const Team& team) const {
    for (int k = team.rank(); k < n_; k += Team::size) steps_[k] = {};
  }

  // Takes the nth sweep's (c, s) in turn, with c >= 0. Stage q lags by q, round a circle of n.
  MANYMAT_FN auto recorder(int nth, SweptBlock block) const {
    return [at = (start(block) + nth) % n_, n = n_, steps = steps_, nth](R c, R s) mutable {
      steps[at].of[nth] = {s * platform::reciprocal(1 + c), s};
      at = at + 1 < n ? at + 1 : 0;
    };
  }

  // All the sweeps lie in this block, and go its way. a's columns are contiguous.
  template <class Team, class T>
  MANYMAT_FN void apply(const Team& team, SweptBlock block, const View<T>& a) const {
    constexpr int parts = sizeof(T) / sizeof(R);  // a real rotation turns each for itself
    const int rows = a.rows * parts;
    R* const top = reinterpret_cast<R*>(&a(0, block.step > 0 ? block.first : block.last));
    const int64 stride = block.step * parts * a.column_stride;
    if constexpr (!platform::is_gpu) {
      using Vector = typename platform::Simd<R>::Type;
      constexpr int width = sizeof(Vector) / sizeof(R);
      // Two vectors hide each other's latency. With 16 registers, that takes two passes.
      constexpr int stages = sizeof(Vector) == 64 ? sweeps : sweeps / 2;
      if (rows >= width) {
        int i = 0;
        for (; i + 2 * width <= rows; i += 2 * width)
          for (int first = 0; first < sweeps; first += stages)
            pass<Vector, 2, stages>(block, first, top + i, stride,
                                    [](Vector x, Vector) { return x; });
        for (; i < rows; i += width) {
          const int overlap = max_of(0, i + width - rows);  // the last vector ends with the rows
          Vector lanes;
          for (int lane = 0; lane < width; lane++) lanes[lane] = lane - overlap;
          pass<Vector, 1, sweeps>(block, 0, top + i - overlap, stride,
                                  [&](Vector x, Vector old) { return lanes < 0 ? old : x; });
        }
        return;
      }
    }
    MANYMAT_ROLLED
    for (int i = team.rank(); i < rows; i += Team::size)
      pass<R, 1, sweeps>(block, 0, top + i, stride, [](R x, R) { return x; });
  }

 private:
  // As three shears, a rotation takes three operations in place of four.
  struct Shears {
    R tangent, sine;  // the tangent of half the angle
  };
  struct alignas(platform::is_gpu ? 16 : alignof(R)) Step {
    Shears of[sweeps];
  };
  int n_;
  Step* steps_;

  MANYMAT_FN int start(SweptBlock block) const {
    return block.step > 0 ? block.first : n_ - 1 - block.last;
  }

  // For COUNT neighbouring X, each a real or a vector of them. Before and after the block, zeros
  // stream through, which any rotation leaves as they are.
  template <class X, int COUNT, int STAGES, class Merge>
  MANYMAT_FN void pass(SweptBlock block, int first_sweep, R* row, int64 stride, Merge merge) const {
    constexpr int batch = platform::is_gpu ? 4 : 1;  // a load cannot pass a store
    const auto entry = [&](int j, int v) {
      return reinterpret_cast<Unaligned<X, R>*>(row + j * stride) + v;
    };
    const int columns = block.count() + 1;
    int at = (start(block) + first_sweep + n_ - 1) % n_;
    const Step* const steps = steps_;  // or each store would have to be followed by a load of it
    const int circle = n_;
    X held[STAGES][COUNT] = {};
    MANYMAT_ROLLED
    for (int first = 0; first < columns + STAGES; first += batch) {
      X x[batch][COUNT];
      unrolled<batch * COUNT>([&](int n) {
        const int j = first + n / COUNT;
        x[n / COUNT][n % COUNT] = j < columns ? X(entry(j, n % COUNT)->value) : X{};
      });
      unrolled<batch>([&](int b) {
        const Step& step = steps[at];
        at = at + 1 < circle ? at + 1 : 0;
        unrolled<STAGES>([&](int q) {
          const Shears turn = step.of[first_sweep + q];
          unrolled<COUNT>([&](int v) {
            const X sheared = x[b][v] - turn.tangent * held[q][v];
            x[b][v] = held[q][v] + turn.sine * sheared;
            held[q][v] = sheared - turn.tangent * x[b][v];
          });
        });
      });
      unrolled<batch * COUNT>([&](int n) {
        const int j = first + n / COUNT - STAGES;
        if (j < 0 || j >= columns) return;
        const auto to = entry(j, n % COUNT);
        to->value = merge(x[n / COUNT][n % COUNT], to->value);
      });
    }
  }
};

// Runs an iteration to its end. The leader does sweep(nth, block) for a few sweeps that go the same
// way, and then the team does apply(block), for one that takes them all in.
template <class R, class Team, class Iteration, class Clear, class Sweep, class Apply>
MANYMAT_FN void in_rounds_of_sweeps(const Team& team, Iteration& iteration, Clear clear,
                                    Sweep sweep, Apply apply) {
  while (true) {
    clear();
    const SweptBlock all = team.from_leader([&] {
      SweptBlock found{};
      MANYMAT_COMPACT
      for (int nth = 0; nth < Turns<R>::sweeps; nth++) {
        const SweptBlock block = iteration.next_block();
        if (nth == 0) found = block;
        if (block.count() == 0 || block.step != found.step) break;
        found.first = min_of(found.first, block.first);
        sweep(nth, block);
      }
      return found;
    });
    if (!team.in_wave(all.count() > 0)) break;
    if (all.count() > 0) apply(all);
    team.sync();
  }
}

}  // namespace manymat
