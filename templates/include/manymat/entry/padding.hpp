// Schedules with which an instance also takes sizes below its DIMs. The C library uses them to get
// by with an instance for each bucket of sizes.
#pragma once

#include <manymat/core/padded.hpp>
#include <manymat/entry/operand.hpp>

namespace manymat {

// An operand whose axes of length N are `shift` entries short of that. Integers are COUNTED so.
template <int N, class Op, Filling COUNTED = Filling::positions>
struct PaddedOperand : Op {
  static constexpr bool is_padded = true;
  static constexpr bool pads_rows = Op::fixed_rows == N, pads_columns = Op::fixed_columns == N;
  int shift;

  MANYMAT_FN PaddedOperand(const Op& op, int missing) : Op(op), shift(missing) {
    this->rows -= top();
    this->columns -= left();
  }

  template <class Inner>
  MANYMAT_FN auto present(const Inner& inner) const {
    constexpr Filling filling = is_same<Mutable<typename Op::Element>, int> ? COUNTED
                                : pads_rows && pads_columns                 ? Filling::identity
                                                                            : Filling::zeros;
    return PaddedView<Inner, filling>{
        inner, this->rows + top(), this->columns + left(), top(), left(), shift};
  }

 private:
  MANYMAT_FN int top() const { return pads_rows ? shift : 0; }
  MANYMAT_FN int left() const { return pads_columns ? shift : 0; }
};

// For `pad: identity`: the algorithm sees a problem of order N.
template <int N, class Plan>
struct WithIdentity : Plan {
  static_assert(N > 1, "an axis of length 1 must not be taken for the DIM");
  static constexpr bool pads = true;

  template <class Body, class... Operands>
  static MANYMAT_FN void run(Range range, Body body, const Operands&... operands) {
    int shift = 0;
    ((shift = max_of(shift, missing_from(operands))), ...);
    Plan::run(range, body, padded(operands, shift)...);
  }

 private:
  template <class Op>
  static MANYMAT_FN int missing_from(const Op& op) {
    if constexpr (Op::fixed_rows == N) return N - op.given_rows;
    if constexpr (Op::fixed_columns == N) return N - op.given_columns;
    return 0;
  }
  template <class Op>
  static MANYMAT_FN PaddedOperand<N, Op> padded(const Op& op, int shift) {
    return {op, shift};
  }
  template <class T>
  static MANYMAT_FN Scalar<T> padded(const Scalar<T>& scalar, int) {
    return scalar;
  }
};

// The same on a GPU for problems that each have their own order, and lie anywhere in one array. In
// a batch, `indirect` is then the address of a Place for each. Every axis is N or 1 long, and
// pivots count from 0.
template <int N, class Plan>
struct WithMixedOrders : Plan {
  struct alignas(16) Place {
    int64 first, order;
  };
  template <class Op>
  struct Mixed : Op {
    static constexpr bool is_padded = true;
    using Element = typename Op::Element;

    MANYMAT_FN auto view(int64 problem) const {
      const Place place = reinterpret_cast<const Place*>(this->batch.indirect)[problem];
      const auto entries = const_cast<Element*>(static_cast<const Element*>(this->batch.data));
      return seen(entries + place.first, place.order, 1);
    }
    MANYMAT_FN auto view_of_sink(Element* sink) const { return seen(sink, 0, 0); }

   private:
    MANYMAT_FN auto seen(Element* first, int order, int step) const {
      constexpr Filling counted = Op::fixed_rows == N ? Filling::indices : Filling::positions;
      const PaddedOperand<N, Op, counted> padded(*this, N - order);
      return padded.present(View<Element, Op::fixed_rows, Op::fixed_columns>{
          first, padded.rows, padded.columns, step * padded.columns, step});
    }
  };

  template <class Body, class... Operands>
  static MANYMAT_FN void run(Range range, Body body, const Operands&... operands) {
    Plan::run(range, body, Mixed<Operands>{operands}...);
  }
};

// For `pad: bound`: the algorithm sees the real sizes, and has the DIMs as their bounds.
template <class Plan>
struct WithBounds : Plan {
  static constexpr bool pads = true;

  template <class Body, class... Operands>
  static MANYMAT_FN void run(Range range, Body body, const Operands&... operands) {
    Plan::run(range, body, loosened(operands)...);
  }

 private:
  template <Intent INTENT, int BUFFER, class T, int M, int N>
  static MANYMAT_FN auto loosened(const Operand<INTENT, BUFFER, T, M, N>& op) {
    constexpr int rows = M == 1 && N == 1 ? 1 : DYNAMIC, columns = N == 1 ? 1 : DYNAMIC;
    return operand<INTENT, BUFFER, rows, columns>(op.batch, op.given_rows, op.given_columns);
  }
  template <class T>
  static MANYMAT_FN Scalar<T> loosened(const Scalar<T>& scalar) {
    return scalar;
  }
};

}  // namespace manymat
