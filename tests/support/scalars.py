"""A routine with a scalar input of each kind, with and without a default."""

from .own_routine import own_routine

SPEC = """
format: 1
name: affine
doc: min(factor x + count + step shift, cap), with the real part of each.
dtypes: [float32, complex128]
header: affine.hpp
operands:
  factor: {type: in T, doc: It comes first; but x tells the dtype.}
  x: {type: "in T[n]", doc: A vector.}
  count: {type: in int32, doc: Added.}
  shift: {type: in T, default: -2.5e-1, doc: Added so many times.}
  step: {type: in int32, default: 100000, doc: That many.}
  cap: {type: in real, default: .inf, doc: The most.}
  out: {type: "out real[n]", doc: The result.}
kernels:
  one: {launch_bounds: 32}
dispatch:
  gpu: [{kernel: one, block: 32}]
  cpu: [{kernel: one, simd: true}]
"""
HEADER = """
#include <manymat/core/number.hpp>
namespace manymat {
template <class Team, class Factor, class X, class Count, class T, class Out>
MANYMAT_FN void affine_one(Team, Factor factor, X x, Count count, T shift, Index<T> step,
                           Real<T> cap, Out out) {
  const auto converted = [](auto i) {
    Real<T> found{};
    if constexpr (pack_width<T> == 1) found = i;
    else for (int lane = 0; lane < pack_width<T>; lane++) found[lane] = i[lane];
    return found;
  };
  for (int i = 0; i < x.rows; i++) {
    const T sum = T(*factor) * T(x[i]) + shift * converted(step);
    out[i] = smaller(real_part(sum) + converted(*count), cap);
  }
}
}
"""


def affine_in(folder):
    return own_routine(folder, "affine", SPEC, HEADER).affine
