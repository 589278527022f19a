format: 1
name: solve_triangular
doc: trsm from the left, out of place, with a check of the diagonal.
public: false
dtypes: [float32, float64, complex64, complex128]
header: manymat/trsm.hpp
options:
  uplo:
    letters: [L, U]
    doc: Whether A is the lower or the upper triangle of a. The other is not used.
  trans:
    letters: [N, T, C]
    doc: op(A) is A, its transpose or its conjugate transpose.
  diag:
    letters: [N, U]
    doc: With U, the diagonal counts as 1 and is not used.
operands:
  a:
    type: in T[n, n]
    triangle: [uplo, diag]
    doc: The triangular matrix.
  b:
    type: in T[n, nrhs?]
    doc: The right-hand sides.
  out:
    type: out T[n, nrhs]
    doc: The solutions, or NaN where the diagonal holds a zero or is not finite.
    may_be: b
  info:
    type: out int32
    doc: 0, or the position of the first zero on the diagonal, from 1.
kernels:
  small: {dim: {n: 1..32}, special: {nrhs: 1}, launch_bounds: 128}
  lanes: {thread_each: n, launch_bounds: 128}
  sides: {up_to: [n], launch_bounds: 256}
  streamed: {special: {nrhs: 1}, launch_bounds: 128}
  pipelined: {crew: true, launch_bounds: 256}
  blocked: {crew: true, launch_bounds: 256}
dispatch:
  gpu: trsm
  cpu: trsm
