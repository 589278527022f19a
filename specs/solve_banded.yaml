format: 1
name: solve_banded
doc: Solves op(A) X = B for a band matrix.
public: false
dtypes: [float32, float64, complex64, complex128]
header: manymat/banded.hpp
options:
  trans:
    letters: [N, T, C]
    doc: op(A) is A, its transpose or its conjugate transpose.
operands:
  ab:
    type: in T[m, n]
    doc: Row j has column j of A, from n / 2 rows above the diagonal downwards.
  b:
    type: in T[m, nrhs?]
    doc: The right-hand sides.
  out:
    type: out T[m, nrhs]
    may_be: b
    doc: The solutions.
  info:
    type: out int32
    doc: 0, or the position of the first pivot that is zero, from 1.
limits: ["1 <= n"]
kernels:
  alone:
    special: {n: 3, nrhs: 1}
    workspace: {near: "T[m, n]", fill: "T[m, n]"}
    launch_bounds: 128
dispatch:
  gpu:
    - {kernel: alone, block: 64}
  cpu:
    - {kernel: alone}
