format: 1
name: axpy
doc: y = alpha x + y.
dtypes: [float32, float64, complex64, complex128]
header: manymat/axpy.hpp
operands:
  alpha:
    type: in T
    default: 1
    doc: Where it is 0, what x holds does not matter.
  x:
    type: in T[n]
    ignored_if_zero: alpha
    doc: The vector to add.
  y:
    type: inout T[n]
    doc: Overwritten by the result.
kernels:
  direct: {launch_bounds: 128}
  pieces: {crew: true, launch_bounds: 256}
dispatch:
  gpu:
    - {n: 1..16, kernel: direct, lanes: 4, block: 128}
    - {n: 17..1024, kernel: direct, lanes: 32, block: 128}
    - {kernel: pieces, lanes: 32, groups: 8, block: 256}
  cpu:
    - {kernel: direct}
c: {follows: rocblas, empty_unless_positive: [n], idle_if_zero: [n]}
