format: 1
name: gemv
doc: y = alpha op(A) x + beta y.
dtypes: [float32, float64, complex64, complex128]
header: manymat/gemv.hpp
options:
  trans:
    letters: [N, T, C]
    doc: op(A) is A, its transpose or its conjugate transpose.
operands:
  alpha:
    type: in T
    default: 1
    doc: Where it is 0, what a and x hold does not matter.
  a:
    type: in T[m, n]
    ignored_if_zero: alpha
    transposed_if: {trans: [T, C]}
    doc: The matrix.
  x:
    type: in T[n]
    ignored_if_zero: alpha
    doc: The vector that it multiplies.
  beta:
    type: in T
    default: 0
    doc: Where it is 0, what y held does not matter.
  y:
    type: inout T[m]
    ignored_if_zero: beta
    doc: Overwritten by the result.
kernels:
  direct: {launch_bounds: 128}
  strips: {crew: true, launch_bounds: 128}
dispatch:
  gpu:
    - {m: 1..4, n: 1..32, kernel: direct, groups: 4, block: 128}
    - {m: 1..32, n: 1..32, kernel: direct, groups: 16, block: 128}
    - {kernel: strips, lanes: 32, groups: 4, block: 128}
  cpu:
    - {kernel: direct}
c: {follows: rocblas, shape_of: a, least_ld: 1, idle_if_zero: [m, n]}
