// Walks one CPU thread through its range of the batch, handing the algorithm views.
#pragma once

#include <manymat/core/team.hpp>
#include <manymat/entry/pack.hpp>

namespace manymat {

// With SIMD, the algorithm gets a pack of problems at once. T is the routine's type.
template <class T, bool SIMD>
struct CpuSchedule {
  using RealPack = Conditional<sizeof(Real<T>) == sizeof(float), FloatPack, DoublePack>;
  static constexpr int block = 1, problems = SIMD ? sizeof(RealPack) / sizeof(Real<T>) : 1;
  static constexpr bool pads = false;

  template <class Body, class... Operands>
  static void run(Range range, Body body, const Operands&... operands) {
    for (int64 first = range.first; first < range.end; first += problems)
      body(Solo{}, view(operands, first, range.end - 1, Sink<Operands>{}.address())...);
  }

  template <class Body, class... Operands>
  static MANYMAT_LARGE void run_crews(Range range, Crews, Body body, const Operands&... operands) {
    static_assert(!SIMD, "a crew branches on values");
    const auto alone = [&](Solo, auto... views) {
      Crew<Solo> crew;
      body(crew, views...);
    };
    run(range, alone, operands...);
  }

 private:
  template <class Op>
  struct Sink {
    Mutable<typename Op::Element> unwanted;
    auto address() { return &unwanted; }
  };

  template <class Op, class Element>
  static auto view(const Op& op, int64 first, int64 last, Element* sink) {
    const bool wanted = op.is_wanted();
    if constexpr (SIMD) {
      PackView<RealPack, typename Op::Element, Op::fixed_rows, Op::fixed_columns> pack = {
          {}, op.rows, op.columns, op.batch.row_stride, op.batch.column_stride};
      // Spare lanes repeat the last problem, and so store what its own lane stores.
      for (int lane = 0; lane < problems; lane++)
        pack.data[lane] = wanted ? op.batch[smaller(first + lane, last)] : sink;
      // Where problems take turns with a workspace, it has room for a pack of them.
      if (!Op::is_read && !Op::is_written && op.batch.batch_stride == 0)
        for (int lane = 0; lane < problems; lane++)
          pack.data[lane] += lane * op.rows * op.batch.row_stride;
      return op.present(pack);
    } else {
      return op.present(wanted ? op.view(first) : op.view_of_sink(sink));
    }
  }

  template <class Element>
  static auto view(const Scalar<Element>& scalar, int64 first, int64 last, Element*) {
    if constexpr (SIMD) {
      Element values[problems];
      PackView<RealPack, Element, 1, 1> pack = {};
      for (int lane = 0; lane < problems; lane++) {
        values[lane] = scalar.of(smaller(first + lane, last));
        pack.data[lane] = values + lane;
      }
      return typename decltype(pack)::Value(*pack);
    } else {
      return scalar.of(first);
    }
  }
};

}  // namespace manymat
